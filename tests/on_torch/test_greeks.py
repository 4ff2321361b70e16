"""Greeks of the Cox-Ingersoll-Ross process, whose exact step is a noncentral chi-square."""

import numpy as np
import pytest
import torch

import aapi_random as ar

YEARS = 0.75


def step(start, speed, level, volatility):
    """The rate after YEARS is this scale times a draw of this law."""
    decay = torch.exp(-speed * YEARS)
    scale = volatility**2 * (1 - decay) / (4 * speed)
    return scale, 4 * speed * level / volatility**2, start * decay / scale


def discount(*parameters):
    """``E[exp(-20 rate)]``, from the law's Laplace transform."""
    scale, df, nonc = step(*parameters)
    growth = 1 + 2 * 20 * scale
    return growth ** (-df / 2) * torch.exp(-nonc * 20 * scale / growth)


# The second breaks Feller's condition, so df is below 1 and the density has a pole at 0.
@pytest.mark.parametrize("point", [(0.03, 1.2, 0.05, 0.2), (0.04, 0.5, 0.04, 1.0)])
def test_pathwise_greeks_are_those_of_the_closed_form(point):
    n, point = 2**15, torch.tensor(point, dtype=torch.float64)
    expected = torch.func.grad(lambda p: discount(*p))(point).numpy()
    each = point[:, None].repeat(1, n).requires_grad_()
    scale, df, nonc = step(*each)

    draws = ar.noncentral_chisquare(ar.key(3), df, nonc)
    plain = ar.noncentral_chisquare(ar.key(3), df.detach().numpy(), nonc.detach().numpy())
    np.testing.assert_array_equal(draws.detach(), plain)
    (terms,) = torch.autograd.grad(torch.exp(-20 * scale * draws).sum(), each)
    assert np.all(np.abs(terms.mean(1).numpy() - expected) < 5 * terms.std(1).numpy() / n**0.5)


@pytest.mark.parametrize("point", [(0.03, 1.2, 0.05, 0.2), (0.04, 0.5, 0.04, 1.0)])
def test_greeks_by_quadrature_over_the_quantiles(point):
    """The double exponential rule leaves no sampling error."""
    point = torch.tensor(point, dtype=torch.float64, requires_grad=True)
    t = torch.arange(-256, 257, dtype=torch.float64) / 64
    q = torch.sigmoid(-torch.pi * torch.sinh(t).abs())
    weights = torch.pi * torch.cosh(t) * q * (1 - q) / 64
    scale, df, nonc = step(*point)
    law = ar.stats.NoncentralChiSquare(df, nonc)
    price = (weights * torch.exp(-20 * scale * torch.where(t < 0, law.ppf(q), law.isf(q)))).sum()
    found, expected = (torch.autograd.grad(x, point)[0] for x in (price, discount(*point)))
    np.testing.assert_allclose(found, expected, 1e-10)
