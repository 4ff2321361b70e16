"""The devices' map driver under the emulator, with kernels that are not densities."""

import cupy
import pytest
from support.map_checks import (  # noqa: F401
    on_device,
    test_an_index_with_a_row,
    test_five_inputs_and_any_of_three_outputs,
)

from aapi_random.backends.cuda import backend


@pytest.fixture
def run_map(tmp_path, monkeypatch):
    return on_device(backend, cupy, lambda array: array.get(), tmp_path, monkeypatch)
