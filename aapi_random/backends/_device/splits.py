"""Launches ``multinomial`` and ``multivariate_hypergeometric``: up the trees, and down again."""

from ...plugin import DTYPES, Operand
from .trees import Trees
from .walks import Rows, walked


def _split_down(rows: Rows, split: str, trees: Trees, totals: Operand) -> None:
    counts = rows.scratch(rows.count * ((rows.length + 1) // 2), "uint64")
    operands = rows.streams, trees.struct, walked(totals, rows.leading), counts, rows.out
    for depth in range(trees.depth):
        nodes = -(-rows.length >> trees.depth - depth)
        rows.launch("splits", f"split_level<{split}>", rows.count * nodes, *operands, depth, nodes)


def multinomial(rows: Rows, n: Operand, pvals: Operand) -> None:
    trees = Trees(rows, pvals, "float64")
    trees.grow("splits", "BinomialSplit", "double", rows.length - 1)
    dtype = DTYPES.index(pvals.dtype)
    rows.launch("splits", "fill_last", trees.count, trees.struct, trees.weights, dtype)
    _split_down(rows, "BinomialSplit", trees, n)


def multinomial_by_logits(rows: Rows, n: Operand, logits: Operand) -> None:
    trees = Trees(rows, logits, "float64")
    trees.grow("splits", "Largest", "double", rows.length, repeats=True)
    rows.launch("splits", "weigh_logits", trees.count << trees.depth, trees.struct)
    trees.add_up("splits", "BinomialSplit")
    _split_down(rows, "BinomialSplit", trees, n)


def multivariate_hypergeometric(rows: Rows, colors: Operand, nsample: Operand) -> None:
    trees = Trees(rows, colors, "uint64")
    trees.grow("splits", "HypergeometricSplit", "u64", rows.length)
    _split_down(rows, "HypergeometricSplit", trees, nsample)
