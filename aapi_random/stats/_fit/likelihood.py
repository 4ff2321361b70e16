"""The log-likelihood of each row of data, with its derivatives, from one pass over the points."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import Any, NamedTuple, TypeAlias

from ..._arrays import Array, Namespace
from ..._engine.operation import Result
from ..._engine.runner import run
from ..._formulas import Formula
from ..._formulas.control import tracing_in
from ..._formulas.lowering import MOST_OPERANDS, TracedFunction, leaf
from ..._libraries import Placement
from .._base.hooks import _once

# A product of derivatives of one point's log-likelihood, each given by the names that it is in.
Term: TypeAlias = tuple[tuple[str, ...], ...]
VALUE: Term = ((),)


class Data(NamedTuple):
    """Arrays of one shape. ``side`` is 1 or -1 where a point is censored, or None if none is."""

    x: Array
    weight: Array
    side: Array


class Point(NamedTuple):
    """The free parameters, and the log-likelihood there. The last axis of each lists the rows.

    Attributes:
        squares: For each parameter, the sum of the squares of the points' scores.
    """

    parameters: Array
    value: Array
    gradient: Array
    squares: Array
    hessian: Array

    def unless(self, xp: Namespace, condition: Array, other: "Point") -> "Point":
        """This point, but for the other one in the rows where the condition holds."""
        return Point(*(xp.where(condition, new, old) for new, old in zip(other, self, strict=True)))


@_once
def _weighted_sums(law: Any, terms: tuple[Term, ...], is_censored: bool) -> TracedFunction:
    # A program takes the inputs named x and cotangent to vary faster than the others.
    names = ["x", "cotangent", "the side", "the wanted rows", *law.domains]

    def graph(xp: Namespace, number: int) -> Array:
        x, weight, side, wanted, *parameters = (leaf(name, ()) for name in names)

        def factor(wrt: tuple[str, ...]) -> Array:
            def of(method: str, x: Array) -> Array:
                return reduce(Formula.derivative, wrt, law._formula(method))(x, *parameters)

            if not is_censored:
                return of("logpdf", x)
            above = of("logsf", xp.floor(x) if law._is_discrete else x)
            below = of("logcdf", xp.ceil(x) - 1 if law._is_discrete else x)
            return xp.where(side == 0, of("logpdf", x), xp.where(side > 0, above, below))

        with tracing_in(xp):
            product = reduce(mul, map(factor, terms[number]), weight)
            return xp.where((weight != 0) & (wanted != 0), product, 0.0)

    return TracedFunction(
        f"{law._name}.likelihood",
        dict.fromkeys(names),
        graph=graph,
        label=f"{'censored ' * is_censored}likelihood {terms} of {law._label}",
        outputs=[Result(str(term), "the wanted rows") for term in terms],
    )


class Likelihood:
    """That of a law for data whose axes are the rows and the points.

    Attributes:
        fixed: The parameters that are not free, by name, each with one value for each row.
    """

    def __init__(self, law: Any, placement: Placement, data: Data, fixed: dict[str, Array]) -> None:
        self.law, self.placement, self.data, self.fixed = law, placement, data, fixed
        self.free = [name for name in law.domains if name not in fixed]

    def sums(
        self, terms: Sequence[Term], data: Data, wanted: Array, parameters: dict[str, Array]
    ) -> list[Array]:
        """Each term, summed to the shape of ``wanted``. No work is done where that is 0."""
        side, dtype = 0.0 if data.side is None else data.side, self.placement.widest()[0]
        given = [data.x, data.weight, side, wanted, *map(parameters.get, self.law.domains)]
        found: list[Array] = []
        for first in range(0, len(terms), MOST_OPERANDS):
            own = tuple(terms[first : first + MOST_OPERANDS])
            operation = _weighted_sums(self.law, own, data.side is not None)
            inputs = dict(zip(operation.inputs, given, strict=True))
            task = operation.task(dtype, inputs, outputs=tuple(range(len(own))))
            found += run(task, self.placement, inputs)
        return found

    def at(self, parameters: Array, is_wanted: Array) -> Point:
        """The point for these values of the free parameters. It is void in the other rows."""
        xp, free = self.placement.xp, self.free
        named = self.fixed | dict(zip(free, xp.unstack(parameters), strict=True))
        slopes, squares = [((a,),) for a in free], [((a,), (a,)) for a in free]
        pairs = [(pair,) for pair in combinations_with_replacement(free, 2)]
        terms: list[Term] = [VALUE, *slopes, *squares, *pairs]
        wanted = xp.astype(is_wanted, parameters.dtype)[:, None]
        found = self.sums(terms, self.data, wanted, {n: x[:, None] for n, x in named.items()})
        sums = {term: x[:, 0] for term, x in zip(terms, found, strict=True)}
        second = [sums.get(((a, b),), sums.get(((b, a),))) for a in free for b in free]
        return Point(
            parameters,
            sums[VALUE],
            xp.stack([sums[term] for term in slopes]),
            xp.stack([sums[term] for term in squares]),
            xp.reshape(xp.stack(second), (len(free), *parameters.shape)),
        )
