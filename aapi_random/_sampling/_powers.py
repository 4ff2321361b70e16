"""Distributions that are powers of a uniform or an exponential draw."""

from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NON_NEGATIVE, POSITIVE, SCALE
from ._draw import draw
from ._draws import Draws
from ._sampler import Key, Options, Sampler, public


def _pareto(draws: Draws, a: Array) -> Array:
    return draws.xp.expm1(draws.exponentials(0) / a)


def _power(draws: Draws, a: Array) -> Array:
    return draws.xp.exp(-draws.exponentials(0) / a)


def _weibull(draws: Draws, a: Array) -> Array:
    xp = draws.xp
    return xp.where(a > 0, xp.exp(xp.log(draws.exponentials(0)) / a), draws.constant(0.0))


def _rayleigh(draws: Draws, scale: Array) -> Array:
    return draws.xp.sqrt(2 * draws.exponentials(0)) * scale


PARETO = Sampler("pareto", {"a": POSITIVE}, _pareto)
POWER = Sampler("power", {"a": POSITIVE}, _power)
WEIBULL = Sampler("weibull", {"a": NON_NEGATIVE}, _weibull)
RAYLEIGH = Sampler("rayleigh", {"scale": SCALE}, _rayleigh)


@public
def pareto(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Pareto II or Lomax distribution.

    The density is ``a / (1 + x)**(a + 1)`` for x > 0.
    """
    return draw(PARETO, key, size, options, a)


@public
def power(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the power distribution.

    The density is ``a x**(a - 1)`` for 0 < x < 1.
    """
    return draw(POWER, key, size, options, a)


@public
def weibull(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Weibull distribution with scale 1.

    The density is ``a x**(a - 1) exp(-x**a)`` for x > 0. As in NumPy, ``a = 0`` gives 0.
    """
    return draw(WEIBULL, key, size, options, a)


@public
def rayleigh(key: Key, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Rayleigh distribution.

    The density is ``x / scale**2 exp(-(x / scale)**2 / 2)`` for x > 0.
    """
    return draw(RAYLEIGH, key, size, options, scale)
