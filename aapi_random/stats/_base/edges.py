"""Moves the draws that have been rounded onto an edge, where their own law has no finite score.

A gamma draw of a small shape often underflows to 0, at which its density is infinite. ``sample``
moves such a draw to the nearest normal float inside the support. A subnormal draw counts as 0,
since the gradient of its log-density would overflow.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import is_number
from ..._engine.compiling import compiled_as
from ..._engine.operation import OPERATIONS, Function, Inputs
from ..._engine.plans import evaluate
from ..._engine.rules import Interval, ordered
from ..._formulas import Formula, Partials, lift, patched
from ..._libraries import Portable, is_array, placement_of
from ..._libraries.inputs import bare
from ..._loading import LOCK
from .registry import LAWS

_LIMITS = ("the least normal", "the epsilon", "the largest")
VALUE = {"outputs": (0,), "validate": None}
CONFIRM = {"outputs": (), "confirm": True}


def _moves(law: Any, xp: Namespace, inputs: Inputs) -> tuple[Array, Array]:
    """Which draws move, and all the draws once they have."""
    x, *parameters, least_normal, epsilon, largest = inputs.values()

    def inward(end: Array, sign: float) -> Array:
        """The nearest normal float of the draws' dtype inside an end of the support."""
        # A step of 0.6 epsilons rounds to the next float, on either side of a power of two.
        step = xp.where(end == 0, least_normal, xp.abs(end) * (0.6 * epsilon))
        return xp.where(xp.isinf(end), -sign * largest, end + sign * step)

    least, greatest = (lift(end) for end in law.support_formula(xp, *parameters))
    low, high = inward(least, 1.0), inward(greatest, -1.0)
    score = law._formula("logpdf")(xp.where(xp.abs(x) < least_normal, 0.0, x), *parameters)
    is_near = (x < low) | (x > high)
    is_moved = xp.where(is_near, xp.isinf(score), is_near)
    return is_moved, patched(xp, x, is_moved, xp.where(x < low, low, high))


def _partials(law: Any, xp: Namespace, inputs: Inputs) -> Partials:
    """A moved draw takes the gradient that a draw at its new place would have."""
    is_moved, moved = _moves(law, xp, inputs)

    def velocity(name: str) -> Array:
        stated = law._velocity_formula(xp, moved, *map(inputs.get, law.domains))
        found = stated[name]() if name in stated else 0.0
        return patched(xp, 0.0, is_moved & ~xp.isinf(inputs["x"]), found)

    found = {name: partial(velocity, name) for name in law.domains}
    return {**found, "x": partial(patched, xp, 1.0, is_moved, 0.0)}


def inside_formula(law: Any) -> Formula:
    """The formula that moves the draws of a continuous law of one variable."""
    return Formula(
        f"{law._label}.inside",
        dict.fromkeys(["x", *law.domains, *_LIMITS]),
        lambda xp, inputs: _moves(law, xp, inputs)[1],
        partial(_partials, law),
        relations=law._relations,
        is_internal=True,
    )


def _interior(low: float, high: float, ends: Sequence[str] = ()) -> Function:
    """The rules of draws "x" that lie strictly between two constants, and between these inputs."""
    reals, label = Interval(-math.inf, math.inf), f"interior of {low}, {high}, {ends}"
    pairs = {"least": ("least", "x"), "greatest": ("x", "greatest")}
    relations = [ordered(*pairs[end], is_strict=True) for end in ends]
    inputs = {"x": Interval(low, high), **dict.fromkeys(ends, reals)}
    with LOCK:
        return OPERATIONS.get(label) or Function(label, inputs, _interior, relations=relations)  # type: ignore[return-value]


@cache
def _support_of(label: str) -> tuple[Function | None, Sequence[int], bool]:
    """The rules of a law's interior, unless an end takes a formula, and which parameters are ends.

    The last item says that the law has only a location and a scale, so only overflow finds an edge.
    """
    law = LAWS[label]
    symbols = {name: object() for name in law.domains}
    try:
        ends = dict(
            zip(("least", "greatest"), law.support_formula(np, *symbols.values()), strict=True)
        )
        places = {n: [*symbols.values()].index(x) for n, x in ends.items() if not is_number(x)}
    except (TypeError, AttributeError, ValueError):
        return None, (), False
    low = -math.inf if "least" in places else ends["least"]
    high = math.inf if "greatest" in places else ends["greatest"]
    # The names that users give their parameters say nothing of the support.
    is_unbounded = [*symbols] == ["loc", "scale"] and not label.startswith("<")
    return _interior(low, high, [*places]), [*places.values()], is_unbounded


ALL_POSITIVE = _interior(0.0, math.inf)


def _portable(parameter: Array) -> Array:
    """A draw may have been sent to a device that its NumPy parameters are not on."""
    return parameter.view(Portable) if isinstance(parameter, np.ndarray) else parameter


def _moved(label: str, x: Array, parameters: Any, dtype: str) -> Array:
    limits = dtypes.LEAST_NORMAL[dtype], dtypes.EPSILON[dtype], dtypes.limits(dtype)[1]
    x = np.float64(x) if is_number(x) else x  # A bare number would take the parameters' dtype.
    operation = LAWS[label]._formula("inside").operation
    return evaluate(operation, None, None, VALUE, x, *map(_portable, parameters), *limits)[0]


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
    if not (is_array(x) or is_number(x)):  # A sparse result is left as it is.
        return x
    own = getattr(x, "dtype", "float64")
    if LAWS[label]._is_finite_at_ends:  # Only rounding to another dtype could pass an end.
        low, high = parameters
        if getattr(low, "dtype", None) is own is getattr(high, "dtype", None):
            return x
    dtype = dtypes.name_of(own)
    interior, places, is_unbounded = _support_of(label)
    # The subnormals of float16 lie beyond the replay's margin, and its draws overflow early.
    if interior and dtype != "float16":
        ends = [_portable(parameters[at]) for at in places] if places else ()
        if is_unbounded or evaluate(interior, None, None, CONFIRM, x, *ends):
            return x
    return _in_place_of(x, _moved(label, x, parameters, dtype), dtype, out)


@compiled_as("call")
def inside_simplex(x: Array, out: Array, alpha: Any) -> Array:
    """Dirichlet draws with no entry left at 0. Each entry by itself follows a beta law."""
    dtype = dtypes.name_of(x.dtype)
    if dtype != "float16" and evaluate(ALL_POSITIVE, None, None, CONFIRM, x):
        return x
    placement, home = placement_of(x), placement_of(alpha)
    with placement.selected():
        wide = home.convert(bare(alpha), dtypes.precision_of(dtype))
        rest = home.xp.sum(wide, axis=-1, keepdims=True) - wide
        moved = placement.convert(_moved("beta", x, (wide, rest), dtype), dtype)
        return _in_place_of(x, placement.xp.where(x < 0.5, moved, x), dtype, out)
