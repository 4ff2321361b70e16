"""Lazy and traced arrays, whose values Python cannot branch on."""

import sys
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

from . import Array, compat
from .placement import Placement, is_array

State = TypeVar("State")


def is_traced(value: object) -> bool:
    """Whether a value stands for an array under one of JAX's transforms."""
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(value, jax.core.Tracer)


def is_lazy(value: object) -> bool:
    """Whether a value is an array whose elements cannot be read yet."""
    if isinstance(value, np.ndarray) or not is_array(value):
        return False
    if compat.is_jax_array(value):
        return is_traced(value)
    return not hasattr(value, "__dlpack__") and bool(compat.is_lazy_array(value))


def has_static_shapes(placement: Placement) -> bool:
    """Whether to avoid shapes and branches that depend on data: JAX may trace or recompile them."""
    return placement.library in ("jax", "dask")


def while_loop(
    placement: Placement,
    condition: Callable[[State], Array],
    step: Callable[[State], State],
    state: State,
) -> State:
    """Apply ``step`` while ``condition`` holds. The state's shapes and dtypes must not change."""
    if placement.library == "jax":
        return cast(State, sys.modules["jax"].lax.while_loop(condition, step, state))
    while bool(condition(state)):
        state = step(state)
    return state
