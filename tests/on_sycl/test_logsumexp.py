"""logsumexp on the SYCL kernels."""

import dpnp
import pytest
from support.logsumexp import DeviceChecks, Target


@pytest.fixture
def on():
    return Target("sycl", dpnp.asarray, lambda x: x.asnumpy())


class TestSycl(DeviceChecks):
    pass
