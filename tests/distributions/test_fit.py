"""``fit`` finds the maximum of the likelihood, or says that it has not."""

import pickle
from math import inf, nan

import array_api_strict as strict
import mpmath
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from support.own_laws import POSITIVE, Kumaraswamy, PositivePoisson, ShiftedNakagami

import aapi_random as ar
from aapi_random import stats

# The relative error that the manual allows a search.
SEARCHED = 1e-10
REAL = stats.Interval(-inf, inf)
LIFETIMES = stats.Weibull(1.5, 10.0).sample(ar.key(0), (3, 60))
# Each law, with the parameters that are fixed.
LAWS = [
    (stats.Bernoulli(0.3), ""),
    (stats.Beta(0.4, 3.0), ""),
    (stats.BetaBinomial(20, 2.0, 3.0), "n"),
    (stats.Binomial(10, 0.2), "n"),
    (stats.Cauchy(3e6, 2e-3), ""),
    (stats.ChiSquare(3.0), ""),
    (stats.Exponential(3.0), ""),
    (stats.F(5.0, 8.0), ""),
    (stats.Gamma(1e6, 1e-9), ""),
    (stats.GeneralizedExtremeValue(-0.2, 100.0, 20.0), ""),
    (stats.GeneralizedNegativeBinomial(4.0, 0.5), ""),
    (stats.GeneralizedPareto(0.3, 10.0, 2.0), "loc"),
    (stats.Geometric(1e-6), ""),
    (stats.Gumbel(-50.0, 2.0), ""),
    (stats.HalfCauchy(2.0), ""),
    (stats.HalfNormal(2.0), ""),
    (stats.InverseGamma(3.0, 20.0), ""),
    (stats.Laplace(1.0, 2.0), ""),
    (stats.LogNormal(-30.0, 3.0), ""),
    (stats.LogSeries(0.9), ""),
    (stats.Logistic(1.0, 2.0), ""),
    (stats.NegativeBinomial(3.0, 0.3), ""),
    (stats.NoncentralChiSquare(3.0, 5.0), ""),
    (stats.NoncentralF(5.0, 10.0, 6.0), "dfnum"),
    (stats.Normal(1e9, 1.0), ""),
    (stats.Pareto(2.0, 30.0), ""),
    (stats.Poisson(1e9), ""),
    (stats.Power(3.0), ""),
    (stats.Rayleigh(3.0), ""),
    (stats.StudentT(3.0, 10.0, 0.1), ""),
    (stats.Triangular(1.0, 2.0, 5.0), "mode"),
    (stats.TruncatedNormal(1.0, 1.0, 0.0, inf), "low high"),
    (stats.VonMises(2.8, 2.0), ""),
    (stats.Wald(2.0, 5.0), ""),
    (stats.Weibull(0.1, 10.0), ""),
    (stats.Zipf(2.2), ""),
    (Kumaraswamy(2.0, 3.0), ""),
    (ShiftedNakagami(3.0, 5.0), ""),
    (PositivePoisson(2.0), ""),
]


def estimates(found):
    return np.array([found.distribution.parameters[name] for name in found.stderr])


def errors(found):
    return np.array([*found.stderr.values()])


def assert_same(found, other):
    assert np.all(found.converged)
    for of in estimates, errors, lambda own: own.loglik:
        assert_allclose(of(found), of(other), rtol=SEARCHED)


@pytest.mark.parametrize(("law", "names"), LAWS, ids=[type(law).__name__ for law, _ in LAWS])
def test_each_law_has_its_maximum_where_the_errors_say(law, names):
    x = law.sample(ar.key(1), (2, 1000))
    found = stats.fit(type(law), x, fixed={name: law.parameters[name] for name in names.split()})
    assert found.converged.all()
    assert (found.loglik >= law.logpdf(x).sum(-1)).all()
    assert_allclose(found.loglik, found.distribution.logpdf(x.T).sum(0), rtol=1e-12)
    for name, error in found.stderr.items():
        estimate = found.distribution.parameters[name]
        assert (abs(estimate - law.parameters[name]) < 5 * error).all()
        for step in -0.02, 0.02:
            moved = type(law)(**found.distribution.parameters | {name: estimate + step * error})
            assert (moved.logpdf(x.T).sum(0) <= found.loglik + 1e-10).all()


def test_each_law_of_one_variable_is_fitted_or_refused():
    kinds = (getattr(stats, name) for name in stats.__all__)
    bases = stats.Continuous, stats.Discrete
    laws = {x for x in kinds if isinstance(x, type) and issubclass(x, bases)} - {*bases}
    for law in laws - {type(law) for law, _ in LAWS} - {stats.Uniform}:
        with pytest.raises((TypeError, ValueError), match=r"fit (cannot|takes)"):
            stats.fit(law, [1, 2])


def test_weights_and_both_kinds_of_censoring_against_mpmath():
    x, weights = LIFETIMES[0, :12], np.linspace(0.5, 3, 12)
    sides = np.resize([0, 1, 0, -1], 12)

    def loglik(a, scale):
        def term(x, side):
            z = (x / scale) ** a
            if side:
                return -z if side > 0 else mpmath.log(-mpmath.expm1(-z))
            return mpmath.log(a * z / x) - z

        return sum(
            w * term(*own) for w, *own in zip(weights, map(mpmath.mpf, x), sides, strict=True)
        )

    with mpmath.workdps(30):
        slopes = [lambda *at, n=n: mpmath.diff(loglik, at, n) for n in ((1, 0), (0, 1))]
        best = tuple(mpmath.findroot(slopes, (1.5, 10)))
        second = [[mpmath.diff(loglik, best, (2 - i - j, i + j)) for j in (0, 1)] for i in (0, 1)]
        expected = float(loglik(*best))
    found = stats.fit(stats.Weibull, x, weights=weights, censored=sides)
    assert_allclose(estimates(found), np.array(best, float), rtol=1e-12)
    assert_allclose(errors(found), np.diag(np.linalg.inv(-np.array(second, float))) ** 0.5, 1e-11)
    assert found.loglik == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("law", "peer", "fixed", "places"),
    [
        (stats.Gamma, scipy.stats.gamma, {"floc": 0}, [0, 2]),
        (stats.Gumbel, scipy.stats.gumbel_r, {}, [0, 1]),
        (stats.StudentT, scipy.stats.t, {"fdf": 4}, [1, 2]),
    ],
)
def test_censored_data_against_scipy(law, peer, fixed, places):
    x, is_cut = np.minimum(LIFETIMES[1], 12), LIFETIMES[1] > 12
    expected = peer.fit(scipy.stats.CensoredData.right_censored(x, is_cut), **fixed)
    found = stats.fit(law, x, censored=is_cut, fixed={"df": 4} if "fdf" in fixed else None)
    assert_allclose(estimates(found), np.take(expected, places), rtol=1e-4)  # SciPy's tolerance.


def test_a_censored_count_excludes_its_own_value():
    """Above 0 and below 1 are the two outcomes of a Bernoulli law. Here one in 60 is above."""
    x, sides = np.zeros(60), np.arange(60) == 17
    expected = -np.log(59 / 60)
    assert_allclose(estimates(stats.fit(stats.Poisson, x, censored=sides)), expected, 1e-12)
    found = stats.fit(stats.Poisson, 1.0 - sides, censored=np.where(sides, 1, -1))
    assert_allclose(estimates(found), expected, 1e-12)


def test_a_weight_repeats_or_hides_its_point():
    x, counts = LIFETIMES[0], np.resize([1, 0, 3], 60)
    found = stats.fit(stats.Gamma, np.where(counts, x, nan), weights=counts)
    assert_same(found, stats.fit(stats.Gamma, np.repeat(x, counts)))


@pytest.mark.parametrize("usual", [1e4, 1e9])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e290])
def test_a_rare_event_in_a_table_of_frequencies(usual, unit):
    found = stats.fit(stats.Poisson, [0, 1], weights=[usual * unit, 3 * unit])
    assert_allclose(estimates(found), 3 / (usual + 3), rtol=SEARCHED)
    assert_allclose(errors(found), (3 / unit) ** 0.5 / (usual + 3), rtol=SEARCHED)


def test_the_start_follows_the_weights():
    x = np.linspace(-5, 600, 2000)
    found = stats.fit(stats.GeneralizedExtremeValue, x, weights=stats.Gumbel(1, 1).pdf(x))
    assert_allclose(estimates(found), [0, 1, 1], atol=1e-9)


class ShiftedWeibull(stats.Continuous):
    """Its likelihood has no bound for a below 1, so a poor start misses the local maximum."""

    domains = {"a": POSITIVE, "loc": REAL, "scale": POSITIVE}  # noqa: RUF012
    support_formula = staticmethod(lambda xp, a, loc, scale: (loc, inf))

    @staticmethod
    def logpdf_formula(xp, x, a, loc, scale):
        z = (x - loc) / scale
        return xp.log(a / scale) + (a - 1) * xp.log(z) - z**a


def test_the_chosen_starts_find_what_the_truth_finds():
    truth = {"a": np.linspace(1.5, 4, 40), "loc": 50.0, "scale": 3.0}
    x = stats.Weibull(truth["a"], 3.0).sample(ar.key(3), (30, 40)) + 50
    found, best = (stats.fit(ShiftedWeibull, x, axis=0, initial=own) for own in (None, truth))
    assert best.converged.sum() > 30
    assert_allclose(estimates(found)[:, best.converged], estimates(best)[:, best.converged], 1e-8)


def test_rows_axes_and_fixed_values():
    shapes = [[1.0], [2.0]]
    x = np.broadcast_to(LIFETIMES.T[None], (2, 60, 3))
    found = stats.fit(stats.Weibull, x, axis=1, fixed={"a": shapes})
    scales = np.array([np.mean(LIFETIMES**a, axis=1) ** (1 / a) for (a,) in shapes])
    assert found.distribution.batch_shape == found.loglik.shape == (2, 3)
    assert_allclose(estimates(found), [scales], rtol=SEARCHED)
    assert_allclose(errors(found), [scales / shapes / 60**0.5], rtol=SEARCHED)
    assert stats.fit(stats.Weibull, LIFETIMES[:0]).converged.shape == (0,)


def test_a_start_selects_a_form_and_may_be_far():
    usual = stats.fit(stats.Gamma, LIFETIMES)
    found = pickle.loads(pickle.dumps(stats.fit(stats.Gamma, LIFETIMES, initial={"rate": 1e-9})))
    shape, scale = estimates(usual)
    assert_allclose(estimates(found), [shape, 1 / scale], rtol=1e-12)
    assert_allclose(found.stderr["rate"], usual.stderr["scale"] / scale**2, rtol=1e-10)
    assert_allclose(found.distribution.mean(), LIFETIMES.mean(-1), rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-300, 1e-150, 1e-20, 1e20, 1e150, 1e300])
@pytest.mark.parametrize("law", [stats.Normal, stats.Weibull])
def test_a_change_of_unit_changes_nothing_until_the_information_overflows(law, unit):
    usual, found = stats.fit(law, LIFETIMES), stats.fit(law, LIFETIMES * unit)
    units = [[unit if law is stats.Normal else 1], [unit]] if 1e-151 < unit < 1e151 else nan
    assert_allclose(estimates(found), estimates(usual) * units, rtol=1e-11)
    assert_allclose(errors(found), errors(usual) * units, rtol=1e-11)


class ParetoFromEnd(stats.Continuous):
    domains = {"b": POSITIVE, "end": POSITIVE}  # noqa: RUF012
    support_formula = staticmethod(lambda xp, b, end: (end, inf))
    logpdf_formula = staticmethod(lambda xp, x, b, end: xp.log(b / x) - b * xp.log(x / end))


def test_an_estimate_on_an_edge_is_exact_and_has_no_error():
    x = LIFETIMES[0]
    b = 1 / np.log(x / x.min()).mean()
    for law, data, expected, expected_errors in [
        (stats.Uniform, x, [x.min(), x.max()], [nan, nan]),
        (ParetoFromEnd, x, [b, x.min()], [b / 60**0.5, nan]),
        (stats.Bernoulli, [1, 1, 1], [1], [nan]),
        (stats.Poisson, [0, 0], [0], [nan]),
        (stats.GeneralizedNegativeBinomial, [3, 4, 5, 4], [4, 0], [1, nan]),
    ]:
        found = stats.fit(law, data)
        assert found.converged
        assert_allclose(estimates(found), expected, rtol=1e-13)
        assert_allclose(errors(found), expected_errors, rtol=1e-12)


@pytest.mark.parametrize("n", [59, 60])
def test_laplaces_kink_is_the_median(n):
    x = LIFETIMES[:, :n]
    scale, found = abs(x.T - np.median(x, axis=-1)).mean(0), stats.fit(stats.Laplace, x)
    # Each point between the two middle ones is as likely.
    low, high = np.sort(x).T[[(n - 1) // 2, n // 2]]
    assert ((low <= estimates(found)[0]) & (estimates(found)[0] <= high)).all()
    assert_allclose(estimates(found)[1], scale, rtol=SEARCHED)
    assert_allclose(errors(found), [scale / n**0.5] * 2, rtol=1 / n)


def test_an_angle_is_wrapped():
    x = stats.VonMises(np.pi, 2.0).sample(ar.key(2), (20, 50))
    mu = stats.fit(stats.VonMises, x).distribution.parameters["mu"]
    assert_allclose(mu, np.angle(np.exp(1j * x).sum(-1)), rtol=1e-12)


class Pole(stats.Continuous):
    """A gamma density of shape 1/2, which is 0 at the point where its limit is infinite."""

    domains = {"start": REAL}  # noqa: RUF012
    support_formula = staticmethod(lambda xp, start: (start, inf))

    @staticmethod
    def logpdf_formula(xp, x, start):
        return xp.where(x > start, start - x - xp.log(np.pi * (x - start)) / 2, -inf)


class Cusp(stats.Continuous):
    domains = {"loc": REAL}  # noqa: RUF012
    support_formula = staticmethod(lambda xp, loc: (-inf, inf))
    logpdf_formula = staticmethod(lambda xp, x, loc: -xp.sqrt(xp.abs(x - loc)) - np.log(4))


class Redundant(stats.Continuous):
    domains = {"a": POSITIVE, "b": POSITIVE}  # noqa: RUF012
    support_formula = staticmethod(lambda xp, a, b: (0, inf))
    logpdf_formula = staticmethod(lambda xp, x, a, b: xp.log(a * b) - a * b * x)


ALL_EQUAL = "Beta Cauchy Gamma Gumbel Laplace LogNormal Normal StudentT Uniform VonMises Weibull"


@pytest.mark.parametrize(
    ("law", "x", "options"),
    [
        *((getattr(stats, name), [0.3] * 10, {}) for name in ALL_EQUAL.split()),
        (stats.Normal, [1.0], {}),
        (stats.Exponential, [0, 0], {}),
        (stats.Exponential, [1, 2], {"censored": True}),
        (stats.Exponential, [1, 2], {"weights": 0}),
        (stats.Gamma, [0, 1, 2], {}),
        (stats.Bernoulli, [1, 1], {"initial": {"logits": 0}}),
        (stats.Cauchy, [0, 1], {}),  # Each point of a half circle is as likely.
        (stats.StudentT, np.linspace(0, 1, 30), {}),
        (stats.NegativeBinomial, [3, 4, 5, 4], {}),
        (stats.Pareto, [1, 2, 3], {}),
        (stats.Zipf, [1, 1], {}),
        (Pole, LIFETIMES[0], {}),
        (Cusp, LIFETIMES[0], {}),
        (Redundant, LIFETIMES[0], {}),
    ],
)
def test_without_a_maximum_there_is_no_number(law, x, options):
    found = stats.fit(law, x, **options)
    assert not found.converged
    assert np.isnan([*estimates(found), *errors(found), found.loglik]).all()


def test_a_point_of_vanishing_weight_makes_no_plateau():
    found = stats.fit(stats.Bernoulli, [0, 1], weights=[1e30, 1], initial={"logits": 0})
    assert not found.converged or estimates(found) == pytest.approx(-np.log(1e30))


def test_a_row_that_fails_leaves_the_others_alone():
    found = stats.fit(stats.Gamma, [LIFETIMES[0], np.ones(60)])
    assert_array_equal(found.converged, [True, False])
    assert_allclose(estimates(found)[:, 0], estimates(stats.fit(stats.Gamma, LIFETIMES[0])), 1e-13)
    for values in found.distribution.mean(), found.distribution.sample(ar.key(1)):
        assert_array_equal(np.isnan(values), [False, True])


TABLE = pd.DataFrame(LIFETIMES.T, columns=[*"abc"])


@pytest.mark.parametrize(
    ("law", "x", "options", "error", "message"),
    [
        (stats.Gamma(2), [1, 2], {}, TypeError, "takes the class"),
        (stats.Dirichlet, [1, 2], {}, TypeError, "one variable"),
        (stats.Truncated, [1, 2], {}, TypeError, "Truncated, which is made of other laws"),
        (2 * stats.Gamma(2), [1, 2], {}, TypeError, "made of other laws"),
        (stats.Gamma, 1.0, {}, ValueError, "no points"),
        (stats.Gamma, [], {}, ValueError, "no points"),
        (stats.Gamma, [1, nan], {}, ValueError, "x must be finite"),
        (stats.Gamma, ["1"], {}, TypeError, "x must be real"),
        (stats.Gamma, [1, -2], {}, ValueError, "outside the support of Gamma"),
        (stats.Poisson, [1, 2.5], {}, ValueError, "outside the support"),
        (stats.Gamma, [1, 2], {"axis": None}, TypeError, "axis must be one integer"),
        (stats.Gamma, [1, 2], {"axis": 1}, ValueError, "axis"),
        (stats.Gamma, [1, 2], {"weights": [1, -1]}, ValueError, "weights must be non-negative"),
        (stats.Gamma, [1, 2], {"weights": [1, 2, 3]}, ValueError, "weights"),
        (stats.Gamma, [1, 2], {"censored": 2}, ValueError, "censored must be -1, 0 or 1"),
        (stats.Gamma, [1, 2], {"fixed": ["shape"]}, TypeError, "fixed must be a dict"),
        (stats.Gamma, [1, 2], {"fixed": {"loc": 0}}, ValueError, "but got 'loc'"),
        (stats.Gamma, [1, 2], {"initial": {"shape": -1}}, ValueError, "shape must be positive"),
        (stats.Gamma, [1, 2], {"fixed": {"rate": 1}, "initial": {"rate": 1}}, ValueError, "both"),
        (stats.Poisson, [1, 2], {"fixed": {"lam": 1}}, ValueError, "none to fit"),
        (stats.Binomial, [1, 2], {}, ValueError, "give n in fixed"),
        (stats.Binomial, [1, 2], {"fixed": {"n": [5, 6]}}, ValueError, "n of shape"),
        (stats.Triangular, [1, 2], {}, ValueError, "local maximum in mode"),
        (stats.Gamma, TABLE.a, {"weights": TABLE.b[::-1]}, ValueError, "different labels"),
        (
            stats.Gamma,
            TABLE,
            {"axis": 0, "fixed": {"rate": TABLE.max()[::-1]}},
            ValueError,
            "labels",
        ),
    ],
)
def test_bad_input_is_named(law, x, options, error, message):
    with pytest.raises(error, match=message):
        stats.fit(law, x, **options)


def test_a_table_and_float32():
    found = stats.fit(stats.Gamma, TABLE, axis=0, fixed={"rate": TABLE.max()})
    assert_same(found, stats.fit(stats.Gamma, LIFETIMES, fixed={"rate": LIFETIMES.max(-1)}))
    x = LIFETIMES.astype("float32")
    expected = estimates(stats.fit(stats.Gamma, x.astype("float64"))).astype("float32")
    assert_array_equal(estimates(stats.fit(stats.Gamma, x)), expected, strict=True)


@pytest.mark.parametrize(("device", "dtype"), [("device1", "float64"), ("no_float64", "float32")])
def test_the_generic_path_stays_on_the_device(device, dtype):
    x, device = LIFETIMES.astype(dtype), strict.Device(device)
    own = strict.asarray(x, device=device)
    with ar.use_backend("generic"):
        found = stats.fit(stats.Weibull, own, censored=own > 15)
    expected = stats.fit(stats.Weibull, x, censored=x > 15)
    results = [*found.distribution.parameters.values(), *found.stderr.values(), found.loglik]
    assert {(x.device, x.dtype) for x in results} == {(device, own.dtype)}
    assert_allclose(
        [np.from_dlpack(x) for x in results],
        [*estimates(expected), *errors(expected), expected.loglik],
        rtol=100 * np.finfo(dtype).eps,
    )
