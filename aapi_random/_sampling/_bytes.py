"""Random bytes."""

import builtins
import operator

import numpy as np

from ._integers import integers
from ._sampler import Key


def bytes(key: Key, length: int) -> builtins.bytes:
    """Draw ``length`` random bytes, on the host: the raw stream, as little-endian words."""
    length = operator.index(length)
    if length < 0:
        raise ValueError(f"length must not be negative, got {length}")
    words = integers(key, 2**32, size=(length + 3) // 4, dtype="uint32", xp=np)
    return builtins.bytes(words.astype("<u4", copy=False).view(np.uint8)[:length].data)
