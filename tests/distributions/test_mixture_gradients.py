"""The gradients of the noncentral and von Mises tails in their parameters, against mpmath."""

import math
from functools import cache

import mpmath
import numpy as np
import pytest
from mpmath import log, mpf
from numpy.testing import assert_allclose
from support import gamma_reference

import aapi_random as ar
from aapi_random.conformance._data.formulas import TEXTBOOK
from aapi_random.stats import ChiSquare, F, NoncentralChiSquare, NoncentralF, VonMises

TAILS = "logcdf", "logsf"


@pytest.fixture(params=["cpu", "generic"], autouse=True)
def _backend(request):
    with ar.use_backend(request.param):
        yield


@cache
@mpmath.workdps(80)
def exact_slopes(name, *point):
    """The gradients of both log-tails in the parameters, by forward differences, and in x."""
    tails, at = TEXTBOOK[name].tails, list(map(mpf, point))
    first, rows = tails(*at), []
    lesser = first.index(min(first))
    for i, value in enumerate(at[:-1]):
        step = (abs(value) or 1e-10) * mpf(10) ** -22
        moved = tails(*at[:i], value + step, *at[i + 1 :])
        slope = (moved[lesser] - first[lesser]) / step
        rows.append([float((slope if k == lesser else -slope) / first[k]) for k in (0, 1)])
    density = mpmath.exp(TEXTBOOK[name].log_density(*at))
    return np.transpose([*rows, [float(density / first[0]), float(-density / first[1])]])


def assert_slopes(kind, rows, floor=1e-300):
    *parameters, x = np.transpose(rows)
    exact = np.array([exact_slopes(kind.__name__, *row) for row in rows])
    for side, method in enumerate(TAILS):
        found = getattr(kind(*parameters), f"{method}_vjp")(x)
        for i, name in enumerate([*kind.domains, "x"]):
            assert_allclose(found[name], exact[:, side, i], 1e-10, floor, err_msg=method + name)


def test_the_noncentral_chisquare():
    rows = []
    laws = [(1e-8, 1e-8), (1e-8, 3), (1e-30, 0.5), (0.4, 0), (5, 0), (2, 38), (81, 1), (3, 900)]
    for df, nonc in laws:
        mean, spread = df + nonc, math.sqrt(2 * df + 4 * nonc)
        points = [mean + z * spread for z in (-3, 0.1, 30)] + [1e-200, 1e-9, 0.2 * mean, 3e4]
        rows += [(df, nonc, x) for x in points if x > 0]
    assert_slopes(NoncentralChiSquare, rows)


@mpmath.workdps(90)
def test_a_huge_df_is_nearly_a_shifted_gamma():
    """So small a nonc leaves a few terms, whose tails the gamma's reference gives."""
    for df, z in [(1e9, -400), (1e15, -3), (1e15, 0.4), (1e15, 300)]:
        x = df + z * math.sqrt(2 * df)
        tails = gamma_reference.log_tails_near(mpf(df) / 2, mpf(x) / 2)

        def log_tail(df, nonc, x=x, tails=tails, side=int(z > 0)):
            weights = ((nonc / 2) ** j / mpmath.factorial(j) for j in range(12))
            terms = (w * mpmath.exp(tails(df / 2 + j, x / 2)[side]) for j, w in enumerate(weights))
            return log(sum(terms)) - nonc / 2

        step, nonc = mpf(10) ** -25, mpf(0.125)
        moved = log_tail(df + step, nonc), log_tail(mpf(df), nonc + step)
        expected = [float((own - log_tail(mpf(df), nonc)) / step) for own in moved]
        found = getattr(NoncentralChiSquare(df, 0.125), f"{TAILS[z > 0]}_vjp")(x)
        assert_allclose([found["df"], found["nonc"]], expected, 1e-10)


@mpmath.workdps(90)
def test_one_degree_with_a_huge_nonc_is_a_squared_normal():
    rows = []
    for nonc in 1e12, 1e15, 1e20:
        for ratio, z in (0.3, 0), (1, -30), (1, 0), (1, 2), (40, 0):
            x = (math.sqrt(nonc) * ratio + z) ** 2
            root, centre = mpmath.sqrt(x), mpmath.sqrt(nonc)
            sign, excess = 1 if root > centre else -1, root / centre - 1
            hazard = sign * mpmath.npdf(root - centre) / mpmath.ncdf(-sign * (root - centre))
            # The terms' shapes lie so near root * centre / 2 that they share one velocity.
            velocity = (1 + excess) * mpmath.log1p(excess) / excess if excess else 1
            in_x = -hazard / (2 * root)
            rows.append([nonc, x, sign, -in_x * velocity, hazard / (2 * centre), in_x])
    nonc, x, sign, *expected = np.array(rows, float).T
    law = NoncentralChiSquare(np.ones_like(x), nonc)
    lower, upper = law.logcdf_vjp(x), law.logsf_vjp(x)
    found = [np.where(sign > 0, upper[name], lower[name]) for name in ("df", "nonc", "x")]
    assert_allclose(found, expected, 1e-10)


@pytest.mark.parametrize("method", ["logcdf_vjp", "logsf_vjp"])
def test_no_noncentrality_has_the_central_gradients(method):
    df, x = np.broadcast_arrays([[1e-8], [1], [30], [1e9]], [1e-200, 0.4, 31, 1e9, 1e20])
    for law, central in (
        (NoncentralChiSquare(df, 0), ChiSquare(df)),
        (NoncentralF(df, 7, 0), F(df, 7)),
    ):
        found = getattr(law, method)(x)
        for name, expected in getattr(central, method)(x).items():
            assert_allclose(found[name], expected, 1e-10, 1e-290, err_msg=name)


def test_the_noncentral_f():
    laws = [(0.01, 0.9, 1e-8), (3, 20, 0), (2.5, 7.3, 16.5), (1e-8, 4, 3), (300.7, 9000, 400)]
    assert_slopes(NoncentralF, [(*law, x) for law in laws for x in (1e-30, 0.3, 2.3, 200, 1e9)])


def test_the_von_mises():
    laws = [(0.3, 0), (0.5, 2), (3, 16.5), (-40, 300.7), (3.14, 2000)]
    assert_slopes(VonMises, [(*law, x) for law in laws for x in (-3.14159265, -1, 0.31, 3.1)])
