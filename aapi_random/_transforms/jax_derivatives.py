"""A call's derivatives under JAX: the operation's own, in place of those of its algorithm."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress
from operator import add
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._arrays import Array
from .._engine import dispatch
from .._engine.derivatives import (
    has_derivative,
    in_one_pass,
    jvp,
    moving_outputs,
    refuse_gradient,
    vjp,
)
from .._engine.operation import Inputs
from .._libraries import HOST
from .._libraries.jax import is_traced, lenient, library
from .jax_call import ANYWHERE, Call
from .jax_lowering import generic

_MOST_STORED_TERMS = 2**12


@lenient()
def jvp_rule(
    bind: Callable[..., Any], primals: Sequence[Array], tangents: Sequence[Any], call: Call
) -> Any:
    pairs = zip(call.operand_names, tangents, strict=True)
    moved = {name: tangent for name, tangent in pairs if not isinstance(tangent, ad.Zero)}
    is_plain = all(jax.typeof(x).sharding.mesh.empty for x in primals)
    if is_plain and (both := _with_slopes(call, primals, moved)):
        value, *slopes = bind(*primals, call=both)
        broadcast = (jnp.broadcast_to(x.astype(value.dtype), value.shape) for x in moved.values())
        return [value], [reduce(add, map(_product, slopes, broadcast))]
    results = bind(*primals, call=call)
    if not has_derivative(call.task):
        dense = [ad.instantiate_zeros(tangent) for tangent in tangents]
        return results, jax.jvp(partial(generic, call), list(primals), dense)[1]
    if call.task.operation.kind == "draw":
        refuse_gradient(call.task.operation, moved, library)
    tangent_of = _tangent.bind if is_plain else _formula
    found = tangent_of(*primals, *results, *moved.values(), call=call, moved=tuple(moved))
    fixed = [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results[len(found) :]]
    return results, [*found, *fixed]


def _with_slopes(call: Call, operands: Sequence[Array], moved: Inputs) -> Call | None:
    """The call that gives the value and these inputs' slopes in one pass, if that is quicker.

    A second pass is better where it sums many terms, since it never stores them.
    """
    if call.task.operation.kind != "map" or not any(map(is_traced, operands)):
        return None
    size = math.prod(call.task.operation.shape(call.inputs(operands)))
    is_small = isinstance(size, int) and size <= _MOST_STORED_TERMS  # A size may be symbolic.
    if not is_small and any(x.size != size for x in moved.values()):
        return None
    with dispatch.resumed(call.backend):
        task = in_one_pass(call.task, HOST, moved)
    return task and replace(call, task=task)


def without_unused(is_used: Sequence[bool], *rest: Any) -> tuple[list[bool], Any]:
    """A formula computes only the outputs that a program goes on to use."""
    equation = rest[-1]  # From JAX 0.12 on, another argument comes before it.
    call = equation.params["call"]
    if any(is_used) and not all(is_used) and hasattr(call.task.operation, "with_slopes"):
        task = call.task._replace(outputs=tuple(compress(call.task.outputs, is_used)))
        results = list(compress(equation.outvars, is_used))
        equation = equation.replace(outvars=results, params={"call": replace(call, task=task)})
    return [any(is_used)] * len(equation.invars), equation if any(is_used) else None


def _parts(arrays: Sequence[Any], call: Call) -> tuple[Sequence[Any], ...]:
    """The operands, the results, and the tangents of the moved operands."""
    first = len(call.operand_names)
    second = first + len(call.task.outputs)
    return arrays[:first], arrays[first:second], arrays[second:]


@lenient()
def _formula(*arrays: Array, call: Call, moved: Sequence[str]) -> Sequence[Array]:
    operands, results, tangents = _parts(arrays, call)
    named = dict(zip(moved, tangents, strict=True))
    with dispatch.resumed(call.backend, is_recorded=True):
        return jvp(call.task, ANYWHERE, call.inputs(operands), named, results, _product)


@lenient()
def _gradients(
    call: Call, operands: Sequence[Array], cotangents: Sequence[Any], wanted: Inputs, drawn: Array
) -> Inputs:
    """``wanted`` has the undefined tangents, by their inputs' names."""
    given = [None if isinstance(x, ad.Zero) else x for x in cotangents]
    if all(x is None for x in given):
        return {}
    with dispatch.resumed(call.backend, is_recorded=True):
        found = vjp(call.task, ANYWHERE, call.inputs(operands), given, list(wanted), drawn)
    return {name: x.astype(wanted[name].aval.dtype) for name, x in found.items()}


def _transposed(cotangents: Sequence[Any], *arrays: Any, call: Call, moved: Sequence[str]) -> Any:
    operands, results, tangents = _parts(arrays, call)
    wanted = {name: t for name, t in zip(moved, tangents, strict=True) if ad.is_undefined_primal(t)}
    found = _gradients(call, operands, cotangents, wanted, results[0])
    return [*[None] * (len(operands) + len(results)), *map(found.get, moved)]


def transposed_function(cotangents: Sequence[Any], *operands: Any, call: Call) -> list[Array]:
    """For a map that takes tangents. It is linear in them, so any values give its gradients."""
    named = dict(zip(call.operand_names, operands, strict=True))
    wanted = {name: x for name, x in named.items() if ad.is_undefined_primal(x)}
    named |= {name: ad.instantiate_zeros(ad.Zero(x.aval)) + 1 for name, x in wanted.items()}
    return list(map(_gradients(call, [*named.values()], cotangents, wanted, None).get, named))


def _batched_formula(arrays: Sequence[Array], axes: Sequence[int | None], **fixed: Any) -> Any:
    found = jax.vmap(partial(_formula, **fixed), tuple(axes))(*arrays)
    return found, [0] * len(found)


def _jvp_of_formula(arrays: Sequence[Array], tangents: Sequence[Any], **fixed: Any) -> Any:
    moving = [i for i, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)]

    def formula(*moved: Array) -> Sequence[Array]:
        replaced = dict(zip(moving, moved, strict=True))
        return _formula(*(replaced.get(i, x) for i, x in enumerate(arrays)), **fixed)

    return jax.jvp(formula, [arrays[i] for i in moving], [tangents[i] for i in moving])


# The tangent as a primitive, whose transpose is one kernel that also sums the gradients.
_tangent = Primitive("aapi_random_tangent")
_tangent.multiple_results = True
_tangent.def_impl(_formula)
_tangent.def_abstract_eval(
    lambda *types, call, moved: _parts(types, call)[1][: moving_outputs(call.task)]
)
ad.primitive_transposes[_tangent] = _transposed
ad.primitive_jvps[_tangent] = _jvp_of_formula
batching.primitive_batchers[_tangent] = _batched_formula
mlir.register_lowering(_tangent, mlir.lower_fun(_formula, multiple_results=True))


def _batched_product(arrays: Sequence[Array], axes: Sequence[int | None]) -> tuple[Array, int]:
    pairs = zip(arrays, axes, strict=True)
    leading = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]
    return _bilinear.bind(*jnp.broadcast_arrays(*leading)), 0


@lenient()
def _multiply(slope: Array, tangent: Array) -> Array:
    """Zero times anything is zero. In this form XLA drops the product with a constant 1."""
    is_absorbed = (tangent == 0) | ((slope == 0) & ~jnp.isfinite(tangent))
    return jnp.where(is_absorbed, 0.0, slope * tangent)


# Reverse mode transposes the tangent's formula, which it cannot do to a test for zero. As a
# primitive of its own, the product of two arrays of one type is simply bilinear.
_bilinear = Primitive("aapi_random_product")
_bilinear.def_impl(_multiply)
_bilinear.def_abstract_eval(lambda slope, tangent: tangent.update(weak_type=False))
ad.defbilinear(
    _bilinear, lambda ct, _, y: _bilinear.bind(ct, y), lambda ct, x, _: _bilinear.bind(x, ct)
)
batching.primitive_batchers[_bilinear] = _batched_product
mlir.register_lowering(_bilinear, mlir.lower_fun(_multiply, multiple_results=False))


def _product(slope: Array, tangent: Array) -> Array:
    if not jax.typeof(slope).sharding.mesh.empty:
        tangent = tangent * jnp.ones_like(slope)  # It takes on the slope's sharding.
    return _bilinear.bind(slope, tangent)
