"""Normal, LogNormal, Wald and VonMises against mpmath, far into their tails."""

import itertools
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.hessians import velocities_at

import aapi_random as ar
from aapi_random._formulas.control import formulas_in
from aapi_random._libraries import HOST
from aapi_random.special import _bessel
from aapi_random.stats import LogNormal, Normal, VonMises, Wald
from aapi_random.stats._laws.vonmises import VONMISES
from aapi_random.stats._laws.wald import WALD

TOLERANCES = {"float64": 1e-12, "float32": 1e-5}
SCORES = [-1e6, -70.0, -37.0, -12.5, -3.0, -0.6, 1e-9, 0.4, 2.0, 8.5, 36.0, 300.0]
SHAPES = [1e-8, 0.03, 2.5, 400.0, 1e7, 1e15]

each_dtype = pytest.mark.parametrize("dtype", TOLERANCES)
each_class = pytest.mark.parametrize("kind", [Normal, LogNormal, Wald, VonMises])


@pytest.fixture(params=["cpu", "generic"])
def backend(request):
    with ar.use_backend(request.param):
        yield


def normal_sf(z):
    return mp.erfc(z / mp.sqrt(2)) / 2


@cache
def von_mises_mass(low, high, mu, kappa):
    """Unnormalised, over arcs on which the density falls, each cut where it has fallen by 50."""
    low, high, total = low - mu, high - mu, 0
    turns = range(int(mp.floor(low / mp.pi)), int(mp.ceil(high / mp.pi)))
    for turn in turns:
        ends = max(low, turn * mp.pi), min(high, (turn + 1) * mp.pi)
        start, end = sorted(abs(t - 2 * mp.pi * ((turn + 1) // 2)) for t in ends)
        if kappa * (1 + mp.cos(start)) > 50:
            end = min(end, mp.acos(mp.cos(start) - 50 / kappa))
        total += (end - start) * mp.fsum(
            w / 2 * mp.exp(kappa * (mp.cos(start + (end - start) * (1 + t) / 2) - 1))
            for t, w in legendre_rule()
        )
    return total


@cache
def legendre_rule():
    return mp.calculus.quadrature.GaussLegendre(mp.mp).calc_nodes(5, 80)


def log_density(kind, x, first, second):
    if kind is VonMises:
        return second * mp.cos(x - first) - mp.log(2 * mp.pi * mp.besseli(0, second))
    if kind is Wald:
        return (mp.log(second / (2 * mp.pi * x**3)) - second * (x / first - 1) ** 2 / x) / 2
    if kind is LogNormal:
        return log_density(Normal, mp.log(x), first, second) - mp.log(x)
    return -(((x - first) / second) ** 2) / 2 - mp.log(second * mp.sqrt(2 * mp.pi))


def log_tail(kind, upper, x, first, second):
    sign = 1 if upper else -1
    if kind is VonMises:
        arcs = [(x, +mp.pi), (-mp.pi, x)][::sign]
        own, other = (von_mises_mass(*ends, first, second) for ends in arcs)
        return -mp.log1p(other / own)
    if kind is Wald:
        a, b = (mp.sqrt(second / x) * (x / first + s) for s in (-1, 1))
        image = mp.exp(2 * second / first) * normal_sf(b)
        own, other = [normal_sf(a) - image, normal_sf(-a) + image][::sign]
    else:
        z = sign * ((mp.log(x) if kind is LogNormal else x) - first) / second
        own, other = normal_sf(z), normal_sf(-z)
    return mp.log(own) if own < other else mp.log1p(-other)


def candidates(kind):
    """Points with their parameters."""
    if kind is Normal:
        laws = [(0.0, 1.0), (0.1, 3e-8), (-7e14, 1.3e15), (1e6, 0.7)]
        return [(loc + scale * z, loc, scale) for loc, scale in laws for z in SCORES]
    if kind is LogNormal:
        laws = [(0.0, 1.0), (0.0, 1e-8), (3.3, 1e-8), (40.1, 1e-3), (-3.0, 0.25), (2.0, 18.0)]
        return [(np.exp(mean + sigma * z), mean, sigma) for mean, sigma in laws for z in SCORES]
    if kind is Wald:
        return [
            (mean * np.exp(2 * np.arcsinh(z / 2 / shape**0.5)), mean, mean * shape)
            for mean, shape, z in itertools.product([0.37], SHAPES, SCORES)
        ]
    laws = [(0, 0), (1, 1e-8), (-3, 2.5), (3.1, 19), (100, 400), (0.5, 1e7), (0, 1e15)]
    steps = np.array([-30j, -1j, 6j])
    return [
        (x, mu, kappa)
        for mu, kappa in laws
        for x in [-3.1415, 2.0, *np.angle(np.exp(1j * mu + steps / (1 + kappa) ** 0.5))]
    ]


@cache
def cases(kind, dtype):
    """The columns x and the parameters, and the log-density, the log-cdf and the log-sf there."""
    with np.errstate(all="ignore"):
        rows = np.array(candidates(kind)).astype(dtype)
    if kind in (LogNormal, Wald):
        rows = rows[(rows[:, 0] > np.finfo(dtype).tiny) & (rows[:, 0] < np.inf)]
    with mp.workdps(40 if kind is VonMises else 70):
        logarithms = [
            [log_density(kind, *row), log_tail(kind, False, *row), log_tail(kind, True, *row)]
            for row in np.frompyfunc(mp.mpf, 1, 1)(rows.astype(float))
        ]
        plain = np.frompyfunc(mp.exp, 1, 1)(logarithms)
    names = ["logpdf", "logcdf", "logsf", "pdf", "cdf", "sf"]
    return rows.T, dict(zip(names, np.hstack([logarithms, plain]).T.astype(float), strict=True))


def conditioning(kind, x, first, second, of_gradient=False):
    """The relative error that LogNormal's docstring allows for the rounding of log x.

    A score that is proportional to z has the error of z.
    """
    if kind is not LogNormal:
        return 0.0
    z = (np.log(x, dtype=float) - first) / second
    return (
        1e-16
        * (first != 0)
        * np.maximum(abs(z), 1 / abs(z + 1e-300) if of_gradient else 1)
        / second
    )


def assert_within(found, exact, allowed, what):
    np.testing.assert_array_less(abs(found - exact), allowed, err_msg=what)


@each_class
@each_dtype
def test_densities_and_tails(kind, dtype, backend):
    (x, *parameters), expected = cases(kind, dtype)
    tolerance, tiny = TOLERANCES[dtype] + conditioning(kind, x, *parameters), np.finfo(dtype).tiny
    for method, exact in expected.items():
        found = getattr(kind(*parameters), method)(x)
        assert found.dtype == dtype
        assert_within(found, exact, tolerance * (abs(exact) + (method == "logpdf")) + tiny, method)


@each_class
@each_dtype
def test_a_quantile_gives_back_the_point_of_its_tail(kind, dtype, backend):
    """Or that of a tail within 1e-14 of it, or within its rounding in float32."""
    (x, *parameters), expected = cases(kind, dtype)
    law, finfo = kind(*parameters), np.finfo(dtype)
    for method, tail in ("ppf", expected["cdf"]), ("isf", expected["sf"]):
        kept = (tail > finfo.tiny) & (tail < 0.999)
        found = getattr(law, method)(tail.astype(dtype))[kept]
        slack = max(finfo.eps, 1e-14) * np.exp(np.log(tail[kept]) - expected["logpdf"][kept])
        if kind is Normal:
            slack += 4 * finfo.eps * abs(parameters[0][kept])
        slack += 2e-15 if kind is VonMises else 0
        assert_within(found, x[kept], TOLERANCES[dtype] * abs(x[kept]) + slack, method)


@each_class
def test_gradients(kind, backend):
    rows, found = gradient_cases(kind)
    (x, *parameters), tolerance = rows, 1e-11 + conditioning(kind, *rows, of_gradient=True)
    for (method, name), exact in found.items():
        gradient = getattr(kind(*parameters), f"{method}_vjp")(x, wrt=name)[name]
        # The differences of a log-density have an absolute error.
        allowed = tolerance * np.abs(exact) + (1e-60 if method == "logpdf" else 1e-300)
        assert_within(gradient, exact, allowed, f"{method} in {name}")


@cache
def gradient_cases(kind):
    rows, names = cases(kind, "float64")[0][:, 1::5], ["x", *kind(1, 1).parameters]
    functions = {"logpdf": lambda *row: log_density(kind, *row)}
    if kind is not VonMises:
        functions["logcdf"] = lambda *row: log_tail(kind, False, *row)
        functions["logsf"] = lambda *row: log_tail(kind, True, *row)
    with mp.workdps(130):
        step, points = mp.mpf(10) ** -45, np.frompyfunc(mp.mpf, 1, 1)(rows.T)
        return rows, {
            (method, name): [
                float((function(*row + move) - function(*row - move)) / (2 * step))
                for row in points
            ]
            for method, function in functions.items()
            for name, move in zip(names, np.eye(3, dtype=int) * step, strict=True)
        }


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: Normal(0, 1).logcdf(-70), -2455.167637752868),
        (lambda: Normal(1, 2).logcdf_vjp(np.inf)["scale"], 0.0),
        (lambda: Normal(0, 1).logsf(1e150), -5e299),
        (lambda: Normal(-1e308, 1e308).sf(1e308), 0.022750131948179207),
        (lambda: Normal(0, 1).ppf(5e-324), -38.467405617144346),
        (lambda: LogNormal(0, 0.25).logsf(1e9), -3440.9666109877153),
        (lambda: Wald(1e-10, 1).logsf(3e-05), -1499990000016697.2),
        (lambda: Wald(0.5, 1e-8).logcdf_vjp(1e-300)["mean"], -4e-8),
        (lambda: VonMises(0, 1e12).logpdf(2e-06), 10.896572024760143),
        (lambda: VonMises(0, 0).logpdf_vjp(1)["kappa"], 0.5403023058681398),
        (lambda: VonMises(0, 0).var(), np.pi**2 / 3),
    ],
)
def test_known_values(call, expected, backend):
    assert_allclose(call(), expected, 1e-13)


@each_class
def test_extreme_inputs_have_gradients_and_divergences(kind):
    sizes = [5e-324, 1e-300, 1e-8, 0.5, 40, 1e15, 1e300]
    x, *parameters = np.array(list(itertools.product([0, *sizes, np.inf], sizes, sizes))).T
    law, in_tails = kind(*parameters), "x" if kind is VonMises else None
    for method, wrt in ("logpdf", None), ("pdf", None), ("logcdf", in_tails), ("logsf", in_tails):
        for name, gradient in getattr(law, f"{method}_vjp")(x, wrt=wrt).items():
            assert not np.isnan(gradient).any(), (method, name)
    assert (law.kl(kind(*np.flip(parameters, axis=1))) >= 0).all()


def summaries(kind, first, second):
    """The variance and the entropy."""
    if kind is LogNormal:
        entropy = first + mp.log(2 * mp.pi * mp.e * second**2) / 2
        return mp.expm1(second**2) * mp.exp(2 * first + second**2), entropy
    if kind is Wald:
        lag = mp.exp(2 * second / first) * mp.e1(2 * second / first)
        return first**3 / second, mp.log(2 * mp.pi * mp.e * first**3 / second) / 2 - 1.5 * lag
    end = min(mp.pi, 12 / mp.sqrt(second))
    angles = [(end * (1 + t) / 2, w) for t, w in legendre_rule()]
    masses = [(t, w * mp.exp(second * mp.cos(t))) for t, w in angles]
    i0, i1 = (mp.besseli(n, second) for n in (0, 1))
    variance = mp.fsum(t * t * w for t, w in masses) / mp.fsum(w for _, w in masses)
    return variance, mp.log(2 * mp.pi * i0) - second * i1 / i0


def divergence(kind, first, second, other_first, other_second):
    if kind is Wald:
        ratio = other_second / second
        return (
            ratio - 1 - mp.log(ratio) + other_second * (first / other_first - 1) ** 2 / first
        ) / 2
    if kind is VonMises:
        i0, i1, other_i0 = mp.besseli(0, second), mp.besseli(1, second), mp.besseli(0, other_second)
        return mp.log(other_i0 / i0) + i1 / i0 * (
            second - other_second * mp.cos(first - other_first)
        )
    ratio = (second / other_second) ** 2
    return (ratio - 1 - mp.log(ratio) + ((first - other_first) / other_second) ** 2) / 2


@pytest.mark.parametrize("kind", [LogNormal, Wald, VonMises])
def test_variance_and_entropy(kind, backend):
    shapes = [1e-8, 0.03, 2.5, 15.0] if kind is LogNormal else [*SHAPES, 0.3, 0.4, 19.9, 20.0]
    with mp.workdps(50):
        expected = np.array([summaries(kind, mp.mpf(0.37), mp.mpf(s)) for s in shapes], float)
    law = kind(0.37, shapes)
    assert_allclose(np.c_[law.var(), law.entropy()], expected, 1e-12)


@each_class
def test_divergences_of_near_and_far_laws(kind, backend):
    changes = [(1, 1 + 1e-9), (1 + 1e-9, 1), (1, 1.25), (1, 0.65), (3, 1e3), (1.1, 1e-6)]
    rows = [(0.37, s, 0.37 * a, s * b) for s in [*SHAPES, 19.0] for a, b in changes]
    with mp.workdps(80):
        expected = [float(divergence(kind, *map(mp.mpf, row))) for row in rows]
    columns = np.transpose(rows)
    assert_allclose(kind(*columns[:2]).kl(kind(*columns[2:])), expected, 1e-12)


def velocity(kind, number, x, *parameters):
    """How x moves with a parameter at a fixed cdf. An angle's cdf starts opposite its mode."""
    if kind is VonMises:
        x, parameters = mp.arg(mp.expj(x - parameters[0])), (mp.mpf(0), parameters[1])
    upper = log_tail(kind, True, x, *parameters) < -1

    def moved(t):
        return log_tail(kind, upper, x, *parameters[:number], t, *parameters[number + 1 :])

    step = parameters[number] * mp.mpf(10) ** -16
    slope = (moved(parameters[number] + step) - moved(parameters[number] - step)) / (2 * step)
    ratio = mp.exp(moved(parameters[number]) - log_density(kind, x, *parameters))
    return float(slope * ratio if upper else -slope * ratio)


@pytest.mark.parametrize(
    ("sampler", "kind", "number"), [(WALD, Wald, 0), (WALD, Wald, 1), (VONMISES, VonMises, 1)]
)
def test_velocities_of_draws(sampler, kind, number):
    law, name = kind(2.9, np.array(SHAPES[:-1])), list(sampler.inputs)[number]
    rows = np.broadcast_arrays(law.sample(ar.key(7), (2, 5)), *law.parameters.values())
    rows = np.reshape(rows, (3, -1))
    with mp.workdps(50):
        expected = [velocity(kind, number, *map(mp.mpf, row)) for row in rows.T]
    found = velocities_at(sampler, rows[0], rows[1:])[name]
    assert_allclose(found, expected, 1e-11)


def bessel_functions(x):
    i0, ratio = mp.besseli(0, x), mp.besseli(1, x) / mp.besseli(0, x)
    return mp.log(i0) - x, ratio, 1 - ratio, 1 - ratio**2 - ratio / x


def test_bessel_functions(backend):
    x = np.r_[1e-300, np.geomspace(1e-8, 1e15, 24), np.linspace(1.5, 30, 20), 19.999999]
    with mp.workdps(70):
        expected = np.array([bessel_functions(mp.mpf(t)) for t in x], float).T
    functions = "LOG_SCALED_I0", "BESSEL_RATIO", "BESSEL_COMPLEMENT", "BESSEL_SLOPE"
    with formulas_in(HOST):
        for name, exact in zip(functions, expected, strict=True):
            # The logarithm is only ever added to that of 2 pi.
            floor = 2e-16 if name == "LOG_SCALED_I0" else 0
            assert_allclose(getattr(_bessel, name)(x), exact, 1e-12, floor, err_msg=name)
