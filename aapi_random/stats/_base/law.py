"""What a distribution states about itself, once, in Array API operations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from types import MappingProxyType
from typing import ClassVar, Self, TypeAlias

from ..._arrays import Array, Namespace
from ..._engine.operation import Function, Inputs
from ..._engine.rules import Interval, Relation
from ..._formulas.control import as_array, constant
from ..._formulas.formula import Formula, Partials
from ..._formulas.velocity import Velocities
from .count_quantile import least_count

# The derivatives of the log-density.
Scores: TypeAlias = Partials
# Likewise, each as a numerator and a denominator.
SteepScores: TypeAlias = Mapping[str, Callable[[], tuple[Array, Array]]]
# Second derivatives, by one order of each pair of names. Those that are left out are 0.
Curvatures: TypeAlias = Mapping[tuple[str, str], Callable[[], Array]]
# A Hessian along a row: its diagonal, and pairs of vectors whose outer products sum to the rest.
RowHessian: TypeAlias = tuple[Array, Sequence[tuple[Array, Array]]]


class Law:
    """A distribution's formulas, at the points ``x`` if they have any.

    They need only hold for good parameters and inside the support, but must end for any input. They
    get arrays of the device's widest float, and may return numbers.

    Attributes:
        intervals: Each parameter's name and range, in the kernel's order.
        relations: Rules over several parameters.
        check_rows: ``check_rows(*parameters)`` raises for what no such rule can say.
        whole: The parameters that are whole numbers, and so have no gradient.
        cores: x and the parameters, if the last axis of each is one point.
        is_discrete: Whether x is a whole number.
        header: What tells it from another law of its name, which has other parameters.
        is_fused: Whether that header in kernels/densities serves the density and its gradients.
        kernels: Any that serve a method whole, with its edges and NaNs, by "logpdf", "tail" or
            "quantile". They take x or q, the parameters, and then the method's flags as 0 or 1.
        operations: By method, and under "check" the one that only checks the parameters.
        formulas: The element-wise ones among the methods, for other formulas to call.
    """

    name: ClassVar[str]
    intervals: ClassVar[Mapping[str, Interval]]
    relations: ClassVar[Sequence[Relation]] = ()
    check_rows: ClassVar[Callable[..., None] | None] = None
    whole: ClassVar[tuple[str, ...]] = ()
    cores: ClassVar[tuple[str, ...]] = ()
    is_discrete: ClassVar[bool] = False
    header: ClassVar[str] = ""
    is_fused: ClassVar[bool] = False
    has_request: ClassVar[bool] = False
    kernels: ClassVar[Mapping[str, str]] = MappingProxyType({})
    operations: ClassVar[dict[str, Function]]
    formulas: ClassVar[dict[str, Formula]]

    def __init__(self, xp: Namespace, inputs: Inputs) -> None:
        self.xp, self.inputs = xp, inputs
        self.x: Array = inputs.get("x")
        self.parameters = [inputs[name] for name in self.intervals]

    @classmethod
    def of_draws(cls, **fixed: float) -> Velocities:
        """A sampler's ``velocities``, given the parameters that it lacks."""

        def velocities(xp: Namespace, inputs: Inputs) -> Partials:
            return cls(
                xp, {**inputs, **{n: constant(xp, x) for n, x in fixed.items()}}
            ).velocities()

        return velocities

    def at(self, x: Array) -> Self:
        """The same law at other points."""
        return type(self)(self.xp, {**self.inputs, "x": x})

    def evaluate(self, method: str, *points: Array) -> Array:
        """A public method, such as "logpdf" or "sf", with its edges, kernel and derivatives."""
        return self.formulas[method](*points, *self.parameters)

    @staticmethod
    def constants(dtype: str, inputs: Inputs) -> Mapping[str, float]:
        """Numbers that join the inputs, for results of this dtype."""
        return {}

    def valid(self) -> Array:
        """Where the parameters keep their rules."""
        named = dict(zip(self.intervals, self.parameters, strict=True))
        # JAX would take a whole bound for an int32.
        ranges = {name: replace(r, high=float(r.high)) for name, r in self.intervals.items()}
        masks = [rule.holds(named[name]) for name, rule in ranges.items()]
        masks += [rule.holds(self.xp, *map(named.get, rule.hardest)) for rule in self.relations]
        masks += [self.xp.floor(named[name]) == named[name] for name in self.whole]
        return reduce(and_, masks)

    def support(self) -> tuple[Array, Array]:
        """The least and the greatest point."""
        raise self.lacks("support")

    def supported(self) -> Array:
        """Where x lies in the support, edges included."""
        xp, (least, greatest) = self.xp, self.support()
        inside = (self.x >= least) & (self.x <= greatest) & xp.isfinite(self.x)
        return inside & (xp.floor(self.x) == self.x) if self.is_discrete else inside

    def log_density(self) -> Array:
        raise NotImplementedError

    def scores(self) -> Scores:
        """Without "x", the score in x is 0."""
        raise NotImplementedError

    def curvatures(self) -> Curvatures:
        """Within one component, if there are cores. Without cores, they follow from the scores.

        Libraries differentiate stated ones again. So a branch must be finite where it is not taken,
        and whole numbers go through ``floor``, which has no slope.
        """
        names = [name for name in self.intervals if name not in self.whole]
        names = names if self.is_discrete else ["x", *names]

        def entry(row: str, column: str) -> Callable[[], Array]:
            formula = self.formulas["logpdf"].derivative(row).derivative(column)
            return lambda: formula(self.x, *self.parameters)

        return {(a, b): entry(a, b) for i, a in enumerate(names) for b in names[i:]}

    def couplings(self) -> Curvatures:
        """Between any two different components of a point: one value, or a factor for each."""
        return {}

    def steep_scores(self) -> SteepScores:
        """Up to their signs, the scores where they overflow and the density may bring them back."""
        return {}

    def boundary_derivative(self) -> Array | float:
        """The density's own derivative in x, where the density is 0."""
        return 0.0

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        """For a count that becomes certain where a parameter is on an edge of its range.

        Near that edge, this gives the direction (1 or -1) of the other counts from the certain one,
        and the probability of the count ``steps + 1`` away over that of the count ``steps`` away.
        """
        raise NotImplementedError

    def edge_slopes(self) -> Partials:
        """The density's derivatives in parameters where it is 0, and would rise if they moved.

        That is so at a triangle's foot, and for counts that a probability of 0 rules out.
        They are 0 at every other point, as are those of ``edge_curvatures``.
        """
        return {}

    def edge_curvatures(self) -> Mapping[tuple[str, str], Callable[[], RowHessian]]:
        """The second derivatives that go with ``edge_slopes``."""
        return {}

    def tail(self, upper: bool, log: bool) -> Array:
        """P(X <= x), or if ``upper`` P(X > x), or its logarithm. A count's x is whole."""
        raise self.lacks("tail")

    def hazard(self, upper: bool) -> Array:
        """The density over a tail. State it where the two logarithms grow large, and cancel."""
        log_tail = self.evaluate("logsf" if upper else "logcdf", self.x)
        return self.xp.exp(self.evaluate("logpdf", self.x) - log_tail)

    def velocities(self) -> Partials:
        """How x moves with each real parameter at a fixed cdf: ``-(d cdf / d it) / density``.

        Those that are left out refuse.
        """
        return {}

    def log_tail_slopes(self, upper: bool) -> Partials:
        """In any parameter where a hazard times a velocity cancels once it is differentiated."""
        return {}

    def quantile(self, q: Array, upper: bool) -> Array:
        """Where the lower or the upper tail is q, for 0 < q < 1. Counts are searched for."""
        if not self.is_discrete:
            raise self.lacks("quantile")
        return least_count(self, q, upper)

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        """Where the search for a count starts. It takes two steps from the right one."""
        return self.support()[0]

    def mean(self) -> Array:
        raise self.lacks("mean")

    def variance(self) -> Array:
        raise self.lacks("variance")

    def standard_deviation(self) -> Array:
        """State it where the variance can overflow or underflow."""
        return self.xp.sqrt(as_array(self.xp, self.variance()))

    def entropy(self) -> Array:
        raise self.lacks("entropy")

    def kl(self, other: "Law") -> Array:
        """The divergence from a law of the same class, which may be given by other parameters."""
        raise self.lacks("kl")

    @classmethod
    def lacks(cls, what: str) -> NotImplementedError:
        return NotImplementedError(f"the {cls.name} distribution has no closed form for its {what}")
