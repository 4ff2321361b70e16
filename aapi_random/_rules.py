"""Rules for parameters, checked before anything is drawn or computed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._arrays import Array, Namespace, dtypes
from ._arrays.control import is_lazy
from ._arrays.exchange import host_view
from ._arrays.inputs import is_number, to_namespace
from ._arrays.placement import Placement

# Float32 resolves whole numbers up to here, which limits counts on a device without float64.
FLOAT32_COUNT_LIMIT = 2**24

# Stands in for a namespace where a rule is applied to Python numbers.
NUMBERS = SimpleNamespace(isfinite=math.isfinite, log=math.log, log1p=math.log1p)


class RangeError(ValueError, OverflowError):
    """A bad parameter for which NumPy raises OverflowError."""


@dataclass(frozen=True)
class Interval:
    """The values that one parameter may take. NaN is never among them."""

    text: str
    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False
    whole: bool = False

    def holds(self, value: Array) -> Array:
        """Whether a number, or each element of an array, lies between the ends."""
        above = value > self.low if self.open_low else value >= self.low
        return above & (value < self.high if self.open_high else value <= self.high)

    def closed(self) -> tuple[float, float]:
        """The least and the largest float64 inside."""
        return (
            math.nextafter(self.low, math.inf) if self.open_low else self.low,
            math.nextafter(self.high, -math.inf) if self.open_high else self.high,
        )


NOT_NAN = Interval("a number, not NaN")
FINITE = Interval("finite", open_low=True, open_high=True)
POSITIVE = Interval("positive and finite", 0.0, open_low=True, open_high=True)
NON_NEGATIVE = Interval("non-negative and finite", 0.0, open_high=True)
SCALE = Interval("non-negative", 0.0)
PROBABILITY = Interval("between 0 and 1", 0.0, 1.0)
POSITIVE_PROBABILITY = Interval("above 0 and at most 1", 0.0, 1.0, open_low=True)
COUNT = Interval("a whole number from 0 to 2**63 - 1", 0, 2**63 - 1, whole=True)


@dataclass(frozen=True)
class Relation:
    """A rule over several parameters: ``holds(xp, *values)``, element by element.

    ``hardest`` names the parameters, each with the builtin ``min`` or ``max`` for the extreme at
    which the rule is hardest to meet. If it holds there, the elements need not be visited.
    """

    text: str
    hardest: Mapping[str, Callable[..., Any]]
    holds: Callable[..., Array]
    error: type[Exception] = ValueError
    # Whether the values must not be rounded to floats.
    exact: bool = False


def readable(value: Array) -> tuple[Namespace, Array]:
    """An array where it is cheapest to inspect: in NumPy, if it lies in host memory."""
    if isinstance(value, np.ndarray):
        return np, value
    view = None if dtypes.name_of(value.dtype) == "bfloat16" else host_view(value)
    if view is not None:
        return np, view
    return Placement.of(value).xp, value.detach() if hasattr(value, "detach") else value


def _item(element: Array) -> float:
    return float(element) if dtypes.name_of(element.dtype) in dtypes.FLOATS else int(element)


def extremes(value: Array) -> tuple[float, float] | None:
    """An input's least and largest element, NaN if it has one, or None if it is empty or lazy."""
    if is_number(value):
        return value, value
    if is_lazy(value) or math.prod(value.shape) == 0:
        return None
    xp, array = readable(value)
    if dtypes.name_of(array.dtype) == "bool":
        return int(bool(xp.all(array))), int(bool(xp.any(array)))
    if xp is np and array.dtype.kind in "fiu":
        # The same as below, in a third of the time for a small array.
        return np.minimum.reduce(array, None).item(), np.maximum.reduce(array, None).item()
    with np.errstate(invalid="ignore"):
        return _item(xp.min(array)), _item(xp.max(array))


def _pieces(
    values: Sequence[Array], precision: str | None
) -> Iterator[tuple[Namespace, Sequence[Array]]]:
    """The inputs broadcast together, in pieces of bounded size if they are in host memory."""
    arrays = [(np, np.asarray(value)) if is_number(value) else readable(value) for value in values]
    remote = next((array for xp, array in arrays if xp is not np), None)
    if remote is None:
        walker = np.nditer(
            [array for _, array in arrays],
            flags=["buffered", "external_loop", "zerosize_ok", "refs_ok"],
            op_dtypes=[precision or array.dtype for _, array in arrays],
            casting="unsafe",
            buffersize=2**15,
        )
        for piece in walker:
            yield np, piece if len(arrays) > 1 else [piece]
        return
    placement = Placement.of(remote)
    if precision and not dtypes.has(placement, precision):
        precision = "float32"
    common = precision or dtypes.name_of(remote.dtype)
    moved = [
        to_namespace(array, placement, common) if precision or xp is np else array
        for xp, array in arrays
    ]
    yield placement.xp, placement.xp.broadcast_arrays(*moved)


def first_failure(
    holds: Callable[..., Array], values: Sequence[Array], precision: str | None
) -> list[float] | None:
    """The first elements for which ``holds(xp, *values)`` is false, if there are any."""
    with np.errstate(all="ignore"):
        for xp, piece in _pieces(values, precision):
            passed = holds(xp, *piece)
            if not bool(xp.all(passed)):
                at = int(xp.argmin(xp.astype(xp.reshape(passed, (-1,)), xp.int8)))
                return [_item(xp.reshape(array, (-1,))[at]) for array in piece]
    return None


def require_whole(name: str, value: Array) -> None:
    """Raise if an input has a fractional element."""
    if isinstance(value, int) or (
        not is_number(value) and dtypes.name_of(value.dtype) not in dtypes.FLOATS
    ):
        return
    if found := first_failure(lambda xp, x: xp.floor(x) == x, [value], None):
        raise ValueError(f"{name} must be a whole number, got {found[0]!r}")


def _check_interval(name: str, end: float, interval: Interval, precision: str) -> None:
    if not interval.holds(end) or (isinstance(end, int) and end.bit_length() > 1023):
        raise ValueError(f"{name} must be {interval.text}, got {end!r}")
    if precision != "float32":
        return
    if interval.whole and end > FLOAT32_COUNT_LIMIT:
        raise ValueError(f"{name} must be at most 2**24 on a device without float64, got {end!r}")
    if not interval.holds(seen := float(np.float32(end))):
        raise ValueError(f"{name} must be {interval.text}, got {end!r}, which is {seen} in float32")


@np.errstate(all="ignore")
def check(
    values: Mapping[str, Array],
    intervals: Mapping[str, Interval],
    relations: Sequence[Relation] = (),
    precision: str = "float64",
) -> None:
    """Raise for the first rule that the inputs break, once rounded to ``precision``.

    Lazy inputs, and the relations that involve them, are passed over.
    """
    ends = {}
    for name, interval in intervals.items():
        if (found := extremes(values[name])) is None:
            continue
        for end in found:
            _check_interval(name, end, interval, precision)
        if interval.whole:
            require_whole(name, values[name])
        ends[name] = found
    for relation in relations:
        if not relation.hardest.keys() <= ends.keys():
            continue
        corner = [pick(ends[name]) for name, pick in relation.hardest.items()]
        if not relation.exact:
            corner = [np.dtype(precision).type(end) for end in corner]
        if relation.holds(NUMBERS if relation.exact else np, *corner):
            continue
        involved = [values[name] for name in relation.hardest]
        if all(map(is_number, involved)):
            failure: list[float] | None = involved
        else:
            failure = first_failure(relation.holds, involved, None if relation.exact else precision)
        if failure:
            pairs = zip(relation.hardest, failure, strict=True)
            got = ", ".join(f"{name}={value!r}" for name, value in pairs)
            raise relation.error(f"{relation.text}, got {got}")
