"""The bounds of ``integers``: their rules, and how they reach a kernel exactly."""

from collections.abc import Sequence

from ..._arrays import Array, dtypes
from ..._arrays.shapes import is_number
from ..._engine.operation import Inputs, Task
from ..._engine.rules import Interval, Relation, Rules
from ..._libraries import placement_of
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ..._random.words import is_below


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


class IntegerSampler(Sampler):
    """Its rules depend on the dtype, whose ends also go to the kernel to mark bad bounds."""

    def rules_for(self, inputs: Inputs, dtype: str, precision: str) -> Rules:
        high, endpoint = inputs["high"], inputs["endpoint"]
        # Kernels cannot tell a float array's 2**63 or 2**64 from a bad bound.
        is_float = not is_number(high) and dtypes.name_of(high.dtype) in dtypes.FLOATS
        past_end = 0 if is_float and "64" in dtype else 1 - endpoint
        intervals = {"low": whole_range(dtype), "high": whole_range(dtype, past_end)}
        return Rules(intervals, [_CLOSED_ORDER if endpoint else _OPEN_ORDER])

    def rules(self, dtype: str, precision: str) -> Rules:
        past_end = dtypes.limits(dtype)[1] + 1
        intervals = {
            "low": whole_range(dtype),
            "high": whole_range(dtype, 1),
            "endpoint": whole_range("bool"),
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
        return _with_signs_settled(values, task.dtype)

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
