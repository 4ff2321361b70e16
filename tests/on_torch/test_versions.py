"""What holds under any version of torch. The session oldest-torch also tries one too old."""

import pytest
import torch

import aapi_random as ar

KEY = ar.key(7)


def test_calls_outside_transforms():
    assert ar.Generator(7).normal() == ar.normal(KEY)
    assert ar.stats.Uniform(0.0, 2.0).pdf(torch.ones(1)) == 0.5
    assert ar.normal(KEY, torch.ones(3)).tolist() == ar.normal(KEY, 1, 1, 3, dtype="f4").tolist()


@pytest.mark.parametrize(
    "transform",
    [
        lambda f, x: torch.autograd.grad(f(x.requires_grad_()) * x.detach(), x)[0],
        lambda f, x: torch.vmap(f)(x),
        lambda f, x: torch.compile(f, backend="aot_eager")(x),
    ],
)
def test_a_transform_works_or_names_the_version(transform):
    if torch.__version__ >= (2, 11):
        assert transform(ar.logsumexp, torch.tensor([2.0])) == 2
    else:
        with pytest.raises(Exception, match=r"torch 2\.11 or later"):
            transform(ar.logsumexp, torch.tensor([2.0]))
