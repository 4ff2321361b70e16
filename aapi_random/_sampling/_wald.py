"""The Wald distribution. Its two roots are mean / r and mean * r, in which nothing cancels.

Michael, Schucany and Haas, "Generating random variates using transformations with multiple roots"
(1976).
"""

from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import POSITIVE
from ._draw import draw
from ._draws import Draws
from ._normal import standard_normals
from ._sampler import Key, Options, Sampler, public


def _wald(draws: Draws, mean: Array, scale: Array) -> Array:
    xp, square = draws.xp, standard_normals(draws, 0) ** 2
    w = xp.minimum(mean / scale, draws.constant(draws.largest)) * (square / 2)
    r = 1 + w + xp.sqrt(w) * xp.sqrt(w + 2)
    # For a huge w, r is 2 w to rounding but may overflow.
    lesser = xp.where(w > 1 / draws.epsilon, scale / square, mean / r)
    return xp.where(draws.uniforms(1) * (1 + 1 / r) <= 1, lesser, mean * r)


WALD = Sampler("wald", {"mean": POSITIVE, "scale": POSITIVE}, _wald)


@public
def wald(
    key: Key, mean: Array, scale: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Wald or inverse Gaussian distribution.

    The density is ``sqrt(scale / (2 pi x**3)) exp(-scale (x - mean)**2 / (2 mean**2 x))`` for
    x > 0.
    """
    return draw(WALD, key, size, options, mean, scale)
