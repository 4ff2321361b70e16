"""The extension modules' launches, as Python calls them."""

from dataclasses import dataclass

import numpy as np

from ..._formulas.lowering import program_of
from ..._formulas.program import Program
from ...plugin import DTYPES, Call, Launch, Signature
from .._native_call import call_native
from .targets import native

_EVALUATED: set[str] = set()


@dataclass(frozen=True)
class NativeLaunch:
    capsule: object
    is_compiled: bool

    def __call__(self, call: Call) -> None:
        call_native(self.capsule, call)


def _add_program(given: Program) -> str:
    """Hand a traced formula to the tile evaluator, which computes in one precision throughout."""
    program, steps = given.wider or given, []
    for op, results, operands, value, last_uses in program.steps:
        numbers = [] if op == "call" or value is None else np.ravel(value).astype(float).tolist()
        kernel = value.operation.kernel if op == "call" else ""
        steps.append((op, results, operands, last_uses, numbers, kernel))
    cores = program.core_inputs, program.core_outputs
    _EVALUATED.add(given.kernel)
    native().add_program(
        given.kernel,
        program.dtype == "float64",
        [program.input_count, program.output_count, *cores, program.prepared],
        [(kind, is_mask, float(value)) for kind, is_mask, value in program.registers],
        steps,
    )
    return given.kernel


def _capsule(signature: Signature, kernel: str) -> object:
    return native().prepare(
        kernel,
        DTYPES.index(signature.dtype),
        signature.precision == "float64",
        [operand.has_core for operand in signature.inputs],
        [(operand.number, operand.has_core) for operand in signature.outputs],
    )


def prepare(signature: Signature) -> Launch | None:
    program = program_of(signature, has_float64=True)
    # Most of a density's gradient comes sooner from a compiled kernel for all of it.
    may_take_whole = len(signature.outputs) > 1 and signature.kernel.startswith("densities/")
    for is_whole in (False, True) if may_take_whole else (False,):
        own = program_of(signature, has_float64=True, is_whole=True) if is_whole else program
        name = own.kernel if own else signature.kernel
        if name not in _EVALUATED and (capsule := _capsule(signature, name)):
            return NativeLaunch(capsule, is_compiled=True)
    capsule = program and _capsule(signature, _add_program(program))
    return NativeLaunch(capsule, is_compiled=False) if capsule else None
