"""The triangular distribution, by inversion."""

import math
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import FINITE, Relation
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    log_ratio,
)
from ...special._saddle_point import log_quotient
from .._base.density import Density, Scores
from .._base.univariate import ContinuousDistribution

_CORNERS = MappingProxyType({"left": FINITE, "mode": FINITE, "right": FINITE})
_ORDERED = [
    Relation(
        "left must not be above mode",
        {"left": max, "mode": min},
        lambda xp, left, mode: left <= mode,
    ),
    Relation(
        "mode must not be above right",
        {"mode": max, "right": min},
        lambda xp, mode, right: mode <= right,
    ),
    Relation(
        "left must be below right",
        {"left": max, "right": min},
        lambda xp, left, right: left < right,
    ),
    Relation(
        "right - left must be finite",
        {"left": min, "right": max},
        lambda xp, left, right: xp.isfinite(right - left),
    ),
]


class TriangularDensity(Density):
    name = "triangular"
    kernels = MappingProxyType({"logpdf": "special/triangular_logpdf"})
    intervals = _CORNERS
    relations = _ORDERED

    def support(self) -> tuple[Array, Array]:
        return self.parameters[0], self.parameters[2]

    def _side(self) -> tuple[Array, Array, Array]:
        """Whether x is on the rising side, its distance from that side's foot, and the mode's."""
        xp, x, (left, mode, right) = self.xp, self.x, self.parameters
        rises = (x < mode) | (mode == right)
        return (
            rises,
            xp.where(rises, x - left, right - x),
            xp.where(rises, mode - left, right - mode),
        )

    def log_density(self) -> Array:
        xp, (left, _, right), (_, distance, span) = self.xp, self.parameters, self._side()
        return log_ratio(xp, distance, span) + (math.log(2) - xp.log(right - left))

    def scores(self) -> Scores:
        xp, (left, mode, right), (rises, distance, span) = self.xp, self.parameters, self._side()
        across, at_foot = 1 / (right - left), (mode - self.x) / span / distance
        return {
            "x": lambda: xp.where(rises, 1 / distance, -1 / distance),
            "left": lambda: across - xp.where(rises, at_foot, 0.0),
            "mode": lambda: xp.where(rises, -1 / span, 1 / span),
            "right": lambda: -across - xp.where(rises, 0.0, at_foot),
        }

    def boundary_derivative(self) -> Array:
        xp, (left, _, right), (rises, distance, span) = self.xp, self.parameters, self._side()
        slope = 2 / (right - left) / xp.where(rises, span, -span)
        return xp.where(distance == 0, slope, 0.0)

    def edge_slopes(self) -> Partials:
        """At a foot, the density falls as that foot moves inwards."""
        xp, (left, _, right) = self.xp, self.parameters
        return {
            "left": lambda: xp.where(self.x == left, -self.boundary_derivative(), 0.0),
            "right": lambda: xp.where(self.x == right, -self.boundary_derivative(), 0.0),
        }

    def tail(self, upper: bool, log: bool) -> Array:
        xp, (left, mode, right), (rises, distance, span) = self.xp, self.parameters, self._side()
        width, is_outer = right - left, rises != upper
        outer = distance / width * (distance / span)
        far_side = xp.where(rises, right - mode, mode - left)
        reach = far_side + xp.abs(self.x - mode) * (1 + distance / span)
        inner = reach / width
        tail, rest = xp.where(is_outer, outer, inner), xp.where(is_outer, inner, outer)
        if not log:
            return xp.where(rest < 0.5, 1 - rest, tail)
        log_outer = log_ratio(xp, distance, width) + log_ratio(xp, distance, span)
        logarithm = xp.where(is_outer, log_outer, log_quotient(xp, reach, width))
        return xp.where(rest < 0.5, xp.log1p(-rest), logarithm)

    def quantile(self, q: Array, upper: bool) -> Array:
        """From the end whose tail is the lesser."""
        xp, (left, mode, right) = self.xp, self.parameters
        from_left, lesser = (q < 0.5) != upper, xp.minimum(q, 1 - q)
        near, sign = xp.where(from_left, left, right), 2 * xp.astype(from_left, q.dtype) - 1
        width, side = right - left, xp.abs(mode - near)
        rest = xp.where(from_left, (right - mode) / width, (mode - left) / width)
        before = near + sign * xp.sqrt(lesser) * (xp.sqrt(width) * xp.sqrt(side))
        # The mass beyond the mode, times the width. The side's own share may underflow.
        excess = width * lesser - side
        beyond = mode + sign * excess / (1 + xp.sqrt((1 - lesser) / rest))
        return xp.where(excess > 0, beyond, before)

    def velocities(self) -> Partials:
        xp, (left, mode, right), (rises, distance, span) = self.xp, self.parameters, self._side()
        of_left, of_right = ((end - self.x) / (right - left) / 2 for end in (right, left))
        to_mode = (mode - self.x) / span / 2
        return {
            "left": lambda: of_left + xp.where(rises, to_mode, 0.0),
            "mode": lambda: distance / span / 2,
            "right": lambda: -of_right - xp.where(rises, 0.0, to_mode),
        }

    def mean(self) -> Array:
        left, mode, right = self.parameters
        return (left / 4 + right / 4 + mode / 4) / 0.75

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        left, mode, right = self.parameters
        width = right - left
        return width * self.xp.sqrt((1 - (mode - left) / width * ((right - mode) / width)) / 18)

    def entropy(self) -> Array:
        left, _, right = self.parameters
        return self.xp.log(right - left) + (0.5 - math.log(2))


def _triangular(draws: Draws, left: Array, mode: Array, right: Array) -> Array:
    xp, u, width = draws.xp, draws.uniforms(0), right - left
    rising, falling = (mode - left) / width, (right - mode) / width
    reach = width * xp.sqrt(xp.where(u <= rising, u * rising, (1 - u) * falling))
    return xp.minimum(xp.maximum(xp.where(u <= rising, left + reach, right - reach), left), right)


TRIANGULAR = Sampler(
    "triangular", _CORNERS, _triangular, relations=_ORDERED, velocities=TriangularDensity.of_draws()
)


@public
def triangular(
    key: Key, left: Array, mode: Array, right: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the triangular distribution on [left, right].

    The density rises in a line from 0 at ``left`` to ``2 / (right - left)`` at ``mode``, and falls
    to 0 at ``right``.

    Args:
        left: The least point, finite.
        mode: From ``left`` to ``right``.
        right: The greatest point, finite and above ``left``.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.triangular(ar.key(0), 0, 1, 4, size=3).round(3)
        array([1.758, 1.548, 0.138])
    """
    return draw(TRIANGULAR, key, size, options, left, mode, right)


class Triangular(ContinuousDistribution):
    """The density that rises in a line from ``left`` to ``mode``, and falls to 0 at ``right``.

    Args:
        left: The least point, finite.
        mode: From ``left`` to ``right``.
        right: The greatest point, finite and above ``left``.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Triangular(0, 1, 4).cdf([1, 2]).round(4)
        array([0.25  , 0.6667])
    """

    _densities = (TriangularDensity,)

    def __init__(self, left: Array, mode: Array, right: Array, *, validate: bool = True) -> None:
        super().__init__(TriangularDensity, validate, left, mode, right)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        left, mode, right = self._parameters
        return triangular(rng, left, mode, right, size, **options)
