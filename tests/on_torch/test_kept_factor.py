"""MultivariateNormal keeps its factor, which must never be stale or hold a graph."""

import pytest
import torch
from torch.distributions import MultivariateNormal as Peer
from torch.distributions import kl_divergence

import aapi_random as ar
from aapi_random.stats import MultivariateNormal

X = torch.tensor([[0.3, -0.2], [2.0, 1.0]], dtype=torch.float64)
MEAN, COV = X[0], torch.tensor([[2.0, 0.5], [0.5, 1.0]], dtype=torch.float64)
OTHER = X[1], torch.eye(2, dtype=torch.float64)


def loss(law):
    draws = law.sample(ar.key(1), 3)
    return (
        law.logpdf(X).sum() + 3 * law.entropy() + law.kl(MultivariateNormal(*OTHER)) + draws.sum()
    )


def peer_loss(cov):
    law = Peer(MEAN, cov)
    draws = torch.tensor(ar.normal(ar.key(1), size=(3, 2))) @ law.scale_tril.T + MEAN
    return (
        law.log_prob(X).sum() + 3 * law.entropy() + kl_divergence(law, Peer(*OTHER)) + draws.sum()
    )


def test_one_object_serves_every_step_of_an_optimiser():
    cov = COV.clone().requires_grad_()
    law, optimiser = MultivariateNormal(MEAN, cov), torch.optim.SGD([cov], 0.05)
    with torch.inference_mode():
        loss(law)
    for _ in range(3):
        optimiser.zero_grad()
        loss(law).backward()
        loss(law).backward()
        torch.testing.assert_close(cov.grad, 2 * torch.autograd.grad(peer_loss(cov), cov)[0])
        optimiser.step()
        with torch.no_grad():
            torch.testing.assert_close(loss(law), peer_loss(cov))


@pytest.mark.parametrize("alias", [lambda x: x, lambda x: x.data, lambda x: x.numpy()])
def test_a_write_is_seen_even_if_torch_does_not_count_it(alias):
    law = MultivariateNormal(MEAN, cov := COV.clone())
    loss(law)
    alias(cov)[0, 0] = 7
    torch.testing.assert_close(loss(law), peer_loss(cov))


def test_nothing_of_a_transform_is_kept():
    law = MultivariateNormal(MEAN, COV)
    expected = Peer(MEAN, COV).log_prob(X)
    torch.testing.assert_close(torch.vmap(law.logpdf)(X), expected)
    torch.testing.assert_close(torch.func.grad(law.logpdf)(X[1]), COV.inverse() @ (MEAN - X[1]))
    torch.testing.assert_close(law.logpdf(X), expected)


def test_an_outer_transform_reaches_cov_through_an_inner_one():
    def slope(score):
        return torch.func.grad(lambda cov: torch.func.grad(score)(X[1], cov).sum())(COV)

    found = slope(lambda x, cov: MultivariateNormal(MEAN, 2 * cov).logpdf(x))
    torch.testing.assert_close(found, slope(lambda x, cov: Peer(MEAN, 2 * cov).log_prob(x)))
