"""Laws made of laws, under autograd, torch.compile and torch.func."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support.combinators import CONTINUOUS, KEY, LAWS, A, B, S, atanh, point, row, tanh
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import aapi_random as ar

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")


def leaves(dtype=torch.float64):
    return tuple(torch.tensor(x, dtype=dtype, requires_grad=True) for x in (A, B))


@pytest.mark.parametrize("name", LAWS)
def test_densities_and_draws_are_numpy_s(name):
    law, expected, x = LAWS[name](*leaves(torch.float32)), LAWS[name](A, B), [[point(name)]] * 2
    assert law.logpdf(x).dtype == torch.float32
    assert_allclose(law.logpdf(x).detach(), expected.logpdf(x), 1e-5, 1e-6)
    drawn, out = law.sample(KEY, (9, 3)).detach(), torch.empty(2, 3, *law.event_shape)
    assert_allclose(drawn, expected.sample(KEY, (9, 3), dtype="float32"), 1e-6)
    with torch.no_grad():
        assert law.sample(KEY, (9, 3), region=slice(4, 6), out=out) is out
    assert_close(out, drawn[4:6].float(), rtol=0, atol=0)


@pytest.mark.parametrize("name", LAWS)
def test_two_derivatives_of_the_density(name):
    def logpdf(a, b):
        return LAWS[name](a, b).logpdf(point(name))

    assert gradcheck(logpdf, leaves(), check_forward_ad=True)
    assert gradgradcheck(logpdf, leaves())


@pytest.mark.parametrize(
    "name", ["truncated", "censored", "listed mixture", "transformed", "affine"]
)
def test_a_draw_moves_with_parameters_and_bounds(name):
    assert gradcheck(lambda a, b: LAWS[name](a, b).sample(KEY, (20, 3)), leaves())


def test_a_mixture_s_draws_have_the_gradient_of_its_mean():
    a, b = leaves()
    law = CONTINUOUS["mixture"](a, b)
    found = torch.autograd.grad(law.sample(KEY, (40_000, 3)).mean(0).sum(), (a, b))
    # The gradient of one draw has a standard deviation below 1.
    assert_close(found, torch.autograd.grad((a * b.tanh()).sum(), (a, b)), rtol=0, atol=0.025)


def test_components_of_numbers_follow_the_weights():
    b = leaves(torch.float32)[1]
    law = S.Mixture(S.Normal([0, 2]), row(1 - b, b))
    assert_close(law.mean(), 2 * b)
    assert_close(torch.autograd.grad(law.mean().sum(), b)[0], torch.full((3,), 2.0))


def test_a_law_follows_its_parameters_through_training():
    loc, logits = (torch.zeros(2, requires_grad=True) for _ in range(2))
    law = S.Censored(S.Mixture(S.Normal(loc), logits=logits), high=9)
    for step in range(2):
        law.cdf(0.5).backward()
        assert_close(law.cdf(0.5), S.Normal(loc[0]).cdf(0.5))
        assert_close(loc.grad.sum(), -S.Normal(loc[0]).pdf(0.5))
        with torch.no_grad():
            loc.grad = None
            loc += step + 1


@pytest.mark.parametrize("name", LAWS)
def test_compiled_as_one_graph(name, compiled):
    def loss(a, b, key):
        law = LAWS[name](a, b)
        return law.logpdf(law.sample(key, (5, 3))).sum()

    given, key = leaves(), torch.tensor(KEY)
    found, expected = (f(*given, key) for f in (compiled(loss, dynamic=True), loss))
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y, given) for y in (found, expected)))


@pytest.mark.parametrize("name", ["truncated", "mixture", "hurdle", "independent"])
def test_a_law_is_an_argument_of_a_compiled_function(name, compiled):
    program = compiled(lambda law: law.logpdf(point(name)))
    for a, b in torch.tensor(np.array([[A, B], [B, A]])):
        assert_close(program(LAWS[name](a, b)), LAWS[name](a, b).logpdf(point(name)))
    assert program.counter.frame_count == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda a: S.Mixture(S.Normal(a), [0.1, 0.2, 0.7]),
        lambda a: S.Mixture(S.Normal([0.1, 0.2, 0.7]), logits=a),
        lambda a: S.Mixture([S.Normal(a), S.Normal([0.1, 0.2, 0.7])]),
        lambda a: S.Censored(S.Poisson([0.1, 0.2, 0.7]), high=a.ceil()),
    ],
)
def test_a_compiled_function_takes_a_law_that_holds_lists(make, compiled):
    def results(law):
        return law.logpdf(1), *law.support(), law.sample(KEY)

    law = make(torch.tensor(A, dtype=torch.float32))
    assert_close(compiled(results)(law), results(law))


@pytest.mark.parametrize("name", LAWS)
def test_under_vmap_each_member_is_as_alone(name):
    def both(a, b, key):
        law = LAWS[name](a, b)
        return law.logpdf(point(name)), law.sample(key, 4)

    given = *(x.detach() for x in leaves()), torch.tensor(ar.split(KEY, 3))
    alone = zip(*map(both, *given), strict=True)
    assert_close(torch.vmap(both)(*given), tuple(map(torch.stack, alone)))


def test_an_exported_program_runs_in_another_process(exported):
    class Model(torch.nn.Module):
        def forward(self, x):
            return S.Censored(S.Mixture([S.Normal(x), S.Laplace() * x]), 0).logpdf(0.0)

    x = torch.tensor([0.25, 0.5])
    printed = exported(Model(), x, "aapi_random as ar")
    assert printed.strip() == str(Model()(x).tolist())


def test_a_saturated_action_has_a_finite_score():
    loc = torch.tensor([30.0, -30.0], requires_grad=True)
    law = S.Transformed(S.Normal(loc), tanh, atanh)
    score = law.logpdf(law.sample(KEY, (9, 2))).sum()
    assert score.isfinite()
    assert torch.autograd.grad(score, loc)[0].isfinite().all()


def test_the_operators_of_a_law_and_a_tensor_compile_once(compiled):
    def means(a):
        law = S.Exponential(3.0)
        laws = a * law, law * a, a + law, law + a, a - law, law - a, law / a, 2 * (law + a) - 1
        return torch.stack([own.mean() for own in laws])

    a, program = leaves()[0], compiled(means)
    expected = torch.stack([3 * a, 3 * a, a + 3, a + 3, a - 3, 3 - a, 3 / a, 2 * a + 5])
    for function in program, means, program:
        assert_close(function(a), expected)
        S.Censored(S.Rayleigh(), 1).cdf(2)  # This makes a new class.
    assert program.counter.frame_count == 1
    with pytest.raises(TypeError):
        a / S.Exponential()
