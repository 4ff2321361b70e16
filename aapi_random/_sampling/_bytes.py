"""Random bytes."""

import builtins
import operator

import numpy as np

from ._direct import draw_directly
from ._integers import INTEGERS, integers
from ._sampler import Key


def bytes(key: Key, length: int) -> builtins.bytes:
    """Draw ``length`` random bytes, on the host: the raw stream, as little-endian words."""
    length = operator.index(length)
    if length < 0:
        raise ValueError(f"length must not be negative, got {length}")
    size = (length + 3) // 4
    words = draw_directly(INTEGERS, key, size, {"dtype": "uint32"}, (0, 2**32, 0))
    if words is None:
        words = integers(key, 2**32, size=size, dtype="uint32", xp=np)
    return builtins.bytes(words.astype("<u4", copy=False).view(np.uint8)[:length].data)
