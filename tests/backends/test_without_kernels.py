"""An install that has no kernels for this processor warns once, and serves every kind of call."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.processes import run_python

import aapi_random as ar
from aapi_random._engine import _native
from aapi_random.backends.cpu import targets

CALLS = """
import json, warnings, numpy as np, aapi_random as ar
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    rng = ar.Generator(3)
    x = rng.gamma([0.5, 4.0], size=(3, 2))
    results = [x, rng.normal(size=0), rng.integers(9, size=3), rng.permutation(5), ar.logsumexp(x)]
    results += [ar.stats.Gamma(2.0, 1.0).logpdf(x), ar.split(ar.key(1), 2)]
    results += [rng.bit_generator.random_raw(2)]
values = [float(value) for result in results for value in np.ravel(result)]
print(json.dumps([[str(warning.message) for warning in caught], values]))
"""


@pytest.fixture(scope="module")
def with_kernels():
    messages, values = json.loads(run_python(CALLS))
    assert not messages
    return values


@pytest.mark.parametrize(
    ("missing", "note", "cause", "cure"),
    [
        (["_native.*"], "no compiler was found", "no compiler was found", "GCC or Clang"),
        (["_native.*"], None, "the compiler failed", "GCC or Clang"),
        ([], None, "another processor", "AAPI_RANDOM_BUILD_TARGETS=all"),
    ],
)
def test_one_warning_and_the_same_values(
    tmp_path, monkeypatch, with_kernels, missing, note, cause, cure
):
    left_out = shutil.ignore_patterns("native", "_baseline.*", "_avx*", *missing)
    copy = shutil.copytree(Path(ar.__file__).parent, tmp_path / "aapi_random", ignore=left_out)
    if note:
        (copy / "_engine" / "obstacle.txt").write_text(note)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (message,), values = json.loads(run_python(CALLS))
    assert all(part in message for part in (cause, "slower", cure))
    np.testing.assert_allclose(values, with_kernels, rtol=1e-13)


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="Linux lists the features")
def test_the_instruction_sets_are_those_that_the_system_lists():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"avx512": "avx512f avx512dq avx512bw avx512vl", "avx2": "avx2 fma", "baseline": ""}
    assert _native.supported_targets() == [x for x in needs if flags >= set(needs[x].split())]


@pytest.mark.skipif(os.getenv("AAPI_RANDOM_BUILD_TARGETS") != "all", reason="CI builds them all")
def test_no_instruction_set_escapes_the_tests():
    assert targets.available() == _native.supported_targets()
