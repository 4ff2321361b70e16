"""Tensors in and out of the samplers, and the ways in which DLPack could corrupt them."""

import copy

import numpy as np
import pytest
import torch
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_equals_numpy(name, bits):
    dtype = cases.dtype_of(name, bits)
    parameters = cases.converted(torch.tensor, cases.SAMPLERS[name])
    with ar.record_backends() as served:
        result = getattr(ar.Generator(7, xp=torch), name)(*parameters, cases.SIZE, dtype=dtype)
    cases.assert_ran_on(served, "cpu")
    assert isinstance(result, torch.Tensor)
    cases.assert_same(result, cases.on_numpy(name, dtype=dtype))


@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_generic_path_agrees(name):
    parameters = cases.converted(torch.tensor, cases.SAMPLERS[name])
    dtype = cases.dtype_of(name, 64)
    with ar.use_backend("generic"), ar.record_backends() as served:
        result = getattr(ar, name)(KEY, *parameters, cases.SIZE, xp=torch, dtype=dtype)
    cases.assert_ran_on(served, "generic")
    np.testing.assert_allclose(result.numpy(), cases.on_numpy(name), rtol=1e-11)


@pytest.mark.parametrize("name", cases.PICKS)
def test_picks_equal_numpy(name):
    pick = cases.PICKS[name]
    result = pick(KEY, torch.tensor(cases.ITEMS), torch.tensor(cases.WEIGHTS))
    assert isinstance(result, torch.Tensor)
    cases.assert_same(result, pick(KEY, cases.ITEMS, cases.WEIGHTS))


def test_shuffle_equals_numpy():
    items = torch.tensor(cases.ITEMS)
    ar.shuffle(KEY, items)
    cases.assert_same(items, ar.permutation(KEY, cases.ITEMS))


def test_dtype_follows_the_tensors_or_else_torch():
    rng = ar.Generator(7, xp=torch)
    assert rng.normal().dtype == torch.float32
    assert rng.poisson().dtype == torch.int64
    assert rng.normal(torch.zeros(2, dtype=torch.float64)).dtype == torch.float64
    assert rng.normal(like=torch.zeros(2, dtype=torch.bfloat16)).dtype == torch.bfloat16


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_float32_rounded_once(dtype):
    loc = torch.linspace(-3, 3, 100).to(dtype)
    assert torch.equal(ar.normal(KEY, loc), ar.normal(KEY, loc.float()).to(dtype))


def test_a_key_may_be_a_tensor():
    cases.assert_same(ar.random(torch.tensor(KEY), 5), ar.random(KEY, 5, "float32"))


def test_a_copied_generator_still_gives_tensors():
    rng = ar.Generator(7, xp=torch)
    assert torch.equal(copy.deepcopy(rng).random(5), rng.random(5))


def test_strided_tensors():
    loc, out = torch.arange(12.0).reshape(3, 4), torch.zeros(3, 8)
    view = out[:, 1::2].T
    assert ar.normal(KEY, loc.T, torch.ones(1).expand(3), out=view) is view
    assert torch.equal(view, ar.normal(KEY, loc.T.contiguous()))
    assert not out[:, ::2].any()


def test_writing_to_a_saved_tensor_is_caught():
    weight, noise = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * noise).sum()
    ar.normal(KEY, out=noise)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def _negated_view(values):
    view = torch.complex(torch.zeros_like(values), -values).conj().imag
    assert view.is_neg()
    return view


def test_the_negative_bit_of_a_parameter_is_kept():
    loc = torch.tensor([10.0, 20.0])
    assert torch.equal(ar.normal(KEY, _negated_view(loc)), ar.normal(KEY, loc))
    with pytest.raises(ValueError, match="scale must be non-negative"):
        ar.normal(KEY, 0.0, _negated_view(-loc))


def test_the_negative_bit_of_out_is_kept():
    out = ar.random(KEY, out=_negated_view(torch.zeros(8)))
    assert torch.equal(out.resolve_neg(), ar.random(KEY, 8, xp=torch))


def test_the_negative_bit_reaches_densities_and_logsumexp():
    x = torch.tensor([1.0, 2.0])
    assert ar.logsumexp(_negated_view(x)) == ar.logsumexp(x)
    normal = ar.stats.Normal(1.0)
    assert torch.equal(normal.logpdf(_negated_view(x)), normal.logpdf(x))


def test_inference_mode():
    with torch.inference_mode():
        out = ar.gamma(KEY, torch.full((4,), 2.0), out=torch.empty(4))
    cases.assert_same(out, ar.gamma(KEY, 2.0, size=4, dtype="float32"))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"out": torch.zeros(3, requires_grad=True)}, ValueError, "out requires grad"),
        ({"out": torch.zeros(1).expand(3)}, ValueError, "broadcast view"),
        ({"loc": torch.zeros(3), "scale": np.ones(3)}, TypeError, "numpy.*torch"),
        ({"scale": torch.tensor([1.0, -1.0], requires_grad=True)}, ValueError, "scale must be"),
        (
            {"loc": torch.zeros(3, requires_grad=True), "out": torch.zeros(3)},
            ValueError,
            "autograd",
        ),
    ],
)
def test_bad_calls_leave_the_state(arguments, error, message):
    rng = ar.Generator(7)
    before = rng.state
    with pytest.raises(error, match=message):
        rng.normal(**arguments)
    assert rng.state == before
