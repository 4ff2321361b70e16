"""The exponential distribution, by inversion."""

from typing import Any, Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import SCALE
from ._draw import draw
from ._draws import Draws
from ._sampler import Key, Options, PartOptions, Sampler, public, with_positional


def _exponential(draws: Draws, scale: Array) -> Array:
    xp = draws.xp
    return xp.maximum(draws.exponentials(0) * scale, xp.nextafter(xp.zeros_like(scale), scale))


EXPONENTIAL = Sampler("exponential", {"scale": SCALE}, _exponential, narrowing="nonzero")


@public
def standard_exponential(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    method: str = "zig",
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the exponential distribution with density ``exp(-x)`` for x > 0.

    ``method`` is accepted as in NumPy, and both "zig" and "inv" draw by inversion.
    """
    if method not in ("zig", "inv"):
        raise ValueError(f"method must be 'zig' or 'inv', got {method!r}")
    return draw(EXPONENTIAL, key, size, with_positional(options, dtype, out), 1.0)


@public
def exponential(
    key: Key, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the exponential distribution with mean ``scale``.

    The density is ``exp(-x / scale) / scale`` for x > 0. Only a scale of 0 gives 0.
    """
    return draw(EXPONENTIAL, key, size, options, scale)
