"""The tails and quantiles of a law that states only its density and its support.

Each derivative of a tail is an integral of its own, with its own error control. The
density must sum to 1, and each of its derivatives to 0. That test exposes a narrow mode that the
nodes have missed, or a jump that moves with a parameter, and the result is then NaN.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

from ..._arrays import Array, Namespace
from ..._formulas import Formula, Partials, Special, iterate, patched
from .derived_density import Density, Ray, derivative, error_bound, find_centre
from .derived_sums import Integrand, Total

REFUSAL = (
    "it cannot be derived from logpdf_formula to a relative error of 1e-10. It may be infinite, or "
    "the density may not sum to 1, have a narrow second mode, or lose digits to cancellation. "
    "Check logpdf_formula and support_formula, or state a formula for this method"
)
# The search for a centre ends on a kink at the mode, so that no panel has to find it again.
_EXACT_CENTRE, ROUGH_CENTRE, _MOST_STEPS = 1e-13, 0.5, 100
# From this -log of a tail on, the rounding of the logarithm spoils the hazard.
_FAR_DEPTH = 2e5
# Formulas that take their sums from one cache share the loops, and so run them once.
_shared = lru_cache(maxsize=64)


def log_complement(xp: Namespace, log_p: Array) -> Array:
    """``log(1 - p)``."""
    return xp.where(log_p > -math.log(2), xp.log(-xp.expm1(log_p)), xp.log1p(-xp.exp(log_p)))


def _from_centre(integrand: Integrand, sign: Array, stop: Array) -> list[Array]:
    """The mass, the value and the size on one side. A count's centre belongs to the lower one."""
    density = integrand.density
    centre, width = find_centre(density, _EXACT_CENTRE)
    start = centre + (sign + 1) / 2 if density.law._is_discrete else centre
    log_unit, *sums = integrand.total(start, sign, stop, centre, width)
    return [own * density.xp.exp(log_unit) for own in sums]


@_shared
def halves(integrand: Integrand) -> list[list[Array]]:
    return list(map(partial(_from_centre, integrand), (-1.0, 1.0), integrand.density.support()))


def finds_all_mass(integrand: Integrand) -> Array:
    """Whether these nodes find all of the mass, and the mass has no derivative."""
    density, places = integrand.density, integrand.places
    mass = sum(half[0] for half in halves(integrand))
    is_sound = abs(mass - 1) < error_bound(density.xp) / 2
    if not places or max(places) >= len(density.parameters):
        return is_sound
    _, value, size = map(sum, zip(*halves(Integrand(density, places)), strict=True))
    return is_sound & (abs(value) <= 10 * error_bound(density.xp) * size)


def with_slopes(label: str, count: int, value: Callable[..., Array], slope: Any) -> Formula:
    """Wrap ``value(xp, *inputs)``, whose slope in input i is ``slope(i, xp, *inputs)``."""
    names = [f"input {i}" for i in range(count)]

    def partials(xp: Namespace, *inputs: Array) -> Partials:
        return {name: partial(slope, i, xp, *inputs) for i, name in enumerate(names)}

    return Special(label, names, value, partials=partials).formula()


@_shared
def _outer_tail(integrand: Integrand, x: Array) -> tuple[Array, Total]:
    """The direction from the centre to x, and the sums beyond x."""
    density = integrand.density
    centre, width = find_centre(density, _EXACT_CENTRE)
    sign = density.xp.where(x >= centre, 1.0, -1.0)
    start = x + (sign + 1) / 2 if density.law._is_discrete else x
    return sign, integrand.total(start, sign, density.end(sign), centre, width)


@_shared
def _log_tails(density: Density, x: Array) -> tuple[Array, Array]:
    """The logarithms of the tail beyond x, and of the tail that holds the centre."""
    xp, integrand = density.xp, Integrand(density)
    sign, beyond = _outer_tail(integrand, x)
    lower, upper = (half[0] for half in halves(integrand))
    stop = x + (1 - sign) / 2 if density.law._is_discrete else x
    # As products, the halves are computed once for all points.
    inner = _from_centre(integrand, sign, stop)[0] + lower * (sign > 0) + upper * (sign < 0)
    log_outer = beyond.log_unit + xp.log(beyond.mass)
    outer = xp.exp(log_outer)
    is_wrong = ~(abs(inner + outer - 1) < error_bound(xp) * xp.minimum(inner + 0.01, 0.5))
    return (
        patched(xp, xp.where(outer < 0.5, log_outer, xp.log1p(-inner)), is_wrong, math.nan),
        patched(xp, xp.where(outer < 0.5, xp.log1p(-outer), xp.log(inner)), is_wrong, math.nan),
    )


@cache
def _tail(law: Any, upper: bool, *places: int) -> Formula:
    """A log-tail of the parameters and x, or the tail's derivative at ``places`` over the tail."""
    count = len(law.domains)

    def value(xp: Namespace, *inputs: Array) -> Array:
        density, x = Density(xp, law, inputs[:-1]), inputs[-1]
        integrand = Integrand(density, places)
        (sign, beyond), (log_outer, log_inner) = _outer_tail(integrand, x), _log_tails(density, x)
        is_outer = sign > 0 if upper else sign < 0
        if not places:
            return xp.where(is_outer, log_outer, log_inner)
        unit = xp.where(is_outer, 1 / beyond.mass, -xp.exp(beyond.log_unit - log_inner))
        missed = xp.exp(beyond.log_unit) * beyond.mass - xp.exp(log_outer)
        is_sound = finds_all_mass(integrand) & (abs(missed) < error_bound(xp))
        return patched(xp, beyond.value * unit, ~is_sound, math.nan)

    def slope(i: int, xp: Namespace, *inputs: Array) -> Array:
        def tail(*own: int) -> Array:
            return _tail(law, upper, *sorted(own))(*inputs)

        def log_density(*values: Array) -> Array:
            return Density(xp, law, values[:-1]).log(values[-1])

        if i < count:
            return tail(*places, i) - tail(*places) * tail(i) if places else tail(i)
        if law._is_discrete:
            return 0.0
        level, score = log_density(*inputs), derivative(log_density, i)(*inputs)
        hazard = xp.exp(level - tail()) * (-1 if upper else 1)
        # Far out the two logarithms cancel, and Laplace's expansion is the more accurate.
        expanded = score - derivative(log_density, i, i)(*inputs) / score
        hazard = patched(xp, hazard, tail() < -_FAR_DEPTH, expanded)
        relative = derivative(lambda *values: xp.exp(log_density(*values) - level), *places)
        return hazard * (relative(*inputs) - tail(*places)) if places else hazard

    return with_slopes(f"derived tail {upper} {places} of {law._label}", count + 1, value, slope)


def log_tail(law: Any, xp: Namespace, x: Array, *parameters: Array, upper: bool) -> Array:
    """The logarithm of a tail, at an x inside the support."""
    return _tail(law, upper)(*parameters, x)


def quantile(law: Any, xp: Namespace, log_q: Array, *parameters: Array, upper: bool) -> Array:
    """Where a continuous log-tail is ``log_q``, by bracketed Newton steps on a ray from the centre.

    Each step takes the hazard to be exponential in t, as it is both in a power law's tail and in a
    light one. So it converges with the third order.
    """
    density, floats = Density(xp, law, parameters), xp.finfo(None)
    centre, width = find_centre(density, ROUGH_CENTRE)
    targets = (log_q, log_complement(xp, log_q))[:: 1 if upper else -1]

    def log_tails(x: Array) -> list[Array]:
        return [law._formula(method)(x, *parameters) for method in ("logsf", "logcdf")]

    at_centre = log_tails(centre)
    is_above = targets[0] < at_centre[0]
    ray = Ray.of(density, centre, xp.where(is_above, 1.0, -1.0), centre, width)

    def log_mass(t: Array) -> Array:
        point = ray.at(density, t)
        return density.log(point.x) + point.log_weight

    def advance(logs: Sequence[Array], t: Array, low: Array, high: Array, *ends: Array) -> Any:
        """The answer lies between t = ``low`` and ``high``, whose points are the ``ends``."""
        x, tail = ray.at(density, t).x, xp.where(is_above, *logs)
        miss, hazard = tail - xp.where(is_above, *targets), xp.exp(log_mass(t) - tail)
        is_short = miss >= 0
        low, inner = xp.where(is_short, t, low), xp.where(is_short, x, ends[0])
        high = xp.where(is_short, high, t)
        outer = xp.where(is_short, ends[1], xp.where(xp.isnan(miss), math.nan, x))
        change = (derivative(log_mass, 0)(t) + hazard) * (miss / hazard)
        factor = xp.where((change > -0.9) & (change != 0), xp.log1p(change) / change, 1.0)
        t = xp.where(tail > -_FAR_DEPTH, t + miss / hazard * factor, math.nan)
        found = ray.at(density, t).x
        is_close = (abs(miss) + abs(change) < float(floats.eps) ** 0.375) | (found == x)
        is_close &= (abs(miss) < 1) & (tail > -_FAR_DEPTH)
        middle = xp.expm1((xp.log1p(low) + xp.log1p(high)) / 2)
        t = xp.where((low < t) & (t < high), t, xp.where(high < math.inf, middle, 2 * low + 1))
        spacing = float(floats.eps) * (abs(inner) + float(floats.smallest_normal))
        goes_on = ~(is_close | (abs(outer - inner) <= spacing)) & (low < t) & (t < high)
        found = xp.where(is_close, found, xp.where(goes_on, math.nan, outer))
        return goes_on, found, t, low, high, inner, outer

    def step(k: Array, found: Array, t: Array, *bracket: Array) -> Any:
        return advance(log_tails(ray.at(density, t).x), t, *bracket)

    goes_on, *first = advance(at_centre, 0.0, 0.0, math.inf, centre, density.end(ray.sign))
    return iterate(xp, _MOST_STEPS, step, goes_on & (log_q > -math.inf) & (log_q < 0), *first)[0]
