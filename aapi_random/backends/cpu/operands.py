"""Operands in the form that the extension modules take."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ...plugin import DTYPES, Operand

DTYPE_CODES = {name: code for code, name in enumerate(DTYPES)}

# Takes the arrays or numbers of the inputs, and the outputs, by name. False if it declines.
Prepared: TypeAlias = Callable[[Mapping[str, Any], Mapping[str, Any]], bool]


def data_of(operands: Mapping[str, Operand]) -> dict[str, Any]:
    return {name: operand.data for name, operand in operands.items()}
