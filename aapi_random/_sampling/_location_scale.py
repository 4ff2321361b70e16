"""Location and scale families that are drawn by inversion."""

import math
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from ._draw import draw
from ._draws import Draws
from ._normal import LOCATION_AND_SCALE
from ._sampler import Key, Options, Sampler, public


def _laplace(draws: Draws, loc: Array, scale: Array) -> Array:
    word = draws.words(0)
    return loc + scale * draws.with_random_sign(-draws.xp.log(draws.open_unit(word)), word)


def _logistic(draws: Draws, loc: Array, scale: Array) -> Array:
    word = draws.words(0)
    tail = draws.open_unit(word)
    return loc + scale * draws.with_random_sign(draws.xp.log1p(2 * (1 - tail) / tail), word)


def _gumbel(draws: Draws, loc: Array, scale: Array) -> Array:
    return loc - scale * draws.xp.log(draws.exponentials(0))


def _cauchy(draws: Draws) -> Array:
    xp, word = draws.xp, draws.words(0)
    angle = draws.open_unit(word) / 2
    return draws.with_random_sign(xp.sin(math.pi * (0.5 - angle)) / xp.sin(math.pi * angle), word)


LAPLACE = Sampler("laplace", LOCATION_AND_SCALE, _laplace)
LOGISTIC = Sampler("logistic", LOCATION_AND_SCALE, _logistic)
GUMBEL = Sampler("gumbel", LOCATION_AND_SCALE, _gumbel)
STANDARD_CAUCHY = Sampler("standard_cauchy", {}, _cauchy)


@public
def laplace(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Laplace or double exponential distribution.

    The density is ``exp(-abs(x - loc) / scale) / (2 scale)`` on the real line.
    """
    return draw(LAPLACE, key, size, options, loc, scale)


@public
def logistic(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the logistic distribution.

    With ``z = (x - loc) / scale``, the density is ``exp(-z) / (scale (1 + exp(-z))**2)`` on the
    real line.
    """
    return draw(LOGISTIC, key, size, options, loc, scale)


@public
def gumbel(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Gumbel distribution of maxima.

    With ``z = (x - loc) / scale``, the density is ``exp(-z - exp(-z)) / scale`` on the real line.
    """
    return draw(GUMBEL, key, size, options, loc, scale)


@public
def standard_cauchy(key: Key, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Cauchy distribution.

    The density is ``1 / (pi (1 + x**2))`` on the real line.
    """
    return draw(STANDARD_CAUCHY, key, size, options)
