"""A bootstrap particle filter for a noisy autoregression. Run it as::

python particle_filter.py [numpy|torch|jax]
"""

import math
from functools import partial

import array_api_compat
import numpy as np
import runners

import aapi_random as ar

PARTICLES, STEPS = 1000, 500
# The state starts at 0, and moves to DECAY times itself plus a shock. It is seen through noise.
DECAY, SHOCK, NOISE = 0.9, 0.5, 1.0


def simulate():
    rng, states = ar.Generator(0), [0.0]
    for _ in range(STEPS):
        states.append(rng.normal(DECAY * states[-1], SHOCK))
    return (rng.normal(np.array(states[1:]), NOISE),)


def particle_filter(runner, key, observations):
    """The estimate of each observation's log-density, given those before it."""
    xp = array_api_compat.array_namespace(observations)

    def step(particles, keys, observation):
        particles = ar.normal(keys[0], DECAY * particles, SHOCK)
        log_weights = ar.stats.Normal(particles, NOISE).logpdf(observation)
        survivors = ar.categorical(keys[1], logits=log_weights, size=PARTICLES)
        return particles[survivors], ar.logsumexp(log_weights)

    keys = ar.split(key, 2 * STEPS).reshape(STEPS, 2, 4)
    start = xp.zeros(PARTICLES, dtype=observations.dtype)
    return runner.scan(step, start, keys, observations)[1] - math.log(PARTICLES)


def run(runner):
    program = runner.compile(partial(particle_filter, runner))
    return np.asarray(program(ar.key(1), *map(runner.asarray, simulate())))


if __name__ == "__main__":
    print(f"log-likelihood: {run(runners.from_command_line(__doc__)).sum():.9f}")
