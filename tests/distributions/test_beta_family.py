"""The laws whose tails are incomplete beta functions, against mpmath, for shapes of any size."""

from functools import cache
from itertools import product

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support.hessians import velocities_at

import aapi_random as ar
from aapi_random._engine.operation import OPERATIONS
from aapi_random._formulas.control import formulas_in
from aapi_random._libraries import HOST
from aapi_random.conformance._data.formulas import TEXTBOOK
from aapi_random.stats import Beta, Binomial, F, StudentT

# On both sides of where the series, the continued fraction and the quadrature take over.
SHAPES = (1e-8, 0.49, 1.0, 7.3, 2100.0, 1e15)
DEVIATIONS = np.array([-36, -4.1, -0.6, 1.2, 3.9, 36])
TAILS = ("cdf", "sf", "logcdf", "logsf")
DIGITS = 60

on_both_paths = pytest.mark.usefixtures("path")


@pytest.fixture(params=["cpu", "generic"])
def path(request):
    """Formulas run on the generic path even around kernels."""
    with ar.use_backend(request.param):
        yield


def ratios(a, b):
    """Values of the F statistic across its range."""
    return np.exp(np.clip(DEVIATIONS * np.sqrt(1 / a + 1 / b), -90, 90) * np.linspace(1, 0.5, 6))


def counts(mean, variance, top=np.inf):
    return np.clip(np.floor([0, *(mean + DEVIATIONS * np.sqrt(variance + 1))]), 0, top)


def beta_rows():
    for a, b in product(SHAPES, SHAPES):
        for x in (1e-300, *expit(np.log(ratios(a, b) * a / b))):
            yield a, b, min(x, 1 - 2**-53)


def logit_rows():
    for n, logits in product((1, 45, 1e6), (-800, -40, -0.01, 3, 40, 800)):
        mean = n * expit(logits)
        yield from ((n, logits, k) for k in counts(mean, mean * expit(-logits), n - 1))


def noncentral_rows():
    for m, n, nonc in product((1e-8, 3, 900), (1e-8, 9, 1e15), (1e-6, 30)):
        points = (1 + nonc / m) * ratios(m + nonc, n)[[0, 2, 4]]
        # The reference sums about the root of this many terms.
        yield from ((m, n, nonc, x) for x in points if nonc * min(m * x, n) < 1e6)
    yield from ((4, 50, nonc, x) for nonc in (290, 700) for x in (1e-30, 100, 1e30))
    yield from ((1, 128, nonc, 0.7 * nonc) for nonc in (38, 45, 78, 95))


ROWS = {
    "Beta": beta_rows(),
    "F": ((m, n, x) for m, n in product(SHAPES, SHAPES[::-2]) for x in (*ratios(m, n), 1e300)),
    "StudentT": product(SHAPES, [0], [1], (-1e200, -38, -1.8, -1e-9, 0.3, 7)),
    "Binomial": (
        (n, p, k)
        for n, p in product((1, 45, 4500, 1e15), (1e-300, 1e-14, 0.3, 1 - 2**-20))
        for k in counts(n * p, n * p * (1 - p), n - 1)
    ),
    "Binomial by logits": logit_rows(),
    "NegativeBinomial": (
        (n, p, k)
        for n, p in product(SHAPES, (1e-12, 0.3, 1 - 2**-45))
        for k in counts(n * (1 - p) / p, n * (1 - p) / p**2)
    ),
    "GeneralizedNegativeBinomial": (
        (mu, alpha, k)
        for mu, alpha in product((1e-8, 4.5, 1e13), (1e-15, 1e-3, 2.5, 1e8))
        for k in counts(mu, mu + alpha * mu**2)
    ),
    "NoncentralF": noncentral_rows(),
}
ROWS = {name: np.unique(list(rows), axis=0).astype(float) for name, rows in ROWS.items()}
CONTINUOUS = ["Beta", "F", "StudentT", "NoncentralF"]
COUNTS = [name for name in ROWS if name not in CONTINUOUS]


def made(name, parameters):
    if name == "Binomial by logits":
        return Binomial(parameters[0], logits=parameters[1])
    return getattr(ar.stats, name)(*parameters)


def exact_logs(name, row):
    """Of the density and of both tails."""
    if name == "Binomial by logits":
        n, logits, k = row
        if logits <= 0:
            return exact_logs("Binomial", (n, 1 / (1 + mp.exp(-logits)), k))
        failure = 1 / (1 + mp.exp(logits))
        log_mass = TEXTBOOK["Binomial"].log_density(n, failure, n - k)
        return log_mass, *exact_logs("Binomial", (n, failure, n - k - 1))[:0:-1]
    lower, upper = TEXTBOOK[name].tails(*row)
    logs = (mp.log(t) if t < 0.5 else mp.log1p(-u) for t, u in ((lower, upper), (upper, lower)))
    return TEXTBOOK[name].log_density(*row), *logs


@cache
def reference(name, dtype="float64"):
    """The inputs, and each method's values."""
    rows = ROWS[name]
    if dtype == "float32":
        rows = rows[((rows == 0) | (abs(rows) > 1e-30) & (abs(rows) < 1e30)).all(axis=1)]
        rows = rows[::4].astype(dtype)
        rows = rows[(rows[:, -1 if name == "Beta" else 1] != 1) | (name == "F")]
        rows = rows[(rows[:, -1] < rows[:, 0]) | (not name.startswith("Binomial"))]
    with mp.workdps(DIGITS):
        logs = [exact_logs(name, [*map(mp.mpf, row)]) for row in rows.tolist()]
        table = [[mp.exp(lower), mp.exp(upper), lower, upper, own] for own, lower, upper in logs]
    return rows.T, dict(zip((*TAILS, "logpdf"), np.array(table, float).T, strict=True))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5)])
@pytest.mark.parametrize("name", ROWS)
@on_both_paths
def test_each_tail_by_itself(name, dtype, tolerance):
    (*parameters, x), expected = reference(name, dtype)
    law = made(name, parameters)
    for method, values in expected.items():
        found = getattr(law, method)(x)
        floor = tolerance if method == "logpdf" else np.finfo(dtype).smallest_normal
        assert found.dtype == dtype
        assert_allclose(found, values, tolerance, floor, err_msg=method)


@pytest.mark.parametrize("name", CONTINUOUS)
@on_both_paths
def test_quantiles_return_to_their_points(name):
    """To 1e-12, or within what the last digits of the level leave open."""
    (*parameters, x), expected = reference(name)
    for method, tail in ("ppf", "cdf"), ("isf", "sf"):
        kept = (expected[tail] > 1e-300) & (expected[tail] < 1 - 1e-9)
        found = getattr(made(name, [own[kept] for own in parameters]), method)(expected[tail][kept])
        log_q, log_density = expected[f"log{tail}"][kept], expected["logpdf"][kept]
        slack = 1e-14 * (1 - log_q) * np.exp(log_q - log_density)
        assert (abs(found - x[kept]) <= 1e-12 * abs(x[kept]) + slack).all(), method


@pytest.mark.parametrize("name", COUNTS)
@on_both_paths
def test_quantiles_are_the_least_counts_that_are_enough(name):
    law = made(name, np.unique(ROWS[name][:, :-1], axis=0).T[..., None])
    q = np.array([1e-300, 1e-20, 1e-3, 0.3, 0.5, 0.9, 1 - 1e-13])
    for quantile, surplus in (
        (law.ppf, lambda k: law.cdf(k) - q),
        (law.isf, lambda k: q - law.sf(k)),
    ):
        k = quantile(q)
        # A tail that equals q, as that of one trial does here, may be computed just short of it.
        assert (surplus(k) >= -1e-13 * np.minimum(q, 1 - q)).all()
        assert (surplus(np.minimum(k - 1, np.nextafter(k, -1))) < 0).all()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", COUNTS)
def test_the_quantile_of_a_counts_own_tail_is_that_count(name, dtype):
    parameters = {"Binomial": (300, 0.31), "NegativeBinomial": (7.5, 0.2)}.get(name, (40, 0.25))
    law, k = made(name, np.array(parameters, dtype)), np.arange(160, dtype=dtype)
    for tail, quantile in (law.cdf, law.ppf), (law.sf, law.isf):
        q = tail(k)
        is_distinct = (q != tail(k - 1)) & (q > 0) & (q < 1)
        assert is_distinct.sum() > 25
        assert_array_equal(quantile(q)[is_distinct], k[is_distinct])


def central_differences(name, row, place):
    """Of both log tails, in one parameter."""
    row, step = [*map(mp.mpf, row)], abs(row[place]) * mp.mpf(10) ** -22
    moved = ([*row[:place], row[place] + h, *row[place + 1 :]] for h in (step, -step))
    after, before = (exact_logs(name, own)[1:] for own in moved)
    return [(u - v) / (2 * step) for u, v in zip(after, before, strict=True)]


@cache
def exact_slopes(name, place):
    rows = ROWS[name][1 :: 11 if name in ("Beta", "F") else 9]
    with mp.workdps(DIGITS + 20):
        slopes = [central_differences(name, row, place) for row in rows.tolist()]
    return rows.T, np.array(slopes, float).T


@pytest.mark.parametrize(
    ("name", "place"),
    [
        *product(["Beta", "F", "NegativeBinomial", "GeneralizedNegativeBinomial"], [0, 1]),
        ("StudentT", 0),
        ("Binomial", 1),
        ("Binomial by logits", 1),
    ],
)
@on_both_paths
def test_slopes_of_the_log_tails(name, place):
    (*parameters, x), slopes = exact_slopes(name, place)
    law = made(name, parameters)
    for method, expected in zip(("logcdf", "logsf"), slopes, strict=True):
        formula = law._law._formula(method).derivative(list(law.parameters)[place])
        with formulas_in(HOST):
            assert_allclose(formula(x, *parameters), expected, 1e-10, 1e-290, err_msg=method)


@pytest.mark.parametrize(
    ("name", "place", "row"),
    [
        ("Beta", 0, (1e-6, 3, 0.2)),
        ("Beta", 1, (3e9, 1e10, 0.23077)),
        ("F", 1, (3, 1e12, 900)),
        ("StudentT", 0, (0.05, 0, 1, -1e90)),
        ("Binomial", 1, (5000, 0.3, 12)),
        ("NegativeBinomial", 0, (0.3, 1e-4, 7e6)),
        ("GeneralizedNegativeBinomial", 1, (4e-8, 7e-4, 0)),
        ("GeneralizedNegativeBinomial", 1, (30, 1e-12, 41)),
    ],
)
def test_curvatures_of_the_log_tails(name, place, row):
    law = made(name, row[:-1])
    label = list(law.parameters)[place]
    # The product of a hazard and a velocity cancels, as Beta's help says.
    floor = 2e-15 / row[place] if name == "Beta" and row[place] < 1 else 0
    with mp.workdps(DIGITS + 30):
        own, step = [*map(mp.mpf, row)], row[place] * mp.mpf(10) ** -17
        moved = ([*own[:place], own[place] + h, *own[place + 1 :]] for h in (-step, 0, step))
        expected = np.diff([exact_logs(name, each)[1:] for each in moved], 2, axis=0)[0] / step**2
    for method, value in zip(("logcdf", "logsf"), expected, strict=True):
        formula = law._law._formula(method).derivative(label).derivative(label)
        with formulas_in(HOST):
            assert_allclose(formula(*map(float, np.roll(row, 1))), float(value), 1e-9, floor)


@on_both_paths
@pytest.mark.parametrize("name", ["beta", "f", "standard_t"])
def test_a_draw_at_an_end_of_the_floats_has_a_finite_velocity(name):
    sampler = OPERATIONS[name]
    points = [0, 5e-324, 1e-300, 0.5, 1] + [1e250, np.inf] * (name != "beta")
    x, *parameters = np.array([*product(points, *[(1e-30, *SHAPES)] * len(sampler.inputs))]).T
    for label, found in velocities_at(sampler, x, parameters).items():
        assert not np.isnan(found).any(), label
        assert np.isfinite(found[x <= 1]).all(), label


@pytest.mark.parametrize(
    ("name", "row"),
    [("Beta", (0.012, 4.6e9, 4e-319)), ("Beta", (2e-7, 2e12, 4e-323)), ("F", (0.7, 2e7, 2e-321))],
)
def test_slopes_at_a_subnormal_point(name, row):
    """There the density overflows, and the velocity underflows."""
    law = made(name, row[:2])
    for place, label in enumerate(law.parameters):
        with mp.workdps(DIGITS):
            slopes = central_differences(name, row, place)
            tails = map(mp.exp, exact_logs(name, [*map(mp.mpf, row)])[1:])
        for method, slope, tail in zip(("cdf", "sf"), slopes, tails, strict=True):
            found = getattr(law, f"log{method}_vjp")(row[2])[label]
            assert_allclose(found, float(slope), 1e-11)
            with formulas_in(HOST):
                found = law._law._formula(method).derivative(label)(row[2], *row[:2])
            assert_allclose(found, float(slope * tail), 1e-11)


@on_both_paths
@pytest.mark.parametrize("nonc", [400, 1e4, 1e6])
def test_a_wide_noncentral_f_tends_to_the_noncentral_chisquare(nonc):
    law, limit = ar.stats.NoncentralF(4, 1e40, nonc), ar.stats.NoncentralChiSquare(4, nonc)
    x = (np.sqrt(nonc) + DEVIATIONS / 2) ** 2
    assert_allclose(law.logpdf(x / 4), limit.logpdf(x) + np.log(4), 1e-12)
    assert_allclose([law.cdf(x / 4), law.sf(x / 4)], [limit.cdf(x), limit.sf(x)], 1e-12)


@pytest.mark.parametrize("name", ["Beta", "F", "StudentT"])
def test_entropies_and_moments_do_not_cancel(name):
    parameters = np.unique(ROWS[name][:, :-1], axis=0)
    law, book = made(name, parameters.T), TEXTBOOK[name]
    with mp.workdps(DIGITS):
        rows = [[*map(mp.mpf, row)] for row in parameters.tolist()]
        expected = np.array([[book.entropy(*row), *book.moments(*row)] for row in rows], float)
    assert_allclose(law.entropy(), expected[:, 0], 1e-12, 1e-14)
    for found, values in zip((law.mean(), law.var()), expected.T[1:], strict=True):
        assert_array_equal(np.isfinite(found), np.isfinite(values))
        assert_allclose(found[np.isfinite(found)], values[np.isfinite(values)], 1e-14)


def test_divergences_of_near_laws_do_not_cancel():
    def log_beta(a, b):
        return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)

    for a, b, growth in product((0.3, 40.0, 1e10), (2.0, 1e13), (1 + 1e-7, 1.5)):
        with mp.workdps(DIGITS):
            first, other, second = map(mp.mpf, (a, a * growth, b))
            slope = mp.digamma(first) - mp.digamma(first + second)
            expected = log_beta(other, second) - log_beta(first, second) + (first - other) * slope
        assert_allclose(Beta(a, b).kl(Beta(a * growth, b)), float(expected), 1e-10)
    for logits, other in (0, 50), (30, 30 + 2**-20), (-700, -699):
        with mp.workdps(400):
            p, r = (1 / (1 + mp.exp(-mp.mpf(x))) for x in (logits, other))
            expected = 9 * (p * mp.log(p / r) + (1 - p) * mp.log((1 - p) / (1 - r)))
        found = Binomial(9, logits=logits).kl(Binomial(9, logits=other))
        assert_allclose(found, float(expected), 1e-12)


def test_a_binomial_diverges_from_one_with_more_trials_by_a_sum():
    own, other, k = Binomial(30, 0.4), Binomial(45, 0.3), np.arange(31)
    assert_allclose(own.kl(other), own.pmf(k) @ (own.logpmf(k) - other.logpmf(k)), 1e-13)
    assert other.kl(own) == np.inf


@pytest.mark.parametrize(
    ("law", "method", "point", "expected"),
    [
        (Binomial(9, 0.3), "ppf", 0, 0),
        (Binomial(17, 1), "ppf", 0.2, 17),
        (Binomial(17, 0), "ppf", 1, 0),
        (Binomial(41, 0.5), "ppf", 0.5, 20),
        (Binomial(41, logits=0), "isf", 0.5, 20),
        (Binomial(17, logits=np.inf), "ppf", 0, 17),
        (Binomial(17, logits=-np.inf), "cdf", 0, 1),
        (Binomial(0, 0.3), "isf", 0.2, 0),
        (Binomial(1, logits=np.float32(20)), "logpmf", 0, -20),
        (ar.stats.NegativeBinomial(3, 1), "ppf", 1, 0),
        (ar.stats.NegativeBinomial(3, 0.5), "cdf", np.inf, 1),
        (ar.stats.GeneralizedNegativeBinomial(2500, 0), "logcdf", 12, -2426.093852745389),
        (ar.stats.GeneralizedNegativeBinomial(6, 0), "isf", 1e-40, 62),
        (Beta(4, 1e40), "ppf", 0.2, 2.296786806028084e-40),
        (Beta(1e40, 4), "isf", 0.2, 1),
        (Beta(0.04, 1), "ppf", 1e-7, 1e-7 ** (1 / 0.04)),
        (StudentT(5), "ppf", 1e-290, -1.5683925590993377e58),
        (StudentT(5), "ppf", 0.5, 0),
        (StudentT(0.05), "cdf", -1e200, 4.485631048063482e-11),
        (StudentT(1e300), "logcdf", -70, -2455.167637752868),
        (F(3, 9000), "isf", 1e-25, 40.08906066068421),
        (F(3, 1e17), "logpdf", 2.5, -2.5628747342654306),
        (F(2, 5), "pdf", 0, 1),
        (ar.stats.NoncentralF(3, 9000, 0), "isf", 1e-25, 40.08906066068421),
        (ar.stats.NoncentralF(9000, 1e30, 400), "pdf", 9400 / 9000, 9000 / np.e**5.860599634234641),
    ],
    ids=repr,
)
@on_both_paths
def test_hard_cases(law, method, point, expected):
    assert_allclose(getattr(law, method)(point), expected, 1e-12)


def test_the_entropy_of_a_narrow_beta():
    assert_allclose(Beta(3e6, 1e13).entropy(), -21.05760681351273, 1e-13)


@pytest.mark.parametrize("name", ["Beta", "F"])
def test_equal_shapes_each_have_their_own_slope(name):
    def logsf(a, b):
        shapes, x = ((a, b), 0.25) if name == "Beta" else ((a / 2, b / 2), a / (a + 4 * b))
        return mp.log(mp.betainc(*shapes, x, 1, regularized=True))

    law = getattr(ar.stats, name)
    formula, (first, second) = law._formula("logsf"), law.domains
    with mp.workdps(DIGITS):
        expected = float(mp.diff(logsf, (3, 3), (1, 1)))
    with formulas_in(HOST):
        found = formula.derivative(first).derivative(second)(0.25, 3.0, 3.0)
    assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("Beta", lambda a: [3.5 * a]),
        ("Beta", lambda a: [33 * a]),
        ("F", lambda df: [2 * df]),
        ("Gamma", lambda shape: [np.float32(2e-5)]),
        ("StudentT", lambda df: [np.float32(0), np.float32(3e-15)]),
    ],
)
def test_float32_densities_keep_their_bound_around_the_end_of_the_rough_form(name, others):
    shape = np.geomspace(30, 3000, 100_000, dtype="float32")
    parameters = shape, *others(shape)
    wide = getattr(ar.stats, name)(*(x.astype(float) for x in parameters))
    x = wide.isf(np.resize([1e-16, 1e-15, 1e-5, 1e-3, 0.3, 0.98, 0.999], shape.shape))
    found = getattr(ar.stats, name)(*parameters).logpdf(x.astype("float32"))
    assert found.dtype == "float32"
    expected = wide.logpdf(x.astype("float32").astype(float))
    assert (np.abs(found - expected) <= 1e-5 * np.maximum(np.abs(expected), 1)).all()
