"""How the methods of a categorical law run: as operations, or else as steps under a transform.

An operation's derivative would visit every category for every point, where a table's does not.
"""

import math
from functools import partial

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Shape, broadcast, require_broadcast_to, shape_of
from ..._engine.compiling import compiled_as
from ..._engine.draw_plan import most_categories
from ..._engine.operation import Function, Inputs, Task
from ..._engine.plans import evaluate
from ..._engine.runner import is_transformed
from ..._formulas.blocks import evaluate_in_blocks
from ..._libraries import HOST, Placement, locate
from ..._libraries.inputs import float_result, read
from .._base.composed import composed
from .._base.density import DENSITIES
from .._base.law_formulas import SUMMARIES
from .categorical_density import CategoricalByLogitsDensity, CategoricalDensity, Categories

_POINTS = dict.fromkeys(("logpdf", "pdf", "cdf", "sf", "logcdf", "logsf"), "x")
_POINTS |= dict.fromkeys(("ppf", "isf"), "q")
# The kernel reads a whole row for each point. Beyond both of these, a table is quicker.
_SHORT_ROW, _FEW_POINTS = 32, 8


def _law(label: str, xp: Namespace, inputs: Inputs) -> Categories:
    law = DENSITIES[label](xp, {"x": inputs.get("q"), **inputs})
    assert isinstance(law, Categories)
    return law


def _at_points(label: str, method: str, dtype: str, xp: Namespace, inputs: Inputs) -> Array:
    law, log, upper = _law(label, xp, inputs), method.startswith("log"), method.endswith("sf")
    if method.endswith("pdf"):
        return law.probability(log)
    return law.search(upper, dtype) if "q" in inputs else law.tail(upper, log)


def _shape(inputs: Inputs) -> Shape:
    """Of the values, given the points and then the rows."""
    (label, x), (name, rows) = inputs.items()
    return broadcast({label: shape_of(x), name: shape_of(rows)[:-1]})


def _in_blocks(label: str, method: str, task: Task, placement: Placement, inputs: Inputs) -> Array:
    _, rows = inputs.values()
    # Each block makes its own table, so one that shares the rows must be as large as they are.
    is_shared = math.prod(_shape(inputs)) > math.prod(rows.shape[:-1])
    formula = partial(_at_points, label, method, task.dtype)
    least = max(math.prod(rows.shape), 2**15) if is_shared else 1
    return evaluate_in_blocks(lambda *given: [formula(*given)], task, placement, inputs, least)


def _operation(kind: type[Categories], method: str, has_kernel: bool) -> Function:
    label = kind.header or kind.name
    return Function(
        f"{kind.name}.{method}",
        {_POINTS[method]: None, **kind.intervals},
        partial(_in_blocks, label, method),
        kernel=f"special/{label}_{method}" if has_kernel else "",
        label=f"{label}.{method} by {'rows' if has_kernel else 'table'}",
        cores=kind.cores,
    )


_OPERATIONS = {
    (kind.header or kind.name, *form): _operation(kind, *form)
    for kind in (CategoricalDensity, CategoricalByLogitsDensity)
    for form in [("logpdf", True), *((method, False) for method in _POINTS)]
}


def _inputs(label: str, point: str, x: Array, rows: Array) -> dict[str, Array]:
    (name,) = DENSITIES[label].cores
    inputs = {point: read(point, x), name: read(name, rows)}
    if (length := shape_of(inputs[name])[-1]) > most_categories("bfloat16"):
        # An index is read in the working precision, and a quantile is given in the result's dtype.
        dtype = float_result(locate(None, inputs) or HOST, inputs.values())
        dtype = dtype if point == "q" else dtypes.precision_of(dtype)
        if length > most_categories(dtype):
            raise ValueError(f"{dtype} cannot tell apart {length} categories: widen {name}")
    return inputs


@compiled_as("call")
def category_values(label: str, method: str, unchecked: str | None, x: Array, rows: Array) -> Array:
    """A method at its points."""
    inputs = _inputs(label, _POINTS[method], x, rows)
    placement, count = locate(None, inputs) or HOST, math.prod(_shape(inputs))
    if not placement.library.is_chunked and is_transformed(placement, inputs):
        dtype = float_result(placement, inputs.values())
        return composed(partial(_at_points, label, method, dtype), inputs)
    x, rows = inputs.values()
    is_quick = rows.shape[-1] <= _SHORT_ROW or count <= _FEW_POINTS * math.prod(rows.shape[:-1])
    operation = _OPERATIONS[label, method, method == "logpdf" and is_quick]
    return evaluate(operation, None, None, {"outputs": (0,), "validate": unchecked}, x, rows)[0]


@compiled_as("call")
def category_gradient(
    label: str, method: str, name: str, x: Array, rows: Array, cotangent: Array
) -> Array:
    """That of ``sum(cotangent * method(x))``, in x or the parameter."""
    inputs, cotangent = _inputs(label, "x", x, rows), read("cotangent", cotangent)
    require_broadcast_to({"cotangent": shape_of(cotangent)}, _shape(inputs), "the density's shape")
    dtype = float_result(locate(None, {**inputs, "cotangent": cotangent}) or HOST, inputs.values())

    def gradient(xp: Namespace, arrays: Inputs) -> Array:
        return _law(label, xp, arrays).gradient(name, method == "logpdf")

    return composed(gradient, {**inputs, "cotangent": cotangent}, dtype)


@compiled_as("call")
def category_summary(label: str, method: str, rows: Array) -> Array:
    """One for each row."""

    def summary(xp: Namespace, inputs: Inputs) -> Array:
        law = _law(label, xp, inputs)
        return xp.where(law.valid(), SUMMARIES[method](law), math.nan)[..., 0]

    return composed(summary, dict.fromkeys(DENSITIES[label].cores, rows))
