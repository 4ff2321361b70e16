"""Where the formulas that are being evaluated run, and the control flow that they may use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, Namespace
from .._libraries import Placement
from .dual import Dual, Duals, value_of


class Scope(NamedTuple):
    """Formulas compute in ``dtype``, the widest float. If sealed, no transform sees their steps."""

    placement: Placement
    dtype: str
    is_sealed: bool


current: ContextVar[Scope] = ContextVar("scope")


@contextmanager
def formulas_in(placement: Placement, is_sealed: bool = False) -> Iterator[Scope]:
    token = current.set(Scope(placement, placement.widest()[0], is_sealed))
    try:
        with np.errstate(all="ignore"), placement.selected():
            yield current.get()
    finally:
        current.reset(token)


def constant(xp: Namespace, values: float | Sequence[float] | Array) -> Array:
    """A number, or a table of them, as an array beside a formula's inputs."""
    if isinstance(xp, Duals):
        return Dual(xp.xp, constant(xp.xp, values))
    placement, dtype, _ = current.get()
    return placement.convert(np.asarray(values), dtype)


def look_up(xp: Namespace, table: Sequence[float] | Array, k: Array) -> Array:
    """``table[k]`` for the step k of a loop."""
    return xp.sum(xp.where(constant(xp, range(len(table))) == k, constant(xp, table), 0.0))


def branch(
    xp: Namespace, condition: Array, if_true: Callable[[], Array], if_false: Callable[[], Array]
) -> Array:
    """``where``, but NumPy skips a side that no element takes. The result may need broadcasting."""
    if isinstance(condition, np.ndarray | np.bool_):
        taken = np.count_nonzero(condition)
        if taken in (0, condition.size):
            return as_array(xp, if_true() if taken else if_false())
    return xp.where(condition, as_array(xp, if_true()), if_false())


def rarely(xp: Namespace, condition: Array, if_true: Callable[[], Array], others: Array) -> Array:
    """``branch`` for a costly side that few calls need, which a jitted program skips too.

    The condition must have the result's shape, and ``if_true`` must keep nothing that it computes.
    """
    if isinstance(xp, Duals) or isinstance(condition, np.ndarray | np.bool_):
        return branch(xp, condition, if_true, lambda: others)
    return current.get().placement.library.where_any(condition, if_true, as_array(xp, others))


def patched(xp: Namespace, values: Array, condition: Array, replacement: Array) -> Array:
    """The values, but for a replacement where a rare condition holds."""
    return branch(xp, condition, lambda: replacement, lambda: values)


def as_array(xp: Namespace, x: Array) -> Array:
    return constant(xp, x) if type(x) in (int, float) else x


def is_negligible(xp: Namespace, term: Array, total: Array, tolerance: float) -> Array:
    """Whether a term no longer changes a total, nor any derivative of it that is being taken."""
    if not isinstance(xp, Duals):
        return ~(xp.abs(term) > tolerance * xp.abs(total))
    slope = xp.xp.abs(total.dense_tangent()) + xp.xp.abs(total.value) * tolerance
    of_values = is_negligible(xp.xp, term.value, total.value, tolerance)
    return of_values & is_negligible(xp.xp, term.dense_tangent(), slope, tolerance)


def iterate(
    xp: Namespace, most: int, step: Callable[..., Sequence[Array]], goes_on: Array, *state: Array
) -> Sequence[Array]:
    """The state after ``goes_on, *state = step(k, *state)`` for k = 0, 1, ..., below ``most``.

    Each element stops by itself, once its ``goes_on`` is false. k is a 0-d array of floats, and the
    state must start with its full shape.
    """
    goes_on, *arrays = xp.broadcast_arrays(goes_on, *(as_array(xp, x) for x in state))
    if isinstance(xp, Duals):
        return _iterate_duals(xp.xp, most, step, goes_on, arrays)

    def advance(carried: Any) -> Any:
        k, active, old = carried
        going, *new = step(k, *old)
        kept = [xp.where(active, after, before) for after, before in zip(new, old, strict=True)]
        return k + 1, active & going, kept

    first = constant(xp, 0.0), goes_on, arrays
    library = current.get().placement.library
    return list(library.while_loop(lambda own: (own[0] < most) & xp.any(own[1]), advance, first)[2])


def _iterate_duals(
    xp: Namespace, most: int, step: Callable[..., Any], goes_on: Array, state: Sequence[Array]
) -> Sequence[Array]:
    """A loop over the values and the tangents, side by side."""
    are_dual = [isinstance(x, Dual) for x in state]

    def split(own: Sequence[Array]) -> list[Array]:
        tangents = (
            x.dense_tangent() if isinstance(x, Dual) else constant(xp, 0.0)
            for x, is_dual in zip(own, are_dual, strict=True)
            if is_dual
        )
        return [*map(value_of, own), *tangents]

    def joined(parts: Sequence[Array]) -> list[Array]:
        tangents, pairs = iter(parts[len(state) :]), zip(parts, are_dual, strict=False)
        return [Dual(xp, x, next(tangents)) if is_dual else x for x, is_dual in pairs]

    def on_parts(k: Array, *parts: Array) -> list[Array]:
        going, *new = step(Dual(xp, k), *joined(parts))
        return [going, *split(new)]

    return joined(iterate(xp, most, on_parts, goes_on, *split(state)))
