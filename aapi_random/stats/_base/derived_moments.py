"""The moments, the entropy and ``kl`` as expectations, with the error control of derived tails.

What is averaged is a weight: a hashable ``weight(point, density, *extras)``.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from ..._arrays import Array, Namespace
from ..._formulas import Formula, iterate, patched
from .derived_density import Density, Point, Ray, error_bound, find_centre
from .derived_methods import ROUGH_CENTRE, finds_all_mass, halves, with_slopes
from .derived_sums import Integrand
from .traced_law import TracedLaw

_numbers = count()


@dataclass(frozen=True)
class _Power:
    exponent: int

    def __call__(self, point: Point, density: Density, origin: Array, *rest: Array) -> Array:
        """The rest is the unit, and perhaps what rounding has taken from the origin."""
        return (((point.x - origin) + (point.error - sum(rest[1:]))) / rest[0]) ** self.exponent


@dataclass(frozen=True)
class _LogRatio:
    """One law's log-density less any other's. Without ``own``, the first is the averaging law."""

    own: Any
    other: Any

    @property
    def least_weight(self) -> float:
        return 0.1 if self.other else 0.0

    def __call__(self, point: Point, density: Density, *extras: Array) -> Array:
        xp, split = density.xp, len(self.own.domains) if self.own else 0
        found = point.log_of(Density(xp, self.own, extras[:split]) if self.own else density)
        if not self.other:
            return found
        other = point.log_of(Density(xp, self.other, extras[split:]))
        if point.is_atom:
            law = TracedLaw.of(self.other, xp, extras[split:])
            is_shared = law.kind._is_discrete or law.is_atom(point.x)
            other = xp.where(is_shared, law.evaluate("logpdf", point.x), -math.inf)
        return found - other


@cache
def _integral(kind: Any, weight: Any, extras: int, *places: int) -> Formula:
    """A derivative of a weight's mean. Its inputs are the parameters, and then the extras."""
    split, least_weight = len(kind.domains), getattr(weight, "least_weight", 0.0)

    def value(xp: Namespace, *inputs: Array) -> Array:
        density = Density(xp, kind, inputs[:split])
        integrand = Integrand(density, places, weight, inputs[split:], least_weight)
        found = sum(half[1] for half in halves(integrand))
        return patched(xp, found, ~finds_all_mass(integrand), math.nan)

    def slope(i: int, xp: Namespace, *inputs: Array) -> Array:
        return _integral(kind, weight, extras, *sorted([*places, i]))(*inputs)

    return with_slopes(f"expectation {next(_numbers)}", split + extras, value, slope)


def expectation(law: TracedLaw, weight: Any, extras: Sequence[Array]) -> Array:
    if law.states("_expectation"):
        return law.call("_expectation", weight, extras)
    return _integral(law.kind, weight, len(extras))(*law.parameters, *extras)


def at_atom(xp: Namespace, x: Array, weight: Any, extras: Sequence[Array]) -> Array:
    """A weight at a point that has a probability of its own."""
    point = Point(x, 0.0, 0.0, lambda own: own.log(x), is_atom=True)
    return weight(point, Density(xp, None, ()), *extras)


def mean(law: TracedLaw) -> Array:
    if law.states("_expectation"):
        return expectation(law, _Power(1), (0.0, 1.0))
    centre = find_centre(Density(law.xp, law.kind, tuple(law.parameters)), ROUGH_CENTRE)[0]
    return centre + expectation(law, _Power(1), (centre, 1.0))


def _central_moment(law: TracedLaw, exponent: int, unit: Array) -> Array:
    extras = [law.evaluate("mean"), unit]
    # A truncated law may be so narrow that the mean's rounding matters.
    if law.kind._made_of and not law.kind._is_discrete:
        xp, rounding = law.xp, expectation(law, _Power(1), (extras[0], 1.0))
        if not law.states("_expectation"):
            width = find_centre(Density(xp, law.kind, tuple(law.parameters)), ROUGH_CENTRE)[1]
            rounding = patched(xp, 0.0, width < 1e-3 * abs(extras[0]), rounding)
        extras.append(xp.stop_gradient(rounding))
    return expectation(law, _Power(exponent), extras)


def var(law: TracedLaw) -> Array:
    return _central_moment(law, 2, 1.0)


def skewness(law: TracedLaw) -> Array:
    return _central_moment(law, 3, law.evaluate("std"))


def kurtosis(law: TracedLaw) -> Array:
    return _central_moment(law, 4, law.evaluate("std")) - 3


def _mean_log_ratio(law: TracedLaw, other: Any = None, *others: Array) -> Array:
    if law.states("_expectation"):
        return expectation(law, _LogRatio(law.kind, other), (*law.parameters, *others))
    return expectation(law, _LogRatio(None, other), others)


def entropy(law: TracedLaw) -> Array:
    return 0.0 - _mean_log_ratio(law)


def _grows_again(law: TracedLaw, other: TracedLaw, found: Array) -> Array:
    """Whether the terms of ``kl`` matter again beyond the point where its integral would end."""
    xp, own = law.xp, Density(law.xp, law.kind, tuple(law.parameters))
    (centre, width), (least, greatest) = find_centre(own, ROUGH_CENTRE), law.support()

    def log_size(x: Array) -> Array:
        return xp.log1p(xp.minimum(abs(other.evaluate("logpdf", x)), float(xp.finfo(None).max)))

    faded, matters = log_size(centre) - 28, xp.log(error_bound(xp) * (1 + abs(found)))

    def probe(k: Array, has_faded: Array, grows: Array) -> tuple[Array, ...]:
        """Each side has 32 probes, of which the last is near the end of the floats."""
        j, ray = k % 32, Ray.of(own, centre, xp.where(k < 32, -1.0, 1.0), centre, width)
        point = ray.at(own, 0.6 * (j + 1) + 680 * 0.4 ** (31 - j))
        term = own.log(point.x) + point.log_weight + log_size(point.x)
        has_faded &= j > 0
        grows |= has_faded & (term > matters) & (least < point.x) & (point.x < greatest)
        return True, has_faded | (term < faded), grows

    return iterate(xp, 64, probe, xp.isfinite(found), False, False)[1]


def kl(law: TracedLaw, other: TracedLaw) -> Array:
    """It is infinite if the other law lacks a part of this one's support."""
    if law.kind._is_discrete != other.kind._is_discrete:
        return math.inf
    (least, greatest), (low, high) = law.support(), other.support()
    found = _mean_log_ratio(law, other.kind, *other.parameters)
    # A user's density may underflow to 0 far out, which would look like a huge term.
    if not (law.kind._is_discrete or law.kind._made_of or other.kind._derives):
        found = patched(law.xp, found, _grows_again(law, other, found), law.nan())
    return law.xp.where((least < low) | (greatest > high), math.inf, found)
