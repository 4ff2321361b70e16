"""A Gibbs sampler for probit regression, with a standard normal prior on the coefficients.

    python probit_gibbs.py [numpy|torch|jax]

Albert and Chib, "Bayesian analysis of binary and polychotomous response data" (1993).
"""

import math
from functools import partial

import array_api_compat
import numpy as np
import runners

import aapi_random as ar

POINTS, SWEEPS = 1000, 500
TRUTH = np.array([0.8, -0.5, 0.0, 0.3])


def simulate():
    rng = ar.Generator(0)
    features = rng.normal(size=(POINTS, len(TRUTH)))
    return features, rng.normal(features @ TRUTH) > 0


def regression(features):
    """Given utilities, the coefficients have the mean ``solver @ utilities`` and this factor."""
    xp = array_api_compat.array_namespace(features)
    identity = xp.eye(features.shape[1], dtype=features.dtype)
    covariance = xp.linalg.inv(features.T @ features + identity)
    return covariance @ features.T, xp.linalg.cholesky(covariance)


def gibbs(runner, key, features, outcomes):
    """The coefficients after each sweep. An outcome says whether its utility was positive."""
    xp = array_api_compat.array_namespace(features)
    solver, factor = regression(features)
    zeros = xp.zeros_like(outcomes)
    low, high = xp.where(outcomes > 0, zeros, -math.inf), xp.where(outcomes > 0, math.inf, zeros)

    def sweep(coefficients, keys):
        utilities = ar.truncated_normal(keys[0], features @ coefficients, 1.0, low, high)
        coefficients = solver @ utilities + factor @ ar.normal(keys[1], like=coefficients)
        return coefficients, coefficients

    keys = ar.split(key, 2 * SWEEPS).reshape(SWEEPS, 2, 4)
    return runner.scan(sweep, xp.zeros_like(features[0]), keys)[1]


def run(runner):
    program = runner.compile(partial(gibbs, runner))
    return np.asarray(program(ar.key(1), *map(runner.asarray, simulate())))


if __name__ == "__main__":
    print("posterior mean:", run(runners.from_command_line(__doc__))[50:].mean(axis=0))
    print("truth:         ", TRUTH)
