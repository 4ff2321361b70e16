"""Derivatives of a graph, as more nodes of it.

The mode is forward, so a tangent follows only the side that a choice takes, and the other side may
hold anything. A tangent of None is known to be 0. Only the sums along a row are taken in reverse.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any, TypeAlias

from .graph import (
    CHOICES,
    ENTRY,
    ONE,
    ZERO,
    Loop,
    Node,
    apply,
    as_real,
    postorder,
    rebuilt,
    substitute,
    variable,
)
from .tracer import polynomial

Tangents: TypeAlias = dict[Node, Node | None]


def weighted(slope: Node, weight: Node) -> Node:
    """Their product, which is 0 for a weight of 0 whatever the slope is."""
    return apply("weighted", slope, weight)


def total(terms: Iterable[Node | None]) -> Node | None:
    known = [term for term in terms if term is not None and term is not ZERO]
    return reduce(add, known) if known else None


def _dense(tangent: Node | None) -> Node:
    return ZERO if tangent is None else tangent


def _over_squares(top: Node, other: Node) -> Node:
    """``top / (top**2 + other**2)``, whose squares may leave the floats."""
    size = apply("stop_gradient", apply("maximum", abs(top), abs(other)))
    return top / size / ((top / size) ** 2 + (other / size) ** 2) / size


# For each operand, the slope as a function of the result and the operands.
_SLOPES: dict[str, Sequence[Callable[..., Node]]] = {
    "abs": [lambda y, x: apply("where", x < 0, -1.0, 1.0)],
    "sqrt": [lambda y, x: 0.5 / y],
    "log": [lambda y, x: 1 / x],
    "log1p": [lambda y, x: 1 / (1 + x)],
    "exp": [lambda y, x: y],
    "expm1": [lambda y, x: apply("exp", x)],
    "sin": [lambda y, x: apply("cos", x)],
    "cos": [lambda y, x: -apply("sin", x)],
    "tan": [lambda y, x: 1 + y * y],
    "atan2": [lambda _, y, x: _over_squares(x, y), lambda _, y, x: -_over_squares(y, x)],
    "pow": [
        lambda y, base, power: weighted(base ** (power - 1), power),
        lambda y, base, power: weighted(apply("log", base), y),
    ],
    "copysign": [lambda y, x, sign: apply("copysign", 1.0, x) * apply("copysign", 1.0, sign)],
    "polynomial": [lambda y, x: polynomial(x, tuple(k * c for k, c in enumerate(y.value))[1:])],
    "to_float32": [lambda y, x: ONE],
    "widened": [lambda y, x, is_hard: ONE],
}
# A row's maximum serves as a shift or a scale that cancels, so it counts as a constant.
_CONSTANT = {"floor", "round", "look_up", "stop_gradient", "row_sum_error", "row_max"}


def _times(tangent: Node | None, factor: Node) -> Node | None:
    return None if tangent is None else tangent * factor


def _tangent(y: Node, moved: Sequence[Node | None]) -> Node | None:
    """A node's tangent, given those of its operands."""
    op, args = y.op, y.args
    if op in CHOICES:
        return apply(op, args[0], *map(_dense, moved[1:]))
    if op in ("minimum", "maximum"):
        is_first = (args[0] == y) | (args[0] != args[0])
        return apply("where", is_first, *map(_dense, moved))
    if op in ("add", "subtract", "negative"):
        return total([*moved[:-1], _times(moved[-1], ONE if op == "add" else -ONE)])
    if op in ("multiply", "fma"):
        return total([_times(moved[0], args[1]), _times(moved[1], args[0]), *moved[2:]])
    if op == "divide":
        return _dense(total([moved[0], _times(moved[1], -y)])) / args[1]
    if op == "weighted":
        slope, weight = map(_dense, moved)
        return total(
            [slope if slope is ZERO else weighted(slope, args[1]), weighted(args[0], weight)]
        )
    if op == "row_sum":
        return apply(op, moved[0])
    slopes = y.value.slopes_at_call() if op == "call" else _SLOPES[op]
    pairs = zip(slopes, moved, strict=False)
    return total(weighted(slope(y, *args), own) for slope, own in pairs if own is not None)


def _push(roots: Sequence[Node], known: Tangents, bound: frozenset[Hashable]) -> None:
    """Add the tangents of all nodes that depend on no variables but the bound ones."""
    loops: dict[Node, Sequence[Node | None]] = {}
    for x in postorder(roots, known):
        if not x.free <= bound or x.op == "loop":
            continue
        if x.op == "result" and not x.is_mask:
            (loop,) = x.args
            if loop not in loops:
                loops[loop] = _loop_tangents(loop, known, bound)
            known[x] = loops[loop][x.value]
        elif x.is_mask or x.op in _CONSTANT:
            known[x] = None
        else:
            moved = [known[own] for own in x.args]
            is_still = all(own is None for own in moved)
            known[x] = None if is_still else total([_tangent(x, moved)])


def _loop_tangents(loop: Node, known: Tangents, bound: frozenset[Hashable]) -> list[Node | None]:
    """The tangents of a loop's results, from a loop that carries them beside the state."""
    first, following, variables = Loop.parts(loop.args)
    moving = {i: variable() for i, x in enumerate(first) if known[x] is not None}
    while True:
        inner = known | {x: moving.get(i) for i, x in enumerate(variables)}
        _push(following, inner, bound | {x.value for x in variables})
        more = [i for i, x in enumerate(following) if inner[x] is not None and i not in moving]
        if not more:
            break
        moving |= {i: variable() for i in more}

    def until_tangent_settles(x: Node, args: tuple[Node, ...]) -> Node:
        if x.op != "negligible" or inner.get(x.args[0]) is None:
            return rebuilt(x, args)
        term, whole, tolerance = x.args
        size = abs(_dense(inner[whole])) + abs(whole) * tolerance
        return x & apply("negligible", inner[term], size, tolerance)

    results = Loop.results(
        loop.value,
        [*first, *(_dense(known[first[i]]) for i in moving)],
        [
            *substitute(following[:1], {}, until_tangent_settles),
            *following[1:],
            *(_dense(inner[following[i]]) for i in moving),
        ],
        [*variables, *moving.values()],
    )
    found = dict(zip(moving, results[len(first) - 1 :], strict=True))
    return [found.get(i) for i in range(1, len(first))]


def tangents(roots: Sequence[Node], seeds: Mapping[Node, Node | None]) -> list[Node]:
    """The roots' tangents, given those of some nodes. All other leaves stand still."""
    known = dict(seeds)
    _push(roots, known, frozenset([ENTRY]).union(*(x.free for x in roots)))
    return [_dense(known[x]) for x in roots]


def push_forward(
    function: Callable[..., Node], values: Sequence[Any], moved: Sequence[Any]
) -> tuple[Node, Node]:
    """``function(*values)`` and its tangent, with the values taken as independent."""
    leaves = [variable() for _ in values]
    value = as_real(function(*leaves))
    seeds = [None if own is None else as_real(own) for own in moved]
    (tangent,) = tangents([value], dict(zip(leaves, seeds, strict=True)))
    value, tangent = substitute(
        [value, tangent], dict(zip(leaves, map(as_real, values), strict=True))
    )
    return value, tangent


def slope(value: Node, leaf: Node) -> Node:
    """The derivative of one value for each point or row in an input, or in each entry of it."""
    reductions = [x for x in postorder([value]) if x.op == "row_sum"]
    adjoints: dict[Node, Node] = {}

    def in_node(source: Node) -> Node:
        """The direct effect on the value, and those through the reductions that come later."""
        terms = [x.args[0] for x in adjoints]
        direct, *in_terms = tangents([value, *terms], dict.fromkeys(reductions) | {source: ONE})
        found = [direct]
        for adjoint, own in zip(adjoints.values(), in_terms, strict=True):
            if own is not ZERO:
                found.append(weighted(own if source.free else apply("row_sum", own), adjoint))
        return _dense(total(found))

    for x in reversed(reductions):
        if (adjoint := in_node(x)) is not ZERO:
            adjoints[x] = adjoint
    return in_node(leaf)
