"""The graph of a formula: immutable nodes, in which equal expressions are one object.

An operation has the name of the Array API function that computes it, where there is one.
kernels/formulas/operations.h has the same names.
"""

import math
import traceback
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np

COMPARISONS = frozenset({"less", "less_equal", "equal"})
LOGIC = frozenset({"logical_and", "logical_or", "logical_not"})
# ``where`` computes a side only if a point takes it. ``patched`` always computes its last side.
CHOICES = frozenset({"where", "patched"})
REDUCTIONS = frozenset({"row_sum", "row_sum_error", "row_max"})

# What a value that differs along a row depends on, as a loop's body depends on its variables.
ENTRY = "entry"

_NO_VARIABLES: frozenset[Hashable] = frozenset()
_FOLDER = str(Path(__file__).parent)
_nodes: WeakValueDictionary[Hashable, "Node"] = WeakValueDictionary()


class TracingError(TypeError):
    """A formula does something that cannot be recorded in a graph."""


def refuse(problem: str, cure: str) -> NoReturn:
    """Raise a ``TracingError`` that names the formula's line."""
    frames = traceback.extract_stack()
    frame = next(own for own in reversed(frames) if not own.filename.startswith(_FOLDER))
    line = f"\n    {frame.line}" if frame.line else ""
    raise TracingError(
        f"{problem}, in {frame.name} at {frame.filename}, line {frame.lineno}:{line}\n{cure}"
    )


def _operator(name: str, is_reflected: bool = False) -> Callable[[Any, Any], "Node"]:
    return lambda x, y: apply(name, y, x) if is_reflected else apply(name, x, y)


class Node:
    """A float or a truth value at each point. It stands in for an array while a formula is traced.

    Attributes:
        value: What an operation has besides operands: an input's name, a number, a table.
        free: The loop variables that it depends on, by their values, and perhaps ``ENTRY``.
    """

    __slots__ = ("__weakref__", "args", "free", "is_mask", "op", "value")
    op: str
    args: tuple["Node", ...]
    value: Any
    is_mask: bool
    free: frozenset[Hashable]

    @property
    def dtype(self) -> str:
        """A formula's floats all have one dtype, which ``xp.finfo`` describes."""
        return "bool" if self.is_mask else "real"

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __and__, __rand__ = _operator("logical_and"), _operator("logical_and", True)
    __or__, __ror__ = _operator("logical_or"), _operator("logical_or", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> "Node":  # type: ignore[override]
        return apply("equal", self, other)

    def __ne__(self, other: Any) -> "Node":  # type: ignore[override]
        return ~apply("equal", self, other)

    __xor__ = __rxor__ = __ne__

    def __floordiv__(self, other: Any) -> "Node":
        # A quotient that rounding has raised to a whole number leaves a rest of the wrong sign.
        whole = apply("floor", self / other)
        rest = apply("fma", -whole, other, self) * apply("copysign", 1.0, other)
        return whole - (rest < ZERO)

    def __mod__(self, other: Any) -> "Node":
        return apply("fma", -(self // other), other, self)

    def __neg__(self) -> "Node":
        return apply("negative", self)

    def __pos__(self) -> "Node":
        return self

    def __abs__(self) -> "Node":
        return apply("abs", self)

    def __invert__(self) -> "Node":
        return apply("logical_not", self)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **_: Any) -> "Node":
        """An operator whose left operand is one of NumPy's scalars arrives here."""
        name = _UFUNC_OPERATORS.get(ufunc.__name__)
        if name is None or method != "__call__":
            self._refuse_function()
        return getattr(lift(operands[0]), name)(operands[1])  # type: ignore[no-any-return]

    def _refuse_function(self, *_: Any, **__: Any) -> NoReturn:
        refuse(
            "a formula gave a point or a parameter to a function of Python, NumPy or SciPy",
            "Use the function of xp, such as xp.log, or one of aapi_random.special",
        )

    __array__ = __array_function__ = __float__ = __int__ = __index__ = _refuse_function

    def __bool__(self) -> NoReturn:
        refuse(
            "a formula asked Python whether a condition on a point or a parameter holds",
            "A formula runs once for all points. Write xp.where(condition, a, b) for `if`, "
            "& and | for `and` and `or`, and xp.maximum for `max`",
        )

    def __getitem__(self, index: Any) -> NoReturn:
        refuse(
            "a formula indexed a point or a parameter",
            "A formula sees one point at a time. Choose between values with xp.where",
        )


_UFUNC_OPERATORS = {
    "add": "__add__", "subtract": "__sub__", "multiply": "__mul__", "divide": "__truediv__",
    "power": "__pow__", "less": "__lt__", "less_equal": "__le__", "greater": "__gt__",
    "greater_equal": "__ge__", "equal": "__eq__", "not_equal": "__ne__",
    "bitwise_and": "__and__", "bitwise_or": "__or__",
}  # fmt: skip


def node(op: str, args: tuple[Node, ...] = (), value: Any = None, is_mask: bool = False) -> Node:
    """The one node of this description, with nothing simplified."""
    # As text, 0.0 differs from -0.0, and NaN equals itself.
    key = op, repr(value) if op == "constant" else value, is_mask, *map(id, args)
    if (found := _nodes.get(key)) is None:
        found = Node()
        found.op, found.args, found.value, found.is_mask = op, args, value, is_mask
        found.free = _free_variables(op, args, value)
        found = _nodes.setdefault(key, found)
    return found


def _free_variables(op: str, args: tuple[Node, ...], value: Any) -> frozenset[Hashable]:
    if op == "variable":
        return frozenset([value])
    if op in ("row_input", "row_index"):
        return frozenset([ENTRY])
    free = _NO_VARIABLES
    for x in args:
        free = free | x.free if x.free else free
    if op in REDUCTIONS:
        return free - {ENTRY}
    return free - {x.value for x in Loop.parts(args)[2]} if op == "loop" else free


def variable(is_mask: bool = False) -> Node:
    """A new leaf, which a loop binds or a substitution replaces."""
    return node("variable", (), object(), is_mask)


class Loop:
    """The operands of a "loop" node, whose value is the most steps that it takes.

    Each of the three lists starts with what controls the loop, and goes on with the state. The
    results are "result" nodes, whose values are places in the state.
    """

    @staticmethod
    def parts(args: tuple[Node, ...]) -> tuple[tuple[Node, ...], ...]:
        """(whether to start, *first state), (whether to go on, *next state), (count, *state)."""
        n = len(args) // 3
        return args[:n], args[n : 2 * n], args[2 * n :]

    @staticmethod
    def results(most: int, *parts: Iterable[Node]) -> list[Node]:
        loop = node("loop", tuple(x for part in parts for x in part), most)
        state = Loop.parts(loop.args)[2][1:]
        return [node("result", (loop,), i, x.is_mask) for i, x in enumerate(state)]


def lift(x: Any) -> Node:
    """A node, or a number as one."""
    if type(x) is Node:
        return x
    if isinstance(x, bool | np.bool_):
        return node("constant", (), bool(x), True)
    is_constant = getattr(x, "shape", None) == () and not getattr(x, "requires_grad", False)
    if is_constant or isinstance(x, int | float):
        return node("constant", (), float(x))
    return refuse(
        f"a formula used a {type(x).__name__} where it needs a number",
        "Return a value for each point, and make each array a parameter of the law",
    )


ZERO, ONE = lift(0.0), lift(1.0)


def as_real(x: Any) -> Node:
    """A truth value counts as 0 or 1."""
    own = lift(x)
    return apply("where", own, ONE, ZERO) if own.is_mask else own


def as_mask(x: Any) -> Node:
    own = lift(x)
    return own if own.is_mask else own != 0


def number(x: Node) -> Any:
    """A constant's value, or else None."""
    return x.value if x.op == "constant" else None


def apply(op: str, *operands: Any, value: Any = None) -> Node:
    """An element-wise operation, or a simpler node that has exactly its values."""
    if op in CHOICES:
        return _choice(op, as_mask(operands[0]), lift(operands[1]), lift(operands[2]))
    args = tuple(map(as_mask if op in LOGIC else lift if op == "widened" else as_real, operands))
    numbers = [number(x) for x in args]
    if None not in numbers and op in _FOLDED:
        with np.errstate(all="ignore"):
            return lift(getattr(np, op)(*numbers))
    if op in _SIMPLER and (simpler := _SIMPLER[op](*args, *numbers)) is not None:
        return simpler
    return node(op, args, value, op in COMPARISONS or op in LOGIC or op == "negligible")


def _choice(op: str, condition: Node, first: Node, second: Node) -> Node:
    if condition.op == "constant" or first is second:
        return first if condition.value else second
    if first.is_mask != second.is_mask:
        first, second = as_real(first), as_real(second)
    if op == "where" and condition.op == "logical_not":
        return _choice(op, condition.args[0], second, first)
    # The derivatives of a choice make it again on each of its sides.
    first = first.args[1] if first.op in CHOICES and first.args[0] is condition else first
    second = second.args[2] if second.op in CHOICES and second.args[0] is condition else second
    return node(op, (condition, first, second), None, first.is_mask)


def _product(x: Node, y: Node, a: Any, b: Any) -> Node | None:
    if a is not None:
        return y * x
    return x if b == 1 else -x if b == -1 else None


def _quotient(x: Node, y: Node, a: Any, b: Any) -> Node | None:
    is_power_of_two = b is not None and abs(math.frexp(b)[0]) == 0.5 and 1e-30 < abs(b) < 1e30
    return x * (1 / b) if is_power_of_two else None


def _power(x: Node, y: Node, a: Any, b: Any) -> Node | None:
    if b in (2, 3, 4):
        return apply("pow", x, b // 2) * apply("pow", x, b - b // 2)
    return ONE if b == 0 else x if b == 1 else 1 / x if b == -1 else None


def _weighted(slope: Node, weight: Node, a: Any, b: Any) -> Node | None:
    if b == 0:
        return ZERO
    return slope * weight if b is not None or (a is not None and math.isfinite(a)) else None


def _connective(absorbing: bool) -> Callable[..., Node | None]:
    def simpler(x: Node, y: Node, a: Any, b: Any) -> Node | None:
        if a is absorbing or b is absorbing:
            return lift(absorbing)
        return y if a is not None or x is y else x if b is not None else None

    return simpler


# Each takes the operands, and then their values if they are constants.
_SIMPLER: dict[str, Callable[..., Node | None]] = {
    "multiply": _product,
    "divide": _quotient,
    "pow": _power,
    "weighted": _weighted,
    "subtract": lambda x, y, a, b: (
        x if y is ZERO else x + y.args[0] if y.op == "negative" else None
    ),
    "add": lambda x, y, a, b: x - y.args[0] if y.op == "negative" else None,
    "negative": lambda x, a: x.args[0] if x.op == "negative" else None,
    "logical_not": lambda x, a: x.args[0] if x.op == "logical_not" else None,
    "logical_and": _connective(False),
    "logical_or": _connective(True),
}
_FOLDED = {
    *COMPARISONS, *LOGIC, "add", "subtract", "multiply", "divide", "negative", "abs", "sqrt",
    "floor", "round", "minimum", "maximum", "copysign", "log", "log1p", "exp",
}  # fmt: skip


def postorder(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Each node that the roots reach without passing a known one, after its operands."""
    order: dict[Node, None] = {}
    stack = [(x, False) for x in reversed(list(roots))]
    while stack:
        x, is_ready = stack.pop()
        if is_ready:
            order[x] = None
        elif x not in order and x not in known:
            stack.append((x, True))
            stack.extend((own, False) for own in reversed(x.args))
    return list(order)


def rebuilt(x: Node, args: tuple[Node, ...]) -> Node:
    """The same operation on other operands."""
    if all(new is old for new, old in zip(args, x.args, strict=True)):
        return x
    if x.op in ("loop", "result"):
        return node(x.op, args, x.value, x.is_mask)
    return apply(x.op, *args, value=x.value)


def substitute(
    roots: Iterable[Node],
    replaced: Mapping[Node, Node],
    rebuild: Callable[[Node, tuple[Node, ...]], Node] = rebuilt,
) -> list[Node]:
    """The roots with some nodes replaced, and each other one rebuilt on its new operands."""
    roots, new = list(roots), dict(replaced)
    for x in postorder(roots, replaced):
        new[x] = rebuild(x, tuple([new[own] for own in x.args]))
    return [new[x] for x in roots]
