"""The control flow of a formula: branches, loops and tables.

The generic samplers share some formulas' helpers, so ``patched`` also takes a library's own arrays.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple

import numpy as np

from .._arrays import Array, Namespace
from .._engine.dispatch import within
from .._libraries import Placement
from .graph import Loop, apply, as_mask, as_real, lift, variable
from .tracer import Tracer


class Scope(NamedTuple):
    """Where a formula runs that is called with arrays, and the widest float there."""

    placement: Placement
    dtype: str


current: ContextVar[Scope] = ContextVar("scope")
# The namespace of the formula that is being traced, if any.
tracing: ContextVar[Tracer | None] = ContextVar("tracing", default=None)
tracing_in = partial(within, tracing)


@contextmanager
def formulas_in(placement: Placement) -> Iterator[Scope]:
    scope = Scope(placement, placement.widest()[0])
    with within(current, scope), np.errstate(all="ignore"), placement.selected():
        yield scope


def patched(xp: Namespace, values: Array, condition: Array, replacement: Array) -> Array:
    """The values, but for a replacement where a rare condition holds."""
    if isinstance(xp, Tracer):
        return apply("patched", condition, replacement, values)
    return xp.where(condition, replacement, values)


def look_up(xp: Namespace, table: Sequence[float] | Array, k: Array) -> Array:
    """``table[k]``. An index outside the table reads its nearest end."""
    return apply("look_up", k, value=tuple(map(float, table)))


def is_negligible(xp: Namespace, term: Array, total: Array, tolerance: float) -> Array:
    """Whether a term no longer changes a loop's total, nor any derivative of it that is taken."""
    return apply("negligible", term, total, tolerance)


def iterate(
    xp: Namespace, most: int, step: Callable[..., Sequence[Array]], goes_on: Array, *state: Array
) -> Sequence[Array]:
    """The state after ``goes_on, *state = step(k, *state)`` for k = 0, 1, ..., below ``most``.

    Each point stops by itself, once its ``goes_on`` is false.
    """
    first = [as_mask(goes_on), *map(lift, state)]
    variables = [variable(), *(variable(x.is_mask) for x in first[1:])]
    pairs = zip(step(*variables), first, strict=True)
    following = [as_mask(new) if old.is_mask else as_real(new) for new, old in pairs]
    return Loop.results(most, first, following, variables)
