"""The triangular distribution, by inversion."""

from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import FINITE, Relation
from ._draw import draw
from ._draws import Draws
from ._sampler import Key, Options, Sampler, public


def _triangular(draws: Draws, left: Array, mode: Array, right: Array) -> Array:
    xp, u, width = draws.xp, draws.uniforms(0), right - left
    rising, falling = (mode - left) / width, (right - mode) / width
    reach = width * xp.sqrt(xp.where(u <= rising, u * rising, (1 - u) * falling))
    return xp.minimum(xp.maximum(xp.where(u <= rising, left + reach, right - reach), left), right)


TRIANGULAR = Sampler(
    "triangular",
    {"left": FINITE, "mode": FINITE, "right": FINITE},
    _triangular,
    relations=[
        Relation(
            "left must not be above mode",
            {"left": max, "mode": min},
            lambda xp, left, mode: left <= mode,
        ),
        Relation(
            "mode must not be above right",
            {"mode": max, "right": min},
            lambda xp, mode, right: mode <= right,
        ),
        Relation(
            "left must be below right",
            {"left": max, "right": min},
            lambda xp, left, right: left < right,
        ),
        Relation(
            "right - left must be finite",
            {"left": min, "right": max},
            lambda xp, left, right: xp.isfinite(right - left),
        ),
    ],
)


@public
def triangular(
    key: Key, left: Array, mode: Array, right: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the triangular distribution on [left, right].

    The density rises in a line from 0 at ``left`` to ``2 / (right - left)`` at ``mode``, and falls
    to 0 at ``right``.
    """
    return draw(TRIANGULAR, key, size, options, left, mode, right)
