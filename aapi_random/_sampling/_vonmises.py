"""The von Mises distribution, by the rejection that kernels/samplers/vonmises.h explains."""

import math
from collections.abc import Sequence
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import FINITE, NON_NEGATIVE
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, Options, Sampler, public


def _attempt(draws: Draws, block: Sequence[Word], kappa: Array) -> tuple[Array, Array]:
    xp = draws.xp
    touch = xp.minimum(1 / xp.sqrt(xp.abs(kappa)), draws.constant(0.8))
    slope = xp.maximum(kappa * xp.sin(touch), draws.constant(draws.epsilon / 16))

    def gap(angle: Array) -> Array:
        sine = xp.sin(angle / 2)
        return slope * angle - 2 * (kappa * sine) * sine

    angle = -xp.log1p(xp.expm1(-math.pi * slope) * draws.open_unit(block[0])) / slope
    angle = xp.minimum(angle, draws.constant(math.pi))
    largest_gap = xp.maximum(gap(touch), slope * math.pi - 2 * kappa)
    accepted = largest_gap - gap(angle) <= -xp.log(draws.open_unit(block[1]))
    return draws.with_random_sign(angle, block[0]), accepted


def _vonmises(draws: Draws, mu: Array, kappa: Array) -> Array:
    xp, pi = draws.xp, draws.constant(math.pi)

    def wrapped(angle: Array) -> Array:
        turns = xp.floor(angle * (0.5 / pi) + 0.5)
        return xp.minimum(xp.maximum(angle - turns * (2 * pi), -pi), pi)

    return wrapped(wrapped(mu) + draws.reject(0, _attempt, kappa))


VONMISES = Sampler("vonmises", {"mu": FINITE, "kappa": NON_NEGATIVE}, _vonmises)


@public
def vonmises(
    key: Key, mu: Array, kappa: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw angles from the von Mises distribution.

    The density is ``exp(kappa cos(x - mu)) / (2 pi I0(kappa))`` on [-pi, pi].
    """
    return draw(VONMISES, key, size, options, mu, kappa)
