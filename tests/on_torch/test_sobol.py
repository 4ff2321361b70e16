"""Sobol's points under torch's transforms."""

import pytest
import torch
from support.samplers import KEY

import aapi_random as ar

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")


def expected(key, n):
    return torch.from_numpy(ar.sobol(key, (n, 5), dtype="float32"))


def test_one_compiled_program_serves_any_number_of_points():
    def points(key, x):
        return ar.sobol(key, (x.shape[0], 5), xp=torch)

    program = torch.compile(points, backend="aot_eager", fullgraph=True, dynamic=True)
    key = torch.tensor(KEY)
    assert torch.equal(program(key, torch.empty(8)), expected(KEY, 8))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert torch.equal(program(key, torch.empty(33)), expected(KEY, 33))


def test_a_batch_has_the_points_of_each_key():
    keys = ar.split(KEY, 3)
    got = torch.vmap(lambda key: ar.sobol(key, (9, 5), xp=torch))(torch.tensor(keys))
    assert torch.equal(got, torch.stack([expected(key, 9) for key in keys]))
