"""Operands in the form that the extension modules take."""

from typing import Any

from ...plugin import DTYPES, Operand
from .._layout import Steps

DTYPE_CODES = {name: code for code, name in enumerate(DTYPES)}


def describe(operand: Operand, strides: Steps) -> tuple[Any, int, Steps]:
    """The array or number, its dtype's code and its strides in bytes."""
    return operand.data, DTYPE_CODES[operand.dtype], strides
