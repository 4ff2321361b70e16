"""Launches ``choice`` with weights."""

from ...plugin import Operand
from .orders import Sorter
from .trees import Trees
from .walks import Rows, walked


def _trees_of(rows: Rows, p: Operand) -> Trees:
    trees = Trees(rows, p, "uint64")
    trees.grow("weighted", "WholeWeights", "double", trees.length)
    return trees


def with_replacement(rows: Rows, p: Operand, tolerance: Operand) -> None:
    weights = _trees_of(rows, p).struct, walked(tolerance, (), "float64")
    stream = rows.streams, rows.position_step
    rows.launch("weighted", "pick_by_weight", rows.size, *stream, *weights, rows.out, rows.length)


def without_replacement(rows: Rows, p: Operand, tolerance: Operand) -> None:
    trees = _trees_of(rows, p)
    sorter = Sorter(rows, trees.length)
    clocks = rows.streams, trees.struct, trees.weights, sorter.pairs
    rows.launch("weighted", "start_clocks", sorter.size, *clocks)
    sorter.sort(rows.length)
    arrivals = trees.struct, walked(tolerance, (), "float64"), sorter.pairs
    rows.launch("weighted", "take_earliest", rows.size, *arrivals, rows.out, rows.length)
