"""aapi_random.h under a user's compiler, and the manual's examples of it."""

import ctypes
import importlib
import inspect
import os
import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from support import scalar_header

import aapi_random as ar

PAGE = (Path(__file__).parents[2] / "docs" / "compiled.md").read_text("utf-8")
KEY, AGENTS = ar.key(42), [7, 2**40, 2**64 - 1]


def example(language):
    return re.search(f"^```{language}\n(.*?)^```", PAGE, re.S | re.M)[1]


def compiling(text, *flags):
    command = [os.getenv("CXX", "c++"), "-std=c++17", f"-I{ar.get_include()}", *flags]
    return subprocess.run([*command, "-xc++", "-"], input=text, text=True, capture_output=True)


def library(text, folder, *flags):
    done = compiling(text, *flags, "-Wall", "-Werror", "-shared", "-fPIC", "-o", folder / "own.so")
    assert done.returncode == 0, done.stderr
    return ctypes.CDLL(folder / "own.so")


def wealth(agent):
    rng = ar.Generator.from_key(ar.fold_in(KEY, agent))
    return rng.lognormal(sigma=0.5) + rng.poisson(3.0)


def test_every_sampler_has_pythons_bits_where_the_compiler_fuses(tmp_path):
    text = scalar_header.source("", f"for (int i = 0; i < {len(scalar_header.IDS)}; i++)")
    # The least optimisation under which GCC fuses.
    flags = ["-O1", "-fexpensive-optimizations", "-Wno-ignored-optimization-argument"]
    flags += ["-ffp-contract=fast", *["-march=native"] * (platform.machine() == "x86_64")]
    function = library(text, tmp_path, *flags).draw

    def draw(form, *arrays):
        results = np.empty(len(arrays[-1]))
        function(ctypes.c_int64(form), *(x.ctypes for x in (*arrays, results)))
        return results

    scalar_header.check(draw)


def test_the_defaults_are_pythons():
    table = Path(ar.get_include(), "aapi_random", "samplers.h").read_text()
    found = re.findall(r"^AR_\w+\((\w+),[^(]*\(Key key(.*?)\),\s+key", table, re.S | re.M)
    assert len(found) > 35
    for name, listed in found:
        listed = re.sub(r"AR_REAL |double |long long ", "", listed)
        own = eval(
            f"lambda key{listed}: 0".replace("ar::infinity<Real>()", "np.inf").replace("\n", "")
        )
        if not name.startswith("bernoulli"):
            ours, theirs = (
                [*inspect.signature(x).parameters.values()] for x in (own, getattr(ar, name))
            )
            assert ours == theirs[: len(ours)]
            assert theirs[len(ours)].name == "size"


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only", "-std=c++14"])
def test_flags_that_would_change_the_draws_are_refused(flag):
    done = compiling("#include <aapi_random.h>", flag, "-E", "-o", os.devnull)
    assert done.returncode != 0
    assert re.search("error: .*aapi_random.h.*: (add -fno-fast-math|pass -std)", done.stderr)


def test_the_cpp_example_and_a_negative_id(tmp_path):
    signed = 'extern "C" void fold(ar::Key* key, int id) { *key = ar::fold_in(*key, id); }'
    built, key = library(example("cpp") + signed, tmp_path), KEY.copy()
    built.fold(key.ctypes, -3)
    assert key.tolist() == ar.fold_in(KEY, [-3], validate=False)[0].tolist()
    function = built.wealth
    function.restype = ctypes.c_double
    assert [function(KEY.ctypes, ctypes.c_uint64(i)) for i in AGENTS] == [*map(wealth, AGENTS)]


def test_the_cython_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own.pyx").write_text(example("cython"))
    subprocess.run([sys.executable, "-m", "cython", "-3", "--cplus", "own.pyx"], check=True)
    library(Path("own.cpp").read_text(), tmp_path, f"-I{sysconfig.get_path('include')}", "-w")
    compiled = importlib.import_module("own").wealth
    assert [compiled(KEY, i) for i in AGENTS] == [*map(wealth, AGENTS)]
