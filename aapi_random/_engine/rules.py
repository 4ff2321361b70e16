"""Rules for an operation's inputs. checks.py applies them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from .._arrays import Array

# Float32 resolves whole numbers up to here, which limits counts on a device without float64.
FLOAT32_COUNT_LIMIT = 2**24

# Stands in for a namespace where a rule is applied to Python numbers.
NUMBERS = SimpleNamespace(isfinite=math.isfinite, log=math.log, log1p=math.log1p)


class RangeError(ValueError, OverflowError):
    """A bad parameter for which NumPy raises OverflowError."""


@dataclass(frozen=True)
class Interval:
    """The values that one parameter may take. NaN is never among them.

    With ``in_rows``, no row along the last axis may lie all at ``low``.
    """

    text: str
    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False
    whole: bool = False
    in_rows: bool = False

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
WEIGHTS = Interval("non-negative and finite", 0.0, open_high=True, in_rows=True)
LOGITS = Interval("finite or -inf", open_high=True, in_rows=True)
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


class Rules(NamedTuple):
    """What inputs must keep to, once they are rounded to ``precision``."""

    intervals: Mapping[str, Interval]
    relations: Sequence[Relation] = ()
    precision: str = "float64"
