"""What the CPU kernels promise of threads, memory and instruction sets."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.logsumexp import Target, normal, positive

import aapi_random as ar
from aapi_random.backends.cpu import targets

on = Target("cpu")


@pytest.fixture
def _restore_threads():
    before = ar.get_num_threads()
    yield
    ar.set_num_threads(before)


@pytest.mark.usefixtures("_restore_threads")
@pytest.mark.parametrize("shape", [(700, 900), (3, 200_001), (200_001, 3)])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_thread_count_changes_no_bit(shape, axis):
    a, b = normal(shape, "float32"), positive((shape[0], 1), "float32")
    results = []
    for threads in 1, 2, 7:
        ar.set_num_threads(threads)
        results.append([on.value(a, axis), *on.vjp(a, axis=axis, b=b).values()])
    for other in results[1:]:
        for x, y in zip(results[0], other, strict=True):
            assert_array_equal(x, y)


def test_past_two_to_the_31_terms():
    a = np.broadcast_to(np.linspace(-1, 1, 2**12, dtype=np.float32), (2**19 + 1, 2**12))
    expected = np.log(np.exp(a[0].astype(np.float64)).sum() * len(a))
    assert_allclose(on.value(a), expected, rtol=1e-7)


MEASURE = """
import numpy as np, aapi_random as ar

def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024

ar.logsumexp_vjp([1.0, 2.0])
a = np.ones((2, 2**23), np.float32)
square, weights = a.reshape(4096, 4096), np.ones((2, 1), np.float32)
before = peak()
ar.logsumexp(square.T[::-1], 0, square), ar.logsumexp(a.view(np.int32)), ar.logsumexp(a, 1, weights)
small = peak() - before
ar.logsumexp_vjp(a, axis=0, b=weights)
ar.logsumexp_vjp(square.T, axis=1, b=2.0)
print(small, peak() - before - a.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_the_outputs_and_16_mib(tmp_path):
    command = [sys.executable, "-c", MEASURE]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert max(map(int, done.stdout.split())) < 16 * 2**20


@pytest.mark.parametrize("target", [x for x in targets.available() if x != targets.chosen()])
def test_other_instruction_sets(target):
    tests = str(Path(__file__).with_name("test_values.py"))
    command = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        "-q",
        "-pno:cacheprovider",
        tests,
        "-k",
        "cpu and not strict",
    ]
    environment = {**os.environ, "AAPI_RANDOM_CPU_TARGET": target}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
