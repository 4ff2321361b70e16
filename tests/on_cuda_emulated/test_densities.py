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
def test_nvrtc_compiles_exact_arithmetic_in_registers(target, name):
    x, *parameters = (np.array(value, np.float32) for value in FAMILIES[name].typical)
    with ptx.captured_sources() as sources:
        # This kernel holds the value, in both precisions, and every gradient with its sum.
        target.run(name, "pdf_vjp", np.stack([x, x]), *parameters)
    # Left to itself, ptxas may spill a few bytes to fit more threads on a multiprocessor.
    usage = ptx.build(sources[0], "sm_90", "--maxrregcount=128")
    assert any(instruction.startswith("st.") for instruction in usage.instructions)
    assert ptx.loose_instructions(usage.instructions) == []
    assert usage.stack_bytes == 0
