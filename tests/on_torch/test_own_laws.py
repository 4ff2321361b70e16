"""Laws that users write, under autograd, torch.compile and torch.export."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support.own_laws import (
    POINTS,
    Kumaraswamy,
    PositivePoisson,
    ShiftedNakagami,
    columns,
    exact,
    first_order,
)

import aapi_random as ar

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")

KEY = ar.key(11)


def leaves(law):
    return [torch.tensor(x, requires_grad=True) for x in columns(law, 2)]


@pytest.mark.parametrize(
    ("law", "method"),
    [
        (Kumaraswamy, "pdf"),
        (Kumaraswamy, "cdf"),
        (ShiftedNakagami, "logsf"),
        (PositivePoisson, "logpdf"),
    ],
)
def test_three_derivatives_in_a_parameter(law, method):
    *parameters, x = leaves(law)
    found = getattr(law(*parameters), method)(x)
    for order in 1, 2, 3:
        (found,) = torch.autograd.grad(found.sum(), parameters[0], create_graph=True)
        expected = exact(law, method, POINTS[law][:2], [order, *[0] * len(parameters)])
        assert_allclose(found.detach(), expected, 1e-8)


@pytest.mark.parametrize("law", [Kumaraswamy, ShiftedNakagami], ids=lambda law: law.__name__)
def test_a_draw_and_a_quantile_move_at_a_fixed_probability(law):
    *parameters, _ = leaves(law)
    for x in law(*parameters).sample(KEY), law(*parameters).isf(0.3):
        rows = np.transpose([own.detach().numpy() for own in (*parameters, x)]).tolist()
        for place, found in enumerate(torch.autograd.grad(x.sum(), parameters)):
            expected = -exact(law, "cdf", rows, first_order(law, place)) / exact(law, "pdf", rows)
            assert_allclose(found, expected, 1e-8)


def test_derived_moments_have_gradients():
    m, start, _ = leaves(ShiftedNakagami)
    mean = start + (torch.lgamma(m + 0.5) - torch.lgamma(m)).exp() / m.sqrt()
    found = torch.autograd.grad(ShiftedNakagami(m, start).mean().sum(), (m, start))
    torch.testing.assert_close(found, torch.autograd.grad(mean.sum(), (m, start)))


def test_counts_are_those_of_numpy():
    drawn = PositivePoisson(torch.tensor([2.5, 40.0])).sample(KEY, (30, 2))
    assert drawn.tolist() == PositivePoisson([2.5, 40]).sample(KEY, (30, 2)).tolist()


def test_compiled_and_defined_again(compiled):
    def loss(law, a, key):
        own = law(a, b=3.0)
        return own.logcdf(own.sample(key)).sum() + own.logpdf(0.25).sum()

    class Other(Kumaraswamy):
        logsf_formula = staticmethod(lambda xp, x, a, b: 2 * b * xp.log1p(-(x**a)))

    program, a, key = (
        compiled(loss),
        torch.tensor([2.0, 0.5], requires_grad=True),
        torch.tensor(KEY),
    )
    for law in Kumaraswamy, Other:
        found, expected = (f(law, a, key) for f in (program, loss))
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(*(torch.autograd.grad(y, a) for y in (found, expected)))


def test_an_exported_program_runs_where_the_class_is_imported(exported):
    class Model(torch.nn.Module):
        def forward(self, x):
            return Kumaraswamy(2.0, 3.0).sf(x) + ar.stats.Weibull(2.0).cdf(x)

    x = torch.tensor([0.25, 0.5])
    printed = exported(Model(), x, "aapi_random as ar, support.own_laws")
    assert printed.strip() == str(Model()(x).tolist())
