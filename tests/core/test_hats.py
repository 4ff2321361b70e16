"""A rejection method is exact only if its hat lies above the distribution everywhere.

A dip of a fraction of a percent is out of reach of sampling, so the highest proposal is tried at
each point of a fine grid, and must always be turned down.
"""

import numpy as np
import pytest

from aapi_random._arrays.placement import HOST
from aapi_random._sampling import _binomial, _hypergeometric, _long_tails, _poisson, _vonmises
from aapi_random._sampling._draws import Draws, Positions

POINTS = 2**14
DRAWS = Draws(HOST, (0, 0, 0, 0), Positions.consecutive(HOST, 0, POINTS), np.float64, np.int64)


def word(unit):
    bits = (np.asarray(unit) * 2.0**64).astype(np.uint64)
    return bits.astype(np.int32), (bits >> 32).astype(np.int32)


GRID = (np.arange(POINTS) + 0.5) / POINTS
HIGHEST = [word(GRID), word(np.full(POINTS, 1 - 1e-12))]


def accepted(attempt, block, *parameters):
    with np.errstate(all="ignore"):
        return attempt(DRAWS, block, *map(np.asarray, parameters))[1]


def test_poisson():
    for lam in [*np.arange(32, 40, 0.1), *np.geomspace(40, 9e18, 60)]:
        assert not accepted(_poisson._attempt, HIGHEST, lam).any(), lam


@pytest.mark.parametrize("p", [0.5, 0.37, 0.1, 1e-6])
def test_binomial(p):
    for mean in [*np.arange(32, 40, 0.5), *np.geomspace(40, 1e12, 15)]:
        assert not accepted(_binomial._attempt, HIGHEST, np.ceil(mean / p), p).any(), mean


def test_hypergeometric():
    # The hat is a rectangle, so no point on its upper or lower edge may be accepted.
    edges = [HIGHEST, [word(GRID), word(np.full(POINTS, 1e-12))]]
    for urn in [(33, 33, 66), (40, 500, 1000), (1300, 1300, 10**5), (2**50, 2**40, 2**52)]:
        assert not any(accepted(_hypergeometric._attempt, edge, *urn).any() for edge in edges), urn


def test_vonmises():
    for kappa in [1e-3, *np.arange(0.1, 4, 0.1), *np.geomspace(4, 1e30, 20)]:
        # The hat touches the density at one angle, which a grid point can come very near.
        assert accepted(_vonmises._attempt, HIGHEST, kappa).sum() <= 2, kappa


def test_zipf():
    for power in (0.01, 0.5, 1.0, 5.0):
        with np.errstate(all="ignore"):
            x, is_accepted = _long_tails._zipf_attempt(DRAWS, HIGHEST, np.asarray(power))
        np.testing.assert_array_equal(is_accepted, x < 2)
