"""The plan of a map or a reduction: where its results go, and in which dtype."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from .._arrays import Array, dtypes
from .._arrays.shapes import Axis, as_axes, is_number, require_broadcast_to, shape_of
from .._libraries import HOST, locate
from .._libraries.inputs import bare, float_result
from .checks import check
from .operation import Function, Inputs
from .runner import run, runner_for


class FunctionPlan:
    """All that follows from a function's signature. Calling it takes the remaining steps in Python.

    Its options are "outputs", the numbers of the wanted ones; "keepdims"; and "validate", which is
    the precision that the rules have yet to be checked in, if any. With no outputs it only checks,
    and gives the inputs as they were read.
    """

    def __init__(self, function: Function, _: None, options: Mapping[str, Any], inputs: Inputs):
        self.placement = locate(None, inputs) or HOST
        deciding = (x for name, x in inputs.items() if name != function.cotangent)
        dtype, outputs = float_result(self.placement, deciding), options["outputs"]
        keepdims = options.get("keepdims", False)
        self.task = function.task(dtype, inputs, outputs=outputs, keepdims=keepdims)
        self.runner = runner_for(self.task, self.placement)
        self.precision = dtypes.precision_of(dtype) if outputs else "float64"
        self.validate = options.get("validate") == self.precision
        # As in SciPy, NumPy's scalars stand in for its 0-d arrays.
        self.unwrap = itemgetter(()) if self.placement is HOST else None

    def __call__(
        self, function: Function, _: None, axis: Axis, options: Any, *values: Array
    ) -> Sequence[Array]:
        inputs, task = dict(zip(function.inputs, map(bare, values), strict=True)), self.task
        shape = function.shape(inputs)
        if function.kind == "reduce":
            task = task._replace(axes=as_axes(axis, len(shape)))
        if (name := function.cotangent) and not is_number(inputs[name]):
            whose = "the result's shape" if function.kind == "reduce" else "the density's shape"
            require_broadcast_to(
                {name: shape_of(inputs[name])}, function.value_shape(task, shape), whose
            )
        if self.validate:
            with self.placement.selected():
                check(inputs, function.rules(task.dtype, self.precision))
                if function.check_rows:
                    function.check_rows(*inputs.values())
        if not task.outputs:
            return values
        results = run(task, self.placement, inputs)
        return tuple(self.unwrap(x) if self.unwrap and x.ndim == 0 else x for x in results)
