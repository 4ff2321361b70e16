"""Puts the stand-in CuPy ahead of any real one, here and in the processes that tests start."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

EMULATOR = str(Path(__file__).parents[1] / "support" / "cuda_emulator")

assert EMULATOR in getattr(sys.modules.get("cupy"), "__file__", EMULATOR), "run this folder alone"
sys.path.insert(0, EMULATOR)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [EMULATOR, os.environ.get("PYTHONPATH")]))

_cache = tempfile.TemporaryDirectory()
os.environ.setdefault("AAPI_RANDOM_CACHE_DIR", _cache.name)


@pytest.fixture
def gpu():
    """The emulator, with an empty log."""
    import emulated_gpu

    emulated_gpu.take_log()
    return emulated_gpu


def pytest_unconfigure():
    _cache.cleanup()
