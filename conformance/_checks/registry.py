"""Which checks there are, and for which cases and dtypes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .._formats import FLOATS
from .._probe import Probe
from .._settings import Settings

Function = TypeVar("Function", bound=Callable[..., None])
# A case has a `name` and its `dtypes`.
Case: TypeAlias = Any
Dtypes: TypeAlias = Callable[[Case, Settings], Sequence[str]]
Variants: TypeAlias = Callable[[Case, str], Iterable[Any]]

# The operations that `routine` and `sparing` keep for a slow target.
_TYPICAL = {"uniform", "normal", "gamma", "integers", "poisson", "dirichlet"}
_TYPICAL |= {"stats.Normal", "stats.Gamma", "stats.Binomial", "stats.Categorical"}
_SPARING = {"gamma", "dirichlet", "categorical", "multinomial", "permutation", "stats.Gamma"}
_SPARING |= {"stats.Categorical", "stats.Dirichlet", "logsumexp", "logsumexp_vjp"}


class Check(NamedTuple):
    """One test of one operation in one dtype."""

    operation: str
    dtype: str
    name: str
    run: Callable[[Probe], None]

    @property
    def id(self) -> str:
        return f"{self.operation}/{self.dtype}/{self.name}"


def every(case: Case, settings: Settings) -> Sequence[str]:
    """All of a case's dtypes."""
    return tuple(case.dtypes)


def computed(case: Case, settings: Settings) -> Sequence[str]:
    """The dtypes that results are computed in. The others are conversions of these."""
    return ("float64", "float32") if case.dtypes == FLOATS else (settings.target.widest_integer,)


def main(case: Case, settings: Settings) -> Sequence[str]:
    """The computed dtypes at the quick level, and else all."""
    return every(case, settings) if settings.is_thorough else computed(case, settings)


def widest(case: Case, settings: Settings) -> Sequence[str]:
    """The widest of the chosen computed dtypes at the quick level, and else all."""
    if settings.is_thorough:
        return every(case, settings)
    usable = set(settings.dtypes) & set(settings.target.dtypes)
    return [dtype for dtype in computed(case, settings) if dtype in usable][:1]


def routine(dtypes: Dtypes) -> Dtypes:
    """For what the generic path does in one way for all samplers or classes.

    That path is slow, so the quick level tries it with one operation of each kind.
    """

    def choose(case: Case, settings: Settings) -> Sequence[str]:
        is_spared = settings.target.is_generic and not settings.is_thorough
        is_typical = case.name in _TYPICAL or case.name.startswith("multi")
        return () if is_spared and not is_typical else dtypes(case, settings)

    return choose


def sparing(dtypes: Dtypes) -> Dtypes:
    """For checks of many layouts. A brief run tries one operation of each kind, in one dtype."""

    def choose(case: Case, settings: Settings) -> Sequence[str]:
        if not settings.is_brief:
            return dtypes(case, settings)
        is_tried = case.name in _SPARING and not getattr(case, "form", "")
        return widest(case, settings) if is_tried else ()

    return choose


def only(*dtypes: str) -> Dtypes:
    """Just these dtypes."""
    return lambda case, settings: dtypes


class _Entry(NamedTuple):
    function: Callable[..., None]
    case: Case
    dtypes: Dtypes
    variants: Variants | None


_entries: dict[str, list[_Entry]] = defaultdict(list)


def check(
    cases: Iterable[Case], dtypes: Dtypes, variants: Variants | None = None
) -> Callable[[Function], Function]:
    """Register ``function(probe, case)``, or ``function(probe, case, variant)`` for each."""

    def register(function: Function) -> Function:
        for case in cases:
            _entries[case.name].append(_Entry(function, case, dtypes, variants))
        return function

    return register


def has_case(operation: str) -> bool:
    return operation in _entries


def _bind(function: Callable[..., None], *rest: Any) -> Callable[[Probe], None]:
    return lambda probe: function(probe, *rest)


def checks_of(operation: str, settings: Settings) -> Iterator[Check]:
    """One operation's checks, in the chosen dtypes."""
    for function, case, dtypes, variants in _entries[operation]:
        family = function.__module__.rpartition(".")[2]
        if family == "known_answers" and not settings.known_answers:
            continue
        name = f"{family}.{function.__name__}"
        if form := getattr(case, "form", ""):
            name += f"[{form}]"
        for dtype in dtypes(case, settings):
            if dtype not in settings.dtypes:
                continue
            if variants is None:
                yield Check(operation, dtype, name, _bind(function, case))
                continue
            for i, variant in enumerate(variants(case, dtype)):
                yield Check(operation, dtype, f"{name}[{i}]", _bind(function, case, variant))
