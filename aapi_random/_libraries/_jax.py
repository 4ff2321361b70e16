"""Takes part in JAX's transforms."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero, zero_from_primal
from jax.extend.core import Primitive, find_top_trace
from jax.interpreters import ad, batching, mlir

from .._arrays import Array
from .._arrays.control import is_traced
from .._arrays.shapes import Shape
from ._function import Function, Inputs, absorbing_product
from ._task import Task

with jax.core.eval_context():
    _EAGER = find_top_trace(())


def _batched_product(arrays: Sequence[Array], axes: Sequence[int | None]) -> tuple[Array, int]:
    pairs = zip(arrays, axes, strict=True)
    leading = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]
    return _product.bind(*jnp.broadcast_arrays(*leading)), 0


# Reverse mode transposes the tangent's formula, which it cannot do to a test for zero. As a
# primitive of its own, the product of two arrays of one shape is simply bilinear.
_multiply = partial(absorbing_product, jnp)
_product = Primitive("aapi_random_product")
_product.def_impl(_multiply)
_product.def_abstract_eval(lambda slope, tangent: tangent.update(weak_type=False))
ad.defbilinear(
    _product, lambda ct, _, y: _product.bind(ct, y), lambda ct, x, _: _product.bind(x, ct)
)
batching.primitive_batchers[_product] = _batched_product
mlir.register_lowering(_product, mlir.lower_fun(_multiply, multiple_results=False))


def is_transforming() -> bool:
    """Whether this thread is inside ``jit``, ``vmap``, ``grad`` or the like."""
    return find_top_trace(()) is not _EAGER


def is_compiling() -> bool:
    """Whether this thread is recording a program that will run again without Python."""
    return is_traced(jax.lax.iota(np.int32, 1))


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
        if not moved:
            return result, zero_from_primal(result)
        tangent = function.jvp({**inputs, **primals[0]}, moved, first, _product.bind)
        return result, (tangent, *map(zero_from_primal, others)) if others else tangent

    return value({name: x for name, x in inputs.items() if is_traced(x)})


# A callback may run in a thread where 64-bit types are off, and JAX would narrow them in silence.
# So they cross as pairs of 32-bit words, along a new last axis.
def _crossing(shape: Shape, dtype: np.dtype[Any]) -> Any:
    is_wide = dtype.itemsize == 8
    return jax.ShapeDtypeStruct((*shape, 2) if is_wide else shape, np.uint32 if is_wide else dtype)


def _reinterpreted(array: Array, dtype: np.dtype[Any]) -> Array:
    return array if array.dtype == dtype else jax.lax.bitcast_convert_type(array, dtype)


def call_on_host(
    function: Callable[[Inputs], Array], inputs: Inputs, shape: Shape, dtype: np.dtype[Any]
) -> Array:
    """``function(inputs)`` on NumPy arrays, each time that the traced program runs."""
    task = Task(function, inputs)
    arrays = [inputs[name] for name, number in task.numbers.items() if number is None]
    traced = {i: x for i, x in enumerate(arrays) if is_traced(x)}
    known = {i: np.array(x) for i, x in enumerate(arrays) if i not in traced}
    layouts = {i: (x.shape, x.dtype) for i, x in traced.items()}
    crossing = _crossing(shape, dtype)

    def callback(sent: dict[int, Array]) -> Array:
        # Each enclosing vmap puts one axis in front of every array.
        members = {}
        for i, (own_shape, own_dtype) in layouts.items():
            array = np.ascontiguousarray(sent[i]).reshape(-1).view(own_dtype)
            batch = sent[i].shape[: sent[i].ndim - len(own_shape) - (own_dtype.itemsize == 8)]
            members[i] = batch, array.reshape(batch + own_shape)
        batch = np.broadcast_shapes(*(batch for batch, _ in members.values()))
        spread = {i: np.broadcast_to(x, batch + layouts[i][0]) for i, (_, x) in members.items()}

        def member(at: Shape) -> Array:
            return task(*(known[i] if i in known else spread[i][at] for i in range(len(arrays))))

        if batch:
            result = np.empty(batch + shape, dtype)
            for at in np.ndindex(batch):
                result[at] = member(at)
        else:
            result = member(())
        return np.reshape(result, -1).view(crossing.dtype).reshape(batch + crossing.shape)

    sent = {i: _reinterpreted(x, _crossing(x.shape, x.dtype).dtype) for i, x in traced.items()}
    return _reinterpreted(
        jax.pure_callback(callback, crossing, sent, vmap_method="expand_dims"), dtype
    )
