"""Launches ``dirichlet`` where a thread for each row would leave most of a GPU idle."""

import math

from ...plugin import Operand
from .._layout import Steps
from .source import C_TYPES
from .walks import Rows, Value, walked

# Of which one thread finds the largest.
_CHUNK = 128


def are_few_and_long(shape: Steps) -> bool:
    return shape[-1] >= 64 and math.prod(shape[:-1]) < 2**16


def dirichlet(rows: Rows, alpha: Operand, precision: str) -> None:
    def launch(function: str, threads: int, *values: Value) -> None:
        rows.launch("long_rows", f"{function}<{C_TYPES[precision]}>", threads, *values)

    length, size = rows.length, rows.size
    bases, boosts = (rows.scratch(size, precision) for _ in range(2))
    launch("draw_parts", size, rows.streams, walked(alpha, rows.shape), length, bases, boosts)
    peaks, width = boosts, length
    while width > 1:
        wider, width = (peaks, width), -(-width // _CHUNK)
        peaks = rows.scratch(rows.count * width, precision)
        launch("keep_largest", rows.count * width, *wider, peaks, width)
    launch("weigh", size, bases, boosts, peaks, length)
    totals = rows.scratch(rows.count, precision)
    launch("sum_row", rows.count, bases, length, totals)
    launch("write_shares", size, bases, totals, length, rows.out)
