"""The CUDA density kernels, run by the emulator and compiled by the real NVRTC."""

import cupy
import numpy as np
import pytest
from support import ptx
from support.density_checks import Target, every_family
from support.density_reference import FAMILIES
from support.device_densities import *  # noqa: F403


@pytest.fixture
def target():
    return Target("cuda", cupy.asarray, lambda array: array.get())


@every_family
def test_nvrtc_compiles_exact_arithmetic_without_local_arrays(target, name):
    x, *parameters = (np.array(value, np.float32) for value in FAMILIES[name].typical)
    with ptx.captured_sources() as sources:
        # This kernel holds the value, in both precisions, and every gradient with its sum.
        target.run(name, "pdf_vjp", np.stack([x, x]), *parameters)
    instructions = ptx.check_exact(sources[0], "sm_90").instructions
    # ptxas may still spill a few bytes of its own accord, to fit more threads on a multiprocessor.
    assert [name for name in instructions if "local" in name.split(".")] == []
