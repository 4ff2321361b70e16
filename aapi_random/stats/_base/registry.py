"""Every law by its label, which is how a compiled program or another process names it.

A user's law is labelled "<module.Class number>". The number is new for each definition, so the
objects of a class that has been defined again keep their own formulas.
"""

import re
import uuid
from typing import Any

from ..._engine.operation import BUILDERS, OWNERS, Operation
from ..._libraries import add_container

LAWS: dict[str, Any] = {}


class _Registration:
    """An attribute that registers its class again in a process that gets the class by value."""

    def __init__(self, law: type, label: str) -> None:
        self._arguments = law, label
        if label not in LAWS:
            LAWS[label] = OWNERS[label] = law
            add_container(law)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Registration, self._arguments


def register_users_law(law: Any) -> None:
    law._name = f"{law.__module__}.{law.__name__}"
    law._label = f"<{law._name} {uuid.uuid4().hex[:12]}>"
    law._law, law._variants, law._registration = law, [law], _Registration(law, law._label)


def _law_labelled(label: str) -> Any:
    """A process that has imported a user's class knows it under another number."""
    if label in LAWS or not label.startswith("<"):
        return LAWS.get(label)
    name = label.rpartition(" ")[0]
    for own in reversed([*LAWS]):
        if own.rpartition(" ")[0] == name:
            return LAWS[own]
    raise LookupError(f"this program uses the class {name[1:]}, so define or import that first")


def _formula_labelled(label: str) -> Any:
    if derivative := re.fullmatch("d (.*) / d (.*)", label):
        formula = _formula_labelled(derivative[1])
        return formula and formula.derivative(derivative[2])
    if not (parts := re.fullmatch(r"(<.*?>|\w+)\.(.*)", label)):
        return None
    law, method = _law_labelled(parts[1]), parts[2]
    if law and method.startswith("kl from "):
        return law._divergence_from(_law_labelled(method.removeprefix("kl from ")))
    return law and law._formula({"log_density": "logpdf", "density": "pdf"}.get(method, method))


def _operation_labelled(label: str) -> Operation | None:
    name, _, method = label.rpartition(".")
    if re.fullmatch(r"\w+", method) and re.fullmatch(r"<.*?>|\w+", name):
        law = _law_labelled(name)
        if "density" not in method:
            return law and law._operation(method)  # type: ignore[no-any-return]
    formula = _formula_labelled(label.removesuffix("_vjp"))
    operation = formula and formula.operation
    return operation and (operation.derivative if label.endswith("_vjp") else operation)  # type: ignore[no-any-return]


BUILDERS.append(_operation_labelled)
