"""The report's data, and the summaries that all of its forms share."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from .._formats import DTYPES

VERSION = 1


class Histogram(TypedDict):
    """The counts of a failed fit, bin by bin."""

    labels: list[str]
    observed: list[int]
    expected: list[float]


class Result(TypedDict):
    operation: str
    dtype: str
    check: str
    outcome: str
    served: list[str]
    statistical_tests: int
    seconds: float
    message: NotRequired[str]
    script: NotRequired[str]
    histogram: NotRequired[Histogram]


class Report(TypedDict):
    version: int
    aapi_random: str
    library: str
    device: str | None
    backend: str | None
    backends_loaded: dict[str, str]
    backends_failed: dict[str, str]
    level: str
    seed: int
    draws: int
    command: str
    seconds: float
    false_alarm_rate: float
    passed: bool
    problems: list[str]
    results: list[Result]


class Cell(NamedTuple):
    """Several results in one: the worst outcome, and every backend that served."""

    outcome: str
    served: list[str]
    tally: str

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Cell":
        counts = Counter(result["outcome"] for result in results)
        outcomes = [name for name in ("failed", "passed", "skipped") if counts[name]]
        return cls(
            outcomes[0] if outcomes else "skipped",
            sorted({backend for result in results for backend in result["served"]}),
            ", ".join(f"{counts[name]} {name}" for name in outcomes) or "no checks",
        )


def grid(results: Iterable[Result]) -> tuple[list[str], dict[str, dict[str, Cell]]]:
    """The dtypes that occur, and each operation's cell for each of its dtypes."""
    groups: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        groups[result["operation"]][result["dtype"]].append(result)
    dtypes = [dtype for dtype in DTYPES if any(dtype in row for row in groups.values())]
    return dtypes, {
        operation: {dtype: Cell.of(group) for dtype, group in row.items()}
        for operation, row in groups.items()
    }


def failures(report: Report) -> list[Result]:
    return [result for result in report["results"] if result["outcome"] == "failed"]


def skips(report: Report) -> list[tuple[str, int]]:
    """Each reason for a skip, with its count."""
    skipped = (result for result in report["results"] if result["outcome"] == "skipped")
    return Counter(result["message"] for result in skipped).most_common()


def title(result: Result) -> str:
    return f"{result['operation']} {result['dtype']} {result['check']}"


def rerun_command(report: Report, result: Result) -> str:
    """The command that runs one check alone."""
    choice = ["--operations", result["operation"], "--dtypes", result["dtype"]]
    return f"{report['command']} {shlex.join([*choice, '--checks', result['check']])}"


def describe_target(library: str, device: str | None, backend: str | None) -> str:
    return library + (f" on {device}" if device else "") + (f", {backend}" if backend else "")
