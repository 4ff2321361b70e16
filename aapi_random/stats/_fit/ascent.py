"""Climbs to a maximum of the likelihood in every row at once, and tells whether it has found one.

Damped Newton steps find a smooth maximum. Where they fail, a search along each parameter may find
that it has its maximum at a kink, as Laplace's loc does, or at a wall, beyond which the parameter
or the data would be out of range. That parameter is pinned, and Newton's method goes on with the
rest. The tolerances are in standard errors, for the weights as they have been rescaled.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import Interval
from ..._formulas import lift
from ..._formulas.control import tracing_in
from ..._formulas.graph import postorder
from ..._formulas.lowering import leaf
from ..._formulas.tracer import Tracer
from .._base.traced_law import TracedLaw
from .likelihood import Likelihood, Point

_MOST_ROUNDS, _MOST_STEPS, _MOST_PROBES = 8, 40, 160
# The most that a step changes the logarithm or the logit of a parameter with a bounded range.
_LONGEST_STEP = 4.0
# With a larger standard error, such a logarithm or logit is on its way to infinity.
_LARGEST_ERROR = 1e4


def _stretch(rule: Interval, value: Array) -> tuple[Array, Array]:
    """A parameter's first two derivatives in its logarithm, its logit, or itself if it is real."""
    has_low, has_high = float(math.isfinite(rule.low)), float(math.isfinite(rule.high))
    below, above = value - rule.low if has_low else value**0, rule.high - value if has_high else 1.0
    width = rule.high - rule.low if has_low and has_high else 1.0
    slope = below * above / width
    return slope, slope * (has_low * above - has_high * below) / width


def _moved(xp: Namespace, rule: Interval, value: Array, step: Array) -> Array:
    """The parameter after a step in that coordinate, with no digit lost to a round trip."""
    if math.isinf(rule.low):
        return value + (step if math.isinf(rule.high) else (value - rule.high) * xp.expm1(-step))
    change = (value - rule.low) * xp.expm1(step)
    if math.isinf(rule.high):
        return value + change
    return value + change * (rule.high - value) / (rule.high - rule.low + change)


def _lone_ends(law: Any, free: list[str]) -> set[str]:
    """The parameters that each move an end of the support which no other free one moves."""
    leaves = {name: leaf(name, ()) for name in law.domains}
    with tracing_in(xp := Tracer("float64")):
        ends = [set(postorder([lift(end)])) for end in TracedLaw(law, xp, leaves).support()]
    movers = [[name for name in free if leaves[name] in end] for end in ends]
    return {names[0] for names in movers if len(names) == 1}


class Ascent:
    """Every array has the rows as its last axis, after any axes of parameters.

    Args:
        while_loop: As a library's. No shape depends on the data, so the loops can be traced.
    """

    def __init__(self, likelihood: Likelihood, while_loop: Callable[..., Any]) -> None:
        placement, free = likelihood.placement, likelihood.free
        xp, dtype = placement.xp, placement.widest()[0]
        self.xp, self.at, self.while_loop = xp, likelihood.at, while_loop
        self.rules = [likelihood.law.domains[name] for name in free]
        self.is_end = [name in _lone_ends(likelihood.law, free) for name in free]
        self.eps = float(np.finfo(dtype).eps)
        self.tolerance = self.eps ** (2 / 3)
        weight = likelihood.data.weight
        self.count = xp.sum(weight, axis=-1)
        self.lightest = xp.min(xp.where(weight > 0, weight, math.inf), axis=-1)
        self.eye = placement.convert(np.eye(len(free))[..., None], dtype)
        self.order = placement.convert(np.arange(len(free))[:, None], dtype)
        bounded = [[math.isfinite(rule.low) or math.isfinite(rule.high)] for rule in self.rules]
        self.is_bounded = placement.convert(np.array(bounded), dtype) > 0

    def run(self, start_at: Callable[[Array, Array], Point], is_wanted: Array) -> list[Array]:
        """The estimates, their standard errors and the log-likelihood, or NaN for all three.

        A row that fails starts again, with another value for each parameter in turn.

        Args:
            start_at: Gives a start for the wanted rows, apart from any values that are not NaN.
        """
        xp, count = self.xp, len(self.rules)

        def attempt(is_running: Array, turn: Array, first: Array, *results: Array) -> Any:
            start = start_at(is_running, xp.where(self.order == turn, first, math.nan))
            is_new = is_running & xp.any(start.parameters != first, axis=0)
            point, errors, found = self._climb(start, is_new)
            pairs = zip((point.parameters, errors, point.value), results, strict=True)
            kept = (xp.where(found, new, old) for new, old in pairs)
            return is_running & ~found, turn + 1, xp.where(turn < 0, start.parameters, first), *kept

        none = self.order * self.count * math.nan
        state = is_wanted, self.order[0, :] - 1, none, none, none, none[0, :]
        return [*self._repeat(1 + count * (count > 1), attempt, *state)[3:]]

    def _climb(self, start: Point, is_running: Array) -> tuple[Point, Array, Array]:
        """The last point, its standard errors, and where it is a maximum."""
        xp = self.xp

        def one_round(is_running: Array, first: Point, *marked: Array) -> Any:
            walls, kinks, found = marked
            pins = walls | kinks
            point, is_maximum = self._newton(first, pins, is_running)
            is_searched = is_running & (xp.any(pins, axis=0) | ~is_maximum)
            before, marks = point.parameters, []
            for i in range(len(self.rules)):
                point, *own = self._search(i, point, is_searched)
                marks.append(own)
            new_walls, new_kinks = (xp.stack(own) for own in zip(*marks, strict=True))
            walls = xp.where(is_searched, new_walls, walls)
            kinks = xp.where(is_searched, new_kinks, kinks)
            has_changed = ((walls | kinks) != pins) | (pins & (point.parameters != before))
            has_changed = xp.any(has_changed, axis=0)
            found = found | (is_maximum & ~has_changed)
            has_risen = point.value > first.value + self._noise(first)
            return is_running & ~found & (has_changed | has_risen), point, walls, kinks, found

        none = xp.zeros_like(start.parameters, dtype=xp.bool)
        state = is_running & xp.isfinite(start.value), start, none, none, none[0, :]
        _, point, walls, kinks, found = self._repeat(_MOST_ROUNDS, one_round, *state)
        # The curvature at a kink is infinite or 0. The squared scores have the same expectation.
        is_kink = kinks[:, None, :] & (self.eye > 0)
        information = xp.where(is_kink, point.squares[:, None, :], -point.hessian)
        errors = xp.sqrt(self._diagonal(self._inverse(self._without(walls, information))))
        most = xp.where(self.is_bounded, _LARGEST_ERROR * self._stretches(point)[0], math.inf)
        found = found & xp.all(walls | (errors < most), axis=0)
        return point, xp.where(walls, math.nan, errors), found

    def _repeat(self, most: int, step: Callable[..., Any], *state: Any) -> Any:
        """Apply a step while any row is running, which the state's first array says."""
        return self.while_loop(
            lambda own: self.xp.any(own[1][0]) & (own[0] < most),
            lambda own: (own[0] + 1, step(*own[1])),
            (0, state),
        )[1]

    def _newton(self, point: Point, pins: Array, is_running: Array) -> tuple[Point, Array]:
        """Levenberg and Marquardt's method, and where it has ended at a strict maximum."""
        xp = self.xp

        def step(is_running: Array, point: Point, damping: Array, is_maximum: Array) -> Any:
            gradient, information, sizes = self._model(point, pins)
            covariance = self._inverse(information)
            full = xp.sum(covariance * gradient, axis=1)
            damped = self._inverse(information + self.eye * (damping * sizes))
            damped = xp.sum(damped * gradient, axis=1)
            decrement = xp.sum(full * gradient, axis=0)
            rounding = self.eps * point.parameters * xp.sqrt(xp.abs(self._diagonal(point.hessian)))
            is_near = decrement < self.tolerance + xp.sum(xp.where(pins, 0.0, rounding**2), axis=0)
            change = xp.where(is_near, full, damped)
            longest = xp.max(xp.where(self.is_bounded, xp.abs(change), 0.0), axis=0)
            change = change / xp.clip(longest / _LONGEST_STEP, min=1.0)
            parts = zip(self.rules, xp.unstack(point.parameters), xp.unstack(change), strict=True)
            # With too little damping there is no step, and so no pass over the row's points.
            has_step = is_running & xp.all(xp.isfinite(change), axis=0)
            trial = self.at(xp.stack([_moved(xp, *own) for own in parts]), has_step)
            slope, curvature, _ = self._model(trial, pins)
            # Near the top, rounding hides a gain in the value that the gradient still shows.
            left = xp.sum(xp.sum(covariance * slope, axis=1) * slope, axis=0)
            is_better = (trial.value > point.value - self._noise(point)) | is_near
            is_better = is_better | ((decrement < 0.01) & (left < decrement / 2))
            is_better = is_better & has_step & xp.isfinite(trial.value + xp.sum(0 * slope, axis=0))
            # On the way to infinity the gain vanishes too, but each step changes the curvature.
            ratios = self._diagonal(self._inverse(curvature)) / self._diagonal(covariance)
            is_steady = xp.all(xp.abs(ratios - 1) < 0.1, axis=0)
            is_flat = xp.isnan(decrement) & (xp.sum(damped * gradient, axis=0) < self.tolerance)
            return (
                is_running & ~is_near & ~is_flat & (damping < 1e6),
                point.unless(xp, is_better, trial),
                xp.where(
                    is_better, xp.clip(damping / 30, min=self.eps), xp.sqrt(damping) + 8 * damping
                ),
                is_maximum | (is_near & is_better & is_steady),
            )

        state = is_running, point, xp.full_like(point.value, 1e-3), xp.zeros_like(is_running)
        _, point, _, is_maximum = self._repeat(_MOST_STEPS, step, *state)
        return point, is_maximum

    def _search(self, i: int, point: Point, is_searched: Array) -> tuple[Point, Array, Array]:
        """The top along one parameter, by bisection, and where it is at a wall or at a kink."""
        xp, rule = self.xp, self.rules[i]
        sign = xp.where(point.gradient[i, :] < 0, -1.0, xp.ones_like(point.value))
        low, high = (
            -math.inf if rule.open_low else rule.low,
            math.inf if rule.open_high else rule.high,
        )

        def least_step(good: Point) -> Array:
            return self.eps**2 / xp.sqrt(good.squares[i, :])

        def endings(good: Point, bad: Point) -> tuple[Array, Array, Array]:
            """Where the slope is 0, where the range ends, and where the bracket has closed."""
            here, there = good.parameters[i, :], bad.parameters[i, :]
            middle, squares = here / 2 + there / 2, good.squares[i, :]
            is_closed = (middle == here) | (middle == there)
            return (
                ~(xp.abs(good.gradient[i, :]) > xp.sqrt(self.tolerance * squares)),
                xp.where(sign < 0, here == low, here == high),
                is_closed | (xp.abs(there - here) <= least_step(good)),
            )

        def is_open(good: Point, bad: Point) -> Array:
            return ~xp.any(xp.stack(endings(good, bad)), axis=0)

        def at(value: Array, is_wanted: Array) -> Point:
            return self.at(xp.where(self.eye[i, ...] > 0, value, point.parameters), is_wanted)

        def probe(is_running: Array, good: Point, bad: Point, reach: Array) -> Any:
            here, there = good.parameters[i, :], bad.parameters[i, :]
            middle = xp.where(xp.sign(here) * xp.sign(there) < 0, 0.0, here / 2 + there / 2)
            value = xp.where(xp.isnan(there), xp.clip(here + sign * reach, low, high), middle)
            trial = at(value, is_running)
            level = xp.sqrt(self.tolerance * trial.squares[i, :])
            rises = xp.isfinite(trial.value) & (trial.value > good.value - self._noise(good))
            rises = rises & (sign * trial.gradient[i, :] >= -level)
            good = good.unless(xp, is_running & rises, trial)
            bad = bad.unless(xp, is_running & ~rises, trial)
            return is_running & is_open(good, bad), good, bad, 16 * reach

        bad = Point(*(xp.full_like(x, math.nan) for x in point))
        reach = xp.maximum(self.eps * xp.abs(point.parameters[i, :]), least_step(point))
        state = is_searched & is_open(point, bad), point, bad, reach
        _, good, bad, _ = self._repeat(_MOST_PROBES, probe, *state)
        is_level, is_at_end, is_closed = endings(good, bad)
        slope, beyond = sign * good.gradient[i, :], sign * bad.gradient[i, :]
        curvature = xp.abs(good.hessian[i, i, :])
        gap = xp.abs(bad.parameters[i, :] - good.parameters[i, :])
        # A wall that two parameters move can be followed uphill, so it proves no maximum.
        is_wall = is_closed & (bad.value == -math.inf) & self.is_end[i]
        # Beside a pole of the density, the last step to the wall is still a curved one.
        is_wall = (is_at_end | (is_wall & (curvature * gap * gap < 1e-3))) & (slope > 0)
        # A cusp has a far larger curvature than a kink, and there is one at every point.
        is_kink = is_closed & xp.isfinite(bad.value) & (beyond < 0)
        is_kink = is_kink & (curvature < 1e3 * good.squares[i, :])
        is_kink = is_kink & (slope - beyond > 64 * curvature * gap)
        # On a plateau the points' slopes cancel, and the curvature is 0 for some way.
        squares = good.squares[i, :]
        is_plateau = is_level & (curvature == 0) & (slope * slope < self.lightest * squares / 2)

        def confirm(is_plateau: Array) -> Any:
            beside = at(good.parameters[i, :] + 1e-3 / xp.sqrt(squares), is_plateau)
            return (is_plateau & (beside.hessian[i, i, :] == 0),)

        (is_plateau,) = self._repeat(1, confirm, is_searched & is_plateau)
        return good, is_wall, (is_kink | is_plateau) & ~is_wall

    def _model(self, point: Point, pins: Array) -> tuple[Array, Array, Array]:
        """The gradient, the information and the damping's units, in the steps' coordinates."""
        xp, (slope, curve) = self.xp, self._stretches(point)
        hessian = point.hessian * slope * slope[:, None, :] + self.eye * (point.gradient * curve)
        sizes = point.squares * slope * slope + xp.abs(self._diagonal(hessian))
        gradient, sizes = (xp.where(pins, 0.0, x) for x in (point.gradient * slope, sizes))
        return gradient, self._without(pins, -hessian), sizes

    def _stretches(self, point: Point) -> list[Array]:
        pairs = map(_stretch, self.rules, self.xp.unstack(point.parameters))
        return [self.xp.stack(own) for own in zip(*pairs, strict=True)]

    def _noise(self, point: Point) -> Array:
        return 8 * self.eps * (self.xp.abs(point.value) + self.count)

    def _without(self, pins: Array, matrix: Array) -> Array:
        """The matrix with the identity's rows and columns for the pinned parameters."""
        return self.xp.where(pins[:, None, :] | pins, self.eye, matrix)

    def _diagonal(self, matrix: Array) -> Array:
        return self.xp.stack([matrix[i, i, :] for i in range(len(self.rules))])

    def _inverse(self, matrix: Array) -> Array:
        """By Gauss and Jordan's elimination. It is NaN unless clearly positive definite."""
        xp, units = self.xp, self.xp.sqrt(self._diagonal(matrix))
        left, right = matrix / units / units[:, None, :], self.eye / units
        for i in range(len(self.rules)):
            pivot = xp.where(left[i, i, :] > self.eps**0.8, left[i, i, :], math.nan)
            factors = ((left[:, i, :] - self.eye[i, ...]) / pivot)[:, None, :]
            left, right = left - factors * left[i, ...], right - factors * right[i, ...]
        return right / units[:, None, :]
