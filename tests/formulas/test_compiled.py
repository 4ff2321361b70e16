"""The formulas that the CPU's build compiles are in the build, and have the evaluator's bits."""

import copy
import runpy
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support.device_sampling import assert_same_bits

from aapi_random import _loading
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
        evaluated.choice = evaluated.choice._replace(launch=launch)
        inputs = {
            own: rng.choice(VALUES, (3000, *[3] * (own in operation.cores))).astype(task.dtype)
            for own in operation.inputs
        }
        for pair in zip(compiled.run(task, inputs), evaluated.run(task, inputs), strict=True):
            assert_same_bits(*(np.where(np.isnan(x), np.nan, x) for x in pair))
