"""The formulas of a mixture whose weights and components' values lie along rows."""

import math
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._formulas import Formula, Partials, patched
from .blends import MOMENTS, Blend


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
