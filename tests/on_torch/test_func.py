"""torch.func's transforms, against loops and against eager autograd."""

import functools

import pytest
import torch
from support import libraries as cases
from torch import func, vmap

import aapi_random as ar

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")

KEY = ar.key(7)
KEYS = torch.tensor(ar.split(KEY, 6))
same = functools.partial(torch.testing.assert_close, rtol=0, atol=0)


def looped(function, *batches):
    return torch.stack([function(*members) for members in zip(*batches, strict=True)])


@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_vmap_of_a_sampler_is_one_call(name):
    given = cases.converted(torch.tensor, cases.SAMPLERS[name])

    def sample(key, *first):
        return getattr(ar, name)(key, *first, *given[len(first) :], cases.SIZE)

    with ar.record_backends() as served:
        nested = vmap(vmap(sample))(KEYS.reshape(2, 3, 4))
    assert [call.backend for call in served] == ["cpu"]
    same(nested.flatten(0, 1), looped(sample, KEYS))
    if not given:
        return
    batch = torch.stack([given[0], given[0].flip(0) if name in cases.BY_ROWS else given[0]], -1)
    crossed = vmap(vmap(sample, (None, -1)), (0, None))(KEYS, batch)
    same(crossed, looped(lambda key: looped(lambda x: sample(key, x), batch.movedim(-1, 0)), KEYS))


@pytest.mark.parametrize("name", cases.PICKS)
def test_vmap_of_picks(name):
    pick, items = cases.PICKS[name], torch.rand(6, *cases.ITEMS.shape)
    weights = torch.rand(6, 4, dtype=torch.float64).softmax(1)
    same(vmap(pick)(KEYS, items, weights), looped(pick, KEYS, items, weights))
    pick = functools.partial(pick, KEY)
    same(vmap(pick)(items, weights), looped(pick, items, weights))


@pytest.mark.parametrize("dtype", [torch.uint32, torch.int32, torch.int64])
def test_vmap_of_derived_keys(dtype):
    def derive(key, step):
        return ar.split(ar.fold_in(key, step), 3)

    steps = torch.arange(6) * 2**40
    same(vmap(derive)(KEYS.to(dtype), steps), looped(derive, KEYS, steps))


def test_a_generator_follows_the_randomness_of_vmap():
    rng, x = ar.Generator(7), torch.zeros(2, 3, 5)

    def draws(outer, inner):
        return vmap(vmap(ar.Generator(7).normal, randomness=inner), randomness=outer)(x)

    one = ar.normal(KEY, x[0, 0])
    each = looped(lambda key: ar.normal(key, x[0, 0]), KEYS)
    same(draws("same", "same"), one.expand(x.shape))
    same(draws("different", "different"), each.reshape(x.shape))
    same(draws("same", "different"), each[:3].expand(x.shape))
    same(draws("different", "same"), each[:2, None].expand(x.shape))
    slope = func.grad(lambda x: (x * rng.normal(like=x)).sum())
    same(vmap(slope, randomness="different")(x[0]), each[:3])
    rng.normal(size=3)
    with pytest.raises(RuntimeError, match="randomness='error'"):
        vmap(rng.normal)(x)
    with pytest.raises(TypeError, match="only tensors"):
        vmap(lambda x: x + rng.normal(size=3)[0], randomness="different")(x)
    assert rng.state["calls"] == 2


@pytest.mark.parametrize("randomness", ["error", "different"])
def test_a_generator_from_each_members_key(randomness):
    def sample(key):
        rng = ar.Generator.from_key(key)
        return rng.normal(size=3) + rng.gamma(2.5, size=3)

    same(vmap(sample, randomness=randomness)(KEYS), looped(sample, KEYS))


DERIVATIVES = {
    "grad": func.grad,
    "vjp": lambda f: lambda x: func.vjp(f, x)[1](torch.ones((), dtype=x.dtype))[0],
    "jvp": lambda f: (
        lambda x: looped(lambda t: func.jvp(f, (x,), (t,))[1], torch.eye(len(x)).to(x))
    ),
    "jacrev": func.jacrev,
    "jacfwd": func.jacfwd,
}
each_derivative = pytest.mark.parametrize("derivative", DERIVATIVES.values(), ids=DERIVATIVES)


@each_derivative
def test_a_draw_inside_a_derivative_is_written(derivative):
    found = derivative(lambda x: (x * ar.normal(ar.key(1), like=x)).sum())(torch.ones(4))
    assert found.tolist() == pytest.approx([-0.751, 0.069, -0.339, -0.604], abs=1e-3)


LOSSES = {
    "draw": lambda x: ar.laplace(torch.tensor(KEY), x, x.square()).sin().sum(),
    "picks": lambda x: (ar.choice(KEY, x, 4) * ar.permutation(KEY, x)).sum(),
    "others' draws": lambda x: x @ ar.multinomial(KEY, 9, [0.25] * 4, like=x, dtype=x.dtype),
    "vector": lambda x: ar.multivariate_normal(KEY, x, x.diag() + 0.5, 3).sin().sum(),
    "density": lambda x: ar.stats.Gamma(x, x[:, None]).logpdf(x).sum(),
    "rows": lambda x: ar.stats.Dirichlet(x).logpdf(x.softmax(0)),
    "logsumexp": lambda x: ar.logsumexp(x, 0, x[:, None]).sum(),
}


@each_derivative
@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_derivatives_for_each_sample(loss, derivative):
    def by_autograd(x):
        return torch.autograd.grad(loss(x.requires_grad_()), x)[0]

    batch = torch.tensor(ar.uniform(KEY, 0.5, 3.0, (2, 4)))
    expected = looped(by_autograd, batch.clone())
    torch.testing.assert_close(derivative(loss)(batch[0]), expected[0])
    torch.testing.assert_close(vmap(derivative(loss))(batch), expected)


@pytest.mark.parametrize("name", cases.DENSITIES)
def test_vmap_of_a_density(name):
    given = cases.DENSITIES[name]
    inputs = dict(zip(given, cases.converted(torch.tensor, given.values()), strict=True))

    def logpdf(x):
        return cases.density(name, "logpdf", inputs | {"x": x})

    same(vmap(logpdf)(inputs["x"]), looped(logpdf, inputs["x"]))
