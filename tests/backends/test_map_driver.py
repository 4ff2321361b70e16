"""The CPU's map driver, compiled with kernels that are not densities."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import c_launch
from support.map_checks import (  # noqa: F401
    KERNELS,
    signature_of,
    test_an_index_with_a_row,
    test_five_inputs_and_any_of_three_outputs,
)

from aapi_random.backends.cpu import backend, targets

PACKAGE = Path(__file__).parents[2] / "aapi_random"


@pytest.fixture(scope="module")
def run_map(tmp_path_factory):
    library = tmp_path_factory.mktemp("map") / "driver.so"
    flags = ["-std=c++17", "-w", "-ffp-contract=off", "-shared", "-fPIC", "-pthread"]
    if "avx2" in targets.available():
        flags += ["-mavx2", "-mfma", "-DAR_REGISTER_BYTES=32"]
    flags += [f"-I{folder}" for folder in (PACKAGE, PACKAGE / "backends/cpu/native", KERNELS)]
    source = Path(__file__).with_name("map_driver.cpp")
    subprocess.run([os.getenv("CXX", "c++"), *flags, source, "-o", library], check=True)
    launch_for = ctypes.CDLL(str(library)).launch_for
    launch_for.restype = ctypes.c_void_p

    def run(signature, inputs, shapes):
        cores = np.array([x.has_core for x in signature.inputs], np.intc)
        wanted = np.array([(x.number, x.has_core) for x in signature.outputs], np.intc)
        name, is_double = signature.kernel.encode(), signature.dtype == "float64"
        launch = launch_for(name, is_double, len(cores), cores.ctypes, len(wanted), wanted.ctypes)
        results = {}
        for threads in 1, 3:
            results[threads] = [np.full(shape, np.nan, signature.dtype) for shape in shapes]
            assert (
                c_launch.run_at(launch, inputs, results[threads], threads=threads) == c_launch.DONE
            )
        np.testing.assert_equal(results[1], results[3])
        return results[1]

    return run


@pytest.mark.parametrize(
    ("kernel", "dtype", "cores", "outputs"),
    [
        ("densities/gamma.logpdf", "float64", [0, 0], {0: False}),
        ("densities/gamma.logpdf", "float64", [0, 0, 0], {1: False}),
        ("densities/gamma.logpdf", "int64", [0, 0, 0], {0: False}),
        ("densities/gamma.no_such_method", "float64", [0, 0, 0], {0: False}),
        ("densities/dirichlet.logpdf", "float64", [1, 0, 0], {0: False}),
        ("densities/dirichlet.logpdf_vjp", "float64", [1, 1, 0, 0], {0: False}),
    ],
)
def test_a_signature_that_does_not_fit_is_declined(kernel, dtype, cores, outputs):
    assert backend.prepare(signature_of(kernel, dtype, cores, outputs)) is None
