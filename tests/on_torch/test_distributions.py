"""Every class in ``stats`` under autograd, and a few under ``vmap`` and ``torch.compile``."""

import math

import numpy as np
import pytest
import torch
from support.distribution_derivatives import Derivatives, difference, direction
from support.distributions import apply, every_class, inputs, made, methods, real_inputs

import aapi_random as ar

# torch's forward mode scripts some functions on first use, and warns of that itself.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")


class TestDerivatives(Derivatives):
    xp = torch
    vjp = staticmethod(torch.func.vjp)

    def jvp(self, function, moved, tangents):
        return torch.func.jvp(function, (moved,), (tangents,))

    def to_numpy(self, tensor):
        return tensor.detach().numpy()


def tensors(name, dtype=torch.float64):
    return {label: torch.tensor(x, dtype=dtype) for label, x in inputs(name).items()}


@every_class
def test_backward_twice_in_float32(name):
    """Plain autograd, which takes another way than ``torch.func``."""
    given, arrays = inputs(name), tensors(name, torch.float32)
    method = "logsf" if "logsf" in methods(name) and real_inputs(name, "logsf") else "logpdf"
    along = {label: direction(name, label, given[label]) for label in real_inputs(name, method)}
    leaves = [arrays[label].requires_grad_() for label in along]
    value, expected = apply(name, method, arrays), lambda x: apply(name, method, x)
    assert value.dtype == torch.float32
    for _ in range(2 if leaves else 0):
        slopes = torch.autograd.grad(value.sum(), leaves, create_graph=True, materialize_grads=True)
        value = sum(
            (g * torch.tensor(x)).sum() for g, x in zip(slopes, along.values(), strict=True)
        )
        expected = lambda x, before=expected: difference(before, x, along, 1e-4)  # noqa: E731
        assert value.item() == pytest.approx(expected(given).sum(), 1e-4, 1e-5)


@pytest.mark.parametrize(
    "name", ["StudentT", "TruncatedNormal", "Poisson", "Categorical", "MultivariateNormal"]
)
def test_vmap(name):
    for method in methods(name):
        found = torch.vmap(lambda arrays, m=method: apply(name, m, arrays))(tensors(name))
        np.testing.assert_allclose(found, apply(name, method, inputs(name)), 1e-12, err_msg=method)


@pytest.mark.parametrize("name", ["Weibull", "Gamma", "TruncatedNormal"])
def test_compiled_methods_and_draws_have_the_eager_gradients(name, compiled):
    key = torch.tensor(ar.key(7))

    def loss(first, others):
        law = getattr(ar.stats, name)(first, *others)
        x = law.sample(key, (3, 2))
        return (law.logsf(x) + law.logpdf(x) + law.ppf(0.3) + law.entropy()).sum()

    first, *others = made(name, tensors(name)).parameters.values()
    first.requires_grad_()
    results = [f(first, others) for f in (loss, compiled(loss))]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(value, first) for value in results))


def test_counts_and_numbers_are_not_rounded_to_float32():
    law = ar.stats.Multinomial(10**8, p := torch.tensor([0.2, 0.3, 0.5]))
    counts = law.sample(ar.key(0), 1000)
    terms = counts * p.double().log() - (counts.double() + 1).lgamma()
    expected = (math.lgamma(10**8 + 1) + terms.sum(-1)).float()
    torch.testing.assert_close(law.logpmf(counts), expected, rtol=1e-6, atol=0)
    found = ar.stats.Binomial(100, 1 - 1e-8).logpmf(torch.tensor(99))
    assert (found.dtype, found) == (torch.float32, pytest.approx(-13.8155, abs=1e-4))
