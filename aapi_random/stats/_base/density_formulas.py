"""``logpdf`` and ``pdf``, with the edges, NaNs and derivatives that all laws share."""

import math
from functools import partial, reduce
from operator import add
from typing import Any

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._formulas import Formula, Partials, lift, patched
from ..._formulas.differentiation import slope
from ..._formulas.differentiation import weighted as times_weight
from ...special._saddle_point import is_regular
from .count_edges import edge_mass, is_on_edge
from .traced_law import ZERO_OF_UNDEFINED_SLOPE, TracedLaw, formula_of

# A log-density that no score or cotangent brings back into the range of the floats.
_NEGLIGIBLE = -3000.0


def _inside(law: TracedLaw, method: str) -> Array:
    """The stated formula. One that is ``0 * inf`` on an edge takes its limit from just inside."""
    xp, x = law.xp, law.x
    found = lift(law.call(method, x, **law.constants))
    if not law.kind._derives or law.kind._is_discrete:
        return found
    (least, greatest), floats = law.support(), xp.finfo(x.dtype)
    step = xp.abs(x) * (64 * float(floats.eps)) + math.sqrt(floats.smallest_normal)
    limit = law.call(method, xp.where(x == least, x + step, x - step))
    return patched(xp, found, xp.isnan(found) & ((x == least) | (x == greatest)), limit)


def _logpdf(law: TracedLaw) -> Array:
    return law.masked(_inside(law, "logpdf"), law.in_support(), -math.inf)


def _is_real(law: TracedLaw, name: str) -> bool:
    return not (law.kind._is_discrete if name == "x" else law.kind.domains[name].whole)


def _score_inside(law: TracedLaw, name: str) -> Array:
    if not _is_real(law, name):
        return 0.0
    stated = law.stated("_score", **law.constants).get(name)
    return stated() if stated else slope(_inside(law, "logpdf"), law.inputs[name])


def score_formula(kind: Any, name: str) -> Formula:
    """A score inside the support, with the derivatives that ``_hessian_formula`` states."""

    def partials(law: TracedLaw) -> Partials:
        stated = law.stated("_hessian").items()
        return {b if a == name else a: entry for (a, b), entry in stated if name in (a, b)}

    value = partial(_score_inside, name=name)
    return formula_of(kind, f"score in {name}", "x", value, partials, is_internal=True)


def inner_density_formula(kind: Any) -> Formula:
    """``logpdf`` inside the support, with its stated scores. A count's x need not be whole."""

    def partials(law: TracedLaw) -> Partials:
        names = [name for name in ("x", *kind.domains) if name != "x" or not kind._is_discrete]
        return {name: partial(law.evaluate, f"score in {name}", law.x) for name in names}

    value = partial(_inside, method="logpdf")
    return formula_of(kind, "inner logpdf", "x", value, partials, is_internal=True)


def _score(law: TracedLaw, name: str) -> Array:
    has_formula = law.states("_hessian") and not law.kind._cores
    inside = law.evaluate(f"score in {name}", law.x) if has_formula else _score_inside(law, name)
    return law.masked(inside, law.in_support(), 0.0)


def _scores(law: TracedLaw) -> Partials:
    return {name: partial(_score, law, name) for name in ("x", *law.kind.domains)}


def _logpdf_gradient(law: TracedLaw, name: str, cotangent: Array) -> Array:
    """A point outside the support adds 0 whatever its cotangent."""
    outside = law.xp.where(law.is_undefined() & (cotangent != 0), law.nan() * cotangent, 0.0)
    inside = times_weight(lift(_score_inside(law, name)), cotangent)
    return patched(law.xp, inside, ~(law.in_support() & law.valid()), outside)


def _logarithm(law: TracedLaw) -> Array:
    """A call of the formula of rows would not pass their constants on."""
    return _logpdf(law) if law.kind._cores else law.evaluate("logpdf", law.x)


def _pdf(law: TracedLaw) -> Array:
    if law.states("pdf"):
        return law.masked(_inside(law, "pdf"), law.in_support(), 0.0)
    return law.xp.exp(_logarithm(law))


def _by_logarithms(law: TracedLaw, name: str, cotangent: Array, score: Array) -> Array:
    """``cotangent * pdf * score``, even where a factor overflows or underflows."""
    xp, log_score = law.xp, law.xp.log(law.xp.abs(score))
    if fraction := law.stated("_score_fraction").get(name):
        top, bottom = fraction()
        fits = xp.isfinite(score) | (bottom == 0)
        log_score = xp.where(fits, log_score, xp.log(xp.abs(top)) - xp.log(bottom))
    size = xp.exp((_logarithm(law) + log_score) + xp.log(xp.abs(cotangent)))
    return xp.where(score == 0, 0.0, size * xp.sign(score) * xp.sign(cotangent))


def _slope_at_zero(law: TracedLaw, name: str) -> Array:
    """The density's derivative where the density is 0, which no score can give."""
    stated = law.stated("_edge_gradient", **law.constants).get(name, lambda: 0.0)()
    if law.kind._is_discrete:
        return stated
    # Nothing states the second derivatives that involve x on such an edge.
    moving = reduce(add, law.parameters, law.x) if name == "x" else law.x
    inside = stated + ZERO_OF_UNDEFINED_SLOPE(law.xp.row_sum(moving) if law.kind._cores else moving)
    return law.xp.where(law.in_support(), inside, 0.0 if name == "x" else stated)


def _pdf_gradient(law: TracedLaw, name: str, cotangent: Array) -> Array:
    """A point whose cotangent is 0 adds 0, even if it is NaN."""
    xp, logarithm = law.xp, _logarithm(law)
    score = _score(law, name) if law.kind._cores else law.derivative("logpdf", name)
    weight = cotangent * xp.exp(logarithm)
    is_usual = is_regular(xp, xp.exp(logarithm)) & is_regular(xp, xp.abs(weight))
    is_usual &= xp.isfinite(score)
    rare = xp.where(logarithm < _NEGLIGIBLE, 0.0, _by_logarithms(law, name, cotangent, score))
    at_zero = times_weight(cotangent, lift(_slope_at_zero(law, name)))
    rare = xp.where(logarithm == -math.inf, at_zero, rare)
    if law.states("_edge_ratio") and _is_real(law, name):
        is_usual &= ~is_on_edge(law)
        rare = xp.where(is_on_edge(law), cotangent * law.slope(edge_mass, name), rare)
    return patched(xp, weight * score, ~is_usual, xp.where(cotangent == 0, 0.0, rare))


def _pdf_gradients(law: TracedLaw, cotangent: Array = 1.0) -> Partials:
    weight = lift(cotangent)
    return {name: partial(_pdf_gradient, law, name, weight) for name in ("x", *law.kind.domains)}


def density_formula(kind: Any, method: str) -> Formula:
    """The formula of "logpdf" or "pdf". The law may be one of rows."""

    def weighted(xp: Namespace, inputs: Inputs, cotangent: Array) -> Partials:
        law, gradient = TracedLaw(kind, xp, inputs), _logpdf_gradient if is_log else _pdf_gradient
        return {name: partial(gradient, law, name, cotangent) for name in ("x", *kind.domains)}

    is_log = method == "logpdf"
    return formula_of(
        kind,
        method,
        "x",
        _logpdf if is_log else _pdf,
        _scores if is_log else _pdf_gradients,
        weighted=weighted,
        has_slopes=method == "logpdf",
        kernel=kind._kernels.get(method, ""),
        has_request=kind._has_request,
        constants=kind._constants,
        cores=kind._cores,
    )
