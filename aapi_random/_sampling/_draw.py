"""The way from a sampler's arguments to its result."""

import math
from sys import modules
from typing import Any

import numpy as np

from .. import _dispatch
from .._arrays import Array, dtypes, exchange
from .._arrays.control import is_traced
from .._arrays.inputs import as_input
from .._arrays.placement import HOST, is_array
from .._arrays.shapes import Size
from .._libraries import has_torch_gradient
from ..plugin import Kernel, Operand, SampleRequest
from ._call import Call
from ._deferred import run_later
from ._direct import draw_directly
from ._generic import run_generic
from ._gradients import run_differentiably
from ._plan import Plan, make_plan
from ._sampler import Key, Options, Sampler
from ._shortcut import shortcuts
from ._sparse import draw_entries, is_sparse


def draw(sampler: Sampler, key: Key, size: Size, options: Options, *values: Any) -> Array:
    """Draw from a sampler, given its parameters in order."""
    if not options and getattr(key, "_is_plain", False) and "jax" not in modules:
        # The commonest call, spared the checks of draw_directly.
        shortcut = shortcuts[sampler, None]
        result = shortcut and shortcut.draw(key._take_on_host, size, values)
    else:
        result = draw_directly(sampler, key, size, options, values)
    if result is not None:
        return result
    like = options.get("like")
    if like is not None and is_sparse(like):
        return draw_entries(draw, sampler, key, size, options, values)
    parameters = {
        name: as_input(name, value) for name, value in zip(sampler.parameters, values, strict=True)
    }
    if like is not None and not is_array(like):
        options["like"] = np.asarray(like)
    # As given, since a list goes to any device where a NumPy array would not.
    call = Call.of(
        key, options, dict(zip(parameters, values, strict=True)), Options.__annotations__
    )
    plan = make_plan(sampler, call, size, options, parameters)
    result = run(plan, call)
    if plan.placement == HOST and not plan.part.shape and size is plan.out is like is None:
        return result[()] if sampler.kind == "integer" else result.item()
    return result


def run(plan: Plan, call: Call) -> Array:
    """Check the parameters' values, and draw on a kernel or else on the generic path."""
    if plan.placement is HOST:
        return _run(plan, call)
    with plan.placement.selected():
        if any(has_torch_gradient(value) or is_traced(value) for value in plan.parameters.values()):
            return run_differentiably(_run, plan, call)
        return _run(plan, call)


def _is_deferred(plan: Plan, call: Call) -> bool:
    if plan.placement.xp is np:
        return False
    if plan.placement.library == "jax" and call.is_lazy:
        is_on_host = exchange.dlpack_device(plan.placement) == exchange.HOST_DEVICE
        return is_on_host and _dispatch.preferred() != _dispatch.GENERIC
    return plan.placement.library == "dask"


def _run(plan: Plan, call: Call) -> Array:
    sampler, placement = plan.sampler, plan.placement
    if _is_deferred(plan, call):
        return run_later(_run, plan, call)
    if sampler.is_composed:
        return sampler.generic(plan, call)
    device = None if call.is_lazy else exchange.dlpack_device(placement)
    backend, kernel = _dispatch.select(sampler.name, plan.dtype, device)
    if sampler.kind == "float":
        precision = dtypes.precision_of(plan.dtype)
    elif kernel and device == exchange.HOST_DEVICE:
        precision = "float64"
    else:
        precision = "float64" if dtypes.has(placement, "float64") else "float32"
    # As in NumPy, no integers at all may be drawn from an empty range.
    if call.validate and not (sampler.kind == "integer" and 0 in plan.part.shape):
        sampler.check(plan.parameters, plan.dtype, precision)
    result = _run_kernel(kernel, plan, call, precision) if kernel else None
    if result is None:
        backend, result = _dispatch.GENERIC, run_generic(plan, call, precision)
    _dispatch.record(sampler.name, plan.dtype, backend)
    return result


def _run_kernel(kernel: Kernel, plan: Plan, call: Call, precision: str) -> Array | None:
    """None if DLPack cannot carry one of the arrays."""
    operands: dict[str, Operand] = {}
    for name, value in plan.sampler.kernel_parameters(plan.parameters, plan.dtype).items():
        if (operand := exchange.borrow(value, plan.placement)) is None:
            return None
        operands[name] = operand
    if plan.out is None:
        out, finish = exchange.allocate(plan.placement, plan.part.shape, plan.dtype)
    elif borrowed := exchange.borrow_output(plan.out, plan.placement):
        out, finish = borrowed
        operands = {name: exchange.apart_from(out, operand) for name, operand in operands.items()}
    else:
        return None
    key = call.take_key()
    if math.prod(plan.part.shape) > 0:
        kernel(
            SampleRequest(
                operation=plan.sampler.name,
                key=key,
                parameters=operands,
                out=out,
                precision=precision,
                first_position=plan.part.first,
                position_strides=plan.part.strides,
                whole_rows=plan.sampler.whole_rows,
                validated=call.validate,
            )
        )
    return finish()
