"""``ar.special`` under torch's autograd and compiler."""

import pytest
import scipy.special
import torch

import aapi_random as ar


@pytest.mark.parametrize("name", [n for n in ar.special.__all__ if not n.startswith("logsumexp")])
def test_two_orders_of_gradients(name):
    given = [*(2.5, [[0.7], [9.0]])[: getattr(scipy.special, name).nin - 1], [0.2, 0.9]]
    inputs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in given]
    assert torch.autograd.gradcheck(getattr(ar.special, name), inputs)
    assert torch.autograd.gradgradcheck(getattr(ar.special, name), inputs)


def test_one_compiled_graph():
    def loss(a):
        return ar.special.betaln(a, 2.0).sum()

    a = torch.tensor([0.5, 3.0], requires_grad=True)
    torch.compile(loss, fullgraph=True, backend="aot_eager")(a).backward()
    torch.testing.assert_close(a.grad, -1 / a.detach() - 1 / (a.detach() + 1))
