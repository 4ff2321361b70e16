"""Philox4x32-10 on Python ints or int32 arrays, and the counter layout of docs/stream.md.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import TypeAlias

import numpy as np

from .._arrays import Array
from .._libraries import Placement, placement_of
from .words import multiply_wide, signed

# Four unsigned Python ints, or four int32 arrays where the key is lazy or there are several.
KeyWords: TypeAlias = tuple[Array, ...]

MAX_ATTEMPTS = 256

_WORD = 2**32 - 1
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85


class Purpose(IntEnum):
    """The sub-draw numbers that derive keys. No sampler uses them."""

    FOLD_IN_NEGATIVE = 249
    STAGE = 250
    FOLD_IN_LOW_BITS = 251
    HOST_BITS = 252
    SPAWN = 253
    FOLD_IN = 254
    SPLIT = 255


def words_of(key: Array) -> KeyWords:
    """The words of a task's keys."""
    if isinstance(key, np.ndarray) and key.ndim == 1:
        return tuple(key.astype(np.uint32).tolist())
    xp = placement_of(key).xp
    return tuple(xp.unstack(xp.astype(key, xp.int32), axis=-1))


def _wrapped(word: Array) -> Array:
    return signed(word) if isinstance(word, int) else word


def _in_32_bits(words: Sequence[Array]) -> tuple[Array, ...]:
    c0, c1, c2, c3, k0, k1 = map(_wrapped, words)
    m0, m2, step0, step1 = map(signed, _MULTIPLIERS + _KEY_STEPS)
    for _ in range(10):
        high0, low0 = multiply_wide(c0, m0)
        high2, low2 = multiply_wide(c2, m2)
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = _wrapped(k0 + step0), _wrapped(k1 + step1)
    return c0, c1, c2, c3


def _in_64_bits(words: Sequence[Array]) -> tuple[Array, ...]:
    """Philox on 64-bit products, in a quarter of the steps. Only a result's low 32 bits count."""
    c0, c1, c2, c3, k0, k1 = words
    (m0, m2), (step0, step1) = _MULTIPLIERS, _KEY_STEPS
    for _ in range(10):
        # Steps in place spare an array library most of its allocations.
        first, second = c0 & _WORD, c2 & _WORD
        first *= m0
        second *= m2
        c0, c1, c2, c3 = second >> 32 ^ c1, second, first >> 32 ^ c3, first
        c0 ^= k0
        c2 ^= k1
        k0, k1 = k0 + step0, k1 + step1
    return c0, c1, c2, c3


def philox(
    counter: Sequence[Array], key: Sequence[Array], wide_in: Placement | None = None
) -> tuple[Array, ...]:
    """The four words for a counter of four words and a key of two, all signed.

    ``wide_in`` is the arrays' placement, if that has int64.
    """
    words = (*counter, *key)
    if all(isinstance(word, int) for word in words):
        return tuple(map(signed, _in_64_bits(words)))
    if wide_in is None:
        return _in_32_bits(words)
    xp, device = wide_in.xp, wide_in.device
    # A product of Python ints could be too large to meet an int64 array.
    wide = [
        xp.asarray(x, dtype=xp.int64, device=device)
        if isinstance(x, int)
        else xp.astype(x, xp.int64)
        for x in words
    ]
    return tuple(xp.astype(word << 32 >> 32, xp.int32) for word in _in_64_bits(wide))


def block(
    key: Sequence[Array],
    low: Array,
    high: Array,
    sub_draw: Array,
    attempt: Array = 0,
    wide_in: Placement | None = None,
) -> tuple[Array, ...]:
    """The block whose 48-bit index has these low 32 and high 16 bits."""
    return philox(
        (low, high | (attempt << 16) | _wrapped(sub_draw << 24), *key[2:]), key[:2], wide_in
    )


def derive(key: Array, purpose: Purpose, index: int) -> Array:
    """Key number ``index`` of those that are derived from a task's key for a purpose."""
    words = block(words_of(key), index & _WORD, index >> 32, purpose)
    if isinstance(key, np.ndarray):
        return np.stack(words, axis=-1).astype(np.uint32)
    return placement_of(key).xp.stack(list(words), axis=-1)
