"""A draw near the largest float32 has a velocity beyond it, which a small cotangent brings back."""

import pytest
import torch

import aapi_random as ar


@pytest.mark.parametrize(
    ("sampler", "parameter", "slope_of_log"),
    [
        (ar.pareto, 0.02, lambda x, a: -(1 + 1 / x) * x.log1p() / a),
        (ar.pareto, 0.05, lambda x, a: -(1 + 1 / x) * x.log1p() / a),
        (ar.weibull, 0.02, lambda x, a: -x.log() / a),
        (lambda key, sigma: ar.lognormal(key, 0.0, sigma), 60.0, lambda x, sigma: x.log() / sigma),
    ],
)
def test_the_logarithm_of_a_huge_draw_has_a_finite_gradient(sampler, parameter, slope_of_log):
    given = torch.full((20_000,), parameter, requires_grad=True)
    x = sampler(ar.key(0), given)
    is_large = x.isfinite() & (x > 10)
    x[is_large].log().sum().backward()
    large = x[is_large].detach().double()
    expected = slope_of_log(large, parameter)
    assert (large * expected).abs().max() > torch.finfo(torch.float32).max
    torch.testing.assert_close(given.grad[is_large].double(), expected, rtol=1e-5, atol=0)
