"""Uniform integers, and bytes.

Lemire, "Fast random integer generation in an interval" (2019).
"""

import builtins
import operator
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from ..._arrays import Array, dtypes
from ..._arrays.shapes import is_number
from ..._engine.compiling import compiled_as
from ..._engine.key_source import require_one_key, reserved
from ..._engine.operation import Inputs, Task
from ..._engine.options import OutOptions, with_positional
from ..._engine.rules import Interval, Relation, Rules, ordered
from ..._libraries import placement_of
from ..._libraries.inputs import read_end
from ..._random.words import is_below, multiply_wide, shift_right
from .._shared.sampling import Draws, Key, Sampler, Size, Word, draw, public


def _scale(draws: Draws, word: Word, span: Array) -> tuple[Array, Array]:
    """The high half of ``word * (span + 1)``, and whether the low half accepts it."""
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
    """Integers from 0 to ``span``. Only the rare rejected draws take a block of their own."""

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


def _whole_range(dtype: str, past_end: int = 0) -> Interval:
    """The values of a dtype, and ``past_end`` more beyond its largest."""
    least, most = dtypes.limits(dtype)
    text = f"a whole number from {least} to {most + past_end} for {dtype}"
    return Interval(least, most + past_end, includes="both", whole=True, text=text)


def _with_misread_bounds_marked(values: dict[str, Array], dtype: str) -> dict[str, Array]:
    """Kernels read a bound's 64 bits with the result's signedness, and some arrays have the other.

    An ``endpoint`` above 1 marks the elements that would be misread.
    """
    for name in ("high", "low"):
        bound = values[name]
        if is_number(bound):
            continue
        xp, own = placement_of(bound).xp, dtypes.name_of(bound.dtype)
        if dtype == "uint64" and not own.startswith(("uint", "bool")):
            values["endpoint"] = values["endpoint"] + 2 * xp.astype(bound < 0, xp.int8)
        elif own == "uint64" != dtype:
            bits = xp.astype(bound, xp.int64)
            is_misread = xp.astype(bits < 0, xp.int8)
            if name == "high" and values["endpoint"] == 0:
                # 2**63 is a good end, once it is made inclusive.
                is_end = xp.astype(bits == -(2**63), xp.int8)
                values["high"], values["endpoint"] = bits - is_end, is_end
                is_misread = is_misread - is_end
            values["endpoint"] = values["endpoint"] + 2 * is_misread
    return values


class _IntegerSampler(Sampler):
    """A sampler whose rules depend on the dtype. Kernels get its limits, to mark bad bounds."""

    def rules_for(self, inputs: Inputs, dtype: str, precision: str) -> Rules:
        high, endpoint = inputs["high"], inputs["endpoint"]
        # Kernels cannot tell a float array's 2**63 or 2**64 from a bad bound.
        is_float = not is_number(high) and dtypes.name_of(high.dtype) in dtypes.FLOATS
        past_end = 0 if is_float and "64" in dtype else 1 - endpoint
        intervals = {"low": _whole_range(dtype), "high": _whole_range(dtype, past_end)}
        return Rules(intervals, [_CLOSED_ORDER if endpoint else _OPEN_ORDER])

    def rules(self, dtype: str, precision: str) -> Rules:
        past_end = dtypes.limits(dtype)[1] + 1
        intervals = {
            "low": _whole_range(dtype),
            "high": _whole_range(dtype, 1),
            "endpoint": _whole_range("bool"),
        }
        relations = [
            Relation(
                _OPEN_ORDER.text,
                {"low": max, "high": min, "endpoint": min},
                lambda xp, low, high, endpoint: low < high + endpoint,
            ),
            Relation(
                "high must fit the dtype",
                {"high": max, "endpoint": max},
                lambda xp, high, endpoint: high + endpoint <= past_end,
            ),
        ]
        return Rules(intervals, relations)

    def for_kernel(self, task: Task, inputs: Inputs) -> Inputs:
        values = {**inputs, **dict(task.constants)}
        if is_number(values["high"]) and values["high"] == values["most"] + 1 - values["endpoint"]:
            # One past the end may not fit 64 bits.
            return {**values, "high": values["most"], "endpoint": 1}
        return _with_misread_bounds_marked(values, task.dtype)

    def valid(self, draws: Draws, parameters: Sequence[Array]) -> Array:
        low, high, endpoint, least, most = parameters
        last, width = high + endpoint - 1 - least, draws.xp.iinfo(draws.integer).bits
        is_outside = is_below(last, low - least, width) | is_below(most - least, last, width)
        return ~is_outside & ((endpoint == 1) | (endpoint == 0) & (high != least))


_OPEN_ORDER = ordered("low", "high", is_strict=True, exact=True)
_CLOSED_ORDER = ordered("low", "high", is_strict=False, exact=True)


INTEGERS = _IntegerSampler(
    "integers",
    {"low": _whole_range("int64"), "high": _whole_range("int64"), "endpoint": _whole_range("bool")},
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


@compiled_as("outside")
def bytes(key: Key, length: int) -> builtins.bytes:
    """Draw ``length`` random bytes, on the host: the raw stream, as little-endian words.

    Args:
        key: A key. As a method of a ``Generator``, the function takes none.
        length: How many bytes.

    Returns:
        A ``bytes`` object. It is not fit for secrets.

    Raises:
        ValueError: ``length`` is negative.

    Example:
        >>> ar.bytes(ar.key(0), 4).hex()
        '4d40b64e'
    """
    length = operator.index(length)
    if length < 0:
        raise ValueError(f"length must not be negative, got {length}")
    require_one_key(key, "bytes")
    with reserved(key) as key:
        words = integers(key, 2**32, size=(length + 3) // 4, dtype="uint32", xp=np)
        return builtins.bytes(words.astype("<u4", copy=False).view(np.uint8)[:length].data)
