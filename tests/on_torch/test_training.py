"""What a training loop does around a draw: lower precision, checkpoints and initialisation."""

import warnings
from functools import partial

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
        lambda rng, w: rng.permutation(torch.arange(4.0)),
        lambda rng, w: rng.multivariate_normal(torch.zeros(4), torch.eye(4)),
    ],
)
def test_a_checkpoint_warns_of_a_generator(noise, use_reentrant):
    rng, weight = ar.Generator(7), torch.ones(4, requires_grad=True)
    noise(rng, weight)
    loss = checkpoint(lambda w: w * noise(rng, w), weight, use_reentrant=use_reentrant).sum()
    with pytest.warns(RuntimeWarning, match="Pass a key") as caught:
        loss.backward()
    assert {warning.filename for warning in caught} == {__file__}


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
def test_a_hook_may_draw_without_a_warning(use_reentrant, create_graph):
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
