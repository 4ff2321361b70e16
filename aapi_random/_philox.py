"""Philox4x32-10 on Python ints or int32 arrays, and the counter layout of docs/stream.md.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
"""

from collections.abc import Sequence

from ._arrays import Array
from ._arrays.words import multiply_wide, signed

MAX_ATTEMPTS = 256

_WORD = 2**32 - 1
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = signed(0x9E3779B9), signed(0xBB67AE85)


def _wrapped(word: Array) -> Array:
    return signed(word) if isinstance(word, int) else word


def _of_integers(c0: int, c1: int, c2: int, c3: int, k0: int, k1: int) -> tuple[int, ...]:
    """Python's ints hold a whole product, which makes deriving a key several times quicker."""
    (m0, m2), (step0, step1) = _MULTIPLIERS, _KEY_STEPS
    for _ in range(10):
        first, second = c0 * m0, c2 * m2
        c0, c2 = (second >> 32 ^ c1 ^ k0) & _WORD, (first >> 32 ^ c3 ^ k1) & _WORD
        c1, c3, k0, k1 = second, first, k0 + step0, k1 + step1
    return signed(c0), signed(c1), signed(c2), signed(c3)


def philox(counter: Sequence[Array], key: Sequence[Array]) -> tuple[Array, ...]:
    """The four words for a counter of four words and a key of two, all signed."""
    if all(type(word) is int for word in (*counter, *key)):
        return _of_integers(*(word & _WORD for word in (*counter, *key)))
    c0, c1, c2, c3 = map(_wrapped, counter)
    k0, k1 = map(_wrapped, key)
    for _ in range(10):
        high0, low0 = multiply_wide(c0, signed(_MULTIPLIERS[0]))
        high2, low2 = multiply_wide(c2, signed(_MULTIPLIERS[1]))
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = _wrapped(k0 + _KEY_STEPS[0]), _wrapped(k1 + _KEY_STEPS[1])
    return c0, c1, c2, c3


def block(
    key: Sequence[Array], low: Array, high: Array, sub_draw: int, attempt: Array = 0
) -> tuple[Array, ...]:
    """The block whose 48-bit index has these low 32 and high 16 bits."""
    return philox((low, high | (attempt << 16) | signed(sub_draw << 24), *key[2:]), key[:2])
