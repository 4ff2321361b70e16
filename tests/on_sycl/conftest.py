"""Finds the CPU device of intel-opencl-rt."""

import os
import sys
from pathlib import Path

import pytest

# The wheel does not register its driver.
if (_driver := Path(sys.prefix, "lib", "libintelocl.so")).exists():
    os.environ.setdefault("OCL_ICD_FILENAMES", str(_driver))


@pytest.fixture(autouse=True, scope="session")
def _own_disk_cache(tmp_path_factory):
    os.environ.setdefault("AAPI_RANDOM_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
