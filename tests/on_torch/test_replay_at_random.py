"""The native replay against the plan, on random calls with tensors."""

import pytest
import torch
from support import replay

import aapi_random as ar

TORCH = replay.Library(
    put=torch.from_numpy,
    get=lambda tensor: tensor.numpy(),
    where={"xp": torch},
    has_negative_strides=False,
)


def test_random_calls():
    replay.assert_random_calls_agree(TORCH, range(1500))


@replay.FAILING_STEPS
@replay.ORDINARY_ERRORS
def test_a_failing_callback_costs_no_key(step, error):
    replay.assert_key_comes_back(step, error, xp=torch)


@pytest.mark.parametrize("start", [0, 2])
def test_a_kept_replay_leaves_a_freed_tensor_to_the_plan(start):
    tensor = torch.ones(5)[start:]
    ar.logsumexp(tensor)
    tensor.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="storage has been freed"):
        ar.logsumexp(tensor)
