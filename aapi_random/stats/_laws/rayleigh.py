"""The Rayleigh distribution, by inversion."""

import math
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE, SCALE
from ..._formulas import Partials, patched
from ...special._logarithms import (
    exponential_quantile,
    lower_hazard_ratio,
    ratio_divergence,
    tail_of_exponential,
)
from ...special._saddle_point import log_quotient
from .._base.univariate import PositiveContinuous
from .._shared.location_scale import SCALE_SLOPE
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import constant, parameter


def _rayleigh(draws: Draws, scale: Array) -> Array:
    return draws.xp.sqrt(2 * draws.exponentials(0)) * scale


RAYLEIGH = Sampler("rayleigh", {"scale": SCALE}, _rayleigh, slopes=SCALE_SLOPE)


@public
def rayleigh(key: Key, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Rayleigh distribution.

    The density is ``x / scale**2 exp(-(x / scale)**2 / 2)`` for x > 0.

    Args:
        scale: The mode, non-negative.

    Example:
        >>> ar.rayleigh(ar.key(0), size=3).round(3)
        array([1.042, 1.179, 3.269])
    """
    return draw(RAYLEIGH, key, size, options, scale)


def _as_exponential(x: Array, scale: Array) -> Array:
    """``(x / scale)**2 / 2``, which is a standard exponential variable."""
    return 0.5 * (x / scale) * (x / scale)


class Rayleigh(PositiveContinuous):
    """The distribution with ``sf(x) = exp(-(x / scale)**2 / 2)`` for x >= 0.

    Args:
        scale: The mode, positive and finite.

    Example:
        >>> ar.stats.Rayleigh(2).logsf([2, 40])
        array([  -0.5, -200. ])
    """

    _name, _sampler = "rayleigh", RAYLEIGH
    _compiled = _float32 = ("logpdf",)
    domains = {"scale": POSITIVE}

    def __init__(self, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(scale, validate=validate)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, scale: Array) -> Array:
        return xp.log(x) - 2 * xp.log(scale) - _as_exponential(x, scale)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        t, in_x = _as_exponential(x, scale), 1 / x - x / scale / scale
        return {
            # For a subnormal scale, both terms may overflow.
            "x": lambda: patched(xp, in_x, xp.isnan(in_x), (1 - 2 * t) / x),
            "scale": lambda: 2 * (t - 1) / scale,
        }

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        return {"x": lambda: xp.where(x == 0, 1 / scale / scale, 0.0)}

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, scale: Array, upper: bool, log: bool) -> Array:
        log_t = 2 * log_quotient(xp, x, scale) - math.log(2)
        return tail_of_exponential(xp, _as_exponential(x, scale), upper, log, log_t)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, scale: Array, upper: bool) -> Array:
        if upper:
            return x / scale / scale
        return 2 * lower_hazard_ratio(xp, _as_exponential(x, scale)) / x

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, scale: Array, upper: bool) -> Array:
        return scale * xp.sqrt(2 * exponential_quantile(xp, q, upper))

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        return {"scale": lambda: x / scale}

    @staticmethod
    def mean_formula(xp: Namespace, scale: Array) -> Array:
        return math.sqrt(math.pi / 2) * scale

    @staticmethod
    def std_formula(xp: Namespace, scale: Array) -> Array:
        return math.sqrt(2 - math.pi / 2) * scale

    mode_formula = parameter(0)
    skewness_formula = constant(2 * math.sqrt(math.pi) * (math.pi - 3) / (4 - math.pi) ** 1.5)
    kurtosis_formula = constant(6 * math.pi / (4 - math.pi) - 16 / (4 - math.pi) ** 2)

    @staticmethod
    def entropy_formula(xp: Namespace, scale: Array) -> Array:
        return xp.log(scale) + (1 + (np.euler_gamma - math.log(2)) / 2)

    @staticmethod
    def kl_formula(xp: Namespace, scale: Array, other_scale: Array) -> Array:
        excess = (scale - other_scale) / other_scale
        return 2 * ratio_divergence(xp, scale, other_scale) + excess * excess
