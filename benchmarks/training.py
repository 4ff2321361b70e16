"""Whole training steps in torch, each written once for our classes and for torch.distributions."""

from copy import deepcopy
from functools import partial
from types import SimpleNamespace

import laws
import torch
from rows import OURS, Job, Row
from torch import distributions as td
from torch import nn

import aapi_random as ar

PIXELS, HIDDEN, LATENT, OBSERVED, ACTIONS = 784, 64, 16, 16, 6

RNG = ar.Generator(0)
SIDES = {
    OURS: SimpleNamespace(
        laws=ar.stats,
        sample=lambda law: law.sample(RNG),
        mean=lambda law: law.mean(),
        logpdf=lambda law, x: law.logpdf(x),
        kl=lambda law, other: law.kl(other),
    ),
    "torch": SimpleNamespace(
        laws=td,
        sample=lambda law: law.rsample(),
        mean=lambda law: law.mean,
        logpdf=lambda law, x: law.log_prob(x),
        kl=td.kl_divergence,
    ),
}


def _network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, outputs))


def autoencoder(latent, batch):
    """The networks of a variational autoencoder, and its negative evidence lower bound."""
    images = (torch.rand(batch, PIXELS) < 0.3).float()

    def loss(side, encoder, decoder):
        first, second = encoder(images).chunk(2, -1)
        if latent == "Normal":
            guess, prior = side.laws.Normal(first, second.exp()), side.laws.Normal(0.0, 1.0)
        else:
            guess, prior = side.laws.Beta(first.exp(), second.exp()), side.laws.Beta(2.0, 2.0)
        pixels = side.laws.Bernoulli(logits=decoder(side.sample(guess)))
        return (side.kl(guess, prior).sum() - side.logpdf(pixels, images).sum()) / batch

    return [_network(PIXELS, 2 * LATENT), _network(LATENT, PIXELS)], loss


def policy(kind, batch):
    """The network of a policy, and PPO's clipped loss with an entropy bonus and a KL penalty."""
    states, advantages = torch.randn(batch, OBSERVED), torch.randn(batch)
    earlier = 0.1 * torch.randn(batch, 2 * ACTIONS)

    def law_of(side, outputs):
        if kind == "Categorical":
            return side.laws.Categorical(logits=outputs)
        loc, log_scale = outputs.chunk(2, -1)
        return side.laws.Normal(loc, log_scale.exp())

    def by_state(terms):
        return terms if kind == "Categorical" else terms.sum(-1)

    actions = law_of(SIDES["torch"], earlier).sample()
    earlier_logpdf = by_state(law_of(SIDES["torch"], earlier).log_prob(actions))

    def loss(side, network):
        law = law_of(side, network(states))
        ratio = (by_state(side.logpdf(law, actions)) - earlier_logpdf).exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        penalty = 0.1 * side.kl(law_of(side, earlier), law) - 0.01 * law.entropy()
        return (by_state(penalty) - gain).mean()

    return [_network(OBSERVED, 2 * ACTIONS)], loss


def _stepper(side, networks, loss):
    networks = nn.ModuleList(deepcopy(networks))
    optimizer = torch.optim.SGD(networks.parameters(), 1e-4)

    def step():
        optimizer.zero_grad()
        value = loss(side, *networks)
        value.backward()
        optimizer.step()
        return value.detach(), *(weight.grad for weight in networks.parameters())

    return step


def _row(program, law, batch, label):
    made = program(law, batch)
    # With the mean in place of a draw, both sides must give the same loss and gradients.
    fixed = (SimpleNamespace(**vars(side) | {"sample": side.mean}) for side in SIDES.values())
    for pair in zip(*(_stepper(side, *made)() for side in fixed), strict=True):
        laws.check_agreement(label, *pair, 1e-3)
    return Row(label, 1, {name: _stepper(side, *made) for name, side in SIDES.items()})


def steps():
    torch.manual_seed(0)
    torch.set_num_threads(ar.get_num_threads())
    for title, program, names, batches in [
        ("latent, VAE", autoencoder, ("Normal", "Beta"), (32, 256)),
        ("policy, PPO", policy, ("Normal", "Categorical"), (64, 2048)),
    ]:
        for law in names:
            for batch in batches:
                yield Job(f"{law} {title}, batch of {batch}", partial(_row, program, law, batch))
