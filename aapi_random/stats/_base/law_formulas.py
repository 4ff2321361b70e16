"""A law's element-wise methods, with the edges, NaNs and derivatives that all laws share."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..._arrays import Array, Namespace, dtypes
from ..._engine.operation import Inputs
from ..._formulas.control import as_array, branch, patched
from ..._formulas.dual import differentiate
from ..._formulas.formula import Formula, Partials
from ...special._saddle_point import is_regular
from .count_edges import edge_mass, edge_tail, has_edge, is_on_edge
from .density_operations import density_value, kernel_of, parameter_rules, undefined_points
from .law import Law

# Whether each is of the upper tail, and whether it is a logarithm.
_TAILS = {
    "cdf": (False, False),
    "sf": (True, False),
    "logcdf": (False, True),
    "logsf": (True, True),
}
SUMMARIES: dict[str, Callable[[Law], Array]] = {
    "mean": lambda law: law.mean(),
    "var": lambda law: law.variance(),
    "std": lambda law: law.standard_deviation(),
    "entropy": lambda law: law.entropy(),
    "least": lambda law: law.support()[0],
    "greatest": lambda law: law.support()[1],
}


def _inside(law: Law, is_inside: Array, slope: Callable[[], Array]) -> Array:
    """A derivative that is 0 outside."""
    found = branch(law.xp, is_inside, slope, lambda: 0.0)
    return patched(law.xp, found, undefined_points(law), math.nan)


def _slope_of(law: Law, of: Callable[[Law], Array], name: str) -> Array:
    """The derivative of ``of(law)`` in one input, by dual numbers."""
    return differentiate(law.xp, lambda xp, inputs: of(type(law)(xp, inputs)), law.inputs, name)


def _scores(law: Law) -> Partials:
    scores, supported = law.scores(), law.supported()
    names = ("x", *law.intervals)
    return {name: partial(_inside, law, supported, scores.get(name, lambda: 0.0)) for name in names}


def _density(law: Law) -> Array:
    return law.xp.exp(law.evaluate("logpdf", law.x))


def _density_partials(law: Law) -> Partials:
    """The density's own derivatives, which have limits where the density is 0 and scores do not."""
    xp, density = law.xp, law.evaluate("pdf", law.x)

    def by_score(name: str) -> Array:
        score = law.formulas["logpdf"].derivative(name)(law.x, *law.parameters)
        at_zero = law.boundary_derivative() if name == "x" else 0.0
        return patched(xp, density * score, law.evaluate("logpdf", law.x) == -math.inf, at_zero)

    return {name: partial(by_score, name) for name in ("x", *law.intervals)}


def _velocity(law: Law, velocities: Partials, name: str) -> Array:
    if name not in velocities:
        raise NotImplementedError(
            f"the tails and quantiles of the {law.name} distribution have no gradient in {name}"
        )
    return as_array(law.xp, velocities[name]())


def _placed(law: Law) -> tuple[Law, Array, Array]:
    """The law at the points whose tails these are, and where those are 0 and 1."""
    law = law.at(law.xp.floor(law.x)) if law.is_discrete else law
    least, greatest = law.support()
    return law, law.x < least if law.is_discrete else law.x <= least, law.x >= greatest


def _tail(given: Law, upper: bool, log: bool) -> Array:
    xp, (law, is_below, is_above) = given.xp, _placed(given)
    nothing, everything = (-math.inf, 0.0) if log else (0.0, 1.0)
    tail = patched(xp, law.tail(upper, log), is_below, everything if upper else nothing)
    tail = patched(xp, tail, is_above, nothing if upper else everything)
    return patched(xp, tail, undefined_points(law), math.nan)


def _tail_partials(given: Law, upper: bool, log: bool) -> Partials:
    xp, (law, is_below, is_above) = given.xp, _placed(given)
    size = as_array(xp, law.hazard(upper)) if log else xp.exp(law.evaluate("logpdf", law.x))
    in_x, velocities = -size if upper else size, law.velocities()

    def slope(name: str) -> Array:
        if name == "x":
            return 0.0 if law.is_discrete else in_x
        stated = law.log_tail_slopes(upper).get(name)
        if stated is None:
            return by_velocity(_velocity(law, velocities, name))
        if log:
            return stated()
        # At a tiny x the velocity underflows, and the density may overflow.
        velocity = _velocity(law, velocities, name)
        return branch(
            xp,
            (size > 1) & ((size == math.inf) | ~is_regular(xp, xp.abs(velocity))),
            lambda: stated() * law.evaluate("sf" if upper else "cdf", law.x),
            partial(by_velocity, velocity),
        )

    def by_velocity(velocity: Array) -> Array:
        underflows = size < xp.finfo(velocity.dtype).smallest_normal
        is_rescued = underflows & (xp.abs(velocity) > 1) & xp.isfinite(velocity)
        is_zero = (underflows & ~xp.isfinite(velocity)) | ((velocity == 0) & xp.isinf(size))
        product = patched(xp, -in_x * velocity, is_zero, 0.0)
        return branch(xp, is_rescued, partial(by_logarithms, velocity), lambda: product)

    def by_logarithms(velocity: Array) -> Array:
        """In a heavy tail, the velocity makes up for a density that underflows."""
        logarithm = law.evaluate("logpdf", law.x) + xp.log(xp.abs(velocity))
        if log:
            logarithm = logarithm - law.evaluate("logsf" if upper else "logcdf", law.x)
        product = xp.where(logarithm < math.inf, xp.exp(logarithm), 0.0) * xp.sign(velocity)
        return product if upper else -product

    def anywhere(name: str) -> Array:
        inside = partial(_inside, law, ~(is_below | is_above), partial(slope, name))
        if has_edge(type(law)):
            on_edge = partial(_slope_of, law, partial(edge_tail, upper=upper, log=log), name)
            return branch(xp, is_on_edge(law), on_edge, inside)
        least, greatest = law.support()
        if law.is_discrete or (_is_endless(least) and _is_endless(greatest)):
            return inside()
        is_end = ((law.x == least) | (law.x == greatest)) & xp.isfinite(law.x) & law.valid()
        return branch(xp, is_end, partial(_tail_slope_at_end, law, upper, log, name), inside)

    return {name: partial(anywhere, name) for name in ("x", *law.intervals)}


def _is_endless(end: Array | float) -> bool:
    return isinstance(end, float) and math.isinf(end)


def _tail_slope_at_end(law: Law, upper: bool, log: bool, name: str) -> Array:
    """The limit of a continuous tail's derivative, as x goes from inside to an end."""
    xp, ends, sign = law.xp, law.support(), -1.0 if upper else 1.0
    if name == "x":
        slope = sign * law.evaluate("pdf", law.x)
    elif all(isinstance(end, float) for end in ends):
        slope = 0.0
    else:
        slope = -sign * law.evaluate("pdf", law.x) * _velocity(law, law.velocities(), name)
        slope = patched(xp, slope, xp.isnan(slope), 0.0)
    if not log or _is_endless(ends[upper]):
        return slope

    def of_vanishing_tail() -> Array:
        """Infinite if x and the end move apart. Otherwise L'Hopital's rule gives the score."""
        if name == "x":
            return sign * math.inf
        motion = _slope_of(law, lambda own: own.support()[upper], name)
        score = law.formulas["logpdf"].derivative(name)(law.x, *law.parameters)
        return xp.where(motion == 0, score, -sign * math.inf * motion)

    return branch(xp, law.x == ends[upper], of_vanishing_tail, lambda: slope)


def _ends(law: Law, upper: bool, otherwise: Array) -> Array:
    """The quantiles of 0 and 1, and NaN for what has none."""
    xp, q, ends = law.xp, law.inputs["q"], law.support()
    x = patched(xp, patched(xp, otherwise, q == 0, ends[upper]), q == 1, ends[not upper])
    return patched(xp, x, ~((q >= 0) & (q <= 1) & law.valid()), math.nan)


def _quantile(law: Law, upper: bool) -> Array:
    xp, (least, greatest) = law.xp, law.support()
    x = as_array(xp, law.quantile(law.inputs["q"], upper))
    return _ends(law, upper, patched(xp, patched(xp, x, x < least, least), x > greatest, greatest))


def _quantile_partials(given: Law, upper: bool) -> Partials:
    xp, q, names = given.xp, given.inputs["q"], ("q", *given.intervals)
    if given.is_discrete:
        return dict.fromkeys(names, lambda: 0.0)
    law = given.at(given.evaluate("isf" if upper else "ppf", q))
    velocities = law.velocities()

    def slope(name: str) -> Array:
        if name == "q":
            return xp.exp(-law.evaluate("logpdf", law.x)) * (-1 if upper else 1)
        at_end = partial(_slope_of, given, partial(_ends, upper=upper, otherwise=0.0), name)
        return branch(xp, (q == 0) | (q == 1), at_end, partial(_velocity, law, velocities, name))

    return {n: partial(_inside, law, xp.isfinite(law.x), partial(slope, n)) for n in names}


def _summary(law: Law, of: Callable[[Law], Array]) -> Array:
    return patched(law.xp, of(law), ~law.valid(), math.nan)


def law_formulas(kind: type[Law]) -> dict[str, Formula]:
    methods = ["logpdf", "pdf", *["edge_mass"] * has_edge(kind), *_TAILS, "ppf", "isf", *SUMMARIES]
    return {method: law_formula(kind, method) for method in methods}


def law_formula(kind: type[Law], method: str) -> Formula:
    """By method. "logpdf" and "pdf" are for other formulas: users have operations with kernels."""
    parameters, header = parameter_rules(kind), kind.header or kind.name

    def formula(points: str, of: Any, partials: Any = None, **fields: Any) -> Formula:
        return Formula(
            f"{kind.name}.{method}",
            {**dict.fromkeys(points), **parameters},
            lambda xp, inputs: of(kind(xp, inputs)),
            lambda xp, inputs: partials(kind(xp, inputs)) if partials else {},
            **{"label": f"{header}.{method}", "relations": kind.relations, **fields},
        )

    def flags(given: Mapping[str, float], dtype: str, inputs: Inputs) -> Mapping[str, float]:
        is_searched = kind.is_discrete and "q" in inputs
        is_float32 = dtypes.precision_of(dtype) == "float32"
        return {**given, "is_float32": float(is_float32)} if is_searched else given

    if method == "logpdf":
        served: Any = {"kernel": kernel_of(kind, "logpdf"), "constants": kind.constants}
        logarithm = partial(density_value, is_log=True)
        return formula("x", logarithm, _scores, label=f"{header}.log_density", **served)
    if method == "pdf":
        return formula("x", _density, _density_partials, label=f"{header}.density")
    if method == "edge_mass":
        return formula("x", edge_mass)
    if method in _TAILS:
        upper, log = _TAILS[method]
        chosen = {"upper": float(upper), "log": float(log)}
        served = {"kernel": kind.kernels.get("tail", ""), "constants": partial(flags, chosen)}
        pair = (partial(own, upper=upper, log=log) for own in (_tail, _tail_partials))
        return formula("x", *pair, **served)
    if method in ("ppf", "isf"):
        chosen = {"upper": float(upper := method == "isf")}
        served = {"kernel": kind.kernels.get("quantile", ""), "constants": partial(flags, chosen)}
        pair = (partial(own, upper=upper) for own in (_quantile, _quantile_partials))
        return formula("q", *pair, **served)
    return formula("", partial(_summary, of=SUMMARIES[method]))


def other_law(kind: type[Law], xp: Namespace, inputs: Inputs) -> Law:
    return kind(xp, {name: inputs[f"other {name}"] for name in kind.intervals})


def divergence(first: type[Law], second: type[Law]) -> Formula:
    """The Kullback-Leibler divergence, of the first law's parameters and then the second's."""

    def kl(xp: Namespace, inputs: Inputs) -> Array:
        law, other = first(xp, inputs), other_law(second, xp, inputs)
        return patched(xp, law.kl(other), ~(law.valid() & other.valid()), math.nan)

    names = [*first.intervals, *(f"other {name}" for name in second.intervals)]
    label = f"{first.header or first.name}.kl from {second.header or second.name}"
    return Formula(f"{first.name}.kl", dict.fromkeys(names), kl, label=label)
