"""Runs a sampler's generic algorithm, in pieces that stay in cache, on any namespace."""

import math
from collections.abc import Sequence

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.control import has_static_shapes
from .._arrays.inputs import is_number, to_namespace
from .._arrays.placement import Placement
from .._arrays.shapes import Part
from .._arrays.words import is_below, multiply_wide, signed
from .._rules import Interval
from ._call import Call
from ._draws import Draws, Positions
from ._plan import Plan

_PIECE = 2**16


def run_generic(plan: Plan, call: Call, precision: str) -> Array:
    """The planned draws, from the Array API standard alone."""
    xp, placement, shape = plan.placement.xp, plan.placement, plan.part.shape
    dtype, size = dtypes.in_namespace(placement, plan.dtype), math.prod(shape)
    integer = "int64" if dtypes.has(placement, "int64") else "int32"
    row = shape[-1] if plan.sampler.whole_rows else 1
    with np.errstate(all="ignore"):
        parameters = [
            _flatten(
                _to_working_dtype(value, rule, placement, precision, integer), shape, placement
            )
            for value, rule in zip(
                plan.sampler.kernel_parameters(plan.parameters, plan.dtype).values(),
                plan.sampler.kernel_intervals(),
                strict=True,
            )
        ]
        is_whole = has_static_shapes(placement) or size == 0
        step = max(size, 1) if is_whole else max(_PIECE // row, 1) * row
        flat = None if is_whole else xp.empty((size,), dtype=dtype, device=placement.device)
        key = call.take_key()
        for start in range(0, size, step):
            stop = min(start + step, size)
            positions = _positions(plan.part, placement, start, stop)
            draws = Draws(
                placement,
                key,
                positions,
                getattr(xp, precision),
                getattr(xp, integer),
                row_length=row,
            )
            piece = [x[start:stop] if x.ndim else x for x in parameters]
            values = _sample(plan, draws, piece, call.validate and not call.is_lazy)
            values = xp.broadcast_to(_narrow(plan, values, dtype), (stop - start,))
            if flat is None:
                flat = values
            else:
                flat[start:stop] = values
    if flat is None:
        flat = xp.empty((0,), dtype=dtype, device=placement.device)
    if plan.out is None:
        return xp.reshape(flat, shape)
    plan.out[...] = xp.reshape(flat, shape)
    return plan.out


def _to_working_dtype(
    value: Array, rule: Interval, placement: Placement, precision: str, integer: str
) -> Array:
    if not rule.whole:
        return to_namespace(value, placement, precision)
    xp, width = placement.xp, int(integer[3:])
    if isinstance(value, int):
        return to_namespace(signed(value, width), placement, integer)
    if not is_number(value) and dtypes.name_of(value.dtype) not in dtypes.FLOATS:
        return to_namespace(value, placement, integer)
    # As in the kernels, what is not a whole number becomes the most negative integer.
    real, half = to_namespace(value, placement, precision), 2.0 ** (width - 1)
    is_whole = (xp.floor(real) == real) & (real >= -half) & (real < 2 * half)
    wrapped = xp.where(real < half, real, real - 2 * half)
    return xp.astype(xp.where(is_whole, wrapped, xp.full_like(real, -half)), getattr(xp, integer))


def _flatten(parameter: Array, shape: tuple[int, ...], placement: Placement) -> Array:
    xp = placement.xp
    if math.prod(parameter.shape) == 1:
        return xp.reshape(parameter, ())
    return xp.reshape(xp.broadcast_to(parameter, shape), (-1,))


def _positions(part: Part, placement: Placement, start: int, stop: int) -> Positions:
    if part.is_consecutive:
        return Positions.consecutive(placement, part.first + start, stop - start)
    xp = placement.xp
    flat = xp.arange(start, stop, device=placement.device)
    low, high = signed(part.first), part.first >> 32
    for length, stride in zip(part.shape[::-1], part.strides[::-1], strict=True):
        index, flat = xp.astype(flat % length, xp.int32), flat // length
        product_high, product_low = multiply_wide(index, signed(stride))
        low = low + product_low
        carry = xp.astype(is_below(low, product_low), xp.int32)
        high = high + product_high + index * (stride >> 32) + carry
    return Positions(low, high)


def _sample(plan: Plan, draws: Draws, parameters: Sequence[Array], is_checked: bool) -> Array:
    sampler, xp = plan.sampler, draws.xp
    if is_checked or not parameters:
        return sampler.generic(draws, *parameters)
    valid = sampler.valid(draws, parameters)
    marker = (
        draws.constant(math.nan) if sampler.kind == "float" else draws.constant(-1, draws.integer)
    )
    if sampler.whole_rows:
        safe = [xp.where(valid, x, xp.ones_like(x)) for x in parameters]
        rows = xp.reshape(xp.broadcast_to(valid, (draws.count,)), (-1, draws.row_length))
        valid = xp.broadcast_to(xp.all(rows, axis=1, keepdims=True), rows.shape)
        return xp.where(xp.reshape(valid, (-1,)), sampler.generic(draws, *safe), marker)
    return draws.choose(valid, sampler.generic, lambda *_: marker, *parameters)


def _narrow(plan: Plan, values: Array, dtype: object) -> Array:
    """Working values in the result's dtype, as kernels/storage.h has it."""
    xp, sampler = plan.placement.xp, plan.sampler
    if sampler.kind == "count":
        top = int(dtypes.limits(plan.dtype)[1])
        if top < xp.iinfo(values.dtype).max:
            values = xp.minimum(
                values, xp.asarray(top, dtype=values.dtype, device=plan.placement.device)
            )
    if plan.dtype not in dtypes.HALVES:
        return xp.astype(values, dtype, copy=False)
    values = xp.astype(values, xp.float32, copy=False)
    half = xp.astype(values, dtype)
    if sampler.narrowing == "down":
        lower = xp.nextafter(half, xp.full_like(half, -math.inf))
        return xp.where(xp.astype(half, xp.float32) > values, lower, half)
    if sampler.narrowing == "nonzero":
        return xp.where((values > 0) & (half == 0), xp.nextafter(half, xp.ones_like(half)), half)
    return half
