"""Every class that has a ``DistributionCase``, with every method that has a closed form."""

import inspect

import numpy as np
import pytest

import aapi_random as ar
from aapi_random._registry import CLASSES
from aapi_random.conformance._cases.distributions import CONTINUOUS, DISTRIBUTIONS, ROWS
from aapi_random.conformance._cases.scores import stored_values
from aapi_random.conformance._checks import matrices

CASES = {case.class_name: case for case in DISTRIBUTIONS}
# The matrix laws and the laws that are made of laws have cases and tests of their own.
MATRIX_LAWS = {case.class_name for case in matrices.CASES}
COMBINATORS = {
    name
    for name in CLASSES
    if {"base", "components"} & inspect.signature(getattr(ar.stats, name)).parameters.keys()
}
TAILS, QUANTILES = ("cdf", "sf", "logcdf", "logsf"), ("ppf", "isf")
MOMENTS = ("mean", "var", "std", "entropy")
SUMMARIES, LOG_QUANTILES = ("mode", "median", "skewness", "kurtosis"), ("ilogcdf", "ilogsf")
# The samplers whose names are not their classes', with the parameters that they take.
SAMPLERS = {
    "Cauchy": ("standard_cauchy", 0),
    "StudentT": ("standard_t", 1),
    "Pareto": ("pareto", 1),
    "Weibull": ("weibull", 1),
}

every_class = pytest.mark.parametrize("name", sorted(CASES))


def classes(cases):
    return pytest.mark.parametrize(
        "name", [c.class_name for c in cases if hasattr(ar.stats, c.class_name)]
    )


def inputs(name):
    """Two ordinary points, with their parameters, levels "q" and another law's parameters."""
    case = CASES[name]
    first, _, second = (record["inputs"] for record in stored_values(case.name, "float64")[:3])
    given = {label: np.array([first[label], second[label]]) for label in first}
    if name in ("Bernoulli", "Categorical"):
        given["x"][1] = 0  # At the greatest point, logsf is -inf.
    if "kl" not in case.lacks:
        divergence = stored_values(f"{case.name}.kl", "float64")[0]
        for label, x in divergence["other"].items():
            is_fixed = label in case.whole or name in ("Uniform", "TruncatedNormal")
            given[f"other {label}"] = given[label] if is_fixed else np.array([x, first[label]])
        if "low" in given:
            given |= {"other low": given["low"] - 1, "other high": given["high"] + 2}
    return given | {"q": np.array([0.3, 0.875])}


def methods(name):
    """The methods that give one array."""
    case = CASES[name]
    pointwise = ("logpdf", "pdf", *(() if case in ROWS else TAILS + QUANTILES))
    return [method for method in (*pointwise, *MOMENTS, "kl") if method not in case.lacks]


def gradient_methods(name):
    tails = ("logcdf_vjp", "logsf_vjp") if CASES[name] in CONTINUOUS else ()
    return ["logpdf_vjp", "pdf_vjp", *tails]


def made(name, given, prefix="", **options):
    parameters = {label: given[prefix + label] for label in CASES[name].parameters}
    return getattr(ar.stats, name)(**parameters, **options)


def apply(name, method, given, distribution=None):
    """A method at the inputs that it takes."""
    bound = getattr(distribution or made(name, given), method)
    if method in (*MOMENTS, *SUMMARIES, "support"):
        return bound()
    if method in LOG_QUANTILES:
        return bound(-2000 * given["q"] ** 6)  # One of the two levels underflows.
    if method == "kl":
        return bound(made(name, given, "other "))
    return bound(given["q" if method in QUANTILES else "x"])


def real_inputs(name, method):
    """The inputs in which a method must have a gradient."""
    case = CASES[name]
    parameters = [label for label in case.parameters if label not in case.whole]
    if method == "kl":
        return [*parameters, *(f"other {label}" for label in parameters)]
    if case.is_count and method in (*QUANTILES, *LOG_QUANTILES, "mode", "median"):
        return []
    if case.is_count or method in MOMENTS + SUMMARIES:
        return parameters
    return [*parameters, "q" if method in QUANTILES + LOG_QUANTILES else "x"]
