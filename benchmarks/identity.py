"""Draws by id and by region, beside a plain draw of as many values."""

import numpy as np
from rows import OURS, Row, looped

import aapi_random as ar

UNIT = "ns a value"

# Each has our call, its number of values, the plain draw, who makes that, and the target.
CALLS = [
    ("normal(fold_in(key, ids))", 20_000, "normal(size=n)", "NumPy", 1),
    ("normal(fold_in(key, ids))", 100, "normal(size=n)", "NumPy", None),
    ("normal(fold_in(key, ids))", 10**6, "normal(size=n)", "NumPy", None),
    ("normal(fold_in(key, hashes))", 20_000, "normal(size=n)", "NumPy", None),
    ("poisson(fold_in(key, ids), rates)", 20_000, "poisson(rates)", "NumPy", None),
    ("gamma(keys, 2.5)", 20_000, "gamma(2.5, size=n)", "NumPy", None),
    ("normal(key, size=10**12, region=ids)", 20_000, "normal(size=n)", "NumPy", None),
    ("normal(key, size=1000, region=slice(100, 200))", 100, "normal(key, size=n)", "whole", 0.5),
    ("normal(key, size=(50, 50), region=box)", 100, "normal(key, size=(10, 10))", "whole", 0.5),
    ("normal(key, size=1000, region=ids)", 100, "normal(key, size=n)", "whole", 0.5),
]


def rows():
    key, rng = ar.key(0), np.random.default_rng(0)
    for ours, n, plain, peer, target in CALLS:
        ids = rng.permutation(7 * n)[:n]
        names = {name: getattr(ar, name) for name in ("normal", "poisson", "gamma", "fold_in")}
        names |= {"key": key, "keys": ar.split(key, n), "n": n, "ids": ids, "rng": rng}
        names |= {"hashes": rng.integers(2**63, size=n), "rates": rng.uniform(0, 10, n)}
        names["box"], repeats = np.s_[10:20, 5:15], max(100_000 // n, 1)
        label, theirs = ("NumPy", f"rng.{plain}") if peer == "NumPy" else ("no region", plain)
        contenders = {OURS: looped(ours, names, repeats), label: looped(theirs, names, repeats)}
        yield Row(f"{ours}, {n:,} values", n * repeats, contenders, target=target)
