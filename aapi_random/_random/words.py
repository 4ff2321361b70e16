"""Unsigned arithmetic on the bits of signed integers, which is all that some libraries have.

Each function takes arrays or Python ints, and relies on sums and products wrapping around.
"""

from .._arrays import Array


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
