"""Gradients through samplers, densities and logsumexp, against torch's finite differences."""

import inspect

import numpy as np
import pytest
import torch
from support import libraries as cases
from torch.autograd import gradcheck, gradgradcheck

import aapi_random as ar
from aapi_random._engine.draw_plan import DrawPlan
from aapi_random._engine.function_plan import FunctionPlan

# torch's forward mode scripts some functions on first use, and warns of that itself.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")

KEY = ar.key(7)
# Differences cannot check these. With its key held fixed, a draw does not move as its quantile
# does, and the triangle's case has modes on its corners.
NO_DIFFERENCES = {"beta", "chisquare", "dirichlet", "f", "gamma", "standard_gamma", "standard_t"}
NO_DIFFERENCES |= {"triangular", "vonmises", "wald", "noncentral_chisquare", "noncentral_f"}


def leaf(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def float_parameters():
    for name, values in cases.SAMPLERS.items():
        labels = list(inspect.signature(getattr(ar, name)).parameters)[1:]
        for i, value in enumerate(values):
            if np.asarray(value).dtype.kind == "f" and labels[i] != "cov":
                yield pytest.param(name, i, labels[i], id=f"{name} {labels[i]}")


@pytest.mark.parametrize(("name", "i", "label"), list(float_parameters()))
def test_a_sampler_passes_the_gradient_on_or_says_that_it_cannot(name, i, label):
    parameters = cases.converted(torch.tensor, cases.SAMPLERS[name])
    moved = leaf(cases.SAMPLERS[name][i])

    def sample(rng, value):
        given = [*parameters[:i], value, *parameters[i + 1 :]]
        return getattr(rng, name)(*given, cases.SIZE, dtype=cases.dtype_of(name, 64))

    rng = ar.Generator(7)
    if cases.is_float(name):
        seeded = lambda x: sample(ar.Generator(7), x)  # noqa: E731
        if name in NO_DIFFERENCES and (name, label) != ("gamma", "scale"):
            (backward,) = torch.autograd.grad(seeded(moved).square().sum(), moved)
            forward = torch.func.jacfwd(lambda x: seeded(x).square().sum(), randomness="same")
            assert backward.any()
            torch.testing.assert_close(backward, forward(moved.detach()))
        else:
            assert gradcheck(seeded, [moved], check_forward_ad=True)
        cases.assert_same(sample(rng, moved).detach(), cases.on_numpy(name))
        return
    with pytest.raises(NotImplementedError, match="cannot pass a gradient on to"):
        getattr(rng, name)(*parameters[:i], moved, *parameters[i + 1 :], cases.SIZE, dtype="f8")
    # An integer result has no gradient to pass on.
    with torch.set_grad_enabled(not cases.is_float(name)):
        cases.assert_same(sample(rng, moved), cases.on_numpy(name))


def test_a_covariance_gets_its_gradient():
    mean, cov = cases.SAMPLERS["multivariate_normal"]
    assert gradcheck(lambda c: ar.multivariate_normal(KEY, mean.tolist(), c + c.T, 3), [leaf(cov)])


def test_items_get_their_gradients_and_indices_have_none():
    assert gradcheck(lambda x: ar.choice(KEY, x, 5) + ar.permutation(KEY, x)[0], [leaf([1, 2, 3])])
    assert ar.choice(KEY, 4, p=leaf(cases.WEIGHTS)) == ar.choice(KEY, 4, p=cases.WEIGHTS)


def test_backward_uses_the_key_of_its_own_call_and_takes_no_other():
    rng, scale = ar.Generator(7), leaf([0.0, 2.0])
    draws = rng.normal(5.0, scale)
    rng.normal()
    before = rng.state
    draws.sum().backward()
    assert rng.state == before
    cases.assert_same(scale.grad, ar.standard_normal(KEY, 2))


def test_a_forward_mode_tangent_is_not_dropped():
    with pytest.raises(NotImplementedError, match="poisson cannot pass a gradient on to lam"):
        torch.func.jvp(
            lambda a: ar.poisson(KEY, a, like=a, dtype=a.dtype), (torch.ones(2),), (torch.ones(2),)
        )


@pytest.mark.parametrize("method", ["logpdf", "pdf"])
@pytest.mark.parametrize("name", cases.DENSITIES)
def test_densities(name, method):
    given, labels = cases.DENSITIES[name], cases.continuous_inputs(name)
    tensors = dict(zip(given, cases.converted(torch.tensor, given.values()), strict=True))

    def function(*moved):
        return cases.density(name, method, tensors | dict(zip(labels, moved, strict=True)))

    leaves = [leaf(given[label]) for label in labels]
    with ar.record_backends() as served:
        value = function(*leaves)
        value.sum().backward()
    cases.assert_ran_on(served, "cpu")
    cases.assert_same(value.detach(), cases.density(name, method, given))
    assert gradcheck(function, leaves, check_forward_ad=True)


@pytest.mark.parametrize("size", [3, 70_000])
def test_both_passes_are_replayed(size, monkeypatch):
    for planner in (DrawPlan, FunctionPlan):
        monkeypatch.setattr(planner, "__call__", None)
    loc = torch.zeros(size, requires_grad=True)
    counts = ar.poisson(KEY, loc + 3)
    ar.stats.Normal(loc, 2.0).logpdf(counts).sum().backward()
    assert torch.equal(loc.grad, counts / 4)


@pytest.mark.parametrize("name", ["Normal", "Gamma", "Weibull", "Uniform", "Dirichlet"])
def test_a_draw_and_its_gradient_are_replayed(name, monkeypatch):
    parameters = [leaf([0.5, 2.0]), leaf([1.5, 3.0])][: 2 - (name == "Dirichlet")]

    def total(*given):
        return getattr(ar.stats, name)(*given).sample(KEY).square().sum()

    expected = torch.func.grad(total, tuple(range(len(parameters))))(*parameters)
    for planner in (DrawPlan, FunctionPlan):
        monkeypatch.setattr(planner, "__call__", None)
    torch.testing.assert_close(torch.autograd.grad(total(*parameters), parameters), expected)


@pytest.mark.parametrize("name", ["Weibull", "LogNormal", "Uniform", "Pareto"])
def test_a_draw_has_third_derivatives(name):
    def gradients(*given):
        x = getattr(ar.stats, name)(*given).sample(KEY, (3, 2))
        return torch.autograd.grad(x.sin().sum(), given, create_graph=True)

    assert gradgradcheck(gradients, [leaf([1.5, 2.0]), leaf(2.5)])


def beta_cdf(a, b):
    return ar.stats.Beta(a, b, validate=False).cdf(0.3)


def test_a_costly_formula_stores_its_slopes():
    leaves = leaf([[0.5], [3.0]]), leaf([1.0, 2.0, 4.0])
    with ar.record_backends() as served:
        beta_cdf(*leaves).sum().backward()
    assert [call.operation for call in served] == ["beta.cdf"]
    assert gradcheck(beta_cdf, leaves, check_batched_grad=True)
    assert gradgradcheck(beta_cdf, leaves)


def test_a_cotangent_of_zero_hides_a_stored_slope():
    a = leaf([2.0, np.nan])
    beta_cdf(a, 3.0)[0].backward()
    assert a.grad[1] == 0


def test_a_listed_parameter_is_kept_as_it_was():
    x, law = leaf([1.0, 2.0]), ar.stats.Normal([0.0, 1.0])
    value = law.logpdf(x)
    law.parameters["loc"][:] = 9
    value.sum().backward()
    assert x.grad.tolist() == [-1.0, -1.0]


@pytest.mark.filterwarnings("ignore:The .grad attribute")
def test_backward_inside_a_compiled_function_runs_eagerly():
    loc = leaf([1.0, 2.0])
    value = ar.stats.Normal(loc).logpdf(0.0).sum()
    torch.compile(lambda y: (2 * y).backward(), backend="eager")(value)
    assert loc.grad.tolist() == [-2.0, -4.0]


def test_a_gradient_has_the_dtype_of_its_tensor():
    loc = torch.zeros((), requires_grad=True)
    ar.stats.Normal(loc, 2.0).logpdf(torch.tensor([1.0, 3.0], dtype=torch.float64)).sum().backward()
    assert torch.equal(loc.grad, torch.tensor(1.0))


def test_a_distribution_follows_its_parameter_through_an_optimiser():
    loc, x = leaf(0.0), torch.tensor([1.0, 3.0], dtype=torch.float64)
    normal, optimiser = ar.stats.Normal(loc), torch.optim.SGD([loc], lr=0.25)
    for expected in (1.0, 1.5):
        optimiser.zero_grad()
        (-normal.logpdf(x).sum()).backward()
        optimiser.step()
        assert loc.item() == expected


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_logsumexp(axis, keepdims):
    a, b = leaf(ar.normal(KEY, size=(2, 3, 4))), leaf([[1.0], [-0.25], [3.0]])

    def function(a, b):
        return ar.logsumexp(a, axis, b, keepdims, return_sign=True)

    with ar.record_backends() as served:
        value, sign = function(a, b)
        value.sum().backward()
    cases.assert_ran_on(served, "cpu")
    assert not sign.requires_grad
    assert gradcheck(lambda a, b: function(a, b)[0], [a, b], check_forward_ad=True)


def test_logsumexp_under_torch_func():
    a = torch.tensor([0.5, -1.0, 2.0])
    torch.testing.assert_close(torch.func.grad(ar.logsumexp)(a), a.softmax(0))


def test_an_input_changed_before_backward_is_caught():
    a = leaf([1.0, 2.0]).clone()
    value = ar.logsumexp(a)
    a += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        value.backward()


def test_a_draw_takes_a_batch_of_cotangents():
    shape = leaf([0.5, 3.0])
    draws = ar.gamma(KEY, shape)
    (slopes,) = torch.autograd.grad(draws.sum(), shape, retain_graph=True)
    (rows,) = torch.autograd.grad(draws, shape, torch.eye(2).double(), is_grads_batched=True)
    assert torch.equal(rows, slopes.diag())


def test_a_small_cotangent_brings_back_a_stored_slope_that_overflowed():
    """Near 0 this tail is 6 x**2, so the slope of its logarithm is 2 / x."""
    x = torch.tensor([2.0**-140, 2.0**-40], requires_grad=True)
    cotangent = torch.tensor([2.0**-100, 1.0])
    (gradient,) = torch.autograd.grad(ar.stats.Beta(2.0, 3.0).logcdf(x), x, cotangent)
    torch.testing.assert_close(gradient, torch.full((2,), 2.0**41))
