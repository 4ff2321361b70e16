"""Draws that a library makes later: one for each Dask block, or each run of a JAX program.

The plan runs on NumPy and the CPU kernels, so the bits are those of a call in memory.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.control import is_lazy
from .._arrays.inputs import is_number, shape_of
from .._arrays.placement import HOST
from .._arrays.shapes import Part
from ._call import KEY_WORDS, Call
from ._plan import Plan

Run: TypeAlias = Callable[[Plan, Call], Array]


def run_later(run: Run, plan: Plan, call: Call) -> Array:
    """A Dask array, or a JAX tracer, that stands for ``run(plan, call)``."""
    if call.validate:
        _check(run, plan)
    # It holds no arrays, since Dask sends it along with every task.
    bare = plan._replace(parameters={}, placement=None, chunks=None)  # type: ignore[arg-type]
    task, dtype = partial(_run_block, run, bare), dtypes.numpy_dtype(plan.dtype)
    if plan.placement.library == "jax":
        from .._libraries import _jax

        inputs = {**plan.parameters, **call.key_inputs()}
        return _jax.call_on_host(task, inputs, plan.part.shape, dtype)
    from .._libraries import _dask

    own_axes = {name: plan.own_axes(name) for name in plan.parameters}
    has_rows = plan.sampler.whole_rows or plan.keeps_rows
    chunks = _dask.choose_chunks(
        plan.chunks, plan.part.shape, dtype, has_rows, plan.parameters, own_axes
    )
    inputs = {**plan.parameters, **call.key_inputs()}
    return _dask.fill(
        task, inputs, own_axes, chunks, plan.sampler.whole_rows, dtype, plan.sampler.name
    )


def _check(run: Run, plan: Plan) -> None:
    """Check now whichever parameters can be read now."""
    sampler = plan.sampler
    if not sampler.is_composed:
        precision = "float64" if sampler.kind != "float" or plan.dtype == "float64" else "float32"
        sampler.check(plan.parameters, plan.dtype, precision)
    elif not any(map(is_lazy, plan.parameters.values())):
        # Such a sampler checks as it draws. One row for each set of parameters is enough.
        known = {name: x if is_number(x) else np.asarray(x) for name, x in plan.parameters.items()}
        part = plan.part
        if sampler.whole_rows:
            batch = np.broadcast_shapes(*(shape_of(x)[:-1] for x in known.values()))
            part = Part.of(batch + part.shape[-1:])
        elif all(map(is_number, known.values())):
            return
        trial = plan._replace(parameters=known, part=part, placement=HOST)
        run(trial, Call(lambda: (0, 0, 0, 0), HOST, True, None, False))


def _run_block(
    run: Run, plan: Plan, inputs: Mapping[str, Array], region: tuple[slice, ...] | None = None
) -> Array:
    parameters = dict(inputs)
    key = tuple(int(parameters.pop(name)) % 2**32 for name in KEY_WORDS)
    part = plan.part
    if region is not None:
        steps = zip(region, part.strides, strict=True)
        part = Part(
            tuple(int(kept.stop - kept.start) for kept in region),
            part.first + sum(int(kept.start) * stride for kept, stride in steps),
            part.strides,
        )
    block = plan._replace(parameters=parameters, part=part, placement=HOST)
    return run(block, Call(lambda: key, HOST, False, None, False))
