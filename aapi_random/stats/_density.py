"""What describes a distribution to the code that evaluates it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import ClassVar, TypeAlias

from .._arrays import Array, Namespace
from .._rules import Interval, Relation

# Each derivative of the log-density by its input's name, computed only if it is wanted.
Slopes: TypeAlias = Mapping[str, Callable[[], Array]]


class Density:
    """A density at the points ``x``, in Array API operations.

    A subclass is the readable statement of its kernel, the header of the same name in
    kernels/densities. Its formulas need only hold where ``valid`` and ``supported`` do.

    Attributes:
        intervals: Each parameter's name and range, in the kernel's order.
        relations: Rules over all the parameters, in their order.
        whole: The parameters that are whole numbers, and so have no gradient.
        whole_rows: Whether the last axis of x and of the parameters is one point.
    """

    name: ClassVar[str]
    intervals: ClassVar[Mapping[str, Interval]]
    relations: ClassVar[Sequence[Relation]] = ()
    whole: ClassVar[tuple[str, ...]] = ()
    whole_rows: ClassVar[bool] = False

    def __init__(
        self, xp: Namespace, x: Array, parameters: Sequence[Array], tolerance: float | None
    ) -> None:
        self.xp, self.x, self.parameters, self.tolerance = xp, x, parameters, tolerance

    def valid(self) -> Array:
        """Where the parameters keep their rules."""
        named = dict(zip(self.intervals, self.parameters, strict=True))
        masks = [rule.holds(named[name]) for name, rule in self.intervals.items()]
        masks += [rule.holds(self.xp, *self.parameters) for rule in self.relations]
        masks += [self.xp.floor(named[name]) == named[name] for name in self.whole]
        return reduce(and_, masks)

    def supported(self) -> Array:
        """Where x lies in the support, edges included."""
        raise NotImplementedError

    def log_density(self) -> Array:
        raise NotImplementedError

    def slopes(self) -> Slopes:
        """Without "x", the slope in x is 0."""
        raise NotImplementedError

    def rise(self) -> Array | float:
        """The density's own slope in x, where the density is 0."""
        return 0.0


def is_count(xp: Namespace, x: Array) -> Array:
    """Where x is one of 0, 1, 2, ..."""
    return (x >= 0) & (x < math.inf) & (xp.floor(x) == x)


def rise_from_edge(xp: Namespace, at_edge: Array, power: Array, factor: Array) -> Array:
    """The slope of ``factor * u**power`` at u = 0, for a positive power, and 0 off the edge."""
    slope = xp.where(power < 1, math.inf, xp.where(power == 1, factor, 0.0))
    return xp.where(at_edge, slope, 0.0)
