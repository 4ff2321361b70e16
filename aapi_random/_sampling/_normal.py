"""The normal and log-normal distributions.

Box and Muller, "A note on the generation of random normal deviates" (1958).
"""

import math
from typing import Any, Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NOT_NAN, SCALE
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, Options, PartOptions, Sampler, public, with_positional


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


def _normal(draws: Draws, loc: Array, scale: Array) -> Array:
    return loc + scale * standard_normals(draws, 0)


LOCATION_AND_SCALE = {"loc": NOT_NAN, "scale": SCALE}
NORMAL = Sampler("normal", LOCATION_AND_SCALE, _normal)
LOGNORMAL = Sampler(
    "lognormal",
    {"mean": NOT_NAN, "sigma": SCALE},
    lambda draws, mean, sigma: draws.xp.exp(_normal(draws, mean, sigma)),
)


@public
def standard_normal(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the normal distribution with mean 0 and variance 1.

    The tails reach 8.57 in float64, and 6.66 in float32 and the halves.
    """
    return draw(NORMAL, key, size, with_positional(options, dtype, out), 0.0, 1.0)


@public
def normal(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the normal distribution with mean ``loc`` and standard deviation ``scale``.

    The density is ``exp(-((x - loc) / scale)**2 / 2) / (scale sqrt(2 pi))`` on the real line.
    """
    return draw(NORMAL, key, size, options, loc, scale)


@public
def lognormal(
    key: Key, mean: Array = 0.0, sigma: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the log-normal distribution, whose logarithm is ``normal(mean, sigma)``.

    The density is ``exp(-((log(x) - mean) / sigma)**2 / 2) / (x sigma sqrt(2 pi))`` for x > 0.
    """
    return draw(LOGNORMAL, key, size, options, mean, sigma)
