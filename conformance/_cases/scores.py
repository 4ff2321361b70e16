"""The stored reference values, their tolerances, and the cases of logsumexp."""

import json
from functools import cache
from typing import Any, NamedTuple

from .._data import read_lines
from .._formats import FLOATS, FORMATS

# Errors are relative to the larger of 1 and the value, or for a gradient the size of its terms.
DENSITY_TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2.0**-10, "bfloat16": 2.0**-7}
TAIL_GRADIENT_TOLERANCES = DENSITY_TOLERANCES | {"float64": 1e-10}
DERIVED_TOLERANCES = DENSITY_TOLERANCES | {"float64": 1e-10, "float32": 1e-4}
LOGSUMEXP_TOLERANCES = DENSITY_TOLERANCES | {"float64": 1e-14, "float32": 2e-6}


class ReductionCase(NamedTuple):
    name: str
    dtypes: tuple[str, ...] = FLOATS


LOGSUMEXP, LOGSUMEXP_VJP = ReductionCase("logsumexp"), ReductionCase("logsumexp_vjp")


@cache
def _rows() -> list[tuple[str, str, str]]:
    return [line.partition(" ") for line in read_lines("reference_values.txt")]


@cache
def stored_values(operation: str, dtype: str) -> list[dict[str, Any]]:
    """An operation's reference values, at those of its points that a dtype holds exactly."""
    records = [json.loads(record) for name, _, record in _rows() if name == operation]
    holds = FORMATS[dtype].holds
    return [
        r for r in records if all(map(holds, [*r["inputs"].values(), *r.get("other", {}).values()]))
    ]
