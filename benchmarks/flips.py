"""How often a draw on the generic path takes another outcome than on the kernels."""

import numpy as np

import aapi_random as ar

SIZE = 4_000_000
CALLS = [
    ("gamma", (1.0,), "float32"),
    ("gamma", (1.0,), "float64"),
    ("vonmises", (0.0, 2.0), "float32"),
    ("poisson", (100.0,), "int64"),
    ("poisson", (3e16,), "int64"),
    ("negative_binomial", (2.5, 1e-12), "int64"),
    ("geometric", (1e-17,), "int64"),
    ("zipf", (1.05,), "int64"),
]

for name, parameters, dtype in CALLS:
    on_kernels = getattr(ar, name)(ar.key(0), *parameters, size=SIZE, dtype=dtype)
    with ar.use_backend("generic"):
        generic = getattr(ar, name)(ar.key(0), *parameters, size=SIZE, dtype=dtype)
    if dtype == "int64":
        differs = generic != on_kernels
    else:
        tolerance = 64 * np.finfo(dtype).eps
        differs = ~np.isclose(generic, on_kernels, rtol=tolerance, atol=tolerance)
    print(f"{name}{parameters} in {dtype}: {differs.sum()} of {SIZE}")
