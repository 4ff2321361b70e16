"""The categorical draw on a SYCL device."""

import dpnp
import pytest
from support.categories import CategoricalChecks
from support.device_sampling import Target


class TestSycl(CategoricalChecks):
    @pytest.fixture
    def on(self):
        return Target("sycl", dpnp.asarray, dpnp.asnumpy)
