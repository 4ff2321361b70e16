"""The CPU builds of torch and JAX, with their memory passed off as an emulated GPU's.

Each file needs a process of its own.
"""

import os
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "support" / "cuda_emulator"))

_cache = tempfile.TemporaryDirectory()
os.environ.setdefault("AAPI_RANDOM_CACHE_DIR", _cache.name)
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"


@pytest.fixture(autouse=True)
def gpu():
    """The emulator, with an empty log."""
    import emulated_gpu

    emulated_gpu.take_log()
    with emulated_gpu.setting("any_address"):
        yield emulated_gpu
    assert "cupy" not in sys.modules


def pytest_unconfigure():
    _cache.cleanup()
