"""Integrals and sums of a density times a weight, from a point outwards, with error control."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import Legendre

from ..._arrays import Array
from ..._formulas import iterate, look_up, patched
from .derived_density import NEAREST_POWER, Density, Point, Ray, derivative, error_bound

# A jump in the integrand takes about a hundred panels, and a smooth one five.
NODES, _MOST_PANELS = 24, 600
# Beyond this many terms of a sum, the Euler-Maclaurin formula is within 1e-11 of the whole.
_TERMS = 256


@cache
def lobatto_rule() -> list[list[float]]:
    """Nodes on [0, 1], weights, and the weights that give the last two Legendre coefficients.

    The rule has nodes at both ends, so no kink can hide between two panels.
    """
    last = Legendre.basis(NODES - 1)
    # LAPACK's last digits vary by machine, so Newton's method finds those from rounded roots.
    nodes = np.array([-1, *last.deriv().roots().real.round(6), 1])
    for _ in range(3):
        nodes[1:-1] -= (last.deriv()(nodes) / last.deriv(2)(nodes))[1:-1]
    weights = 1 / (NODES * (NODES - 1) * last(nodes) ** 2)
    tests = [weights * Legendre.basis(NODES - k)(nodes) for k in (1, 2)]
    return [own.tolist() for own in ((1 + nodes) / 2, weights, *tests)]


class Total(NamedTuple):
    """Sums in units of ``exp(log_unit)``, which are NaN if they did not converge.

    ``mass`` is the sum of the density, and ``value`` that of the integrand. The error of the value
    is measured against ``size``, which is the sum of the integrand's magnitude.
    """

    log_unit: Array
    mass: Array
    value: Array
    size: Array


class Integrand(NamedTuple):
    """A derivative of the density times ``weight(point, density, *extras)``.

    Attributes:
        places: The derivative is in these among the parameters and then the extras.
        least_weight: The weight is a difference, with the rounding error of one of this size.
    """

    density: Density
    places: Sequence[int] = ()
    weight: Callable[..., Array] = lambda point, density: 1.0
    extras: Sequence[Array] = ()
    least_weight: float = 0.0

    def terms(self, locate: Callable[[Density], Point], level: Array, shift: Array) -> list[Array]:
        """The terms of a ``Total`` at one point, in units of ``exp(level + shift)``."""
        xp, count = self.density.xp, len(self.density.parameters)
        given = [*self.density.parameters, *self.extras]

        def parts(*values: Array) -> tuple[Array, Array, Array]:
            density = self.density._replace(parameters=values[:count])
            point = locate(density)
            weight = self.weight(point, density, *values[count:])
            return point.log_of(density) - level, point.log_weight - shift, weight

        def product(*values: Array, is_weighted: bool = True) -> Array:
            log_density, log_weight, weight = parts(*values)
            # Only the rounding of a huge logarithm can reach this limit.
            mass = xp.exp(xp.minimum(log_density + log_weight, xp.finfo(None).maxexp / 3))
            return mass * weight if is_weighted else mass

        def score(place: int, part: int) -> Array:
            return abs(derivative(lambda *values: parts(*values)[part], place)(*given))

        mass, value = product(*given, is_weighted=False), derivative(product, *self.places)(*given)
        # A derivative may be the difference of terms as large as the product of the scores.
        size = mass * (abs(parts(*given)[2]) + self.least_weight)
        size = abs(value) + math.prod((score(i, 0) + score(i, 1) for i in self.places), start=size)
        return [mass, *(patched(xp, own, mass == 0, 0.0) for own in (value, size / 2))]

    def total(self, start: Array, sign: Array, stop: Array, centre: Array, width: Array) -> Total:
        """From ``start`` in the direction ``sign`` up to ``stop``. A sum includes both."""
        xp, density = self.density.xp, self.density
        level = xp.where(xp.isfinite(density.log(start)), density.log(start), 0.0)
        if not density.law._is_discrete:
            ray = Ray.of(density, start, sign, centre, width)
            shift, limit = xp.log(ray.width), ray.place_of(density, stop)
            return Total(level + shift, *self._integral(ray, limit, level, shift, True))
        sums, has_rest = self._sum(start, sign, stop, level)
        ray = Ray.of(density, start + sign * (_TERMS - 0.5), sign, centre, width)
        limit = ray.place_of(density, stop - sign * (_TERMS - 0.5))
        rest = self._integral(ray, limit, level, 0.0, has_rest)
        return Total(level, *(first + second for first, second in zip(sums, rest, strict=True)))

    def _integral(
        self, ray: Ray, limit: Array, level: Array, shift: Array, needed: Array
    ) -> list[Array]:
        """Panel after panel up to t = ``limit``, each as long as its error allows."""
        xp, density = self.density.xp, self.density
        tolerance, epsilon = error_bound(xp) / 50, float(xp.finfo(None).eps)
        end, peaks = density.end(ray.sign), list(ray.places_of_peaks(density))

        def add_node(t: Array, length: Array, k: Array, *state: Array) -> list[Array]:
            """The state is three means, four coefficients, and the first and the last mass."""
            node, weight, *tests = (look_up(xp, table, k) for table in lobatto_rule())
            mass, value, size = self.terms(partial(ray.at, t=t + length * node), level, shift)
            terms = [weight * mass, weight * value, weight * size]
            terms += [test * own for own in (mass, value) for test in tests]
            sums = [old + term for old, term in zip(state, terms, strict=False)]
            return [True, *sums, xp.where(k == 0, mass, state[-2]), mass]

        def add_panel(_: Array, t: Array, length: Array, *state: Array) -> list[Array]:
            # A panel ends on the next peak, which could otherwise hide between two nodes.
            ahead = reduce(xp.minimum, (xp.where(own > t + 1e-9, own, math.inf) for own in peaks))
            length = xp.minimum(length, ahead - t)
            (*old, _), is_last = state, length >= limit - t
            length = xp.minimum(length, limit - t)
            add = partial(add_node, t, length)
            *means, first, last = iterate(xp, NODES, add, True, *[0.0] * 9)
            new = [before + length * mean for before, mean in zip(old, means, strict=False)]
            # Near an end, a formula may err as much as the rounding of its point would make it.
            x = ray.at(density, t + length).x
            near = xp.minimum(abs(end / (end - x)), epsilon**-NEAREST_POWER)
            noise = 4 * epsilon * (abs(level) + t + xp.where(near > 0, near, 0.0))
            excess, is_negligible = 0.0, (last <= first) & ((new[0] > 0) | (t > 40))
            for size, whole, tests in (means[0], new[0], means[3:5]), (means[2], new[2], means[5:]):
                allowed = tolerance * (whole + size / 16) + noise * length * size
                error = length * (abs(tests[0]) + abs(tests[1]))
                excess = xp.maximum(excess, xp.where(error == 0, 0.0, error / allowed))
                is_negligible &= size * (1 + t + length) <= tolerance / 8 * whole
            is_kept = (excess <= 1) & (new[2] < math.inf)
            # A tiny density that drops to 0 has left the floats, which cuts the sum short.
            is_tiny = (first > 0) & (xp.log(first) + level + shift < -20) & (ray.ratio == 0)
            is_sudden = length < xp.where(density.log(x) == -math.inf, 0.5, 1e-4)
            is_cut = is_tiny & is_sudden & (last == 0) & (means[2] > tolerance * new[2])
            is_done = is_kept & (is_last | (is_negligible & (ahead >= limit))) & ~is_cut
            factor = xp.where(excess <= 1e9, xp.minimum(0.85 * excess ** (-1 / 12), 4.0), 0.2)
            t, length = xp.where(is_kept, t + length, t), length * factor
            kept = [xp.where(is_kept, *pair) for pair in zip(new, old, strict=True)]
            has_failed = (is_kept & is_cut) | (length < epsilon * (t + 1e-3))
            return [~(is_done | has_failed), t, length, *kept, is_done]

        limit = xp.where(xp.isnan(limit), math.inf, limit)
        needed = needed & (limit > 0)
        *sums, is_done = iterate(xp, _MOST_PANELS, add_panel, needed, 0, 1, 0, 0, 0, ~needed)[2:]
        return [xp.where(is_done, own, math.nan) for own in sums]

    def _sum(
        self, start: Array, sign: Array, stop: Array, level: Array
    ) -> tuple[Sequence[Array], Array]:
        """The terms next to either end of a range, and whether those between them matter.

        If they do, the last two terms on each side carry the Euler-Maclaurin correction.
        """
        xp, count = self.density.xp, sign * (stop - start) + 1
        is_long, negligible = count > 2 * _TERMS + 2, float(xp.finfo(None).eps) ** 2

        def add(step: Array, j: Array, is_far: Array, has_faded: Array, *state: Array) -> Any:
            k, (last, *sums) = xp.where(is_far, stop - sign * j, start + sign * j), state
            terms = self.terms(lambda _: Point(k, 0.0, 0.0, lambda own: own.log(k)), level, 0.0)
            weight = xp.where(j == _TERMS, 1 / 24, 23 / 24)
            weight = xp.where(is_long & (j >= _TERMS - 1), weight, 1.0)
            sums = [old + weight * term for old, term in zip(sums, terms, strict=True)]
            is_small = (terms[0] + last < negligible * sums[0]) & (terms[2] <= negligible * sums[2])
            fades = is_small & (j > 8) & xp.where(is_far, has_faded, terms[0] <= last)
            turns = fades | (j == _TERMS)
            goes_on = (step + 1 < count) & ~(turns & (is_far | (count == math.inf)))
            j = xp.where(turns, 0.0, j + 1)
            return [goes_on, j, is_far | turns, has_faded | fades, terms[0], *sums]

        first = 0.0, False, False, *[0.0] * 4
        _, _, has_faded, _, *sums = iterate(xp, 2 * _TERMS + 2, add, count > 0, *first)
        return sums, is_long & ~has_faded
