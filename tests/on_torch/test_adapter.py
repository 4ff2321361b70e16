"""``to_torch`` follows the conventions of ``torch.distributions``."""

import pickle

import numpy as np
import pytest
import torch
from support.adapters import ENUMERABLE, JUMPING, LAWS, check_docstring, every_law
from torch import distributions
from torch.distributions import constraints

from aapi_random import stats


@every_law
def test_shapes_support_and_generator(name, make):
    law, reference = make(torch.tensor).to_torch(), make(np.array)
    assert isinstance(law, distributions.Distribution)
    assert (law.batch_shape, law.event_shape) == (reference.batch_shape, reference.event_shape)
    assert law.support.event_dim == len(law.event_shape)
    assert law.has_rsample == (not law.support.is_discrete and name not in JUMPING)
    if constraint := LAWS[name][1]:
        assert law.support is getattr(constraints, constraint)

    wide = pickle.loads(pickle.dumps(law.expand((4, *law.batch_shape))))
    torch.manual_seed(1)
    x, later = wide.sample((50,)), wide.sample((50,))
    torch.manual_seed(1)
    assert torch.equal(wide.sample((50,)), x)
    assert not torch.equal(later, x)
    assert not torch.equal(x[:, 0], x[:, 1])
    assert x.shape == (50, 4, *law.batch_shape, *law.event_shape)
    assert x.dtype == (torch.int64 if name == "Categorical" else torch.float32)
    assert law.support.check(x).all()
    np.testing.assert_allclose(wide.log_prob(x), reference.logpdf(x.numpy()), atol=1e-4)
    assert wide.log_prob(x[0, 0]).shape == wide.batch_shape
    for own, expected in (wide.mean, reference.mean()), (wide.variance, reference.var()):
        np.testing.assert_allclose(own, np.broadcast_to(expected, x.shape[1:]), rtol=1e-5)

    assert law.has_enumerate_support == (name in ENUMERABLE)
    if name in ENUMERABLE:
        points = wide.enumerate_support()
        assert (points.shape, points.dtype) == ((ENUMERABLE[name], *wide.batch_shape), x.dtype)
        np.testing.assert_allclose(wide.log_prob(points).exp().sum(0), 1, rtol=1e-6)


@pytest.mark.parametrize("registry", [distributions.biject_to, distributions.transform_to])
def test_ends_that_are_tensors_are_mapped_as_torch_maps_each_kind(registry):
    ends = LAWS["all ends"][0](torch.tensor).to_torch().support
    kinds = constraints.real, constraints.less_than(-2), constraints.greater_than(-1)
    peers = [registry(own) for own in (*kinds, constraints.interval(1, 1.5))]
    x = torch.linspace(-3, 3, 7)[:, None].repeat(1, 4).requires_grad_()
    y = registry(ends)(x)
    torch.testing.assert_close(y, torch.stack([f(x[:, 0]) for f in peers], dim=1))
    torch.testing.assert_close(registry(ends).inv(y), x)
    (slopes,) = torch.autograd.grad(y.sum(), x)
    torch.testing.assert_close(registry(ends).log_abs_det_jacobian(x, y), slopes.abs().log())


def test_the_methods_agree_with_torchs_own_class():
    loc = torch.tensor([0.5, 2.0], dtype=torch.float64)
    own, peer = stats.Laplace(loc, 3.0).to_torch(), distributions.Laplace(loc, 3.0)
    q = torch.tensor([[0.1], [0.8]], dtype=torch.float64)
    for of in (
        *(lambda d, name=name: getattr(d, name)(q) for name in ("cdf", "icdf", "log_prob")),
        lambda d: torch.stack([d.mean, d.mode, d.stddev, d.entropy()]),
        lambda d: distributions.Independent(d, 1).log_prob(q.T),
        lambda d: distributions.TransformedDistribution(d, distributions.ExpTransform()).cdf(q),
    ):
        torch.testing.assert_close(of(own), of(peer))
    torch.testing.assert_close(
        distributions.kl_divergence(own, stats.Normal().to_torch().expand((3, 1))),
        distributions.kl_divergence(peer, distributions.Normal(0.0, 1.0)).expand(3, 2),
    )


def test_only_rsample_has_a_gradient():
    scale = torch.tensor(2.0, requires_grad=True)
    law = stats.Gamma(2.5, scale).to_torch()
    x = law.rsample((5,))
    torch.testing.assert_close(torch.autograd.grad(x.sum(), scale)[0], x.sum() / 2)
    assert not law.sample().requires_grad
    with pytest.raises(NotImplementedError, match="no gradient"):
        stats.Poisson(scale).to_torch().rsample()
    with pytest.raises(RuntimeError, match="expanded size"):
        stats.Normal([0.0, 1.0]).to_torch().expand((3,))


def test_the_docstring():
    check_docstring(stats.Distribution.to_torch)
