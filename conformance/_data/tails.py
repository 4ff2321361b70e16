"""The tails that mpmath lacks or is slow at, as pairs: the mass up to a point, and that above it.

Only the smaller of a pair need have full relative accuracy.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import mpmath
from mpmath import exp, inf, log, loggamma, mpf, sqrt
from mpmath.calculus.quadrature import GaussLegendre

Tails: TypeAlias = tuple[Any, Any]

# From this shape on, series are slow and the density is smooth enough for a fixed rule.
_LARGE = 1000


def below(mass: Any) -> Tails:
    return mass, 1 - mass


def above(mass: Any) -> Tails:
    return 1 - mass, mass


def log_beta(a: Any, b: Any) -> Any:
    return loggamma(a) + loggamma(b) - loggamma(a + b)


@cache
def _nodes() -> Any:
    return GaussLegendre(mpmath.mp).calc_nodes(4, 200)


def falling_integral(f: Callable[[Any], Any], start: Any, end: Any, width: Any) -> Any:
    """The area under a function that falls from ``start`` on, at first over about ``width``."""
    total, done, length, sign = mpf(0), mpf(0), abs(end - start), 1 if end > start else -1
    while done < length:
        half = min(width + done / 3, (length - done) / 2)
        panel = half * sum(w * f(start + sign * (done + half * (1 + t))) for t, w in _nodes())
        total, done = total + panel, length if 2 * half >= length - done else done + 2 * half
        if panel < 1e-25 * total:
            break
    return total


def _log_concave(log_density: Callable[[Any], Any], u: Any, slope: Any, curvature: Any) -> Tails:
    # The side changes off the mode, where a difference would straddle it.
    is_lower, width = slope > sqrt(curvature) / 100, 1 / (abs(slope) + sqrt(curvature))
    mass = falling_integral(lambda v: exp(log_density(v)), u, -inf if is_lower else inf, width)
    return below(mass) if is_lower else above(mass)


def gamma(a: Any, x: Any) -> Tails:
    if a > _LARGE:
        whole = loggamma(a)
        return _log_concave(lambda u: a * u - exp(u) - whole, log(x), a - x, x)
    if x < a + 1:
        return below(mpmath.gammainc(a, 0, x, regularized=True))
    return above(mpmath.gammainc(a, x, regularized=True))


def _beta_fraction(a: Any, b: Any, x: Any, y: Any) -> Any:
    """DLMF 8.17.22, by the recurrence of its convergents."""
    ratio, inverse, value = inf, mpf(1), mpf(1)
    for m in range(10**5):
        before = value
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in odd, even:
            ratio, inverse = 1 + term / ratio, 1 / (1 + term * inverse)
            value *= ratio * inverse
        if abs(value / before - 1) < 1e-45:
            return exp(a * log(x) + b * log(y) - log_beta(a, b)) / a * value
    raise ArithmeticError(f"the continued fraction does not converge at {a}, {b}, {x}")


def beta(a: Any, b: Any, odds: Any) -> Tails:
    """At x = odds / (1 + odds), so that neither x nor 1 - x is rounded away."""
    x, y = odds / (1 + odds), 1 / (1 + odds)
    if min(a, b) > _LARGE:
        whole = log_beta(a, b)

        def log_density(u: Any) -> Any:
            return a * u - (a + b) * log(1 + exp(u)) - whole

        return _log_concave(log_density, log(odds), a * y - b * x, (a + b) * x * y)
    if x * (b + 1) < y * (a + 1):
        return below(_beta_fraction(a, b, x, y))
    return above(_beta_fraction(b, a, y, x))


def poisson_mixture(
    rate: Any, reach: Any, tails: Callable[[int], Tails], first: Any, ratio: Callable[[int], Any]
) -> Tails:
    """``tails(j)`` averaged over Poisson(rate), whose terms matter up to about ``reach``.

    From j to j + 1 the upper tail gains a step, which is ``first`` at 0 and grows by ``ratio(j)``.
    """
    count = int(reach + 14 * sqrt(reach) + 60)
    weights, steps = [exp(-rate)], [first]
    for j in range(count - 1):
        weights.append(weights[-1] * rate / (j + 1))
        steps.append(steps[-1] * ratio(j))
    lower, upper, sums = tails(count)[0], tails(0)[1], [mpf(0), mpf(0)]
    for j in range(count):
        lower += steps[-1 - j]
        sums = [sums[0] + weights[-1 - j] * lower, sums[1] + weights[j] * upper]
        upper += steps[j]
    return sums[0], sums[1]


def summed(log_mass: Callable[[Any], Any], k: Any, mean: Any, low: Any, high: Any) -> Tails:
    """For counts with one mode, term by term from k away from the mean."""
    step, total = -1 if k < mean else 1, mpf(0)
    j = k if step < 0 else k + 1
    while low <= j <= high and (term := exp(log_mass(j))) > 1e-25 * total:
        total, j = total + term, j + step
    return below(total) if step < 0 else above(total)
