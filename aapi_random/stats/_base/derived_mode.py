"""The mode of a law that does not state it: the highest of the peaks between its landmarks."""

import math
from functools import partial

from ..._arrays import Array
from ..._formulas import Partials, iterate, patched
from .traced_law import TracedLaw

# The outermost landmarks leave this much of the probability to either side.
_OUTER_TAIL = 2.0**-30


def landmark(law: TracedLaw, k: Array) -> Array:
    if law.states("_landmark"):
        return law.call("_landmark", k)
    return law.evaluate("ppf", law.xp.clip(k / (law.kind._landmarks - 1), _OUTER_TAIL, 1 - 2**-23))


def mode(law: TracedLaw) -> Array:
    xp, is_discrete, ends = law.xp, law.kind._is_discrete, law.support()
    height = partial(law.evaluate, "logpdf")

    def rises(x: Array) -> Array:
        return height(x + 1) > height(x) if is_discrete else law.at(x).derivative("logpdf", "x") > 0

    def bisect(_: Array, low: Array, high: Array) -> tuple[Array, ...]:
        x = xp.floor(low / 2 + high / 2) if is_discrete else low / 2 + high / 2
        x = xp.where((low < 0) & (high > 0), 0.0, x)  # Halving would never reach a peak at 0.
        is_inside = (low < x) & (x < high)
        low, high = xp.where(is_inside & rises(x), x, low), xp.where(is_inside & ~rises(x), x, high)
        return is_inside, low, high

    def better(x: Array, best: Array, top: Array) -> tuple[Array, Array]:
        wins = (height(x) > top) | ((height(x) == top) & (x < best) & (top > -math.inf))
        return xp.where(wins, x, best), xp.where(wins, height(x), top)

    def visit(k: Array, last: Array, has_risen: Array, best: Array, top: Array) -> list[Array]:
        x = xp.where(k < law.kind._landmarks, landmark(law, k), ends[1])
        has_peak = has_risen & ~rises(x) & (last < x) & (x < math.inf)
        low, high = iterate(xp, 128, bisect, has_peak, last, x)
        peak = xp.where(has_peak, high if is_discrete else xp.where(low == 0, low, high), x)
        # Beside a peak the density is flat to rounding, so a point that still rises is no rival.
        peak = xp.where(has_peak | ~rises(x), peak, math.nan)
        is_beside = (abs(height(peak) - top) < 1e-13 * (1 + abs(top))) & ~has_peak & (k > 0)
        found = better(xp.where(is_beside, math.nan, peak), best, top)
        return [True, x, rises(x), *found]

    start = ends[0], True, math.nan, -math.inf
    best, top = iterate(xp, law.kind._landmarks + 1, visit, law.valid(), *start)[2:]
    for x in *ends, *law.atoms():
        best, top = better(x, best, top)
    return best


def slopes(given: TracedLaw) -> Partials:
    """The mode moves so that the score stays 0, or it stays on its kink, end or atom."""
    xp, law = given.xp, given.at(given.evaluate("mode"))
    logpdf, step = law.kind._formula("logpdf"), abs(law.x) * 2.0**-20 * 2.0**-20 + 1e-35

    def jump(name: str) -> Array:
        above, below = (law.at(law.x + own).derivative("logpdf", name) for own in (step, -step))
        return above - below

    def slope(name: str) -> Array:
        if law.kind._is_discrete:
            return 0.0
        in_x = logpdf.derivative("x")
        curvature, mixed = (in_x.derivative(own)(law.x, *law.parameters) for own in ("x", name))
        is_kink = ~(abs(jump("x")) < 64 * step * abs(curvature)) & (abs(law.x * jump("x")) > 1e-8)
        found = xp.where(is_kink | (curvature == 0), -jump(name) / jump("x"), -mixed / curvature)
        for i, x in enumerate((*law.support(), *law.atoms())):
            motion = law.slope(lambda own, i=i: (*own.support(), *own.atoms())[i], name)  # type: ignore[misc]
            found = patched(xp, found, law.x == x, motion)
        return found

    return {name: partial(slope, name) for name in law.kind.domains}
