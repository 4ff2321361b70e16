"""The rules that every density follows outside its support, as kernels/density.h has them."""

import math
from collections.abc import Mapping

from .._arrays import Array
from .._arrays.shapes import Shape
from .._arrays.sums import sum_to
from ._density import Density


def _undefined(density: Density) -> Array:
    xp = density.xp
    undefined = xp.isnan(density.x) | ~density.valid()
    return xp.any(undefined, axis=-1, keepdims=True) if density.whole_rows else undefined


def value(density: Density, is_log: bool) -> Array:
    """The density or its logarithm."""
    xp = density.xp
    result = xp.where(density.supported(), density.log_density(), -math.inf)
    result = xp.where(_undefined(density), math.nan, result if is_log else xp.exp(result))
    return result[..., 0] if density.whole_rows else result


def gradients(
    density: Density, is_log: bool, cotangent: Array, shape: Shape, wanted: Mapping[str, Shape]
) -> dict[str, Array]:
    """The wanted gradients. A point of weight 0 adds nothing, even where its slope is infinite."""
    xp, slopes = density.xp, density.slopes()
    undefined, supported = _undefined(density), density.supported()
    cotangent = xp.where(supported, cotangent[..., None] if density.whole_rows else cotangent, 0.0)
    height = 1.0 if is_log else xp.exp(xp.where(supported, density.log_density(), 0.0))
    weight = xp.where(cotangent == 0, 0.0, cotangent * height)
    found = {}
    for name, own_shape in wanted.items():
        terms = xp.zeros_like(weight)
        if name in slopes:
            terms = xp.where(weight == 0, 0.0, weight * slopes[name]())
        if name == "x" and not is_log:
            terms = xp.where((height == 0) & (cotangent != 0), cotangent * density.rise(), terms)
        terms = xp.broadcast_to(xp.where(undefined, math.nan, terms), shape)
        found[name] = xp.asarray(sum_to(xp, terms, own_shape), copy=True)
    return found
