"""The Zipf distribution, by rejection from the whole part of a Pareto draw.

Devroye, "Non-uniform random variate generation" (1986), chapter X.6.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import Interval
from ..._formulas import Partials, Special, lift
from ..._random.counts import whole_parts
from ...special._quadrature import bregman_divergence, integral
from ...special._zeta import ZETA_REMAINDER
from .._base.univariate import Discrete
from .._shared.sampling import Draws, Key, Options, Sampler, Size, Word, draw, public
from .._shared.summaries import ShapeMoments, constant, from_moments, shape_formulas, where_finite

_EXPONENT = Interval(1.0, math.inf, text="above 1 and finite")


def _scaled_zeta(a: Array, q: Array) -> Array:
    """The sum of ``k**-a`` from k = q on, over ``q**(1 - a)``."""
    return 1 / (a - 1) + ZETA_REMAINDER(a, q) / q


def _zeta_excess(xp: Namespace, a: Array) -> Array:
    """``zeta(a) - 1``."""
    return 2.0 ** (1 - a) * _scaled_zeta(a, lift(2.0))


def _tail(xp: Namespace, k: Array, a: Array, upper: bool, log: bool) -> Array:
    q, two, excess = k + 1, lift(2.0), _zeta_excess(xp, a)
    remainder, power = ZETA_REMAINDER(a, q), q ** (1 - a)
    scaled = (1 / (a - 1) + remainder / q) / (1 + excess)
    if upper and not log:
        return power * scaled
    # The cdf, with the poles of the two zetas at a = 1 taken out of their difference.
    integral = -xp.expm1((1 - a) * xp.log(q / 2)) / (a - 1)
    from_two = 2.0 ** (1 - a) * (integral + ZETA_REMAINDER(a, two) / 2) - power * remainder / q
    head, rest = (1 + from_two) / (1 + excess), power * scaled
    if upper:
        return xp.where(rest > 0.5, xp.log1p(-head), (1 - a) * xp.log(q) + xp.log(scaled))
    if log:
        return xp.where(rest > 0.5, xp.log(head), xp.log1p(-rest))
    return xp.where(rest > 0.5, head, 1 - rest)


_TAIL = Special("zipf_tail", ["k", "a"], _tail, flags=["upper", "log"])
_LOG_ZETA = Special("log_zeta", ["a"], lambda xp, a: xp.log1p(_zeta_excess(xp, a))).formula()
# Minus the mean of log X. Its own slope is the variance.
_LOG_ZETA_SLOPE = _LOG_ZETA.derivative("a")
_LOG_ZETA_CURVATURE = _LOG_ZETA_SLOPE.derivative("a")


def _are_near(xp: Namespace, a: Array, b: Array) -> Array:
    return (xp.abs(b - a) < (a - 1) / 2) & (xp.abs(b - a) < 1)


def _curvature(a: Array, step: Array) -> Array:
    """The curvature of log zeta at a + step, with that sum's rounding undone near the pole."""
    moved = a + step
    return _LOG_ZETA_CURVATURE(moved) * ((moved - 1) / (a - 1 + step)) ** 2


def _scaled_variance(xp: Namespace, a: Array) -> Array:
    """The variance times ``2**a``, from the moments of X - 1, which are small where it is."""
    mass, first, second = (2 ** (i + 1) * _scaled_zeta(a - i, lift(2.0)) for i in range(3))
    zeta = 1 + 2.0**-a * mass
    return (second - 2 * first + mass) / zeta - 2.0**-a * ((first - mass) / zeta) ** 2


def _zipf_attempt(draws: Draws, block: Sequence[Word], power: Array) -> tuple[Array, Array]:
    xp = draws.xp
    mass = -xp.expm1(-power * ((63 if draws.is_double else 31) * math.log(2)))
    x = xp.exp(-xp.log1p(-mass * draws.open_unit(block[0])) / power)
    k = xp.floor(x)
    level = draws.open_unit(block[1]) * k * -xp.expm1(-power * xp.log1p(1 / k))
    return x, level <= -xp.expm1(-power * math.log(2))


def _zipf(draws: Draws, a: Array) -> Array:
    return whole_parts(draws, 1, draws.reject(0, _zipf_attempt, a - 1))


ZIPF = Sampler("zipf", {"a": _EXPONENT}, _zipf, values="count")


@public
def zipf(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Zipf or zeta distribution.

    The probability of k = 1, 2, ... is proportional to ``k**-a``. As in NumPy it is cut off at
    2**63 - 1, and a count that is too large for a narrower dtype becomes its largest value.

    Args:
        a: The exponent, finite and above 1.

    Returns:
        Counts of 1 or more.

    Example:
        >>> ranks = ar.zipf(ar.key(0), 2.0, size=100_000)
        >>> print((ranks == 1).mean().round(1))
        0.6
    """
    return draw(ZIPF, key, size, options, a)


def _shape_moments(xp: Namespace, a: Array) -> ShapeMoments:
    """The moments of X - 1 are taken in units of ``2**(-a / 2)``, which is about its deviation."""
    bounded, zeta = xp.minimum(a, 2.0 * xp.finfo(a.dtype).maxexp), 1 + _zeta_excess(xp, a)
    sums = [2 ** (i + 1) * _scaled_zeta(a - i, lift(2.0)) / zeta for i in range(5)]
    moments = []
    for power in -0.5, 0.0, 0.5, 1.0:
        sums = [after - before for before, after in pairwise(sums)]
        moments.append(sums[0] * 2.0 ** (power * bounded))
    skewness, kurtosis = from_moments(xp, moments)
    return where_finite(xp, skewness, a > 4, a > 3), where_finite(
        xp, kurtosis, (a > 5) & (moments[3] < math.inf), a > 3
    )


class Zipf(Discrete):
    """The probability ``k**-a / zeta(a)`` of k = 1, 2, ...

    The mean is infinite for a <= 2, and the variance for a <= 3. ``sample`` leaves out the counts
    from 2**63 on, as ``zipf`` does. They have 1.3% of the probability at a = 1.1, and 3e-10 at 1.5.

    Args:
        a: The exponent, finite and above 1.

    Example:
        >>> ranks = ar.stats.Zipf(6)
        >>> print(f"{ranks.sf(5000):.6e}")
        6.287752e-20
        >>> ranks.ppf([0.5, 0.999])
        array([1., 3.])
    """

    _name = "zipf"
    domains = {"a": _EXPONENT}
    _sampler = ZIPF

    @staticmethod
    def support_formula(xp: Namespace, a: Array) -> tuple[Array, Array]:
        return 1.0, math.inf

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, a: Array) -> Array:
        return -a * xp.log(k) - _LOG_ZETA(a)

    @staticmethod
    def _tail_formula(xp: Namespace, k: Array, a: Array, upper: bool, log: bool) -> Array:
        return _TAIL(k, a, upper=upper, log=log)

    @staticmethod
    def _log_tail_gradient_formula(xp: Namespace, k: Array, a: Array, upper: bool) -> Partials:
        return {"a": lambda: _TAIL.formula(upper=upper, log=True).derivative("a")(k, a)}

    @classmethod
    def _velocity_formula(cls, xp: Namespace, k: Array, a: Array) -> Partials:
        tail_over_mass = (k + 1) * xp.exp(-a * xp.log1p(1 / k)) * _scaled_zeta(a, k + 1)
        slope = cls._log_tail_gradient_formula(xp, k, a, upper=True)["a"]
        return {"a": lambda: tail_over_mass * slope()}

    @staticmethod
    def _quantile_guess_formula(xp: Namespace, q: Array, a: Array, upper: bool) -> Array:
        """The tail is about the integral from k + 1/2."""
        log_tail = (xp.log(q) if upper else xp.log1p(-q)) + (xp.log(a - 1) + _LOG_ZETA(a))
        return xp.exp(log_tail / (1 - a))

    @staticmethod
    def mean_formula(xp: Namespace, a: Array) -> Array:
        return xp.where(a > 2, (1 + _zeta_excess(xp, a - 1)) / (1 + _zeta_excess(xp, a)), math.inf)

    @staticmethod
    def var_formula(xp: Namespace, a: Array) -> Array:
        return xp.where(a > 3, 2.0**-a * _scaled_variance(xp, a), math.inf)

    @staticmethod
    def std_formula(xp: Namespace, a: Array) -> Array:
        return xp.where(a > 3, 2.0 ** (-a / 2) * xp.sqrt(_scaled_variance(xp, a)), math.inf)

    mode_formula = constant(1.0)
    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def entropy_formula(xp: Namespace, a: Array) -> Array:
        return _LOG_ZETA(a) - a * _LOG_ZETA_SLOPE(a)

    @staticmethod
    def kl_formula(xp: Namespace, a: Array, b: Array) -> Array:
        far = (_LOG_ZETA(b) - _LOG_ZETA(a)) - (b - a) * _LOG_ZETA_SLOPE(a)
        return bregman_divergence(xp, partial(_curvature, a), b - a, _are_near(xp, a, b), far)

    @staticmethod
    def _kl_gradient_formula(xp: Namespace, _: type, a: Array, b: Array) -> tuple[Array, Array]:
        """The graph's own gradient would take a third derivative of the zeta function."""
        is_near = _are_near(xp, a, b)
        near = (b - a) * integral(xp, 10, lambda t: _curvature(a, (b - a) * t), is_near)
        in_other = xp.where(is_near, near, _LOG_ZETA_SLOPE(b) - _LOG_ZETA_SLOPE(a))
        return (a - b) * _LOG_ZETA_CURVATURE(a), in_other
