"""logsumexp and the fitting example on a GPU."""

import cupy
import pytest
from support.example import check_example
from support.logsumexp import DeviceChecks, Target


@pytest.fixture
def on():
    return Target("cuda", cupy.asarray, lambda x: x.get())


class TestCuda(DeviceChecks):
    pass


def test_example_recovers_the_parameters(tmp_path):
    check_example("cuda", "cuda", tmp_path)
