"""The simplest samplers beside mkl_random and randompack, with all on one thread."""

from functools import partial

import mkl_random
import numpy as np
import randompack
from rows import OURS, Row

import aapi_random as ar

SIZE = 4_000_000
TARGET = 1.5
# Each of our samplers, with randompack's name for it and for its parameters.
_RANDOMPACK = {
    "random": "unif",
    "uniform": "unif a b",
    "normal": "normal mu sigma",
    "exponential": "exp",
    "gamma": "gamma shape",
    "beta": "beta a b",
    "integers": "int a b",
}


def in_randompack(name, parameters, size, dtype):
    """The same draw on randompack's fastest engine, if it has one. It takes no arrays."""
    if name not in _RANDOMPACK or any(map(np.ndim, parameters)):
        return None
    own_name, *keywords = _RANDOMPACK[name].split()
    named = dict(zip(keywords, parameters, strict=True))
    if name == "integers":
        named["b"] -= 1
    return partial(getattr(randompack.Rng("sfc64simd"), own_name), size=size, dtype=dtype, **named)


def rows():
    ar.set_num_threads(1)
    rng = ar.Generator(0)
    peers = {
        f"MKL's {name}": mkl_random.RandomState(0, name) for name in ("SFMT19937", "PHILOX4X32X10")
    }
    floats = {
        "random": (),
        "uniform": (-1.0, 3.0),
        "normal": (0.0, 1.0),
        "exponential": (),
        "gamma": (2.5,),
    }
    integers = {"integers": (0, 1000)}
    for dtype, cases in {
        "float64": floats,
        "float32": floats,
        "int64": integers,
        "int32": integers,
    }.items():
        for name, parameters in cases.items():
            contenders = {OURS: partial(getattr(rng, name), *parameters, size=SIZE, dtype=dtype)}
            mkl_name = {"random": "random_sample", "integers": "randint"}.get(name, name)
            # mkl_random draws no float32, and its integers are 32 bits wide.
            for peer, own in peers.items() if dtype in ("float64", "int32") else ():
                contenders[peer] = partial(getattr(own, mkl_name), *parameters, size=SIZE)
            contenders["randompack"] = in_randompack(name, parameters, SIZE, dtype)
            yield Row(f"{name}, {dtype}", SIZE, contenders)
