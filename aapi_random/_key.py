"""Keys: 128 bits that fix every draw, and the ways to derive new ones."""

import operator
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.random import BitGenerator, SeedSequence
from numpy.typing import NDArray

from ._arrays import Array, compat, dtypes
from ._arrays.control import is_lazy
from ._arrays.placement import HOST, Placement, is_array
from ._arrays.shapes import MAX_ELEMENTS
from ._philox import block

Seed: TypeAlias = (
    "int | np.integer[Any] | Sequence[int] | NDArray[np.integer[Any]] | SeedSequence | BitGenerator"
    " | np.random.Generator | np.random.RandomState | None"
)

# Four unsigned Python ints, or four 0-d int32 arrays where the key is traced.
KeyWords: TypeAlias = tuple[Array, ...]

_WORD = 2**32 - 1


class Purpose(IntEnum):
    """The sub-draw numbers that derive keys. No sampler uses them."""

    STAGE = 250
    FOLD_IN_LOW_BITS = 251
    HOST_BITS = 252
    SPAWN = 253
    FOLD_IN = 254
    SPLIT = 255


def key(seed: Seed = None) -> NDArray[np.uint32]:
    """The key for a seed: ``SeedSequence(seed).generate_state(4)``, a uint32 array of shape (4,).

    A seed is None for fresh entropy, a non-negative int of any size, a sequence of such ints or a
    ``SeedSequence``. A NumPy ``BitGenerator``, ``Generator`` or ``RandomState`` gives up 128 bits.
    """
    if isinstance(seed, BitGenerator):
        seed = np.random.Generator(seed)
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return np.frombuffer(seed.bytes(16), "<u4").astype(np.uint32)
    if not isinstance(seed, SeedSequence):
        try:
            seed = SeedSequence(np.asarray(seed).tolist() if is_array(seed) else seed)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"seed must be made of non-negative integers, got {seed!r}") from None
    return seed.generate_state(4).astype(np.uint32)


def words_of(key: Array) -> KeyWords:
    """The words of a key array. A key on a device is read back, unless it is traced."""
    if isinstance(key, list | tuple):
        key = np.asarray(key)
    if not is_array(key):
        raise TypeError(f"key must be an array from aapi_random.key(seed), got {key!r}")
    dtype = dtypes.name_of(key.dtype)
    if tuple(key.shape) != (4,) or dtype not in ("uint32", "int32", "uint64", "int64"):
        raise ValueError(f"key must be 4 uint32 words, got shape {tuple(key.shape)} of {dtype}")
    if is_lazy(key):
        xp = compat.array_namespace(key)
        return tuple(xp.unstack(xp.astype(key, xp.int32)))
    words = key.tolist() if hasattr(key, "tolist") else [int(key[i]) for i in range(4)]
    if "64" in dtype and not all(0 <= word <= _WORD for word in words):
        raise ValueError(f"key must be 4 uint32 words, got {words}")
    return tuple(word & _WORD for word in words)


def halves_of(words: Sequence[int]) -> tuple[int, int]:
    """Philox's 64-bit key, and the stream word."""
    return words[0] | words[1] << 32, words[2] | words[3] << 32


def derive(words: KeyWords, purpose: Purpose, index: int) -> KeyWords:
    """The key of that index among those derived for a purpose."""
    derived = block(words, index & _WORD, index >> 32, purpose)
    return tuple(word & _WORD if isinstance(word, int) else word for word in derived)


def as_array(words: Sequence[Array], placement: Placement) -> Array:
    """Key words as a uint32 array, with the words along its last axis."""
    if isinstance(words[0], int):
        return placement.upload(np.array(words, np.uint32))
    xp = placement.xp
    return xp.astype(xp.stack(list(words), axis=-1), xp.uint32)


def _placement_of(key: Array) -> Placement:
    return Placement.of(key) if is_array(key) else HOST


def derive_range(words: KeyWords, purpose: Purpose, indices: range) -> NDArray[np.uint32]:
    """The keys of consecutive indices, one a row."""
    if len(indices) < 16:  # Python's ints beat the overhead of NumPy's calls.
        return np.array([derive(words, purpose, i) for i in indices], np.uint32).reshape(-1, 4)
    index = np.arange(indices.start, indices.stop, dtype=np.int64)
    derived = block(words, index.astype(np.int32), (index >> 32).astype(np.int32), purpose)
    return np.stack(derived, axis=-1).view(np.uint32)


def as_count(name: str, value: Any) -> int:
    """A number of keys to derive."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None
    if not 0 <= count <= MAX_ELEMENTS:
        raise ValueError(f"{name} must be between 0 and 2**48, got {count}")
    return count


def split(key: Array, n: int = 2) -> Array:
    """``n`` new, independent keys, as an array of shape (n, 4) in the key's library."""
    words, placement, n = words_of(key), _placement_of(key), as_count("n", n)
    if not is_lazy(key):
        return placement.upload(derive_range(words, Purpose.SPLIT, range(n)))
    index = placement.xp.arange(n, dtype=placement.xp.int32)
    return as_array(block(words, index, 0, Purpose.SPLIT), placement)


def fold_in(key: Array, i: Any) -> Array:
    """A new key for the non-negative integer ``i``, such as a step or a worker's rank.

    ``i`` may be of any size. A traced ``i`` must be below 2**48.
    """
    words = words_of(key)
    if is_lazy(i):
        if tuple(i.shape) != () or dtypes.name_of(i.dtype) not in dtypes.INTEGERS:
            raise TypeError(f"i must be one integer, got {i!r}")
        xp = Placement.of(i).xp
        high = xp.astype(i >> 32, xp.int32) & 0xFFFF if i.dtype.itemsize == 8 else 0
        return as_array(
            block(words, xp.astype(i, xp.int32), high, Purpose.FOLD_IN), Placement.of(i)
        )
    try:
        i = operator.index(i)
    except TypeError:
        raise TypeError(f"i must be one integer, got {i!r}") from None
    if i < 0:
        raise ValueError(f"i must not be negative, got {i}")
    while i >= MAX_ELEMENTS:
        i, low_bits = divmod(i, MAX_ELEMENTS)
        words = derive(words, Purpose.FOLD_IN_LOW_BITS, low_bits)
    return as_array(derive(words, Purpose.FOLD_IN, i), _placement_of(key))
