"""The bounds of ``integers``: their rules, and how they reach a kernel exactly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _rules
from .._arrays import Array, dtypes
from .._arrays.inputs import is_number
from .._arrays.placement import Placement
from .._arrays.words import is_below
from .._rules import Interval, Relation
from ._draws import Draws
from ._sampler import Sampler


def whole_range(dtype: str, past_end: int = 0) -> Interval:
    """The values of a dtype, and so many past its end."""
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


class IntegerSampler(Sampler):
    """Its rules depend on the dtype, whose ends also go to the kernel to mark bad bounds."""

    def check(self, values: Mapping[str, Array], dtype: str, precision: str) -> None:
        high = values["high"]
        # Kernels cannot tell a float array's 2**63 or 2**64 from a bad bound.
        is_float = not is_number(high) and dtypes.name_of(high.dtype) in dtypes.FLOATS
        past_end = 0 if is_float and "64" in dtype else 1 - values["endpoint"]
        intervals = {"low": whole_range(dtype), "high": whole_range(dtype, past_end)}
        _rules.check(values, intervals, [_CLOSED_ORDER if values["endpoint"] else _OPEN_ORDER])

    def plain_rules(self, dtype: str) -> tuple[Mapping[str, Interval], Sequence[Relation]]:
        past_end = dtypes.limits(dtype)[1] + 1
        intervals = {**self.parameters, "low": whole_range(dtype), "high": whole_range(dtype, 1)}
        return intervals, [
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

    def kernel_parameters(self, values: Mapping[str, Array], dtype: str) -> Mapping[str, Array]:
        least, most = dtypes.limits(dtype)
        values = {**values, "least": least, "most": most}
        if is_number(values["high"]) and values["high"] == most + 1 - values["endpoint"]:
            return {**values, "high": most, "endpoint": 1}  # One past the end may not fit 64 bits.
        return _with_signs_settled(values, dtype)

    def kernel_intervals(self) -> Sequence[Interval]:
        return [whole_range("int64")] * 5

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

LISTS = (list, tuple, np.ndarray)


def exact_bounds(low: Any, high: Any, endpoint: bool) -> tuple[Array, Array, bool]:
    """Python ints in lists or object arrays, which NumPy would round to floats from 2**63 on."""

    def exactly(name: str, bound: Any, shift: int) -> Array | None:
        is_typed = isinstance(bound, np.ndarray) and bound.dtype != object
        if is_typed or not isinstance(bound, LISTS) or np.asarray(bound).dtype.kind not in "fO":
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
