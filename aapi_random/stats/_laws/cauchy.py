"""The Cauchy distribution, by inversion."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._formulas import Partials, patched
from ...special._logarithms import log_ratio
from .._shared.location_scale import (
    HeavyTailed,
    log_distance,
    placed,
    standardized,
    with_location_and_scale,
)
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import constant, parameter


def _cauchy(draws: Draws) -> Array:
    xp, word = draws.xp, draws.words(0)
    angle = draws.open_unit(word) / 2
    return draws.with_random_sign(xp.sin(math.pi * (0.5 - angle)) / xp.sin(math.pi * angle), word)


STANDARD_CAUCHY = Sampler("standard_cauchy", {}, _cauchy)


@public
def standard_cauchy(key: Key, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Cauchy distribution.

    The density is ``1 / (pi (1 + x**2))`` on the real line.

    Raises:
        ValueError: ``size`` is negative, or does not match ``out``.

    Example:
        >>> ar.standard_cauchy(ar.key(0), size=3).round(3)
        array([  -0.773,    1.003, -133.074])
    """
    return draw(STANDARD_CAUCHY, key, size, options)


class Cauchy(HeavyTailed):
    """The density ``1 / (pi scale (1 + z**2))``, with ``z = (x - loc) / scale``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.Cauchy().ppf([0.25, 0.75]).round(4)
        array([-1.,  1.])
    """

    _name, _sampler = "cauchy", with_location_and_scale(STANDARD_CAUCHY)
    _compiled = ("logpdf",)
    _float32 = ("logpdf", "cdf", "entropy", "kl")

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, loc: Array, scale: Array) -> Array:
        z, far = standardized(xp, x, loc, scale), 2 * log_distance(xp, x, loc, scale)
        logarithm = patched(xp, xp.log(1 + z * z), xp.abs(z) > 1e15, far)
        return -(xp.log(scale) + math.log(math.pi)) - logarithm

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, loc: Array, scale: Array) -> Partials:
        z = standardized(xp, x, loc, scale)
        is_far = xp.abs(z) > 1e15
        in_loc = patched(xp, 2 * z / (1 + z * z) / scale, is_far, 2 / (x - loc))
        in_scale = patched(xp, (z - 1) * (z + 1) / (1 + z * z), is_far, 1.0) / scale
        return {"x": lambda: -in_loc, "loc": lambda: in_loc, "scale": lambda: in_scale}

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        z = standardized(xp, x, loc, scale) * (1 if upper else -1)
        log_far = -log_distance(xp, x, loc, scale) - math.log(math.pi)

        def beyond(z: Array) -> Array:
            near = xp.atan2(xp.ones_like(z), z) / math.pi
            return patched(xp, near, z == math.inf, xp.exp(log_far))

        if not log:
            return beyond(z)
        lesser = beyond(xp.abs(z))
        return patched(xp, xp.where(z < 0, xp.log1p(-lesser), xp.log(lesser)), z > 1e15, log_far)

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, loc: Array, scale: Array, upper: bool) -> Array:
        lesser = xp.minimum(q, 1 - q)
        far = xp.copysign(1 / xp.tan(math.pi * lesser), q - 0.5)
        z = xp.where(lesser < 0.25, far, xp.tan(math.pi * (q - 0.5)))

        def offset(scale: Array) -> Array:
            """At a subnormal level, z is -1 / (pi q), which may overflow."""
            extreme = -xp.exp(log_ratio(xp, scale, q) - math.log(math.pi))
            found = patched(xp, scale * z, q < xp.finfo(q.dtype).smallest_normal, extreme)
            return -found if upper else found

        return placed(xp, loc, scale, offset)

    @staticmethod
    def mean_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return math.nan

    var_formula = mean_formula

    mode_formula = parameter(0)
    skewness_formula, kurtosis_formula = constant(math.nan), constant(math.nan)

    @staticmethod
    def entropy_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + math.log(4 * math.pi)

    @staticmethod
    def kl_formula(
        xp: Namespace, loc: Array, scale: Array, other_loc: Array, other_scale: Array
    ) -> Array:
        """The closed form is that of Chyzak and Nielsen (2019)."""
        unit, change = xp.sqrt(scale) * xp.sqrt(other_scale), scale - other_scale
        square = (standardized(xp, loc, other_loc, unit) ** 2 + (change / unit) ** 2) / 4
        far = 2 * (log_ratio(xp, xp.hypot(loc / 4 - other_loc / 4, change / 4), unit) + math.log(2))
        return patched(xp, xp.log1p(square), square >= 1e30, far)
