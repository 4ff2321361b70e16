"""The outcome of a run. docs/conformance.md describes the JSON form."""

import json
from pathlib import Path

import aapi_random as ar

from .._probe import ALARM_RATE
from .._settings import Settings
from .html import page
from .model import VERSION, Report, Result

__all__ = ["Result", "make", "write"]


def _problems(settings: Settings, results: list[Result], planned: int) -> list[str]:
    """What fails a run, other than a failed check."""
    problems = []
    backend = settings.target.backend
    if len(results) < planned:
        problems.append(f"the run stopped after {len(results)} of {planned} checks")
    elif all(result["outcome"] == "skipped" for result in results):
        problems.append("every check was skipped")
    elif backend is not None and not any(backend in result["served"] for result in results):
        problems.append(f"the backend {backend!r} served nothing")
    return problems


def make(
    settings: Settings, results: list[Result], planned: int, command: str, seconds: float
) -> Report:
    target, problems = settings.target, _problems(settings, results, planned)
    return Report(
        version=VERSION,
        aapi_random=ar.__version__,
        library=target.library,
        device=target.device,
        backend=target.backend,
        backends_loaded=target.backends.loaded,
        backends_failed=target.backends.failed,
        level="thorough" if settings.is_thorough else "quick",
        seed=settings.seed,
        draws=settings.draws,
        command=command,
        seconds=round(seconds, 1),
        false_alarm_rate=ALARM_RATE * sum(result["statistical_tests"] for result in results),
        passed=not problems and all(result["outcome"] != "failed" for result in results),
        problems=problems,
        results=results,
    )


def write(report: Report, path: Path) -> None:
    """Write HTML or JSON, by the path's suffix."""
    text = page(report) if path.suffix == ".html" else json.dumps(report, indent=1) + "\n"
    path.write_text(text, "utf-8", errors="replace")
