"""A map operation whose outputs are graphs, and the programs that compute it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add, or_
from typing import Any

import numpy as np

from .._arrays import Array, Namespace, dtypes
from .._engine import dispatch
from .._engine.operation import OPERATIONS, Function, Inputs, Result, Task
from .._engine.runner import run
from .._libraries import Placement
from .._loading import LOCK
from ..plugin import Signature
from .blocks import evaluate_in_blocks
from .control import current
from .differentiation import slope, tangents, weighted
from .exact import split_product_less
from .graph import REDUCTIONS, ZERO, Node, apply, lift, node, postorder, rebuilt, substitute
from .interpreter import Interpreter
from .program import Program
from .tracer import Tracer

# As in kernels/map.h. An operation with more takes the generic path.
MOST_OPERANDS = 30
# A driver visits many values of these for each value of the other inputs.
_POINTS = ("x", "q", "cotangent")


def leaf(name: str, cores: Collection[str]) -> Node:
    return node("row_input" if name in cores else "input", (), name)


def absorbing(xp: Tracer, slope: Node, weight: Node) -> Node:
    """Zero times anything is zero: a value that has underflowed passes no infinite weight on."""
    return apply("patched", (slope == 0) & ~xp.isfinite(weight), 0.0, weighted(slope, weight))


def _hard_points(output: Node) -> Node:
    """Where ``xp.widened`` has asked for float64 on the way to an output."""
    masks = (x.args[1] for x in postorder([output]) if x.op == "widened")
    return reduce(or_, masks, lift(False))


def _compute(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    def terms(xp: Namespace, arrays: Inputs) -> list[Array]:
        own, dtype = current.get()

        def call(formula: Any, operands: list[Array]) -> Array:
            given = dict(zip(formula.operation.inputs, operands, strict=False))
            with dispatch.resumed(dispatch.asked_backend.get()):  # It is no call of the user's.
                return run(formula.operation.task(dtype, given), own, given)[0]

        operation = task.operation
        program = operation.program(task, dtype == "float64", in_arrays=True)
        found = Interpreter(program, own, call).run([arrays[name] for name in operation.names])
        # Beside rows, an output for each row has a last axis of length 1, or none.
        has_axis = (
            operation.cores and not operation.has_core(i) and found[i].ndim for i in task.outputs
        )
        return [
            found[i][..., 0] if drop else found[i]
            for i, drop in zip(task.outputs, has_axis, strict=True)
        ]

    return evaluate_in_blocks(terms, task, placement, inputs)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False, kw_only=True)
class TracedFunction(Function):
    """Without a hand-written ``kernel``, each backend runs the program of the wanted outputs.

    Attributes:
        graph: ``graph(xp, number)`` gives an output, in the leaves of the inputs' names.
        partials: ``partials(xp, number, name)`` states an output's derivative, or gives None.
        holds_in_float32: Whether a float32 result is accurate enough if it is computed in float32.
        with_slopes: Gives the operation whose outputs are the value and each input's slope.
    """

    graph: Callable[[Tracer, int], Node]
    partials: Callable[[Tracer, int, str], Node | None] = field(default=lambda *_: None)
    generic: Callable[..., Any] = _compute
    holds_in_float32: bool = False
    with_slopes: Callable[[], Function] | None = None
    _made: dict[Any, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The names of the inputs and then of the constants."""
        return [*self.inputs, *self.constants("float64", dict.fromkeys(self.inputs))]

    @property
    def kernel_name(self) -> str:
        """The densities that plugins of version 1 know keep the names that those were given."""
        if self.kernel or max(len(self.names), len(self.outputs)) > MOST_OPERANDS:
            return self.kernel
        return f"{'densities' if self.has_request else 'formulas'}/{self.label}"

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        """What ``make`` gives at the first call with this key."""
        if key not in self._made:
            with LOCK:
                self._made[key] = self._made[key] if key in self._made else make()
        return self._made[key]

    def program(self, task: Task, has_float64: bool, in_arrays: bool = False) -> Program:
        """The program of a task for a device's kernels, or for the Array API."""
        is_narrow = dtypes.precision_of(task.dtype) == "float32" and not task.is_wide
        xp = Tracer("float64", is_narrow) if has_float64 else Tracer("float32")

        if self.holds_in_float32 and xp.has_spare_digits and not in_arrays:
            narrow = self._lowered(Tracer("float32"), task.outputs, wider=xp)
            if narrow.is_straight:
                return narrow
        return self._lowered(xp, task.outputs, in_arrays)

    def inlined(self, xp: Tracer, number: int) -> Node:
        """An output, with the graph of each formula that has no kernel in place of its call."""

        def inline(x: Node, args: tuple[Node, ...]) -> Node:
            if x.op != "call":
                return rebuilt(x, args)
            own = x.value.operation
            constants = own.constants(xp.dtype, dict.fromkeys(own.inputs))
            args = *args, *map(lift, constants.values())
            if own.kernel:
                return node("call", args, x.value)
            leaves = (leaf(name, ()) for name in own.names)
            return substitute([own.inlined(xp, 0)], dict(zip(leaves, args, strict=True)))[0]

        return self.once((xp, number), lambda: substitute([self.graph(xp, number)], {}, inline)[0])  # type: ignore[no-any-return]

    def _lowered(
        self,
        xp: Tracer,
        numbers: tuple[int, ...],
        in_arrays: bool = False,
        wider: Tracer | None = None,
    ) -> Program:
        def make() -> Program:
            outputs = {number: self.inlined(xp, number) for number in numbers}
            hard = {number: _hard_points(x) for number, x in outputs.items() if wider}
            for number, mask in hard.items():
                if wider and mask.op != "constant":
                    wide = self._scheduled(wider, {0: self.inlined(wider, number)}, False)
                    exact = node("in_float64", tuple(self._leaves), wide)
                    outputs[number] = apply("patched", mask, exact, outputs[number])
            program = self._scheduled(xp, outputs, in_arrays)
            if any(step.op == "in_float64" for step in program.steps) and wider:
                program.wider = self._lowered(wider, numbers)
            return program

        return self.once((xp, numbers, in_arrays, wider), make)  # type: ignore[no-any-return]

    @property
    def _leaves(self) -> list[Node]:
        return [leaf(name, self.cores) for name in self.names]

    def _scheduled(self, xp: Tracer, outputs: Mapping[int, Node], in_arrays: bool) -> Program:
        exact = {x.args[0] for x in postorder(outputs.values()) if x.op == "row_sum_error"}

        def expand(x: Node, args: tuple[Node, ...]) -> Node:
            if x.op in ("stop_gradient", "widened"):
                return args[0]
            if x.op in REDUCTIONS:
                is_plain = xp.has_spare_digits and x.args[0] not in exact
                kind = "largest" if x.op == "row_max" else "plain_sum" if is_plain else "exact_sum"
                return node(x.op, args, kind)
            if x.op == "negligible":
                return ~(abs(args[0]) > args[2] * abs(args[1]))
            if x.op == "constant" and xp.dtype == "float32" and not x.is_mask:
                with np.errstate(over="ignore"):
                    return lift(np.float32(x.value))
            if x.op == "fma" and in_arrays:
                return split_product_less(xp, args[0], args[1], -args[2])  # type: ignore[no-any-return]
            return rebuilt(x, args)

        names, numbered = self.names, {x: node(x.op, (), i) for i, x in enumerate(self._leaves)}
        roots = substitute(outputs.values(), numbered, expand)
        has_points = names[0] in _POINTS and not in_arrays
        return Program(
            dict(zip(outputs, roots, strict=True)),
            xp.dtype,
            len(names),
            prepared=sum((name not in _POINTS) << i for i, name in enumerate(names)) * has_points,
            core_inputs=sum((name in self.cores) << i for i, name in enumerate(names)),
            core_outputs=sum(self.has_core(i) << i for i in outputs),
            shares=in_arrays,
        )

    def _with_inputs(self, label: str, more: Mapping[str, bool], **fields: Any) -> "TracedFunction":
        """An internal operation of these inputs and more, each with whether it is a row."""
        return TracedFunction(
            self.name,
            {**self.inputs, **dict.fromkeys(more)},
            label=f"{label} of {self.label}",
            cores=[*self.cores, *filter(more.get, more)],
            constants=self.constants,
            is_internal=True,
            **fields,
        )

    def tangent(self, moved: tuple[str, ...]) -> "TracedFunction":
        """The operation that also takes these inputs' tangents, and gives the outputs' tangents."""
        named = {f"tangent {len(self.inputs)} of {name}": name for name in moved}

        def make() -> TracedFunction:
            def graph(xp: Tracer, number: int) -> Node:
                seeds, terms = {}, []
                for new, old in named.items():
                    if (stated := self.partials(xp, number, old)) is None:
                        seeds[leaf(old, self.cores)] = leaf(new, made.cores)
                    else:
                        terms.append(absorbing(xp, stated, leaf(new, made.cores)))
                return reduce(add, terms, tangents([self.graph(xp, number)], seeds)[0])

            more = {new: old in self.cores for new, old in named.items()}
            fields = {"outputs": self.outputs, "is_row_valued": self.is_row_valued, "graph": graph}
            made = self._with_inputs(f"tangent in {', '.join(moved)}", more, **fields)
            return made

        return self.once(("tangent", moved), make)  # type: ignore[no-any-return]

    def adjoint(self, numbers: tuple[int, ...]) -> "TracedFunction":
        """The operation that also takes these outputs' cotangents, and gives the gradients."""
        named = {f"cotangent {len(self.inputs)} of {number}": number for number in numbers}

        def make() -> TracedFunction:
            def graph(xp: Tracer, number: int) -> Node:
                weights = {own: leaf(name, made.cores) for name, own in named.items()}
                return self.gradient(xp, weights, list(self.inputs)[number])

            more = {name: self.has_core(number) for name, number in named.items()}
            outputs = [Result(name, name) for name in self.inputs]
            made = self._with_inputs(f"adjoint in {numbers}", more, outputs=outputs, graph=graph)
            return made

        return self.once(("adjoint", numbers), make)  # type: ignore[no-any-return]

    def gradient(self, xp: Tracer, weights: Mapping[int, Node], name: str) -> Node:
        """The derivative in an input of the sum of some outputs, each times its weight."""
        stated: list[Node] = []
        derived: list[Node] = []
        for i, weight in weights.items():
            found = self.partials(xp, i, name)
            if found is None:
                terms, term = derived, weighted(self.graph(xp, i), weight)
            else:
                terms, term = stated, absorbing(xp, found, weight)
            terms.append(apply("row_sum", term) if self.has_core(i) else term)
        return reduce(add, stated, slope(reduce(add, derived, ZERO), leaf(name, self.cores)))


def program_of(signature: Signature, has_float64: bool, is_whole: bool = False) -> Program | None:
    """The program behind a signature's kernel, unless that is hand-written or unknown."""
    folder, _, label = signature.kernel.partition("/")
    numbers = tuple(own.number for own in signature.outputs)
    try:
        operation = OPERATIONS[label] if folder in ("densities", "formulas") else None
    except KeyError:
        return None
    if not isinstance(operation, TracedFunction) or operation.kernel:
        return None
    if not numbers or max(numbers) >= len(operation.outputs):
        return None
    numbers = tuple(range(len(operation.outputs))) if is_whole else numbers
    task = Task(operation, signature.dtype, numbers, is_wide=signature.precision == "float64")
    return operation.program(task, has_float64)
