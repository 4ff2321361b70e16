"""The truncated normal against mpmath, on intervals that are far out, narrow or lopsided."""

from math import inf

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.samplers import KEY

import aapi_random as ar
from aapi_random.stats import TruncatedNormal

NAMES = ("x", "loc", "scale", "low", "high")
TOLERANCES = {"float64": 1e-12, "float32": 1e-5}
LAWS = [
    (0, 1, 60, inf),
    (0.3, 0.7, -inf, -1e4),
    (0, 1, 3, 3.000001),
    (0, 1, 2, 2.000000000001),
    (0.7, 0.003, 0.1, 9),
    (-5, 2, 3.5, 4),
    (0, 1e9, -1, 2),
    (1, 3, -40, 1.001),
    (1e6, 1, 1e-9, 3e-6),
    (0, 1, -7, 7.5),
]


@pytest.fixture(autouse=True)
def digits():
    with mp.workdps(110):
        yield


def mass(a, b):
    return mp.ncdf(b) - mp.ncdf(a) if a + b < 0 else mp.ncdf(-a) - mp.ncdf(-b)


def exact(x, loc, scale, low, high):
    z, a, b = ((point - loc) / scale for point in (x, low, high))
    total, ends = mass(a, b), [t * mp.npdf(t) if mp.isfinite(t) else 0 for t in (a, b)]
    first, second = (mp.npdf(a) - mp.npdf(b)) / total, 1 + (ends[0] - ends[1]) / total
    return {
        "logpdf": mp.log(mp.npdf(z) / scale / total),
        "logcdf": mp.log(mass(a, z) / total),
        "logsf": mp.log(mass(z, b) / total),
        "mean": loc + scale * first,
        "var": scale**2 * (second - first**2),
        "entropy": mp.log(mp.sqrt(2 * mp.pi) * scale * total) + second / 2,
    }


def precise(values):
    return [mp.mpf(float(x)) for x in values]


def cases(dtype):
    """Each law's parameters in this dtype, with points in both tails and between."""
    for given in LAWS:
        _, _, low, high = parameters = np.array(given, dtype)
        if low < high:
            law = TruncatedNormal(*parameters)
            for x in law.ppf(1e-3), law.ppf(0.4), law.isf(1e-20):
                if low < x < high:
                    yield law, x, precise([x, *parameters])


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_values_and_gradients(preferred, dtype):
    step, tolerance = mp.mpf(10) ** -45, TOLERANCES[dtype]
    for law, x, point in cases(dtype):
        moved = [exact(*point[:i], point[i] + step, *point[i + 1 :]) for i in range(5)]
        for method, value in exact(*point).items():
            found = getattr(law, method)(*[x] * method.startswith("log"))
            floor = 1e-37 if method != "mean" else tolerance * law.std()
            assert_allclose(found, float(value), tolerance, floor, err_msg=f"{law}.{method}")
            if method.startswith("log"):
                found = getattr(law, f"{method}_vjp")(x)
                slopes = [float((own[method] - value) / step) for own in moved]
                what = f"{law}.{method}_vjp({x})"
                assert_allclose([found[n] for n in NAMES], slopes, tolerance, 1e-37, err_msg=what)


@pytest.mark.parametrize("parameters", LAWS)
def test_quantiles_and_draws_invert_the_tails(preferred, parameters):
    law = TruncatedNormal(*parameters)
    levels = [("logcdf", q, law.ppf(q)) for q in (1e-30, 0.3)] + [("logsf", 1e-9, law.isf(1e-9))]
    for u, x in zip(ar.random(KEY, 2), law.sample(KEY, 2), strict=True):
        levels.append(("logcdf", u, x))
    for tail, q, x in levels:
        slack = 1e-12 * abs(x) + 1e-15 * law.std()
        ends = np.clip([x - slack, x + slack], *law.support())
        logs = sorted(exact(*precise([end, *parameters]))[tail] for end in ends)
        assert logs[0] <= mp.log(q) <= logs[1], (tail, q)


def test_known_values(preferred):
    assert_allclose(TruncatedNormal(0, 1, 60, inf).ppf(0.3), 60.00594263837225, 1e-15)
    assert_allclose(TruncatedNormal(0, 1, 3, 3.000001).var(), 8.333333335658938e-14, 1e-13)
    assert_allclose(TruncatedNormal(0, 1, 2, 2.000000000001).logpdf(2), 27.63093221929863, 1e-14)
    assert TruncatedNormal(0.7, 0.003, 0.1, 9).ppf(0) == 0.1
    assert abs(ar.truncated_normal(ar.key(1), 0, 1, 12, 13, 10**5).mean() - 12.08221) < 0.0013


@pytest.mark.parametrize("change", [0.25, 1e-5])
@pytest.mark.parametrize("parameters", [*LAWS[:3], *LAWS[5:]])
def test_divergences(parameters, change):
    loc, scale, low, high = parameters
    others = loc + change * scale, scale * (1 + change), low, high + change
    own, other = precise(parameters), precise(others)
    n, t = other[:2]
    x = mp.mpf(float(TruncatedNormal(*parameters).ppf(0.5)))
    known = exact(x, *own)
    excess = (known["var"] + (known["mean"] - n) ** 2 - (x - n) ** 2) / (2 * t * t)
    expected = excess - exact(x, *other)["logpdf"] - known["entropy"]
    assert_allclose(
        TruncatedNormal(*parameters).kl(TruncatedNormal(*others)), float(expected), 1e-12
    )


@pytest.mark.parametrize(("loc", "scale"), [(-1, 1e-200), (-1e200, 1e-200), (1e120, 1e-120)])
def test_a_law_whose_moments_underflow_is_exponential(preferred, loc, scale):
    law, other = (TruncatedNormal(own, scale, -0.5, 0) for own in (loc, 3 * loc))
    distance, others = (mp.mpf(own if loc > 0 else -0.5 - own) for own in (loc, 3 * loc))
    assert_allclose(law.entropy(), float(1 - mp.log(distance / scale / scale)), 1e-12)
    assert_allclose(law.kl(other), float(others / distance - 1 - mp.log(others / distance)), 1e-11)


@pytest.mark.parametrize("width", [1e-10, 1e-200])
def test_a_law_whose_scale_dwarfs_its_interval_is_uniform(preferred, width):
    expected = mp.log(mp.quad(lambda t: mp.exp(-t * t / 2), [0, 1])) + mp.mpf(1) / 6
    found = TruncatedNormal(0, 1e200, 0, width).kl(TruncatedNormal(0, width, 0, width))
    assert_allclose(found, float(expected), 1e-12)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_draws_keep_within_any_interval(backend, dtype):
    largest, least = float(np.finfo(dtype).max), float(np.finfo(dtype).smallest_subnormal)
    ends = np.array([-inf, -largest, -40, -1, 0, least, 1, 1.001, 40, largest, inf], dtype)
    low, high = (ends[i] for i in np.triu_indices(ends.size))
    low, high = (x[(low < inf) & (high > -inf)] for x in (low, high))
    loc = np.array([0, -3, largest], dtype)[:, None, None]
    scale = np.array([0, least, 1, largest], dtype)[:, None]
    x = ar.truncated_normal(KEY, loc, scale, low, high, (8, 3, 4, low.size), dtype=dtype)
    assert ((low <= x) & (x <= high)).all()
    assert np.isfinite(x[:, :2, :3]).all()
