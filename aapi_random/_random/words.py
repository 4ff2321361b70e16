"""Unsigned arithmetic on the bits of signed integers, which is all that some libraries have.

Each function takes arrays or Python ints, and relies on sums and products wrapping around.
"""

from typing import TypeAlias

from .._arrays import Array, Namespace, dtypes
from .._libraries import Placement, placement_of

# An integer of 64 bits, as its low and its high word.
Wide: TypeAlias = tuple[Array, Array]


def signed(value: int, width: int = 32) -> int:
    """The signed integer that has the low ``width`` bits of a Python int."""
    half = 1 << (width - 1)
    return (value + half) % (2 * half) - half


def shift_right(word: Array, count: int, width: int = 32) -> Array:
    """A shift that brings in zeros."""
    return (word >> count) & ((1 << (width - count)) - 1)


def is_below(a: Array, b: Array, width: int = 32) -> Array:
    """Unsigned ``a < b``."""
    top_bit = -(1 << (width - 1))
    return (a ^ top_bit) < (b ^ top_bit)


def multiply_wide(a: Array, b: Array, width: int = 32) -> tuple[Array, Array]:
    """The high and the low word of the unsigned product."""
    if isinstance(a, int) and isinstance(b, int):
        product = (a % (1 << width)) * (b % (1 << width))
        return signed(product >> width, width), signed(product, width)
    half = width // 2
    mask = (1 << half) - 1
    a_low, a_high = a & mask, (a >> half) & mask
    b_low, b_high = b & mask, (b >> half) & mask
    middle = a_high * b_low + (((a_low * b_low) >> half) & mask)
    cross = a_low * b_high + (middle & mask)
    return a_high * b_high + ((middle >> half) & mask) + ((cross >> half) & mask), a * b


def halves(value: Array, placement: Placement) -> Wide:
    """The low and the high word of integers in two's complement, as int32 at a placement."""
    if isinstance(value, int):
        return signed(value), signed(value >> 32)
    xp, dtype = placement_of(value).xp, dtypes.name_of(value.dtype)
    if "64" in dtype:
        whole = xp.astype(value, xp.int64)
        low, high = whole << 32 >> 32, whole >> 32
    else:
        low = xp.astype(value, xp.int32)
        high = low >> 31 if dtype.startswith("int") else low & 0
    return placement.convert(low, "int32"), placement.convert(high, "int32")


def multiply_add(xp: Namespace, a: Wide, b: Wide, c: Wide) -> Wide:
    """``a * b + c`` in 64 bits, of which ``a`` must be arrays."""
    high, product = multiply_wide(a[0], b[0])
    low = product + c[0]
    carry = xp.astype(is_below(low, product), xp.int32)
    return low, high + a[0] * b[1] + a[1] * b[0] + c[1] + carry
