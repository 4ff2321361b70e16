"""The extension modules' launches, as Python calls them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._engine import _native
from ..._engine.threads import get_num_threads
from ...plugin import DTYPES, Call, Launch, Operand, Signature
from .targets import native


def _coded(operand: Operand) -> tuple[Any, int]:
    data = np.array(operand.data, np.uint32) if isinstance(operand.data, tuple) else operand.data
    return data, DTYPES.index(operand.dtype)


@dataclass(frozen=True)
class NativeLaunch:
    capsule: object

    def __call__(self, call: Call) -> None:
        _native.call_launch(
            self.capsule,
            list(map(_coded, call.inputs)),
            list(map(_coded, call.outputs)),
            call.first_position,
            tuple(call.position_strides),
            sum(1 << axis for axis in call.axes),
            call.keepdims,
            get_num_threads,
        )


def prepare(signature: Signature) -> Launch | None:
    capsule = native().prepare(
        signature.kernel,
        DTYPES.index(signature.dtype),
        signature.precision == "float64",
        [operand.has_core for operand in signature.inputs],
        [(operand.number, operand.has_core) for operand in signature.outputs],
    )
    return None if capsule is None else NativeLaunch(capsule)
