"""A fit that each library must repeat."""

import numpy as np

import aapi_random as ar

# The last row has no maximum.
DATA = np.vstack([ar.stats.Weibull(1.5, 10.0).sample(ar.key(0), (3, 60)), np.ones(60)])


def fitted(x):
    """The results of a weighted and censored fit, as a list of arrays."""
    found = ar.stats.fit(ar.stats.Weibull, x, weights=[1, 2, 0] * 20, censored=x > 15)
    estimates = found.distribution.parameters.values()
    return [*estimates, *found.stderr.values(), found.loglik, found.converged]


EXPECTED = np.array(fitted(DATA))
