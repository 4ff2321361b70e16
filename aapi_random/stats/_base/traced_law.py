"""A law's class together with the traced inputs of one of its methods."""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from numbers import Real
from operator import add, or_
from pathlib import Path
from traceback import extract_tb
from typing import Any, Self

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._formulas import Formula, Partials, Special, lift, patched, push_forward
from ..._formulas.graph import Node, TracingError, variable

# NaN, with derivatives of every order that are NaN too. Those of a constant would be 0.
_UNDEFINED: Special = Special(
    "undefined", ["x"], lambda xp, x: math.nan, partials=lambda xp, x: {"x": lambda: _UNDEFINED(x)}
)
ZERO_OF_UNDEFINED_SLOPE = Special(
    "zero of undefined slope",
    ["x"],
    lambda xp, x: 0.0,
    partials=lambda xp, x: {"x": lambda: math.nan},
)


class TracedLaw:
    """Calls the formulas that ``hooks.Hooks`` describes, with the parameters among the inputs.

    Attributes:
        kind: The law's class, or its variant for other parameters.
        x: The points, if the method has any.
    """

    def __init__(self, kind: Any, xp: Namespace, inputs: Inputs) -> None:
        self.kind, self.xp, self.inputs = kind, xp, inputs
        self.x: Array = inputs.get("x")
        self.parameters = [inputs[name] for name in kind.domains]
        listed = kind._constants("float64", dict.fromkeys(["x", *kind.domains]))
        self.constants = {name: inputs[name] for name in listed if name in inputs}

    @classmethod
    def of(cls, kind: Any, xp: Namespace, parameters: Iterable[Array]) -> Self:
        return cls(kind, xp, dict(zip(kind.domains, map(lift, parameters), strict=True)))

    def at(self, x: Array) -> Self:
        """The same law at other points."""
        return type(self)(self.kind, self.xp, {**self.inputs, "x": x})

    def checked(self) -> Self:
        """Derived methods call the formulas themselves, so a user's mistake is named here first."""
        if self.kind._derives and not self.kind._made_of:
            self.support()
            self.call("pdf" if self.states("pdf") else "logpdf", variable())
        return self

    def states(self, hook: str) -> bool:
        return states(self.kind, hook)

    def call(self, hook: str, *points: Array, **flags: Any) -> Any:
        """The class's ``<hook>_formula``."""
        formula = getattr(self.kind, f"{hook}_formula")
        try:
            found = formula(self.xp, *points, *self.parameters, **flags)
        except (TypeError, AttributeError) as error:
            # Another library's function, such as torch.log, knows nothing of formulas.
            own = extract_tb(error.__traceback__)[1:2]
            if hook.startswith("_") or not own or _names_users_line(error):
                raise
            raise TracingError(
                f"{self.kind.__name__}.{hook}_formula cannot be traced at {own[0].filename}, line "
                f"{own[0].lineno}:\n    {own[0].line}\nA formula sees one point at a time. Use "
                "only arithmetic, the element-wise functions of xp, and aapi_random.special"
            ) from error
        if not (hook.startswith("_") or hook == "support" or isinstance(found, Node | Real)):
            raise TypeError(
                f"{self.kind.__name__}.{hook}_formula must return one number, got {found!r}"
            )
        return found

    def stated(self, hook: str, **flags: Any) -> Any:
        """What a hook states at x by name, which is nothing if the class lacks that hook."""
        return self.call(hook, self.x, **flags) if self.states(hook) else {}

    def evaluate(self, method: str, *points: Array) -> Array:
        """A public method, such as "logpdf" or "sf", with its edges, kernel and derivatives."""
        return self.kind._formula(method)(*points, *self.parameters)

    def derivative(self, method: str, name: str) -> Array:
        """The derivative of a public method at x."""
        return self.kind._formula(method).derivative(name)(self.x, *self.parameters)

    def slope(self, of: Callable[[Self], Array], name: str) -> Array:
        """The graph's derivative of ``of(law)`` in one input."""

        def at(value: Array) -> Array:
            return of(type(self)(self.kind, self.xp, {**self.inputs, name: value}))

        return push_forward(at, [self.inputs[name]], [1.0])[1]

    def support(self) -> tuple[Array, Array]:
        ends = self.call("support")
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise TypeError(
                f"{self.kind.__name__}.support_formula must return two values, the least and the "
                "greatest point"
            )
        return ends[0], ends[1]

    def valid(self) -> Array:
        """Where the parameters keep their rules."""
        return self.call("_valid", **self.constants)

    def is_undefined(self) -> Array:
        """Where x is NaN or a parameter is bad."""
        xp, x = self.xp, self.x
        if "x" in self.kind._cores:  # Only a NaN makes this sum NaN, and the support needs it too.
            x = xp.row_sum(xp.where(x < 0, math.inf, x))
        return xp.isnan(x) | ~self.valid()

    def nan(self) -> Array:
        """The value where a method is undefined. Its derivatives in all inputs are NaN."""
        total = reduce(add, self.inputs.values())
        return _UNDEFINED(self.xp.row_sum(total) if self.kind._cores else total)

    def masked(self, values: Array, is_inside: Array, outside: Array) -> Array:
        """The values where x is inside, and NaN where they are undefined. NaN is never inside."""
        others = self.xp.where(self.is_undefined(), self.nan(), outside)
        return patched(self.xp, values, ~(is_inside & self.valid()), others)

    def in_support(self) -> Array:
        """Where x lies in the support, edges included."""
        xp, x = self.xp, self.x
        if self.states("_in_support"):
            stated = self.call("_in_support", x, **self.constants)
            return stated if self.kind._cores else stated & ~xp.isnan(x)
        least, greatest = self.support()
        if is_endless(least) and is_endless(greatest):
            inside = xp.isfinite(x)
        else:
            inside = (x > least if is_endless(least) else x >= least) & (
                x < greatest if is_endless(greatest) else x <= greatest
            )
            inside = inside if is_fixed(least) and is_fixed(greatest) else inside & xp.isfinite(x)
        return inside & (xp.floor(x) == x) if self.kind._is_discrete else inside

    def atoms(self) -> list[Array]:
        return list(self.call("_atoms")) if self.states("_atoms") else []

    def is_atom(self, x: Array) -> Array:
        """Where a law that is otherwise continuous has a probability at x."""
        return reduce(or_, (x == atom for atom in self.atoms()), lift(False))

    def before(self, x: Array) -> Array:
        """The point at which the cdf is ``P(X < x)``."""
        if self.kind._is_discrete:
            return x - 1
        floats = self.xp.finfo(None)
        step = self.xp.stop_gradient(abs(x) * float(floats.eps) + float(floats.smallest_normal))
        return self.xp.where(self.is_atom(x) & self.xp.isfinite(x), x - step, x)

    def velocities(self) -> Partials:
        return self.stated("_velocity")  # type: ignore[no-any-return]


def _names_users_line(error: Exception) -> bool:
    return isinstance(error, TracingError) and str(Path(__file__).parents[2]) not in str(error)


def states(kind: Any, hook: str) -> bool:
    """Whether a class has a formula. A variant drops an inherited one by setting it to None."""
    return getattr(kind, f"{hook}_formula", None) is not None


def is_fixed(end: Array) -> bool:
    """Whether an end of the support is a number, and so does not move with the parameters."""
    return isinstance(end, int | float)


def is_endless(end: Array) -> bool:
    return is_fixed(end) and math.isinf(end)


def formula_of(
    kind: Any,
    method: str,
    point: str,
    value: Callable[[TracedLaw], Array],
    partials: Callable[[TracedLaw], Partials] = lambda law: {},
    **fields: Any,
) -> Formula:
    """A law's method as a formula of a point, unless that has the name "", and the parameters."""
    return Formula(
        f"{kind._name}.{method}",
        {**({point: None} if point else {}), **kind.domains},
        lambda xp, inputs: value(TracedLaw(kind, xp, inputs).checked()),
        lambda xp, inputs: partials(TracedLaw(kind, xp, inputs).checked()),
        label=f"{kind._label}.{method}",
        relations=kind._relations,
        holds_in_float32=method in kind._float32,
        **fields,
    )
