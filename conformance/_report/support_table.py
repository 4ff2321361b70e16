"""Prints the documentation's support table from JSON reports.

python -m aapi_random.conformance._report.support_table "NumPy=numpy.json" torch.json ...
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from .model import VERSION, Cell, Report, describe_target, grid, skips

_INTRODUCTION = """\
# Support

These tables are made from the reports of the [conformance suite](conformance.md#the-support-table).
"""
_LEGEND = """\
A cell names the backends that served the operation, in the dtypes that the run covered. A dash
means that the run left the operation out.
"""


def _text(text: str) -> str:
    """Text that can break neither out of a table's cell nor into markup."""
    return "".join(f"&#{ord(c)};" if c in "|[]`*\\\n" else escape(c, quote=False) for c in text)


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _served(row: Mapping[str, Cell]) -> str:
    if failed := [dtype for dtype, cell in row.items() if cell.outcome == "failed"]:
        return f"**fails** in {', '.join(failed)}"
    passed = {dtype: cell for dtype, cell in row.items() if cell.outcome == "passed"}
    ways: dict[str, list[str]] = {}
    for dtype, cell in passed.items():
        ways.setdefault(_text(" + ".join(cell.served)), []).append(dtype)
    if len(ways) > 1:
        return "; ".join(f"{way} ({', '.join(dtypes)})" for way, dtypes in ways.items())
    return next(iter(ways), "skipped" if row else "-")


def _run(name: str, report: Report) -> list[str]:
    ran = [result for result in report["results"] if result["outcome"] != "skipped"]
    outcome = "; ".join([Cell.of(report["results"]).tally, *report["problems"]])
    reasons = "; ".join(reason for reason, _ in skips(report))
    return [_text(x) for x in (name, report["level"], outcome, ", ".join(grid(ran)[0]), reasons)]


def markdown(reports: Mapping[str, Report]) -> str:
    """The page, with a column for each named report."""
    grids = [grid(report["results"])[1] for report in reports.values()]
    operations = dict.fromkeys(operation for rows in grids for operation in rows)
    served = [
        [f"`{name}`", *(_served(rows.get(name, {})) for rows in grids)] for name in operations
    ]
    runs = [_run(name, report) for name, report in reports.items()]
    parts = [
        _INTRODUCTION,
        "## Runs\n",
        _table(["target", "level", "checks", "dtypes", "reasons for skips"], runs),
        "## Operations\n",
        _LEGEND,
        _table(["operation", *map(_text, reports)], served),
    ]
    return "\n".join(parts)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Print the support table as Markdown.")
    parser.add_argument("reports", nargs="+", metavar="[TITLE=]FILE", help="a JSON report")
    reports: dict[str, Report] = {}
    for argument in parser.parse_args(argv).reports:
        name, _, path = argument.rpartition("=")
        try:
            report = json.loads(Path(path).read_text("utf-8"))
        except (OSError, ValueError) as error:
            parser.error(f"cannot read {path}: {error}")
        if not isinstance(report, dict) or report.get("version") != VERSION:
            parser.error(f"{path} is not a report of version {VERSION}")
        name = name or describe_target(report["library"], report["device"], report["backend"])
        if name in reports:
            parser.error(f"two reports are of {name}: give each a title")
        reports[name] = report  # type: ignore[assignment]
    print(markdown(reports), end="")


if __name__ == "__main__":
    main()
