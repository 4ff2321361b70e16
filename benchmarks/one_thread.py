"""The simplest samplers beside mkl_random, which draws on one thread, with ours held to one too."""

from functools import partial

import mkl_random
from rows import OURS, Row

import aapi_random as ar

SIZE = 4_000_000
TARGET = 1.5


def rows():
    ar.set_num_threads(1)
    rng = ar.Generator(0)
    peers = {
        f"MKL's {name}": mkl_random.RandomState(0, name) for name in ("SFMT19937", "PHILOX4X32X10")
    }
    for name, parameters in (
        ("uniform", (-1.0, 3.0)),
        ("normal", (0.0, 1.0)),
        ("exponential", (1.0,)),
    ):
        contenders = {
            peer: partial(getattr(own, name), *parameters, SIZE)
            for peer, own in ({OURS: rng} | peers).items()
        }
        yield Row(name, SIZE, contenders)
