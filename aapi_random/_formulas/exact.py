"""Sums and products without their rounding errors.

Dekker, "A floating-point technique for extending the available precision" (1971).
"""

from .._arrays import Array, Namespace
from .control import patched
from .tracer import Tracer


def _split(xp: Namespace, a: Array) -> tuple[Array, Array]:
    """Two halves whose products are exact. A compiler that fuses this product changes nothing."""
    scaled = a * (2.0**27 if xp.finfo(a.dtype).bits == 64 else 2.0**12) + a
    high = scaled - (scaled - a)
    return high, a - high


def _product_less(xp: Namespace, a: Array, b: Array, c: Array) -> Array:
    (a_high, a_low), (b_high, b_low) = _split(xp, a), _split(xp, b)
    return ((a_high * b_high - c) + a_high * b_low + a_low * b_high) + a_low * b_low


def product_less(xp: Namespace, a: Array, b: Array, c: Array) -> Array:
    """``a * b - c``, to full precision even where the two cancel."""
    return xp.fma(a, b, -c) if isinstance(xp, Tracer) else split_product_less(xp, a, b, c)


def split_product_less(xp: Namespace, a: Array, b: Array, c: Array) -> Array:
    """``product_less`` without a fused multiply-add, which the Array API lacks."""
    exact = _product_less(xp, a, b, c)

    def rescaled() -> Array:
        """A factor or a product near the largest float overflows when it is split."""
        is_first, unit = xp.abs(a) > xp.abs(b), 2.0**-30
        larger, lesser = xp.where(is_first, a, b), xp.where(is_first, b, a)
        found = _product_less(xp, larger * unit, lesser, c * unit) / unit
        return xp.where(xp.isfinite(found) & (lesser != 0), found, a * b - c)

    return patched(xp, exact, ~xp.isfinite(exact), rescaled())


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and what rounding took from it."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def sum_and_error(xp: Namespace, values: Array) -> tuple[Array, Array]:
    """``two_sum`` over the last axis, which is kept."""
    high, low = values, xp.zeros_like(values)
    while (length := high.shape[-1]) > 1:
        first, second = slice(length // 2), slice(length // 2, length // 2 * 2)
        total, error = two_sum(high[..., first], high[..., second])
        error = error + (low[..., first] + low[..., second])
        if length % 2:
            total = xp.concat([total, high[..., -1:]], axis=-1)
            error = xp.concat([error, low[..., -1:]], axis=-1)
        high, low = total, error
    total, error = two_sum(high, low)
    is_finite = xp.isfinite(high)
    return xp.where(is_finite, total, high), xp.where(is_finite, error, 0.0)


def binomial_residual(xp: Namespace, a: Array, b: Array, p: Array) -> Array:
    """``a - (a + b) * p``. The smaller probability is used, since it is known exactly."""
    is_low = p <= 0.5
    # A sum that overflows is measured in units of 2.
    unit = xp.where(xp.isfinite(a + b), xp.ones_like(a), 2.0)
    a, b = a / unit, b / unit
    total, error = two_sum(a, b)
    probability = xp.where(is_low, p, 1 - p)
    excess = product_less(xp, total, probability, xp.where(is_low, a, b)) + error * probability
    return xp.where(is_low, -excess, excess) * unit
