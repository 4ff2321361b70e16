"""The laws with matrices, against torch.distributions and under torch's transforms."""

import pytest
import torch
from support.matrix_laws import FORMS, KEY, each_form, total
from torch import distributions as peers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
PEERS = {
    "scale_tril": lambda mean, scale_tril: peers.MultivariateNormal(mean, None, None, scale_tril),
    "precision": lambda mean, precision: peers.MultivariateNormal(mean, None, precision),
    "wishart": peers.Wishart,
    "lkj": lambda concentration: peers.LKJCholesky(4, concentration),
}


def tensors(form):
    given = {name: torch.tensor(x, requires_grad=True) for name, x in form.parameters.items()}
    return given, torch.tensor(form.points)


def gradients(loss, given):
    return dict(zip(given, torch.autograd.grad(loss, [*given.values()]), strict=True))


@pytest.mark.parametrize("name", PEERS)
def test_densities_and_their_gradients_are_torch_s(name):
    given, x = tensors(FORMS[name])
    law, peer, inputs = FORMS[name].make(**given), PEERS[name](*given.values()), given | {"x": x}
    assert (law.batch_shape, law.event_shape) == (peer.batch_shape, peer.event_shape)
    ours, theirs = law.logpdf(x.requires_grad_()), peer.log_prob(x)
    torch.testing.assert_close(ours, theirs)
    expected = gradients(theirs.sum(), inputs)
    torch.testing.assert_close(gradients(ours.sum(), inputs), expected)
    torch.testing.assert_close(law.logpdf_vjp(x), expected)


@each_form
@pytest.mark.parametrize("is_compiled", [False, True])
def test_every_method_and_its_gradient(form, is_compiled, compiled):
    given, x = tensors(form)
    found = (compiled(form.results) if is_compiled else form.results)(given, x)
    form.require_results({name: own.detach() for name, own in found.items()})
    form.require_gradients(gradients(total(found), given))


@each_form
def test_forward_mode_and_vmap(form):
    given, x = tensors(form)
    given = {name: own.detach() for name, own in given.items()}
    both = {name: torch.stack([1.25 * own, own]) for name, own in given.items()}
    keys = torch.tensor(KEY.astype("int64")).expand(2, 4)
    found = torch.vmap(form.results, (0, None, 0))(both, x, keys)
    form.require_results({name: own[1] for name, own in found.items()})
    found = torch.vmap(torch.func.grad(form.loss), (0, None))(both, x)
    form.require_gradients({name: own[1] for name, own in found.items()})
    _, slope = torch.func.jvp(lambda given: form.loss(given, x), (given,), (given,))
    torch.testing.assert_close(slope, sum((found[name][1] * given[name]).sum() for name in given))
