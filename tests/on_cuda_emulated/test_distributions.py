"""Every class in ``stats`` on the emulated GPU."""

import cupy
import pytest
from support.density_checks import Target
from support.device_distributions import *  # noqa: F403


@pytest.fixture
def target():
    return Target("cuda", cupy.asarray, cupy.asnumpy)
