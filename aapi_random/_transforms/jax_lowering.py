"""What XLA compiles for a call: a launch through its FFI, a callback, or the generic path."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Part, Shape, is_number
from .._engine import _native, dispatch
from .._engine.operation import Inputs, Task
from .._engine.runner import Runner, as_number, is_empty, run, run_block, runner_for
from .._engine.threads import get_num_threads
from .._libraries import HOST
from ..plugin import DTYPES
from .jax_call import ANYWHERE, Call

_TARGET = "aapi_random_launch"
# The least subnormal float32.
_UNIT = 2.0**-149


def host_runner(call: Call) -> Runner:
    with dispatch.resumed(call.backend):
        return runner_for(call.task, HOST)


def is_native(call: Call) -> bool:
    return hasattr(host_runner(call).choice.launch, "capsule")


def generic(call: Call, *operands: Array) -> Sequence[Array]:
    """For any platform."""
    with dispatch.resumed(call.backend):
        return _for_each_member(call.task, call.inputs(operands))


def _for_each_member(task: Task, inputs: Inputs) -> Sequence[Array]:
    operation = task.operation
    if not task.batch_rank:
        inputs = {name: x.reshape(4) if name == "key" else x for name, x in inputs.items()}
    if not task.batch_rank or operation.takes_key_batches:
        return operation.compute(task, ANYWHERE, operation.for_kernel(task, inputs))  # type: ignore[no-any-return]
    (size, *shape), first, (_, *strides) = task.part
    member = task._replace(
        part=Part(tuple(shape), first, tuple(strides)), batch_rank=task.batch_rank - 1
    )
    rank = len(task.part.shape) - operation.whole_rows
    batched = {
        name: jnp.broadcast_to(x, (size, *x.shape[1:]))
        for name, x in inputs.items()
        if not is_number(x) and x.ndim == rank + task.has_core(name)
    }
    each = jax.vmap(lambda own: _for_each_member(member, {**inputs, **own}), axis_size=size)
    return list(each(batched))


def on_cpu(call: Call, *operands: Array) -> Sequence[Array]:
    """A draw has the eager call's bits. Nothing transforms this, so it may use 64-bit types."""
    task, runner = call.task, host_runner(call)
    inputs, operation = call.inputs(operands), task.operation
    if is_empty(task, inputs):
        return generic(call, *operands)
    if runner.choice.launch is None and not runner.is_staged_on_host:
        return generic(call, *operands)
    if runner.choice.launch is not None and not is_native(call):
        return _call_back(call, operands) if operation.kind == "draw" else generic(call, *operands)
    with dispatch.resumed(call.backend), jax.enable_x64(True):
        if runner.choice.backend == "cpu" and _is_quicker_fused(task, inputs):
            wide = {name: _widened(jnp.asarray(x, np.float32)) for name, x in inputs.items()}
            return list(map(_narrowed, _for_each_member(task._replace(dtype="float64"), wide)))
        if runner.choice.launch is not None:
            return _launch(task, runner, inputs, operands[-1] if call.is_shard else None)
        if task.dtype == "int64":
            return _for_each_member(task, inputs)
        (whole,) = run(
            task._replace(dtype="int64"), ANYWHERE, {**inputs, "key": jnp.asarray(inputs["key"])}
        )
        return [operation.fitted(jnp, whole, task).astype(dtypes.numpy_dtype(task.dtype))]


def _is_quicker_fused(task: Task, inputs: Inputs) -> bool:
    """Whether XLA's own code for a formula beats the microsecond that a launch costs.

    XLA flushes subnormals, which is harmless only where float64 has range to spare. An internal
    formula may be part of a draw, which must keep its bits.
    """
    operation = task.operation
    if not hasattr(operation, "program") or operation.kernel or operation.is_internal:
        return False
    if task.dtype != "float32" or task.is_wide or math.prod(operation.shape(inputs)) > 16:
        return False
    program = operation.program(task._replace(dtype="float64"), True, in_arrays=True)
    return bool(program.is_straight and len(program.steps) <= 128)


def _widened(x: Array) -> Array:
    """A float32 as a float64. XLA's own conversion would take a subnormal for 0."""
    bits = x.view(np.int32)
    units = bits & 0x7FFFFFFF
    subnormal = jnp.where(bits < 0, -_UNIT, _UNIT) * units.astype(np.float64)
    return jnp.where(units < 2**23, subnormal, x.astype(np.float64))


def _narrowed(x: Array) -> Array:
    units = jnp.round(jnp.abs(x) / _UNIT)
    subnormal = units.astype(np.int32) | jnp.signbit(x).astype(np.int32) << 31
    return jnp.where(units < 2**23, subnormal, x.astype(np.float32).view(np.int32)).view(np.float32)


@cache
def _register_target() -> None:
    jax.ffi.register_ffi_target(_TARGET, _native.xla_handler, platform="cpu")


def _launch(task: Task, runner: Runner, inputs: Inputs, shard: Array) -> Sequence[Array]:
    """As native/xla.h reads it."""
    _register_target()
    named = repr((runner.choice.backend, runner.signature)).encode()
    digest = int.from_bytes(hashlib.sha256(named).digest()[:8], signed=True)
    _native.offer_to_xla(digest, runner.choice.launch.capsule)  # type: ignore[union-attr]

    operation, (shape, first, strides) = task.operation, task.part
    first = jnp.int64(first)
    if shard is not None:
        inputs, shift = shard_of(task, inputs, shard)
        first += shift
    shapes = operation.result_shapes(task, inputs)
    operands = [as_operand(name, x) for name, x in operation.for_kernel(task, inputs).items()]
    results = [jax.ShapeDtypeStruct(own, dtypes.numpy_dtype(task.dtype)) for own in shapes]
    listed = [digest, get_num_threads(), sum(1 << axis for axis in task.axes), task.keepdims]
    for x in (*operands, *results):
        listed += [DTYPES.index(dtypes.name_of(x.dtype)), x.dtype.itemsize]
    listed += [] if task.part == Part.of(shape) else strides
    attribute = np.array([item % 2**64 for item in listed], np.uint64)
    return jax.ffi.ffi_call(_TARGET, results)(first, *operands, call=attribute)  # type: ignore[no-any-return]


def as_operand(name: str, value: Array) -> Array:
    if is_number(value):
        return jnp.asarray(np.array(*as_number(value)))
    return jnp.asarray(value).astype(jnp.uint32) if name == "key" else jnp.asarray(value)


def shard_of(task: Task, inputs: Inputs, index: Array) -> tuple[Inputs, Array]:
    """The inputs of the shard of that index, and how far its positions are from the first's."""
    shape, _, strides = task.part
    starts = index.astype(jnp.int64) * np.array(shape, np.int64)
    own = {name: _own_shard(task, name, x, starts) for name, x in inputs.items()}
    return own, jnp.sum(starts * np.array(strides, np.int64))


def _own_shard(task: Task, name: str, value: Array, starts: Array) -> Array:
    """The part of a known input that one shard needs."""
    if not isinstance(value, np.ndarray):
        return value
    end, value = len(task.part.shape) - task.operation.whole_rows, jnp.asarray(value)
    for own, axis in enumerate(range(end - value.ndim + task.has_core(name), end)):
        if value.shape[own] > task.part.shape[axis]:
            value = jax.lax.dynamic_slice_in_dim(value, starts[axis], task.part.shape[axis], own)
    return value


# A callback may run in a thread where 64-bit types are off, and JAX would narrow them in silence.
# So they cross as pairs of 32-bit words, along a new last axis.


def _crossing(shape: Shape, dtype: np.dtype[Any]) -> Any:
    is_wide = dtype.itemsize == 8
    return jax.ShapeDtypeStruct((*shape, 2) if is_wide else shape, np.uint32 if is_wide else dtype)


def _reinterpreted(array: Array, dtype: np.dtype[Any]) -> Array:
    return array if array.dtype == dtype else jax.lax.bitcast_convert_type(array, dtype)


def _call_back(call: Call, operands: Sequence[Array]) -> list[Array]:
    """For a draw on a backend that only Python can call."""
    layouts, dtype = [(x.shape, x.dtype) for x in operands], dtypes.numpy_dtype(call.task.dtype)
    (shape,) = call.task.operation.result_shapes(call.task, call.inputs(operands))
    crossing = _crossing(shape, dtype)

    def callback(*sent: Array) -> Array:
        pairs = zip(sent, layouts, strict=True)
        arrays = [np.asarray(x).reshape(-1).view(own).reshape(shape) for x, (shape, own) in pairs]
        (result,) = run_block(call.task, call.backend, call.inputs(arrays))
        return result.reshape(-1).view(crossing.dtype).reshape(crossing.shape)

    sent = [_reinterpreted(x, _crossing(x.shape, x.dtype).dtype) for x in operands]
    return [_reinterpreted(jax.pure_callback(callback, crossing, *sent), dtype)]
