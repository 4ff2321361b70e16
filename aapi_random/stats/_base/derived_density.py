"""A density whose mass may lie anywhere: its centre, and the rays from a point to an end."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ..._arrays import Array, Namespace
from ..._formulas import iterate, patched, push_forward, two_sum
from ..._formulas.graph import ONE, as_real

# Enough to double or to halve a bracket across all of the floats.
_MOST_STEPS = 2200
# Within epsilon to this power of an end, a density is continued from its values farther away.
NEAREST_POWER = 0.42


def error_bound(xp: Namespace) -> float:
    """The relative error of a derived value. Only a device without float64 has a wider one."""
    return max(1e-10, 400 * float(xp.finfo(None).eps))


def derivative(function: Callable[..., Array], *places: int) -> Callable[..., Array]:
    """The function's derivative in the arguments at these places, one after another."""
    if not places:
        return function

    def slope(*values: Array) -> Array:
        moved = [ONE if i == places[0] else None for i in range(len(values))]
        return push_forward(derivative(function, *places[1:]), values, moved)[1]

    return slope


class Density(NamedTuple):
    """The class of a law, with the values of its parameters."""

    xp: Namespace
    law: Any
    parameters: Sequence[Array]

    def log(self, x: Array) -> Array:
        if self.law._derives:
            return as_real(self.law.logpdf_formula(self.xp, x, *self.parameters))
        return self.law._formula("inner logpdf")(x, *self.parameters)

    def support(self) -> list[Array]:
        return list(map(as_real, self.law.support_formula(self.xp, *self.parameters)))

    def end(self, sign: Array) -> Array:
        return self.xp.where(sign < 0, *self.support())


def halfway(xp: Namespace, low: Array, high: Array) -> Array:
    """The middle of an interval, or a step into it if an end is infinite."""
    x = xp.where(low > -math.inf, low + (abs(low) + 1), 0.0)
    below = xp.where(low > -math.inf, low / 2 + high / 2, high - (abs(high) + 1))
    return xp.where(high < math.inf, below, x)


@lru_cache(maxsize=32)
def find_centre(density: Density, tolerance: float) -> tuple[Array, Array]:
    """A mode and the width of its peak, by bisection until the density varies by ``tolerance``.

    It is a mode of the density times the distances to the ends, so it never lies on a pole.
    """
    xp, is_discrete, (least, greatest) = density.xp, density.law._is_discrete, density.support()

    def height(x: Array) -> Array:
        distances = () if is_discrete else (x - least, greatest - x)
        return sum((xp.where(d < math.inf, xp.log(d), 0.0) for d in distances), density.log(x))

    def between(low: Array, high: Array) -> Array:
        return xp.floor(halfway(xp, low, high)) if is_discrete else halfway(xp, low, high)

    def try_parameter(k: Array, best: Array, top: Array) -> tuple[Array, ...]:
        """A location is usually a parameter, and far from it the formula may give only NaN."""
        x = between(least, greatest)
        for i, parameter in enumerate(density.parameters, 1):
            x = xp.where(k == i, xp.floor(parameter) if is_discrete else parameter, x)
        is_better = (x > least) & (x < greatest) & (height(x) > top) & (height(x) < math.inf)
        return True, xp.where(is_better, x, best), xp.where(is_better, height(x), top)

    count = len(density.parameters) + 1
    start = iterate(xp, count, try_parameter, True, between(least, greatest), -math.inf)[0]

    def bisect(_: Array, x: Array, low: Array, high: Array, *state: Array) -> tuple[Array, ...]:
        slope = height(x + 1) - height(x) if is_discrete else derivative(height, 0)(x)
        is_lost = xp.isnan(slope) | ((slope == 0) & (height(x) == -math.inf))
        rises = xp.where(is_lost, x < start, slope > 0) & (x < greatest)
        # On a cusp the slope is infinite or NaN, and says nothing about the width.
        size = xp.where(xp.isfinite(slope), abs(slope), 0.0)
        size, (at_low, at_high, width) = xp.where(height(x) > -math.inf, size, math.inf), state
        low, at_low = xp.where(rises, x, low), xp.where(rises, size, at_low)
        high, at_high = xp.where(rises, high, x), xp.where(rises, at_high, size)
        variation, x = (at_low + at_high) * (high - low), between(low, high)
        width = xp.where((variation > 2) | (width == math.inf), high - low, width)
        goes_on = (variation > tolerance) & (low < x) & (x < high)
        return goes_on, x, low, high, at_low, at_high, width

    first = start, least - float(is_discrete), greatest, math.inf, math.inf, math.inf
    _, _, centre, _, _, width = iterate(xp, _MOST_STEPS, bisect, True, *first)
    return xp.stop_gradient(centre), xp.stop_gradient(width)


class Point(NamedTuple):
    """The point ``x + error``, where x is a float, with the logarithm of its weight in a sum."""

    x: Array
    error: Array
    log_weight: Array
    log_of: Callable[[Density], Array]
    is_atom: bool = False


class Ray(NamedTuple):
    """The points from an anchor to an end of the support, for t from 0 to infinity.

    They leave the anchor as ``width * expm1(t)``, and near a finite end as ``exp(-t)``, so a power
    law at either kind of end decays exponentially in t. ``ratio`` is the width over the ray's
    length. Derivatives hold these fields fixed, which makes the points move with the end.
    """

    anchor: Array
    sign: Array
    width: Array
    ratio: Array
    centre: Array

    @staticmethod
    def of(density: Density, anchor: Array, sign: Array, centre: Array, width: Array) -> "Ray":
        xp, length = density.xp, abs(density.end(sign) - anchor)
        slope = abs(derivative(density.log, 0)(anchor))
        width = xp.minimum(width + abs(anchor - centre), length / 2)
        width = xp.where(slope * width < math.inf, width / (1 + slope * width), width)
        return Ray(anchor, as_real(sign), width, width / length, centre)

    def place_of(self, density: Density, x: Array) -> Array:
        """The t of a point."""
        xp, end = density.xp, density.end(self.sign)
        stretch = xp.where(self.ratio > 0, abs((end - self.anchor) / (end - x)), 1.0)
        return xp.log1p(abs(x - self.anchor) / self.width * stretch)

    def places_of_peaks(self, density: Density) -> Iterator[Array]:
        """The t of each parameter towards which the density rises, as to another mode, or 0."""
        for x in density.parameters:
            rises = density.log(x) > density.log(x + (self.anchor - x) / 16) + 0.01
            is_on_ray = (x - self.anchor) * (density.end(self.sign) - x) > 0
            yield density.xp.where(is_on_ray & rises, self.place_of(density, x), 0.0)

    def at(self, density: Density, t: Array) -> Point:
        """The weight is dx / dt."""
        xp, end, is_bounded = density.xp, density.end(self.sign), self.ratio > 0
        # The root of the decay lets a ray cross all of the floats, whatever its width.
        length, root, growth = self.sign * (end - self.anchor), xp.exp(-t / 2), -xp.expm1(-t)
        width = xp.where(is_bounded, self.ratio * length, self.width)
        divisor = root * root + self.ratio * growth
        log_divisor = xp.where(is_bounded, xp.log(divisor), -t)
        offset = xp.where(is_bounded, width * growth / divisor, width * growth / root / root)
        distance = xp.where(is_bounded, length * root * (root / divisor), length)
        step = self.sign * xp.where(distance < offset, -distance, offset)
        x, error = two_sum(xp.where(distance < offset, end, self.anchor), step)
        error, floats = xp.stop_gradient(error), xp.finfo(None)
        # Nearer to the end than this, the floats are too coarse for a density with a pole.
        nearest = float(floats.eps) ** NEAREST_POWER * xp.minimum(abs(end), abs(end - self.centre))
        nearest = xp.maximum(nearest, 64 * float(floats.eps) * abs(end))
        nearest = xp.stop_gradient(xp.maximum(nearest, float(floats.smallest_normal) ** 0.9))

        def log_of(own: Density) -> Array:
            is_off = abs(error) > 1e-3 * error_bound(xp) * xp.minimum(width + offset, distance)
            change = error * derivative(own.log, 0)(x)
            plain = own.log(x) + xp.where(is_off, xp.where(xp.isfinite(change), change, 0.0), 0.0)
            plain = patched(xp, plain, is_bounded & (x == end), -math.inf)
            if own.law._is_discrete:
                return plain
            fits, continued = _power_law(own, end, -self.sign * nearest)
            is_continued = is_bounded & (distance < nearest) & fits
            return patched(xp, plain, is_continued, continued(xp.log(length) - t - log_divisor))

        return Point(x, error, xp.log(width) - t - 2 * log_divisor, log_of)


def _power_law(density: Density, end: Array, step: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Whether the density is ``c d**a exp(b d)`` near an end, and that form's logarithm at log d.

    Three points at multiples of a small step from the end give the form, and a fourth tests it.
    """
    xp, points = density.xp, [end + step * factor for factor in (1, 4, 16, 0.25)]
    first, unit = density.log(points[0]), abs(points[0] - end)
    u, v, w = (abs(x - end) / unit for x in points[1:])
    at_u, at_v, at_w = (density.log(x) - first for x in points[1:])
    determinant = xp.log(u) * (v - 1) - xp.log(v) * (u - 1)
    a = (at_u * (v - 1) - at_v * (u - 1)) / determinant
    b = (at_v * xp.log(u) - at_u * xp.log(v)) / determinant

    def change(log_ratio: Array) -> Array:
        return a * log_ratio + b * xp.expm1(log_ratio)

    fits = abs(change(xp.log(w)) - at_w) < 100 * error_bound(xp)
    return fits, lambda log_distance: first + change(log_distance - xp.log(unit))
