"""Arrays of keys, ids and indices as tensors: eagerly, under vmap, with gradients, and compiled."""

import numpy as np
import pytest
import torch
from support.identity import ALL_DRAWS, KEY, IdentityChecks, assert_same

import aapi_random as ar

KEYS = torch.from_numpy(ar.split(KEY, 3))


class TestEager(IdentityChecks):
    array, to_numpy = staticmethod(torch.from_numpy), staticmethod(torch.Tensor.numpy)


@pytest.mark.parametrize("draw", ALL_DRAWS.values(), ids=ALL_DRAWS)
def test_keys_and_indices_give_what_vmap_gives(draw):
    assert_same(draw(KEYS, (3, 2)), torch.vmap(lambda key: draw(key, 2))(KEYS))
    index = torch.tensor([[4, 0], [-1, 2], [3, 3]])
    each = torch.vmap(lambda own: draw(KEY, 5, region=own))(index)
    assert_same(each, draw(KEY, 5, region=index))


@pytest.mark.parametrize(
    "sampler", [ar.gamma, lambda key, x, **more: ar.normal(key, 0.0, x, **more)]
)
def test_gradients_follow_keys_and_indices(sampler):
    def gradient(function):
        x = torch.tensor([0.5, 2.0, 7.0], requires_grad=True)
        return torch.autograd.grad(function(x).sum(), x)[0]

    alone = gradient(lambda x: torch.stack([sampler(*own) for own in zip(KEYS, x, strict=True)]))

    def overwriting(x):
        drawn = sampler(keys := KEYS.clone(), x)
        keys.zero_()
        return drawn

    for function in lambda x: sampler(KEYS.numpy().copy("F"), x), overwriting:
        assert_same(gradient(function), alone)
    index = torch.tensor([2, 0, 1])
    whole = gradient(lambda x: sampler(KEY, x))
    assert_same(gradient(lambda x: sampler(KEY, x[index], size=3, region=index)), whole)
    assert_same(gradient(lambda x: sampler(KEY, x[1:], size=3, region=slice(1, 3)))[1:], whole[1:])


def test_a_compiled_step_draws_by_identity_and_marks_a_bad_index():
    def step(key, ids):
        noise = ar.normal(ar.fold_in(key, ids), size=(ids.shape[0], 2))
        noise = ar.normal(key, noise, size=(9, 2), region=(np.array([8, 0, 1]), ...))
        return noise + ar.normal(key, size=(100, 4), region=(ids, slice(0, 4, 2)))

    compiled, ids = (
        torch.compile(step, fullgraph=True, backend="aot_eager"),
        torch.tensor([7, 99, 0]),
    )
    assert_same(compiled(KEYS[0], ids), step(KEYS[0], ids))
    is_marked = compiled(KEYS[0], ids + 1).isnan().numpy()
    np.testing.assert_array_equal(is_marked, [[False] * 2, [True] * 2, [False] * 2])
