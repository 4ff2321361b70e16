import array_api_strict
import numpy as np
import pytest
from support.density_checks import Target

import aapi_random as ar


def strict(device, dtypes):
    def upload(array):
        return array_api_strict.asarray(array, device=array_api_strict.Device(device))

    return Target("generic", upload, np.from_dlpack, 300, dtypes)


TARGETS = {
    "cpu": Target("cpu", points=300),
    "generic": Target("generic", points=300),
    "strict": strict("device1", ("float64", "float32")),
    "no_float64": strict("no_float64", ("float32",)),
    "no_x64": strict("no_x64", ("float32",)),
}


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        needs_float64 = metafunc.function.__name__ == "test_hard_points_match_mpmath"
        names = [
            n for n, target in TARGETS.items() if "float64" in target.dtypes or not needs_float64
        ]
        metafunc.parametrize("target", [TARGETS[name] for name in names], ids=names)


@pytest.fixture
def cpu():
    return TARGETS["cpu"]


@pytest.fixture(params=["cpu", "generic"])
def preferred(request):
    """Like ``backend``, for methods of which only some have kernels."""
    with ar.use_backend(request.param):
        yield
