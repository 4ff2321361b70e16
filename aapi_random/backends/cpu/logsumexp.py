"""Launches the logsumexp kernels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._threads import get_num_threads
from ...plugin import Kernel, LogsumexpRequest, Operand
from .._layout import Steps
from .._logsumexp import Pass, passes, single_pass
from .operands import DTYPE_CODES, Prepared
from .targets import native

# In the order of the enums in native/logsumexp_pass.h.
_KINDS = ("value", "normaliser", "gradient_a", "gradient_b", "softmax")
_ROLES = ("a", "b", "peak", "factor", "carry", "out", "second")


def _scratch(shape: Steps, dtype: str) -> Operand:
    return Operand(np.empty(shape, dtype), dtype)


def _bind(request: LogsumexpRequest, step: Pass) -> Callable[[Mapping[str, Any]], bool]:
    """Runs a pass on arrays by role. False if it is a softmax that the driver declines."""
    run, is_double = native().logsumexp, request.precision == "float64"
    setting = (
        _KINDS.index(step.kind),
        is_double,
        step.adds,
        step.sums_along_memory,
        step.kept,
        step.summed,
    )
    layouts = {
        role: (DTYPE_CODES[operand.dtype], kept, summed, _ROLES.index(role))
        for role, (operand, kept, summed) in step.operands.items()
    }
    return lambda data: bool(
        run(
            *setting, [(data[role], *layout) for role, layout in layouts.items()], get_num_threads()
        )
    )


def _run(request: LogsumexpRequest, step: Pass) -> bool:
    return _bind(request, step)({role: x.operand.data for role, x in step.operands.items()})


class LogsumexpKernel:
    def __call__(self, request: LogsumexpRequest) -> None:
        if (step := single_pass(request)) and _run(request, step):
            return
        for step in passes(request, _scratch):
            _run(request, step)

    def _prepare(self, request: LogsumexpRequest) -> Prepared | None:
        """For a request of one pass: runs another whose arrays are laid out alike."""
        is_value = request.cotangent is None
        step = next(passes(request, _scratch)) if is_value else single_pass(request)
        if step is None:
            return None
        run, result = _bind(request, step), "value" if is_value else "a"

        def launch(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> bool:
            written = {"out": outputs[result], "second": outputs.get("sign")}
            return run({**inputs, "factor": inputs.get("cotangent"), **written})

        return launch


def kernel(operation: str, dtype: str) -> Kernel | None:
    return LogsumexpKernel() if operation in ("logsumexp", "logsumexp_vjp") else None
