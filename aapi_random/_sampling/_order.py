"""Uniformly random orders: the ranks of 64-bit random keys.

Equal keys stay in the order of their indices. Among n keys that happens with a chance below
n**2 / 2**65, and then fixes only which of two neighbours comes first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Array
from .._arrays.placement import HOST
from .._arrays.shapes import Part, Shape
from .._key import KeyWords
from ._call import Call
from ._composed import draw_stage, widest
from ._integers import INTEGERS


def random_order(call: Call, key: KeyWords, shape: Shape) -> Array:
    """For each row along the last axis, its indices in a random order."""
    xp, integer = call.placement.xp, widest(call.placement)[1]
    halves = draw_stage(INTEGERS, call, key, Part.of((2, *shape)), integer, -(2**31), 2**31 - 1, 1)
    high, low = halves[0, ...], halves[1, ...]
    if call.placement is HOST and shape[-1] <= 2**32:
        return _order_on_host(high, low)
    if integer == "int64":
        return xp.argsort((high << 32) + (low + 2**31), axis=-1, stable=True)
    by_low = xp.argsort(low, axis=-1, stable=True)
    by_high = xp.argsort(xp.take_along_axis(high, by_low, axis=-1), axis=-1, stable=True)
    return xp.take_along_axis(by_low, by_high, axis=-1)


def _order_on_host(high: NDArray[np.int64], low: NDArray[np.int64]) -> NDArray[Any]:
    """NumPy sorts values many times faster than it ranks them, so the index rides in the value."""
    length = high.shape[-1]
    high <<= 32
    high |= np.arange(length)
    high.sort()
    order, flat = high & 0xFFFFFFFF, high.reshape(-1)
    flat >>= 32
    (ties,) = (flat[1:] == flat[:-1]).nonzero()
    if ties.size:
        tied = np.union1d(ties, ties + 1)
        index, row = order.reshape(-1)[tied], tied // length
        ranks = np.lexsort((low.reshape(-1)[row * length + index], flat[tied], row))
        order.reshape(-1)[tied] = index[ranks]
    return order
