"""Uniform integers.

Lemire, "Fast random integer generation in an interval" (2019).
"""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from ..._arrays import Array, dtypes
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import OutOptions, public, with_positional
from ..._engine.plans import draw
from ..._libraries.inputs import read_end
from ..._random.draws import Draws, Word
from ..._random.words import is_below, multiply_wide, shift_right
from .._shared.integer_bounds import IntegerSampler, whole_range


def _scale(draws: Draws, word: Word, span: Array) -> tuple[Array, Array]:
    """The high half of ``word * (span + 1)``, and whether the low half lets it stand."""
    xp, width = draws.xp, 32 * len(word)
    bits = word[0]
    if width == 64:
        bits = xp.astype(word[1], xp.int64) << 32 | xp.astype(word[0], xp.int64) & 0xFFFFFFFF
    is_full = span == -1
    count = xp.where(is_full, xp.ones_like(span), span + 1)
    value, rest = multiply_wide(bits, count, width)
    # 2**width mod count. Halving the dividend lets signed division serve.
    quotient = shift_right(-count, 1, width) // xp.where(count > 0, count, xp.ones_like(count))
    unfair = -count - xp.where(count > 0, 2 * quotient, xp.zeros_like(count)) * count
    unfair = xp.where(is_below(unfair, count, width), unfair, unfair - count)
    return xp.where(is_full, bits, value), ~is_below(rest, unfair, width)


def _up_to(draws: Draws, span: Array, sub_draw: int, wide: bool) -> Array:
    """The first try takes a packed word, and only its rare rejects take blocks of their own."""

    def attempt(part: Draws, block: Sequence[Word], span: Array) -> tuple[Array, Array]:
        return _scale(part, block[0], span)

    def retry(part: Draws, span: Array) -> Array:
        return part.reject(sub_draw + 1, attempt, span, wide=wide)

    value, is_fair = _scale(draws, draws.words(sub_draw, wide), span)
    return draws.amend(value, ~is_fair, retry, span)


def _integers(draws: Draws, low: Array, high: Array, endpoint: Array, *_: Array) -> Array:
    xp, span = draws.xp, high + endpoint - 1 - low
    if draws.integer == xp.int32:
        return low + _up_to(draws, span, 0, wide=False)

    def narrow(part: Draws, span: Array) -> Array:
        offset = _up_to(part, xp.astype(span << 32 >> 32, xp.int32), 0, wide=False)
        return part.to_count(offset) & 0xFFFFFFFF

    def wide(part: Draws, span: Array) -> Array:
        return _up_to(part, span, 2, wide=True)

    return low + draws.choose(span >> 32 == 0, narrow, wide, span)


INTEGERS = IntegerSampler(
    "integers",
    {"low": whole_range("int64"), "high": whole_range("int64"), "endpoint": whole_range("bool")},
    _integers,
    values="integer",
    constants=lambda dtype, _: dict(zip(("least", "most"), dtypes.limits(dtype), strict=True)),
)


@public
def integers(
    key: Key,
    low: Array,
    high: Array = None,
    size: Size = None,
    dtype: Any = None,
    endpoint: bool = False,
    **options: Unpack[OutOptions],
) -> Array:
    """Draw integers uniformly from [low, high), or from [low, high] with ``endpoint``.

    Args:
        low: The least value, or without ``high`` the end of a range that starts at 0.
        high: The end of the range.
        dtype: Any integer dtype, or bool. The values depend on the bounds alone.
        endpoint: Whether the end belongs to the range.

    Returns:
        The draws, each value with exactly the same chance.

    Raises:
        ValueError: The range is empty or does not fit ``dtype``, or the shapes do not broadcast.

    Example:
        >>> ar.integers(ar.key(0), 1, 6, size=5, endpoint=True)
        array([2, 4, 3, 3, 4])
    """
    if high is None:
        low, high = 0, low
    if type(high) is not int and not endpoint:
        high, endpoint = read_end("high", high)
    result = draw(
        INTEGERS, key, size, with_positional(options, dtype), low, high, 1 if endpoint else 0
    )
    # As in NumPy, a Python type as the dtype gives a scalar of that type.
    if (dtype is int or dtype is bool) and isinstance(result, np.generic):
        return result.item()
    return result
