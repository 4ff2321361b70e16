"""What the class of a law can state about itself, and the operations that follow from that."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from operator import and_
from types import MappingProxyType
from typing import Any, ClassVar, TypeAlias

from ..._arrays import Array, Namespace
from ..._engine.operation import Draw, Function, Inputs, Operation
from ..._engine.rules import Interval, Relation
from ..._formulas import Formula, Partials, lift
from ..._formulas.velocity import Velocities
from ..._loading import LOCK
from .density_formulas import density_formula, inner_density_formula, score_formula
from .edges import inside_formula
from .inversion import quantile_of_uniform, sampler_by_inversion
from .moment_formulas import MOMENTS, divergence_formula, moment_formula
from .tail_formulas import LOG_QUANTILES, QUANTILES, TAILS, implicit_velocities, tail_formula
from .traced_law import TracedLaw, states

# Second derivatives, by one order of each pair of names.
Hessian: TypeAlias = Mapping[tuple[str, str], Callable[[], Array]]
# Scores up to their signs, each as a numerator and a denominator.
Fractions: TypeAlias = Mapping[str, Callable[[], tuple[Array, Array]]]


def _once(build: Callable[..., Any]) -> Any:
    """A cache under which no two threads build one thing. It stays out of the class's pickle."""
    built = cache(build)

    @cache
    def find(*arguments: Any) -> Any:
        with LOCK:
            return built(*arguments)

    return find


class Hooks:
    """What a built-in law may state besides the public formulas, which ``Distribution`` lists.

    Each hook is a static or class method ``<hook>_formula(xp, x, *parameters, **flags)``. It need
    only hold for good parameters and inside the support, but must end for any input. Derivatives
    are given by name, each as a function without arguments.

    Hooks:
        _in_support: Where x lies in the support, if that is not all of the range between its ends.
        _score: The derivatives of ``logpdf``, wherever the graph's own lose digits or time.
        _hessian: Likewise its second derivatives, as a ``Hessian``.
        _score_fraction: ``Fractions`` for the scores that overflow where the density underflows.
        _edge_gradient: The density's derivatives where it is 0, as at a triangle's foot.
        _edge_ratio: For a count that becomes certain where a parameter is on an edge of its range.
            It takes no x. Near that edge it gives the direction (1 or -1) of the other counts, and
            the probability of the count ``steps + 1`` away over that of the count ``steps`` away.
        _tail: All four tails, by the flags ``upper`` and ``log``. A count's x is whole.
        _hazard: The density over the tail that the flag ``upper`` names.
        _velocity: How x moves with each real parameter at a fixed cdf. This gives the gradients of
            the tails, quantiles and draws, which refuse a parameter that is left out. If it is
            None, the tails' own formulas are differentiated.
        _log_tail_gradient: The derivatives of a log-tail (``upper``), for the parameters in which
            the hazard times the velocity loses digits.
        _quantile: Both quantiles of a q in place of x, with 0 < q < 1, by the flag ``upper``.
        _quantile_guess: Likewise, where the search for a count starts.
        _is_exact_guess: Likewise, where that guess is certain to be right, and needs no search.
        _atoms: Without x: a list of the points that have a probability of their own, in a law that
            is otherwise continuous. There ``logpdf`` is the logarithm of that probability.
        _expectation: ``(xp, weight, extras, *parameters)``: the mean of a weight, as in
            derived_moments.py, where an integral of the density would not do.
        _pieces: Of a window in place of x: the law there, as composite.py describes.
        _landmark: Of a number k below ``_landmarks``: a point, so that no two neighbours of that
            sequence have several modes between them. The default is a grid of quantiles.
        _mixed_kl: ``kl_formula`` for a class with variants. It takes the other's class for x.
        _cross_entropy: Of a continuous ``TracedLaw`` in place of x: the mean of this law's
            ``-logpdf`` under that one. It is NaN where that is not accurate, and None if that law
            lacks a hook that it needs, such as one of the next three.
        _log_gap: Without x: ``log E[X] - E[log X]``.
        _log_mean_decay: Of x and a length: ``log E[exp((x - X) / length)]``.
        _mean_distance: ``E[|X - x|]``.
        _entropy_gradient: The entropy's derivatives, as a tuple in the order of the parameters.
        _kl_gradient: Likewise those of ``kl``, with the arguments of ``_mixed_kl``.

    Attributes:
        _name: What plugins are told. A class without one is treated as a user's.
        _label: What tells a variant, a private subclass with other parameters, from its class.
        _derives: Whether its tails, quantiles and velocities may be derived, as a user's are.
        _made_of: The classes of its parts, if it is made of other laws.
        _sampler: The draw whose inputs are the parameters. Without one, draws are by inversion.
        _is_circular: Whether its moments are those of an angle, and not of x.
        _relations: Rules over several parameters.
        _is_finite_at_ends: Whether the support's ends are the parameters, and have finite logpdfs.
        _check_rows: ``_check_rows(*parameters)`` raises for what no such rule can say.
        _cores: x and the parameters, if the last axis of each is one point.
        _kernels: Hand-written ones that serve a method whole, where generated code is much slower.
            Their keys are "logpdf", "tail" and "quantile". No variant inherits them.
        _has_request: Whether version 1 of the plugin protocol knows the density. Not inherited.
        _compiled: The methods, alone or with "_vjp" or "_slopes", that the CPU's build compiles.
        _float32: The methods whose float32 results may be computed in float32.
    """

    domains: ClassVar[Mapping[str, Interval]]
    _name: ClassVar[str]
    _label: ClassVar[str]
    _derives: ClassVar[bool] = False
    _is_discrete: ClassVar[bool] = False
    _made_of: ClassVar[Sequence[Any]] = ()
    _landmarks: ClassVar[int] = 65
    _sampler: ClassVar[Draw | None] = None
    _is_circular: ClassVar[bool] = False
    _relations: ClassVar[Sequence[Relation]] = ()
    _is_finite_at_ends: ClassVar[bool] = False
    _check_rows: ClassVar[Callable[..., None] | None] = None
    _cores: ClassVar[tuple[str, ...]] = ()
    _kernels: ClassVar[Mapping[str, str]] = MappingProxyType({})
    _has_request: ClassVar[bool] = False
    _compiled: ClassVar[tuple[str, ...]] = ()
    _float32: ClassVar[tuple[str, ...]] = ()
    # A subclass names its own parameters, so its formulas match no signature but this one.
    logpdf_formula: ClassVar[Callable[..., Array]]
    mean_formula: ClassVar[Callable[..., Array]]
    _valid_formula: ClassVar[Callable[..., Array]]
    _hazard_formula: ClassVar[Callable[..., Array]]
    _velocity_formula: ClassVar[Callable[..., Partials]]

    @staticmethod
    def _constants(dtype: str, inputs: Inputs) -> Mapping[str, float]:
        """Numbers for the density's kernels, and keywords for its formulas, in this dtype."""
        return {}

    @classmethod  # type: ignore[no-redef]
    def _valid_formula(cls, xp: Namespace, *parameters: Array, **constants: Array) -> Array:
        """Where the parameters keep their rules."""
        named = dict(zip(cls.domains, parameters, strict=True))
        masks = [_keeps(xp, rule, named[name]) for name, rule in cls.domains.items()]
        masks += [rule.holds(xp, *map(named.get, rule.hardest)) for rule in cls._relations]
        return xp.row_all(reduce(and_, masks)) if cls._cores else reduce(and_, masks)

    @classmethod  # type: ignore[no-redef]
    def logpdf_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Array:
        """The logarithm of the density, or of a count's probability, inside the support."""
        return xp.log(cls.pdf_formula(xp, x, *parameters))  # type: ignore[attr-defined]

    @classmethod  # type: ignore[no-redef]
    def _hazard_formula(cls, xp: Namespace, x: Array, *parameters: Array, upper: bool) -> Array:
        log_tail = cls._formula(TAILS[upper, True])(x, *parameters)
        return xp.exp(cls._formula("logpdf")(x, *parameters) - log_tail)

    @classmethod  # type: ignore[no-redef]
    def _velocity_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Partials:
        law = TracedLaw(cls, xp, {"x": x, **dict(zip(cls.domains, parameters, strict=True))})
        return implicit_velocities(law) if cls._derives else {}

    @classmethod
    def _make_formula(cls, method: str) -> Formula:
        if method in ("logpdf", "pdf"):
            return density_formula(cls, method)
        if method in (*TAILS.values(), *QUANTILES, *LOG_QUANTILES):
            return tail_formula(cls, method)
        if method in MOMENTS:
            return moment_formula(cls, method)
        if method.startswith("score in "):
            return score_formula(cls, method.removeprefix("score in "))
        if method == "inner logpdf":
            return inner_density_formula(cls)
        return {"inside": inside_formula, "inversion": quantile_of_uniform}[method](cls)

    @classmethod
    @cache
    def _may_miss(cls, method: str) -> bool:
        """Whether a method is derived, so that a NaN says that it has missed its accuracy."""
        is_stated = states(cls, method) or (method == "kl" and states(cls, "_mixed_kl"))
        if is_stated or cls._cores or method.endswith(("pdf", "_vjp")):
            return False
        return cls._derives or method in ("skewness", "kurtosis", "entropy", "kl")

    @classmethod
    @_once
    def _formula(cls, method: str) -> Formula:
        """A method with its edges, kernel and derivatives, for other formulas to call."""
        return cls._make_formula(method)

    @classmethod
    @_once
    def _divergence_from(cls, other: Any) -> Formula:
        return divergence_formula(cls, other)

    @classmethod
    @_once
    def _operation(cls, method: str) -> Operation | None:
        """That of a method or its "_vjp". The one of "check" only checks the parameters."""
        if method == "sample":
            return sampler_by_inversion(cls)
        if method == "check":
            return Function(
                f"{cls._name}.check",
                cls.domains,
                tuple,
                label=f"{cls._label}.check",
                cores=[name for name in cls._cores if name != "x"],
                relations=cls._relations,
                check_rows=cls._check_rows,
            )
        operation: Function = cls._formula(method.removesuffix("_vjp")).operation
        return operation.derivative if method.endswith("_vjp") else operation


def _keeps(xp: Namespace, rule: Interval, x: Array) -> Array:
    """Where a parameter lies in its interval, by as few comparisons as can tell."""
    is_finite = (rule.low, rule.high, rule.includes) == (-math.inf, math.inf, "neither")
    inside = xp.isfinite(x) if is_finite else rule.holds(x)
    return inside & (xp.floor(x) == x) if rule.whole else inside


def velocities_of(law: Callable[[], Any], **fixed: float) -> Velocities:
    """A sampler's ``velocities``: those of a law, at fixed values of the parameters it lacks."""

    def velocities(xp: Namespace, inputs: Inputs) -> Partials:
        named = {**inputs, **{name: lift(x) for name, x in fixed.items()}}
        return TracedLaw(law(), xp, named).velocities()

    return velocities


def is_count(xp: Namespace, x: Array) -> Array:
    """Where x is one of 0, 1, 2, ..."""
    return (x >= 0) & (x < math.inf) & (xp.floor(x) == x)


def log_curvature(xp: Namespace, power: Array, u: Array) -> Array:
    """The second derivative of ``power * log(u)`` in u, which is 0 for a power of 0 at any u."""
    least = math.sqrt(xp.finfo(u.dtype).smallest_normal)
    u = xp.where((power == 0) & (u < least), least, u)
    return -power / u / u


def power_derivative_at_zero(xp: Namespace, at_edge: Array, power: Array, factor: Array) -> Array:
    """The derivative of ``factor * u**power`` at u = 0, for a positive power. 0 off the edge."""
    derivative = xp.where(power < 1, math.inf, xp.where(power == 1, factor, 0.0))
    return xp.where(at_edge, derivative, 0.0)
