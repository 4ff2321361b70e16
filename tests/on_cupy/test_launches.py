"""Batches of keys, and the arrangements, on a GPU."""

import cupy
import pytest
from support.device_arrangements import ArrangementChecks
from support.draw_launches import KeyBatchChecks, Launcher

from aapi_random.backends.cuda import backend
from aapi_random.plugin import CUDA, Device


class TestCuda(KeyBatchChecks, ArrangementChecks):
    @pytest.fixture
    def launcher(self):
        return Launcher(backend, Device(CUDA, 0), cupy.asarray, cupy.asnumpy)
