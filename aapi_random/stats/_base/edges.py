"""Moves the draws that have been rounded onto an edge, where their own law has no finite score.

A gamma draw of a small shape often underflows to 0, at which its density is infinite. ``sample``
moves such a draw to the nearest normal float inside the support. A subnormal draw counts as 0,
since the gradient of its log-density would overflow.
"""

import math
from functools import cache, partial
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import is_number
from ..._engine.checks import extremes, first_failure
from ..._engine.compiling import compiled_as
from ..._engine.operation import Inputs
from ..._engine.plans import evaluate
from ..._formulas.control import as_array, branch, patched, rarely
from ..._formulas.formula import Formula, Partials
from ..._libraries import Portable, is_array, placement_of
from ..._libraries.inputs import bare, is_on_host, on_host
from .composed import composed
from .density import DENSITIES
from .law import Law

_LIMITS = ("least normal", "epsilon", "largest")
_VALUE = {"outputs": (0,), "validate": None}


def _inner_ends(law: Law) -> tuple[Array, Array]:
    """The least and the greatest normal float of the draws' dtype that lie inside the support."""
    xp, (least_normal, epsilon, largest) = law.xp, (law.inputs[name] for name in _LIMITS)

    def inward(end: Array, sign: float) -> Array:
        # A step of 0.6 epsilons rounds to the next float, on either side of a power of two.
        step = xp.where(end == 0, least_normal, xp.abs(end) * (0.6 * epsilon))
        return xp.where(xp.isinf(end), -sign * largest, end + sign * step)

    least, greatest = (as_array(xp, end) for end in law.support())
    return inward(least, 1.0), inward(greatest, -1.0)


def _moves(law: Law) -> tuple[Array, Array]:
    """Which draws move, and all the draws once they have."""
    xp, x, (low, high) = law.xp, law.x, _inner_ends(law)

    def is_unscored() -> Array:
        flushed = xp.where(xp.abs(x) < law.inputs["least normal"], 0.0, x)
        return xp.isinf(law.evaluate("logpdf", flushed))

    is_near = (x < low) | (x > high)
    is_moved = rarely(xp, is_near, is_unscored, is_near)
    return is_moved, branch(xp, is_moved, lambda: xp.where(x < low, low, high), lambda: x)


def _partials(kind: type[Law], xp: Namespace, inputs: Inputs) -> Partials:
    """A moved draw takes the gradient that a draw at its new place would have."""
    is_moved, moved = _moves(law := kind(xp, inputs))

    def velocity(name: str) -> Array:
        found = as_array(xp, law.at(moved).velocities().get(name, lambda: 0.0)())
        return patched(xp, found, xp.isinf(law.x), 0.0)

    found = {n: partial(rarely, xp, is_moved, partial(velocity, n), 0.0) for n in kind.intervals}
    return {**found, "x": partial(patched, xp, 1.0, is_moved, 0.0)}


@cache
def _inside_formula(kind: type[Law]) -> Formula:
    """The operation that moves the draws of a continuous law of one variable."""
    return Formula(
        f"{kind.header or kind.name}.inside",
        dict.fromkeys(["x", *kind.intervals, *_LIMITS]),
        lambda xp, inputs: _moves(kind(xp, inputs))[1],
        partial(_partials, kind),
        relations=kind.relations,
        is_internal=True,
    )


def _are_clear(x: Array, least: Array, greatest: Array, dtype: str) -> bool:
    """Whether a look at draws in host memory shows that none is near an edge."""
    if (view := on_host(x)) is None:
        return False
    if (ends := extremes(view)) is None:
        return True
    epsilon = dtypes.EPSILON[dtype]
    least = dtypes.LEAST_NORMAL[dtype] if is_number(least) and least == 0 else least

    def is_clear(_: Namespace, low: Array, high: Array, least: Array, greatest: Array) -> Array:
        return (low - least > abs(low) * epsilon) & (greatest - high > abs(high) * epsilon)

    if is_number(least) and is_number(greatest):
        return bool(is_clear(None, *ends, least, greatest))  # type: ignore[call-arg]
    if not (is_on_host(least) and is_on_host(greatest)):
        return False
    return first_failure(is_clear, [view, view, least, greatest], "float64") is None


def _moved(label: str, x: Array, parameters: Any, dtype: str) -> Array:
    limits = dtypes.LEAST_NORMAL[dtype], dtypes.EPSILON[dtype], dtypes.limits(dtype)[1]
    # A draw may have been sent to a device that its NumPy parameters are not on.
    given = (own.view(Portable) if isinstance(own, np.ndarray) else own for own in parameters)
    operation = _inside_formula(DENSITIES[label]._kind()).operation
    return evaluate(operation, None, None, _VALUE, x, *given, *limits)[0]


def _in_place_of(x: Array, moved: Array, dtype: str, out: Array) -> Array:
    if is_number(x):
        return float(moved)
    moved = placement_of(x).convert(moved, dtype)
    if out is None:
        return moved
    out[...] = moved
    return out


@compiled_as("call")
def inside_support(label: str, x: Array, out: Array, *parameters: Any) -> Array:
    """The draws x of a law of one variable, with none left where its density is 0 or infinite."""
    if not (is_number(x) or is_array(x)):  # A sparse result is left as it is.
        return x
    kind, dtype = DENSITIES[label]._kind(), "float64" if is_number(x) else dtypes.name_of(x.dtype)
    # On the whole line, a draw with only a location and a scale can reach no edge but by overflow.
    if list(kind.intervals) == ["loc", "scale"] and dtype != "float16":
        return x
    law = kind(placement_of(x).xp, dict(zip(kind.intervals, map(bare, parameters), strict=True)))
    if _are_clear(x, *law.support(), dtype):
        return x
    return _in_place_of(x, _moved(label, x, parameters, dtype), dtype, out)


@compiled_as("call")
def inside_simplex(x: Array, out: Array, alpha: Any) -> Array:
    """Dirichlet draws with no share left at 0. Each share by itself follows a beta law."""
    dtype = dtypes.name_of(x.dtype)
    if _are_clear(x, 0.0, math.inf, dtype):
        return x
    rest = composed(lambda xp, a: xp.sum(a["a"], axis=-1, keepdims=True) - a["a"], {"a": alpha})
    moved = placement_of(x).convert(_moved("beta", x, (alpha, rest), dtype), dtype)
    return _in_place_of(x, placement_of(x).xp.where(x < 0.5, moved, x), dtype, out)
