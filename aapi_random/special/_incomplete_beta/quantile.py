"""The inverse of the regularised incomplete beta function.

The logit has a log-concave density, so the logarithm of each tail is concave in it, and Newton's
method converges from any start. The unknown is log f, the logit's distance from its peak.
"""

import math

from ..._arrays import Array, Namespace
from ..._formulas import iterate
from .._logarithms import log1p_ratio
from .._saddle_point import is_regular
from .._series import polynomial
from .expansions import SERIES_LIMIT
from .log_beta import log_leading, log_peak, shifted
from .point import Form, locate
from .tails import tails


def _log_limit(xp: Namespace, a: Array, b: Array, peak: Array) -> Array:
    """``-log(a B(a, b))``."""
    return xp.where(
        a < SERIES_LIMIT,
        a * xp.log(shifted(xp, b)) + log_leading(xp, a, b),
        a * log1p_ratio(xp, b, a) + b * log1p_ratio(xp, a, b) + (peak - xp.log(a)),
    )


def _chernoff(xp: Namespace, a: Array, b: Array, exponent: Array) -> Array:
    """Below this point the tail is less than ``exp(-exponent)``."""
    root = xp.sqrt(2 * exponent)
    residual = xp.minimum(root * xp.sqrt(a), root * xp.sqrt(b) + exponent)
    return xp.where(residual < a, xp.log1p(-residual / a) - log1p_ratio(xp, residual, b), -math.inf)


def _paulson(xp: Namespace, a: Array, b: Array, log_q: Array) -> Array:
    """The cube root of f is nearly a ratio of normals: Abramowitz and Stegun 26.6.15, 26.2.22."""
    t, u, v = xp.sqrt(-2 * log_q), 1 / 9 / a, 1 / 9 / b
    z = t - polynomial(t, (2.30753, 0.27061)) / polynomial(t, (1.0, 0.99229, 0.04481))
    root = z * xp.sqrt(u * (1 - v) * (1 - v) + v * (1 - u) * (1 - u) - z * z * u * v)
    excess = ((1 - u) * (v - u) - z * z * u - root) / ((1 - u) * (1 - v) + root)
    return xp.where((excess > -1) & (u < 1) & (v < 1), 3 * xp.log1p(excess), -math.inf)


def _search(xp: Namespace, a: Array, b: Array, q: Array) -> Array:
    """log f where the lower tail is q, at most 1/2."""
    log_q, offset, peak = xp.log(q), xp.log(a) - xp.log(b), log_peak(xp, a, b)
    limit, floats = _log_limit(xp, a, b, peak), xp.finfo(q.dtype)
    # Each tail is below the power law that it tends to.
    low, high = (log_q - limit) / a, (_log_limit(xp, b, a, peak) - xp.log1p(-q)) / b
    start = xp.minimum(_paulson(xp, a, b, log_q), high - offset)
    start = xp.maximum(start, xp.maximum(low - offset, _chernoff(xp, a, b, -log_q)))
    log_total = xp.log(a + b + 1) + 1.2
    start = xp.where(log_total - high < xp.log1p(b), high - offset, start)
    start = xp.where(log_total + low < xp.log1p(a), low - offset, start)
    # A step from above may overshoot. This bound holds with room for rounding.
    least = xp.maximum((2 * log_q - 1 - limit) / a - offset, _chernoff(xp, a, b, 1 - 2 * log_q))

    def step(_: Array, at: Array) -> tuple[Array, Array]:
        """A step of order 4, which takes the hazard as exponential and then corrects that."""
        point = locate(xp, a, b, at, Form.LOG_RATIO)
        both = tails(point, peak)
        miss, hazard = log_q - both.logarithm(False), both.hazard(False)
        newton = miss / xp.where(is_regular(xp, hazard), hazard, float(floats.smallest_normal))
        variance, slope = point.ay * point.x + point.bx * point.y, point.residual - hazard
        change = xp.clip(slope * newton, -0.95, 1e30)
        length = xp.where(xp.abs(change) < 1e-30, newton, newton * (xp.log1p(change) / change))
        reach = xp.abs(length) * xp.maximum(xp.abs(slope), xp.sqrt(1 + variance))
        curved = (hazard * length) * (slope * length) + variance * length * length
        goes_on = (reach > (2e-4 if floats.bits == 64 else 3e-2)) & (
            xp.abs(miss) > -4 * float(floats.eps) * log_q
        )
        return goes_on, xp.maximum(
            at + xp.where(reach < 1, length * (1 + curved / 6), length), least
        )

    (found,) = iterate(xp, 48, step, (q > 0) & (xp.abs(start) < 3000), start)
    return xp.where(q > 0, found, log_q)


def quantile(xp: Namespace, a: Array, b: Array, q: Array, form: Form, upper: bool) -> Array:
    """The point, as a probability, a ratio or its root, where a tail is q."""
    flip = q <= 0.5 if upper else q > 0.5
    found = _search(xp, xp.where(flip, b, a), xp.where(flip, a, b), xp.minimum(q, 1 - q))
    found = xp.where((a == b) & (q == 0.5), 0.0, xp.where(flip, -found, found))
    if form != Form.PROBABILITY:
        return xp.exp(found / 2 if form == Form.ROOT else found)
    point = locate(xp, a, b, found, Form.LOG_RATIO)
    return xp.where(is_regular(xp, point.x), point.x, xp.exp(point.logit))
