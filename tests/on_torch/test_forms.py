"""Tensors in many forms, and large picks and orders of them."""

import numpy as np
import pytest
import torch
from support import forms
from support.temporaries import assert_within_twice_the_output

import aapi_random as ar

KEY = ar.key(1)


class Subclass(torch.Tensor):
    pass


def negated_lazily(x):
    return torch.tensor(-1j * x).conj().imag if x.dtype.kind == "f" else torch.tensor(x)


FORMS = {
    "plain": torch.tensor,
    "transposed": lambda x: torch.tensor(np.asfortranarray(x)),
    "strided": lambda x: torch.tensor(x).repeat_interleave(2, -1)[..., 1::2],
    "negated lazily": negated_lazily,
    "subclass": lambda x: torch.tensor(x).as_subclass(Subclass),
    "parameter": lambda x: torch.nn.Parameter(torch.tensor(x), x.dtype.kind == "f"),
}


@pytest.mark.parametrize("name", forms.CALLS)
def test_any_tensor_gives_the_result_of_the_clean_array(name):
    with torch.no_grad():
        forms.assert_forms_agree(name, FORMS, rounds=2)


@pytest.mark.parametrize("name", forms.CALLS)
def test_complex_tensors_are_refused(name):
    forms.assert_form_is_refused(name, lambda x: torch.tensor(x + 0j), "must be real numbers")


def test_temporaries():
    assert_within_twice_the_output("torch")


@pytest.mark.parametrize("dtype", ["bool", "int8", "bfloat16", "float32", "complex128"])
@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x.T, lambda x: x[:, ::2]])
def test_large_orders_equal_numpy(dtype, layout):
    values = layout(np.arange(140_000).reshape(70_000, 2) % 101)

    def fresh():
        whole = torch.arange(140_000).reshape(70_000, 2) % 101
        return layout(whole.to(getattr(torch, dtype)))

    def assert_same(actual, expected):
        assert torch.equal(actual, torch.tensor(expected).to(getattr(torch, dtype)))

    for axis in 0, 1:
        ar.shuffle(KEY, x := fresh(), axis)
        assert_same(x, expected := ar.permutation(KEY, values, axis))
        assert_same(ar.permutation(KEY, fresh(), axis), expected)
    for axis in 0, 1, None:
        assert_same(
            ar.permuted(KEY, x := fresh(), axis=axis, out=x), ar.permuted(KEY, values, axis=axis)
        )
        assert_same(ar.permuted(KEY, fresh(), axis=axis), ar.permuted(KEY, values, axis=axis))
    long = int(np.argmax(values.shape))
    for picks, replace in (300_000, True), (69_000, False):
        expected = ar.choice(KEY, values, picks, replace, axis=long)
        assert_same(ar.choice(KEY, fresh(), picks, replace, axis=long), expected)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_unsigned_items_keep_their_bits(dtype):
    items = ~np.arange(6, dtype=dtype).reshape(2, 3)
    for call in ar.choice, ar.permutation, ar.permuted:
        for x in items, items[0]:
            expected = call(KEY, x, axis=-1)
            np.testing.assert_array_equal(call(KEY, x, axis=-1, xp=torch), expected, strict=True)
    marked = ar.choice(KEY, items[0], p=[np.nan] * 3, xp=torch, validate=False)
    assert marked.item() == np.iinfo(dtype).max


def test_a_large_out_may_overlap_the_items():
    x = torch.arange(90_000).reshape(300, 300)
    expected = ar.permuted(KEY, x, axis=1)
    assert torch.equal(ar.permuted(KEY, x, axis=1, out=x.T), expected)


def test_autograd_knows_of_a_large_shuffle():
    weights, x = torch.ones(70_000, requires_grad=True), torch.arange(70_000.0)
    total = (weights * x).sum()
    ar.shuffle(KEY, x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()
    (ar.permutation(KEY, weights) * x).sum().backward()
    assert torch.equal(weights.grad, torch.arange(70_000.0))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int8, torch.bool])
def test_unchecked_bad_weights_mark_the_picks(dtype):
    p = torch.tensor([np.nan, 0.5, 0.5])
    picks = ar.choice(KEY, torch.zeros(3, 2, dtype=dtype), 4, p=p, validate=False)
    assert picks.shape == (4, 2)
    assert (picks.isnan() if dtype.is_floating_point else ~picks == 0).all()


def test_like_places_picks_and_orders():
    like = torch.zeros(2, 3, dtype=torch.int16)
    picks, order = ar.choice(KEY, 9, like=like), ar.permutation(KEY, 9, like=like)
    assert torch.equal(picks, torch.tensor(ar.choice(KEY, 9, (2, 3)), dtype=torch.int16))
    assert torch.equal(order, torch.tensor(ar.permutation(KEY, 9), dtype=torch.int16))
