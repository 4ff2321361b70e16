"""Keys that are derived or seeded under torch's transforms."""

import pytest
import torch
from support.long_ids import check_ids
from torch.fx.experimental.proxy_tensor import make_fx

import aapi_random as ar


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint64"])
def test_a_batch_of_ids_gives_the_eager_keys(dtype, backend):
    check_ids(lambda key, ids: torch.vmap(lambda i: ar.fold_in(key, i))(torch.tensor(ids)), dtype)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_compiled_id_gives_the_eager_key(dtype):
    fold_in = torch.compile(lambda key, i: ar.fold_in(key, i), backend="aot_eager", fullgraph=True)
    check_ids(lambda key, ids: torch.stack([fold_in(key, i) for i in torch.tensor(ids)]), dtype)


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
