"""Uniform integers.

Lemire, "Fast random integer generation in an interval" (2019).
"""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from .. import _rules
from .._arrays import Array, dtypes
from .._arrays.inputs import is_number
from .._arrays.placement import Placement
from .._arrays.shapes import Size
from .._arrays.words import is_below, multiply_wide, shift_right
from .._rules import Interval, Relation
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, OutOptions, Sampler, public, with_positional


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


def _bound(dtype: str, past_end: int = 0) -> Interval:
    least, most = dtypes.limits(dtype)
    text = f"a whole number from {least} to {most + past_end} for {dtype}"
    return Interval(text, least, most + past_end, whole=True)


def _with_signs_settled(values: dict[str, Array], dtype: str) -> dict[str, Array]:
    """Kernels read a bound's 64 bits with the result's signedness, and some arrays have the other.

    An ``endpoint`` above 1 marks the elements that would be misread.
    """
    for name in ("high", "low"):
        bound = values[name]
        if is_number(bound):
            continue
        xp, own = Placement.of(bound).xp, dtypes.name_of(bound.dtype)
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


class _Integers(Sampler):
    """Its rules depend on the dtype, whose ends also go to the kernel to mark bad bounds."""

    def check(self, values: Mapping[str, Array], dtype: str, precision: str) -> None:
        high = values["high"]
        # Kernels cannot tell a float array's 2**63 or 2**64 from a bad bound.
        is_float = not is_number(high) and dtypes.name_of(high.dtype) in dtypes.FLOATS
        past_end = 0 if is_float and "64" in dtype else 1 - values["endpoint"]
        intervals = {"low": _bound(dtype), "high": _bound(dtype, past_end)}
        _rules.check(values, intervals, [_CLOSED_ORDER if values["endpoint"] else _OPEN_ORDER])

    def kernel_parameters(self, values: Mapping[str, Array], dtype: str) -> Mapping[str, Array]:
        least, most = dtypes.limits(dtype)
        values = {**values, "least": least, "most": most}
        if is_number(values["high"]) and values["high"] == most + 1 - values["endpoint"]:
            return {**values, "high": most, "endpoint": 1}  # One past the end may not fit 64 bits.
        return _with_signs_settled(values, dtype)

    def kernel_intervals(self) -> Sequence[Interval]:
        return [_bound("int64")] * 5

    def valid(self, draws: Draws, parameters: Sequence[Array]) -> Array:
        low, high, endpoint, least, most = parameters
        last, width = high + endpoint - 1 - least, draws.xp.iinfo(draws.integer).bits
        is_outside = is_below(last, low - least, width) | is_below(most - least, last, width)
        return ~is_outside & ((endpoint == 1) | (endpoint == 0) & (high != least))


_OPEN_ORDER = Relation(
    "low must be below high",
    {"low": max, "high": min},
    lambda xp, low, high: low < high,
    exact=True,
)
_CLOSED_ORDER = Relation(
    "low must not be above high",
    {"low": max, "high": min},
    lambda xp, low, high: low <= high,
    exact=True,
)

# These rules are those of int64, for the shortcut.
INTEGERS = _Integers(
    "integers",
    {"low": _bound("int64"), "high": _bound("int64"), "endpoint": _bound("bool")},
    _integers,
    kind="integer",
    relations=[
        Relation(
            _OPEN_ORDER.text,
            {"low": max, "high": min, "endpoint": min},
            lambda xp, low, high, endpoint: low < high + endpoint,
            exact=True,
        )
    ],
)


_LISTS = (list, tuple, np.ndarray)


def _exact_bounds(low: Any, high: Any, endpoint: bool) -> tuple[Array, Array, bool]:
    """Python ints in lists or object arrays, which NumPy would round to floats from 2**63 on."""

    def exactly(name: str, bound: Any, shift: int) -> Array | None:
        is_typed = isinstance(bound, np.ndarray) and bound.dtype != object
        if is_typed or not isinstance(bound, _LISTS) or np.asarray(bound).dtype.kind not in "fO":
            return None
        items = np.asarray(bound, object)
        if not items.size or not all(isinstance(item, int) for item in items.flat):
            return None
        try:
            return np.asarray(items - shift, np.int64 if items.min() < shift else np.uint64)
        except OverflowError:
            raise ValueError(f"{name} must fit 64 bits, got {bound!r}") from None

    exact_low, last = exactly("low", low, 0), exactly("high", high, 0 if endpoint else 1)
    low = low if exact_low is None else exact_low
    return (low, high, endpoint) if last is None else (low, last, True)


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

    With one bound, the range starts at 0. The values depend on the bounds alone, not on ``dtype``,
    which may be any integer dtype or bool.
    """
    if high is None:
        low, high = 0, low
    if isinstance(low, _LISTS) or isinstance(high, _LISTS):
        low, high, endpoint = _exact_bounds(low, high, endpoint)
    result = draw(
        INTEGERS, key, size, with_positional(options, dtype), low, high, 1 if endpoint else 0
    )
    # As in NumPy, a Python type as the dtype gives a scalar of that type.
    if (dtype is int or dtype is bool) and isinstance(result, np.generic):
        return result.item()
    return result
