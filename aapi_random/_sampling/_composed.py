"""What the samplers share that are made from other samplers and array operations."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import _dispatch
from .._arrays import Array, dtypes, exchange
from .._arrays.control import is_lazy
from .._arrays.inputs import is_number
from .._arrays.placement import HOST, Placement
from .._arrays.shapes import Part
from .._key import KeyWords, halves_of
from .._rules import Interval, readable
from ._call import Call
from ._draw import run
from ._plan import Plan
from ._sampler import Sampler
from ._shortcut import Shortcut, shortcuts

Recipe = Callable[[Plan, Call], Array]


def composed(
    name: str, parameters: Mapping[str, Interval], recipe: Recipe, **fields: Any
) -> Sampler:
    """A sampler whose ``recipe(plan, call)`` checks the parameters and returns the values."""
    return Sampler(
        name, parameters, partial(_follow, recipe), whole_rows=True, is_composed=True, **fields
    )


def _follow(recipe: Recipe, plan: Plan, call: Call) -> Array:
    placement = plan.placement
    dtype = dtypes.in_namespace(placement, plan.dtype)
    if placement is not HOST and (views := _host_views(plan, call)) is not None:
        # NumPy has 64-bit types, so a library without them still gets the same draws.
        values = recipe(
            plan._replace(placement=HOST, parameters=views), call._replace(placement=HOST)
        )
        result = placement.upload(
            values.astype("float32" if plan.dtype == "bfloat16" else plan.dtype, copy=False)
        )
    else:
        result = recipe(plan, call)
    result = placement.xp.astype(result, dtype, copy=False)
    if plan.out is None:
        return result
    plan.out[...] = result
    return plan.out


def _host_views(plan: Plan, call: Call) -> dict[str, Array] | None:
    if call.is_lazy or _dispatch.preferred() == _dispatch.GENERIC:
        return None
    if exchange.dlpack_device(plan.placement) != exchange.HOST_DEVICE:
        return None
    views = {name: (np, x) if is_number(x) else readable(x) for name, x in plan.parameters.items()}
    return (
        {name: x for name, (_, x) in views.items()}
        if all(xp is np for xp, _ in views.values())
        else None
    )


def widest(placement: Placement) -> tuple[str, str]:
    """The names of the widest float and integer dtypes on a device."""
    return (
        "float64" if dtypes.has(placement, "float64") else "float32",
        "int64" if dtypes.has(placement, "int64") else "int32",
    )


def unchecked_shortcut(sampler: Sampler, dtype: str, part: Part) -> Shortcut | None:
    """The shortcut that may fill a part in NumPy."""
    if _dispatch.scope.get() is None and part.first == 0 and part.is_consecutive:
        return shortcuts[sampler, dtype]
    return None


def draw_stage(
    sampler: Sampler, call: Call, key: KeyWords, part: Part, dtype: str, *values: Array
) -> Array:
    """One of the element-wise draws that a composed sampler is made of. Nothing is checked."""
    if call.placement is HOST and (shortcut := unchecked_shortcut(sampler, dtype, part)):
        return shortcut.fill(halves_of(key), np.empty(part.shape, dtype), values)
    parameters = dict(zip(sampler.parameters, values, strict=True))
    stage = Call(lambda: key, call.placement, False, None, any(map(is_lazy, (*key, *values))))
    return run(Plan(sampler, parameters, part, dtype, call.placement, None), stage)


def pair_sums(placement: Placement, weights: Array) -> list[Array]:
    """The levels of a binary tree of sums along the last axis, from the leaves to the root.

    Each but the root is padded with 0 to an even length. The order of additions is fixed, so
    every library gets the same bits.
    """
    xp, levels = placement.xp, []
    while weights.shape[-1] > 1:
        if weights.shape[-1] % 2:
            weights = xp.concat([weights, xp.zeros_like(weights[..., :1])], axis=-1)
        levels.append(weights)
        weights = weights[..., 0::2] + weights[..., 1::2]
    return [*levels, weights]
