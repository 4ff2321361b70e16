"""Runs a checked call on a kernel, or else on the generic path."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _dispatch, _repeats
from .._arrays import Array, dtypes, exchange, shapes
from .._arrays.control import is_lazy
from .._arrays.inputs import shape_of, to_namespace
from .._arrays.placement import HOST, Placement, is_array
from .._arrays.shapes import Shape
from ..plugin import DensityRequest, Kernel, Operand
from . import _generic
from ._density import Density


class Job(NamedTuple):
    """What is fixed about a call, whichever blocks, tracers or views stand in for its inputs."""

    density: type[Density]
    method: str
    dtype: str
    simplex_tolerance: float | None

    @property
    def precision(self) -> str:
        """The dtype that inputs are rounded to."""
        return dtypes.precision_of(self.dtype)


def value(job: Job, inputs: Mapping[str, Array]) -> Array:
    """The density or its logarithm."""
    return _run(job, inputs, None)["value"]


def vjp(
    job: Job, inputs: Mapping[str, Array], cotangent: Array, wrt: Sequence[str]
) -> dict[str, Array]:
    """The named gradients. Autograd may ask for that of a whole number, which is 0."""
    return _run(job, {**inputs, "cotangent": cotangent}, wrt)


def prepare(
    job: Job, inputs: Mapping[str, Array], wrt: Sequence[str] | None
) -> _repeats.Launch | None:
    """The launch of the value, or with ``wrt`` of the gradients, for inputs in NumPy."""
    operation, shape, wanted = _outline(job, inputs, wrt)
    request = partial(_request, job, operation, shape)
    return _repeats.prepare(operation, job.dtype, inputs, wanted, request)


def _outline(
    job: Job, inputs: Mapping[str, Array], wrt: Sequence[str] | None
) -> tuple[str, Shape, dict[str, Shape]]:
    """The operation, the shape that its inputs broadcast to, and the shapes of its results."""
    own = {name: shape_of(x) for name, x in inputs.items() if name != "cotangent"}
    operation, shape = f"{job.density.name}.{job.method}", shapes.broadcast(own)
    if wrt is None:
        return operation, shape, {"value": shape[:-1] if job.density.whole_rows else shape}
    return f"{operation}_vjp", shape, {name: own[name] for name in wrt}


def _run(job: Job, inputs: Mapping[str, Array], wrt: Sequence[str] | None) -> dict[str, Array]:
    operation, shape, wanted = _outline(job, inputs, wrt)
    own = (x for x in inputs.values() if is_array(x) and not isinstance(x, np.ndarray))
    placement = next(map(Placement.of, own), HOST)
    device = None if any(map(is_lazy, inputs.values())) else exchange.dlpack_device(placement)
    backend, kernel = _dispatch.select(operation, job.dtype, device)
    results = None
    if math.prod(shape) == 0:
        dtype = dtypes.in_namespace(placement, job.dtype)
        with placement.selected():
            results = {
                name: placement.xp.zeros(own_shape, dtype=dtype, device=placement.device)
                for name, own_shape in wanted.items()
            }
    elif kernel:
        results = _run_kernel(kernel, job, operation, placement, inputs, shape, wanted)
    if results is None:
        backend = _dispatch.GENERIC
        with placement.selected():
            results = _run_generic(job, placement, inputs, shape, wanted)
    _dispatch.record(operation, job.dtype, backend)
    return results


def _run_kernel(
    kernel: Kernel,
    job: Job,
    operation: str,
    placement: Placement,
    inputs: Mapping[str, Array],
    shape: Shape,
    wanted: Mapping[str, Shape],
) -> dict[str, Array] | None:
    """None if DLPack cannot carry one of the arrays."""
    operands: dict[str, Operand] = {}
    for name, given in inputs.items():
        if (operand := exchange.borrow(given, placement)) is None:
            return None
        operands[name] = operand
    results = {name: exchange.allocate(placement, own, job.dtype) for name, own in wanted.items()}
    kernel(
        _request(job, operation, shape, operands, {name: out for name, (out, _) in results.items()})
    )
    return {name: finish() for name, (_, finish) in results.items()}


def _request(
    job: Job, operation: str, shape: Shape, inputs: dict[str, Operand], outputs: dict[str, Operand]
) -> DensityRequest:
    return DensityRequest(
        operation=operation,
        shape=shape,
        x=inputs["x"],
        parameters={name: inputs[name] for name in job.density.intervals},
        cotangent=inputs.get("cotangent"),
        outputs=outputs,
        precision=job.precision,
        simplex_tolerance=job.simplex_tolerance,
    )


@np.errstate(all="ignore")
def _run_generic(
    job: Job,
    placement: Placement,
    inputs: Mapping[str, Array],
    shape: Shape,
    wanted: Mapping[str, Shape],
) -> dict[str, Array]:
    xp = placement.xp
    # Terms of size 30 can cancel, which leaves float32 little room for its own roundings.
    working = "float64" if dtypes.has(placement, "float64") else "float32"
    arrays = {
        name: to_namespace(to_namespace(given, placement, job.precision), placement, working)
        for name, given in inputs.items()
    }
    parameters = [arrays[name] for name in job.density.intervals]
    density = job.density(xp, arrays["x"], parameters, job.simplex_tolerance)
    is_log = job.method == "logpdf"
    if "cotangent" in arrays:
        results = _generic.gradients(density, is_log, arrays["cotangent"], shape, wanted)
    else:
        results = {"value": _generic.value(density, is_log)}
    dtype = dtypes.in_namespace(placement, job.dtype)
    return {name: xp.astype(result, dtype, copy=False) for name, result in results.items()}
