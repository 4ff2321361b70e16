"""The CUDA source of the categorical draw, run on the host."""

import cupy
import pytest
from support.categories import CategoricalChecks
from support.device_sampling import Target


class TestCuda(CategoricalChecks):
    @pytest.fixture
    def on(self):
        return Target("cuda", cupy.asarray, cupy.asnumpy)
