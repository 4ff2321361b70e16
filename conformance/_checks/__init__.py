"""The checks, and the plan that pairs them with the operations in the library's registry."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from .._probe import Probe
from .._settings import Settings
from . import (  # noqa: F401 (importing a module registers its checks)
    arrangements,
    batches,
    combinators,
    contract,
    densities,
    distribution,
    hard_cases,
    independence,
    inference,
    known_answers,
    layouts,
    logsumexp,
    matrices,
    moments,
    sequences,
    stream,
    summaries,
    tails,
)
from .registry import Check, checks_of, has_case


def _lacks_case(operation: str, probe: Probe) -> None:
    raise AssertionError(f"{operation} is in the registry, but the suite has no case for it")


def plan(settings: Settings) -> Iterator[Check]:
    """Every check of a run, operation by operation."""
    for operation in settings.operations:
        if has_case(operation):
            yield from checks_of(operation, settings)
        else:
            run = partial(_lacks_case, operation)
            yield Check(operation, settings.target.widest_float, "contract.has_case", run)


def _names(check: Check) -> set[str]:
    """What ``--checks`` may call it: "stream", "stream.generator", or that with its variant."""
    return {check.name.partition(".")[0], check.name.partition("[")[0], check.name}


def select(checks: list[Check], wanted: Sequence[str] | None) -> list[Check]:
    """The checks that go by one of the wanted names, or all."""
    if not checks:
        raise ValueError("the chosen operations have no checks in the chosen dtypes")
    if wanted is None:
        return checks
    names = {part for text in wanted for part in text.split(",")}
    if unknown := names.difference(*map(_names, checks)):
        available = ", ".join(sorted({check.name.partition("[")[0] for check in checks}))
        raise ValueError(f"unknown check {min(unknown)!r}. Available: {available}")
    return [check for check in checks if names & _names(check)]


def without(checks: list[Check], patterns: Sequence[str]) -> list[Check]:
    """The checks whose "operation/dtype/check" matches none of the patterns."""
    for pattern in patterns:
        if not any(fnmatchcase(check.id, pattern) for check in checks):
            raise ValueError(f"--exclude {pattern!r} matches no check, such as {checks[0].id}")
    kept = [check for check in checks if not any(fnmatchcase(check.id, p) for p in patterns)]
    if not kept:
        raise ValueError("--exclude leaves no checks")
    return kept
