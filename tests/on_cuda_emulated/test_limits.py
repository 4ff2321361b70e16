"""Missing data, edges, ties and long rows, in the CUDA kernels."""

import cupy
import pytest
from support.density_checks import Target
from support.limit_checks import *  # noqa: F403


@pytest.fixture
def target():
    return Target("cuda", cupy.asarray, lambda array: array.get(), dtypes=("float32",))
