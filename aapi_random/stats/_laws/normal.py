"""The normal distribution.

Box and Muller, "A note on the generation of random normal deviates" (1958).
"""

import math
from typing import Any, Unpack

from ..._arrays import Array, Namespace
from ..._engine.options import PartOptions, with_positional
from ...special._logarithms import ratio_divergence
from ...special._normal import NORMAL_HAZARD, NORMAL_ISF, NORMAL_SF, normal_density, normal_tail
from ...special._saddle_point import normalised
from ...special._series import LOG_ROOT_TWO_PI
from .._base.hooks import Fractions
from .._base.traced_law import TracedLaw
from .._shared.location_scale import LocationScale, moved, moved_sampler, standardized
from .._shared.sampling import Draws, Key, Options, Size, Word, draw, public
from .._shared.summaries import constant, parameter


def standard_normals(draws: Draws, sub_draw: int) -> Array:
    """Takes one sub-draw."""
    xp = draws.xp

    def pair(radius_word: Word, angle_word: Word) -> tuple[Array, Array]:
        radius = xp.sqrt(-2 * xp.log(draws.open_unit(radius_word)))
        # Sine and cosine are taken near their zeros, where a rounded angle costs no precision.
        turns = draws.open_unit(angle_word)
        turns = turns - xp.round(turns)
        size = xp.abs(turns)
        sine = xp.sign(turns) * xp.sin(2 * math.pi * xp.minimum(size, 0.5 - size))
        return radius * xp.sin(2 * math.pi * (0.25 - size)), radius * sine

    return draws.paired(sub_draw, pair)


def normals(draws: Draws, loc: Array, scale: Array) -> Array:
    return moved(draws.xp, loc, scale, standard_normals(draws, 0))


NORMAL = moved_sampler("normal", normals)


@public
def standard_normal(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the normal distribution with mean 0 and variance 1.

    The density is ``exp(-x**2 / 2) / sqrt(2 pi)``. The tails reach 8.57 in float64, and 6.66 in
    float32 and the halves.

    Raises:
        TypeError: ``dtype`` is not a float.

    Example:
        >>> ar.standard_normal(ar.key(1), 3).round(2)
        array([-0.59, -1.05,  0.48])
    """
    return draw(NORMAL, key, size, with_positional(options, dtype, out), 0.0, 1.0)


@public
def normal(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the normal distribution.

    The density is ``exp(-((x - loc) / scale)**2 / 2) / (scale sqrt(2 pi))`` on the real line.

    Args:
        loc: The mean.
        scale: The standard deviation, 0 or more.

    Example:
        >>> ar.normal(ar.key(1), 10.0, 2.0, 3).round(2)
        array([ 8.82,  7.9 , 10.96])
    """
    return draw(NORMAL, key, size, options, loc, scale)


class Normal(LocationScale):
    """The normal distribution.

    The density is ``exp(-((x - loc) / scale)**2 / 2) / (scale sqrt(2 pi))`` on the real line.

    Args:
        loc: The mean, which is finite.
        scale: The standard deviation, positive and finite.

    Example:
        >>> print(ar.stats.Normal().logcdf([-70.0, 0.0]).round(3).tolist())
        [-2455.168, -0.693]
    """

    _name, _sampler, _has_request = "normal", NORMAL, True
    _kernels = {"tail": "special/normal_tail", "quantile": "special/normal_quantile"}
    _compiled = (
        "logpdf", "logpdf_vjp", "logpdf_slopes", "pdf", "cdf_vjp", "kl", "kl_vjp", "entropy_vjp"
    )  # fmt: skip
    _float32 = ("logpdf", "pdf", "cdf", "entropy", "kl")

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, loc: Array, scale: Array) -> Array:
        z = standardized(xp, x, loc, scale)
        return normalised(xp, -0.5 * z * z, -LOG_ROOT_TWO_PI - xp.log(scale))

    @staticmethod
    def _standard_score_formula(xp: Namespace, z: Array) -> Array:
        return -z

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, loc: Array, scale: Array) -> Fractions:
        z = standardized(xp, x, loc, scale)
        return {
            "x": lambda: (z, scale),
            "loc": lambda: (z, scale),
            "scale": lambda: ((z - 1) * (z + 1), scale),
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        return normal_tail(standardized(xp, x, loc, scale), upper, log)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool) -> Array:
        z = standardized(xp, x, loc, scale)
        return NORMAL_HAZARD(z if upper else -z) / scale

    @staticmethod
    def _standard_quantile_formula(xp: Namespace, q: Array, upper: bool) -> Array:
        return NORMAL_ISF(q) if upper else -NORMAL_ISF(q)

    @staticmethod
    def mean_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return loc

    @staticmethod
    def std_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return scale

    mode_formula = parameter(0)
    skewness_formula, kurtosis_formula = constant(0.0), constant(0.0)

    @staticmethod
    def entropy_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + (LOG_ROOT_TWO_PI + 0.5)

    @staticmethod
    def _log_mean_decay_formula(
        xp: Namespace, x: Array, length: Array, loc: Array, scale: Array
    ) -> Array:
        return standardized(xp, x, loc, length) + (scale / length) ** 2 / 2

    @staticmethod
    def _mean_distance_formula(xp: Namespace, x: Array, loc: Array, scale: Array) -> Array:
        z = (x - loc) / scale
        return (x - loc) * (1 - 2 * NORMAL_SF(z)) + 2 * scale * normal_density(xp, z)

    @staticmethod
    def _cross_entropy_formula(xp: Namespace, law: TracedLaw, loc: Array, scale: Array) -> Array:
        mean, std = law.evaluate("mean"), law.evaluate("std")
        z, ratio = (mean - loc) / scale, std / scale
        found = (z * z + ratio * ratio) / 2 + (xp.log(scale) + LOG_ROOT_TWO_PI)
        # The mean's rounding must be small beside the result.
        found = xp.where((abs(mean) / scale) * (abs(z) + 1e-6) < 1e3 * (z * z + 1), found, math.nan)
        return xp.where(std < math.inf, found, math.inf)

    @staticmethod
    def kl_formula(
        xp: Namespace, loc: Array, scale: Array, other_loc: Array, other_scale: Array
    ) -> Array:
        shift = standardized(xp, loc, other_loc, other_scale)
        excess = (scale - other_scale) / other_scale
        squares = 0.5 * excess * excess + 0.5 * shift * shift
        return ratio_divergence(xp, scale, other_scale) + squares
