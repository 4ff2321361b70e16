"""Uniform floats."""

import math
from typing import Any, Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NOT_NAN, RangeError, Relation
from ._draw import draw
from ._draws import Draws
from ._sampler import Key, Options, PartOptions, Sampler, public, with_positional


def _random(draws: Draws) -> Array:
    return draws.half_open_unit(draws.words(0))


def _uniform(draws: Draws, low: Array, high: Array) -> Array:
    xp = draws.xp
    offset = (high - low) * _random(draws)
    x = low + offset
    # The sum is rounded down, so that each float of a narrow range is as likely as its gap is wide.
    below = xp.nextafter(x, draws.constant(-math.inf))
    return xp.maximum(xp.where((x - low > offset) | (x >= high), below, x), low)


RANDOM = Sampler("random", {}, _random, narrowing="down")
UNIFORM = Sampler(
    "uniform",
    {"low": NOT_NAN, "high": NOT_NAN},
    _uniform,
    relations=[
        Relation(
            "high - low must be finite",
            {"low": min, "high": max},
            lambda xp, low, high: xp.isfinite(high - low),
            RangeError,
        ),
        Relation(
            "high must not be below low",
            {"low": max, "high": min},
            lambda xp, low, high: low <= high,
        ),
    ],
    narrowing="down",
)


@public
def random(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw floats uniformly from [0, 1).

    They are multiples of 2**-53 in float64 and of 2**-24 in float32. Halves are rounded down.
    """
    return draw(RANDOM, key, size, with_positional(options, dtype, out))


@public
def uniform(
    key: Key, low: Array = 0.0, high: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw floats uniformly from [low, high), with density ``1 / (high - low)``.

    Values are rounded down, and never reach ``high`` unless it equals ``low``.
    """
    return draw(UNIFORM, key, size, options, low, high)
