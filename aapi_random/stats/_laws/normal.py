"""The normal distribution.

Box and Muller, "A note on the generation of random normal deviates" (1958).
"""

import math
from types import MappingProxyType
from typing import Any, Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, PartOptions, public, with_positional
from ..._engine.plans import draw
from ..._engine.rules import FINITE, POSITIVE
from ..._formulas.formula import Partials
from ..._random.draws import Draws, Word
from ..._random.sampler import Sampler
from ...special._logarithms import ratio_divergence
from ...special._normal import NORMAL_HAZARD, NORMAL_ISF, normal_tail
from ...special._series import LOG_ROOT_TWO_PI
from .._base.density import Curvatures, Density, Scores, SteepScores
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import LOCATION_AND_SCALE, LOCATION_AND_SCALE_SLOPES, moved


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


NORMAL = Sampler("normal", LOCATION_AND_SCALE, normals, slopes=LOCATION_AND_SCALE_SLOPES)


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

    Returns:
        Floats of the shape ``size``.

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
        scale: The standard deviation, which may be 0.

    Returns:
        Floats, with gradients in both parameters.

    Raises:
        ValueError: ``scale`` is negative, or a parameter is NaN.

    Example:
        >>> ar.normal(ar.key(1), 10.0, 2.0, 3).round(2)
        array([ 8.82,  7.9 , 10.96])
    """
    return draw(NORMAL, key, size, options, loc, scale)


class NormalDensity(Density):
    name = "normal"
    is_fused = True
    intervals = MappingProxyType({"loc": FINITE, "scale": POSITIVE})
    kernels = MappingProxyType(
        {"tail": "special/normal_tail", "quantile": "special/normal_quantile"}
    )

    def support(self) -> tuple[Array, Array]:
        return -math.inf, math.inf

    def _standardised(self) -> Array:
        """``(x - loc) / scale``, in a unit that keeps the difference finite where it matters."""
        xp, (loc, scale) = self.xp, self.parameters
        unit = xp.where(scale > 1, 0.125, xp.ones_like(scale))
        return (self.x * unit - loc * unit) / (scale * unit)

    def log_density(self) -> Array:
        z = self._standardised()
        return -0.5 * z * z - (self.xp.log(self.parameters[1]) + LOG_ROOT_TWO_PI)

    def scores(self) -> Scores:
        xp, z, scale = self.xp, self._standardised(), self.parameters[1]
        return {
            "x": lambda: -z / scale,
            "loc": lambda: z / scale,
            "scale": lambda: xp.where(
                scale < 1, (z - 1) * (z + 1) / scale, (z - 1) / scale * (z + 1)
            ),
        }

    def curvatures(self) -> Curvatures:
        z, scale = self._standardised(), self.parameters[1]
        return {
            ("x", "x"): lambda: -1 / scale / scale,
            ("x", "loc"): lambda: 1 / scale / scale,
            ("x", "scale"): lambda: 2 * z / scale / scale,
            ("loc", "loc"): lambda: -1 / scale / scale,
            ("loc", "scale"): lambda: -2 * z / scale / scale,
            ("scale", "scale"): lambda: (1 - 3 * z * z) / scale / scale,
        }

    def steep_scores(self) -> SteepScores:
        z, scale = self._standardised(), self.parameters[1]
        return {
            "x": lambda: (z, scale),
            "loc": lambda: (z, scale),
            "scale": lambda: ((z - 1) * (z + 1), scale),
        }

    def tail(self, upper: bool, log: bool) -> Array:
        return normal_tail(self._standardised(), upper, log)

    def hazard(self, upper: bool) -> Array:
        z = self._standardised()
        return NORMAL_HAZARD(z if upper else -z) / self.parameters[1]

    def velocities(self) -> Partials:
        return {"loc": lambda: 1.0, "scale": self._standardised}

    def quantile(self, q: Array, upper: bool) -> Array:
        xp, (loc, scale), z = self.xp, self.parameters, NORMAL_ISF(q)
        unit = xp.where(scale > 1, 0.125, xp.ones_like(scale))
        return (loc * unit + scale * unit * (z if upper else -z)) / unit

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return self.parameters[1] ** 2

    def standard_deviation(self) -> Array:
        return self.parameters[1]

    def entropy(self) -> Array:
        return self.xp.log(self.parameters[1]) + (LOG_ROOT_TWO_PI + 0.5)

    def kl(self, other: Law) -> Array:
        return normal_divergence(self, other)


def normal_divergence(first: Law, second: Law) -> Array:
    """Of two laws whose parameters are a normal's mean and standard deviation."""
    (loc, scale), (other_loc, other_scale) = first.parameters, second.parameters
    shift, excess = (loc / 2 - other_loc / 2) / other_scale, (scale - other_scale) / other_scale
    return (
        ratio_divergence(first.xp, scale, other_scale) + 0.5 * excess * excess + 2 * shift * shift
    )


class Normal(ContinuousDistribution):
    """The normal distribution.

    The density is ``exp(-((x - loc) / scale)**2 / 2) / (scale sqrt(2 pi))`` on the real line.

    Args:
        loc: The mean.
        scale: The standard deviation.

    Raises:
        ValueError: ``scale`` is not positive, or a parameter is not finite.

    Example:
        >>> print(ar.stats.Normal().logcdf([-70.0, 0.0]).round(3).tolist())
        [-2455.168, -0.693]
    """

    _densities = (NormalDensity,)

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(NormalDensity, validate, loc, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        loc, scale = self._parameters
        return normal(rng, loc, scale, size, **options)
