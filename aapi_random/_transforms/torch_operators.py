"""The operators that stand for our calls in a program that torch records."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from .._arrays import Array
from .._arrays.shapes import Part, c_strides, is_number
from .._engine.key_source import GRAPH_CURE, KeySource, Settings, read_key, reserved
from .._engine.operation import OPERATIONS, Inputs, Task
from .._engine.plans import draw, evaluate
from .._engine.runner import runner_for
from .._libraries import Placement, Rerun
from .._libraries.inputs import bare
from .._libraries.torch import is_in_compiled_backward, is_in_func, library, require_recent_torch
from .._random.sampler import Sampler

require_recent_torch()

_CPU, _GPU = torch.device("cpu"), torch.device("cuda")
_streams: "WeakValueDictionary[int, Any]" = WeakValueDictionary()

OPERATORS = torch.library.Library("aapi_random", "FRAGMENT")
# The text holds all of the task but its part, which is the sizes and may be symbolic.
_SCHEMA = "(str task, Tensor[] tensors, SymInt[] sizes) -> Tensor[]"
_TAGS = torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout
OPERATORS.define(f"run{_SCHEMA}", tags=_TAGS)
# The same for a GPU's call with a tensor on the host, such as a generator's key. A CUDA graph would
# freeze its value, so inductor must leave the call out of its graphs.
OPERATORS.define(f"run_from_host{_SCHEMA}", tags=(*_TAGS, torch.Tag.cudagraph_unsafe))
RUNNING = "run", "run_from_host"
# Torch would copy a counter that was an operand, and cannot see that two generators share one. So
# it gets a handle, and stepping the counter is an effect, which torch_compile.py declares.
OPERATORS.define(
    "next_key(Tensor handle, bool is_for_backward) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,)
)
run_task, next_key = torch.ops.aapi_random.run.default, torch.ops.aapi_random.next_key.default
_run_from_host = torch.ops.aapi_random.run_from_host.default


class Described(NamedTuple):
    """A task, where it runs, and its inputs with None in place of each tensor."""

    task: Task
    placement: Placement
    numbers: Inputs

    def inputs(self, tensors: Sequence[Array]) -> Inputs:
        remaining = iter(tensors)
        return {name: next(remaining) if x is None else x for name, x in self.numbers.items()}


def as_arguments(
    task: Task, placement: Placement, inputs: Inputs
) -> tuple[str, list[Array], list[int]]:
    """The arguments of ``call_operator``. The text is the same in any process."""
    fields = task._asdict() | {"operation": task.operation.label}
    del fields["part"], fields["chunks"]
    numbers = {name: x if is_number(x) else None for name, x in inputs.items()}
    # NumPy's arrays become constants. One of them takes the call to its device's kernel.
    host = "meta" if placement.device.type == "meta" else "cpu"
    tensors = [
        library.upload(x, host) if isinstance(x, np.ndarray) else x
        for x in inputs.values()
        if not is_number(x)
    ]
    shape, first, strides = task.part
    return json.dumps([fields, str(placement.device), numbers]), tensors, [first, *shape, *strides]


def call_operator(text: str, tensors: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
    is_from_host = _parsed(text).placement.device.type == "cuda" and any(x.is_cpu for x in tensors)
    return (_run_from_host if is_from_host else run_task)(text, tensors, sizes)  # type: ignore[no-any-return]


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Described:
    fields, device, numbers = json.loads(text)
    fields["operation"] = OPERATIONS[fields["operation"]]
    task = Task(**{name: _as_tuples(value) for name, value in fields.items()})
    return Described(task, Placement(library, torch.device(device)), numbers)


def described(text: str, sizes: Sequence[int]) -> Described:
    """What ``as_arguments`` was given."""
    task, placement, numbers = found = _parsed(text)
    if task.operation.kind != "draw":
        return found
    rank = len(sizes) // 2
    part = Part(tuple(sizes[1 : rank + 1]), sizes[0], tuple(sizes[rank + 1 :]))
    return Described(task._replace(part=part), placement, numbers)


def _is_one_double(value: Array) -> bool:
    return not is_number(value) and value.dtype is torch.float64 and value.ndim == 0


def _replayed(task: Task, inputs: Inputs) -> Sequence[Array] | None:
    """The task as a plain call, which a cached plan serves many times faster, if it is one."""
    operation, (shape, first, strides) = task.operation, task.part
    values = [inputs[name] for name in operation.inputs]
    # A plain call would refuse a list's array beside tensors, and work its constants out anew.
    if is_in_func() or any(isinstance(x, np.ndarray) for x in values):
        return None
    if operation.kind != "draw":
        if task.dtype != "float64":
            values = [x.item() if _is_one_double(x) else x for x in values]
        if task.constants:
            given = dict(zip(operation.inputs, values, strict=True))
            if operation.constants(task.dtype, given) != dict(task.constants):
                return None
        options = {"outputs": task.outputs, "keepdims": task.keepdims}
        results = evaluate(operation, None, task.axes, options, *values)
        # Its dtype differs only if the stand-in of a NumPy array has had a say.
        return results if results[0].dtype is library.dtype(task.dtype) else None
    if not isinstance(operation, Sampler) or operation.values == "index":
        return None
    if (
        task.constants
        or task.batch_rank
        or task.index_count
        or first
        or strides != c_strides(shape)
    ):
        return None
    options = {"dtype": task.dtype, "device": _CPU, "validate": False}
    size = shape[:-1] if operation.whole_rows else shape
    return [draw(operation, inputs["key"], size, options, *values)]


def compute(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    """The outputs, of tensors that hold their values."""
    if placement.device.type == "cpu" and (results := _replayed(task, inputs)) is not None:
        return results
    ready = dict(inputs)
    if "key" in inputs and torch.is_tensor(key := inputs["key"]):
        is_single = key.ndim == 1 and key.is_cpu
        ready["key"] = read_key(key) if is_single else key.to(torch.uint32)
    if placement.device.type != "cpu":
        ready |= {n: bare(x.numpy()) for n, x in ready.items() if torch.is_tensor(x) and x.is_cpu}
    return runner_for(task, placement).run(task, ready)


def run_plain(text: str, tensors: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
    call = described(text, sizes)
    return [x.contiguous() for x in compute(call.task, call.placement, call.inputs(tensors))]


def _empty_results(text: str, tensors: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
    task, placement, _ = call = described(text, sizes)
    shapes = task.operation.result_shapes(task, call.inputs(tensors))
    dtype = library.dtype(task.dtype)
    return [torch.empty(shape, dtype=dtype, device=placement.device) for shape in shapes]


@contextmanager
def outside_transforms() -> Iterator[None]:
    """A block whose new tensors are ordinary ones, whatever transform the caller is under."""
    with _disable_current_modes(), torch.inference_mode(False), torch._C._DisableFuncTorch():
        yield


def give_handle(source: KeySource) -> None:
    """Give a generator the tensor that stands for it among a compiled function's inputs."""
    stream = _streams[id(source._stream)] = source._stream
    with outside_transforms():
        source._handle = torch.from_numpy(np.array(id(stream), np.int64))
    source._handle.stream = stream  # A compiled program may drop the source before it runs.


def source_of(handle: Array, settings: Settings) -> KeySource:
    """A source for one call, on the stream of a generator's handle."""
    source = KeySource()
    source._stream = _streams[handle.item()]
    source._configure(source._stream.counter, settings)
    return source


def _next_key(handle: Array, is_for_backward: bool) -> Array:
    Placement(library, _GPU).refuse_capture("a Generator cannot draw", GRAPH_CURE)
    if not is_for_backward and is_in_compiled_backward():
        cause = "an activation_memory_budget of 0 runs again for the backward pass"
        raise Rerun(None, cause).refusal("a Generator drew")
    with reserved(source_of(handle, Settings())) as held:
        return torch.from_numpy(read_key(held))


for _name in RUNNING:
    OPERATORS.impl(_name, run_plain, "CompositeExplicitAutograd")
    torch.library.register_fake(f"aapi_random::{_name}", _empty_results, lib=OPERATORS)
OPERATORS.impl("next_key", _next_key, "CompositeExplicitAutograd")
torch.library.register_fake(
    next_key, lambda handle, _: handle.new_empty(4, dtype=torch.uint32), lib=OPERATORS
)
