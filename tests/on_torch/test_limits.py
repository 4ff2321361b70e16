"""Derivatives at missing data, on edges and between equal laws."""

import numpy as np
import pytest
import torch
from support import limits
from torch.func import jacfwd, jacrev

import aapi_random as ar

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")


def by(*transforms):
    def derivative(function, point):
        for transform in transforms:
            function = transform(function)
        return function(torch.tensor(np.array(point, float))).detach().numpy()

    return derivative


def autograd(function):
    return lambda x: torch.autograd.functional.jacobian(function, x, create_graph=True)


FIRST = {"reverse": by(autograd), "forward": by(jacfwd)}
SECOND = {"reverse twice": by(jacrev, jacrev), "forward of reverse": by(jacrev, jacfwd)}
MODES = [
    pytest.param(derivative, order, id=name)
    for order, named in enumerate((FIRST, SECOND), 1)
    for name, derivative in named.items()
]
in_each_mode = pytest.mark.parametrize(("derivative", "order"), MODES)
with_each_hessian = pytest.mark.parametrize("hessian", SECOND.values(), ids=SECOND)


@in_each_mode
@pytest.mark.parametrize("name", limits.MASKED)
def test_a_masked_nan_changes_no_derivative(derivative, order, name):
    limits.check_missing_data(torch, derivative, name)


@in_each_mode
@pytest.mark.parametrize("name", limits.ENDS)
def test_at_an_end_of_the_support(derivative, order, name):
    limits.check_end(derivative, order, name)


@in_each_mode
@pytest.mark.parametrize("name", limits.COUNT_EDGES)
def test_at_a_parameter_on_an_edge(derivative, order, name):
    methods = "pmf", "cdf", "sf", "logpmf", "logcdf", "logsf"
    limits.check_count_edge(torch, derivative, order, name, methods)


@in_each_mode
def test_at_a_multinomial_probability_of_0(derivative, order):
    limits.check_multinomial_edge(torch, derivative, order)


@with_each_hessian
@pytest.mark.parametrize("name", limits.INFORMATION)
def test_the_hessian_of_kl_is_the_fisher_information(hessian, name):
    limits.check_information(hessian, name)


def test_second_derivatives_of_dirichlet_draws_are_unbiased():
    """The mean Hessian of ``x0 x1`` over 10,000 draws, beside that of its expectation."""
    alpha = [0.8, 2.0, 3.5]
    expected = limits.exact(lambda a, b, c: a * b / (a + b + c) / (a + b + c + 1), alpha, 2)

    def product(rows):
        x = ar.dirichlet(ar.key(3), rows)
        return (x[..., 0] * x[..., 1]).sum()

    each = by(autograd)(lambda rows: autograd(product)(rows).sum(0), np.tile(alpha, (10_000, 1)))
    assert np.all(abs(each.mean(1) - expected) < 5 * each.std(1) / each.shape[1] ** 0.5)
    np.testing.assert_allclose(by(jacrev, jacfwd)(product, alpha), each[:, 0], rtol=1e-10)


def test_a_bernoulli_deviation_is_infinitely_steep_at_both_edges():
    slopes = by(autograd)(lambda p: ar.stats.Bernoulli(p).std().sum(), [0, 1])
    assert slopes.tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_softmax_over_a_vocabulary_is_a_row_of_probabilities(dtype):
    key = ar.key(0)
    logits = 4 * ar.normal(key, size=(4, 128_000), xp=torch)
    p = torch.softmax(logits.to(dtype), -1)
    assert (p.double().sum(-1) - 1).abs().max() > 1e-6
    law = ar.stats.Multinomial(5, p)
    counts = law.sample(key)
    assert counts.sum(-1).tolist() == [5] * 4
    assert torch.equal(ar.multinomial(key, 5, p), counts)
    assert law.logpmf(counts).isfinite().all()
    assert ar.stats.Dirichlet(torch.ones(128_000)).logpdf(p).isfinite().all()
    assert (p[range(4), ar.stats.Categorical(p).sample(key)] > 0).all()
    assert all(row[ar.choice(key, 128_000, p=row)] > 0 for row in p)
