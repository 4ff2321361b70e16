"""Finds the CPU device of intel-opencl-rt, and thins out the tests that build many kernels."""

import os
import sys
from collections import Counter
from pathlib import Path

import pytest
from support.device_sampling import EVERY_DTYPE

# The wheel does not register its driver.
if (_driver := Path(sys.prefix, "lib", "libintelocl.so")).exists():
    os.environ.setdefault("OCL_ICD_FILENAMES", str(_driver))

# The driver takes seconds for a kernel, so these run one case in so many, from a first one. The
# emulator runs them all on the same source, and test_gpu_compilers.py compiles each kernel.
_THINNED = {
    "test_each_branch_has_the_bits_of_the_cpu": (2, 0),
    "test_arrays_that_mix_the_branches_have_the_bits_of_the_cpu": (2, 1),
    "test_a_batch_is_the_draws_of_its_keys": (6, 0),
    "test_nested_batches_and_regions": (3, 0),
    "test_each_method_stays_on_the_device_and_agrees_with_the_cpu": (4, 0),
    "test_a_map_has_the_bits_of_the_cpu": (3, 0),
}


def pytest_collection_modifyitems(config, items):
    """Only in a run of the whole folder, so that any case can still be asked for."""
    if EVERY_DTYPE or config.option.keyword or [Path(x).name for x in config.args] != ["on_sycl"]:
        return
    seen, kept = Counter(), []
    for item in items:
        step, first = _THINNED.get(item.originalname, (1, 0))
        if seen[item.originalname] % step == first:
            kept.append(item)
        seen[item.originalname] += 1
    items[:] = kept


@pytest.fixture(autouse=True, scope="session")
def _own_disk_cache(tmp_path_factory):
    os.environ.setdefault("AAPI_RANDOM_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
