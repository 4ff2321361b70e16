"""Keys that are derived or seeded under torch's transforms."""

import numpy as np
import pytest
import torch
from support.long_ids import check_ids
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import aapi_random as ar


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint64"])
def test_a_batch_of_ids_gives_the_eager_keys(dtype, backend):
    check_ids(lambda key, ids: torch.vmap(lambda i: ar.fold_in(key, i))(torch.tensor(ids)), dtype)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_compiled_id_gives_the_eager_key(dtype):
    fold_in = torch.compile(lambda key, i: ar.fold_in(key, i), backend="aot_eager", fullgraph=True)
    check_ids(lambda key, ids: torch.stack([fold_in(key, i) for i in torch.tensor(ids)]), dtype)


def test_a_symbolic_id_gives_the_eager_key():
    fold_in = torch.compile(lambda key, i: ar.fold_in(key, i), backend="aot_eager", fullgraph=True)
    key = ar.key(7)
    for i in 3, 4, 2**48 + 5, 2**50, np.int64(2**48 + 5):
        assert fold_in(torch.tensor(key), i).tolist() == ar.fold_in(key, i).tolist()
    assert fold_in(torch.tensor(key, device="meta"), np.int64(5)).is_meta


class FreshNoise(torch.nn.Module):
    def forward(self, x):
        return ar.normal(ar.key(), x)


@pytest.mark.parametrize(
    "transform",
    [
        lambda module, x: make_fx(module)(x),
        lambda module, x: torch.export.export(module, (x,)),
        lambda module, x: torch.vmap(module)(x),
        lambda module, x: torch.vmap(module, randomness="different")(x),
    ],
    ids=["make_fx", "export", "vmap", "vmap different"],
)
def test_a_fresh_seed_is_not_frozen(transform):
    with pytest.raises(TypeError, match="would freeze one seed"):
        transform(FreshNoise(), torch.zeros(2))


def test_a_fresh_seed_serves_where_it_is_taken_on_each_call():
    compiled, x = torch.compile(FreshNoise(), backend="aot_eager"), torch.zeros(4)
    assert not torch.equal(compiled(x), compiled(x))
    assert len(set(torch.vmap(FreshNoise(), randomness="same")(x).tolist())) == 1


@pytest.mark.parametrize("use_reentrant", [False, True])
@pytest.mark.parametrize("make", [ar.key, ar.default_rng])
def test_a_fresh_seed_is_not_taken_again_for_the_backward_pass(make, use_reentrant):
    weight = torch.ones(3, requires_grad=True)
    noisy = checkpoint(lambda w: w * ar.normal(make(), like=w), weight, use_reentrant=use_reentrant)
    with pytest.raises(RuntimeError, match="a fresh seed was taken"):
        noisy.sum().backward()
