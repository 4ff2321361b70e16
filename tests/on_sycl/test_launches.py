"""A SYCL device's launches: keys in its memory with batch axes, and draws in several passes."""

import dpnp
import pytest
from support.device_arrangements import ArrangementChecks
from support.draw_launches import KeyBatchChecks, Launcher

from aapi_random.backends.sycl import backend
from aapi_random.plugin import ONEAPI, Device


class TestSycl(KeyBatchChecks, ArrangementChecks):
    @pytest.fixture
    def launcher(self):
        return Launcher(backend, Device(ONEAPI, 0), dpnp.asarray, dpnp.asnumpy)
