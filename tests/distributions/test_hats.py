"""A rejection method is exact only if its hat lies above the distribution everywhere.

A dip of a fraction of a percent is out of reach of sampling, so the highest proposal is tried at
each point of a fine grid, and must always be turned down. Somewhere a slightly lower one must be
accepted, and the accepted share of all proposals must be the ratio of the two areas.
"""

import ctypes
from importlib import import_module
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy import special
from support.kernels import compiled

from aapi_random._libraries import HOST
from aapi_random._random.draws import Draws, Positions

_binomial = import_module("aapi_random.stats._laws.binomial")
_gamma = import_module("aapi_random.stats._laws.gamma")
_hypergeometric = import_module("aapi_random.stats._laws.hypergeometric")
_poisson = import_module("aapi_random.stats._laws.poisson")
_vonmises = import_module("aapi_random.stats._laws.vonmises")
_zipf = import_module("aapi_random.stats._laws.zipf")

# With consecutive Fibonacci numbers, GRID and LATTICE cover the unit square evenly.
POINTS, STEP = 17711, 10946
GRID = (np.arange(POINTS) + 0.5) / POINTS
LATTICE = GRID[np.arange(POINTS) * STEP % POINTS]
TOP = 1 - 1e-12
DRAWS = Draws(HOST, (0, 0, 0, 0), Positions.consecutive(HOST, 0, POINTS), np.float64, np.int64)


def word(unit):
    bits = (np.broadcast_to(unit, POINTS) * 2.0**64).astype(np.uint64)
    return bits.astype(np.int32), (bits >> 32).astype(np.int32)


def tried(attempt, heights, *parameters):
    """The proposal at each point of the grid, and whether it is accepted."""
    with np.errstate(all="ignore"):
        return attempt(DRAWS, [word(GRID), word(heights)], *map(np.asarray, parameters))


def accepted(attempt, heights, *parameters):
    return tried(attempt, heights, *parameters)[1]


def assert_share(is_accepted, rate):
    assert is_accepted.mean() == pytest.approx(float(rate), abs=0.002)


def assert_hat(attempt, parameters, rate, slack):
    assert not accepted(attempt, TOP, *parameters).any(), parameters
    assert accepted(attempt, 1 - slack, *parameters).any(), parameters
    assert_share(accepted(attempt, LATTICE, *parameters), rate)


def test_poisson():
    for lam in [*np.arange(32, 40, 0.1), *np.geomspace(40, 9e18, 60)]:
        area = 1.1239 + 1.1328 / (0.931 + 2.53 * np.sqrt(lam) - 3.4)  # Hörmann's 1 / alpha.
        assert_hat(_poisson._attempt, [lam], 1 / area, slack=0.01)


@pytest.mark.parametrize("p", [0.5, 0.37, 0.1, 1e-6])
@mpmath.workdps(50)
def test_binomial(p):
    for mean in [*np.arange(32, 40, 0.5), *np.geomspace(40, 1e12, 15)]:
        n, chance = int(np.ceil(mean / p)), mpmath.mpf(p)
        mode, deviation = int((n + 1) * chance), np.sqrt(n * p * (1 - p))
        peak = mpmath.binomial(n, mode) * chance**mode * (1 - chance) ** (n - mode)
        area = (2.83 + 5.1 / (1.15 + 2.53 * deviation)) * deviation * peak
        # A smooth hat needs room for the steps of a narrow distribution.
        assert_hat(_binomial._attempt, [float(n), p], 1 / area, slack=0.01 + 0.3 / deviation)


@pytest.mark.parametrize(
    "urn", [(33, 33, 66), (40, 500, 1000), (1300, 1300, 10**5), (2**50, 2**40, 2**52)]
)
@mpmath.workdps(50)
def test_hypergeometric(urn):
    # The hat is a rectangle, so no point on its upper or lower edge may be accepted.
    def on_an_edge(inset):
        edges = (inset, 1 - inset)
        return any(accepted(_hypergeometric._attempt, edge, *urn).any() for edge in edges)

    marked, drawn, total = urn
    mode, choose = (marked + 1) * (drawn + 1) // (total + 2), mpmath.binomial
    peak = choose(marked, mode) * choose(total - marked, drawn - mode) / choose(total, drawn)
    variance = drawn * marked * (total - marked) * (total - drawn) / (total**2 * (total - 1))
    assert not on_an_edge(1e-12)
    assert on_an_edge(0.002 + 0.1 / np.sqrt(variance))
    width = 1.7155278 * np.sqrt(variance + 0.5) + 0.8989162  # Stadlober's constants.
    assert_share(accepted(_hypergeometric._attempt, LATTICE, *urn), 1 / (2 * width * peak))


def test_vonmises():
    for kappa in [1e-3, *np.arange(0.1, 4, 0.1), *np.geomspace(4, 1e30, 20)]:
        # The hat touches the density at one angle, which a grid point can come very near.
        assert accepted(_vonmises._attempt, TOP, kappa).sum() <= 2, kappa
        assert accepted(_vonmises._attempt, 0.999, kappa).any(), kappa
        # It is the least multiple of exp(-slope * angle) that lies above the density.
        slope = kappa * np.sin(min(kappa**-0.5, 0.8))
        angle = GRID * min(np.pi, 10 / slope)
        height = np.exp(slope * angle - 2 * kappa * np.sin(angle / 2) ** 2).max()
        area = height * -np.expm1(-np.pi * slope) / slope
        rate = np.pi * special.i0e(kappa) / area
        assert_share(accepted(_vonmises._attempt, LATTICE, kappa), rate)


@pytest.mark.parametrize("power", [0.01, 0.5, 1.0, 5.0])
def test_zipf(power):
    x, is_accepted = tried(_zipf._zipf_attempt, TOP, power)
    np.testing.assert_array_equal(is_accepted, x < 2)
    total = special.zeta(power + 1) - special.zeta(power + 1, 2.0**63)
    rate = total * (1 - 2**-power) / (1 - 2 ** (-63 * power))
    assert_share(accepted(_zipf._zipf_attempt, LATTICE, power), rate)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return compiled(Path(__file__).with_name("gamma_verdicts.cpp"), tmp_path_factory.mktemp("hat"))


def gamma_verdicts(kernel, path, d, normal, heights):
    """Whether the squeeze accepts each proposal, and whether the full test does."""
    test = np.clip(heights * 2.0**32, 0, 2**32 - 1).astype(np.uint32)
    sure, passed = np.zeros((2, POINTS), bool)
    if path == "generic":
        with np.errstate(all="ignore"):
            return sure, _gamma._try(DRAWS, normal, test.view(np.int32), np.asarray(d))[1]
    pointers = (array.ctypes for array in (normal, test, sure, passed))
    kernel.verdicts(path == "float64", POINTS, ctypes.c_double(d), *pointers)
    return sure, passed


@pytest.mark.parametrize("shape", [1.0, 1.1, 1.5, 2.0, 4.0, 30.0, 1e3, 1e5])
@pytest.mark.parametrize(
    ("path", "margin"), [("generic", 1e-8), ("float64", 1e-8), ("float32", 1e-5)]
)
def test_gamma(kernel, path, margin, shape):
    """The normal hat touches at 0, so the test is held to the paper's ratio from both sides."""
    d, normal = shape - 1 / 3, 14 * GRID - 7
    v = np.maximum(1 + normal / np.sqrt(9 * d), 1e-100) ** 3
    ratio = np.exp(normal**2 / 2 + d * (1 - v + np.log(v)))
    assert ratio.max() == pytest.approx(1, abs=1e-9)
    for verdict in gamma_verdicts(kernel, path, d, normal, ratio + margin):
        assert not verdict[ratio + margin < 1].any()
    assert gamma_verdicts(kernel, path, d, normal, ratio - margin)[1][ratio > margin].all()

    sure, passed = gamma_verdicts(kernel, path, d, special.ndtri(GRID), LATTICE)
    rate = np.exp(special.gammaln(shape) + d + (0.5 - shape) * np.log(d)) / np.sqrt(2 * np.pi)
    assert_share(passed, rate)
    if path != "generic":
        # The squeeze leaves fewer right proposals to the full test than there are wrong ones.
        assert np.count_nonzero(passed & ~sure) <= np.count_nonzero(~passed) + 1
