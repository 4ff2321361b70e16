"""The extension modules' launches, as Python calls them."""

from dataclasses import dataclass

import numpy as np

from ..._formulas.lowering import program_of
from ..._formulas.program import Program
from ...plugin import DTYPES, Call, Launch, Signature
from .._native_call import call_native
from .targets import native


@dataclass(frozen=True)
class NativeLaunch:
    capsule: object

    def __call__(self, call: Call) -> None:
        call_native(self.capsule, call)


def _add_program(given: Program) -> None:
    """Hand a traced formula to the tile evaluator, which computes in one precision throughout."""
    program, steps = given.wider or given, []
    for op, results, operands, value, last_uses in program.steps:
        numbers = [] if op == "call" or value is None else np.ravel(value).astype(float).tolist()
        kernel = value.operation.kernel if op == "call" else ""
        steps.append((op, results, operands, last_uses, numbers, kernel))
    cores = program.core_inputs, program.core_outputs
    native().add_program(
        given.kernel,
        program.dtype == "float64",
        [program.input_count, program.output_count, *cores, program.prepared],
        [(kind, is_mask, float(value)) for kind, is_mask, value in program.registers],
        steps,
    )


def prepare(signature: Signature) -> Launch | None:
    if program := program_of(signature, has_float64=True):
        _add_program(program)
    capsule = native().prepare(
        program.kernel if program else signature.kernel,
        DTYPES.index(signature.dtype),
        signature.precision == "float64",
        [operand.has_core for operand in signature.inputs],
        [(operand.number, operand.has_core) for operand in signature.outputs],
    )
    return None if capsule is None else NativeLaunch(capsule)
