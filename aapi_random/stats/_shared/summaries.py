"""What the closed forms of the modes, skewnesses and kurtoses share."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ..._arrays import Array, Namespace
from ..._formulas import iterate, patched, product_less
from ...special._quadrature import integrals

# A skewness and an excess kurtosis.
ShapeMoments: TypeAlias = tuple[Array, Array]


def constant(value: float) -> Any:
    """A formula that does not depend on the parameters."""
    return staticmethod(lambda xp, *parameters: value)


def parameter(place: int) -> Any:
    """A formula that gives one of the parameters."""
    return staticmethod(lambda xp, *parameters: parameters[place])


def shape_formulas(both: Callable[..., ShapeMoments]) -> tuple[Any, Any]:
    """``skewness_formula`` and ``kurtosis_formula``, from a function that gives both."""
    return staticmethod(lambda *given: both(*given)[0]), staticmethod(
        lambda *given: both(*given)[1]
    )


def where_finite(xp: Namespace, value: Array, is_finite: Array, has_variance: Array) -> Array:
    """A standardised moment. It may diverge, and without a finite variance it is undefined."""
    return xp.where(is_finite, value, xp.where(has_variance, math.inf, math.nan))


def unless_certain(
    xp: Namespace, variance: Array, skewness: Array, kurtosis: Array
) -> ShapeMoments:
    """A law of one point has no skewness or kurtosis."""
    return patched(xp, skewness, variance == 0, math.nan), patched(
        xp, kurtosis, variance == 0, math.nan
    )


def from_moments(xp: Namespace, moments: Sequence[Array]) -> ShapeMoments:
    """The shape from the first four moments about a point within a few deviations of the mean."""
    mean, second, third, fourth = moments
    variance = second - mean * mean
    third_central = third - mean * (3 * variance + mean * mean)
    fourth_central = fourth - mean * (4 * third_central + mean * (6 * variance + mean * mean))
    return third_central / variance / xp.sqrt(variance), fourth_central / variance / variance - 3


def by_quadrature(xp: Namespace, at: Callable[[Array], tuple[Array, Array]]) -> ShapeMoments:
    """The shape of a variable, where ``at(t)`` gives its value and its weight at t in [0, 1]."""

    def integrands(t: Array) -> list[Array]:
        value, density = at(t)
        return [density * math.prod([value] * power) for power in range(5)]

    mass, *moments = integrals(xp, 64, integrands, True, 5)
    return from_moments(xp, [moment / mass for moment in moments])


def last_count_below(xp: Namespace, bound: Array) -> Array:
    """The least mode of a count whose probability rises to k while k is below the bound."""
    return xp.where(bound > 1, -xp.floor(-bound) - 1, 0.0)


def apportioned(xp: Namespace, n: Array, weights: Array) -> Array:
    """The counts with the sum n that make the product of all ``weights / k``, k <= count, greatest.

    This is D'Hondt's rule: each count is ``floor(t * weight)``, for a t that bisection finds. Where
    several counts step up at that t, the last ones do, so the row is the least of those that tie.
    """
    weights, epsilon = xp.stop_gradient(weights), float(xp.finfo(xp.dtype).eps)

    def counts(t: Array) -> Array:
        rounded = xp.floor(t * weights)
        return xp.where(product_less(xp, t, weights, rounded) < 0, rounded - 1, rounded)

    def halve_factor(_: Array, low: Array, high: Array) -> list[Array]:
        t = low / 2 + high / 2
        total = xp.row_sum(counts(t))
        goes_on = (low < t) & (t < high) & (total != n)
        return [goes_on, xp.where(total <= n, t, low), xp.where(total >= n, t, high)]

    unit = 1 / xp.row_sum(weights)
    start = n * unit * (1 - 4 * epsilon), (n + xp.row_length) * unit * (1 + 4 * epsilon)
    low, high = iterate(xp, 128, halve_factor, True, *start)
    steps, missing = counts(high) - counts(low), n - xp.row_sum(counts(low))

    def steps_from(first: Array) -> Array:
        return xp.row_sum(xp.where(xp.row_index >= first, steps, 0.0))

    def halve_row(_: Array, first: Array, after: Array) -> list[Array]:
        middle = xp.floor(first / 2 + after / 2)
        is_enough = steps_from(middle) >= missing
        first, after = xp.where(is_enough, middle, first), xp.where(is_enough, after, middle)
        return [after - first > 1, first, after]

    first, after = iterate(xp, 64, halve_row, missing > 0, 0.0, xp.row_length)
    rest = xp.where(xp.row_index == first, missing - steps_from(after), 0.0)
    return xp.floor(counts(low) + xp.where(xp.row_index >= after, steps, rest))
