"""Every law by its label, which is how a compiled program or another process names it."""

import re
from typing import Any

from ..._engine.operation import BUILDERS

LAWS: dict[str, Any] = {}


def _formula_labelled(label: str) -> Any:
    if derivative := re.fullmatch("d (.*) / d (.*)", label):
        formula = _formula_labelled(derivative[1])
        return formula and formula.derivative(derivative[2])
    name, _, method = label.partition(".")
    if name not in LAWS:
        return None
    if method.startswith("kl from "):
        return LAWS[name]._divergence_from(LAWS[method.removeprefix("kl from ")])
    if method in ("check", "logpdf", "pdf"):
        return LAWS[name]._operation(method)
    return LAWS[name]._formula({"log_density": "logpdf", "density": "pdf"}.get(method, method))


BUILDERS.append(lambda label: _formula_labelled(label.removesuffix("_vjp")))
