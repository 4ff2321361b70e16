"""The cases of the densities and of logsumexp. Their interior points are in the stored values."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from math import inf, log
from typing import Any, NamedTuple

from .._data import read_lines
from .._formats import FLOATS, FORMATS

# Errors are relative to the larger of 1 and the value, or for a gradient the size of its terms.
DENSITY_TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2.0**-10, "bfloat16": 2.0**-7}
LOGSUMEXP_TOLERANCES = DENSITY_TOLERANCES | {"float64": 1e-14, "float32": 2e-6}


class DensityCase(NamedTuple):
    """How to check one distribution.

    Attributes:
        parameters: Each parameter's name, with a value that it must refuse.
        edges: ``(*parameters, x, logpdf)`` at the edges of the support.
        outside: ``(*parameters, x)`` outside the support.
    """

    name: str
    parameters: Mapping[str, Any]
    edges: Sequence[tuple[Any, ...]]
    outside: Sequence[tuple[Any, ...]]
    dtypes: tuple[str, ...] = FLOATS


DENSITIES = [
    DensityCase(
        "stats.Uniform",
        {"low": 99.0, "high": -99.0},
        [(1, 5, 1, -log(4)), (1, 5, 5, -log(4))],
        [(1, 5, 0.5), (1, 5, 6), (1, 5, inf)],
    ),
    DensityCase("stats.Normal", {"loc": inf, "scale": 0.0}, [(0, 1, inf, -inf)], [(0, 1, -inf)]),
    DensityCase(
        "stats.Gamma",
        {"shape": 0.0, "scale": -1.0},
        [(0.5, 4, 0, inf), (1, 4, 0, -log(4)), (3, 4, 0, -inf)],
        [(2, 1, -1), (0.5, 1, -0.25), (2, 1, inf)],
    ),
    DensityCase("stats.Exponential", {"scale": 0.0}, [(4, 0, -log(4))], [(4, -1), (4, inf)]),
    DensityCase(
        "stats.Poisson",
        {"lam": -1.0},
        [(0, 0, 0), (0, 1, -inf), (3, 0, -3)],
        [(3, -1), (3, 1.5), (3, inf)],
    ),
    DensityCase(
        "stats.NegativeBinomial",
        {"n": 0.0, "p": 1.5},
        [(2, 1, 0, 0), (2, 1, 3, -inf), (2, 0.5, 0, -log(4))],
        [(2, 0.5, -1), (2, 0.5, 0.5)],
    ),
    DensityCase(
        "stats.GeneralizedNegativeBinomial",
        {"mu": -1.0, "alpha": -1.0},
        [(0, 0.5, 0, 0), (0, 0.5, 2, -inf), (3, 0, 1, log(3) - 3)],
        [(3, 0.5, -1), (3, 0, 2.5)],
    ),
    DensityCase(
        "stats.Dirichlet",
        {"alpha": [1.0, -1.0, 1.0]},
        [([1, 2, 3], [0, 0.25, 0.75], 2.1326860561986482), ([2, 2, 3], [0, 0.25, 0.75], -inf)],
        [([1, 2, 3], [0.5, 0.25, 0.5]), ([1, 2, 3], [-0.25, 0.5, 0.75])],
    ),
    DensityCase(
        "stats.Beta",
        {"a": 0.0, "b": -1.0},
        [(1, 3, 0, log(3)), (0.5, 3, 0, inf), (2, 3, 1, -inf), (2, 1, 1, log(2))],
        [(2, 3, -0.25), (2, 3, 1.5)],
    ),
    DensityCase(
        "stats.Binomial",
        {"n": -1.0, "p": 1.5},
        [(5, 0, 0, 0), (5, 1, 5, 0), (5, 1, 4, -inf), (0, 0.5, 0, 0), (2, 0.5, 2, -log(4))],
        [(5, 0.5, 6), (5, 0.5, -1), (5, 0.5, 2.5)],
    ),
]


class ReductionCase(NamedTuple):
    name: str
    dtypes: tuple[str, ...] = FLOATS


LOGSUMEXP, LOGSUMEXP_VJP = ReductionCase("logsumexp"), ReductionCase("logsumexp_vjp")


@cache
def stored_values(operation: str, dtype: str) -> list[dict[str, Any]]:
    """An operation's reference values, at those of its points that a dtype holds exactly."""
    rows = (line.partition(" ") for line in read_lines("reference_values.txt"))
    records = [json.loads(record) for name, _, record in rows if name == operation]
    return [r for r in records if all(map(FORMATS[dtype].holds, r["inputs"].values()))]
