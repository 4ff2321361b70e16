"""The report as text."""

from collections.abc import Sequence
from textwrap import indent

from .._settings import Settings
from .model import Cell, Report, Result, describe_target, failures, rerun_command, skips, title

# Later failures get a line each.
_IN_FULL = 5


def heading(settings: Settings, checks: int) -> str:
    target = settings.target
    name = describe_target(target.library, target.device, target.backend)
    level = "thorough" if settings.is_thorough else "quick"
    backends = indent(str(target.backends), "  ")
    return f"{name}: {checks} checks, {level} level, seed {settings.seed}\n{backends}\n"


def progress_line(results: Sequence[Result], done: float) -> str:
    """One operation's results, and the share of the run that is done."""
    cell = Cell.of(results)
    served = " + ".join(cell.served) or "-"
    return f"[{done:4.0%}] {results[0]['operation']:34} {served:16} {cell.tally}"


def summary(report: Report) -> str:
    lines = []
    for i, result in enumerate(failures(report)):
        if i < _IN_FULL:
            lines += ["", f"FAILED {title(result)}", indent(result["message"], "  ")]
            lines += ["  The calls:", indent(result["script"], "    ")]
            lines += ["  This check alone:", f"    {rerun_command(report, result)}", ""]
        else:
            lines.append(f"FAILED {title(result)}: {result['message'].rpartition(chr(10))[2]}")
    lines.append("")
    lines += [f"{count} skipped: {reason}" for reason, count in skips(report)]
    lines += [f"FAILED: {problem}" for problem in report["problems"]]
    lines.append(f"The chance of a false alarm is at most {report['false_alarm_rate']:.1e}.")
    verdict = "PASSED" if report["passed"] else "FAILED"
    lines.append(f"{verdict}: {Cell.of(report['results']).tally} in {report['seconds']} s")
    return "\n".join(lines)
