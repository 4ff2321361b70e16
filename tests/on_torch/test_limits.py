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


@pytest.mark.parametrize("reverse", [autograd, jacrev])
def test_second_derivatives_of_dirichlet_draws_are_unbiased(reverse):
    limits.check_dirichlet_draws_twice(by, reverse, autograd if reverse is autograd else jacfwd)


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
