"""The formulas of a law that is made of other laws, over one flat list of all their parameters.

A template, such as that of truncation, makes a class for each choice of parts. The class's label,
such as "truncated(mixture(normal, gamma))", is enough for another process to make it again.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any, ClassVar, TypeAlias

from ..._arrays import Array, Namespace
from ..._engine.rules import NOT_NAN, Relation
from ..._formulas import lift, patched
from . import derived_moments
from .derived_density import Density
from .hooks import Hooks
from .registry import LAWS, TEMPLATES
from .traced_law import TracedLaw, states

# The ends of an interval that holds both of them, or None for the whole line.
Window: TypeAlias = tuple[Array, Array] | None
# Laws that are easy to integrate, each with the logarithm of its weight in a whole.
Pieces: TypeAlias = list[tuple[Array, TracedLaw]]


class Composite(Hooks):
    """A template. Its ``domains`` are those of its own parameters, which follow those of its parts.

    Attributes:
        _head: What its labels begin with.
        _class_name: What messages call its laws, if that is not the template's name.
        _adds_atoms: Whether it gives points of a continuous law a probability of their own.
    """

    _head: ClassVar[str]
    _template: ClassVar[Any]
    _class_name: ClassVar[str] = ""
    _adds_atoms: ClassVar[bool] = False
    _variants: ClassVar[list[Any]]
    _derives, domains = True, {}

    def __init_subclass__(cls) -> None:
        if "_head" in vars(cls):
            TEMPLATES[cls._head] = cls._template = cls

    @classmethod
    def _of(cls, label: str, parts: Sequence[Any]) -> Any:
        """The class of this template's law for the classes of its parts."""
        kind: Any = type(
            cls._class_name or cls.__name__.strip("_"), (cls,), {"_label": label, "_made_of": parts}
        )
        kind._name, kind._variants = kind.__name__.lower(), [kind]
        kind._is_discrete = parts[0]._is_discrete
        kind._landmarks = sum(part._landmarks for part in parts)
        kind.domains, kind._relations = {}, []
        for i, part in enumerate(parts):
            prefix = f"components.{i}." if len(parts) > 1 else "base."
            kind.domains |= {prefix + name: rule for name, rule in part.domains.items()}
            kind._relations += [_with_prefix(prefix, rule) for rule in part._relations]
        has_atoms = cls._adds_atoms or any(states(part, "_atoms") for part in parts)
        if kind._is_discrete or not has_atoms:
            kind._atoms_formula = None
        kind._complete()
        return kind

    @classmethod
    def _complete(cls) -> None:
        """Add the template's own parameters and rules to a new class."""
        cls.domains = {**cls.domains, **cls._template.domains}

    @classmethod
    def _split(cls, xp: Namespace, parameters: Sequence[Array]) -> list[Any]:
        """Each part as a law, and then the template's own parameters."""
        rest = iter(parameters)
        parts = [TracedLaw.of(own, xp, islice(rest, len(own.domains))) for own in cls._made_of]
        return [*(part.checked() for part in parts), *map(lift, rest)]

    @classmethod
    def _may_miss(cls, method: str) -> bool:  # type: ignore[override]
        if method.endswith("_vjp") or method in ("least", "greatest"):
            return False
        if method.endswith(("df", "sf")) and not method.startswith("i"):
            return any(part._may_miss("logcdf") for part in cls._made_of)
        return super()._may_miss(method) or any(part._may_miss(method) for part in cls._made_of)

    @classmethod
    def _pieces_formula(cls, xp: Namespace, window: Window, *parameters: Array) -> Pieces:
        """The law within a window. A whole law's weights sum to 1."""
        raise NotImplementedError

    @classmethod
    def _expectation_formula(
        cls, xp: Namespace, weight: Any, extras: Sequence[Array], *parameters: Array
    ) -> Array:
        found = cls._pieces_formula(xp, None, *parameters)
        top = xp.stop_gradient(reduce(xp.maximum, (log_weight for log_weight, _ in found)))
        terms, total = 0.0, 0.0
        for log_weight, piece in found:
            share = xp.exp(log_weight - top)
            mean = derived_moments.expectation(piece, weight, extras)
            terms, total = terms + xp.where(share == 0, 0.0, share * mean), total + share
        return terms / total


def _with_prefix(prefix: str, rule: Relation) -> Relation:
    return replace(rule, hardest={prefix + name: pick for name, pick in rule.hardest.items()})


def composed(head: str, part: TracedLaw, *own: Array) -> TracedLaw:
    """A template's law of one part, with the template's own parameters."""
    return TracedLaw.of(LAWS[f"{head}({part.kind._label})"], part.xp, [*part.parameters, *own])


def log_between(law: TracedLaw, x: Array) -> Array:
    """``logpdf(x)``, continued between counts, since a long sum is taken as an integral."""
    found, (least, greatest) = law.evaluate("logpdf", x), law.support()
    if not law.kind._is_discrete:
        return found
    is_between = (law.xp.floor(x) != x) & (least < x) & (x < greatest)
    return patched(law.xp, found, is_between, Density(law.xp, law.kind, law.parameters).log(x))


def has_pieces(kind: Any) -> bool:
    """Whether a law has a mixture or an atom inside."""
    parts = kind._made_of
    return len(parts) > 1 or getattr(kind, "_adds_atoms", False) or any(map(has_pieces, parts))


def pieces(law: TracedLaw, window: Window) -> Pieces:
    """A law within a window, as points and as laws with no mixture or atom inside."""
    if law.states("_pieces"):
        return law.call("_pieces", window)  # type: ignore[no-any-return]
    if window is None:
        return [(lift(0.0), law)]
    return cut(law, window)


def cut(law: TracedLaw, window: tuple[Array, Array]) -> Pieces:
    """A law within a window, as one piece."""
    piece = composed("truncated", law, *window)
    return [(piece.call("_log_mass"), piece)]


class Atom(Hooks):
    """The law of one point, as a part of a law that is otherwise continuous."""

    _name = _label = "atom"
    domains, _derives, _landmarks = {"at": NOT_NAN}, True, 1

    @staticmethod
    def support_formula(xp: Namespace, at: Array) -> tuple[Array, Array]:
        return at, at

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, at: Array) -> Array:
        return 0.0

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, at: Array, upper: bool, log: bool) -> Array:
        return math.nan  # No x lies between the ends of the support.

    @staticmethod
    def _atoms_formula(xp: Namespace, at: Array) -> list[Array]:
        return [at]

    @classmethod
    def _pieces_formula(cls, xp: Namespace, window: Window, at: Array) -> Pieces:
        is_inside = True if window is None else (window[0] <= at) & (at <= window[1])
        return [(xp.where(is_inside, 0.0, -math.inf), TracedLaw.of(cls, xp, [at]))]

    @staticmethod
    def _expectation_formula(xp: Namespace, weight: Any, extras: Any, at: Array) -> Array:
        return derived_moments.at_atom(xp, at, weight, extras)

    mean_formula = staticmethod(lambda xp, at: at)
    _landmark_formula = staticmethod(lambda xp, k, at: at)
    var_formula = skewness_formula = kurtosis_formula = staticmethod(lambda xp, at: 0.0)


class _Count(Atom):
    _name = _label = "count"
    _is_discrete, _atoms_formula = True, None  # type: ignore[assignment]


LAWS.update(atom=Atom, count=_Count)


def point_of(law: TracedLaw, at: Array) -> TracedLaw:
    """The law of one point, which can stand beside this law in a mixture."""
    return TracedLaw.of(_Count if law.kind._is_discrete else Atom, law.xp, [at])
