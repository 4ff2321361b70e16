"""A count's quantile, by a search on the very tail that users see, so that the two agree."""

import math
from typing import Any

from .._arrays import Array
from .scope import as_array, iterate

# Steps that grow fourfold cross all the floats in 512, and halving them back takes 53 more.
_MOST_STEPS = 600


def least_count(law: Any, q: Array, upper: bool) -> Array:
    """The least k of the support with cdf(k) >= q, or if ``upper`` with sf(k) <= q."""
    xp = law.xp
    least, greatest = (as_array(xp, end) for end in law.support())
    guess = xp.round(as_array(xp, law.quantile_guess(q, upper)))
    guess = xp.minimum(xp.where(guess > least, guess, least), greatest)
    largest, epsilon = float(xp.finfo(q.dtype).max), float(xp.finfo(q.dtype).eps)

    def is_enough(k: Array) -> Array:
        tail = law.evaluate("sf" if upper else "cdf", k)
        rounded = xp.astype(xp.astype(tail, xp.float32), tail.dtype)
        tail = xp.where(law.inputs["is_float32"] != 0, rounded, tail)
        return tail <= q if upper else tail >= q

    def step(_: Array, low: Array, high: Array, k: Array, stride: Array) -> tuple[Array, ...]:
        """The answer is above ``low``, and at most ``high``."""
        enough = is_enough(k)
        low, high = xp.where(enough, low, k), xp.where(enough, k, high)
        stride = xp.maximum(stride, xp.ceil(xp.abs(k) * epsilon))
        middle = xp.floor(low / 2 + xp.minimum(high, xp.full_like(high, largest)) / 2)
        k = xp.where(enough, xp.maximum(k - stride, middle), xp.minimum(k + stride, middle))
        return (low < k) & (k < high), low, high, k, 4 * stride

    is_wanted = (q > 0) & (q < 1) & law.valid() & (guess < math.inf)
    _, high, _, _ = iterate(xp, _MOST_STEPS, step, is_wanted, least - 1, greatest, guess, 1.0)
    return high
