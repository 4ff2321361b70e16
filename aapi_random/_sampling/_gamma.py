"""The gamma distribution. kernels/samplers/gamma.h derives the form of the test used here.

Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NON_NEGATIVE, SCALE
from .._special import log_minus_excess
from ._draw import draw
from ._draws import Draws, Word
from ._normal import standard_normals
from ._sampler import Key, Options, PartOptions, Sampler, public, with_positional

GAMMA_SUB_DRAWS = 4


def _try(draws: Draws, normal: Array, test: Array, d: Array) -> tuple[Array, Array]:
    xp = draws.xp
    u = draws.open_unit((xp.zeros_like(test), test) if draws.is_double else (test,))
    y = normal / (3 * xp.sqrt(d))
    t = 1 + y
    remainder = log_minus_excess(xp, t, y) + y * y * (0.5 - y / 3)
    accepted = (y > -1) & (xp.log(u) < 3 * remainder * d)
    return xp.where(y > -0.25, d + d * y * (3 + y * (3 + y)), d * t * t * t), accepted


def _attempt(draws: Draws, block: Sequence[Word], d: Array) -> tuple[Array, Array]:
    xp = draws.xp
    if draws.is_double:
        # The radius takes 52 of the block's bits, the angle 44 and the test 32.
        radius_word, (test, angle_high) = block
        angle_word: Word = (radius_word[0] << 20, angle_high)
    else:
        radius_word, angle_word, (test,), _ = block
    radius = xp.sqrt(-2 * xp.log(draws.open_unit(radius_word)))
    return _try(draws, radius * xp.sin(math.pi * (draws.open_unit(angle_word) - 0.5)), test, d)


def _marsaglia_tsang(draws: Draws, sub_draw: int, d: Array) -> Array:
    """Gamma(d + 1/3). The first try takes packed words, and only retries take whole blocks."""
    (test,) = draws.words(sub_draw + 1, wide=False)
    value, accepted = _try(draws, standard_normals(draws, sub_draw), test, d)
    return draws.amend(value, ~accepted, lambda part, d: part.reject(sub_draw + 2, _attempt, d), d)


def _boost_unit(draws: Draws) -> float:
    return 2.0**64 if draws.is_double else 2.0**32


class GammaParts(NamedTuple):
    """A gamma draw is ``join(base, boost)``. Ratios use the parts, which never underflow."""

    base: Array
    boost: Array


def gamma_parts(draws: Draws, sub_draw: int, shape: Array) -> GammaParts:
    """A shape below 1 is drawn as shape + 1, with the logarithm of U**(1 / shape) as its boost."""
    xp = draws.xp

    def boosted(part: Draws, shape: Array) -> Array:
        return -part.exponentials(sub_draw + 3) / (xp.abs(shape) * _boost_unit(draws))

    return GammaParts(
        _marsaglia_tsang(draws, sub_draw, xp.where(shape < 1, shape + 1, shape) - 1 / 3),
        draws.amend(draws.constant(0.0), shape < 1, boosted, shape),
    )


def join(draws: Draws, base: Array, boost: Array) -> Array:
    """The draw that two parts stand for."""
    return base * draws.xp.exp(boost * _boost_unit(draws))


def gammas(draws: Draws, sub_draw: int, shape: Array, scale: Array) -> Array:
    """Takes GAMMA_SUB_DRAWS sub-draws."""
    return join(draws, *gamma_parts(draws, sub_draw, shape)) * scale


GAMMA = Sampler(
    "gamma",
    {"shape": NON_NEGATIVE, "scale": SCALE},
    lambda draws, shape, scale: gammas(draws, 0, shape, scale),
)


@public
def standard_gamma(
    key: Key,
    shape: Array,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the gamma distribution with scale 1.

    The density is ``x**(shape - 1) exp(-x) / Gamma(shape)`` for x > 0.
    """
    return draw(GAMMA, key, size, with_positional(options, dtype, out), shape, 1.0)


@public
def gamma(
    key: Key, shape: Array, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the gamma distribution with mean ``shape * scale``.

    The density is ``x**(shape - 1) exp(-x / scale) / (Gamma(shape) scale**shape)`` for x > 0. The
    draws of a tiny shape may underflow to 0.
    """
    return draw(GAMMA, key, size, options, shape, scale)
