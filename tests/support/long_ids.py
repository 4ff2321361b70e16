"""Integers on each side of every boundary that ``fold_in`` has, for each library that traces it."""

import numpy as np

import aapi_random as ar

KEY = ar.key(7)
_VALID = [0, 5, 2**31 - 1, 2**32 - 1, 2**48 - 1, 2**48, 2**48 + 5, 5 << 48, 2**63 - 1]
_VALID += [2**63, 2**64 - 2**48 + 5, 2**64 - 1]
_NEGATIVE = [-1, -5, -(2**31), -(2**48), -(2**48) - 1, -(2**49) - 1, -(2**63)]


def check_ids(fold_in, dtype):
    """``fold_in(key, ids)`` takes a NumPy vector, and gives a key for each of its elements."""
    limits = np.iinfo(dtype)
    valid = [i for i in _VALID if i <= limits.max]
    negative = [i for i in _NEGATIVE if i >= limits.min]
    keys = np.asarray(fold_in(KEY, np.array(valid + negative, dtype)))
    expected = np.array([ar.fold_in(KEY, i) for i in valid])
    np.testing.assert_array_equal(keys[: len(valid)], expected, strict=True)
    aliases = {i % 2**bits for i in negative for bits in (32, 48, 64, 96)} | {-i for i in negative}
    taken = {tuple(ar.fold_in(KEY, i)) for i in (*valid, *aliases)}
    assert len(set(map(tuple, keys[len(valid) :])) - taken) == len(negative)
