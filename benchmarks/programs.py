"""The inference examples, beside the same programs on each library's own generator.

NumPy has no distributions, and torch no truncated normal, so those are written out by hand.
"""

import math
import sys
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import torch
from jax.scipy import special, stats
from rows import OURS, Row

import aapi_random as ar

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import particle_filter
import probit_gibbs
import runners
import variational_inference as variational
from particle_filter import DECAY, NOISE, PARTICLES, SHOCK
from variational_inference import DRAWS, PRIOR_SCALE, PRIOR_SHAPE, RATES

TARGET = 1
UNIT = "ns a step"


def numpy_filter(runner, rng, observations):
    def step(particles, observation):
        particles = rng.normal(DECAY * particles, SHOCK)
        log_weights = -0.5 * ((observation - particles) / NOISE) ** 2
        largest = log_weights.max()
        weights = np.exp(log_weights - largest)
        total = weights.sum()
        return rng.choice(particles, PARTICLES, p=weights / total), largest + np.log(total)

    constant = math.log(PARTICLES * NOISE * math.sqrt(2 * math.pi))
    return runner.scan(step, np.zeros(PARTICLES), observations)[1] - constant


def torch_filter(runner, _, observations):
    def step(particles, observation):
        particles = torch.normal(DECAY * particles, SHOCK)
        log_weights = torch.distributions.Normal(particles, NOISE).log_prob(observation)
        survivors = torch.multinomial(log_weights.softmax(0), PARTICLES, replacement=True)
        return particles[survivors], log_weights.logsumexp(0)

    start = observations.new_zeros(PARTICLES)
    return runner.scan(step, start, observations)[1] - math.log(PARTICLES)


def jax_filter(runner, key, observations):
    def step(particles, keys, observation):
        particles = DECAY * particles + SHOCK * jax.random.normal(keys[0], (PARTICLES,))
        log_weights = stats.norm.logpdf(observation, particles, NOISE)
        # jax.random.categorical would take a million Gumbel draws.
        weights = jax.nn.softmax(log_weights)
        survivors = jax.random.choice(keys[1], particles, (PARTICLES,), p=weights)
        return survivors, special.logsumexp(log_weights)

    keys = jax.random.split(key, (len(observations), 2))
    return runner.scan(step, jnp.zeros(PARTICLES), keys, observations)[1] - math.log(PARTICLES)


def torch_fit(runner, _, *data):
    def loss(_, counts, exposures, logs):
        shape, mean = logs.exp()
        guess = torch.distributions.Gamma(shape, shape / mean)
        rates = guess.rsample((DRAWS,))
        prior = torch.distributions.Gamma(PRIOR_SHAPE, 1 / PRIOR_SCALE).log_prob(rates)
        likelihood = torch.distributions.Poisson(rates * exposures).log_prob(counts)
        return (guess.log_prob(rates) - prior - likelihood).sum() / DRAWS

    return variational.minimize(runner, loss, range(variational.STEPS), *data)


def jax_fit(runner, key, *data):
    def loss(key, counts, exposures, logs):
        shape, mean = jnp.exp(logs)
        rates = jax.random.gamma(key, shape, (DRAWS, RATES)) * (mean / shape)
        prior = stats.gamma.logpdf(rates, PRIOR_SHAPE, scale=PRIOR_SCALE)
        likelihood = stats.poisson.logpmf(counts, rates * exposures)
        guess = stats.gamma.logpdf(rates, shape, scale=mean / shape)
        return (guess - prior - likelihood).sum() / DRAWS

    return variational.minimize(runner, loss, jax.random.split(key, variational.STEPS), *data)


def inverted_gibbs(functions, uniforms, normals, runner, features, outcomes):
    """The utilities come from inverting the normal's distribution function."""
    solver, factor = probit_gibbs.regression(features)
    signs = 2 * outcomes - 1

    def sweep(coefficients, _):
        means = features @ coefficients
        levels = uniforms(len(means)) * functions.ndtr(signs * means)
        utilities = means - signs * functions.ndtri(levels)
        coefficients = solver @ utilities + factor @ normals(len(factor))
        return coefficients, coefficients

    return runner.scan(sweep, 0 * features[0], range(probit_gibbs.SWEEPS))[1]


def numpy_gibbs(runner, rng, *data):
    return inverted_gibbs(scipy.special, rng.random, rng.standard_normal, runner, *data)


def torch_gibbs(runner, _, *data):
    samplers = (partial(sampler, dtype=torch.float64) for sampler in (torch.rand, torch.randn))
    return inverted_gibbs(torch.special, *samplers, runner, *data)


def jax_gibbs(runner, key, features, outcomes):
    solver, factor = probit_gibbs.regression(features)
    low, high = jnp.where(outcomes > 0, 0, -jnp.inf), jnp.where(outcomes > 0, jnp.inf, 0)

    def sweep(coefficients, keys):
        means = features @ coefficients
        utilities = means + jax.random.truncated_normal(keys[0], low - means, high - means)
        coefficients = solver @ utilities + factor @ jax.random.normal(keys[1], coefficients.shape)
        return coefficients, coefficients

    keys = jax.random.split(key, (probit_gibbs.SWEEPS, 2))
    return runner.scan(sweep, jnp.zeros_like(features[0]), keys)[1]


# Each label's example, its program and steps, and the peers' programs.
PROGRAMS = {
    "particle filter": (
        particle_filter,
        particle_filter.particle_filter,
        particle_filter.STEPS,
        {"NumPy": numpy_filter, "torch": torch_filter, "JAX": jax_filter},
    ),
    "variational inference": (
        variational,
        variational.fit,
        variational.STEPS,
        {"torch": torch_fit, "JAX": jax_fit},
    ),
    "probit Gibbs": (
        probit_gibbs,
        probit_gibbs.gibbs,
        probit_gibbs.SWEEPS,
        {"NumPy": numpy_gibbs, "torch": torch_gibbs, "JAX": jax_gibbs},
    ),
}


def contender(runner, program, source, data):
    compiled = runner.compile(partial(program, runner))
    return lambda: np.asarray(compiled(source, *data))


def rows():
    jax.config.update("jax_enable_x64", True)
    sources = {"NumPy": np.random.default_rng(1), "torch": None, "JAX": jax.random.key(1)}
    for label, (example, ours, steps, peers) in PROGRAMS.items():
        for name, theirs in peers.items():
            runner = runners.RUNNERS[name.lower()]()
            data = [runner.asarray(x) for x in example.simulate()]
            contenders = {
                OURS: contender(runner, ours, ar.key(1), data),
                name: contender(runner, theirs, sources[name], data),
            }
            yield Row(f"{label} in {name}", steps, contenders, is_compiled=True)
