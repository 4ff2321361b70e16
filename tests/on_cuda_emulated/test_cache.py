"""Kernels are built once a process, and kept on disk."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from support.device_sampling import assert_same_bits
from support.processes import run_python
from support.samplers import KEY

import aapi_random as ar
from aapi_random._engine import plans
from aapi_random.backends.cuda import compiler, runtime

DRAW = "import cupy, aapi_random as ar; print(ar.Generator(1, device='cuda').random(3).tolist())"


@pytest.fixture
def builds(monkeypatch, tmp_path):
    monkeypatch.setenv("AAPI_RANDOM_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(runtime, "_kernels", {})
    monkeypatch.setattr(compiler, "compile_source", mock.Mock(wraps=compiler.compile_source))
    plans.clear()
    return compiler.compile_source


def forget_kernels():
    runtime._kernels.clear()
    plans.clear()


def draw(size=5):
    assert_same_bits(ar.random(KEY, size, device="cuda").get(), ar.random(KEY, size))


def test_threads_share_one_build_and_one_load(builds):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(draw, range(1, 9)))
    assert builds.call_count == len(runtime._kernels) == 1


def test_a_warm_disk_compiles_nothing(builds):
    draw()
    forget_kernels()
    draw()
    assert builds.call_count == 1


@pytest.mark.parametrize(
    "damage", [lambda entry: b"", lambda entry: entry[:-100], lambda entry: entry[:-1] + b"?"]
)
def test_a_damaged_entry_is_rebuilt(builds, tmp_path, damage):
    draw()
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        forget_kernels()
        draw()
    assert builds.call_count == 2


def test_a_folder_that_cannot_be_made_costs_only_time(builds, tmp_path):
    (tmp_path / "cache").write_text("a file")
    draw()
    assert builds.call_count == 1


def test_the_key_has_the_source_options_architecture_and_compiler(builds, monkeypatch):
    builds.return_value = compiler.Compiled(b"binary", b"", "")
    monkeypatch.setattr(compiler, "known_capabilities", lambda: [80, 90])
    for text, capability in ("a", 90), ("a", 90), ("b", 90), ("a", 80):
        compiler.image(text, capability)
    monkeypatch.setattr(compiler, "OPTIONS", ("--other",))
    compiler.image("a", 90)
    monkeypatch.setattr(compiler, "version", lambda: "another")
    compiler.image("a", 90)
    assert builds.call_count == 5


def test_processes_may_write_one_entry_at_once(builds, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        printed = set(pool.map(run_python, [DRAW] * 3))
    assert printed == {f"{ar.Generator(1).random(3).tolist()}\n"}
    assert len(list((tmp_path / "cache").iterdir())) == 1
    draw()
    assert builds.call_count == 0
