"""Keys in a GPU's memory, with batch axes."""

import cupy
import pytest
from support import ptx
from support.draw_launches import KEYS, KeyBatchChecks, Launcher, example

from aapi_random.backends.cuda import backend
from aapi_random.plugin import CUDA, Device

ON_CUDA = Launcher(backend, Device(CUDA, 0), cupy.asarray, cupy.asnumpy)


class TestCuda(KeyBatchChecks):
    @pytest.fixture
    def launcher(self):
        return ON_CUDA


@pytest.mark.parametrize("name", ["normal", "gamma", "poisson"])
@pytest.mark.parametrize("length", [7, 8])
def test_nvrtc_keeps_the_keys_in_registers(name, length):
    parameters, _ = example(name, (5, length))
    with ptx.captured_sources() as sources:
        ON_CUDA.draw(name, KEYS[:5, None], parameters, (5, length), strides=(0, 1))
    instructions = ptx.check_exact(*sources, "sm_90").instructions
    assert [name for name in instructions if "local" in name or "call" in name] == []
