"""logsumexp and its derivatives in Array API operations, as kernels/special/logsumexp.h has them.

A sum is held as ``exp(peak) * (lead + rest)``, where ``peak`` is the largest exponent and ``lead``
is the weight of the terms that reach it. Keeping those apart preserves a ``rest`` that is lost in
rounding beside them (Blanchard, Higham and Higham, "Accurately computing the log-sum-exp and
softmax functions", 2021).

Unsafe values are replaced before they are used, since Dask would warn of them at compute time.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from .._arrays import Array, Namespace, dtypes
from .._arrays.shapes import Shape, broadcast_axes, shape_of
from .._arrays.sums import folded_sum, sum_to
from .._engine.operation import Inputs, Task
from .._engine.runner import run
from .._libraries import Placement

# How far an extreme weight's logarithm is moved into its exponent.
_REBALANCING = {"float32": 64.0, "float64": 512.0}


class Sum(NamedTuple):
    """The parts of each sum, with the summed axes kept, and the terms of the last two."""

    peak: Array
    lead: Array
    rest: Array
    lead_terms: Array
    rest_terms: Array


class _Reduction(NamedTuple):
    """The inputs broadcast to ``shape``, and a sum has ``value_shape``."""

    placement: Placement
    shape: Shape
    axes: tuple[int, ...]
    value_shape: Shape
    precision: str


@np.errstate(all="ignore")
def compute(task: Task, placement: Placement, inputs: Inputs) -> list[Array]:
    """The wanted results: "value" and "sign", or given a "cotangent", gradients by name."""
    xp, dtype, operation = placement.xp, placement.dtype(task.dtype), task.operation
    names = [operation.outputs[number].name for number in task.outputs]
    wanted = dict(zip(names, operation.result_shapes(task, inputs), strict=True))
    if 0 in (shape := operation.shape(inputs)):
        return [
            xp.full(own, -math.inf if name == "value" else 0, dtype=dtype, device=placement.device)
            for name, own in wanted.items()
        ]
    precision = dtypes.precision_of(task.dtype)
    sums = _Reduction(placement, shape, task.axes, operation.value_shape(task, shape), precision)
    arrays = {name: placement.convert(x, precision) for name, x in inputs.items()}
    total = _add_up(sums, arrays["a"], arrays.get("b"))
    if "cotangent" in arrays:
        results = _gradients(sums, total, arrays["a"], arrays["cotangent"], wanted)
    else:
        results = _logarithm(xp, total, "sign" in wanted)
    return [
        xp.astype(xp.reshape(xp.asarray(results[name]), own), dtype, copy=False)
        for name, own in wanted.items()
    ]


@np.errstate(all="ignore")
def hessian(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    tangents: Inputs,
    wanted: Sequence[str],
    product: Callable[[Array, Array], Array],
) -> list[Array]:
    """Rows of the Hessian of ``sum(cotangent * logsumexp)``, times the tangents.

    In the terms, that is the sum's own Hessian over the sum, less the outer product of the slopes.
    Only ``product`` and sums may touch a tangent, so that JAX can transpose the whole. Third
    derivatives are the library's own of these formulas, so no mask may hide a finite slope.
    """
    xp, operation, widest = placement.xp, task.operation, placement.widest()[0]
    shape, precision = operation.shape(inputs), dtypes.precision_of(task.dtype)
    value_shape = operation.value_shape(task, shape)
    kept_shape = operation.value_shape(task._replace(keepdims=True), shape)

    def whole(name: str, x: Array) -> Array:
        x = placement.convert(x, widest)
        if name == "cotangent":
            x = xp.reshape(xp.broadcast_to(x, value_shape), kept_shape)
        return xp.broadcast_to(x, shape)

    at = {name: whole(name, placement.convert(x, precision)) for name, x in inputs.items()}
    moved = {name: whole(name, x) for name, x in tangents.items()}
    cotangent, weight = at.pop("cotangent"), moved.pop("cotangent", None)
    gradient = task._replace(dtype=widest, outputs=tuple(range(len(at))))
    slopes = dict(zip(at, run(gradient, placement, {**at, "cotangent": 1.0}), strict=True))

    def others(terms: Array) -> Array:
        """For each term, the sum of the rest. One that is most of the sum is kept apart."""
        leads, zeros = xp.abs(slopes["a"]) > 0.5, xp.zeros_like(terms)
        parts = xp.where(leads, terms, zeros), xp.where(leads, zeros, terms)
        return reduce(add, (folded_sum(xp, part, task.axes) - part for part in parts))

    def times(slope: Array, tangent: Array, is_masked: Array) -> Array:
        """A NaN that a 0 hides stays hidden, since a nansum may mask by a product."""
        return product(xp.where(is_masked & xp.isnan(slope), 0.0, slope), tangent)

    def curvature(name: str) -> Array:
        elsewhere = others(reduce(add, (product(slopes[own], x) for own, x in moved.items())))
        total, remainder = -product(slopes[name], elsewhere), others(slopes["a"])
        for column, tangent in moved.items():
            slope = slopes["b" if "b" in (name, column) else "a"]
            entry = slope * (-slope if name == column == "b" else remainder)
            total = total + times(entry, tangent, slope == 0)
        return product(cotangent, total)

    def row(name: str) -> Array:
        if name == "cotangent":
            terms = [times(slopes[own], x, cotangent == 0) for own, x in moved.items()]
            return xp.reshape(folded_sum(xp, reduce(add, terms), task.axes), value_shape)
        terms = [] if weight is None else [product(slopes[name], weight)]
        return reduce(add, [*terms, curvature(name)] if moved else terms)

    return [placement.convert(sum_to(xp, row(n), shape_of(inputs[n])), task.dtype) for n in wanted]


def _add_up(sums: _Reduction, a: Array, b: Array | None) -> Sum:
    xp = sums.placement.xp
    if b is not None:
        a, b = _balance(xp, a, b, _REBALANCING[sums.precision])
    peak = xp.max(a, axis=sums.axes, keepdims=True) if sums.axes else a
    leads = a == peak
    rest = xp.exp(xp.where(leads, -math.inf, a) - xp.where(peak == -math.inf, 0.0, peak))
    if b is None:
        lead = xp.astype(leads, a.dtype)
    else:
        lead, rest = xp.where(leads, b, 0.0), xp.where(leads, 0.0, b) * rest
    return Sum(peak, _sum(sums, lead, sums.axes), _sum(sums, rest, sums.axes), lead, rest)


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
    sums: _Reduction, total: Sum, a: Array, cotangent: Array, wanted: Mapping[str, Shape]
) -> dict[str, Array]:
    xp = sums.placement.xp
    cotangent = xp.reshape(xp.broadcast_to(cotangent, sums.value_shape), total.peak.shape)
    high, is_zero = _total(xp, total)
    scale = xp.where(is_zero, 0.0, cotangent / high)
    gradients = {}
    if "a" in wanted:
        # An infinite term's softmax is undefined.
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
    adds_nothing = is_zero | (cotangent == 0)  # Even where a term is NaN.
    return {
        name: _sum_to(sums, xp.where(adds_nothing, 0.0, gradients[name]), shape)
        for name, shape in wanted.items()
    }


def _sum_to(sums: _Reduction, x: Array, shape: Shape) -> Array:
    whole = sums.placement.xp.broadcast_to(x, sums.shape)
    return _sum(sums, whole, broadcast_axes(shape, sums.shape))


def _sum(sums: _Reduction, x: Array, axes: tuple[int, ...]) -> Array:
    """A sum, with the axes kept, whose error grows with the logarithm of its length."""
    xp = sums.placement.xp
    if sums.placement.library.is_chunked:
        # Folding would cut across chunks.
        return xp.astype(xp.sum(x, axis=axes, keepdims=True, dtype=xp.float64), x.dtype)
    return folded_sum(xp, x, axes)
