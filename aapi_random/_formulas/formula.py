"""Formulas: Python functions of ``xp`` and their inputs, as operations with all their derivatives.

A formula is traced at its first use. Another formula that calls it gets one node, whose derivative
is a call of another formula: the partial derivative that was stated, or else the graph's own.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, TypeAlias

from .._arrays import Array, Namespace
from .._engine.operation import Inputs, Result
from .._engine.rules import Interval
from .._engine.runner import run
from .control import current, tracing, tracing_in
from .differentiation import slope, weighted
from .graph import Node, apply, as_real, substitute
from .lowering import TracedFunction, absorbing, leaf
from .tracer import Tracer

# Derivatives by their input's name, each computed only if it is wanted.
Partials: TypeAlias = Mapping[str, Callable[[], Array]]


class Formula:
    """Other formulas call it with its inputs, and the engine runs its ``operation``.

    Args:
        value: ``value(xp, inputs)``.
        partials: ``partials(xp, inputs)`` states any derivatives that the graph's would lose digits
            in. Beside rows, that in a core input is the derivative in each of its entries.
        weighted: ``weighted(xp, inputs, cotangent)`` states any gradients that are better not
            computed as the cotangent times a derivative.
        has_slopes: Whether the cotangent times a derivative may stand in for ``weighted``.
        cores: The inputs whose last axis is a row, which ``xp.row_sum`` and the like take in.
        fields: Other fields of the operation.
    """

    def __init__(
        self,
        name: str,
        inputs: Mapping[str, Interval | None],
        value: Callable[[Namespace, Inputs], Array],
        partials: Callable[[Namespace, Inputs], Partials] = lambda xp, inputs: {},
        *,
        weighted: Callable[[Namespace, Inputs, Array], Partials] | None = None,
        has_slopes: bool = True,
        cores: Collection[str] = (),
        is_row_valued: bool = False,
        **fields: Any,
    ) -> None:
        self._value, self._partials, self._weighted = value, partials, weighted
        shared = {**fields, "kernel": "", "label": f"{fields.get('label', name)}_vjp"}
        gradient = TracedFunction(
            f"{name}_vjp",
            {**inputs, "cotangent": None},
            graph=self._gradient,
            cores=[*cores, *["cotangent"] * is_row_valued],
            outputs=[Result(own, own) for own in inputs],
            cotangent="cotangent",
            partials=self._hessian,
            is_row_valued=is_row_valued,
            **shared,
        )
        has_slopes = has_slopes and not (cores or fields.get("kernel"))
        self.operation = TracedFunction(
            name,
            inputs,
            graph=lambda xp, _: self._traced(xp, "value", self._value),
            cores=cores,
            is_row_valued=is_row_valued,
            derivative=gradient,
            with_slopes=self._with_slopes if has_slopes else None,
            **fields,
        )

    def __call__(self, *values: Array) -> Array:
        operation, xp = self.operation, tracing.get()
        inputs = dict(zip(operation.inputs, values, strict=True))
        if xp is None:
            placement, dtype = current.get()
            return run(operation.task(dtype, inputs), placement, inputs)[0]
        if not operation.cores:
            return apply("call", *values, value=self)
        # A derivative along rows must see each sum, so a formula of rows is never one node.
        given = {**inputs, **operation.constants(xp.dtype, dict.fromkeys(inputs))}
        leaves = {leaf(name, operation.cores): as_real(x) for name, x in given.items()}
        return substitute([operation.graph(xp, 0)], leaves)[0]

    def derivative(self, name: str) -> "Formula":
        """The partial derivative in one input."""
        own = self.operation

        def make() -> Formula:
            return Formula(
                f"d {own.label} / d {name}",
                own.inputs,
                lambda xp, _: self._slope(xp, name),
                cores=own.cores,
                is_row_valued=name in own.cores,
                constants=own.constants,
                is_internal=True,
            )

        return own.once(("derivative", name), make)  # type: ignore[no-any-return]

    def slopes_at_call(self) -> list[Callable[..., Node]]:
        """For each input, the derivative as a function of the value and the inputs."""

        def at(name: str, _: Node, *args: Node) -> Node:
            return apply("call", *args, value=self.derivative(name))

        return [partial(at, name) for name in self.operation.inputs]

    def _traced(self, xp: Tracer, key: Any, function: Callable[[Namespace, Inputs], Array]) -> Node:
        def trace() -> Node:
            with tracing_in(xp):
                own = self.operation
                return as_real(function(xp, {name: leaf(name, own.cores) for name in own.names}))

        return self.operation.once((xp, "traced", key), trace)  # type: ignore[no-any-return]

    def _slope(self, xp: Tracer, name: str) -> Node:
        def stated_or_derived(xp: Tracer, inputs: Inputs) -> Array:
            if name in (stated := self._partials(xp, inputs)):
                return stated[name]()
            return slope(self.operation.graph(xp, 0), inputs[name])

        return self._traced(xp, ("slope", name), stated_or_derived)

    def _gradient(self, xp: Tracer, number: int) -> Node:
        own = self.operation
        name = list(own.inputs)[number]
        weight = leaf("cotangent", ["cotangent"] * own.is_row_valued)

        def stated_or_derived(xp: Tracer, inputs: Inputs) -> Array:
            if self._weighted and name in (stated := self._weighted(xp, inputs, weight)):
                return stated[name]()
            if own.is_row_valued:
                return own.gradient(xp, {0: weight}, name)
            return weighted(self._slope(xp, name), weight)

        return self._traced(xp, ("gradient", name), stated_or_derived)

    def _with_slopes(self) -> TracedFunction:
        own, names = self.operation, list(self.operation.inputs)

        def make() -> TracedFunction:
            return TracedFunction(
                own.name,
                own.inputs,
                graph=lambda xp, i: self._slope(xp, names[i - 1]) if i else own.graph(xp, 0),
                label=f"{own.label} with slopes",
                outputs=list(map(Result, ["value", *names])),
                relations=own.relations,
                constants=own.constants,
                holds_in_float32=own.holds_in_float32,
                is_internal=own.is_internal,
            )

        return own.once("with slopes", make)  # type: ignore[no-any-return]

    def _hessian(self, xp: Tracer, number: int, name: str) -> Node | None:
        """A gradient's derivative in an input. Beside rows the graph gives all but one."""
        names, weight = list(self.operation.inputs), leaf("cotangent", ())
        if name == "cotangent" and not self.operation.is_row_valued:
            # A NaN that a cotangent of 0 hides stays hidden, since a nansum may mask by a product.
            found = self._slope(xp, names[number])
            return apply("patched", (weight == 0) & xp.isnan(found), 0.0, found)
        if self.operation.cores:
            return None
        # On an edge only one order of two derivatives may have the limit.
        first, second = sorted((names[number], name), key=names.index)
        return absorbing(xp, self.derivative(first)._slope(xp, second), weight)


class Special:
    """A special function, which formulas call as ``function(*inputs, **flags)``.

    Args:
        generic: ``generic(xp, *inputs, **flags)``.
        partials: Likewise gives some of the derivatives, each as a function without arguments.
        kernel: Such as "special/name". The keywords follow its inputs, as numbers.
        flags: The names of keywords that are True or False, and False by default.
        choices: Other keywords, each with the whole numbers that it may be. These come first.
    """

    def __init__(
        self,
        name: str,
        inputs: Sequence[str],
        generic: Callable[..., Array],
        *,
        partials: Callable[..., Partials] = lambda *inputs, **flags: {},
        kernel: str = "",
        flags: Sequence[str] = (),
        **choices: Sequence[int],
    ) -> None:
        def variant(chosen: Mapping[str, int]) -> Formula:
            numbers = {keyword: float(value) for keyword, value in chosen.items()}
            words = [f"{own}={chosen[own]:d}" for own in choices] + [*filter(chosen.get, flags)]
            return Formula(
                name,
                dict.fromkeys(inputs),
                lambda xp, given: generic(xp, *map(given.get, inputs), **chosen),
                lambda xp, given: partials(xp, *map(given.get, inputs), **chosen),
                kernel=kernel,
                label=" ".join([name, *words]),
                constants=lambda *_: numbers,
                is_internal=not kernel,
            )

        self._keywords = choices | dict.fromkeys(flags, (False, True))
        self._variants = {
            values: variant(dict(zip(self._keywords, values, strict=True)))
            for values in product(*self._keywords.values())
        }

    def formula(self, **keywords: int) -> Formula:
        chosen = tuple(keywords.pop(name, own[0]) for name, own in self._keywords.items())
        if keywords:
            raise TypeError(f"unknown keywords: {', '.join(keywords)}")
        return self._variants[chosen]

    def __call__(self, *values: Array, **keywords: int) -> Array:
        return self.formula(**keywords)(*values)
