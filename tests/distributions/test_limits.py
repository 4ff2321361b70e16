"""The ``_vjp`` methods at missing data and on edges, and quantiles at exact ties."""

import mpmath
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from support.distributions import CASES, every_class, gradient_methods, inputs, made
from support.limit_checks import *  # noqa: F403

import aapi_random as ar


@every_class
@pytest.mark.usefixtures("preferred")
def test_a_masked_nan_adds_nothing_to_any_gradient(name):
    good = inputs(name)
    for method in gradient_methods(name):
        clean = getattr(made(name, good), method)(good["x"], [2, 0])
        assert not any(x[1].any() for x in clean.values())
        for spoiled in ("x", *CASES[name].parameters):
            given = good | {spoiled: np.array([good[spoiled][0], np.add(good[spoiled][1], nan)])}
            found = getattr(made(name, given, validate=False), method)(given["x"], [2, 0])
            for label, x in clean.items():
                assert_allclose(
                    found[label], x, 1e-14, equal_nan=False, err_msg=f"{method} {label}"
                )


@pytest.mark.usefixtures("preferred")
def test_the_logarithm_of_a_tail_has_its_limits_at_an_end():
    gamma, uniform = ar.stats.Gamma(1.0, 4.0), ar.stats.Uniform(1.0, 5.0)
    assert gamma.logsf_vjp(0.0) == pytest.approx({"x": -0.25, "shape": 0, "scale": 0})
    assert gamma.logcdf_vjp(0.0) == pytest.approx({"x": inf, "shape": -inf, "scale": -0.25})
    assert uniform.logcdf_vjp(1.0) == pytest.approx({"x": inf, "low": -inf, "high": -0.25})
    assert uniform.logcdf_vjp(5.0) == pytest.approx({"x": 0.25, "low": 0, "high": -0.25})
    assert uniform.logsf_vjp(5.0) == pytest.approx({"x": -inf, "low": 0.25, "high": inf})
    assert uniform.logcdf_vjp(0.5) == pytest.approx({"x": 0, "low": 0, "high": 0})


@pytest.mark.usefixtures("preferred")
def test_a_poisson_quantile_at_the_float_nearest_to_a_tail():
    k = np.arange(12)
    with mpmath.workdps(40):
        exact = [mpmath.gammainc(i + 1, 4.5, regularized=True) for i in k.tolist()]
        cdf, sf = np.array(exact, float), np.array([1 - x for x in exact], float)
    law = ar.stats.Poisson(4.5)
    assert_array_equal(law.ppf([cdf, cdf * (1 + 1e-12)]), [k, k + 1])
    assert_array_equal(law.isf([sf, sf * (1 - 1e-12)]), [k, k + 1])


@pytest.mark.usefixtures("preferred")
def test_steps_of_a_few_roundings_are_still_inverted():
    for law in (ar.stats.Binomial(80, 0.5), ar.stats.Poisson(30.0), ar.stats.Geometric(0.25)):
        tails = law.cdf(np.arange(1.0, 140))
        k = 2 + np.flatnonzero((np.diff(tails) > 0) & (tails[1:] < 1))
        assert 1 - law.cdf(k[-1]) < 1e-15
        assert_array_equal(law.ppf(law.cdf(k)), k)


@pytest.mark.usefixtures("preferred")
def test_counts_beyond_the_whole_floats_are_scored_at_their_own_draws():
    n, p = 2**60 + 1, np.array([0.25, 0.125, 0.625])
    urn = ar.stats.MultivariateHypergeometric([2**59, 2**58, 5 * 2**58], n)
    for law, spread in ((ar.stats.Multinomial(n, p), n), (urn, n / 2)):
        counts = law.sample(ar.key(0), 50)
        # At this size the normal limit is exact to 1e-8.
        distance = ((counts - n * p) ** 2 / (spread * p)).sum(-1)
        expected = -np.log(2 * np.pi * spread) - np.log(p.prod()) / 2 - distance / 2
        assert_allclose(law.logpmf(counts), expected, rtol=1e-6)
        assert (law.logpmf(counts + 10**4) == -inf).all()


def test_the_ties_of_a_long_row_of_whole_weights():
    weights = ar.integers(ar.key(0), 1, 8, size=100_000)
    law, sums, k = ar.stats.Categorical(weights), np.cumsum(weights), np.arange(len(weights))
    assert_array_equal(law.ppf(sums / sums[-1]), k)
    assert_array_equal(law.isf((sums[-1] - sums) / sums[-1]), k)
