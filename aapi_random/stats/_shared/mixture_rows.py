"""The formulas of a mixture whose weights and components' values lie along rows."""

import math
import re
from functools import cache
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.operation import BUILDERS, Inputs, Operation
from ..._formulas import Formula, Partials, patched
from .._base.registry import LAWS, with_own_labels
from .._base.traced_law import TracedLaw
from .blends import MOMENTS, Blend
from .mixture_quantile import MixtureQuantile


def _row_formula(name: str, method: str, count: int) -> Formula:
    """A method from rows: ``count`` values of each component, and then the weights."""

    def value(xp: Namespace, inputs: Inputs) -> Array:
        *columns, weights = ([x] for x in inputs.values())
        blend = Blend.of(xp, name, weights, is_row=True)
        if method in MOMENTS:
            found = blend.moment(method, *columns)
        elif method in ("least", "greatest"):
            sign = -1.0 if method == "least" else 1.0
            found = 0.0 + sign * blend.greatest([sign * columns[0][0]])
        else:
            found = blend.log_mean(columns[0], method == "log of probabilities")
        return patched(xp, found, ~blend.is_valid(), math.nan)

    # Beside an input named x, the terms of the weights are computed once for all points.
    names = ["x", *(f"column {i}" for i in range(1, count)), name]
    label = f"{method} of a mixture by {name}"
    return Formula(label, dict.fromkeys(names), value, cores=names, is_internal=True)


ROWS = {
    (name, method): _row_formula(name, method, MOMENTS.get(method, 1))
    for name in ("p", "logits")
    for method in (*MOMENTS, "least", "greatest", "log of densities", "log of probabilities")
}


def _shares(xp: Namespace, at: Inputs) -> Array:
    blend = Blend.of(xp, "p", [at["p"]], is_row=True)
    return patched(xp, at["p"] / blend.total, ~blend.is_valid(), math.nan)


def _gradient_of_shares(xp: Namespace, at: Inputs, cotangent: Array) -> Partials:
    """The density of a component without weight may overflow, but leaves the gradient finite."""
    most = float(np.finfo("float32").max) / 2**20
    finite = xp.where(at["p"] == 0, xp.clip(cotangent, -most, most), cotangent)
    return {"p": lambda: (finite - xp.row_sum(finite * _shares(xp, at))) / xp.row_sum(at["p"])}


def _log_shares(xp: Namespace, at: Inputs) -> Array:
    blend = Blend.of(xp, "logits", [at["logits"]], is_row=True)
    return patched(xp, blend.logits[0] - xp.log(blend.total), ~blend.is_valid(), math.nan)


_ROW: dict[str, Any] = {"is_row_valued": True, "is_internal": True}
SHARES = Formula("shares", {"p": None}, _shares, weighted=_gradient_of_shares, cores=["p"], **_ROW)
LOG_SHARES = Formula("log of shares", {"logits": None}, _log_shares, cores=["logits"], **_ROW)
LOG_PRODUCT = Formula(
    "log of a weighted density",
    dict.fromkeys(["x", "log of share"]),
    lambda xp, at: patched(xp, sum(at.values()), at["log of share"] == -math.inf, -math.inf),
    holds_in_float32=True,
    is_internal=True,
)


@cache
def row_quantile(method: str, weights: str, ranks: str, label: str) -> Formula:
    """Of q, the parameters of the law with this label, and the weights. A rank of "1" is a row."""
    kind = LAWS[label]
    names = [f"components.{name}" for name in kind.domains]
    rows = [*(name for name, rank in zip(names, ranks, strict=True) if rank == "1"), weights]

    def value(xp: Namespace, inputs: Inputs) -> Array:
        q, *parameters, own = inputs.values()
        blend = Blend.of(xp, weights, [own], is_row=True)
        return MixtureQuantile(
            [TracedLaw.of(kind, xp, parameters)], blend, method, q
        ).value_with_derivatives()

    name = f"{method} of a mixture by {weights} with ranks {ranks} of {label}"
    return Formula(name, dict.fromkeys(["q", *names, weights]), value, cores=rows, is_internal=True)


def _operation_labelled(label: str) -> Operation | None:
    found = re.fullmatch(
        r"(\w+) of a mixture by (\w+) with ranks (\d*) of (.*?)(_vjp)?", with_own_labels(label)
    )
    if not found:
        return None
    operation = row_quantile(*found.groups()[:4]).operation
    return operation.derivative if found[5] else operation


BUILDERS.append(_operation_labelled)
