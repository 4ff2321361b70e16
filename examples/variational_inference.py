"""Variational inference for the rates of Poisson counts under a gamma prior. Run it as::

python variational_inference.py [torch|jax]
"""

from functools import partial

import array_api_compat
import numpy as np
import runners

import aapi_random as ar

RATES, DRAWS, STEPS = 100, 16, 400
PRIOR_SHAPE, PRIOR_SCALE = 2.0, 1.5


def simulate():
    """Counts, and how long each was counted for."""
    rng = ar.Generator(0)
    exposures = rng.uniform(0.5, 5.0, RATES)
    return rng.poisson(exposures * rng.gamma(PRIOR_SHAPE, PRIOR_SCALE, RATES)), exposures


def negative_elbo(key, counts, exposures, logs):
    """For a gamma law of each rate. ``logs`` has those of the laws' shapes and of their means."""
    shape, mean = array_api_compat.array_namespace(logs).exp(logs)
    guess = ar.stats.Gamma(shape, mean / shape)
    rates = guess.sample(key, (DRAWS, RATES))
    prior = ar.stats.Gamma(PRIOR_SHAPE, PRIOR_SCALE).logpdf(rates)
    likelihood = ar.stats.Poisson(rates * exposures).logpmf(counts)
    return (guess.logpdf(rates) - prior - likelihood).sum() / DRAWS


def minimize(runner, loss, keys, counts, exposures):
    """The shapes and the means after RMSProp, with a step that falls to 0."""
    xp = array_api_compat.array_namespace(counts)

    def step(state, key, length):
        logs, power = state
        value, gradient = runner.value_and_gradient(partial(loss, key, counts, exposures), logs)
        power = 0.9 * power + 0.1 * gradient**2
        return (logs - length * gradient / xp.sqrt(power), power), value

    start = xp.zeros((2, RATES), dtype=counts.dtype)
    lengths = runner.asarray(np.linspace(0.1, 0.0, STEPS))
    (logs, _), _ = runner.scan(step, (start, start + 1), keys, lengths)
    return xp.exp(logs)


def fit(runner, key, counts, exposures):
    return minimize(runner, negative_elbo, ar.split(key, STEPS), counts, exposures)


def run(runner):
    program = runner.compile(partial(fit, runner))
    return np.asarray(program(ar.key(1), *map(runner.asarray, simulate())))


if __name__ == "__main__":
    shapes, means = run(runners.from_command_line(__doc__, ("torch", "jax")))
    counts, exposures = simulate()
    print("fitted means:", means[:4])
    print("exact means: ", ((PRIOR_SHAPE + counts) / (1 / PRIOR_SCALE + exposures))[:4])
