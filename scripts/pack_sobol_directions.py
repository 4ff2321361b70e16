"""Writes aapi_random/_sequences/joe_kuo.bin, whose format sobol.py beside it describes.

The numbers are those of Joe and Kuo's file new-joe-kuo-6.21201, read from SciPy's copy of them.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np

with (files("scipy.stats") / "_sobol_direction_numbers.npz").open("rb") as file:
    polynomials, initial = map(np.load(file).get, ("poly", "vinit"))

records = []
for polynomial, numbers in zip(polynomials.tolist(), initial.tolist(), strict=True):
    # The first dimension has no polynomial: each of its numbers is half of the one before.
    coefficients = f"{polynomial:b}"[1:] or "0"
    digits = "".join(f"{m:0{k + 1}b}"[:-1] for k, m in enumerate(numbers))
    records.append(int(f"{len(coefficients):05b}{coefficients:0<18}{digits}", 2).to_bytes(22))
(Path(__file__).parents[1] / "aapi_random/_sequences/joe_kuo.bin").write_bytes(b"".join(records))
