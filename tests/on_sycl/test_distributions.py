"""Every class in ``stats``, and formulas at large, on a SYCL device."""

import dpnp
import pytest
from support.density_checks import Target
from support.device_distributions import *  # noqa: F403
from support.device_formulas import *  # noqa: F403


@pytest.fixture
def target():
    return Target("sycl", dpnp.asarray, dpnp.asnumpy)
