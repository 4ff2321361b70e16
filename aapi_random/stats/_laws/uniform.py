"""The uniform distribution of floats."""

import math
from typing import Any, Unpack

from ..._arrays import Array, Namespace
from ..._engine.operation import Slope
from ..._engine.options import PartOptions, with_positional
from ..._engine.rules import FINITE, NOT_NAN, RangeError, Relation, ordered
from ..._formulas import Partials, patched
from ...special._saddle_point import is_regular
from .._base.univariate import Continuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import constant


def _random(draws: Draws) -> Array:
    return draws.half_open_unit(draws.words(0))


def _uniform(draws: Draws, low: Array, high: Array) -> Array:
    xp = draws.xp
    offset = (high - low) * _random(draws)
    x = low + offset
    # The sum is rounded down, so that each float of a narrow range is as likely as its gap is wide.
    below = xp.nextafter(x, draws.constant(-math.inf))
    return xp.maximum(xp.where((x - low > offset) | (x >= high), below, x), low)


RANDOM = Sampler("random", {}, _random, narrowing="down")


UNIFORM = Sampler(
    "uniform",
    {"low": NOT_NAN, "high": NOT_NAN},
    _uniform,
    relations=[
        Relation(
            "high - low must be finite",
            {"low": min, "high": max},
            lambda xp, low, high: xp.isfinite(high - low),
            RangeError,
        ),
        ordered("low", "high", is_strict=False, text="high must not be below low"),
    ],
    narrowing="down",
    slopes={"low": Slope(0.0, lambda z: 1 - z), "high": Slope(1.0, lambda z: z)},
)


@public
def random(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw floats uniformly from [0, 1).

    They are multiples of 2**-53 in float64 and of 2**-24 in float32. Halves are rounded down.

    Raises:
        ValueError: ``size`` is negative, or does not match ``out``.

    Example:
        >>> ar.random(ar.key(0), size=3).round(3)
        array([0.581, 0.499, 0.005])
    """
    return draw(RANDOM, key, size, with_positional(options, dtype, out))


@public
def uniform(
    key: Key, low: Array = 0.0, high: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw floats uniformly from [low, high), with density ``1 / (high - low)``.

    Values are rounded down, and never reach ``high`` unless it equals ``low``.

    Args:
        low: The least value, finite.
        high: The bound above, finite and at least ``low``.

    Example:
        >>> ar.uniform(ar.key(0), -1, 1, size=3).round(3)
        array([ 0.162, -0.002, -0.99 ])
    """
    return draw(UNIFORM, key, size, options, low, high)


# Each of these halves the ends where the width, ``high - low``, overflows.
def _log_width(xp: Namespace, low: Array, high: Array) -> Array:
    halved = xp.log(high / 2 - low / 2) + math.log(2)
    return patched(xp, xp.log(high - low), high - low == math.inf, halved)


def _times_width(xp: Namespace, factor: Array, low: Array, high: Array) -> Array:
    halved = factor * (high / 2 - low / 2) * 2
    return patched(xp, factor * (high - low), high - low == math.inf, halved)


def _fraction(xp: Namespace, start: Array, end: Array, low: Array, high: Array) -> Array:
    """The distance from start to end, over the width."""
    halved = (end / 2 - start / 2) / (high / 2 - low / 2)
    return patched(xp, (end - start) / (high - low), high - low == math.inf, halved)


class Uniform(Continuous):
    """The density ``1 / (high - low)`` on [low, high].

    Args:
        low: The least point, finite.
        high: The greatest point, finite and above ``low``.

    Example:
        >>> ar.stats.Uniform(1, 5).ppf([0, 0.25])
        array([1., 2.])
    """

    _name, _sampler, _has_request = "uniform", UNIFORM, True
    domains = {"low": FINITE, "high": FINITE}
    _relations = (ordered("low", "high", is_strict=True, text="high must be above low"),)
    _is_finite_at_ends = True
    _compiled = ("logpdf", "logpdf_vjp", "logpdf_slopes", "cdf_slopes", "entropy_vjp")
    _float32 = ("logpdf", "pdf", "cdf", "entropy", "kl")

    def __init__(self, low: Array = 0.0, high: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(low, high, validate=validate)

    @staticmethod
    def support_formula(xp: Namespace, low: Array, high: Array) -> tuple[Array, Array]:
        return low, high

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, low: Array, high: Array) -> Array:
        return -cls.entropy_formula(xp, low, high)

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, low: Array, high: Array, upper: bool, log: bool
    ) -> Array:
        start, end = (x, high) if upper else (low, x)
        tail = _fraction(xp, start, end, low, high)
        if not log:
            return tail
        rest = _fraction(xp, *((low, x) if upper else (x, high)), low, high)
        underflowed = _log_width(xp, start, end) - _log_width(xp, low, high)
        plain = patched(xp, xp.log(tail), ~is_regular(xp, tail), underflowed)
        return xp.where(rest < 0.5, xp.log1p(-rest), plain)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, low: Array, high: Array, upper: bool) -> Array:
        return 1 / (high - x if upper else x - low)

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, low: Array, high: Array, upper: bool) -> Array:
        """The quantile is measured from the end whose tail is the lesser."""
        distance = _times_width(xp, xp.minimum(q, 1 - q), low, high)
        return xp.where((q < 0.5) != upper, low + distance, high - distance)

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, low: Array, high: Array) -> Partials:
        return {
            "low": lambda: _fraction(xp, x, high, low, high),
            "high": lambda: _fraction(xp, low, x, low, high),
        }

    @staticmethod
    def mean_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return low / 2 + high / 2

    @staticmethod
    def std_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return _times_width(xp, 1 / math.sqrt(12), low, high)

    mode_formula = mean_formula
    skewness_formula, kurtosis_formula = constant(0.0), constant(-1.2)

    @staticmethod
    def _log_mean_decay_formula(
        xp: Namespace, x: Array, length: Array, low: Array, high: Array
    ) -> Array:
        width = (high - low) / length
        return (x - low) / length + xp.log(-xp.expm1(-width) / width)

    @staticmethod
    def entropy_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return _log_width(xp, low, high)

    @staticmethod
    def kl_formula(
        xp: Namespace, low: Array, high: Array, other_low: Array, other_high: Array
    ) -> Array:
        below = _fraction(xp, other_low, low, low, high)
        margin = below + _fraction(xp, high, other_high, low, high)
        far = _log_width(xp, other_low, other_high) - _log_width(xp, low, high)
        inside = patched(xp, xp.log1p(margin), margin == math.inf, far)
        return patched(xp, inside, (low < other_low) | (other_high < high), math.inf)
