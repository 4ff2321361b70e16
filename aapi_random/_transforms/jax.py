"""Takes part in JAX's transforms: a task is one primitive, with rules for all of them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.dispatch import prim_requires_devices_during_lowering
from jax._src.interpreters.partial_eval import dce_rules
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import NamedSharding, PartitionSpec

from .._arrays import Array, dtypes
from .._arrays.shapes import is_number
from .._arrays.sums import sum_to
from .._engine import dispatch
from .._engine.batching import run_batch
from .._engine.operation import Inputs, Task
from .._engine.runner import as_number, runner_for
from .._libraries import Placement
from .._libraries.jax import is_abstract, is_sharded, lenient, library, with_free_shardings
from . import jax_derivatives
from .jax_call import Call, split_inputs
from .jax_cuda import draws_shards, on_cuda
from .jax_lowering import generic, is_native, on_cpu
from .jax_sharding import fitted, is_explicit, partitioned


def run(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    runner, sharding = runner_for(task, placement), None
    if not (task.operation.is_composed and runner.choice.launch is None):
        runner.record(task, runner.choice.backend)
    # An input's shards decide those of the result, whose axes may not begin where its own do.
    devices = [library.device_of(x) for x in inputs.values() if isinstance(x, jax.Array)]
    is_split = any(is_sharded(device) and any(device.spec) for device in devices)
    if is_sharded(placement.device) and task.operation.kind == "draw" and not is_split:
        sharding = fitted(placement.device, task.part.shape, task.operation.whole_rows)
    if not library.is_transforming():
        return _on_several_devices(task, inputs, dispatch.preferred(), sharding)
    known, operands = split_inputs(inputs)
    results = _bind(*operands, call=Call(task, known, dispatch.preferred(), sharding))
    if sharding is None or is_explicit(sharding):
        return results
    return [jax.lax.with_sharding_constraint(results[0], sharding)]


def _bind(*operands: Array, call: Call) -> Sequence[Array]:
    primitive = _draw if call.task.operation.kind == "draw" else _function
    return primitive.bind(*operands, call=call)  # type: ignore[no-any-return]


def _on_several_devices(
    task: Task, inputs: Inputs, backend: str | None, sharding: Any
) -> Sequence[Array]:
    """An eager call, as a compiled one."""
    # Numbers are operands, so that one program serves all values, unless they shape its steps.
    is_static = task.operation.is_composed and task.operation.values == "index"
    known = {name: x if is_static and is_number(x) else None for name, x in inputs.items()}
    varying = (x for name, x in inputs.items() if known[name] is None)
    with jax.enable_x64(True):
        operands = [np.array(*as_number(x)) if is_number(x) else x for x in varying]
        return _compiled(task, tuple(known.items()), backend, sharding)(*operands)  # type: ignore[no-any-return]


@lru_cache(maxsize=256)
def _compiled(task: Task, known: tuple[Any, ...], backend: str | None, sharding: Any) -> Any:
    call = Call(task, dict(known), backend, sharding)
    placed = {"out_shardings": sharding} if sharding and not is_abstract(sharding) else {}
    return jax.jit(partial(_bind, call=call), **placed)


def _eagerly(*operands: Array, call: Call) -> Sequence[Array]:
    inputs = call.inputs(operands)
    devices = [library.device_of(x) for x in operands if isinstance(x, jax.Array)]
    if call.sharding or any(map(is_sharded, devices)):
        return _on_several_devices(call.task, inputs, call.backend, call.sharding)
    placement = Placement(library, next(filter(None, devices), None))
    with dispatch.resumed(call.backend):
        return runner_for(call.task, placement).run(call.task, inputs)


@lenient()
def _types(*operands: Any, call: Call) -> list[Any]:
    task, dtype = call.task, dtypes.numpy_dtype(call.task.dtype)
    if call.is_shard or (
        all(x.sharding.mesh.empty for x in operands) and not is_explicit(call.sharding)
    ):
        shapes = task.operation.result_shapes(task, call.inputs(operands))
        mesh = NamedSharding(jax.sharding.get_abstract_mesh(), PartitionSpec())
        return [jax.core.ShapedArray(shape, dtype, sharding=mesh) for shape in shapes]

    def model(*operands: Array) -> Sequence[Array]:
        """On a mesh a type also says how it is sharded, and JAX's own functions work that out."""
        if task.operation.kind != "draw":
            return _model_of_function(task, call.inputs(operands))
        total = jnp.zeros(task.part.shape, dtype)
        for name, x in zip(call.operand_names, operands, strict=True):
            x = jnp.sum(x, axis=-1) if task.has_core(name) else x
            total += x.astype(dtype)[..., None] if task.operation.whole_rows else x.astype(dtype)
        return [jax.sharding.reshard(total, call.sharding) if is_explicit(call.sharding) else total]

    return list(jax.make_jaxpr(model)(*operands).out_avals)


def _model_of_function(task: Task, inputs: Inputs) -> list[Array]:
    """Arrays of the types of a function's results, from sums of all its inputs."""
    operation, dtype = task.operation, dtypes.numpy_dtype(task.dtype)
    shape = operation.shape(inputs)
    arrays = {
        name: x.astype(dtype) if isinstance(x, jax.Array) else jnp.zeros(np.shape(x), dtype)
        for name, x in inputs.items()
    }
    total, has_rows = jnp.zeros(shape, dtype), operation.kind == "map" and operation.cores
    for name, x in arrays.items():
        if name != operation.cotangent:
            total += x[..., None] if has_rows and not task.has_core(name) else x
    value = jnp.sum(total, operation.core_axes(task, shape), keepdims=task.keepdims)
    value += arrays.get(operation.cotangent, 0)

    def gradient(name: str) -> Array:
        terms = total + jnp.sum(value)
        if has_rows and not task.has_core(name):
            terms = jnp.sum(value, -1) if operation.is_row_valued else value
        return sum_to(jnp, terms, arrays[name].shape)

    sources = (operation.outputs[number].summed_to for number in task.outputs)
    return [gradient(name) if name else value for name in sources]


@lenient()
def _batched(operands: Sequence[Array], axes: Sequence[int | None], call: Call) -> Any:
    def bind(whole: Task, batch: Inputs) -> Sequence[Array]:
        known, operands = split_inputs(batch)
        return _bind(*operands, call=replace(call, task=whole, known=known, sharding=None))

    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    batch_axes = dict(zip(call.operand_names, axes, strict=True))
    results = run_batch(bind, jnp, call.task, call.inputs(operands), batch_axes, size)
    return results, [0] * len(results)


@lenient()
def _lowered(function: Any, can_shard: Any, context: Any, *operands: Any, call: Call) -> Any:
    module, axes = context.module_context, context.module_context.axis_context
    is_manual = hasattr(axes, "manual_axes") and set(axes.manual_axes) == set(axes.mesh.axis_names)
    is_whole = is_manual or getattr(axes, "num_devices", None) == 1
    is_draw = call.task.operation.kind == "draw"
    # An exported program must run without us, and XLA can shard only its own code unaided.
    if module.lowering_parameters.for_export or not (is_whole or is_draw):
        function = generic
    elif not is_whole and can_shard(call) and call.task.part.shape:
        if getattr(axes, "abstract_mesh", True) is None:
            # JAX leaves out a mesh that only `set_mesh` names.
            axes = replace(axes, abstract_mesh=context.avals_out[0].sharding.mesh)
            context = context.replace(module_context=module.replace(axis_context=axes))
        if not getattr(axes, "abstract_mesh", None) or not axes.abstract_mesh.empty:
            function = partial(partitioned, _bind)
    lowered: Callable[..., Any] = partial(function, call)
    if function is generic:
        lowered = with_free_shardings(lowered, [result.sharding for result in context.avals_out])
    # Formulas without a kernel get the float64 that they have in an eager call.
    is_formula = function is on_cpu and not is_draw and not call.task.operation.kernel
    with jax.enable_x64(True) if is_formula else nullcontext():
        return mlir.lower_fun(lowered, multiple_results=True)(context, *operands)


def _primitive(name: str) -> Any:
    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_impl(_eagerly)
    primitive.def_abstract_eval(_types)
    batching.primitive_batchers[primitive] = _batched
    ad.primitive_jvps[primitive] = partial(jax_derivatives.jvp_rule, _bind)
    mlir.register_lowering(primitive, partial(_lowered, generic, lambda call: False))
    mlir.register_lowering(primitive, partial(_lowered, on_cpu, is_native), platform="cpu")
    mlir.register_lowering(primitive, partial(_lowered, on_cuda, draws_shards), platform="cuda")
    return primitive


_draw, _function = _primitive("aapi_random_draw"), _primitive("aapi_random_function")
ad.primitive_transposes[_function] = jax_derivatives.transposed_function
dce_rules[_function] = jax_derivatives.without_unused
prim_requires_devices_during_lowering.add(_draw)
