"""Every map kernel in the registry but the densities that device_densities.py checks."""

from itertools import cycle, product

import numpy as np

from aapi_random._engine.operation import OPERATIONS
from aapi_random._engine.runner import runner_for
from aapi_random._libraries import placement_of

from .density_reference import FAMILIES
from .device_sampling import EVERY_DTYPE, assert_same_bits

# Each input takes any of these, so that the points cover a kernel's branches.
_VALUES = [1e-30, 0.003, 0.3, 0.5, 0.9, 1, 2, 3, 7.5, 20, 150, 1e4, 1e9]


def _operations_by_kernel():
    found = {}
    for operation in OPERATIONS.values():
        folder, _, name = operation.kernel.partition("/")
        family = name.partition(".")[0].removesuffix("_by_rate")
        is_wanted = folder == "special" or (folder == "densities" and family not in FAMILIES)
        if operation.kind == "map" and is_wanted:
            found.setdefault(operation.kernel, []).append(operation)
    return dict(sorted(found.items()))


MAPS = _operations_by_kernel()
PRECISIONS = ("float64", "float32")


def evaluate(operation, dtype, put, points=1000):
    """The backend that serves an operation, and all its outputs at fixed, unchecked inputs."""
    rng = np.random.default_rng(0)
    inputs = {
        name: put(rng.choice(_VALUES, (points, *[3] * (name in operation.cores))).astype(dtype))
        for name in operation.inputs
    }
    task = operation.task(dtype, inputs, outputs=tuple(range(len(operation.outputs))))
    runner = runner_for(task, placement_of(next(iter(inputs.values()))))
    return runner.choice.backend, runner.run(task, inputs)


def shared_out():
    """The kernels take the precisions in turn."""
    if EVERY_DTYPE:
        return list(product(MAPS, PRECISIONS))
    return list(zip(MAPS, cycle(PRECISIONS)))


def check_bits(on, kernel, dtype):
    for operation in MAPS[kernel]:
        _, expected = evaluate(operation, dtype, np.asarray)
        backend, results = evaluate(operation, dtype, on.put)
        assert backend == on.name
        for got, own in zip(results, expected, strict=True):
            assert_same_bits(on.get(got), own)
