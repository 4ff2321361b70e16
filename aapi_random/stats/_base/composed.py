"""Formulas that take in whole rows. Their steps run in the caller's library, under its transforms.

So a branch must be finite where it is not taken, and may not depend on values in Python.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ..._arrays import Array, Namespace
from ..._engine.compiling import compiled_as
from ..._engine.operation import Inputs
from ..._formulas.control import as_array, formulas_in
from ..._libraries import HOST, locate
from ..._libraries.inputs import bare, float_result, read
from .density import DENSITIES
from .law import Law
from .law_formulas import SUMMARIES, other_law


def composed(
    formula: Callable[[Namespace, Inputs], Array], given: Mapping[str, Any], dtype: str = ""
) -> Array:
    """``formula(xp, inputs)`` in the widest float, placed and typed as a density's value."""
    values = {name: read(name, x) for name, x in given.items()}
    placement = locate(None, values) or HOST
    dtype = dtype or float_result(placement, values.values())
    with formulas_in(placement) as scope:
        inputs = {name: placement.convert(bare(x), scope.dtype) for name, x in values.items()}
        result = placement.convert(as_array(placement.xp, formula(placement.xp, inputs)), dtype)
    return result[()] if placement is HOST else result


def _aligned(kind: type[Law], inputs: Inputs, prefix: str = "") -> dict[str, Array]:
    """Those without the core axis get one of length 1."""
    named = {name: inputs[prefix + name] for name in kind.intervals}
    return {prefix + n: x if n in kind.cores else x[..., None] for n, x in named.items()}


def _checked(xp: Namespace, values: Array, *laws: Law) -> Array:
    for law in laws:
        values = xp.where(
            xp.all(law.valid(), axis=-1, keepdims=True), as_array(xp, values), math.nan
        )
    return values


@compiled_as("call")
def row_summary(label: str, method: str, *parameters: Any) -> Array:
    """A moment or an end of the support for each component, or the entropy of each row."""
    kind = DENSITIES[label]._kind()

    def summary(xp: Namespace, inputs: Inputs) -> Array:
        law = kind(xp, _aligned(kind, inputs))
        values = _checked(xp, SUMMARIES[method](law), law)
        if method == "entropy":
            return values[..., 0]
        return xp.broadcast_arrays(values, *law.parameters)[0] * 1  # A fresh array.

    return composed(summary, dict(zip(kind.intervals, parameters, strict=True)))


@compiled_as("call")
def row_divergence(label: str, other_label: str, *parameters: Any) -> Array:
    first, second = DENSITIES[label]._kind(), DENSITIES[other_label]._kind()

    def kl(xp: Namespace, inputs: Inputs) -> Array:
        law = first(xp, _aligned(first, inputs))
        other = other_law(second, xp, _aligned(second, inputs, "other "))
        lengths = [max(x.shape[-1] for x in own.parameters) for own in (law, other)]
        if lengths[0] != lengths[1]:
            raise ValueError(f"shape mismatch: rows of {lengths[0]} and of {lengths[1]} entries")
        return _checked(xp, law.kl(other), law, other)[..., 0]

    names = [*first.intervals, *(f"other {name}" for name in second.intervals)]
    return composed(kl, dict(zip(names, parameters, strict=True)))
