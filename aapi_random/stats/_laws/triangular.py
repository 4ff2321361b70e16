"""The triangular distribution, by inversion."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import FINITE, Relation, ordered
from ..._formulas import Partials, patched
from ...special._saddle_point import is_regular, log_quotient
from .._base.hooks import velocities_of
from .._base.univariate import Continuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import constant, parameter

_CORNERS = {"left": FINITE, "mode": FINITE, "right": FINITE}
_ORDERED = [
    ordered("left", "mode", is_strict=False),
    ordered("mode", "right", is_strict=False),
    ordered("left", "right", is_strict=True),
    Relation(
        "right - left must be finite",
        {"left": min, "right": max},
        lambda xp, left, right: xp.isfinite(right - left),
    ),
]


def _triangular(draws: Draws, left: Array, mode: Array, right: Array) -> Array:
    xp, u, width = draws.xp, draws.uniforms(0), right - left
    rising, falling = (mode - left) / width, (right - mode) / width
    reach = width * xp.sqrt(xp.where(u <= rising, u * rising, (1 - u) * falling))
    return xp.minimum(xp.maximum(xp.where(u <= rising, left + reach, right - reach), left), right)


TRIANGULAR = Sampler(
    "triangular",
    _CORNERS,
    _triangular,
    relations=_ORDERED,
    velocities=velocities_of(lambda: Triangular),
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

    Example:
        >>> ar.triangular(ar.key(0), 0, 1, 4, size=3).round(3)
        array([1.758, 1.548, 0.138])
    """
    return draw(TRIANGULAR, key, size, options, left, mode, right)


def _side(xp: Namespace, x: Array, left: Array, mode: Array, right: Array) -> tuple[Array, ...]:
    """Whether x is left of the mode, and the distances of x and the mode from that side's end."""
    is_left = (x < mode) | (mode == right)
    end = xp.where(is_left, left, right)
    return is_left, xp.where(is_left, x - end, end - x), xp.where(is_left, mode - end, end - mode)


class Triangular(Continuous):
    """The density that rises in a line from ``left`` to ``mode``, and falls to 0 at ``right``.

    Args:
        left: The least point, finite.
        mode: From ``left`` to ``right``.
        right: The greatest point, finite and above ``left``.

    Example:
        >>> ar.stats.Triangular(0, 1, 4).cdf([1, 2]).round(4)
        array([0.25  , 0.6667])
    """

    _name, _sampler = "triangular", TRIANGULAR
    _compiled = _float32 = ("logpdf",)
    domains, _relations = _CORNERS, _ORDERED

    @staticmethod
    def support_formula(
        xp: Namespace, left: Array, mode: Array, right: Array
    ) -> tuple[Array, Array]:
        return left, right

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, left: Array, mode: Array, right: Array) -> Array:
        _, distance, base = _side(xp, x, left, mode, right)
        return log_quotient(xp, distance, base) + (math.log(2) - xp.log(right - left))

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, left: Array, mode: Array, right: Array) -> Partials:
        is_left, distance, base = _side(xp, x, left, mode, right)
        of_width, of_side = 1 / (right - left), (mode - x) / base / distance
        return {
            "left": lambda: of_width - xp.where(is_left, of_side, 0.0),
            "mode": lambda: 1 / xp.where(is_left, -base, base),
            "right": lambda: -of_width - xp.where(is_left, 0.0, of_side),
        }

    @staticmethod
    def _edge_gradient_formula(
        xp: Namespace, x: Array, left: Array, mode: Array, right: Array
    ) -> Partials:
        """To move an end has the opposite effect on the density there as to move x."""
        is_left, distance, base = _side(xp, x, left, mode, right)
        slope = xp.where(distance == 0, 2 / (right - left) / xp.where(is_left, base, -base), 0.0)
        return {
            "x": lambda: slope,
            "left": lambda: xp.where(x == left, -slope, 0.0),
            "right": lambda: xp.where(x == right, -slope, 0.0),
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, left: Array, mode: Array, right: Array, upper: bool, log: bool
    ) -> Array:
        """The outer tail is a triangle, and the inner one holds the mode."""
        is_left, distance, base = _side(xp, x, left, mode, right)
        width, is_outer = right - left, is_left != upper
        outer = distance / width * (distance / base)
        other_base = xp.where(is_left, right - mode, mode - left)
        inner_length = other_base + xp.abs(x - mode) * (1 + distance / base)
        inner = inner_length / width
        tail, rest = xp.where(is_outer, outer, inner), xp.where(is_outer, inner, outer)
        if not log:
            return xp.where(rest < 0.5, 1 - rest, tail)
        log_outer = log_quotient(xp, distance, width) + log_quotient(xp, distance, base)
        underflowed = xp.where(is_outer, log_outer, log_quotient(xp, inner_length, width))
        plain = patched(xp, xp.log(tail), ~is_regular(xp, tail), underflowed)
        return xp.where(rest < 0.5, xp.log1p(-rest), plain)

    @staticmethod
    def _quantile_formula(
        xp: Namespace, q: Array, left: Array, mode: Array, right: Array, upper: bool
    ) -> Array:
        """The quantile is measured from the end whose tail is the lesser."""
        from_left, lesser = (q < 0.5) != upper, xp.minimum(q, 1 - q)
        end, sign = xp.where(from_left, left, right), 2 * xp.astype(from_left, q.dtype) - 1
        width, base = right - left, xp.abs(mode - end)
        rest = xp.where(from_left, right - mode, mode - left) / width
        before = end + sign * xp.sqrt(lesser) * (xp.sqrt(width) * xp.sqrt(base))
        # The mass beyond the mode, times the width, since the mass before it may underflow.
        excess = width * lesser - base
        beyond = mode + sign * excess / (1 + xp.sqrt((1 - lesser) / rest))
        return xp.where(excess > 0, beyond, before)

    @staticmethod
    def _velocity_formula(
        xp: Namespace, x: Array, left: Array, mode: Array, right: Array
    ) -> Partials:
        is_left, distance, base = _side(xp, x, left, mode, right)
        of_left, of_right = ((end - x) / (right - left) / 2 for end in (right, left))
        to_mode = (mode - x) / base / 2
        return {
            "left": lambda: of_left + xp.where(is_left, to_mode, 0.0),
            "mode": lambda: distance / base / 2,
            "right": lambda: -of_right - xp.where(is_left, 0.0, to_mode),
        }

    @staticmethod
    def mean_formula(xp: Namespace, left: Array, mode: Array, right: Array) -> Array:
        return (left / 4 + right / 4 + mode / 4) / 0.75

    @staticmethod
    def std_formula(xp: Namespace, left: Array, mode: Array, right: Array) -> Array:
        width = right - left
        return width * xp.sqrt((1 - (mode - left) / width * ((right - mode) / width)) / 18)

    mode_formula, kurtosis_formula = parameter(1), constant(-0.6)

    @staticmethod
    def skewness_formula(xp: Namespace, left: Array, mode: Array, right: Array) -> Array:
        rise, fall = (mode - left) / (right - left), (right - mode) / (right - left)
        return math.sqrt(0.08) * (fall - rise) * (2 + rise * fall) / (1 - rise * fall) ** 1.5

    @staticmethod
    def entropy_formula(xp: Namespace, left: Array, mode: Array, right: Array) -> Array:
        return xp.log(right - left) + (0.5 - math.log(2))
