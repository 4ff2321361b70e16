"""Element-wise functions as operations, with derivatives of every order.

A transform never looks inside one. Each partial derivative is another such function: the one that
was stated, or else what dual numbers make of the formula.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import product
from operator import add
from typing import Any, TypeAlias

from .._arrays import Array, Namespace
from .._engine.expansion import Expansion
from .._engine.operation import Function, Inputs, Result, Task
from .._engine.rules import Interval
from .._engine.runner import run
from .._libraries import Placement
from .blocks import evaluate_in_blocks
from .control import as_array, current, patched
from .dual import Dual, chained, differentiate, value_of

# Derivatives by their input's name, each computed only if it is wanted.
Partials: TypeAlias = Mapping[str, Callable[[], Array]]


class Formula:
    """Other formulas call it with its inputs, and the engine runs its ``operation``.

    Args:
        generic: ``generic(xp, inputs)``.
        partials: ``partials(xp, inputs)``, which may leave any to dual numbers.
        has_long_derivatives: Whether dual numbers make so many steps of it that a compiler would
            spend a minute on a Hessian. No first derivative of a public method may need them.
        fields: Those of the operation.
    """

    def __init__(
        self,
        name: str,
        inputs: Mapping[str, Interval | None],
        generic: Callable[[Namespace, Inputs], Array],
        partials: Callable[[Namespace, Inputs], Partials] = lambda xp, inputs: {},
        has_long_derivatives: bool = False,
        **fields: Any,
    ) -> None:
        self._generic, self._partials = generic, partials
        self._has_long_derivatives = has_long_derivatives
        self._derivatives: dict[str, Formula] = {}
        shared = {**fields, "kernel": "", "label": f"{fields.get('label', name)}_vjp"}
        gradient = Function(
            f"{name}_vjp",
            {**inputs, "cotangent": None},
            self._compute,
            outputs=[Result(own, own) for own in inputs],
            cotangent="cotangent",
            hessian=self._hessian,
            **shared,
        )
        self.operation = Function(name, inputs, self._compute, derivative=gradient, **fields)

    def __call__(self, *values: Array) -> Array:
        operation, (placement, dtype, is_sealed) = self.operation, current.get()
        inputs = dict(zip(operation.inputs, values, strict=True))
        if duals := [x for x in values if isinstance(x, Dual)]:
            inner = [value_of(x) for x in values]
            terms = ((x, partial(self._slope_at, name, inner)) for name, x in inputs.items())
            return chained(duals[0].xp, self(*inner), *terms)
        task = operation.task(dtype, inputs)
        if is_sealed and not (operation.kernel or operation.is_long):
            given = operation.for_kernel(task, inputs).items()
            arrays = {name: as_array(placement.xp, x) for name, x in given}
            return as_array(placement.xp, self._generic(placement.xp, arrays))
        return run(task, placement, inputs)[0]

    def derivative(self, name: str) -> "Formula":
        """The partial derivative in one input."""
        if name not in self._derivatives:
            own = self.operation
            self._derivatives[name] = Formula(
                f"d {own.label} / d {name}",
                own.inputs,
                lambda xp, inputs: self._slopes(xp, inputs, [name])[0],
                has_long_derivatives=self._has_long_derivatives,
                is_long=self._has_long_derivatives,
                constants=own.constants,
                is_internal=True,
            )
        return self._derivatives[name]

    def _slope_at(self, name: str, values: Sequence[Array]) -> Array:
        return self.derivative(name)(*values)

    def _slopes(self, xp: Namespace, inputs: Inputs, names: Sequence[str]) -> list[Array]:
        stated = self._partials(xp, inputs)
        derived = partial(differentiate, xp, self._generic, inputs)
        return [as_array(xp, stated[name]() if name in stated else derived(name)) for name in names]

    def _compute(self, task: Task, placement: Placement, inputs: Inputs) -> Any:
        def terms(xp: Namespace, arrays: Inputs) -> list[Array]:
            if not task.operation.cotangent:
                return [self._generic(xp, arrays)]
            own = dict(arrays)
            weight = own.pop("cotangent")
            slopes = self._slopes(xp, own, [task.operation.outputs[i].name for i in task.outputs])
            return [patched(xp, weight * slope, weight == 0, 0.0) for slope in slopes]

        return evaluate_in_blocks(terms, task, placement, inputs)

    def _hessian(self, at: Expansion, tangents: Inputs, wanted: Sequence[str]) -> Inputs:
        order = list(self.operation.inputs).index

        def term(row: str, column: str) -> Array:
            first, second = sorted((row, column), key=order)
            entry = at.value(self.derivative(first).derivative(second).operation)
            return at.times(entry, tangents[column])

        return {
            row: at.times(at.cotangent, reduce(add, (term(row, column) for column in tangents)))
            for row in wanted
        }


class Special:
    """A special function, which formulas call as ``function(*inputs, **flags)``.

    Args:
        generic: ``generic(xp, *inputs, **flags)``.
        partials: Likewise gives some of the derivatives, each as a function without arguments.
        kernel: Such as "special/name". Each flag follows its inputs, as 0 or 1.
        flags: The names of keywords that are True or False, and False by default.
        has_long_derivatives: As for a ``Formula``.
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
        has_long_derivatives: bool = False,
    ) -> None:
        def variant(chosen: Mapping[str, bool]) -> Formula:
            numbers = {flag: float(is_set) for flag, is_set in chosen.items()}
            return Formula(
                name,
                dict.fromkeys(inputs),
                lambda xp, given: generic(xp, *map(given.get, inputs), **chosen),
                lambda xp, given: partials(xp, *map(given.get, inputs), **chosen),
                has_long_derivatives=has_long_derivatives,
                kernel=kernel,
                label=" ".join([name, *filter(chosen.get, flags)]),
                constants=lambda *_: numbers,
                is_internal=not kernel,
            )

        self._flags = flags
        self._variants = {
            values: variant(dict(zip(flags, values, strict=True)))
            for values in product((False, True), repeat=len(flags))
        }

    def formula(self, **flags: bool) -> Formula:
        chosen = tuple(flags.pop(name, False) for name in self._flags)
        if flags:
            raise TypeError(f"unknown flags: {', '.join(flags)}")
        return self._variants[chosen]

    def __call__(self, *values: Array, **flags: bool) -> Array:
        return self.formula(**flags)(*values)
