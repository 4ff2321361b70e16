"""The extension modules' launches, as Python calls them."""

from dataclasses import dataclass

from ...plugin import DTYPES, Call, Launch, Signature
from .._native_call import call_native
from .targets import native


@dataclass(frozen=True)
class NativeLaunch:
    capsule: object

    def __call__(self, call: Call) -> None:
        call_native(self.capsule, call)


def prepare(signature: Signature) -> Launch | None:
    capsule = native().prepare(
        signature.kernel,
        DTYPES.index(signature.dtype),
        signature.precision == "float64",
        [operand.has_core for operand in signature.inputs],
        [(operand.number, operand.has_core) for operand in signature.outputs],
    )
    return None if capsule is None else NativeLaunch(capsule)
