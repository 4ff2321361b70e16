"""Tensors whose memory does not hold their values are never read as if it did."""

import pytest
import torch
from torch.autograd.functional import hessian, jacobian
from torch.testing._internal.two_tensor import TwoTensor

import aapi_random as ar

KEY, S = ar.key(7), ar.stats
VALUES = torch.tensor([1.0, 2.0, 3.0, 4.0])
CALLS = {
    "logsumexp": ar.logsumexp,
    "draw": lambda x: ar.normal(KEY, x),
    "unchecked draw": lambda x: ar.poisson(KEY, x, validate=False),
    "row draw": lambda x: ar.categorical(KEY, logits=x, size=9),
    "point": lambda x: S.Laplace().logcdf(x),
    "parameter": lambda x: S.Normal(x, 2.0).logpdf(1.0),
    "moment": lambda x: S.Categorical(logits=x).mean(),
    "items": lambda x: ar.permutation(KEY, x),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture(scope="module")
def distributed():
    from torch.distributed.tensor import Replicate, distribute_tensor

    torch.distributed.init_process_group("fake", rank=0, world_size=1)
    yield distribute_tensor(VALUES, torch.distributed.init_device_mesh("cpu", (1,)), [Replicate()])
    torch.distributed.destroy_process_group()


@each_call
@pytest.mark.parametrize("offset", [0, 3])
def test_implied_zeros_are_zeros(call, offset):
    expected = call(torch.zeros(4))
    assert torch.equal(call(torch._efficientzerotensor(4 + offset)[offset:]), expected)


def test_a_hessian_whose_cotangent_is_implied_zeros():
    found = hessian(lambda loc: S.Normal(loc, 2.0).logpdf(1.0).abs().sum(), torch.ones(3))
    assert torch.equal(found, torch.eye(3) / 4)


@each_call
@pytest.mark.filterwarnings("ignore:The PyTorch API of")
def test_wrappers_and_other_layouts_are_refused(call, distributed):
    call(VALUES)
    others = {
        "DTensor": distributed,
        "MaskedTensor": torch.masked.masked_tensor(VALUES, VALUES > 1),
        "TwoTensor": TwoTensor(VALUES, VALUES + 1),
        "to_dense": VALUES.to_sparse(),
        "to_padded_tensor": torch.nested.nested_tensor([VALUES, VALUES], layout=torch.jagged),
    }
    for named, x in others.items():
        with pytest.raises(TypeError, match=named):
            call(x)


@pytest.mark.parametrize("name", ["logsumexp", "draw", "unchecked draw", "point", "parameter"])
def test_freed_storage_is_refused(name):
    call = CALLS[name]
    call(x := VALUES.clone())
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="freed"):
        call(x)


FUNCTIONS = {
    "logpdf": lambda a: S.Gamma(a, a[0]).logpdf(a + 1),
    "tail": lambda a: S.Weibull(a).logsf(2.0),
    "kl": lambda a: S.Normal(a, 2.0).kl(S.Normal(0.0, a)),
    "rows": lambda a: S.Dirichlet(a).logpdf(a / a.sum()),
    "categories": lambda a: S.Categorical(logits=a).logpmf(torch.tensor([0, 2])),
    "logsumexp": lambda a: ar.logsumexp(a * a[:, None], axis=0),
    "draw": lambda a: ar.gamma(KEY, a, a[0]),
    "row draw": lambda a: ar.dirichlet(KEY, a),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
def test_vectorized_derivatives_equal_those_of_a_loop(function, strategy):
    a = VALUES.double()
    found = jacobian(function, a, vectorize=True, strategy=strategy)
    torch.testing.assert_close(found, jacobian(function, a))

    def total(a):
        return function(a).square().sum()

    found = hessian(total, a, vectorize=True, outer_jacobian_strategy=strategy)
    torch.testing.assert_close(found, hessian(total, a))
