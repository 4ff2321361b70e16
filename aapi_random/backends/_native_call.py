"""Hands a call from Python to a native launch, the CPU's or CUDA's."""

from typing import Any

import numpy as np

from .._engine import _native
from .._engine.threads import get_num_threads
from .._libraries.cuda import CudaView
from ..plugin import DTYPES, Call, Operand


def _coded(operand: Operand) -> tuple[Any, int]:
    data = operand.data
    if isinstance(data, CudaView):
        data = data.address, data.shape, data.strides
    elif isinstance(data, tuple):
        data = np.array(data, np.uint32)
    return data, DTYPES.index(operand.dtype)


def call_native(launch: object, call: Call) -> None:
    _native.call_launch(
        launch,
        list(map(_coded, call.inputs)),
        list(map(_coded, call.outputs)),
        call.first_position,
        tuple(call.position_strides),
        sum(1 << axis for axis in call.axes),
        call.keepdims,
        get_num_threads,
    )
