"""The Wald distribution. Its two roots are mean / r and mean * r, in which nothing cancels.

Michael, Schucany and Haas, "Generating random variates using transformations with multiple roots"
(1976).
"""

from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from .._base.univariate import ContinuousDistribution
from .normal import standard_normals
from .wald_density import WaldDensity


def _wald(draws: Draws, mean: Array, scale: Array) -> Array:
    xp, square = draws.xp, standard_normals(draws, 0) ** 2
    w = xp.minimum(mean / scale, draws.constant(draws.largest)) * (square / 2)
    r = 1 + w + xp.sqrt(w) * xp.sqrt(w + 2)
    # For a huge w, r is 2 w to rounding but may overflow.
    lesser = xp.where(w > 1 / draws.epsilon, scale / square, mean / r)
    return xp.where(draws.uniforms(1) * (1 + 1 / r) <= 1, lesser, mean * r)


WALD = Sampler("wald", WaldDensity.intervals, _wald, velocities=WaldDensity.of_draws())


@public
def wald(
    key: Key, mean: Array, scale: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Wald or inverse Gaussian distribution.

    The density is ``sqrt(scale / (2 pi x**3)) exp(-scale (x - mean)**2 / (2 mean**2 x))`` for
    x > 0.

    Args:
        mean: The expectation.
        scale: Often called the shape. The variance is ``mean**3 / scale``.

    Returns:
        Floats, with gradients in both parameters at a fixed probability.

    Raises:
        ValueError: A parameter is not positive and finite.

    Example:
        >>> ar.wald(ar.key(1), 1.0, 4.0, 3).round(2)
        array([0.75, 0.6 , 1.27])
    """
    return draw(WALD, key, size, options, mean, scale)


class Wald(ContinuousDistribution):
    """The Wald or inverse Gaussian distribution.

    The density is ``sqrt(scale / (2 pi x**3)) exp(-scale (x - mean)**2 / (2 mean**2 x))`` for
    x > 0.

    Args:
        mean: The expectation.
        scale: Often called the shape. The variance is ``mean**3 / scale``.

    Raises:
        ValueError: A parameter is not positive and finite.

    Example:
        >>> print(ar.stats.Wald(1.0, 4.0).cdf([0.5, 1.0, 2.0]).round(4))
        [0.1116 0.5944 0.9543]
    """

    _densities = (WaldDensity,)

    def __init__(self, mean: Array, scale: Array, *, validate: bool = True) -> None:
        super().__init__(WaldDensity, validate, mean, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        mean, scale = self._parameters
        return wald(rng, mean, scale, size, **options)
