"""The methods that take no point: the support, the moments, ``entropy`` and ``kl``."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._formulas import Formula, Partials, lift, patched
from . import derived_mode, derived_moments
from .traced_law import TracedLaw, formula_of, states

_ENDS = "least", "greatest"
MOMENTS = *_ENDS, "mean", "var", "std", "skewness", "kurtosis", "mode", "median", "entropy"


def _require(kind: Any, method: str, is_stated: bool) -> None:
    """A law with rows offers only its closed forms."""
    if kind._cores and not is_stated:
        raise NotImplementedError(
            f"the {kind._name} distribution has no closed form for its {method}"
        )


def _moment_inside(law: TracedLaw, method: str) -> Array:
    if method in _ENDS:
        return law.support()[_ENDS.index(method)]
    if law.states(method):
        return lift(law.call(method))
    if method == "std":
        return law.xp.sqrt(_moment_inside(law, "var"))
    if method == "var" and law.states("std"):
        return _moment_inside(law, "std") ** 2
    return derived_mode.mode(law) if method == "mode" else getattr(derived_moments, method)(law)


def _moment(law: TracedLaw, method: str) -> Array:
    return patched(law.xp, _moment_inside(law, method), ~law.valid(), law.nan())


def _where_valid(law: TracedLaw, names: Iterable[str], slopes: Any, is_valid: Array) -> Partials:
    pairs = zip(names, slopes, strict=True)
    return {name: partial(patched, law.xp, x, ~is_valid, law.nan()) for name, x in pairs}


def _moment_slopes(law: TracedLaw, method: str) -> Partials:
    if method == "mode" and not law.states("mode"):
        return derived_mode.slopes(law)
    if not law.states(hook := f"_{method}_gradient"):
        return {}
    return _where_valid(law, law.kind.domains, law.call(hook), law.valid())


def moment_formula(kind: Any, method: str) -> Formula:
    """For a law of rows, all but the entropy have a value for each entry of x."""
    _require(kind, method, method in (*_ENDS, "var", "std") or states(kind, method))
    return formula_of(
        kind,
        method,
        "",
        partial(_moment, method=method),
        partial(_moment_slopes, method=method),
        cores=[name for name in kind._cores if name != "x"],
        is_row_valued="x" in kind._cores and method != "entropy",
    )


def _kl_across(law: TracedLaw, other: TracedLaw) -> Array:
    """From closed moments if those are enough and do not cancel, and otherwise as an integral."""
    integral, kind = derived_moments.kl(law, other), law.kind
    has_moments = not (kind._derives or kind._is_discrete or kind._is_circular)
    if not (has_moments and law.states("entropy") and other.states("_cross_entropy")):
        return integral
    if (cross_entropy := other.call("_cross_entropy", law)) is None:
        return integral
    found = cross_entropy - (entropy := law.evaluate("entropy"))
    return patched(law.xp, found, ~(found > 1e-4 * (1 + abs(entropy))), integral)


def divergence_formula(kind: Any, other: Any) -> Formula:
    """The Kullback-Leibler divergence, of the first law's parameters and then the other's."""
    is_stated = other in kind._variants and (states(kind, "kl") or states(kind, "_mixed_kl"))
    for own in kind, other:
        _require(own, "kl", is_stated)

    def laws(xp: Namespace, inputs: Inputs) -> tuple[TracedLaw, TracedLaw]:
        second = {name: inputs[f"other {name}"] for name in other.domains}
        return TracedLaw(kind, xp, inputs).checked(), TracedLaw(other, xp, second)

    def partials(xp: Namespace, inputs: Inputs) -> Partials:
        law, second = laws(xp, inputs)
        if not (is_stated and law.states("_kl_gradient")):
            return {}
        slopes = kind._kl_gradient_formula(xp, other, *inputs.values())
        return _where_valid(law, inputs, slopes, law.valid() & second.valid())

    def kl(xp: Namespace, inputs: Inputs) -> Array:
        law, second = laws(xp, inputs)
        both = *law.parameters, *second.parameters
        if not is_stated:
            found = _kl_across(law, second)
        elif law.states("_mixed_kl"):
            found = kind._mixed_kl_formula(xp, other, *both)
        else:
            found = kind.kl_formula(xp, *both)
        return patched(xp, found, ~(law.valid() & second.valid()), law.nan())

    others = {f"other {name}": name in other._cores for name in other.domains}
    return Formula(
        f"{kind._name}.kl",
        dict.fromkeys([*kind.domains, *others]),
        kl,
        partials,
        label=f"{kind._label}.kl from {other._label}",
        cores=[*(name for name in kind._cores if name != "x"), *filter(others.get, others)],
        holds_in_float32=is_stated and "kl" in kind._float32,
    )
