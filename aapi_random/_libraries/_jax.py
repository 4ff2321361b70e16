"""Takes part in JAX's transforms."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from .._arrays.control import is_traced
from ._function import Function, Inputs


def evaluate(function: Function, inputs: Inputs) -> Any:
    """The function's value, with its own gradient in place of its algorithm's derivative."""

    @jax.custom_jvp  # type: ignore[untyped-decorator]
    def value(traced: Inputs) -> Any:
        return function.value({**inputs, **traced})

    @partial(value.defjvp, symbolic_zeros=True)
    def _(primals: tuple[Inputs], tangents: tuple[Inputs]) -> tuple[Any, Any]:
        result = value(*primals)
        first, *others = result if isinstance(result, tuple) else (result,)
        moved = {name: t for name, t in tangents[0].items() if not isinstance(t, SymbolicZero)}
        tangent = function.jvp(jnp, {**inputs, **primals[0]}, moved, first)
        return result, (tangent, *map(jnp.zeros_like, others)) if others else tangent

    return value({name: x for name, x in inputs.items() if is_traced(x)})
