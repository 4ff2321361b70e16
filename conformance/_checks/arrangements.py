"""``choice``, ``permutation``, ``permuted``, ``shuffle``, ``shuffled_index`` and ``bytes``."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._cases import laws
from .._cases.arrangements import (
    BYTES,
    CHOICE,
    PERMUTATION,
    PERMUTED,
    SHUFFLE,
    SHUFFLED_INDEX,
    ArrangementCase,
)
from .._formats import Values
from .._probe import Code, Probe, arguments, require, require_close
from .._statistics import (
    Pairing,
    pairings_within,
    quartiles,
    require_fit,
    require_independent,
    require_shares,
)
from .registry import check, computed

_WEIGHTS = [0.125, 0.5, 0.0, 0.375]


def _call(probe: Probe, *positional: Any, **keywords: Any) -> Values:
    result = probe.call(*positional, **keywords)
    require(probe.target.holds(probe.value(result)), f"{result} is not on the device")
    return probe.host(result)


def _repeated(probe: Probe, *positional: Any, **keywords: Any) -> Values:
    """The results of many small calls, each with a key of its own."""
    call = f"ar.{probe.operation}({arguments(Code('key'), *positional, **keywords)}, **where)"
    keys = f"ar.split({probe.key}, {max(probe.settings.draws // 512, 64)})"
    results = probe.let(f"[{call} for key in {keys}]")
    return np.array([probe.host(f"{results}[{i}]") for i in range(len(probe.value(results)))])


def _require_orders(probe: Probe, rows: Values, shares: Mapping[tuple[int, ...], float]) -> None:
    counts = Counter(map(tuple, rows.tolist()))
    require(counts.keys() <= shares.keys(), f"impossible results: {counts.keys() - shares.keys()}")
    named = {str(order): counts[order] for order in shares}
    require_shares(named, len(rows), list(shares.values()), probe.alarm_rate())


def _all_orders(n: int, picks: int) -> dict[tuple[int, ...], float]:
    return dict.fromkeys(itertools.permutations(range(n), picks), 1 / math.perm(n, picks))


def _table(probe: Probe) -> Code:
    return probe.array(Code("np.arange(60).reshape(6, 10)"), probe.dtype, "table")


@check([PERMUTATION], computed)
def small_orders(probe: Probe, case: ArrangementCase) -> None:
    _require_orders(probe, _repeated(probe, 3), _all_orders(3, 3))


@check([PERMUTED], computed, lambda case, dtype: (2, 3, 4, 5))
def all_orders(probe: Probe, case: ArrangementCase, n: int) -> None:
    rows = probe.array(Code(f"np.tile(np.arange({n}), ({probe.settings.draws // 4}, 1))"), "int32")
    _require_orders(probe, _call(probe, rows, axis=1), _all_orders(n, n))


@check([PERMUTATION, SHUFFLED_INDEX], computed)
def large_order(probe: Probe, case: ArrangementCase) -> None:
    """Tied sort keys would leave items in order, and so make more ascents than descents."""
    n = 2 * probe.settings.draws
    order = _call(probe, n) if case is PERMUTATION else _call(probe, range(n), n)
    require_close(np.sort(order), np.arange(n), 0, "the sorted permutation")
    # In a uniform permutation, disjoint pairs ascend independently.
    ascents = {"ascending pairs": np.count_nonzero(order[::2] < order[1::2])}
    require_shares(ascents, n // 2, 0.5, probe.alarm_rate())
    labels = order * 4 // n
    places = Pairing("an item and its place", labels, np.arange(n) * 4 // n)
    require_independent([places, *pairings_within(labels)], probe.alarm_rate())


@check([SHUFFLED_INDEX], computed)
def any_place(probe: Probe, case: ArrangementCase) -> None:
    """A value depends on its index and not on its position, and a bad index is marked."""
    order, index = _call(probe, range(65), 65), np.tile([64, 3, 3, 0], (2, 1))
    for layout in probe.layouts:
        view = probe.laid_out(index.tolist(), probe.dtype, layout, "index")
        require_close(_call(probe, view, 65), order[index], 0, f"{layout} places")
    marked = _call(probe, probe.array([65, 3, -1], probe.dtype), 65, validate=False)
    require_close(marked, [-1, order[3], -1], 0, "the places beside bad ones")
    probe.refuses(f"ar.shuffled_index({probe.key}, [3, 65], 65, **where)", ValueError, "index")


@check([PERMUTATION], computed)
def along_an_axis(probe: Probe, case: ArrangementCase) -> None:
    table = _table(probe)
    for axis, length in enumerate((6, 10)):
        expected = np.take(probe.host(table), _call(probe, length), axis=axis)
        require_close(_call(probe, table, axis=axis), expected, 0, f"the order along axis {axis}")


@check([PERMUTED], computed)
def each_slice_apart(probe: Probe, case: ArrangementCase) -> None:
    table, before = _table(probe), np.arange(60).reshape(6, 10)
    for axis in 0, 1, None:
        after = _call(probe, table, axis=axis)
        require(after.shape == before.shape, f"the shape is {after.shape}")
        require_close(np.sort(after, axis), np.sort(before, axis), 0, f"the items of axis {axis}")
        require(len(np.unique(np.argsort(after), axis=0)) > 1, "all rows have one order")


@check([SHUFFLE], computed)
def in_place(probe: Probe, case: ArrangementCase) -> None:
    """A shuffle is the permutation of the same key, in place, and keeps within its view."""
    probe.needs_mutable_arrays()
    parts = ["1:-1, 1:-1:2", *["-2:0:-1, -2:0:-1"] * probe.target.has_negative_strides]
    for part, axis in itertools.product(parts, (0, 1)):
        whole = probe.writable(Code("np.arange(176).reshape(8, 22)"), "int32", "whole")
        table, expected = probe.let(f"{whole}[{part}]", "table"), probe.host(whole).copy()
        order = probe.let(f"ar.permutation({probe.key}, {table}, axis={axis})")
        expected[probe.value(f"np.s_[{part}]")] = probe.host(order)
        require(probe.value(probe.call(table, axis=axis)) is None, "shuffle returns a value")
        require_close(probe.host(whole), expected, 0, f"the shuffle along axis {axis}")


@check([PERMUTATION, PERMUTED, SHUFFLE], computed)
def many_items(probe: Probe, case: ArrangementCase) -> None:
    """A kernel moves many items without making their order, and must give that very order."""
    n = 2**16 + 3
    order = probe.host(probe.let(f"ar.permutation({probe.key}, {n}, **where)"))
    if case is not SHUFFLE:
        found = _call(probe, probe.array(Code(f"np.arange({n})"), "int32"))
        require_close(found, order, 0, "the items' order")
        return
    probe.needs_mutable_arrays()
    for step in 1, 2, *[-1] * probe.target.has_negative_strides:
        whole = probe.writable(Code(f"np.arange({n * abs(step)})"), "int32", "whole")
        expected = probe.host(whole).copy()
        expected[::step] = expected[::step][order]
        probe.call(Code(f"{whole}[::{step}]"))
        require_close(probe.host(whole), expected, 0, f"the shuffle of a view with the step {step}")


@check([CHOICE], computed)
def with_replacement(probe: Probe, case: ArrangementCase) -> None:
    n = probe.settings.draws
    picks = _call(probe, 1000, n)
    require_fit(picks, laws.integers(0, 1000), probe.dtype, "nearest", probe.alarm_rate())
    weighted = _call(probe, 4, n, p=probe.array(_WEIGHTS, "float32", "p"))
    _require_orders(probe, weighted[:, None], {(i,): p for i, p in enumerate(_WEIGHTS)})
    labels = quartiles(weighted, np.zeros(n, int), probe.seed)
    require_independent(pairings_within(labels), probe.alarm_rate())


@check([CHOICE], computed)
def without_replacement(probe: Probe, case: ArrangementCase) -> None:
    _require_orders(probe, _repeated(probe, 3, 2, replace=False), _all_orders(3, 2))
    # Up to a quarter of the items are picked by dropping repeats, and more by a permutation.
    for population in 7999, 8000, 10**9:
        picks = _call(probe, population, 2000, replace=False)
        require(np.unique(picks).size == 2000, "an item was picked twice")
        # Counts without replacement vary less than the binomial ones that the test assumes.
        require_fit(picks, laws.integers(0, population), probe.dtype, "nearest", probe.alarm_rate())
        ascents = {"ascending pairs": np.count_nonzero(picks[::2] < picks[1::2])}
        require_shares(ascents, 1000, 0.5, probe.alarm_rate())


@check([CHOICE], computed)
def weighted_without_replacement(probe: Probe, case: ArrangementCase) -> None:
    """Each pick follows the weights of the items that are left."""
    pairs = itertools.permutations(range(4), 2)
    shares: dict[tuple[int, ...], float] = {
        (i, j): _WEIGHTS[i] * _WEIGHTS[j] / (1 - _WEIGHTS[i]) for i, j in pairs
    }
    _require_orders(probe, _repeated(probe, 4, 2, replace=False, p=_WEIGHTS), shares)


@check([CHOICE], computed)
def from_an_array(probe: Probe, case: ArrangementCase) -> None:
    table = _table(probe)
    expected = np.take(probe.host(table), _call(probe, 10, (2, 3)), axis=1)
    require_close(_call(probe, table, (2, 3), axis=1), expected, 0, "the chosen columns")


@check([CHOICE], computed)
def errors(probe: Probe, case: ArrangementCase) -> None:
    rng = probe.let(f"ar.Generator({probe.seed}, **where)", "rng")
    state = probe.value(rng).state
    for bad in "p=[0.5, 0.75, -0.25]", "p=[0.5, nan, 0.5]", "p=[0.5, 0.5, 0.5]", "4, replace=False":
        probe.refuses(f"{rng}.choice(3, {bad})", ValueError)
    require(probe.value(rng).state == state, "a refused call changed the generator's state")


@check([BYTES], computed)
def uniform_bytes(probe: Probe, case: ArrangementCase) -> None:
    n = probe.settings.draws + 3
    drawn = probe.host(probe.let(f"ar.bytes({probe.key}, {n})"))
    require(drawn.size == n, f"got {drawn.size} bytes")
    counts = {str(byte): int(count) for byte, count in enumerate(np.bincount(drawn, minlength=256))}
    require_shares(counts, n, 1 / 256, probe.alarm_rate())
    require_independent(pairings_within(drawn.astype(int) // 64), probe.alarm_rate())
    require_close(probe.host(probe.let(f"ar.bytes({probe.key}, 7)")), drawn[:7], 0, "a prefix")
