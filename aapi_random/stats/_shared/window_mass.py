"""The probability of an interval, however narrow it is, and however far out in a tail it lies.

It is the difference of two tails wherever that keeps its digits, and otherwise a sum or an integral
of the density. Far out, a logarithm is too large to hold the digits of a ratio. There each value is
relative to the density at an *anchor*, and a ratio of densities is the integral of the score.
"""

import math
from functools import cache, partial, reduce
from operator import or_
from typing import Any

from ..._arrays import Array, Namespace
from ..._formulas import Partials, Special, iterate, lift, look_up, patched
from ...special._quadrature import integral
from .._base.derived_density import Density, derivative, error_bound
from .._base.derived_methods import log_complement
from .._base.derived_sums import NODES, lobatto_rule
from .._base.traced_law import TracedLaw

# A longer sum varies so slowly that the Euler-Maclaurin formula is within 1e-11 of it.
_MOST_TERMS, _SLOW_SLOPE = 4096, 0.009
_MOST_PANELS = 400


def _far(xp: Namespace) -> float:
    """The size from which a logarithm's rounding matters."""
    return max(2.0**-44 / float(xp.finfo(None).eps), 16.0)


def _log_density(law: TracedLaw, x: Array) -> Array:
    """A count's x need not be whole."""
    if law.kind._is_discrete:
        return Density(law.xp, law.kind, law.parameters).log(x)
    return law.evaluate("logpdf", x)


def _log_ratio(law: TracedLaw, x: Array, offset: Array, is_wanted: Array) -> Array:
    """``logpdf(x + offset) - logpdf(x)``. The plain difference tests the score's integral."""
    xp, score = law.xp, derivative(partial(_log_density, law), 0)
    level, end = _log_density(law, x), _log_density(law, x + offset)
    is_wanted &= abs(level) + abs(x * score(x)) > _far(xp)
    exact = offset * integral(xp, 8, lambda t: score(x + t * offset), is_wanted)
    rounding = 32 * float(xp.finfo(None).eps) * (abs(end) + abs(x * score(x)))
    is_exact = is_wanted & (abs(exact - (end - level)) <= rounding) & (end > -math.inf)
    return patched(xp, end - level, is_exact, exact)


@cache
def _relative_density(kind: Any) -> Special:
    def value(xp: Namespace, *inputs: Array) -> Array:
        law, (x, anchor) = TracedLaw.of(kind, xp, inputs[:-2]), inputs[-2:]
        is_far = ~xp.isnan(anchor)
        return patched(
            xp, _log_density(law, x), is_far, _log_ratio(law, anchor, x - anchor, is_far)
        )

    def partials(xp: Namespace, *inputs: Array) -> Partials:
        score = derivative(partial(_log_density, TracedLaw.of(kind, xp, inputs[:-2])), 0)
        return {"the point": partial(score, inputs[-2])}

    names = [*kind.domains, "the point", "the anchor"]
    return Special(f"relative density of {kind._label}", names, value, partials=partials)


def log_density(law: TracedLaw, x: Array, anchor: Array) -> Array:
    """``logpdf(x)``, less its value at the anchor unless that is NaN."""
    return _relative_density(law.kind)(*law.parameters, x, anchor)


def _outer_tails(law: TracedLaw, start: Array, stop: Array) -> tuple[Array, Array, Array]:
    """Whether (start, stop] is in an upper tail, and the log-tails with and without it."""
    above, below = (law.evaluate("logsf", start), law.evaluate("logcdf", stop))
    is_upper, xp = above < below, law.xp
    beyond = xp.where(is_upper, law.evaluate("logsf", stop), law.evaluate("logcdf", start))
    return is_upper, xp.where(is_upper, above, below), beyond


def _ends(law: TracedLaw, start: Array, stop: Array) -> tuple[Array, Array]:
    xp, (least, greatest) = law.xp, law.support()
    return xp.maximum(start + float(law.kind._is_discrete), least), xp.minimum(stop, greatest)


def _has_atom(law: TracedLaw, start: Array, stop: Array) -> Array:
    return reduce(or_, ((start <= x) & (x <= stop) for x in law.atoms()), lift(False))


def anchor_of(law: TracedLaw, start: Array, stop: Array) -> Array:
    """The inner end of an interval (start, stop] that lies far out in a tail, or else NaN."""
    xp, (is_upper, tail, _) = law.xp, _outer_tails(law, start, stop)
    end = xp.where(is_upper, *_ends(law, start, stop))
    is_far = (tail < -_far(xp)) & ~_has_atom(law, start, stop)
    anchor = xp.where(xp.isfinite(_log_density(law, end)), end, math.nan)
    return xp.stop_gradient(patched(xp, math.nan, is_far, anchor))


def _integral(xp: Namespace, function: Any, length: Array, first: Array, needed: Array) -> Array:
    """From 0 to ``length``, by panels as long as their errors allow, starting with ``first``."""
    tolerance = error_bound(xp) / 500

    def add_node(start: Array, width: Array, k: Array, *sums: Array) -> list[Array]:
        node, *weights = (look_up(xp, table, k) for table in lobatto_rule())
        value = function(start + width * node)
        return [True, *(old + weight * value for old, weight in zip(sums, weights, strict=True))]

    def add_panel(_: Array, start: Array, width: Array, total: Array, __: Array) -> list[Array]:
        is_last = width >= length - start
        width = xp.where(is_last, length - start, width)
        mean, *tests = iterate(xp, NODES, partial(add_node, start, width), True, 0.0, 0.0, 0.0)
        whole, error = total + width * mean, width * (abs(tests[0]) + abs(tests[1]))
        is_kept = error <= tolerance * whole
        is_done = is_kept & (is_last | ((mean < 1e-20) & (length > 1e3 * first)))
        start, total = xp.where(is_kept, start + width, start), xp.where(is_kept, whole, total)
        width = xp.stop_gradient(width * xp.where(is_kept, 2.0, 0.25))
        return [~is_done & ~xp.isnan(whole), start, width, total, is_done]

    *_, total, is_done = iterate(xp, _MOST_PANELS, add_panel, needed, 0.0, first, 0.0, False)
    return xp.where(is_done, total, math.nan)


def _summed(law: TracedLaw, low: Array, high: Array, needed: Array) -> tuple[Array, Array]:
    """The end where the density is higher, and the mass of [low, high] over the density there."""
    xp, log_of = law.xp, partial(_log_density, law)
    is_rising = xp.where(high < math.inf, log_of(high) > log_of(low), False) | (low == -math.inf)
    end, sign = xp.where(is_rising, high, low), xp.where(is_rising, -1.0, 1.0)
    slope, length = abs(derivative(log_of, 0)(end)), high - low

    def ratio(distance: Array) -> Array:
        found = _log_ratio(law, end, sign * distance, needed)
        return xp.where(found == -math.inf, 0.0, xp.exp(found))

    first = xp.stop_gradient(xp.where(slope * length > 8, 8 / slope, 2 * length))
    if not law.kind._is_discrete:
        return end, _integral(xp, ratio, length, first, needed)

    def add(k: Array, total: Array) -> list[Array]:
        term = ratio(k)
        return [(k < length) & ((term > 1e-18 * total) | (length < 64)), total + term]

    is_long = (length >= _MOST_TERMS) & (slope < _SLOW_SLOPE)
    (total,) = iterate(xp, 4 * _MOST_TERMS, add, needed & ~is_long, 0.0)
    whole = _integral(xp, lambda t: ratio(t - 0.5), length + 1, first, needed & is_long)
    last = xp.where(
        length < math.inf, ratio(length) * derivative(log_of, 0)(end + sign * length), 0
    )
    change = sign * (last - derivative(log_of, 0)(end) * ratio(-0.5))
    return end, xp.where(is_long, whole - xp.where(xp.isnan(change), 0.0, change) / 24, total)


def by_tails(law: TracedLaw, start: Array, stop: Array) -> tuple[Array, Array]:
    """The logarithms of the smaller tail that holds (start, stop], and of the interval's share."""
    xp, (_, tail, beyond) = law.xp, _outer_tails(law, start, stop)
    log_share = log_complement(xp, xp.minimum(beyond - tail, 0))
    return tail, xp.where(beyond == -math.inf, 0.0, log_share)


def _log_mass(law: TracedLaw, start: Array, stop: Array, anchor: Array) -> Array:
    xp, (tail, log_share) = law.xp, by_tails(law, start, stop)
    (low, high), is_far = _ends(law, start, stop), ~xp.isnan(anchor)
    # The difference of the tails loses as many digits as the interval's share of the larger one.
    is_narrow = log_share < xp.log(xp.minimum(2.0**-10 * (1 - tail), 2.0**-3))
    needed = (is_narrow | is_far) & (start < stop) & (low <= high) & ~_has_atom(law, start, stop)
    end, ratio = _summed(law, low, high, needed)
    summed = log_density(law, end, anchor) + xp.log(ratio)
    level = xp.where(is_far, _log_density(law, anchor), 0.0)
    plain = patched(xp, tail + log_share, is_far, tail + log_share - level)
    # A sum that disagrees with the tails has missed a peak.
    miss = abs(xp.exp(summed + level - tail) - xp.exp(log_share))
    allowed = 10 * error_bound(xp) - 1e3 * float(xp.finfo(None).eps) * tail
    is_sound = xp.isfinite(summed) & ((miss <= allowed) | (allowed > 0.01))
    return patched(xp, plain, needed, xp.where(is_sound, summed, plain))


@cache
def _formula(kind: Any) -> Special:
    def value(xp: Namespace, *inputs: Array) -> Array:
        return _log_mass(TracedLaw.of(kind, xp, inputs[:-3]), *inputs[-3:])

    def partials(xp: Namespace, *inputs: Array) -> Partials:
        law, (start, stop, anchor) = TracedLaw.of(kind, xp, inputs[:-3]), inputs[-3:]

        def at(end: Array) -> Array:
            if kind._is_discrete:
                return 0.0
            is_inside = law.at(end).in_support() & ~law.is_atom(end) & (start < stop)
            return xp.where(is_inside, xp.exp(log_density(law, end, anchor) - made(*inputs)), 0.0)

        return {"the start": lambda: -at(start), "the stop": partial(at, stop)}

    names = [*kind.domains, "the start", "the stop", "the anchor"]
    made = Special(f"mass of an interval of {kind._label}", names, value, partials=partials)
    return made


def log_mass(law: TracedLaw, start: Array, stop: Array, anchor: Array = math.nan) -> Array:
    """``log P(start < X <= stop)``, less ``logpdf(anchor)`` unless the anchor is NaN."""
    return _formula(law.kind)(*law.parameters, start, stop, anchor)
