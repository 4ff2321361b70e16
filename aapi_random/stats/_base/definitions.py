"""Checks the class of a user's law, so that a mistake in it is named before any formula runs."""

import inspect
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from ..._engine.rules import Interval
from .hooks import Hooks

# The public formulas, each with the name of its point if it has one.
FORMULAS = {
    **dict.fromkeys(("logpdf_formula", "pdf_formula", "cdf_formula", "sf_formula"), ("x",)),
    **dict.fromkeys(("logcdf_formula", "logsf_formula"), ("x",)),
    **dict.fromkeys(("ppf_formula", "isf_formula"), ("q",)),
    **dict.fromkeys(("ilogcdf_formula", "ilogsf_formula"), ("log_q",)),
    **dict.fromkeys(("support_formula", "mean_formula", "var_formula", "std_formula"), ()),
    **dict.fromkeys(("mode_formula", "median_formula", "skewness_formula", "kurtosis_formula"), ()),
    **dict.fromkeys(("entropy_formula", "kl_formula"), ()),
}
# These stand beside the parameters, among the arguments or the inputs of the methods.
_RESERVED = ("x", "xp", "key", "cotangent", "validate", "is_float32")
# The gradient of kl has a cotangent and two laws' parameters, and must fit one kernel.
_MOST_PARAMETERS = 7


def check_definition(law: Any) -> None:
    """Raise for what is wrong in a class. It may still lack formulas, as a base of several does."""
    for name in vars(law):
        _check_spelling(law, name)
    if hasattr(law, "domains"):
        _check_domains(law.__name__, law.domains)
        for name in FORMULAS:
            if hasattr(law, name):
                _check_arguments(law, name)


def what_is_missing(law: Any) -> str:
    """Why a class cannot be called, or "" if it is a whole law."""
    if not hasattr(law, "cdf"):
        return "must subclass ar.stats.Continuous or ar.stats.Discrete"
    if not hasattr(law, "domains"):
        return 'needs domains, such as domains = {"a": ar.stats.Interval(0, math.inf)}'
    if not hasattr(law, "support_formula"):
        return f"needs {_spelt_out(law, 'support_formula')}, which gives the two ends of x's range"
    is_default = getattr(law.logpdf_formula, "__module__", None) == Hooks.__module__
    if is_default and not hasattr(law, "pdf_formula"):
        return f"needs {_spelt_out(law, 'logpdf_formula')}, the logarithm of its density"
    return ""


def signature_of(law: Any) -> inspect.Signature:
    kind = inspect.Parameter
    named = [kind(name, kind.POSITIONAL_OR_KEYWORD) for name in law.domains]
    return inspect.Signature([*named, kind("validate", kind.KEYWORD_ONLY, default=True)])


def in_order(law: Any, given: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Any, ...]:
    """The parameters in the order of the domains, from the arguments of a call of the class."""
    rest = list(law.domains)[len(given) :]
    if len(given) > len(law.domains) or sorted(named) != sorted(rest):
        got = ", ".join([f"{len(given)} by position", *(f"{name}=" for name in named)])
        raise TypeError(f"{law.__name__} takes the parameters {', '.join(law.domains)}, got {got}")
    return (*given, *[named[name] for name in rest])


def _check_spelling(law: Any, name: str) -> None:
    if name in FORMULAS or name.startswith("_"):
        return
    close = get_close_matches(name, FORMULAS, 1, 0.7 if name.endswith("_formula") else 0.85)
    if close or name.endswith("_formula"):
        cure = f"Did you mean {close[0]}?" if close else f"They are: {', '.join(FORMULAS)}."
        raise TypeError(
            f"{law.__name__}.{name} is not one of a law's formulas. {cure} "
            "Begin the name of a helper with an underscore"
        )


def _check_domains(owner: str, domains: Any) -> None:
    if not isinstance(domains, Mapping) or not 0 < len(domains) <= _MOST_PARAMETERS:
        raise TypeError(
            f"{owner}.domains must be a dict from the names of 1 to {_MOST_PARAMETERS} parameters "
            f"to their intervals, got {domains!r}"
        )
    for name, domain in domains.items():
        if not (isinstance(name, str) and name.isidentifier()) or name in _RESERVED:
            raise TypeError(
                f"{owner} cannot have a parameter named {name!r}. "
                f"Use any Python name but {', '.join(_RESERVED)}"
            )
        if not isinstance(domain, Interval):
            raise TypeError(
                f"{owner}.domains[{name!r}] must be an ar.stats.Interval(low, high), got {domain!r}"
            )


def _arguments(law: Any, name: str) -> list[str]:
    others = [f"other_{own}" for own in law.domains if name == "kl_formula"]
    return ["xp", *FORMULAS[name], *law.domains, *others]


def _spelt_out(law: Any, name: str) -> str:
    return f"{name}({', '.join(_arguments(law, name))})"


def _check_arguments(law: Any, name: str) -> None:
    """The parameters are passed by position, so their names must be in the order of the domains."""
    formula, wanted = getattr(law, name), _arguments(law, name)
    try:
        signature = inspect.signature(formula)
        bound = signature.bind(*wanted).arguments
    except TypeError:
        got = inspect.signature(formula) if callable(formula) else repr(formula)
    else:
        own = {key: x for key, x in bound.items() if isinstance(x, str) and x in law.domains}
        if all(key == x for key, x in own.items()) and "self" not in bound:
            return
        got = signature
    raise TypeError(
        f"{law.__name__}.{name} must be a static method {_spelt_out(law, name)}, got {got}"
    )
