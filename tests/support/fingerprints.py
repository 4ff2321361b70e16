"""A digest of the draws of every kernel, to compare between builds."""

import hashlib

from support.samplers import BRANCHES, CASE_IDS, CASES, KEY, draw, mixed_parameters

import aapi_random as ar


def fingerprints():
    arrays = {
        label: draw(name, parameters, 6001, dtype=dtype)
        for label, (name, parameters, dtype) in zip(CASE_IDS, CASES, strict=True)
    }
    for name in BRANCHES:
        arrays[f"{name}-mixed"] = draw(name, mixed_parameters(name, 1501)[1], 1501)
        region = (slice(1, 9), slice(3, None, 2))
        arrays[f"{name}-region"] = draw(name, BRANCHES[name][-1], (10, 41), region=region)
    for dtype in ("float16", "float32", "float64"):
        arrays[f"dirichlet-{dtype}"] = ar.dirichlet(KEY, [0.01, 1, 5], 1000, dtype=dtype)
        arrays[f"sobol-{dtype}"] = ar.sobol(KEY, (301, 13), dtype=dtype)
        arrays[f"long-dirichlet-{dtype}"] = ar.dirichlet(KEY, [0.5, 2] * 1500, dtype=dtype)
    return {label: hashlib.sha256(array.tobytes()).hexdigest() for label, array in arrays.items()}
