"""Second and third derivatives of the densities and logsumexp, through torch's transforms."""

import numpy as np
import pytest
import torch
from scipy.special import polygamma
from support import libraries as cases
from torch.autograd import gradcheck, gradgradcheck
from torch.func import hessian, jacfwd, jacrev, vmap
from torch.testing import assert_close

import aapi_random as ar
from aapi_random._engine.runner import Runner

# torch's forward mode scripts some functions on first use, and warns of that itself.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")

ORDERS = {
    "forward-reverse": hessian,
    "reverse-reverse": lambda f: jacrev(jacrev(f)),
    "reverse-forward": lambda f: jacrev(jacfwd(f)),
    "forward-forward": lambda f: jacfwd(jacfwd(f)),
    "autograd": lambda f: lambda x: torch.autograd.functional.hessian(f, x),
}
each_order = pytest.mark.parametrize("second", ORDERS.values(), ids=ORDERS)


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)


def assert_two_more_derivatives(function, leaves):
    """The second in both modes, and the third, against finite differences."""

    def gradients(*moved):
        return torch.autograd.grad(function(*moved).sin().sum(), moved, create_graph=True)

    assert gradgradcheck(function, leaves, check_fwd_over_rev=True, fast_mode=True)
    assert gradgradcheck(gradients, leaves, fast_mode=True)


@pytest.mark.parametrize("method", ["logpdf", "pdf"])
@pytest.mark.parametrize("name", cases.DENSITIES)
def test_densities(name, method):
    given, labels = cases.DENSITIES[name], cases.continuous_inputs(name)
    tensors = dict(zip(given, cases.converted(torch.tensor, given.values()), strict=True))

    def function(*moved):
        return cases.density(name, method, tensors | dict(zip(labels, moved, strict=True)))

    assert_two_more_derivatives(function, [doubles(given[n]).requires_grad_() for n in labels])


@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (-1, True), ((0, 2), False)])
def test_logsumexp(axis, keepdims):
    a, b = doubles(ar.normal(ar.key(7), size=(2, 3, 4))), doubles([[1.0], [0.25], [3.0]])
    leaves = [a.requires_grad_(), b.requires_grad_()]
    assert_two_more_derivatives(lambda a, b: ar.logsumexp(a, axis, b, keepdims), leaves)


def test_an_explicit_gradient_has_derivatives_beside_numbers_and_lists():
    def gradients(shape, cotangent):
        found = ar.stats.Gamma(shape, rate=2).pdf_vjp([0.5, 2.0], cotangent)
        return tuple(found.values())

    leaves = [doubles(x).requires_grad_() for x in ([[1.0], [2.5]], [0.0, 3.0])]
    assert gradcheck(gradients, leaves, check_forward_ad=True)


@each_order
def test_standard_errors_of_a_gamma_fit(second):
    x = torch.from_numpy(ar.gamma(ar.key(7), 2.5, 2.0, 1000))

    def loss(parameters):
        return -ar.stats.Gamma(*parameters).logpdf(x).sum()

    fit = torch.stack([x.mean() ** 2 / x.var(), x.var() / x.mean()])
    for _ in range(6):
        fit = fit - torch.linalg.solve(second(loss)(fit), jacrev(loss)(fit))
    shape, scale = fit.tolist()
    information = 1000 * doubles(
        [[polygamma(1, shape).item(), 1 / scale], [1 / scale, shape / scale**2]]
    )
    errors = second(loss)(fit).inverse().diagonal().sqrt()
    assert_close(errors, information.inverse().diagonal().sqrt(), rtol=1e-11, atol=0)


@each_order
def test_a_score_of_zero_still_has_a_slope(second):
    assert second(lambda loc: ar.stats.Normal(loc, 2.0).logpdf(1.0))(doubles(1.0)) == -0.25


@each_order
def test_masked_and_impossible_points_add_nothing(second):
    x = doubles([0.0, -1.0, 2.0])

    def total(parameters):
        return torch.where(x > 0, ar.stats.Gamma(*parameters).logpdf(x), 0).sum()

    assert_close(second(total)(doubles([1.0, 2.0])), -doubles([[np.pi**2 / 6, 0.5], [0.5, 0.25]]))


def test_a_float32_point_stays_on_the_simplex():
    def second(x):
        def pdf(alpha):
            return ar.stats.Dirichlet(alpha).pdf(x)

        alpha = torch.tensor([1.5, 2.0, 4.0], dtype=x.dtype)
        return torch.autograd.functional.hessian(pdf, alpha, create_graph=True)

    assert_close(second(torch.tensor([0.1, 0.2, 0.7])), second(doubles([0.1, 0.2, 0.7])).float())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_batch_of_hessians_in_a_narrow_dtype(dtype):
    a = torch.tensor([[0.5, -1.0, 2.0], [0.0, 1.0, -torch.inf]], dtype=dtype)
    shares = a.double().softmax(1)
    expected = shares.diag_embed() - shares[:, None] * shares[..., None]
    assert_close(vmap(hessian(ar.logsumexp))(a), expected.to(dtype))


@pytest.mark.parametrize("outer", [jacfwd, jacrev])
@pytest.mark.parametrize("middle", [jacfwd, jacrev])
def test_third_derivatives_where_a_second_is_zero(outer, middle):
    def third(logpdf):
        return outer(middle(jacrev(lambda p: logpdf(*p))))(doubles([1.0, 1.0, 2.0]))

    assert_close(
        third(lambda x, shape, rate: ar.stats.Gamma(shape, rate=rate).logpdf(x)),
        third(
            lambda x, shape, rate: shape * (x * rate).log() - x.log() - x * rate - shape.lgamma()
        ),
    )


@pytest.mark.parametrize("method", ["logpdf", "pdf"])
def test_a_gradient_along_rows_has_a_slope_in_a_cotangent_of_zero(method):
    """torch's ``functional.jvp`` differentiates a gradient in just such a cotangent."""

    def density(alpha):
        return getattr(ar.stats.Dirichlet(alpha), method)(doubles([0.1, 0.2, 0.7]))

    alpha, step = doubles([1.5, 2.0, 4.0]), doubles([1.0, -2.0, 0.5])
    expected = (density(alpha + 1e-6 * step) - density(alpha - 1e-6 * step)) / 2e-6
    assert_close(torch.autograd.functional.jvp(density, alpha, step)[1], expected)


@each_order
def test_a_hessian_in_eight_parameters_stays_on_the_kernels(second, monkeypatch):
    def kl(p):
        return ar.stats.TruncatedNormal(*p[:4]).kl(ar.stats.TruncatedNormal(*p[4:]))

    point = doubles([0.2, 1.0, -1.0, 2.0, 0.5, 1.5, -2.0, 3.0])
    rows = [
        jacrev(kl)(point + step) - jacrev(kl)(point - step) for step in 1e-6 * torch.eye(8).double()
    ]
    monkeypatch.setattr(Runner, "compute", lambda *_: pytest.fail("it took the generic path"))
    assert_close(second(kl)(point), torch.stack(rows) / 2e-6, rtol=1e-6, atol=1e-7)
