"""Launches the samplers."""

from collections.abc import Callable
from typing import Any

from ..._threads import get_num_threads
from ...plugin import Kernel, SampleRequest
from .._layout import broadcast_strides, collapse
from .operands import DTYPE_CODES, describe
from .targets import native


class SamplingKernel:
    def __call__(self, request: SampleRequest) -> None:
        operands = [request.out, *request.parameters.values()]
        whole = request.out.data.shape
        strides = [broadcast_strides(operand.data, whole) for operand in operands]
        shape, (position_strides, *strides) = collapse(whole, [request.position_strides, *strides])
        out, *parameters = map(describe, operands, strides)
        key = request.key
        draw_strided, _ = native().samplers[request.operation, request.precision]
        draw_strided(
            key[0] | key[1] << 32,
            key[2] | key[3] << 32,
            shape,
            whole[-1] if request.whole_rows else 1,
            request.first_position,
            position_strides,
            out,
            tuple(parameters),
            get_num_threads(),
        )

    def _plain_entry(self, operation: str, dtype: str) -> tuple[Callable[..., Any], int]:
        """The native entry that the shortcut for small calls uses, and the code of its dtype."""
        precision = "float32" if dtype == "float32" else "float64"
        return native().samplers[operation, precision][1], DTYPE_CODES[dtype]


def kernel(operation: str, dtype: str) -> Kernel | None:
    return SamplingKernel() if (operation, "float64") in native().samplers else None
