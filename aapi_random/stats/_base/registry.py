"""Every law by its label, which is how a compiled program or another process names it.

A user's law is labelled "<module.Class number>". The number is new for each definition, so the
objects of a class that has been defined again keep their own formulas.
"""

import re
import uuid
from itertools import accumulate, pairwise
from typing import Any

from ..._engine.operation import BUILDERS, OPERATIONS, OWNERS, Operation
from ..._libraries import add_container
from ..._loading import LOCK, load_all


class _Laws(dict[str, Any]):
    def __missing__(self, label: str) -> Any:
        head, _, inner = label.partition("(")
        if not (inner and head in TEMPLATES):
            load_all()
        if head not in TEMPLATES or not inner:
            return dict(self)[label]
        parts = [self[part.strip()] for part in _split(inner[:-1], ",")]
        with LOCK:
            return self.get(label) or self.setdefault(label, TEMPLATES[head]._of(label, parts))


LAWS = _Laws()
# What makes the classes of laws that are made of laws, by the beginning of their labels.
TEMPLATES: dict[str, Any] = {}


def _split(text: str, separator: str) -> list[str]:
    """The text, cut at each separator that stands outside all brackets."""
    depths = accumulate((own in "(<") - (own in ")>") for own in text)
    cuts = [i for i, depth in enumerate(depths) if text[i] == separator and not depth]
    return [text[start + 1 : stop] for start, stop in pairwise([-1, *cuts, len(text)])]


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


def _own_label(found: re.Match[str]) -> str:
    """A process that has imported a user's class knows it under another number."""
    for label in found[0], *reversed([*LAWS]):
        if label in LAWS and label.startswith(f"<{found[1]} "):
            return label
    raise LookupError(f"this program uses the class {found[1]}, so define or import that first")


def _build(label: str) -> Any:
    """Make the formula or the operation of this label, if it is a law's. Return any formula."""
    if derivative := re.fullmatch("d (.*) / d (.*)", label):
        formula = _build(derivative[1])
        return formula and formula.derivative(derivative[2])
    name = _split(label, ".")[0]
    method, is_composite = label[len(name) + 1 :], name.partition("(")[0] in TEMPLATES
    if name in TEMPLATES and method == "draw":
        return TEMPLATES[name]._of_draws()
    if (law := LAWS[name] if is_composite and name.endswith(")") else LAWS.get(name)) is None:
        return None
    if method.startswith("kl from "):
        return law._divergence_from(LAWS[method.removeprefix("kl from ")])
    if method.startswith(("check", "sample")):
        law._operation(method.split()[0])
        return None
    return law._formula(method)


def with_own_labels(text: str) -> str:
    return re.sub(r"<(\S+) [0-9a-f]{12}>", _own_label, text)


def _operation_labelled(label: str) -> Operation | None:
    label = with_own_labels(label)
    formula = _build(label.removesuffix("_vjp").removesuffix(" with slopes"))
    if formula and label.endswith(" with slopes"):
        formula.operation.with_slopes()
    return OPERATIONS.get(label)


BUILDERS.append(_operation_labelled)
