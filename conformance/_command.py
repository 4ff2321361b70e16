"""The command line."""

import argparse
import difflib
import shlex
import time
import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import aapi_random as ar

from ._formats import DTYPES
from ._settings import Settings
from ._target import Target

# By level: for kernels, and for the slower generic path.
_DRAWS = {"quick": (2**17, 2**14), "thorough": (2**21, 2**18)}
_FEWEST_DRAWS, _MOST_DRAWS = 2**12, 2**24


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m aapi_random.conformance",
        description="Check that an array library or a kernel plugin draws the right numbers.",
        epilog="The exit status is 0 if the run passes, 1 if it fails, and 2 for bad arguments.",
    )
    add = parser.add_argument
    add("--xp", metavar="MODULE", help="an Array API namespace, such as torch (default: numpy)")
    add("--device", help="cpu, cuda, sycl, or one of the namespace's own devices")
    add("--backend", help="the backend to ask first: cpu, cuda, sycl, generic or a plugin's name")
    add("--level", choices=list(_DRAWS), default="quick", help="(default: quick)")
    add("--seed", type=int, default=0, help="for all but the known answers (default: 0)")
    names = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    add("--operations", **names, help="only these, such as gamma or 'stats.*'")  # type: ignore[arg-type]
    add("--dtypes", **names, help="only these, such as float32 int64")  # type: ignore[arg-type]
    add("--checks", **names, help="only these, such as stream or distribution.fit")  # type: ignore[arg-type]
    add("--exclude", **names, help="not these, such as 'stats.*/float32/tails.*'")  # type: ignore[arg-type]
    add("--draws", type=int, metavar="N", help="the sample size of a fit (default: by level)")
    add("--no-known-answers", action="store_true", help="leave out the stored draws")
    add("-x", "--exitfirst", action="store_true", help="stop at the first failure")
    add(
        "--report",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="write a .html or a .json report; may be repeated",
    )
    return parser


def _choose(kind: str, wanted: Sequence[str] | None, available: Sequence[str]) -> tuple[str, ...]:
    """The names that match. ``wanted`` may hold wildcards, and lists joined by commas."""
    patterns = [part for text in wanted or ["*"] for part in text.split(",") if part]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in available):
            close = difflib.get_close_matches(pattern, available, 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise ValueError(f"unknown {kind} {pattern!r}.{hint} Available: {', '.join(available)}")
    return tuple(name for name in available if any(fnmatchcase(name, p) for p in patterns))


def _settings(options: argparse.Namespace) -> Settings:
    if options.seed < 0:
        raise ValueError(f"--seed must not be negative, got {options.seed}")
    if options.draws is not None and not _FEWEST_DRAWS <= options.draws <= _MOST_DRAWS:
        raise ValueError(f"--draws must be from {_FEWEST_DRAWS} to {_MOST_DRAWS}")
    for path in options.report:
        if path.suffix not in (".html", ".json"):
            raise ValueError(f"--report must end in .html or .json, got {path}")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"--report {path} must name a file in a folder that exists")
    with warnings.catch_warnings():
        # The report lists the backends that did not load.
        warnings.filterwarnings("ignore", "the aapi_random backend .* did not load")
        ar.backend_info()
    target = Target(options.xp, options.device, options.backend)
    return Settings(
        target,
        _choose("operation", options.operations, ar.operations()),
        _choose("dtype", options.dtypes, DTYPES),
        options.level == "thorough",
        options.seed,
        options.draws or _DRAWS[options.level][target.is_generic],
        not options.no_known_answers,
    )


def _rerun_command(options: argparse.Namespace) -> str:
    """The command with the same target and draws, to which a choice of checks can be added."""
    words = ["python", "-m", "aapi_random.conformance"]
    defaults = _parser().parse_args([])
    for name in "xp", "device", "backend", "level", "seed", "draws":
        if (value := getattr(options, name)) != getattr(defaults, name):
            words += [f"--{name}", str(value)]
    return shlex.join(words)


def main(argv: Sequence[str]) -> int:
    """Run the suite, and return the exit status."""
    started = time.perf_counter()
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        settings = _settings(options)
    except Exception as error:  # Each library has errors of its own for a device that it lacks.
        parser.exit(2, f"error: {error}\n")

    # These take seconds to import, which a bad argument should not wait for.
    from . import _checks, _report, _runner
    from ._report import terminal

    try:
        checks = _checks.select(list(_checks.plan(settings)), options.checks)
        checks = _checks.without(checks, options.exclude or [])
    except ValueError as error:
        parser.exit(2, f"error: {error}\n")
    print(terminal.heading(settings, len(checks)), flush=True)
    results = _runner.run(checks, settings, options.exitfirst)
    seconds = time.perf_counter() - started
    report = _report.make(settings, results, len(checks), _rerun_command(options), seconds)
    print(terminal.summary(report))
    for path in options.report:
        _report.write(report, path)
    return 0 if report["passed"] else 1
