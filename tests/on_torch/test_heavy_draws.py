"""Gradients through draws whose own slopes are beyond float32."""

import pytest
import torch

import aapi_random as ar


@pytest.mark.parametrize(("name", "given"), [("StudentT", [0.02]), ("F", [0.03, 0.03])])
def test_a_cotangent_brings_a_huge_draws_gradient_back_into_range(name, given):
    parameters = [torch.full((5000,), x, requires_grad=True) for x in given]
    x = getattr(ar.stats, name)(*parameters).sample(ar.key(0))
    found = torch.autograd.grad(x.abs().log1p().sum(), parameters[-1])[0]
    assert found.isfinite().all()
    # Far out the tail is a power law, so log|x| moves with df as -log|x| / df, roughly.
    is_far = (x.abs() > 1e35) & (x.abs() < 1e38)
    assert is_far.sum() > 20
    expected = -x.detach()[is_far].abs().log() / given[-1]
    torch.testing.assert_close(found[is_far], expected, rtol=0.5, atol=0)
    assert (found[is_far].abs() * x.detach()[is_far].abs()).isinf().any()
