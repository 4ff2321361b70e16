"""The formulas that the CPU's build compiles are in the build, and have the evaluator's bits."""

import copy
import runpy
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support.device_sampling import assert_same_bits

import aapi_random as ar
from aapi_random import _loading
from aapi_random._engine.derivatives import in_one_pass
from aapi_random._engine.runner import Runner
from aapi_random._libraries import HOST
from aapi_random.backends.cpu import launches, targets
from aapi_random.stats._base.registry import LAWS

_loading.load_all()
tasks = runpy.run_path(str(Path(__file__).parents[2] / "cmake" / "compile_formulas.py"))["tasks"]
LISTED = [(label, own) for label, law in LAWS.items() for own in law._compiled]
VALUES = [0, 1e-30, 0.003, 0.3, 0.5, 0.9, 1, 2, 3, 7.5, 20, 150, 1e4, 1e9, -2, np.inf, np.nan]


@pytest.fixture(scope="module")
def binary():
    return Path(targets.native().__file__).read_bytes()


@pytest.mark.parametrize(("label", "method"), LISTED)
def test_a_compiled_formula(label, method, binary, monkeypatch):
    rng = np.random.default_rng(0)
    for task in tasks(LAWS[label], method):
        operation, compiled, evaluated = task.operation, Runner(task, HOST), Runner(task, HOST)
        program = copy.copy(operation.program(task, has_float64=True))
        assert program.kernel.encode() in binary
        if program.wider:  # The evaluator runs that in its place, and so rounds less.
            continue
        # Under another name, the same program runs on the tile evaluator.
        program.kernel += " evaluated"
        with monkeypatch.context() as patch:
            patch.setattr(launches, "program_of", Mock(return_value=program))
            launch = launches.prepare(compiled.signature)
        assert compiled.choice.launch.is_compiled
        assert not launch.is_compiled
        evaluated.choice = evaluated.choice._replace(launch=launch)
        inputs = {
            own: rng.choice(VALUES, (3000, *[3] * (own in operation.cores))).astype(task.dtype)
            for own in operation.inputs
        }
        for pair in zip(compiled.run(task, inputs), evaluated.run(task, inputs), strict=True):
            assert_same_bits(*(np.where(np.isnan(x), np.nan, x) for x in pair))


def test_most_of_a_gradient_comes_from_the_kernel_for_all_of_it():
    operation = ar.stats.Gamma._operation("logpdf").derivative
    task = operation.task("float32", dict.fromkeys(operation.inputs), outputs=(0, 1))
    assert Runner(task, HOST).choice.launch.is_compiled
    law, x = ar.stats.Gamma(np.float32(2.5), 2.0), np.linspace(0.1, 9, 100, dtype="float32")
    part, whole = law.logpdf_vjp(x, x, wrt=("x", "shape")), law.logpdf_vjp(x, x)
    for name in "x", "shape":
        assert_same_bits(part[name], whole[name])


@pytest.mark.parametrize(("label", "joins"), [("normal", True), ("gamma", False), ("wald", True)])
def test_one_pass_gives_way_only_to_two_compiled_ones(label, joins):
    operation = LAWS[label]._operation("logpdf")
    task = operation.task("float32", dict.fromkeys(operation.inputs))
    assert (in_one_pass(task, HOST, list(operation.inputs)) is not None) is joins
