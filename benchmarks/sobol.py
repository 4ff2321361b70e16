"""Scrambled Sobol points from a new seed, beside SciPy's and torch's."""

import warnings
from collections.abc import Iterator

import torch
from rows import OURS, Row
from scipy.stats import qmc

import aapi_random as ar

SIZES = [(2**16, 32), (16, 2), (1000, 5), (2**18, 1), (50_000, 13), (1024, 1111)]


def row(n, d, dtype):
    key, in_torch = ar.key(0), getattr(torch, dtype)
    contenders = {
        OURS: lambda: ar.sobol(key, (n, d), dtype=dtype),
        "SciPy": lambda: qmc.Sobol(d, rng=0).random(n),
        "torch": lambda: torch.quasirandom.SobolEngine(d, True, 0).draw(n, dtype=in_torch),
    }
    return Row(
        f"sobol, {n:,} x {d:,}, {dtype}",
        n * d,
        contenders,
        note="SciPy has only float64." * (dtype == "float32"),
        target={"SciPy": 2, "torch": 2} if (n, d) == SIZES[0] else None,
    )


def rows() -> Iterator[Row]:
    warnings.filterwarnings("ignore", "The balance properties")
    return (row(n, d, dtype) for n, d in SIZES for dtype in ("float64", "float32"))
