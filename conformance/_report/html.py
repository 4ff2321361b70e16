"""The report as one page, which loads nothing and runs nothing."""

from .markup import Markup, element
from .model import (
    Cell,
    Report,
    Result,
    describe_target,
    failures,
    grid,
    rerun_command,
    skips,
    title,
)
from .plot import plot

_HEAD = Markup("""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.2rem; margin-top: 2rem; } h3 { font-size: 1rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; overflow-wrap: normal; }
th, td { border: 1px solid #d0d7de; padding: 2px 8px; text-align: left; }
thead th { background: #f6f8fa; }
tbody th { font-weight: 500; }
.passed { background: #dcf5e3; } .failed { background: #ffdcd9; }
.skipped { background: #f0f1f3; color: #57606a; }
.fallback { background: #fff3cd; }
.verdict { padding: .6rem 1rem; font-weight: 600; border-radius: 6px; }
td a { color: #a3120a; font-weight: 600; }
pre { background: #f6f8fa; padding: .6rem .8rem; white-space: pre-wrap; font-size: 13px; }
section { border-top: 1px solid #d0d7de; margin-top: 1.5rem; }
svg { max-width: 860px; font-size: 12px; display: block; }
.usual { fill: #8fb4dc; } .suspect { fill: #d1453b; } .due { fill: #1c2128; }
.rule { fill: #e3e7eb; }
</style>""")


def _anchor(operation: str, dtype: str) -> str:
    return f"{operation}-{dtype}"


def _cell(report: Report, operation: str, dtype: str, cell: Cell | None) -> Markup:
    if cell is None:
        return element("td")
    served = " + ".join(cell.served)
    if cell.outcome == "failed":
        link = element("a", f"\u2717 {served}", href=f"#{_anchor(operation, dtype)}")
        return element("td", link, class_="failed", title=cell.tally)
    if cell.outcome == "skipped":
        return element("td", "skipped", class_="skipped", title=cell.tally)
    is_asked = report["backend"] is None or report["backend"] in cell.served
    kind = "passed" if is_asked else "fallback"
    return element("td", f"\u2713\xa0{served}", class_=kind, title=cell.tally)


def _table(report: Report) -> Markup:
    dtypes, rows = grid(report["results"])
    head = element("tr", *(element("th", name) for name in ("operation", *dtypes)))
    body = [
        element(
            "tr",
            element("th", operation, scope="row"),
            *(_cell(report, operation, dtype, row.get(dtype)) for dtype in dtypes),
        )
        for operation, row in rows.items()
    ]
    table = element("table", element("thead", head), element("tbody", *body))
    return element("div", table, class_="scroll")


def _failure(report: Report, result: Result, anchors: set[str]) -> Markup:
    parts = [element("h3", title(result)), element("pre", result["message"])]
    if "histogram" in result:
        parts.append(plot(result["histogram"]))
    ways = element("pre", result["script"]), element("pre", rerun_command(report, result))
    parts.append(element("details", element("summary", "Reproduce"), *ways))
    anchor = _anchor(result["operation"], result["dtype"])
    first = {} if anchor in anchors else {"id": anchor}
    anchors.add(anchor)
    return element("section", *parts, **first)


def _list(heading: str, items: list[str]) -> list[Markup]:
    listed = element("ul", *(element("li", item) for item in items))
    return [element("h2", heading), listed] if items else []


def page(report: Report) -> str:
    target = describe_target(report["library"], report["device"], report["backend"])
    name, outcome = f"aapi_random conformance: {target}", "passed" if report["passed"] else "failed"
    verdict = "; ".join([Cell.of(report["results"]).tally, *report["problems"]])
    facts = (
        f"aapi_random {report['aapi_random']}, {report['level']} level, seed {report['seed']}, "
        f"{report['draws']:,} draws a fit, {report['seconds']} s. The chance of a false alarm is "
        f"at most {report['false_alarm_rate']:.1e}."
    )
    legend = "Each cell names the backends that served it."
    if report["backend"] is not None:
        legend += f" Yellow cells passed without {report['backend']}."
    backends = [f"{name}: {line}" for name, line in report["backends_loaded"].items()]
    backends += [
        f"{name} is not available: {why}" for name, why in report["backends_failed"].items()
    ]
    anchors: set[str] = set()
    failed = [_failure(report, result, anchors) for result in failures(report)]
    body = element(
        "body",
        element("h1", name),
        element("p", f"{outcome.capitalize()}: {verdict}", class_=f"verdict {outcome}"),
        element("p", facts, " ", legend),
        _table(report),
        *_list("Skips", [f"{count} skipped: {reason}" for reason, count in skips(report)]),
        *([element("h2", "Failures"), *failed] if failed else []),
        *_list("Backends", backends),
    )
    head = element("head", _HEAD, element("title", name))
    return f"<!doctype html>\n{element('html', head, body, lang='en')}\n"
