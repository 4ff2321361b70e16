"""The plan of a map or a reduction: where its results go, and in which dtype."""

import math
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

_FINER_THAN_FLOAT32 = ("float64", "int32", "uint32", "int64", "uint64")


def _needs_float64(value: Array, is_checked: bool) -> bool:
    """Whether rounding an input to float32 could cost a result more than its last digits.

    A large count, or a probability near 1, is such a number. So is a tiny point, whereas the check
    of a parameter refuses one that underflows. native/entry.h gives these numbers their own plans.
    """
    if not is_number(value):
        return dtypes.name_of(value.dtype) in _FINER_THAN_FLOAT32
    size = abs(value)
    is_tiny = 0 < size < 2**-100 and not is_checked
    return bool(4096 < size < math.inf or 0 < abs(size - 1) < 2**-6 or is_tiny)


class FunctionPlan:
    """All that follows from a function's signature. Calling it takes the remaining steps in Python.

    Its options are "outputs", the numbers of the wanted ones; "keepdims"; and "validate", which is
    the precision that the rules have yet to be checked in, if any. With no outputs it only checks,
    and gives the inputs as they were read.
    """

    def __init__(self, function: Function, _: None, options: Mapping[str, Any], inputs: Inputs):
        self.placement = locate(None, inputs) or HOST
        deciding = {name: x for name, x in inputs.items() if name != function.cotangent}
        dtype, outputs = float_result(self.placement, deciding.values()), options["outputs"]
        # The ends of a support are rounded as the draws between them are, so that those lie inside.
        can_widen = dtype != "float64" and function.kind == "map" and not function.has_real_bounds
        is_wide = can_widen and any(
            _needs_float64(x, function.inputs[name] is not None) for name, x in deciding.items()
        )
        fields = {"keepdims": options.get("keepdims", False), "is_wide": is_wide}
        self.task = function.task(dtype, inputs, outputs=outputs, **fields)
        self.runner = runner_for(self.task, self.placement)
        self.precision = dtypes.precision_of(dtype) if outputs and not is_wide else "float64"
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
