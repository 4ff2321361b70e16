"""logsumexp and its gradient in Array API operations. kernels/logsumexp.h mirrors this file.

A sum is held as ``exp(peak) * (lead + rest)``, where ``peak`` is the largest exponent and ``lead``
is the weight of the terms that reach it. Keeping those apart preserves a ``rest`` that is lost in
rounding beside them (Blanchard, Higham and Higham, "Accurately computing the log-sum-exp and
softmax functions", 2021).

Unsafe values are replaced before they are used, since Dask would warn of them at compute time.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._arrays import Array, Namespace, dtypes
from .._arrays.inputs import to_namespace
from .._arrays.shapes import Shape, spread_axes
from .._arrays.sums import folded_sum
from ._plan import Plan

# How far an extreme weight's logarithm is moved into its exponent.
_REBALANCING = {"float32": 64.0, "float64": 512.0}


class Sum(NamedTuple):
    """The parts of each sum, with the summed axes kept, and the terms of the last two."""

    peak: Array
    lead: Array
    rest: Array
    lead_terms: Array
    rest_terms: Array


def compute(
    plan: Plan, inputs: Mapping[str, Array], wanted: Mapping[str, Shape]
) -> dict[str, Array]:
    """The wanted results: "value" and "sign", or given a "cotangent", gradients by name."""
    xp, dtype = plan.placement.xp, dtypes.in_namespace(plan.placement, plan.dtype)
    if 0 in plan.shape:
        device = plan.placement.device
        return {
            name: xp.full(shape, -math.inf if name == "value" else 0, dtype=dtype, device=device)
            for name, shape in wanted.items()
        }
    with np.errstate(all="ignore"):
        arrays = {
            name: to_namespace(x, plan.placement, plan.precision) for name, x in inputs.items()
        }
        total = _add_up(plan, arrays["a"], arrays.get("b"))
        if "cotangent" in arrays:
            results = _gradients(plan, total, arrays["a"], arrays["cotangent"], wanted)
        else:
            results = _logarithm(xp, total, "sign" in wanted)
        return {
            name: xp.astype(xp.reshape(xp.asarray(results[name]), shape), dtype, copy=False)
            for name, shape in wanted.items()
        }


def _add_up(plan: Plan, a: Array, b: Array | None) -> Sum:
    xp = plan.placement.xp
    if b is not None:
        a, b = _balance(xp, a, b, _REBALANCING[plan.precision])
    peak = xp.max(a, axis=plan.axes, keepdims=True) if plan.axes else a
    leads = a == peak
    rest = xp.exp(xp.where(leads, -math.inf, a) - xp.where(peak == -math.inf, 0.0, peak))
    if b is None:
        lead = xp.astype(leads, a.dtype)
    else:
        lead, rest = xp.where(leads, b, 0.0), xp.where(leads, 0.0, b) * rest
    return Sum(peak, _sum(plan, lead, plan.axes), _sum(plan, rest, plan.axes), lead, rest)


def _balance(xp: Namespace, a: Array, b: Array, step: float) -> tuple[Array, Array]:
    """The same terms with weights of moderate size, so that the largest exponent leads the sum.

    A dropped term gets the exponent -inf. An infinite term gets an infinite exponent and weight.
    """
    size, zeros = xp.abs(b), xp.zeros_like(b)
    shift = xp.where(size > math.exp(step / 2), step, zeros)
    shift = xp.where(size < math.exp(-step / 2), -step, shift)
    movable = xp.abs(a) < 1 / float(xp.finfo(a.dtype).eps)
    safe, shift = xp.where(movable, a, 0.0), xp.where(movable, shift, 0.0)
    moved = a + shift
    weight = b * xp.exp(-shift) * xp.exp(safe - (xp.where(movable, moved, 0.0) - shift))
    infinite = (a == math.inf) | ((size == math.inf) & (a > -math.inf))
    weight = xp.where(infinite & (size > 0), xp.copysign(zeros + math.inf, b), weight)
    weight = xp.where((size == math.inf) & ~infinite, math.nan, weight)
    return xp.where(b == 0, -math.inf, xp.where(infinite, math.inf, moved)), weight


def _total(xp: Namespace, total: Sum) -> tuple[Array, Array]:
    """``lead + rest``, with 1 in place of it where the sum is 0, and a mask of those places."""
    high = total.lead + total.rest
    is_zero = (high == 0) | ((total.peak == -math.inf) & ~xp.isnan(high))
    return xp.where(is_zero, 1.0, high), is_zero


def _logarithm(xp: Namespace, total: Sum, return_sign: bool) -> dict[str, Array]:
    high, is_zero = _total(xp, total)
    # What rounding took from lead + rest, wherever that can matter: when the lead is the larger.
    is_led = xp.isfinite(high) & (xp.abs(total.lead) >= xp.abs(total.rest))
    low = xp.where(is_led, total.rest - (high - xp.where(is_led, total.lead, 0.0)), 0.0)
    value = xp.where(is_zero, -math.inf, total.peak + (xp.log(xp.abs(high)) + low / high))
    if not return_sign:
        return {"value": xp.where(high < 0, math.nan, value)}
    sign = xp.where(xp.isnan(high), math.nan, xp.sign(high))
    return {"value": value, "sign": xp.where(is_zero, 0.0, sign)}


def _gradients(
    plan: Plan, total: Sum, a: Array, cotangent: Array, wanted: Mapping[str, Shape]
) -> dict[str, Array]:
    xp = plan.placement.xp
    if not plan.keepdims:
        cotangent = xp.reshape(xp.broadcast_to(cotangent, plan.result_shape), total.peak.shape)
    high, is_zero = _total(xp, total)
    scale = xp.where(is_zero, 0.0, cotangent / high)
    gradients = {}
    if "a" in wanted:
        # An infinite term's share of the sum is undefined.
        undefined = (total.peak == math.inf) & (total.lead_terms != 0)
        gradients["a"] = xp.where(undefined, math.nan, total.lead_terms + total.rest_terms) * scale
    if "b" in wanted:
        # A dropped term's exponent may be far above the peak, so the scale goes in halfway.
        largest = float(xp.finfo(a.dtype).max)
        gap = (a - xp.where(is_zero, math.inf, total.peak)) * 0.5
        root = xp.exp(xp.where(gap > math.log(largest), math.inf, gap))
        half = root * scale
        overflows = xp.abs(half) > largest / xp.where(root > 1, root, 1.0)
        gradients["b"] = half * xp.where(overflows, math.inf, root)
    return {name: _sum_to(plan, gradients[name], shape) for name, shape in wanted.items()}


def _sum_to(plan: Plan, x: Array, shape: Shape) -> Array:
    whole = plan.placement.xp.broadcast_to(x, plan.shape)
    return _sum(plan, whole, spread_axes(shape, plan.shape))


def _sum(plan: Plan, x: Array, axes: tuple[int, ...]) -> Array:
    """A sum, with the axes kept, whose error grows with the logarithm of its length."""
    xp = plan.placement.xp
    if plan.placement.library == "dask":
        # Folding would cut across chunks.
        return xp.astype(xp.sum(x, axis=axes, keepdims=True, dtype=xp.float64), x.dtype)
    return folded_sum(xp, x, axes)
