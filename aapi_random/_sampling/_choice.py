"""Picks from a population, with or without weights and replacement."""

import math
import operator
from typing import Any, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _rules
from .._arrays import Array, Namespace, dtypes
from .._arrays.control import is_lazy
from .._arrays.inputs import as_input, shape_of, to_namespace
from .._arrays.placement import HOST
from .._arrays.shapes import Part, Size, as_shape
from .._libraries import has_torch_gradient
from .._rules import COUNT, NON_NEGATIVE
from ._call import Call
from ._composed import composed, draw_stage, widest
from ._direct import draw_plainly
from ._exponential import EXPONENTIAL
from ._gradients import refuse_gradient
from ._integers import INTEGERS
from ._order import random_order
from ._permutation import as_items, call_on_items, draw_indices, placed
from ._plan import Plan
from ._sampler import Key, PlaceOptions, public


def _uniform(plan: Plan, call: Call) -> Array:
    last = int(plan.parameters["population"]) - 1
    return draw_stage(
        INTEGERS, call, call.take_key(), plan.part, widest(plan.placement)[1], 0, last, 1
    )


def _distinct(plan: Plan, call: Call) -> Array:
    """The first different values in a run of draws, or the start of a permutation."""
    xp, population, (picks,) = (
        plan.placement.xp,
        int(plan.parameters["population"]),
        plan.part.shape,
    )
    if 4 * picks > population:
        return xp.asarray(random_order(call, call.take_key(), (population,))[:picks], copy=True)
    # A draw repeats an earlier one with a chance below picks / population. So many spare draws
    # fall short with a chance below 2**-64.
    repeats = picks * picks / (population - picks)
    count = picks + math.ceil(repeats + 12 * math.sqrt(repeats) + 48)
    values = _uniform(plan._replace(part=Part.of((count,))), call)
    if plan.placement is HOST and population << (bits := count.bit_length()) <= 2**63:
        packed = np.sort(values << bits | np.arange(count))
        later = packed[1:][packed[1:] >> bits == packed[:-1] >> bits] & ((1 << bits) - 1)
        return np.delete(values, later)[:picks]
    order = xp.argsort(values, stable=True)
    ranked = xp.take(values, order)
    is_repeat = xp.concat([ranked[:1] < 0, ranked[1:] == ranked[:-1]])
    return xp.take(values, xp.sort(xp.where(is_repeat, xp.full_like(order, count), order))[:picks])


def _checked_weights(plan: Plan, call: Call) -> Array:
    given, real = plan.parameters["p"], widest(plan.placement)[0]
    p = to_namespace(given, plan.placement, real)
    if call.validate and not is_lazy(p):
        _rules.check({"p": p}, {"p": NON_NEGATIVE})
        total, name = float(plan.placement.xp.sum(p)), dtypes.name_of(given.dtype)
        # The root of the weights' own precision, as in NumPy.
        bits = {"bfloat16": 7, "float16": 10, "float32": 23}.get(
            name, 52 if real == "float64" else 23
        )
        if abs(total - 1) > 2 ** (-bits / 2):
            raise ValueError(f"the probabilities p do not sum to 1, but to {total!r}")
    return p


def _running_weights(xp: Namespace, p: Array, integer: str) -> Array:
    """Whole-number weights, whose running sum is exact in any library's order."""
    scaled = p * (2.0**56 if integer == "int64" else 2.0**30)
    return xp.cumulative_sum(xp.astype(xp.ceil(scaled), getattr(xp, integer)))


def _weighted(plan: Plan, call: Call) -> Array:
    xp, integer = plan.placement.xp, widest(plan.placement)[1]
    ends = _running_weights(xp, _checked_weights(plan, call), integer)
    total = int(ends[-1]) if plan.placement is HOST else ends[-1]
    points = draw_stage(INTEGERS, call, call.take_key(), plan.part, integer, 0, total, 0)
    return xp.searchsorted(ends[:-1], points, side="right")


def _weighted_distinct(plan: Plan, call: Call) -> Array:
    """The first arrivals of exponential clocks with the rates p.

    Efraimidis and Spirakis, "Weighted random sampling with a reservoir" (2006).
    """
    xp, real, (picks,) = plan.placement.xp, widest(plan.placement)[0], plan.part.shape
    p = _checked_weights(plan, call)
    if call.validate and not is_lazy(p) and (possible := int(xp.count_nonzero(p))) < picks:
        raise ValueError(
            f"cannot pick {picks} without replacement: p has only {possible} non-zero entries"
        )
    times = draw_stage(EXPONENTIAL, call, call.take_key(), Part.of(tuple(p.shape)), real, 1.0)
    # The factor keeps the least positive weight ahead of a weight of 0.
    lateness = p * -(2.0**64) / times
    if plan.placement is HOST and picks > 0:
        (early,) = (~(lateness > np.partition(lateness, picks - 1)[picks - 1])).nonzero()
        return early[np.argsort(lateness[early], stable=True)[:picks]]
    return xp.argsort(lateness, stable=True)[:picks]


# By whether picks have weights, and whether they are replaced.
_METHODS = {
    (False, True): composed("choice", {"population": COUNT}, _uniform, kind="integer"),
    (False, False): composed("choice", {"population": COUNT}, _distinct, kind="integer"),
    (True, True): composed("choice", {"p": NON_NEGATIVE}, _weighted, kind="integer"),
    (True, False): composed("choice", {"p": NON_NEGATIVE}, _weighted_distinct, kind="integer"),
}


def _range_length(a: Array) -> int:
    try:
        return operator.index(a.item() if isinstance(a, np.ndarray) else a)
    except TypeError:
        raise ValueError(f"a must be a sequence or an integer, got {a!r}") from None


def _check_population(call: Call, population: int, picks: int, replace: bool, p: Array) -> None:
    if population <= 0 < picks:
        raise ValueError(
            f"a must be a positive integer or have items unless no picks are made, got {population}"
        )
    if population - 1 > dtypes.limits(name := dtypes.default(call.placement, "integral"))[1]:
        raise ValueError(f"a is too large for indices of dtype {name}, got {population}")
    if not replace and picks > max(population, 0):
        raise ValueError(
            "cannot take a larger sample than the population when replace is False, "
            f"got {picks} of {population}"
        )
    if p is not None and shape_of(p) != (population,):
        raise ValueError(
            f"p must be 1-dimensional with one entry for each of {population} items, "
            f"got shape {shape_of(p)}"
        )
    refuse_gradient("choice", ["p"] if has_torch_gradient(p) else [])


def _plain_indices(key: Key, population: int, size: Size, p: Array) -> Array | None:
    if p is None:
        return draw_plainly(INTEGERS, key, size, 0, population, 0)
    p = np.asarray(p) if type(p) is list and all(type(x) is float for x in p) else p
    if type(p) is not np.ndarray or p.dtype != np.float64 or p.shape != (population,):
        return None
    if not (population and p.min() >= 0 and p.max() <= 1 and abs(p.sum() - 1) <= 2**-26):
        return None
    ends = _running_weights(np, p, "int64")
    points = draw_plainly(INTEGERS, key, size, 0, int(ends[-1]), 0)
    if points is None:
        return None
    return np.asarray(ends[:-1].searchsorted(points, "right"))


def _plain_picks(key: Key, a: Any, size: Size, p: Array) -> Array | None:
    """With replacement, from a Python int or a NumPy array, if the shortcut serves."""
    is_range = type(a) is int
    if not (is_range or (type(a) is np.ndarray and a.ndim)):
        return None
    indices = _plain_indices(key, a if is_range else len(a), size, p)
    if indices is None:
        return None
    if is_range:
        return int(indices) if size is None else indices
    return a.take(indices, 0) if size is None or indices.ndim else a.take(indices[None], 0)[0, ...]


@public
def choice(
    key: Key,
    a: Any,
    size: Size = None,
    replace: bool = True,
    p: Array = None,
    axis: int = 0,
    shuffle: bool = True,
    **options: Unpack[PlaceOptions],
) -> Array:
    """Pick slices of ``a`` along ``axis``, or for an integer ``a`` values of ``range(a)``.

    ``p`` gives each item's probability. Without ``replace`` no item is picked twice, each pick
    follows the weights of those that are left, and a few picks from a huge range cost only those
    picks. Picks are always in a random order, so ``shuffle`` changes nothing.
    """
    is_plain = not options and replace is True and axis == 0
    if is_plain and (picked := _plain_picks(key, a, size, p)) is not None:
        return picked
    call = call_on_items(key, options, {"a": a, "p": p})
    items, p = as_items(a), None if p is None else as_input("p", p)
    xp, shape = call.placement.xp, () if size is None else as_shape(size)
    if items.ndim:
        items, axis = placed(items, call.placement), normalize_axis_index(axis, items.ndim)
    population, picks = items.shape[axis] if items.ndim else _range_length(items), math.prod(shape)
    _check_population(call, population, picks, replace, p)
    parameters = {"population": max(population, 1)} if p is None else {"p": p}
    indices = draw_indices(_METHODS[p is not None, bool(replace)], call, (picks,), **parameters)
    if size is None and call.placement is HOST:
        return items.take(indices[0], axis=axis) if items.ndim else int(indices[0])
    if not items.ndim:
        return xp.reshape(indices, shape)
    with call.placement.selected():
        picked = xp.take(items, indices, axis=axis)
    return xp.reshape(picked, (*items.shape[:axis], *shape, *items.shape[axis + 1 :]))
