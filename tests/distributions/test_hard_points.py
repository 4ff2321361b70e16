"""Points at which a derived value, or a law that is built from others, could lose its digits."""

from functools import partial
from itertools import accumulate

import mpmath
import numpy as np
import pytest
from mpmath import mpf
from numpy.testing import assert_allclose

from aapi_random import stats
from aapi_random.conformance._data.formulas import TEXTBOOK


def test_values_that_mpmath_gave():
    pairs = [
        (stats.Gamma(2.5).ilogsf(-2000), 2011.1257377569081),
        (stats.Poisson(3).entropy(), 1.9314701981485689),
        (stats.Gamma(2).kl(stats.Exponential(3)), 0.1880632904332435),
        (stats.GeneralizedExtremeValue(1e-14).cdf(2), 0.87342301849311428),
        (stats.BetaBinomial(10, 1e12, 3e12).logpmf(3), -1.3851658477413424),
        (stats.GeneralizedPareto(1e308).logcdf(1e-308), -709.56272156274774),
    ]
    assert_allclose(*np.transpose(pairs), 1e-12)


def test_log_quantiles_at_every_depth():
    depths = np.concatenate([np.geomspace(700, 1e9, 40), [1e15, 1e100, 1e300]])
    assert_allclose(stats.GeneralizedPareto(0).ilogsf(-depths), depths, 1e-10)
    assert_allclose(stats.GeneralizedExtremeValue(0).ilogcdf(-depths), -np.log(depths), 1e-10)
    assert_allclose(stats.InverseGamma(1, 3).ilogcdf(-depths), 3 / depths, 1e-10)


def test_a_log_quantile_whose_ratio_to_the_scale_is_no_float():
    depths = np.array([740, 746, 1100])
    expected = np.exp(np.log(1e200) - depths)
    assert_allclose(stats.Exponential(1e200).ilogcdf(-depths), expected, 1e-10)
    assert_allclose(stats.HalfCauchy(1e-200).ilogsf(-depths), 2 / np.pi / expected, 1e-10)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (2.5, 7), (1e-3, 2), (1e-200, 1e-200)])
@mpmath.workdps(30)
def test_beta_binomial_tails_on_both_sides_of_their_longest_sum(a, b):
    n, k = 9000, np.array([0, 2048, 2049, 2050, 4400, 6949, 6950, 6951, 8999])

    def following(term, j):
        return term * (n - j) / (j + 1) * (j + mpf(a)) / (n - j - 1 + mpf(b))

    terms = list(accumulate(range(n), following, initial=mpf(1)))
    law, total = stats.BetaBinomial(n, a, b), mpmath.fsum(terms)
    assert_allclose(law.cdf(k), [float(mpmath.fsum(terms[: j + 1]) / total) for j in k], 1e-12)
    assert_allclose(law.sf(k), [float(mpmath.fsum(terms[j + 1 :]) / total) for j in k], 1e-12)


@mpmath.workdps(60)
def test_beta_binomial_tails_of_very_many_trials():
    """For a = 1 the upper tail is a ratio of rising factorials."""
    n, b = 10**15, 3.5
    k = [5, 3000, n // 1000, n // 2, n - 5000, n - 3]
    expected = [float(mpmath.log(mpmath.rf(n - j, b) / mpmath.rf(n + 1, b))) for j in k]
    assert_allclose(stats.BetaBinomial(n, 1, b).logsf(k), expected, 1e-12)


def test_kl_from_moments_is_the_integral():
    """A normal law that is a user's has no shortcut."""

    class Bell(stats.Continuous):
        domains = stats.Normal.domains
        support_formula = staticmethod(lambda xp, loc, scale: (-np.inf, np.inf))
        logpdf_formula = staticmethod(stats.Normal.logpdf_formula)

    for law, loc, scale in (
        (stats.Gamma([2.5, 3, 1e4]), [0, 3, 1e4], [2, 1.7, 100]),
        (stats.Uniform(1e7, 1e7 + 0.1), 1e7, [0.1, 1e9]),
        (stats.VonMises(3, 2), 0, 1),
    ):
        assert_allclose(law.kl(stats.Normal(loc, scale)), law.kl(Bell(loc, scale)), 1e-10)
    assert stats.Cauchy().kl(stats.Normal()) == stats.Normal(9).kl(stats.Exponential()) == np.inf
    assert_allclose(stats.Gamma(2).kl(stats.Exponential(rate=1 / 3)), 0.1880632904332435, 1e-12)


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        ("Beta", "Gamma", [(2, 3, 1.5, 0.7), (300, 9e3, 310, 1e-4)]),
        ("Exponential", "Gamma", [(2, 3.5, 0.7), (2, 1.001, 2)]),
        ("Exponential", "Gumbel", [(2, -1, 0.7), (1e-7, 3, 2)]),
        ("Gamma", "Gumbel", [(2.5, 2, 1, 3), (1e10, 1, 1e10, 1e5)]),
        ("Normal", "Gumbel", [(1, 2, -1, 3), (1e9, 2, 1e9 + 1, 0.5)]),
        ("Normal", "Laplace", [(1, 2, -1, 3), (1, 2, 1, 0.7)]),
        ("Uniform", "Gumbel", [(-1, 2, 0.5, 3), (1, 1 + 1e-9, 0, 2)]),
    ],
)
@mpmath.workdps(30)
def test_kl_across_classes(first, second, rows):
    """Some rows are hard for the closed form, and must fall back on the integral."""
    kind, other = getattr(stats, first), getattr(stats, second)
    for row in rows:
        given = row[: len(kind.domains)], row[len(kind.domains) :]
        law, (own, others) = kind(*given[0]), (list(map(mpf, x)) for x in given)

        def term(x, own=own, others=others):
            logarithm = TEXTBOOK[first].log_density(*own, x)
            return mpmath.exp(logarithm) * (logarithm - TEXTBOOK[second].log_density(*others, x))

        cuts = [*law.ppf([1e-90, 1e-9, 0.5]), *law.isf([1e-9, 1e-90])]
        cuts += [row[-2]] * (second == "Laplace")
        expected = float(mpmath.quad(term, sorted(set(cuts))))
        assert abs(law.kl(other(*given[1])) - expected) < 1e-10 * (expected + expected**0.5)


def test_kl_that_comes_from_a_far_tail():
    """The mean of exp(-x) is that of the points 100 deviations below the normal's mean."""
    found = stats.Normal([4990, 4000], 100).kl(stats.Gumbel())
    assert_allclose(found, [4990 + np.exp(10) - stats.Normal(0, 100).entropy(), np.inf], 1e-12)


def test_kl_that_diverges_only_far_out_is_refused():
    """The mean of exp(-x) is finite for a scale below 1, and that of 1 / x for a shape above 1."""
    expected = 19 + np.exp(-20) / 0.75
    assert_allclose(stats.Laplace(20, 0.5).kl(stats.Gumbel()), expected, 1e-12)
    for law, other in (
        (stats.Laplace(200, 2), stats.Gumbel()),
        (stats.Laplace(np.float32(200), 2), stats.Gumbel()),
        (stats.Gamma(0.9), stats.InverseGamma(2, 1e-30)),
    ):
        with pytest.raises(ArithmeticError, match="may be infinite"):
            law.kl(other)


@pytest.mark.parametrize("name", ["NoncentralChiSquare", "NoncentralF"])
@mpmath.workdps(40)
def test_noncentral_modes(name):
    assert getattr(stats, name)(*[1.5] * len(getattr(stats, name).domains)).mode() == 0
    for df, nonc in (2, 2.5), (2.001, 1e-3), (7, 0), (3, 900), (500, 4):
        given = (df, nonc) if name == "NoncentralChiSquare" else (df, 30, nonc)
        mode = getattr(stats, name)(*given).mode()
        density = partial(TEXTBOOK[name].log_density, *map(mpf, given))
        left, peak, right = (density(mpf(mode) * (1 + step * mpf(1e-10))) for step in (-2, 0, 2))
        assert left < peak > right
