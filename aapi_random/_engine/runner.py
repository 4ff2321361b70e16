"""Runs a task: under its library's transforms, on a backend's launch, or on the generic path."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Part, is_number
from .._libraries import HOST, HOST_DEVICE, Placement, is_lazy, library_of, memory_of, placement_of
from .._libraries.cuda import CudaMemory
from .._libraries.inputs import bare, on_host, read
from .._loading import transforms_of
from ..plugin import CUDA, Call, Input, Operand, Output, Signature
from . import cache as plan_cache
from . import dispatch
from .key_source import read_key
from .operation import Inputs, Task, stream_names


def is_transformed(placement: Placement, inputs: Inputs) -> bool:
    library = placement.library
    own = (x for x in inputs.values() if library_of(x) is library)
    return library.always_transforms(placement.device) or library.transforms(own)


def run(task: Task, placement: Placement, inputs: Inputs, out: Array = None) -> Sequence[Array]:
    """The wanted outputs. Nothing is checked."""
    if placement is HOST or not is_transformed(placement, inputs):
        return runner_for(task, placement).run(task, inputs, out)
    results: Sequence[Array] = transforms_of(placement.library.name).run(task, placement, inputs)
    return results if out is None else [written(out, results[0])]


def run_block(task: Task, backend: str | None, inputs: Inputs) -> Sequence[Array]:
    """For a library that runs a task later, on NumPy arrays, perhaps in another process."""
    blocks = {name: bare(read(name, x)) for name, x in inputs.items()}
    with dispatch.resumed(backend or dispatch.asked_backend.get(), is_recorded=True):
        return run(task, HOST, blocks)


def as_number(value: float) -> Operand:
    if isinstance(value, float) or not -(2**63) <= value < 2**64:
        return Operand(float(value), "float64")
    return Operand(value, "int64" if value < 2**63 else "uint64")


def is_empty(task: Task, inputs: Inputs) -> bool:
    """Whether a call has no element for a kernel to visit."""
    operation = task.operation
    return 0 in (task.part.shape if operation.kind == "draw" else operation.shape(inputs))


def written(out: Array, result: Array) -> Array:
    """``out`` with a result's values, or without it the result."""
    if out is None:
        return result
    out[...] = result
    return out


def runner_for(task: Task, placement: Placement) -> "Runner":
    mode = [probe() for probe in placement.library.probes]
    fixed = task.operation, task.dtype, task.outputs, task.validated, task.is_wide, task.index_count
    signature = *fixed, placement.identity, dispatch.asked_backend.get(), *mode
    if (runner := plan_cache.entries.get(signature)) is None:
        plan_cache.make_room()
        runner = plan_cache.entries[signature] = Runner(task, placement)
    return runner


class Runner:
    """The backend that serves an operation in one dtype and place, and the way to its launch."""

    def __init__(self, task: Task, placement: Placement) -> None:
        operation, self.placement, self.memory = task.operation, placement, memory_of(placement)
        self.is_on_host = self.memory is not None and self.memory.device == HOST_DEVICE
        self.choice = dispatch.Choice(dispatch.GENERIC)
        # Whether the launch is for the library's compiler to make.
        self.is_compiled = False
        is_composed = operation.is_composed
        if self.memory is not None and operation.kernel_name:
            has_float64 = self.is_on_host or dispatch.has_float64(self.memory.device)
            self.precision = self._precision(task, has_float64 or placement.has("float64"))
            # Version 1 knows a composed draw only as int64 on the CPU.
            is_known = not is_composed or (self.is_on_host and task.dtype == "int64")
            self.signature = self._signature(task)
            self.choice = dispatch.select(
                self.signature, operation.has_request and is_known, task.index_count > 0
            )
            if self.memory.device.type == CUDA and self.choice.launch is not None:
                self._connect_to_cuda(self.choice.launch)
        self.is_staged_on_host = (
            is_composed and self.is_on_host and dispatch.preferred() != dispatch.GENERIC
        )
        if self.choice.launch is None:
            self.precision = self._precision(
                task, self.is_staged_on_host or placement.has("float64")
            )

    def _connect_to_cuda(self, launch: Any) -> None:
        """Our own launch takes a library's addresses and stream. A plugin's takes CuPy's arrays."""
        if not hasattr(launch, "on_stream_of"):
            self.memory = memory_of(self.placement, for_plugin=True)
            if self.memory is None:
                self.choice = dispatch.Choice(dispatch.GENERIC)
        elif isinstance(self.memory, CudaMemory):
            self.choice = self.choice._replace(launch=launch.on_stream_of(self.memory))
        else:
            self.is_compiled = self.placement.library.compiles_launches

    @staticmethod
    def _precision(task: Task, has_float64: bool) -> str:
        if task.operation.kind == "draw":
            return str(task.operation.precision(task.dtype, has_float64))
        return "float64" if task.is_wide and has_float64 else dtypes.precision_of(task.dtype)

    def _signature(self, task: Task) -> Signature:
        operation, is_draw = task.operation, task.operation.kind == "draw"
        names = [
            *stream_names(task.index_count) * is_draw,
            *operation.inputs,
            *dict(task.constants),
        ]
        has_core = (lambda _: operation.whole_rows) if is_draw else operation.has_core
        assert self.memory is not None
        return Signature(
            operation.name,
            operation.kind,
            operation.kernel_name,
            self.memory.device,
            task.dtype,
            self.precision,
            tuple(Input(name, task.has_core(name)) for name in names),
            tuple(Output(operation.outputs[i].name, i, has_core(i)) for i in task.outputs),
            task.validated,
        )

    def run(self, task: Task, inputs: Inputs, out: Array = None) -> Sequence[Array]:
        """Outside any transform."""
        operation = task.operation
        can_launch = self.choice.launch is not None and not any(map(is_lazy, inputs.values()))
        if can_launch and self.is_compiled:
            if not is_empty(task, inputs):
                self.record(task, self.choice.backend)
                return transforms_of(f"{self.placement.library.name}_cuda").run(task, self, inputs)  # type: ignore[no-any-return]
        elif can_launch and (self.choice.takes_key_batches or not task.batch_rank):
            results = self._launch(task, operation.for_kernel(task, inputs), out)
            if results is not None:
                self.record(task, self.choice.backend)
                return results
        results = self._from_host(task, inputs)
        if results is None:
            by_members = task.batch_rank and (can_launch or not operation.takes_key_batches)
            results = (self._each_member if by_members else self.compute)(task, inputs)
        return results if out is None else [written(out, results[0])]

    def compute(self, task: Task, inputs: Inputs) -> Sequence[Array]:
        """On the generic path."""
        operation, placement = task.operation, self.placement
        with placement.selected():
            results = operation.compute(task, placement, operation.for_kernel(task, inputs))
        if not operation.is_composed:
            self.record(task, dispatch.GENERIC)
        return results  # type: ignore[no-any-return]

    def _from_host(self, task: Task, inputs: Inputs) -> Sequence[Array] | None:
        """A composed draw in NumPy's 64-bit types, so that a library without them gets the same."""
        placement = self.placement
        if not self.is_staged_on_host or (placement is HOST and task.dtype == "int64"):
            return None
        views = {name: on_host(x) for name, x in inputs.items()}
        if any(view is None for view in views.values()):
            return None
        (whole,) = run(task._replace(dtype="int64"), HOST, views)
        whole = task.operation.fitted(np, whole, task)
        held = whole.astype("float32" if task.dtype == "bfloat16" else task.dtype, copy=False)
        return [placement.convert(placement.upload(held), task.dtype)]

    def record(self, task: Task, backend: str) -> None:
        if not task.operation.is_internal:
            dispatch.record(task.operation.name, task.dtype, backend)

    def _launch(self, task: Task, inputs: Inputs, out: Array) -> Sequence[Array] | None:
        """None if DLPack cannot carry one of the arrays."""
        memory, launch, library = self.memory, self.choice.launch, self.placement.library
        assert memory is not None
        assert launch is not None
        operands = [self._borrow(name, x) for name, x in inputs.items()]
        target = memory.writable_view(out) if out is not None and library.is_plain(out) else None
        shapes = task.operation.result_shapes(task, inputs)
        made: list[tuple[Array, Callable[[], Array]]]
        if target is None:
            made = [memory.allocate(shape, task.dtype) for shape in shapes]
        else:
            made = [(target, lambda: memory.hand_back(target, out))]
        if any(x.data is None for x in operands) or any(view is None for view, _ in made):
            return None
        if target is not None:
            operands = [
                x._replace(data=memory.apart_from(target, x.data))
                if hasattr(x.data, "shape")
                else x
                for x in operands
            ]
        if not is_empty(task, inputs):
            outputs = [Operand(view, task.dtype) for view, _ in made]
            launch(Call(operands, outputs, *task.part[1:], task.axes, task.keepdims))
        elif task.operation.kind != "draw":
            with self.placement.selected():  # An empty sum has a value, which no kernel writes.
                return task.operation.compute(task, self.placement, inputs)  # type: ignore[no-any-return]
        results = [finish() for _, finish in made]
        if target is not None:
            library.mark_written(out)
        return results if out is None or target is not None else [written(out, results[0])]

    def _borrow(self, name: str, value: Array) -> Operand:
        assert self.memory is not None
        if is_number(value):
            return as_number(value)
        dtype = dtypes.name_of(value.dtype)
        is_uploaded = placement_of(value) is HOST
        if name == "key" and value.ndim == 1 and (is_uploaded or not self.choice.takes_key_batches):
            return Operand(tuple(word % 2**32 for word in value.tolist()), "uint32")
        if not is_uploaded:
            return Operand(self.memory.view(value), dtype)
        view = self.memory.upload(value)
        return Operand(view, dtype if dtype == "bfloat16" else dtypes.name_of(view.dtype))

    def _each_member(self, task: Task, inputs: Inputs) -> Sequence[Array]:
        """A batch of draws, for what takes one key at a time."""
        (shape, first, strides), rank, xp = task.part, task.batch_rank, self.placement.xp
        one = task._replace(part=Part(shape[rank:], first, strides[rank:]), batch_rank=0)
        own_rank = len(shape) - rank - task.operation.whole_rows

        def member(name: str, at: tuple[int, ...]) -> Array:
            x = inputs[name]
            leading = 0 if is_number(x) else max(x.ndim - task.has_core(name) - own_rank, 0)
            if leading:
                x = x[(*(i % n for i, n in zip(at[-leading:], x.shape, strict=False)), ...)]
            return read_key(placement_of(x).xp.reshape(x, (4,))) if name == "key" else bare(x)

        drawn = [
            self.run(one, {name: member(name, at) for name in inputs})[0]
            for at in np.ndindex(shape[:rank])
        ]
        if not drawn:
            return [self.placement.convert(np.empty(shape), task.dtype)]
        return [xp.reshape(xp.stack(drawn), shape)]
