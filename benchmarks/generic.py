"""What the Array API path costs, under NumPy."""

import numpy as np
from rows import OURS, Row

import aapi_random as ar

SIZE = 10**6


def rows():
    ours, numpy = ar.Generator(0), np.random.default_rng(0)
    for name, parameters in [
        ("random", ()),
        ("normal", ()),
        ("gamma", (2.5,)),
        ("poisson", (4,)),
        ("poisson", (100,)),
        ("integers", (1000,)),
    ]:

        def generic(name=name, parameters=parameters):
            with ar.use_backend("generic"):
                return getattr(ours, name)(*parameters, size=SIZE)

        def peer(name=name, parameters=parameters):
            return getattr(numpy, name)(*parameters, size=SIZE)

        yield Row(
            f"{name}({', '.join(map(str, parameters))})", SIZE, {OURS: generic, "NumPy": peer}
        )
