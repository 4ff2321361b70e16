"""Launches permutations, and ``choice`` without weights or replacement."""

from ...plugin import Operand
from .source import C_TYPES
from .walks import Rows, Struct, walked


def permutation(rows: Rows) -> None:
    size, dtype = rows.size, "uint32" if rows.length < 2**32 else "uint64"
    lists = (rows.scratch(size, dtype) for _ in range(3))
    shuffle = Struct(f"Shuffle<{C_TYPES[dtype]}>", (*lists, rows.length))
    rows.launch("orders", "draw_partners", size, rows.streams, shuffle)
    rows.launch("orders", "list_steps", size, shuffle)
    rows.launch("orders", "trace_places", size, shuffle, rows.out)


class Sorter:
    """Rows of pairs for a merge sort, which passes them back and forth between two arrays."""

    def __init__(self, rows: Rows, length: int) -> None:
        self._rows, self._length, self.size = rows, length, rows.count * length
        self.pairs, self._spare = self._pairs(), self._pairs()

    def _pairs(self) -> Struct:
        keys, values = (self._rows.scratch(self.size, "uint64") for _ in range(2))
        return Struct("Pairs", (keys, values, self._length))

    def apply(self, function: str, *numbers: int) -> None:
        self._rows.launch("orders", function, self.size, self.pairs, self._spare, *numbers)
        self.pairs, self._spare = self._spare, self.pairs

    def sort(self, kept: int) -> None:
        """Stably, and only as far as the first ``kept`` of each row."""
        for level in range((self._length - 1).bit_length()):
            self.apply("merge_runs", 1 << level, kept)


def repeats_last(rows: Rows, population: Operand) -> None:
    sorter, span = Sorter(rows, rows.length), walked(population, rows.leading)
    rows.launch("orders", "draw_candidates", rows.size, rows.streams, sorter.pairs, span)
    sorter.sort(rows.length)
    sorter.apply("put_repeats_last")
    sorter.sort(rows.length)
    rows.launch("orders", "write_values", rows.size, sorter.pairs, rows.out)
