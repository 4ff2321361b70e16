"""The log-normal distribution."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.operation import Slope
from ..._engine.rules import FINITE, NOT_NAN, POSITIVE, SCALE
from ..._formulas import Partials, patched
from ...special._logarithms import times_log
from ...special._normal import LOG2_HIGH, LOG2_LOW, NORMAL_HAZARD, NORMAL_ISF, normal_tail
from ...special._saddle_point import is_regular
from ...special._series import LOG_ROOT_TWO_PI
from .._base.univariate import PositiveContinuous
from .._shared.sampling import Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, shape_formulas
from .normal import Normal, normals

LOGNORMAL = Sampler(
    "lognormal",
    {"mean": NOT_NAN, "sigma": SCALE},
    lambda draws, mean, sigma: draws.xp.exp(normals(draws, mean, sigma)),
    # A draw with a small sigma has lost its normal in rounding, so that comes from the key.
    slopes={
        "mean": Slope(0.0, lambda z: 1.0, is_relative=True),
        "sigma": Slope(1.0, lambda z: z, is_relative=True),
    },
)


@public
def lognormal(
    key: Key, mean: Array = 0.0, sigma: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the log-normal distribution, whose logarithm is ``normal(mean, sigma)``.

    The density is ``exp(-((log(x) - mean) / sigma)**2 / 2) / (x sigma sqrt(2 pi))`` for x > 0.

    Args:
        mean: The logarithm's mean.
        sigma: The logarithm's standard deviation, 0 or more.

    Example:
        >>> ar.lognormal(ar.key(1), 0.0, 1.0, 3).round(2)
        array([0.56, 0.35, 1.62])
    """
    return draw(LOGNORMAL, key, size, options, mean, sigma)


def _logarithms(xp: Namespace, x: Array, mean: Array, sigma: Array) -> tuple[Array, Array]:
    """``(log(x) - mean) / sigma`` and ``log(x)``.

    A narrow law would magnify the logarithm's rounding, so a power of 2 near its median is taken
    out of x first.
    """
    if xp.has_spare_digits:
        return (xp.log(x) - mean) / sigma, xp.log(x)
    is_narrow = xp.abs(mean) > 16 * sigma
    power = xp.round(mean / math.log(2))
    power = xp.where(xp.abs(power) < math.log2(xp.finfo(x.dtype).max) - 2, power, 0.0)
    # The mask keeps XLA from adding the two parts of log 2 first.
    rest = xp.where(power == 0, mean, mean - power * LOG2_HIGH) - power * LOG2_LOW
    rest = patched(xp, mean, is_narrow, rest)
    shift = patched(xp, 0.0, is_narrow, power * math.log(2))
    scaled = x * patched(xp, 1.0, is_narrow, 2.0**-power)
    guarded = xp.where(is_regular(xp, scaled), xp.log(scaled), xp.log(x) - shift)
    log_scaled = patched(xp, xp.log(scaled), is_narrow, guarded)
    return (log_scaled - rest) / sigma, log_scaled + shift


def _shape_moments(xp: Namespace, mean: Array, sigma: Array) -> ShapeMoments:
    excess = xp.expm1(sigma * sigma)
    root = patched(xp, xp.sqrt(excess), sigma < 1e-8, sigma)
    return (excess + 3) * root, excess * (16 + excess * (15 + excess * (6 + excess)))


class LogNormal(PositiveContinuous):
    """The distribution whose logarithm is ``Normal(mean, sigma)``.

    The density is ``exp(-z**2 / 2) / (x sigma sqrt(2 pi))`` for x > 0, with
    ``z = (log(x) - mean) / sigma``. Unless ``mean`` is 0, the rounding of log x adds a relative
    error of up to ``1e-16 max(abs(z), 1) / sigma`` to the density and the tails, or with 1e-7 on
    a device without float64. The rounding of x itself does as much.

    Args:
        mean: The logarithm's mean, which is finite.
        sigma: The logarithm's standard deviation, positive and finite.

    Example:
        >>> print(ar.stats.LogNormal(0.0, 0.25).logsf(1e9).round(3))
        -3440.967
    """

    _name, _sampler = "lognormal", LOGNORMAL
    domains = {"mean": FINITE, "sigma": POSITIVE}
    _compiled = ("logpdf", "logpdf_vjp")
    _float32 = ("entropy", "kl")

    def __init__(self, mean: Array = 0.0, sigma: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(mean, sigma, validate=validate)

    @staticmethod
    def _in_support_formula(xp: Namespace, x: Array, mean: Array, sigma: Array) -> Array:
        return (x > 0) & (x < math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, mean: Array, sigma: Array) -> Array:
        z, log_x = _logarithms(xp, x, mean, sigma)
        return (-LOG_ROOT_TWO_PI - xp.log(sigma) - log_x) - 0.5 * z * z

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, mean: Array, sigma: Array) -> Partials:
        z, _ = _logarithms(xp, x, mean, sigma)
        return {
            "x": lambda: -(1 + z / sigma) / x,
            "mean": lambda: z / sigma,
            "sigma": lambda: (z - 1) * (z + 1) / sigma,
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, mean: Array, sigma: Array, upper: bool, log: bool
    ) -> Array:
        return normal_tail(_logarithms(xp, x, mean, sigma)[0], upper, log)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, mean: Array, sigma: Array, upper: bool) -> Array:
        z, _ = _logarithms(xp, x, mean, sigma)
        return NORMAL_HAZARD(z if upper else -z) / sigma / x

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, mean: Array, sigma: Array, upper: bool
    ) -> Partials:
        z, _ = _logarithms(xp, x, mean, sigma)
        in_mean = (NORMAL_HAZARD(z) if upper else -NORMAL_HAZARD(-z)) / sigma
        return {"mean": lambda: in_mean, "sigma": lambda: times_log(xp, in_mean, z)}

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, mean: Array, sigma: Array, upper: bool) -> Array:
        return xp.exp(mean + (sigma if upper else -sigma) * NORMAL_ISF(q))

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, mean: Array, sigma: Array) -> Partials:
        z, _ = _logarithms(xp, x, mean, sigma)
        return {"mean": lambda: x, "sigma": lambda: patched(xp, x * z, x == 0, 0.0)}

    @staticmethod
    def mean_formula(xp: Namespace, mean: Array, sigma: Array) -> Array:
        return xp.exp(mean + 0.5 * sigma * sigma)

    @staticmethod
    def std_formula(xp: Namespace, mean: Array, sigma: Array) -> Array:
        square = sigma * sigma
        factor = patched(xp, xp.sqrt(-xp.expm1(-square)), sigma < 1e-8, sigma)
        root = xp.exp(0.5 * (mean + square))
        return root * factor * root

    @staticmethod
    def mode_formula(xp: Namespace, mean: Array, sigma: Array) -> Array:
        return xp.exp(xp.fma(-sigma, sigma, mean))

    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def entropy_formula(xp: Namespace, mean: Array, sigma: Array) -> Array:
        return mean + Normal.entropy_formula(xp, mean, sigma)

    kl_formula = staticmethod(Normal.kl_formula)
