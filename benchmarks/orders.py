"""``shuffled_index`` beside NumPy's ``permutation`` of as many items as it has places."""

import numpy as np
from rows import OURS, Row, looped

import aapi_random as ar

UNIT = "ns a place"


def rows():
    names = {"ar": ar, "key": ar.key(0), "rng": np.random.default_rng(0)}
    for label, count, n, target in (
        ("10**6 places of 10**6", 10**6, 10**6, 1),
        ("10**6 places of 2**20 + 1", 10**6, 2**20 + 1, 1),
        ("10**6 places of 10**18", 10**6, 10**18, 1),
        ("256 places of 10**9", 256, 10**9, None),
        ("one place of 10**9", 1, 10**9, None),
    ):
        own = names | {"index": np.arange(count) if count > 1 else 7}
        repeats = 1000 if count < 1000 else 1
        contenders = {
            OURS: looped(f"ar.shuffled_index(key, index, {n})", own, repeats),
            "NumPy": looped(f"rng.permutation({count})", own, repeats),
        }
        yield Row(label, count * repeats, contenders, target=target)
