"""JAX's arrays on CUDA. XLA owns each result and the scratch, and its stream runs the kernels.

So an eager call is a small compiled program too.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape, c_strides, is_number
from .._engine import _native, dispatch
from .._engine.operation import Inputs, Task
from .._engine.runner import Runner, as_number, is_empty, runner_for
from .._libraries import Placement
from .._libraries.jax import jit_on, library
from .jax_call import Call
from .jax_lowering import as_operand, generic, shard_of

TARGET = "aapi_random_cuda_launch"


def first_gpu() -> Any:
    """XLA too compiles a program for one kind of GPU."""
    return jax.local_devices(backend="cuda")[0]


@cache
def register_target() -> None:
    jax.ffi.register_ffi_target(TARGET, _native.xla_cuda_handler, platform="CUDA")


def _runner(call: Call) -> Runner:
    with dispatch.resumed(call.backend):
        return runner_for(call.task, Placement(library, first_gpu()))


def draws_shards(call: Call) -> bool:
    """Whether each device can draw its own shard with a kernel."""
    operation = call.task.operation
    is_sampler = operation.kernel.startswith("samplers/") and not operation.whole_rows
    return is_sampler and _runner(call).is_compiled


def on_cuda(call: Call, *operands: Array) -> Sequence[Array]:
    """Nothing transforms this, so it may use 64-bit types."""
    task, runner = call.task, _runner(call)
    inputs: Inputs = call.inputs(operands)
    if not runner.is_compiled or is_empty(task, inputs):
        return generic(call, *operands)
    with jax.enable_x64(True):
        shift: list[Array] = []
        if call.is_shard:
            inputs, *shift = shard_of(task, inputs, operands[-1])
        shapes = task.operation.result_shapes(task, inputs)
        ready = task.operation.for_kernel(task, inputs)
        return _launch(task, runner.choice.launch, shapes, ready, shift)


def _dense(array: Array) -> tuple[str, Shape, Shape]:
    strides = tuple(step * array.dtype.itemsize for step in c_strides(array.shape))
    return dtypes.name_of(array.dtype), tuple(array.shape), strides


def _launch(
    task: Task, launch: Any, shapes: Sequence[Shape], inputs: Inputs, shift: Sequence[Array] = ()
) -> Sequence[Array]:
    """As native/xla.h reads it: the operands of the program, whose last is the scratch."""
    register_target()
    operands = [*(as_operand(name, x) for name, x in inputs.items()), *shift]
    results = [jax.ShapeDtypeStruct(own, dtypes.numpy_dtype(task.dtype)) for own in shapes]
    layouts = tuple(map(_dense, (*operands, *results)))
    digest, size = launch.offer_to_xla((*task.part[1:], task.axes, task.keepdims, layouts))
    call = jax.ffi.ffi_call(TARGET, [*results, jax.ShapeDtypeStruct((max(size, 1),), jnp.uint8)])
    return call(*operands, call=np.array([digest], np.int64))[:-1]  # type: ignore[no-any-return]


@lru_cache(maxsize=256)
def _compiled(
    task: Task, launch: Any, shapes: tuple[Shape, ...], names: tuple[str, ...], device: Any
) -> Any:
    def program(*operands: Array) -> Sequence[Array]:
        return _launch(task, launch, shapes, dict(zip(names, operands, strict=True)))

    return jit_on(device, program)


def run(task: Task, runner: Runner, inputs: Inputs) -> Sequence[Array]:
    """For inputs that hold their values. Numbers are operands, so one program serves all."""
    shapes = tuple(task.operation.result_shapes(task, inputs))
    with jax.enable_x64(True):
        ready = task.operation.for_kernel(task, inputs)
        program = _compiled(
            task, runner.choice.launch, shapes, tuple(ready), runner.placement.device
        )
        return program(*(np.array(*as_number(x)) if is_number(x) else x for x in ready.values()))  # type: ignore[no-any-return]
