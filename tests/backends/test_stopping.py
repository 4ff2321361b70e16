"""A long call on the CPU stops when its caller says so."""

import itertools

import numpy as np
import pytest
from support import c_launch
from support.map_checks import signature_of


def _huge(*shape):
    return np.broadcast_to(2.0, shape)


OVERLAPPING = np.lib.stride_tricks.sliding_window_view(np.zeros(2**20), 2**19)
ONE, TWO, MANY = (), (2,), (2**18,)

# The kernel, which inputs have the core, the inputs, the outputs' shapes by number, and the axes.
CALLS = {
    "one sum": (
        "densities/normal.logpdf_vjp",
        [0] * 4,
        [_huge(2**44), 0.0, 1.0, 1.0],
        {1: ONE},
        (),
    ),
    "long sums": (
        "densities/normal.logpdf_vjp",
        [0] * 4,
        [_huge(2**32, *MANY), np.zeros(MANY), 1.0, 1.0],
        {1: MANY},
        (),
    ),
    "one row": ("densities/dirichlet.logpdf", [1, 1, 0], [_huge(2**44)] * 2 + [0.0], {0: ONE}, ()),
    "two rows": ("densities/dirichlet.pdf", [1, 1, 0], [_huge(2, 2**44)] * 2 + [0.0], {0: TWO}, ()),
    "logsumexp": ("special/logsumexp.value", [1], [_huge(2**32, *MANY)], {0: MANY}, (0,)),
    "one logsumexp": ("special/logsumexp.value", [1], [_huge(2**44)], {0: ONE}, (0,)),
    "gradient": ("special/logsumexp.vjp", [1, 1, 0], [_huge(2**44), 1.0, 1.0], {1: ONE}, (0,)),
    "extremes": ("special/extremes", [1], [OVERLAPPING], {0: ONE, 1: ONE}, (0, 1)),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", CALLS)
def test_a_long_call_stops(name, threads):
    kernel, cores, inputs, shapes, axes = CALLS[name]
    wanted = dict.fromkeys(shapes, name == "gradient")
    signature = signature_of(kernel, "float64", cores, wanted, "reduce" if axes else "map")
    outputs, asked = list(map(np.empty, shapes.values())), itertools.count(1)
    options = {"axes": axes, "threads": threads, "interrupted": lambda: next(asked) >= 3}
    assert c_launch.run(signature, inputs, outputs, **options) == c_launch.INTERRUPTED
