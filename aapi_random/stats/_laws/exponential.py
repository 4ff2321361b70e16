"""The exponential distribution, by inversion."""

import math
from typing import Any, Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.options import PartOptions, with_positional
from ..._engine.rules import POSITIVE, SCALE
from ..._formulas import Partials, lift, patched
from ...special._logarithms import (
    exponential_quantile,
    log_ratio,
    lower_hazard_ratio,
    ratio_divergence,
    tail_of_exponential,
)
from ...special._saddle_point import normalised
from .._base.hooks import Fractions
from .._base.traced_law import TracedLaw
from .._base.univariate import PositiveContinuous
from .._shared.location_scale import SCALE_SLOPE
from .._shared.rates import scale_of_rate, scale_or_rate
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import constant


def _exponential(draws: Draws, scale: Array) -> Array:
    xp = draws.xp
    return xp.maximum(draws.exponentials(0) * scale, xp.nextafter(xp.zeros_like(scale), scale))


EXPONENTIAL = Sampler(
    "exponential", {"scale": SCALE}, _exponential, narrowing="nonzero", slopes=SCALE_SLOPE
)


@public
def standard_exponential(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    method: str = "zig",
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the exponential distribution with density ``exp(-x)`` for x > 0.

    Args:
        method: As in NumPy, "zig" or "inv". Both draw by inversion.

    Raises:
        ValueError: ``size`` is negative, or does not match ``out``.

    Example:
        >>> ar.standard_exponential(ar.key(0), size=3).round(3)
        array([0.543, 0.695, 5.343])
    """
    if method not in ("zig", "inv"):
        raise ValueError(f"method must be 'zig' or 'inv', got {method!r}")
    return draw(EXPONENTIAL, key, size, with_positional(options, dtype, out), 1.0)


@public
def exponential(
    key: Key, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the exponential distribution with mean ``scale``.

    The density is ``exp(-x / scale) / scale`` for x > 0. Only a scale of 0 gives 0.

    Args:
        scale: The mean, non-negative.

    Example:
        >>> ar.exponential(ar.key(0), 2.0, size=3).round(3)
        array([ 1.085,  1.391, 10.685])
    """
    return draw(EXPONENTIAL, key, size, options, scale)


class Exponential(PositiveContinuous):
    """The density ``exp(-x / scale) / scale`` for x >= 0.

    Args:
        scale: The mean, positive and finite. The default is 1.
        rate: ``1 / scale``, in its place. Gradients are in the one that was given.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.
        TypeError: Both ``scale`` and ``rate`` were given.

    Example:
        >>> ar.stats.Exponential(rate=2).logsf([1, 500])
        array([   -2., -1000.])
    """

    _name, _sampler, _has_request = "exponential", EXPONENTIAL, True
    domains = {"scale": POSITIVE}
    _compiled = ("logpdf", "logpdf_vjp", "logpdf_slopes", "cdf_slopes")
    _float32 = ("logpdf", "cdf", "entropy", "kl")

    def __init__(self, scale: Array = None, *, rate: Array = None, validate: bool = True) -> None:
        if rate is not None:
            self._law = _ExponentialByRate
        super().__init__(scale_or_rate(scale, rate), validate=validate)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        (given,) = self._parameters
        scale = scale_of_rate(given) if self._law is _ExponentialByRate else given
        return exponential(rng, scale, size, **options)

    @staticmethod
    def _scale_and_rate(xp: Namespace, scale: Array) -> tuple[Array, Array]:
        """The scale as a fraction, so that no reciprocal of a rate is rounded or overflows."""
        return scale, lift(1.0)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, scale: Array) -> Array:
        return normalised(xp, -x / scale, -xp.log(scale))

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        return {"x": lambda: -1 / scale, "scale": lambda: (x / scale - 1) / scale}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, scale: Array) -> Fractions:
        return {"x": lambda: (xp.ones_like(scale), scale), "scale": lambda: (x / scale - 1, scale)}

    @classmethod
    def _tail_formula(cls, xp: Namespace, x: Array, given: Array, upper: bool, log: bool) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        log_t = xp.log(x) + log_ratio(xp, rate, scale)
        return tail_of_exponential(xp, x * rate / scale, upper, log, log_t)

    @classmethod
    def _hazard_formula(cls, xp: Namespace, x: Array, given: Array, upper: bool) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        return rate / scale if upper else lower_hazard_ratio(xp, x * rate / scale) / x

    @classmethod
    def _quantile_formula(cls, xp: Namespace, q: Array, given: Array, upper: bool) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        return exponential_quantile(xp, q, upper) * scale / rate

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, given: Array) -> Partials:
        return {"scale": lambda: x / given, "rate": lambda: -x / given}

    @classmethod
    def mean_formula(cls, xp: Namespace, given: Array) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        return scale / rate

    std_formula = mean_formula

    mode_formula = constant(0.0)
    skewness_formula, kurtosis_formula = constant(2.0), constant(6.0)

    @staticmethod
    def entropy_formula(xp: Namespace, scale: Array) -> Array:
        return 1 + xp.log(scale)

    @classmethod
    def _log_mean_decay_formula(cls, xp: Namespace, x: Array, length: Array, given: Array) -> Array:
        return x / length - xp.log1p(cls.mean_formula(xp, given) / length)

    @staticmethod
    def _log_gap_formula(xp: Namespace, given: Array) -> Array:
        return np.euler_gamma

    @classmethod
    def _cross_entropy_formula(cls, xp: Namespace, law: TracedLaw, given: Array) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        found = law.evaluate("mean") * rate / scale + xp.log(scale) - xp.log(rate)
        return xp.where(law.support()[0] < 0, math.inf, found)

    @classmethod
    def _mixed_kl_formula(
        cls, xp: Namespace, other: "type[Exponential]", given: Array, other_given: Array
    ) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        other_scale, other_rate = other._scale_and_rate(xp, other_given)
        found = ratio_divergence(xp, scale * other_rate, rate * other_scale)
        if other is cls:
            return found
        # The product of a scale and a rate may leave the floats.
        far = log_ratio(xp, other_scale, scale) + log_ratio(xp, rate, other_rate)
        return patched(xp, found, far > 50, far - 1)


class _ExponentialByRate(Exponential):
    _label, _has_request = "exponential_by_rate", True
    domains = {"rate": POSITIVE}

    @staticmethod
    def _scale_and_rate(xp: Namespace, rate: Array) -> tuple[Array, Array]:
        return lift(1.0), rate

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, rate: Array) -> Array:
        return normalised(xp, x * -rate, xp.log(rate))

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, rate: Array) -> Partials:
        return {"x": lambda: -rate, "rate": lambda: 1 / rate - x}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, rate: Array) -> Fractions:
        return {"rate": lambda: (1 - x * rate, rate)}

    @staticmethod
    def _log_tail_gradient_formula(xp: Namespace, x: Array, rate: Array, upper: bool) -> Partials:
        """The velocity ``-x / rate`` may underflow where the hazard would bring it back."""
        return {"rate": lambda: -x if upper else lower_hazard_ratio(xp, x * rate) / rate}

    @staticmethod
    def entropy_formula(xp: Namespace, rate: Array) -> Array:
        return 1 - xp.log(rate)
