"""Laws that users write: their values against mpmath, their draws, and their mistakes."""

import copy
import inspect
import math
import pickle
from math import inf, nan

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support.own_laws import (
    POINTS,
    POINTWISE,
    POSITIVE,
    Kumaraswamy,
    PositivePoisson,
    ShiftedNakagami,
    columns,
    exact,
    exact_function,
    expectation,
    first_order,
    real_places,
)

import aapi_random as ar

KEY = ar.key(11)
each_law = pytest.mark.parametrize("law", POINTS, ids=lambda law: law.__name__)


def defined(base=ar.stats.Continuous, domains=None, **formulas):
    """An exponential law of a rate, with these formulas added or replaced, or removed by None."""
    usual = {
        "support_formula": lambda xp, *_: (0.0, inf),
        "logpdf_formula": lambda xp, x, rate: xp.log(rate) - rate * x,
    }
    members = {name: staticmethod(f) for name, f in (usual | formulas).items() if f}
    return type("Own", (base,), {"domains": domains or {"rate": POSITIVE}, **members})


@each_law
@pytest.mark.parametrize("method", POINTWISE)
def test_values(law, method):
    *parameters, x = columns(law)
    assert_allclose(getattr(law(*parameters), method)(x), exact(law, method, POINTS[law]), 1e-10)


@each_law
def test_the_generic_path_agrees(law):
    *parameters, x = columns(law, 2)
    with ar.use_backend("generic"):
        assert_allclose(law(*parameters).logcdf(x), exact(law, "logcdf", POINTS[law][:2]), 1e-10)


@each_law
def test_gradients(law):
    *parameters, x = columns(law)
    for method in "logpdf", "pdf", *("logcdf", "logsf") * (law is not PositivePoisson):
        found = getattr(law(*parameters), f"{method}_vjp")(x)
        for place in real_places(law):
            expected = exact(law, method, POINTS[law], first_order(law, place))
            name = [*law.domains, "x"][place]
            assert_allclose(found[name], expected, 1e-8, err_msg=f"{method} in {name}")


@each_law
def test_quantiles_invert_the_smaller_tail(law):
    *parameters, x = columns(law)
    lower, upper = (exact(law, method, POINTS[law]) for method in ("cdf", "sf"))
    found = np.where(lower < upper, law(*parameters).ppf(lower), law(*parameters).isf(upper))
    kept = np.minimum(lower, upper) > 0
    assert_allclose(found[kept], x[kept], 1e-9)
    assert_array_equal(law(*parameters).ppf([[0], [1]]), law(*parameters).support())
    assert np.isnan(law(*parameters).ppf([[-0.1], [1.1], [nan]])).all()


@each_law
def test_moments_entropy_and_kl(law):
    own = POINTS[law][0][:-1]
    other = (own[0] + 0.5, *(x - 0.25 for x in own[1:]))
    logpdf = exact_function(law, "logpdf")
    mean = expectation(law, own, lambda x: x)
    variance = expectation(law, own, lambda x: (x - mean) ** 2)
    entropy = expectation(law, own, lambda x: -logpdf(*map(mpmath.mpf, own), x))
    cross = expectation(law, own, lambda x: -logpdf(*map(mpmath.mpf, other), x))
    d = law(*own)
    found = d.mean(), d.var(), d.std(), d.entropy(), d.kl(law(*other))
    expected = mean, variance, variance**0.5, entropy, cross - entropy
    assert_allclose(found, np.array(expected, float), 1e-10)


@pytest.mark.parametrize(
    "stated",
    [
        {"cdf_formula": lambda xp, x, rate: -xp.expm1(-rate * x)},
        {"sf_formula": lambda xp, x, rate: xp.exp(-rate * x)},
        {"logsf_formula": lambda xp, x, rate: -rate * x},
        {"ppf_formula": lambda xp, q, rate: -xp.log1p(-q) / rate},
        {"isf_formula": lambda xp, q, rate: -xp.log(q) / rate},
        {"pdf_formula": lambda xp, x, rate: rate * xp.exp(-rate * x), "logpdf_formula": None},
    ],
    ids=lambda stated: next(iter(stated)),
)
def test_one_formula_costs_no_other_method_its_far_tail(stated):
    own, peer = defined(**stated)(2.0), stats.expon(scale=0.5)
    x = np.array([1e-30, 1e-7, 0.3, 9, 200] + [2000] * ("pdf_formula" not in stated))
    for method in POINTWISE:
        assert_allclose(getattr(own, method)(x), getattr(peer, method)(x), 1e-10, err_msg=method)
    for method in "ppf", "isf":
        q = np.array([1e-100, 1e-9, 0.3, 1 - 1e-9])
        assert_allclose(getattr(own, method)(q), getattr(peer, method)(q), 1e-10, err_msg=method)


def test_a_mean_that_does_not_exist_is_refused_or_nan():
    lomax = defined(logpdf_formula=lambda xp, x, rate: xp.log(rate) - (rate + 1) * xp.log1p(x))
    with pytest.raises(ArithmeticError, match=r"Own\.mean has no value here"):
        lomax([3, 0.5]).mean()
    assert_allclose(lomax([3, 0.5], validate=False).mean(), [0.5, nan], 1e-10)


def test_a_density_of_0_times_infinity_on_an_edge_takes_its_limit():
    assert_allclose(Kumaraswamy([1, 2, 2], [3, 1, 3]).pdf([0, 1, 0]), [3, 2, 0], 1e-12)


def test_a_stated_formula_is_the_one_that_runs():
    own = defined(mean_formula=lambda xp, rate: 7 * rate, std_formula=lambda xp, rate: rate)(3.0)
    assert (own.mean(), own.var()) == (21, 9)


def test_points_outside_the_support_and_bad_parameters():
    x = [-1, 1.5, inf, nan]
    assert_array_equal(Kumaraswamy(2, 3).logpdf(x), [-inf, -inf, -inf, nan])
    assert_array_equal(Kumaraswamy(2, 3).cdf(x), [0, 1, 1, nan])
    assert_array_equal(PositivePoisson(2).pmf([0, 1.5, inf]), [0, 0, 0])
    with pytest.raises(ValueError, match=r"b must be in \(0, inf\)"):
        Kumaraswamy(2, [1, 0])
    unchecked = Kumaraswamy(2, [1, -1], validate=False)
    for found in unchecked.pdf(0.5), unchecked.ppf(0.5), unchecked.mean(), unchecked.sample(KEY):
        assert np.isnan(found).tolist() == [False, True]
    assert PositivePoisson([1, -1], validate=False).sample(KEY)[1] == -1


def test_parameters_by_name_and_by_position():
    assert str(inspect.signature(Kumaraswamy)) == "(a, b, *, validate=True)"
    assert repr(Kumaraswamy(b=3, a=2)) == repr(Kumaraswamy(2, b=3)) == "Kumaraswamy(a=2, b=3)"
    for given, named in ((2,), {}), ((2, 3, 4), {}), ((2,), {"a": 3}), ((2, 3), {"c": 1}):
        with pytest.raises(TypeError, match="Kumaraswamy takes the parameters a, b"):
            Kumaraswamy(*given, **named)


@pytest.mark.parametrize("name", ["q", "upper", "log", "epsilon", "largest", "scale", "out"])
def test_a_parameter_may_have_a_name_that_the_library_uses(name):
    law = defined(
        domains={name: POSITIVE},
        logpdf_formula=lambda xp, x, *own: xp.log(own[0]) - own[0] * x,
        logsf_formula=lambda xp, x, *own: -own[0] * x,
    )(2.0)
    assert_allclose([law.sf(1.0), law.isf(math.exp(-2))], [math.exp(-2), 1], 1e-12)
    assert_allclose(law.sample(KEY, 3), -np.log1p(-ar.random(KEY, 3)) / 2, 1e-12)


def test_a_whole_parameter_is_checked_and_has_no_gradient():
    faces = ar.stats.Interval(1, inf, includes="low", whole=True)
    die = defined(
        ar.stats.Discrete,
        {"n": faces},
        support_formula=lambda xp, n: (-n, n),
        logpdf_formula=lambda xp, k, n: -xp.log(2 * n + 1),
    )
    assert_allclose(die(2).cdf([-3, -2, 0.5, 2]), [0, 0.2, 0.6, 1], 1e-13)
    assert set(die(2).sample(KEY, 200).tolist()) == {-2, -1, 0, 1, 2}
    assert list(die(2).logpdf_vjp(1)) == ["x"]
    with pytest.raises(ValueError, match="n must be a whole number"):
        die(2.5)


@each_law
def test_a_draw_is_the_quantile_of_the_keys_uniform(law):
    own = law(*POINTS[law][0][:-1])
    drawn = own.sample(KEY, (40, 5))
    assert drawn.dtype == (np.int64 if law is PositivePoisson else np.float64)
    assert_allclose(drawn, own.ppf(ar.random(KEY, (40, 5))), 1e-11)
    assert_array_equal(own.sample(KEY, (40, 5), region=np.s_[7:9, ::2]), drawn[7:9, ::2])
    assert_array_equal(own.sample(ar.Generator.from_key(KEY), out=np.empty_like(drawn)), drawn)
    assert own.sample(KEY) == drawn[0, 0]
    assert own.sample(KEY, (0, 3), dtype="float32").dtype == np.float32


def test_draws_in_float32_follow_the_law():
    drawn = Kumaraswamy(0.5, 3).sample(KEY, 20_000, dtype="float32")
    assert stats.kstest(drawn, lambda x: 1 - (1 - x**0.5) ** 3).pvalue > 1e-4


def test_a_count_that_its_dtype_cannot_hold_is_refused_or_marked():
    with pytest.raises(ValueError, match="drew a count that does not fit int8"):
        PositivePoisson(400).sample(KEY, 2, dtype="int8")
    assert PositivePoisson(400).sample(KEY, 2, dtype="int8", validate=False).tolist() == [-1, -1]


def test_copies():
    law = Kumaraswamy([2, 0.5], 3)
    for other in pickle.loads(pickle.dumps(law)), copy.deepcopy(law):
        assert type(other) is Kumaraswamy
        assert_array_equal(other.cdf(0.25), law.cdf(0.25))


def test_a_new_definition_wins_and_old_objects_keep_theirs():
    used, unused = defined()(2.0), defined()(2.0)
    assert used.logpdf(1.0) == pytest.approx(math.log(2) - 2)
    new = defined(logpdf_formula=lambda xp, x, rate: -xp.log(rate) - x / rate)(2.0)
    assert new.logpdf(1.0) == pytest.approx(-math.log(2) - 0.5)
    assert used.logpdf(1.0) == unused.logpdf(1.0) == pytest.approx(math.log(2) - 2)


def test_a_subclass_has_its_own_formulas_and_may_give_defaults():
    class Doubled(Kumaraswamy):
        def __init__(self, a, b=1.0):
            super().__init__(a, b)

        @staticmethod
        def mean_formula(xp, a, b):
            return 2 * a

    assert (Doubled(3).mean(), Doubled(3).pdf(0.5)) == (6, pytest.approx(0.75))
    assert Kumaraswamy(3, 1).mean() == pytest.approx(0.75)


def _branching(xp, x, rate):
    return -rate * x if x > 0 else 0.0


def _by_numpy(xp, x, rate):
    return np.log(rate) - rate * x


def _by_math(xp, x, rate):
    return math.log(rate) - rate * x


def _by_an_unknown_function(xp, x, rate):
    return xp.cumulative_sum(x)


def _by_a_method(xp, x, rate):
    return -(rate * x).sum()


def _by_another_law(xp, x, rate):
    return ar.stats.Exponential(rate=rate).logpdf(x)


@pytest.mark.parametrize(
    ("formula", "cure"),
    [
        (_by_a_method, "element-wise"),
        (_by_another_law, "aapi_random.special"),
        (_branching, "xp.where"),
        (_by_numpy, "xp"),
        (_by_math, "xp"),
        (_by_an_unknown_function, "element"),
    ],
)
@pytest.mark.parametrize("call", ["logpdf", "cdf", "sample"])
def test_a_formula_that_cannot_be_traced_is_named_by_its_line(formula, cure, call):
    line = formula.__code__.co_firstlineno + 1
    with pytest.raises(TypeError, match=rf"test_own_laws.py\D+{line}\b") as raised:
        getattr(defined(logpdf_formula=formula)(1.0), call)(KEY if call == "sample" else 1.0)
    assert cure in str(raised.value)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"log_sf_formula": abs}, "Did you mean logsf_formula"),
        ({"logpmf_formula": abs}, "Did you mean logpdf_formula"),
        ({"cdf_fromula": abs}, "Did you mean cdf_formula"),
        ({"cdf_formula": lambda x, rate: x}, r"cdf_formula\(xp, x, rate\), got \(x, rate\)"),
        ({"cdf_formula": lambda xp, rate, x: x}, r"cdf_formula\(xp, x, rate\)"),
        ({"mean_formula": lambda self, rate: rate}, "must be a static method"),
        ({"kl_formula": lambda xp, rate: rate}, r"kl_formula\(xp, rate, other_rate\)"),
        ({"logpdf_formula": None}, r"needs logpdf_formula\(xp, x, rate\)"),
        ({"support_formula": None}, r"needs support_formula\(xp, rate\)"),
        ({"support_formula": lambda xp, rate: 0.0}, "support_formula must return two"),
        ({"logpdf_formula": lambda xp, x, rate: None}, "logpdf_formula must return"),
        ({"domains": {"rate": (0, inf)}}, "must be an ar.stats.Interval"),
        ({"domains": {"x": POSITIVE}}, "cannot have a parameter named 'x'"),
        ({"base": ar.stats.Distribution}, "must subclass ar.stats.Continuous or"),
        ({"base": ar.stats.Normal}, "cannot replace domains of a built-in law"),
    ],
)
def test_a_mistake_in_a_class_is_named(mistake, message):
    with pytest.raises(TypeError, match=message):
        defined(**mistake)(1.0).logpdf(1.0)


def test_intervals():
    assert ar.stats.Interval(0, 1, includes="low").holds(np.array([0, 1])).tolist() == [True, False]
    with pytest.raises(ValueError, match="low must be below high"):
        ar.stats.Interval(1, nan)
    with pytest.raises(ValueError, match="includes must be"):
        ar.stats.Interval(0, 1, includes="left")


def test_the_support_follows_the_parameters():
    assert_array_equal(ShiftedNakagami(1, [2, 3]).support(), [[2, 3], [inf, inf]])
