"""Reversed, strided and broadcast operands give what contiguous copies of them give.

The other families compare the results of contiguous operands with independent references.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import aapi_random as ar

from .._cases.arrangements import CHOICE, PERMUTATION, PERMUTED, ArrangementCase
from .._cases.distributions import DISTRIBUTIONS, ROWS, DistributionCase, in_each_form
from .._cases.scores import (
    LOGSUMEXP,
    LOGSUMEXP_TOLERANCES,
    LOGSUMEXP_VJP,
    TAIL_GRADIENT_TOLERANCES,
    ReductionCase,
    stored_values,
)
from .._formats import FORMATS, Values
from .._probe import Code, Probe, arguments, require_close
from .registry import check, computed, main, sparing, widest
from .scoring import made, stacked

_LAWS, _POINTS = 3, 16
_BRIEF_METHODS = ("logpdf", "logpdf_vjp")


def _require_sums(
    probe: Probe, actual: Values, terms: Values, shape: tuple[int, ...], rank: int, what: str
) -> None:
    """Require the sums of the terms' first ``rank`` axes to a shape. Both sides may err."""
    padded = (1,) * (rank - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
    total, size = (
        np.reshape(np.sum(x, axes, np.float64), shape + terms.shape[rank:])
        for x in (terms, np.maximum(np.abs(terms), 1))
    )
    # Terms that overflowed both ways when they were rounded say nothing about their sum.
    if np.shape(actual) == total.shape:
        total = np.where(np.isnan(total) & (size == np.inf), actual, total)
    is_class = probe.operation.startswith("stats.")
    tolerance = (TAIL_GRADIENT_TOLERANCES if is_class else LOGSUMEXP_TOLERANCES)[probe.dtype]
    require_close(actual, FORMATS[probe.dtype].round(total), 2 * tolerance * size, what)


class _Grid(NamedTuple):
    """Which law and which point each element takes. The two broadcast together."""

    name: str
    layout: str
    laws: Values
    points: Values


def _grids(probe: Probe) -> Iterator[_Grid]:
    laws, points = np.arange(_LAWS), np.arange(_POINTS)
    rows, columns = np.broadcast_arrays(laws[:, None], points)
    for layout in probe.layouts[:1] if probe.settings.is_brief else probe.layouts:
        mixed = rows if layout == "expanded" else (rows + columns**2 // 5) % _LAWS
        yield _Grid(f"{layout} operands", layout, mixed, columns)
    yield _Grid("a column of parameters", "contiguous", laws[:, None], points)
    if probe.settings.is_brief:
        return
    yield _Grid("a column of points", "contiguous", laws, points[:, None])
    yield _Grid("one law and reversed points", "reversed", np.array(1), np.tile(points, 5))


def _methods(case: DistributionCase) -> dict[str, str]:
    """Each method, with the source of its arguments."""
    methods = dict.fromkeys(["logpdf", "pdf"], "{x}")
    methods |= dict.fromkeys(["logpdf_vjp", "pdf_vjp"], "{x}, {cotangent}")
    methods |= {name: "" for name in ("mean", "var", "entropy") if name not in case.lacks}
    if "kl" not in case.lacks:
        methods["kl"] = "{other}"
    if all(case.name != row.name for row in ROWS):
        methods |= dict.fromkeys(["cdf", "sf", "logcdf", "logsf"], "{x}")
        methods |= dict.fromkeys(["ppf", "isf"], "{q}")
        if not case.is_count:
            methods |= dict.fromkeys(["logcdf_vjp", "logsf_vjp"], "{x}, {cotangent}")
    return methods


def _operands(probe: Probe, case: DistributionCase, grid: _Grid) -> dict[str, Any]:
    """The sources of a law, of another to compare it with, and of the methods' arguments."""

    def placed(name: str, values: Values) -> Any:
        if not values.ndim:
            return values.item()
        return probe.laid_out(values.tolist(), probe.dtype, grid.layout, name)

    given = stacked(stored_values(case.stored_name, probe.dtype)[:_LAWS], "inputs")
    x = given.pop("x")[np.arange(_POINTS) ** 2 // 3 % _LAWS]
    own = {name: placed(name, values[grid.laws]) for name, values in given.items()}
    # Laws have a divergence only if they share their whole numbers.
    moved = (name for name in given if name not in case.whole)
    other = own | {name: placed(name, given[name][(grid.laws + 1) % _LAWS]) for name in moved}
    return {
        "law": probe.let(made(probe, own), "law"),
        "other": made(probe, other),
        "x": placed("x", x[grid.points]),
        "q": placed("q", (2 * grid.points + 1) / (2 * _POINTS)),
        "cotangent": placed("cotangent", grid.points / 8 - 0.75),
    }


def _results(probe: Probe, source: str) -> Mapping[str, Values]:
    """A call's gradients by name, or its one result under the name ""."""
    result = probe.let(source, "result")
    if not isinstance(probe.value(result), Mapping):
        return {"": probe.result(result)}
    return {name: probe.result(f"{result}[{name!r}]") for name in probe.value(result)}


@check(in_each_form(DISTRIBUTIONS), sparing(main))
def methods(probe: Probe, case: DistributionCase) -> None:
    """Each method of a class, whose gradients are summed to the shapes of their inputs."""
    calls = {name: f"{{law}}.{name}({given})" for name, given in _methods(case).items()}
    if probe.settings.is_brief:
        calls = {name: call for name, call in calls.items() if name in _BRIEF_METHODS}
    plain = _Grid("", "contiguous", *np.divmod(np.arange(_LAWS * _POINTS), _POINTS))
    operands, tables = _operands(probe, case, plain), {}
    for method, call in calls.items():
        with ar.record_backends() as served:
            table = _results(probe, call.format(**operands))
        # Where no kernel takes part, the library's own operations read the operands.
        if probe.target.is_generic or any(own.backend != "generic" for own in served):
            tables[method] = table
    for grid in _grids(probe):
        probe.restart()
        operands = _operands(probe, case, grid)
        for method, table in tables.items():
            has_points = "{x}" in calls[method] or "{q}" in calls[method]
            if not (has_points or grid.laws.ndim):
                continue  # The call has only Python numbers.
            index = grid.laws * _POINTS + (grid.points if has_points else 0)
            for name, actual in _results(probe, calls[method].format(**operands)).items():
                shape = {"": index, "x": grid.points}.get(name, grid.laws).shape
                what = f"{method} {name}".strip() + f", with {grid.name}"
                _require_sums(probe, actual, table[name][index], shape, index.ndim, what)


_BROADCAST_SAMPLES = [case for case in DISTRIBUTIONS if "Multivariate" not in case.name]


@check(in_each_form(_BROADCAST_SAMPLES), sparing(widest))
def samples(probe: Probe, case: DistributionCase) -> None:
    given = stacked(stored_values(case.stored_name, probe.dtype)[:_LAWS], "inputs")
    del given["x"]
    laws = np.tile(np.arange(_POINTS) % 7 % _LAWS, (2, 1))

    def drawn(layout: str) -> Values:
        own = {
            n: probe.laid_out(x[laws].tolist(), probe.dtype, layout, n) for n, x in given.items()
        }
        return probe.host(probe.let(f"{made(probe, own)}.sample({probe.key})", "draws"))

    expected = drawn("contiguous")
    for layout in probe.layouts:
        probe.require_same(drawn(layout), expected, f"the sample with {layout} parameters")


@check([LOGSUMEXP, LOGSUMEXP_VJP], sparing(main))
def reductions(probe: Probe, case: ReductionCase) -> None:
    """The terms, the weights and the cotangent in each layout, and with one of them broadcast."""
    for axis in [-1] if probe.settings.is_brief else [None, 0, -1, (0, 2)]:
        _require_reductions_alike(probe, case, axis)


def _require_reductions_alike(probe: Probe, case: ReductionCase, axis: Any) -> None:
    shape = 3, 4, 37
    terms = f"(np.arange(444) * 17 % 23 / 4 - 3).reshape({shape})"
    weights, reduced = f"(np.arange(444) % 7 / 4 + 0.25).reshape({shape})", np.ones(shape).sum(axis)
    cotangent = Code(f"(np.arange({reduced.size}) % 5 / 2 - 0.75).reshape({reduced.shape})")

    def results(inputs: Mapping[str, str], layout: str) -> Mapping[str, Values]:
        own = {name: Code(x) for name, x in inputs.items()}
        own |= {"cotangent": cotangent} if case is LOGSUMEXP_VJP else {}
        arrays = {name: probe.laid_out(x, probe.dtype, layout, name) for name, x in own.items()}
        return _results(probe, f"ar.{case.name}({arguments(**arrays, axis=axis)})")

    def full(inputs: Mapping[str, str]) -> dict[str, str]:
        return {name: f"np.broadcast_to({x}, {shape})" for name, x in inputs.items()}

    short_terms = {"a": f"{terms}[:, :1]", "b": weights}
    short_weights = {"a": terms, "b": f"{weights}[0, 0]"}
    trials = [(x, layout) for layout in probe.layouts for x in ({"a": terms}, full(short_weights))]
    trials += [
        (full(short_terms), "expanded"),
        (short_terms, "reversed"),
        (short_weights, "gapped"),
    ]
    for inputs, layout in trials:
        probe.restart()
        expected = results(full(inputs), "contiguous")
        for name, actual in results(inputs, layout).items():
            own = np.shape(probe.value(inputs[name])) if name else reduced.shape
            what = f"the gradient in {name}" if name else "the value"
            whole = expected[name]
            _require_sums(probe, actual, whole, own, whole.ndim, f"{what} of {layout} operands")


@check([PERMUTATION, PERMUTED, CHOICE], computed)
def items(probe: Probe, case: ArrangementCase) -> None:
    """The items to pick from or to reorder, along each axis."""
    size = ", 5, replace=False" if case is CHOICE else ""
    tables = dict.fromkeys(probe.layouts, "np.arange(60).reshape(6, 10)")
    tables["expanded"] = "np.tile(np.arange(10), (6, 1))"
    for layout, axis in product(tables, (0, 1)):
        actual, expected = (
            probe.host(probe.let(f"ar.{case.name}({probe.key}, {table}{size}, axis={axis})"))
            for table in (
                probe.laid_out(Code(tables[layout]), "int32", own) for own in (layout, "contiguous")
            )
        )
        require_close(actual, expected, 0, f"{layout} items along axis {axis}")


@check([CHOICE], computed)
def weights(probe: Probe, case: ArrangementCase) -> None:
    for layout, replace in product(probe.layouts, (True, False)):
        p = Code("np.full(32, 1 / 32)" if layout == "expanded" else "np.r_[1:32, 16] / 512")
        actual, expected = (
            probe.host(probe.call(32, 20, replace, probe.laid_out(p, "float32", own, "p")))
            for own in (layout, "contiguous")
        )
        require_close(actual, expected, 0, f"the picks by {layout} weights")
