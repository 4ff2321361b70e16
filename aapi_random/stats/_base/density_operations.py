"""The operations of a density and its logarithm: values, gradients and Hessians."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

from ..._arrays import Array, Namespace
from ..._engine.expansion import Expansion
from ..._engine.operation import Function, Inputs, Result, Task
from ..._engine.rules import Interval
from ..._formulas.blocks import evaluate_in_blocks
from ..._formulas.control import as_array, branch, formulas_in, patched
from ..._libraries import Placement
from ...special._saddle_point import is_regular
from .law import Curvatures, Law

# A log-density that no score or cotangent brings back into the range of the floats.
_NEGLIGIBLE = -3000.0


has_edge = is_on_edge = lambda kind: False


def _product_by_logarithms(
    density: Law, name: str, cotangent: Array, log_density: Array, score: Array
) -> Array:
    """``cotangent * exp(log_density) * score``, even where a factor overflows or underflows."""
    xp, log_score = density.xp, density.xp.log(density.xp.abs(score))
    if steep := density.steep_scores().get(name):
        top, bottom = steep()
        fits = xp.isfinite(score) | (bottom == 0)
        log_score = xp.where(fits, log_score, xp.log(xp.abs(top)) - xp.log(bottom))
    size = xp.exp((log_density + log_score) + xp.log(xp.abs(cotangent)))
    return xp.where(score == 0, 0.0, size * xp.sign(score) * xp.sign(cotangent))


def undefined_points(density: Law) -> Array:
    xp = density.xp
    undefined = xp.isnan(density.x) | ~density.valid()
    return xp.any(undefined, axis=-1, keepdims=True) if density.cores else undefined


def density_value(density: Law, is_log: bool) -> Array:
    """The density or its logarithm."""
    xp = density.xp
    if not is_log and "logpdf" in density.kernels and not density.cores:
        return xp.exp(density.evaluate("logpdf", density.x))
    result = patched(xp, density.log_density(), ~density.supported(), -math.inf)
    result = patched(xp, result if is_log else xp.exp(result), undefined_points(density), math.nan)
    return result[..., 0] if density.cores and result.ndim else result


def _log_density(density: Law) -> Array:
    if "logpdf" in density.kernels and not density.cores:
        return density.evaluate("logpdf", density.x)
    return density.log_density()


def _gradients(density: Law, is_log: bool, cotangent: Array, wanted: Sequence[str]) -> list[Array]:
    """The wanted gradients' terms. A point of weight 0 adds 0, even if it is NaN."""
    xp, scores = density.xp, density.scores()
    undefined, supported = undefined_points(density), density.supported()
    given = cotangent[..., None] if density.cores else cotangent
    cotangent = xp.where(supported, given, 0.0)
    logarithm = 0.0 if is_log else xp.where(supported, _log_density(density), 0.0)
    pdf = 1.0 if is_log else xp.exp(logarithm)
    weight = xp.where(cotangent == 0, 0.0, cotangent * pdf)
    blank = branch(xp, undefined, lambda: xp.where(given == 0, given, math.nan), lambda: 0.0)
    found = []
    for name in wanted:
        terms = xp.zeros_like(weight)
        if name in scores:
            score = as_array(xp, scores[name]())
            terms = xp.where(weight == 0, 0.0, weight * score)
        if name == "x" and not is_log:
            terms = xp.where(
                (pdf == 0) & (cotangent != 0),
                cotangent * density.boundary_derivative(),
                terms,
            )
        if name in scores and not is_log:
            fits = is_regular(xp, pdf) & is_regular(xp, xp.abs(weight)) & xp.isfinite(score)
            far = _product_by_logarithms(density, name, cotangent, logarithm, score)
            terms = xp.where(fits | (cotangent == 0) | (logarithm < _NEGLIGIBLE), terms, far)
            terms = _with_edge_slope(density, name, given, terms)
        found.append(patched(xp, terms, undefined, blank))
    return found


def _with_edge_slope(density: Law, name: str, cotangent: Array, terms: Array) -> Array:
    """A count that cannot occur still has a derivative in a parameter that is on an edge."""
    xp = density.xp
    if stated := density.edge_slopes().get(name):
        return terms + xp.where(cotangent == 0, 0.0, cotangent * stated())
    if not has_edge(type(density)):
        return terms
    slope = partial(density.formulas["edge_mass"].derivative(name), density.x, *density.parameters)
    is_wanted = is_on_edge(density) & (cotangent != 0)
    return branch(xp, is_wanted, lambda: cotangent * slope(), lambda: terms)


def _aligned(kind: type[Law], inputs: Inputs) -> Inputs:
    """Beside rows, a parameter without the core axis gets one of length 1."""
    plain = [name for name in kind.intervals if kind.cores and name not in kind.cores]
    return {**inputs, **{name: inputs[name][..., None] for name in plain}}


def _entry(curvatures: Curvatures, row: str, column: str) -> Array | None:
    formula = curvatures.get((row, column)) or curvatures.get((column, row))
    return formula() if formula else None


def _hessian(kind: type[Law], is_log: bool, at: Expansion, *directions: Any) -> Inputs:
    with formulas_in(at.placement):
        return _hessian_terms(kind, is_log, at, *directions)


def _hessian_terms(
    kind: type[Law], is_log: bool, at: Expansion, tangents: Inputs, wanted: Sequence[str]
) -> Inputs:
    """The density's own is the density times the logarithm's, plus the scores' outer product."""
    xp, density = at.xp, kind(at.xp, {**_aligned(kind, at.inputs), **at.constants})
    undefined, supported = undefined_points(density), density.supported()
    curvatures, couplings = density.curvatures(), density.couplings()
    ones = xp.ones_like(density.x)
    if not is_log:
        logarithm = at.value(kind.operations["logpdf"])
        scores = at.slopes([*tangents, *wanted], kind.operations["logpdf_vjp"])
        pdf = xp.exp(logarithm)

    def masked(entry: Array, *names: str) -> Array:
        if not is_log:
            entry = xp.where(logarithm < _NEGLIGIBLE, 0.0, pdf * entry)
            if "x" in names and ("x", "x") in curvatures:
                # On an edge where the density is 0, the chain rule says nothing about x.
                entry = xp.where(logarithm == -math.inf, math.nan, entry)
        return xp.where(undefined, math.nan, xp.where(supported, entry, 0.0))

    def term(row: str, column: str) -> Array:
        entry, coupling = _entry(curvatures, row, column), _entry(couplings, row, column)
        entry = xp.zeros_like(ones) if entry is None else entry
        factors = coupling if isinstance(coupling, tuple) else (coupling, ones)
        across = [] if coupling is None else [factors]
        if not is_log:
            entry = entry + scores[row] * scores[column]
            across += [(scores[row], scores[column])] if kind.cores else []
        entry = masked(entry, row, column)
        if not is_log and has_edge(kind) and "x" not in (row, column):
            on_edge = kind.formulas["edge_mass"].derivative(row).derivative(column)
            entry = xp.where(is_on_edge(density), at.value(on_edge.operation), entry)
        across = [(masked(left, row, column), right) for left, right in across]
        if not is_log and (stated := density.edge_curvatures().get((row, column))):
            diagonal, products = stated()
            entry, across = entry + diagonal, [*across, *products]
        total = at.times(entry, tangents[column])
        for left, right in across:
            others = at.others(at.times(right, tangents[column]))
            total = total + at.times(left, others)
        return total

    weight = xp.where(undefined & (at.cotangent != 0), math.nan, at.cotangent)
    return {
        row: at.times(weight, reduce(add, (term(row, column) for column in tangents)))
        for row in wanted
    }


def _compute(
    kind: type[Law], is_log: bool, task: Task, placement: Placement, inputs: Inputs
) -> Any:
    def terms(xp: Namespace, arrays: Inputs) -> list[Array]:
        density = kind(xp, _aligned(kind, arrays))
        if not task.operation.cotangent:
            return [density_value(density, is_log)]
        wanted = [task.operation.outputs[number].name for number in task.outputs]
        return _gradients(density, is_log, arrays["cotangent"], wanted)

    return evaluate_in_blocks(terms, task, placement, inputs)


def parameter_rules(kind: type[Law]) -> dict[str, Interval]:
    return {name: replace(rule, whole=name in kind.whole) for name, rule in kind.intervals.items()}


def kernel_of(kind: type[Law], method: str) -> str:
    if kind.is_fused:
        return f"densities/{kind.header or kind.name}.{method}"
    return kind.kernels.get(method, "")


def check_operation(kind: type[Law]) -> Function:
    return Function(
        f"{kind.name}.check",
        parameter_rules(kind),
        tuple,
        label=f"{kind.header or kind.name}.check",
        cores=[name for name in kind.cores if name != "x"],
        relations=kind.relations,
        check_rows=kind.check_rows,
    )


def density_operations(kind: type[Law]) -> dict[str, Function]:
    header = kind.header or kind.name
    parameters = parameter_rules(kind)
    points = {"x": None, **parameters}

    def operation(method: str, inputs: Mapping[str, Interval | None], **fields: Any) -> Function:
        return Function(
            f"{kind.name}.{method}",
            inputs,
            partial(_compute, kind, method.startswith("log")),
            label=f"{header}.{method}",
            cores=[name for name in kind.cores if name in inputs],
            relations=kind.relations,
            **fields,
        )

    found: dict[str, Function] = {}
    for method in ("logpdf_vjp", "pdf_vjp", "logpdf", "pdf"):
        served = {
            "kernel": kernel_of(kind, method),
            "constants": kind.constants,
            "has_request": kind.is_fused or kind.has_request,
        }
        if method.endswith("_vjp"):
            gradients = [Result(name, name) for name in points]
            inputs = {**points, "cotangent": None}
            hessian = partial(_hessian, kind, method.startswith("log"))
            found[method] = operation(
                method, inputs, outputs=gradients, cotangent="cotangent", hessian=hessian, **served
            )
        else:
            found[method] = operation(method, points, derivative=found[f"{method}_vjp"], **served)
    return found
