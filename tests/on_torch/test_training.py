"""What a training loop does around a draw: lower precision, checkpoints and initialisation."""

import warnings
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils.checkpoint import checkpoint

import aapi_random as ar

KEY = ar.key(7)
both_checkpoints = pytest.mark.parametrize("use_reentrant", [False, True])


def vectors(size=50):
    mean, cov = torch.full((40,), 1000.0), torch.eye(40) + 0.3
    return ar.multivariate_normal(KEY, mean, cov, size)


def assert_has_float32_precision(found, expected):
    torch.testing.assert_close(found, expected, rtol=2**-22, atol=0)


@pytest.mark.parametrize("size", [50, 5000])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_changes_nothing(dtype, size):
    x = torch.rand(9)
    calls = [lambda: ar.gamma(KEY, x), lambda: ar.logsumexp(x), lambda: ar.stats.Beta(x, x).pdf(x)]
    with torch.autocast("cpu", dtype):
        drawn, others = vectors(size), [call() for call in calls]
    assert_has_float32_precision(drawn, vectors(size))
    assert all(torch.equal(found, call()) for found, call in zip(others, calls, strict=True))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_autocast_in_a_compiled_function(compiled):
    assert_has_float32_precision(compiled(torch.autocast("cpu")(vectors))(), vectors())


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_a_reduced_product_is_avoided(request, precision):
    products = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if "matmul" in function.__name__:
                products.append(arguments[0].dtype)
            return function(*arguments, **keywords or {})

    expected = vectors()
    settings = torch.backends.mkldnn.matmul
    request.addfinalizer(partial(setattr, settings, "fp32_precision", settings.fp32_precision))
    settings.fp32_precision = precision
    with Watch():  # Most CPUs ignore the setting, so the values alone would not show it.
        assert_has_float32_precision(vectors(), expected)
    assert products == [torch.float64]


@both_checkpoints
@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, w: rng.normal(like=w),
        lambda rng, w: torch.from_numpy(rng.normal(size=4)),
        lambda rng, w: rng.spawn(1)[0].normal(like=w),
        lambda rng, w: torch.from_numpy(rng.choice(9, 4, replace=False)),
        lambda rng, w: rng.permutation(torch.arange(4.0)),
        lambda rng, w: rng.multivariate_normal(torch.zeros(4), torch.eye(4)),
    ],
)
def test_a_checkpoint_refuses_a_generator(noise, use_reentrant):
    rng, weight = ar.Generator(7), torch.ones(4, requires_grad=True)
    noise(rng, weight)
    loss = checkpoint(lambda w: w * noise(rng, w), weight, use_reentrant=use_reentrant).sum()
    state = rng.state
    with pytest.raises(RuntimeError, match=r"checkpoint runs again.*Pass a key"):
        loss.backward()
    assert rng.state == state


@both_checkpoints
def test_a_checkpoint_refuses_a_generator_in_a_compiled_function(compiled, use_reentrant):
    rng, weight = ar.Generator(7), torch.ones(4, requires_grad=True)
    noisy = compiled(lambda w: w * rng.normal(like=w))
    with pytest.raises(RuntimeError, match="checkpoint runs again"):
        checkpoint(noisy, weight, use_reentrant=use_reentrant).sum().backward()


@pytest.mark.parametrize("budget", [0, 0.01, 1])
def test_a_memory_budget_keeps_the_noise_or_is_refused(compiled, budget):
    rng, weight = ar.Generator(7), torch.ones(4, requires_grad=True)
    with torch._functorch.config.patch(activation_memory_budget=budget):
        noise = compiled(lambda w: w * rng.normal(like=w), "aot_eager_decomp_partition")(weight)
    if budget == 0:
        with pytest.raises(RuntimeError, match="activation_memory_budget of 0"):
            noise.sum().backward()
    else:
        noise.sum().backward()
        assert torch.equal(weight.grad, noise)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_a_compiled_backward_pass_may_draw(compiled):
    rng = ar.Generator(7)

    class NoisyGradient(torch.autograd.Function):
        forward = staticmethod(lambda ctx, w: w * 1)
        backward = staticmethod(lambda ctx, slope: slope * rng.normal(like=slope))

    weight = torch.ones(4, requires_grad=True)
    compiled(lambda w: NoisyGradient.apply(w).sum())(weight).backward()
    assert torch.equal(weight.grad, ar.normal(KEY, like=weight))


@both_checkpoints
def test_a_checkpoint_may_rewind_a_generator_itself(use_reentrant):
    rng, weight = ar.Generator(7), torch.ones(4, requires_grad=True)
    rng.random()
    state = rng.state

    def noisy(w):
        rng.state = state
        return w * rng.normal(like=w)

    (noise := checkpoint(noisy, weight, use_reentrant=use_reentrant)).sum().backward()
    assert torch.equal(weight.grad, noise)


@pytest.mark.parametrize(("randomness", "count"), [("same", 1), ("different", 6)])
def test_chunks_of_a_vmap_keep_its_randomness_or_are_refused(randomness, count):
    rng = ar.Generator(7)

    def mapped(noise, size):
        return torch.vmap(noise, randomness=randomness, chunk_size=size)(torch.zeros(6)).unique()

    assert len(mapped(lambda x: rng.normal(x), 6)) == count
    if randomness == "different":
        assert len(mapped(lambda x: rng.normal(x), 2)) == count
    else:
        assert len(mapped(lambda x: ar.Generator(7).normal(x), 2)) == count
        with pytest.raises(RuntimeError, match="runs for each chunk"):
            mapped(lambda x: rng.normal(x), 2)


@both_checkpoints
@pytest.mark.parametrize("source", [ar.key, ar.Generator])
def test_a_checkpoint_repeats_the_draws_of_a_seed(source, use_reentrant):
    def noisy(w):
        key = source(7)
        return w * (ar.normal(key, like=w) + ar.random(key, like=w))

    weight = torch.ones(4, requires_grad=True)
    with warnings.catch_warnings(action="error"):
        (noise := checkpoint(noisy, weight, use_reentrant=use_reentrant)).sum().backward()
    assert torch.equal(weight.grad, noise)


@pytest.mark.parametrize(
    ("use_reentrant", "create_graph"), [(True, False), (False, False), (False, True)]
)
def test_a_hook_may_draw(use_reentrant, create_graph):
    rng, weight = ar.Generator(7), torch.zeros(4, requires_grad=True)
    rng.random()
    hidden = weight * 1
    hidden.register_hook(lambda slope: rng.normal(like=slope))
    loss = checkpoint(lambda w: w * hidden, weight, use_reentrant=use_reentrant).sum()
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "Using backward")
        loss.backward(create_graph=create_graph)
    assert rng.state["calls"] == 2


@pytest.mark.parametrize(
    "fill",
    [
        lambda out: ar.normal(KEY, out=out),
        lambda out: ar.multivariate_normal(KEY, [0.0] * 3, torch.eye(3), out=out),
        lambda out: ar.permuted(KEY, torch.arange(6.0).reshape(2, 3), out=out),
        lambda out: ar.shuffle(KEY, out, axis=1),
    ],
)
def test_a_parameter_is_written_only_under_no_grad(fill):
    expected = torch.arange(6.0).reshape(2, 3)
    weight = torch.nn.Parameter(expected.clone())
    loss = weight.square().sum()
    fill(expected)
    with torch.no_grad():
        fill(weight)
    assert torch.equal(weight, expected)
    assert weight.is_leaf
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="requires grad"):
        fill(weight)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("length", [3, 50, 5000])
def test_softmax_rows_are_probabilities_and_a_masked_one_is_never_drawn(dtype, length):
    logits = ar.normal(KEY, size=(200, length), xp=torch, dtype=dtype)
    logits[:, -1] = -torch.inf
    rows = logits.softmax(1)
    counts = ar.multinomial(KEY, 10**9, rows)
    assert (counts.sum(1) == 10**9).all()
    assert not counts[:, -1].any()
    assert all(ar.choice(KEY, length, 100, p=row).max() < length - 1 for row in rows[:20])


@pytest.mark.parametrize(
    "make",
    [
        lambda x: ar.stats.Categorical(logits=x),
        lambda x: ar.stats.Bernoulli(logits=x),
        lambda x: ar.stats.Poisson(x.exp()),
        lambda x: ar.stats.Binomial(5, x.sigmoid()),
        lambda x: ar.stats.Multinomial(5, x.softmax(-1)),
    ],
)
def test_a_policy_draws_counts_from_parameters_that_require_a_gradient(compiled, make):
    logits = torch.randn(3, 4, requires_grad=True)
    expected = make(logits.detach()).sample(KEY)
    for sample in (lambda x: make(x).sample(KEY), compiled(lambda x: make(x).sample(KEY))):
        assert torch.equal(sample(logits), expected)

    def loss(x):
        return make(x).logpdf(make(x).sample(KEY)).sum()

    make(logits).logpdf(expected).sum().backward()
    torch.testing.assert_close(torch.func.grad(loss)(logits.detach()), logits.grad)


@pytest.mark.parametrize(
    "call",
    [
        lambda w, a: ar.stats.Normal(w, memoryview(a)).logpdf(w * 2),
        lambda w, a: ar.stats.Gamma(w, memoryview(a)).logsf(1.0),
        lambda w, a: ar.stats.Categorical(logits=w).logpmf(memoryview(a)),
        lambda w, a: ar.stats.MultivariateNormal(w, torch.eye(3).double()).logpdf(memoryview(a)),
        lambda w, a: ar.gamma(KEY, w, a, xp=torch),
        lambda w, a: ar.logsumexp(w, b=memoryview(a)),
    ],
)
def test_a_numpy_parameter_may_change_before_the_backward_pass(call):
    weight, values = torch.tensor([1.0, 2.0, 3.0]).double().requires_grad_(), np.array([1.0, 2, 1])
    (expected,) = torch.autograd.grad(call(weight, values).sum(), weight)
    loss = call(weight, values).sum()
    values[:] = 2, 0.5, 7
    assert torch.equal(torch.autograd.grad(loss, weight)[0], expected)
