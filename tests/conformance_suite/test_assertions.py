"""The suite's own assertions, tried on NumPy's draws and on draws that are known to be wrong."""

import ml_dtypes
import numpy as np
import pytest
from scipy import stats

from aapi_random.conformance import _statistics as statistics
from aapi_random.conformance._cases import laws
from aapi_random.conformance._cases.samplers import SAMPLERS, law_at
from aapi_random.conformance._formats import FORMATS
from aapi_random.conformance._probe import ALARM_RATE, require_close


@pytest.fixture
def rng():
    return np.random.default_rng(20)


def fit(draws, law, dtype="float64", rounding="nearest", rate=ALARM_RATE):
    statistics.require_fit(draws, law, dtype, rounding, rate)


def independent(draws, rate=ALARM_RATE):
    labels = statistics.quartiles(draws, np.zeros(draws.size, int), 0)
    statistics.require_independent(statistics.pairings_within(labels), rate)


@pytest.mark.parametrize(
    "case", [c for c in SAMPLERS if hasattr(np.random.Generator, c.name)], ids=lambda c: c.name
)
def test_each_law_fits_numpys_draws(case, rng):
    """So the references have NumPy's meaning, whatever our samplers do."""
    for point in case.points[:3]:
        draws = getattr(rng, case.name)(*point, size=20_000)
        if draws.ndim == 2:
            fit(draws[:, 0] + draws[:, 1], law_at(case, (0, 1), *point))
        else:
            fit(draws, law_at(case, *point))


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        (laws.gamma(2.1e5), stats.gamma(2.1e5)),
        (laws.binomial(10**6, 0.001), stats.binom(10**6, 0.001)),
        (laws.binomial(10**13, 0.25), stats.binom(10**13, 0.25)),
        (laws.hypergeometric(700, 300, 947), stats.hypergeom(1000, 700, 947)),
        (laws.logseries(0.5), stats.logser(0.5)),
        (laws.vonmises(0.0, 1.6), stats.vonmises(1.6)),
        (laws.wald(1.5, 2.0), stats.invgauss(0.75, scale=2.0)),
        (laws.noncentral_chisquare(0.5, 4.0), stats.ncx2(0.5, 4.0)),
        (laws.noncentral_f(3.0, 20.0, 2.0), stats.ncf(3.0, 20.0, 2.0)),
    ],
)
def test_own_laws_agree_with_scipy_within_the_fits_allowance(law, reference):
    np.testing.assert_allclose(law.cdf(law.quantiles), reference.cdf(law.quantiles), 0, 2.0**-23)


def test_p_values_are_exact():
    counts = np.arange(41)
    expected = 2 * np.minimum(stats.binom.cdf(counts, 40, 0.3), stats.binom.sf(counts - 1, 40, 0.3))
    np.testing.assert_allclose(statistics.binomial_p_values(counts, 40, 0.3, 0.3), expected)


NORMAL, POISSON = laws.normal(), laws.poisson(3.0)


@pytest.mark.parametrize(
    "trial",
    [
        lambda rng: fit(rng.normal(size=2000), NORMAL, rate=0.05),
        lambda rng: fit(rng.poisson(3.0, 2000), POISSON, "int64", rate=0.05),
        lambda rng: independent(rng.poisson(3.0, 1024), rate=0.05),
    ],
)
def test_false_alarms_keep_to_their_rate(trial, rng):
    alarms = 0
    for _ in range(300):
        try:
            trial(rng)
        except AssertionError:
            alarms += 1
    assert alarms <= stats.binom.ppf(0.999, 300, 0.05)


@pytest.mark.parametrize(
    "distort",
    [
        lambda x: x + 0.03,
        lambda x: x * 1.03,
        lambda x: np.clip(x, -9, 3.3),
        lambda x: np.r_[x[20:], np.full(20, 7.0)],
        lambda x: np.round(x, 1),
    ],
)
def test_a_small_distortion_is_a_misfit(distort, rng):
    draws = rng.normal(size=2**17)
    fit(draws, NORMAL)
    with pytest.raises(statistics.MisfitError):
        fit(distort(draws), NORMAL)


@pytest.mark.parametrize("stray", [np.nan, np.inf, -1e-300, 0.0])
def test_one_draw_outside_the_support_fails(stray, rng):
    with pytest.raises(AssertionError, match="outside the support"):
        fit(np.r_[rng.exponential(size=999), stray], laws.gamma(1.0), rounding="nonzero")


def test_a_fit_knows_which_way_halves_are_rounded(rng):
    law = laws.normal(100.0, 1.0)
    draws = FORMATS["bfloat16"].round(rng.normal(100.0, 1.0, 50_000))
    fit(draws, law, "bfloat16")
    with pytest.raises(statistics.MisfitError):
        fit(draws, law, "bfloat16", "down")


@pytest.mark.parametrize(
    ("sources", "copies", "message"),
    [
        (np.arange(0, 4096, 2), np.arange(1, 4096, 2), "i and i \\+ 1 "),
        (np.arange(2048), np.arange(2048, 4096), "i and i \\+ 2048"),
        (np.arange(1024, 2048), np.arange(2048, 4096, 2), "i and 2i \\+ 0"),
    ],
)
def test_dependence_without_correlation_is_found(sources, copies, message, rng):
    draws = rng.normal(size=4096)
    independent(draws)
    draws[copies] = draws[sources] * rng.choice([-1, 1], sources.size)
    with pytest.raises(AssertionError, match=message):
        independent(draws)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_rounding_is_that_of_the_real_formats(dtype, rng):
    x = rng.integers(2**32, size=100_000, dtype=np.uint32).view(np.float32)
    x = x[np.isfinite(x)]
    with np.errstate(over="ignore"):
        expected = x.astype(dtype).astype(np.float64)
    np.testing.assert_array_equal(FORMATS[np.dtype(dtype).name].round(x), expected)


@pytest.mark.parametrize(
    ("actual", "expected", "allowed"),
    [
        ([np.nan], [1.0], 9.0),
        ([1.0], [np.nan], 9.0),
        ([1.0], [np.inf], np.inf),
        ([1.0, 1.0], [1.0], 9.0),
        ([2**60], [2**60 + 1], 0),
        ([1.0], [1.5], 0.25),
    ],
)
def test_closeness_lets_nothing_odd_through(actual, expected, allowed):
    require_close(expected, expected, allowed, "equal")
    with pytest.raises(AssertionError):
        require_close(actual, expected, allowed, "unequal")
