"""Random bytes."""

import builtins
import operator

import numpy as np

from .._engine.compiling import compiled_as
from .._engine.key_source import Key, reserved
from ..stats._laws.integers import integers


@compiled_as("outside")
def bytes(key: Key, length: int) -> builtins.bytes:
    """Draw ``length`` random bytes, on the host: the raw stream, as little-endian words.

    Args:
        key: A key. As a method of a ``Generator``, the function takes none.
        length: How many bytes.

    Returns:
        A ``bytes`` object. It is not fit for secrets.

    Raises:
        ValueError: ``length`` is negative.

    Example:
        >>> ar.bytes(ar.key(0), 4).hex()
        '4d40b64e'
    """
    length = operator.index(length)
    if length < 0:
        raise ValueError(f"length must not be negative, got {length}")
    with reserved(key) as key:
        words = integers(key, 2**32, size=(length + 3) // 4, dtype="uint32", xp=np)
        return builtins.bytes(words.astype("<u4", copy=False).view(np.uint8)[:length].data)
