"""Every class in ``stats``, and formulas at large, on the emulated GPU."""

import cupy
import pytest
from support.density_checks import Target
from support.device_distributions import *  # noqa: F403
from support.device_formulas import *  # noqa: F403


@pytest.fixture
def target():
    return Target("cuda", cupy.asarray, cupy.asnumpy)
