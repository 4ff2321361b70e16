"""Launches the samplers."""

from types import ModuleType

from ..._key import halves_of
from ..._threads import get_num_threads
from ...plugin import Kernel, SampleRequest
from .operands import DTYPE_CODES
from .targets import native


class SamplingKernel:
    def __call__(self, request: SampleRequest) -> None:
        native().samplers[request.operation, request.precision](
            halves_of(request.key),
            request.out.data,
            DTYPE_CODES[request.out.dtype],
            tuple([(data, DTYPE_CODES[dtype]) for data, dtype in request.parameters.values()]),
            request.whole_rows,
            (request.first_position, request.position_strides),
            get_num_threads,
        )

    @property
    def _native(self) -> ModuleType:
        """For _sampling/_shortcut.py, which has no time to build a request."""
        return native()


def kernel(operation: str, dtype: str) -> Kernel | None:
    return SamplingKernel() if (operation, "float64") in native().samplers else None
