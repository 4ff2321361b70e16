"""The tails and quantiles, with the edges, NaNs and derivatives that all laws share."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..._arrays import Array, dtypes
from ..._engine.operation import Inputs
from ..._formulas import Formula, Partials, lift, patched
from ...special._saddle_point import is_regular
from . import derived_methods
from .count_edges import edge_tail, is_on_edge
from .count_quantile import least_count
from .traced_law import TracedLaw, formula_of, is_endless, is_fixed

# Each method by whether it is of the upper tail, and whether it is a logarithm.
TAILS = {(False, False): "cdf", (True, False): "sf", (False, True): "logcdf", (True, True): "logsf"}
QUANTILES, LOG_QUANTILES = ("ppf", "isf"), ("ilogcdf", "ilogsf")
# A probability that is found as 1 less another one keeps 11 digits down to here.
_LEAST_COMPLEMENT = 1e-4


def _tail_inside(law: TracedLaw, upper: bool, log: bool) -> Array:
    """A stated tail, or one that follows from another, or else the density's integral."""
    xp, x = law.xp, law.x
    if law.states(TAILS[upper, log]):
        return lift(law.call(TAILS[upper, log], x))
    if law.states("_tail"):
        return law.call("_tail", x, upper=upper, log=log)
    if law.states(TAILS[upper, True]):
        return xp.exp(_tail_inside(law, upper, True))
    if law.states(TAILS[not upper, True]) and not (log or law.states(TAILS[upper, False])):
        return -xp.expm1(_tail_inside(law, not upper, True))
    integral = derived_methods.log_tail(law.kind, xp, x, *law.parameters, upper=upper)
    if not any(map(law.states, TAILS.values())):
        return integral if log else xp.exp(integral)
    if not log:
        rest = 1 - _tail_inside(law, not upper, False)
        return patched(xp, rest, rest < _LEAST_COMPLEMENT, xp.exp(integral))
    own, other = (_tail_inside(law, side, False) for side in (upper, not upper))
    floats = xp.finfo(x.dtype)
    underflows = own < float(floats.smallest_normal / floats.eps)
    return xp.where(own > 0.5, xp.log1p(-other), patched(xp, xp.log(own), underflows, integral))


def _placed(law: TracedLaw) -> tuple[TracedLaw, Array, Array]:
    """The law at the points whose tails these are, where neither tail is 0, and where cdf is 1."""
    is_discrete = law.kind._is_discrete
    law = law.at(law.xp.floor(law.x)) if is_discrete else law
    least, greatest = law.support()
    has_mass = (is_discrete and not is_endless(least)) or law.states("_atoms")
    is_past_least = law.x >= least if has_mass else law.x > least
    if law.kind._derives:  # An end that is a parameter may be infinite.
        is_past_least &= law.x > -math.inf
    return law, is_past_least & (law.x < greatest), law.x >= greatest


def _tail(given: TracedLaw, upper: bool, log: bool) -> Array:
    law, is_inside, is_above = _placed(given)
    ends = ((-math.inf, 0.0) if log else (0.0, 1.0))[:: 1 if upper else -1]
    return law.masked(_tail_inside(law, upper, log), is_inside, law.xp.where(is_above, *ends))


def _motion(law: TracedLaw, upper: bool, name: str) -> Array:
    """The derivative of one end of the support in a parameter."""
    return law.slope(lambda own: own.support()[upper], name)


def implicit_velocities(law: TracedLaw) -> Partials:
    """``-(d cdf / d parameter) / pdf``, from the smaller tail. An end moves as the support does."""
    xp, (least, greatest) = law.xp, law.support()

    def of_tail(upper: bool, name: str) -> Array:
        tail = partial(_tail_inside, upper=upper, log=True)
        return law.slope(tail, name) * xp.exp(tail(law) - law.evaluate("logpdf", law.x))

    def velocity(name: str) -> Array:
        is_lower = _tail_inside(law, False, False) < 0.5
        inside = xp.where(is_lower, -of_tail(False, name), of_tail(True, name))
        at_end = xp.where(law.x <= least, *(_motion(law, upper, name) for upper in (False, True)))
        found = patched(xp, inside, (law.x <= least) | (law.x >= greatest), at_end)
        for i, atom in enumerate(law.atoms()):
            motion = law.slope(lambda own, i=i: own.atoms()[i], name)  # type: ignore[misc]
            found = xp.where(law.x == atom, motion, found)
        return found

    return {n: partial(velocity, n) for n, rule in law.kind.domains.items() if not rule.whole}


def _velocity(law: TracedLaw, name: str) -> Array:
    if law.kind.domains[name].whole:
        return lift(0.0)
    if name not in (velocities := law.velocities()):
        raise NotImplementedError(
            f"the tails and quantiles of the {law.kind._name} distribution have no gradient in "
            f"{name}"
        )
    return lift(velocities[name]())


def _tail_slope_inside(law: TracedLaw, upper: bool, log: bool, name: str) -> Array:
    """The derivative in x is the density or the hazard. A velocity turns it into any other."""
    xp, x = law.xp, law.x
    is_derived = law.kind._derives or not law.states("_velocity")
    if (name != "x" and is_derived) or law.states("_atoms"):
        return law.slope(partial(_tail_inside, upper=upper, log=log), name)
    if name == "x" and law.kind._is_discrete:
        return 0.0
    size = lift(law.call("_hazard", x, upper=upper)) if log else law.evaluate("pdf", x)
    if name == "x" and log and law.kind._derives:
        # Far out, the hazard's two logarithms cancel. Nearer in, a stated tail may have a kink.
        tail = partial(_tail_inside, upper=upper, log=True)
        return patched(xp, -size if upper else size, tail(law) < -100, law.slope(tail, name))
    if name == "x":
        return -size if upper else size
    stated = law.stated("_log_tail_gradient", upper=upper).get(name)
    if stated and log:
        return stated()
    velocity = _velocity(law, name)
    # In a heavy tail, the velocity makes up for a density that underflows.
    logarithm = law.evaluate("logpdf", x) + xp.log(xp.abs(velocity))
    logarithm = logarithm - law.evaluate(TAILS[upper, True], x) if log else logarithm
    rescued = xp.where(logarithm < math.inf, xp.exp(logarithm), 0.0) * xp.sign(velocity)
    underflows = size < float(xp.finfo(x.dtype).smallest_normal)
    far = xp.where(
        xp.abs(velocity) <= 1, size * velocity, xp.where(xp.isfinite(velocity), rescued, 0.0)
    )
    near = xp.where(velocity == 0, 0.0, size * velocity)
    is_rare = underflows | (size == math.inf)
    found = patched(xp, size * velocity, is_rare, xp.where(underflows, far, near))
    found = found if upper else -found
    if not stated:
        return found
    # At a tiny x the velocity underflows, and the density may overflow. A trough does the reverse.
    is_lost = (size > 1) & ((size == math.inf) | ~is_regular(xp, xp.abs(velocity)))
    is_lost |= ~xp.isfinite(velocity)
    return patched(xp, found, is_lost, stated() * law.evaluate(TAILS[upper, False], x))


def _tail_slope_at_end(law: TracedLaw, upper: bool, log: bool, name: str) -> Array:
    """The limit of a continuous tail's derivative, as x goes from inside to an end."""
    xp, ends, sign = law.xp, law.support(), -1.0 if upper else 1.0
    if name == "x":
        slope = sign * law.evaluate("pdf", law.x)
    elif all(map(is_fixed, ends)):
        slope = 0.0
    else:
        slope = -sign * law.evaluate("pdf", law.x) * _velocity(law, name)
        slope = patched(xp, slope, xp.isnan(slope), 0.0)
    if not log or is_endless(ends[upper]):
        return slope
    # The tail vanishes here. Its logarithm has an infinite slope if x and the end move apart, and
    # otherwise L'Hopital's rule gives the score.
    motion = -1.0 if name == "x" else _motion(law, upper, name)
    limit = xp.where(motion == 0, law.derivative("logpdf", name), -sign * math.inf * motion)
    return xp.where(law.x == ends[upper], limit, slope)


def _tail_slope(given: TracedLaw, upper: bool, log: bool, name: str) -> Array:
    xp, (law, is_inside, _) = given.xp, _placed(given)
    (least, greatest), outside = law.support(), 0.0
    is_continuous = not (law.kind._is_discrete or law.states("_atoms"))
    if law.states("_edge_ratio"):
        on_edge = law.slope(partial(edge_tail, upper=upper, log=log), name)
        outside = xp.where(is_on_edge(law), on_edge, 0.0)
    elif is_continuous and not (is_endless(least) and is_endless(greatest)):
        is_end = ((law.x == least) | (law.x == greatest)) & xp.isfinite(law.x)
        outside = xp.where(is_end, _tail_slope_at_end(law, upper, log, name), 0.0)
    return law.masked(_tail_slope_inside(law, upper, log, name), is_inside, outside)


def _level(kind: Any) -> str:
    """The name of a quantile's probability among the inputs."""
    return "the level" if "q" in kind.domains else "q"


def searched_quantile(law: TracedLaw, log_q: Array, upper: bool) -> Array:
    """A continuous law's quantile from its tails alone. A level inside an atom gives that atom."""
    xp = law.xp
    x = derived_methods.quantile(law.kind, xp, log_q, *law.parameters, upper=upper)
    for atom in law.atoms():
        tails = [law.evaluate(TAILS[upper, True], own) for own in (law.before(atom), atom)]
        low, high = tails[:: -1 if upper else 1]
        x = xp.where((low <= log_q) & (log_q <= high), atom, x)
    return x


def _quantile_inside(law: TracedLaw, q: Array, upper: bool) -> Array:
    if law.states(QUANTILES[upper]):
        return law.call(QUANTILES[upper], q)
    if law.states("_quantile"):
        return law.call("_quantile", q, upper=upper)
    if law.states(LOG_QUANTILES[upper]):
        return law.call(LOG_QUANTILES[upper], law.xp.log(q))
    if law.kind._is_discrete:
        return least_count(law, q, upper)
    searched = searched_quantile(law, law.xp.log(q), upper)
    if not law.states(other := QUANTILES[not upper]):
        return searched
    return patched(law.xp, law.call(other, 1 - q), q < _LEAST_COMPLEMENT, searched)


def _log_quantile_inside(law: TracedLaw, log_q: Array, upper: bool) -> Array:
    """The quantile of the smaller tail, or a search where that tail underflows."""
    xp = law.xp
    if law.states(LOG_QUANTILES[upper]):
        return law.call(LOG_QUANTILES[upper], log_q)
    if law.kind._is_discrete:
        return least_count(law, log_q, upper, log=True)
    searched = searched_quantile(law, log_q, upper)
    if not any(map(law.states, ("_quantile", *QUANTILES))):
        return searched
    own = law.evaluate(QUANTILES[upper], xp.exp(log_q))
    other = law.evaluate(QUANTILES[not upper], -xp.expm1(log_q))
    underflows = (log_q < math.log(xp.finfo(None).smallest_normal)) & (log_q > -math.inf)
    return patched(xp, xp.where(log_q < -math.log(2), own, other), underflows, searched)


def _quantile(law: TracedLaw, upper: bool, log: bool) -> Array:
    xp, q, ends = law.xp, law.inputs[_level(law.kind)], law.support()
    x = lift((_log_quantile_inside if log else _quantile_inside)(law, q, upper))
    for end, bounded in zip(ends, (xp.maximum, xp.minimum), strict=True):
        x = x if is_endless(end) else bounded(x, end)
    zero, one = (-math.inf, 0) if log else (0, 1)
    at_end = xp.where(q == zero, ends[upper], xp.where(q == one, ends[not upper], math.nan))
    return patched(
        xp, x, ~((q > zero) & (q < one) & law.valid()), xp.where(law.valid(), at_end, math.nan)
    )


def _quantile_slope(given: TracedLaw, upper: bool, log: bool, name: str) -> Array:
    xp, q = given.xp, given.inputs[_level(given.kind)]
    if given.kind._is_discrete:
        return 0.0
    law = given.at(given.evaluate((LOG_QUANTILES if log else QUANTILES)[upper], q))
    zero, one = (-math.inf, 0) if log else (0, 1)
    if name in law.kind.domains:
        at_end = xp.where(q == zero, _motion(given, upper, name), _motion(given, not upper, name))
        slope = patched(xp, _velocity(law, name), (q == zero) | (q == one), at_end)
    elif log:
        slope = 1 / law.derivative(TAILS[upper, True], "x")
    else:
        slope = xp.exp(-law.evaluate("logpdf", law.x)) * (-1 if upper else 1)
    slope = slope if name in law.kind.domains else xp.where(law.is_atom(law.x), 0.0, slope)
    return law.masked(slope, xp.isfinite(law.x), 0.0)


def tail_formula(kind: Any, method: str) -> Formula:
    """The formula of a tail or a quantile. A kernel takes the method's flags as constants."""
    is_quantile = method not in TAILS.values()
    point, kernel = (_level(kind), "quantile") if is_quantile else ("x", "tail")
    value, slope = (_quantile, _quantile_slope) if is_quantile else (_tail, _tail_slope)
    flags: dict[str, Any] = {"upper": method.endswith("sf"), "log": "log" in method}
    kernel = "" if method in LOG_QUANTILES else kind._kernels.get(kernel, "")

    def constants(dtype: str, inputs: Inputs) -> Mapping[str, float]:
        names = ["upper", *["log"] * (not is_quantile)] if kernel else []
        found = {name: float(flags[name]) for name in names}
        if kind._is_discrete and is_quantile:
            found["is_float32"] = float(dtypes.precision_of(dtype) == "float32")
        return found

    def partials(law: TracedLaw) -> Partials:
        return {name: partial(slope, law, name=name, **flags) for name in (point, *kind.domains)}

    fields: dict[str, Any] = {"kernel": kernel, "constants": constants}
    return formula_of(kind, method, point, partial(value, **flags), partials, **fields)
