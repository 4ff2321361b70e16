"""Launches the logsumexp kernels."""

import numpy as np

from ..._threads import get_num_threads
from ...plugin import Kernel, LogsumexpRequest, Operand
from .._layout import Steps
from .._logsumexp import Pass, passes, single_pass
from .operands import describe
from .targets import native

# In the order of the enums in native/logsumexp_pass.h.
_KINDS = ("value", "normaliser", "gradient_a", "gradient_b", "softmax")
_ROLES = ("a", "b", "peak", "factor", "carry", "out", "second")


def _scratch(shape: Steps, dtype: str) -> Operand:
    return Operand(np.empty(shape, dtype), dtype)


def _run(request: LogsumexpRequest, step: Pass) -> bool:
    """False if the pass is a softmax that the driver declines."""
    operands = [
        (_ROLES.index(role), describe(operand, kept), summed)
        for role, (operand, kept, summed) in step.operands.items()
    ]
    done: bool = native().logsumexp(
        _KINDS.index(step.kind),
        request.precision == "float64",
        step.adds,
        step.sums_along_memory,
        step.kept,
        step.summed,
        operands,
        get_num_threads(),
    )
    return done


def _launch(request: LogsumexpRequest) -> None:
    if (step := single_pass(request)) and _run(request, step):
        return
    for step in passes(request, _scratch):
        _run(request, step)


def kernel(operation: str, dtype: str) -> Kernel | None:
    return _launch if operation in ("logsumexp", "logsumexp_vjp") else None
