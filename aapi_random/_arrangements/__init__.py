"""Draws that pick or reorder items, and bytes."""

from ._bytes import bytes
from ._choice import choice
from ._permutation import permutation, permuted, shuffle

__all__ = ["bytes", "choice", "permutation", "permuted", "shuffle"]
