"""The groups that time the classes in ``stats`` method by method, with their targets."""

import importlib
import math
import re
import statistics
import time
import timeit
import traceback
from typing import NamedTuple

from rows import OURS, figure, markdown


class Group(NamedTuple):
    """A function that yields jobs, its arguments, and the targets for the peer's time over ours."""

    function: str
    arguments: tuple[int, ...]
    least: float
    mean: float | None = None
    # A turn repeats its call for this long. A model's step is timed in a loop, as training runs it.
    turn_seconds: float = 0.002


GROUPS = {
    "scipy_small": Group("beside_scipy.methods", (100,), 3, 8),
    "scipy_bulk": Group("beside_scipy.methods", (30_000,), 1, 5),
    "torch_small": Group("beside_torch.methods", (256,), 1, 2),
    "torch_bulk": Group("beside_torch.methods", (65_536,), 1, 2.5),
    "torch_kl": Group("beside_torch.divergences", (256,), 1, 2),
    "jax_bulk": Group("beside_jax.methods", (65_536,), 0.7, 1.5),
    "training": Group("training.steps", (), 1.2, turn_seconds=0.04),
    "regression": Group("beside_jax.regressions", (), 1),
    "own_law": Group("own_law.methods", (300_000,), 2),
    "five_normals": Group("combinators.five_normals", (), 2),
    "combined_torch_small": Group("combinators.beside_torch", (256,), 1, 2),
    "combined_torch_bulk": Group("combinators.beside_torch", (65_536,), 1, 2.5),
    "combined_jax_bulk": Group("combinators.beside_numpyro", (65_536,), 0.7, 1.5),
    "combined_scipy_small": Group("combinators.beside_scipy", (100,), 3, 8),
    "combined_scipy_bulk": Group("combinators.beside_scipy", (30_000,), 1, 5),
    "factored": Group("beside_scipy.factored", (), 1),
}
# A contender has no more turns once it has run for as long as this many should take.
MOST_TURNS = 50


class Result(NamedTuple):
    label: str
    note: str
    is_judged: bool
    ours: float
    peer: float

    @property
    def lead(self):
        return self.peer / self.ours


def measure(row, rounds, clock, turn_seconds):
    """The best seconds a call of our side and of the peer, which take turns."""
    timers = {name: timeit.Timer(call, timer=clock) for name, call in row.contenders.items()}
    best = {name: timer.timeit(1) for name, timer in timers.items()}
    spent = dict(best)
    for turn in range(rounds):
        for name, timer in timers.items():
            if turn == 0 or spent[name] < MOST_TURNS * turn_seconds:
                if not timers.keys() & {"SciPy", "NumPy"}:
                    time.sleep(0.01)  # The other peers' threads spin for a while after a call.
                calls = math.ceil(turn_seconds / max(best[name], 1e-6))
                seconds = timer.timeit(calls)
                best[name], spent[name] = min(best[name], seconds / calls), spent[name] + seconds
    ours, (peer,) = best.pop(OURS), best.values()
    return Result(row.label, row.note, row.is_judged, ours, peer / row.peer_fraction)


def _lead(result, least):
    is_short = result.is_judged and result.lead < least
    return f"{'**' * is_short}{figure(result.lead)}{'**' * is_short}{' †' * bool(result.note)}"


def _grid(results, least):
    """The leads alone, with a line for each class and a column for each method."""
    cells = {tuple(result.label.split(".")): _lead(result, least) for result in results}
    names, methods = (list(dict.fromkeys(column)) for column in zip(*cells, strict=True))
    lines = [[name, *(cells.get((name, method), "") for method in methods)] for name in names]
    return markdown(["the peer's time over ours", *methods], lines)


def _listing(results, least):
    lines = [
        [r.label, figure(1e6 * r.ours), figure(1e6 * r.peer), _lead(r, least)] for r in results
    ]
    return markdown(["µs a call", OURS, "peer", "the peer's time over ours"], lines)


def _summary(group, results):
    def judged(value, target):
        verdict = target and f" (target {target:g}: {'met' if value >= target else '**missed**'})"
        return f"{figure(value)}{verdict or ''}"

    worst = min(results, key=lambda result: result.lead)
    mean = statistics.geometric_mean(result.lead for result in results)
    short = sum(result.lead < group.least for result in results)
    return (
        f"\nOver {len(results)} rows the least lead is {judged(worst.lead, group.least)}, for "
        f"`{worst.label}`, and the geometric mean is {judged(mean, group.mean)}. "
        f"Rows below {group.least:g}: {short}.\n"
    )


def run(name, options):
    """A group's table and summary, and the labels of the rows that failed."""
    group = GROUPS[name]
    module, function = group.function.split(".")
    jobs = getattr(importlib.import_module(module), function)(*group.arguments)
    clock = time.process_time if options.busy else time.perf_counter
    results, failures = [], []
    for label, build in jobs:
        is_chosen = not options.law or re.match(r"\w+", label)[0] in options.law.split(",")
        try:
            if is_chosen and options.only in label and (row := build(label)):
                results.append(measure(row, options.rounds, clock, group.turn_seconds))
        except Exception:  # The other rows are still worth having.
            traceback.print_exc()
            failures.append(label)
    if not results:
        return "", failures
    is_long = len(results) > 30 and not (options.law or options.only)
    text = (_grid if is_long else _listing)(results, group.least)
    text += "".join(f"\n† {note}\n" for note in dict.fromkeys(r.note for r in results) if note)
    judged = [result for result in results if result.is_judged]
    return text + (_summary(group, judged) if judged else ""), failures
