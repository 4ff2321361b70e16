"""Categorical and Bernoulli draws invert the stream's uniforms exactly."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.categories import LAYOUTS, logits_of
from support.draw_launches import KEYS, ON_CPU
from support.samplers import KEY

import aapi_random as ar
from aapi_random.plugin import Call, Input, Output, Signature


def inverted(weights, size):
    """In extended precision."""
    sums = np.cumsum(weights, axis=-1, dtype=np.longdouble)
    u = np.asarray(ar.random(KEY, weights.shape[:-1] if size is None else size))
    rows = np.broadcast_to(np.arange(sums[..., 0].size).reshape(sums.shape[:-1]), u.shape)
    index = np.empty(u.shape, int)
    for i, row in enumerate(sums.reshape(-1, sums.shape[-1])):
        index[rows == i] = row.searchsorted(u[rows == i] * row[-1], "right")
    return index


@pytest.mark.parametrize(("shape", "size"), LAYOUTS)
def test_an_index_inverts_its_uniform(backend, shape, size):
    logits = logits_of(shape)
    expected = inverted(np.exp(logits), size)
    assert_array_equal(ar.categorical(KEY, logits=logits + 800, size=size), expected)
    assert_array_equal(ar.categorical(KEY, np.asfortranarray(np.exp(logits)), size), expected)


@pytest.mark.parametrize("unit", [5e-324, 1e-310, 1.0, 5e307])
@pytest.mark.parametrize("size", [20, 2000])
def test_weights_of_any_size(backend, unit, size):
    weights = np.array([3.0, 0, 1, 3, 2])
    assert_array_equal(ar.categorical(KEY, weights * unit, size), inverted(weights, size))


def test_half_precision_logits_are_taken_as_they_are(backend):
    logits = logits_of((50_000,)).astype("float16")
    expected = inverted(np.exp(logits.astype(float)), 2000)
    assert_array_equal(ar.categorical(KEY, logits=logits, size=2000), expected)


def test_millions_of_weights_that_a_running_sum_would_lose(backend):
    """They add up to 2e-10, and the uniform lies in their middle."""
    count, u = 2_000_000, ar.random(KEY)
    weights = np.r_[u - 1e-10, np.full(count, 1e-16), 1 - u - 1e-10]
    assert abs(ar.categorical(KEY, weights) - count // 2) <= 4000


@pytest.mark.parametrize("form", ["p", "logits"])
def test_a_probability_of_1e_13_has_its_own_uniforms(backend, form):
    u = ar.random(KEY, 64)
    for shift, expected in (-0.55, 2), (-0.45, 1), (0.45, 1), (0.55, 0):
        start = u + (shift - 0.5) * 1e-13
        weights = np.stack([start, np.full(64, 1e-13), 1 - start - 1e-13], axis=-1)
        given = {form: weights if form == "p" else np.log(weights)}
        assert_array_equal(ar.categorical(KEY, **given), expected)


def test_the_last_bit_of_the_logits_changes_no_draw():
    x = np.random.default_rng(1).normal(size=1000)
    before, after = (
        ar.categorical(KEY, logits=y, size=10**5) for y in (x, np.nextafter(x, np.inf))
    )
    assert_array_equal(after, before)


@pytest.mark.parametrize(("shape", "each"), [((5,), (3,)), ((900,), (70,)), ((2, 900), (300, 2))])
def test_a_batch_of_keys_draws_as_each_does(shape, each):
    roles = (Input("key", True), Input("logits", True)), (Output("out", 0),), False
    kernel = "categorical", "draw", "rows/categorical.logits", ON_CPU.device, "int64", "float64"
    logits, keys, out = logits_of(shape), KEYS[:40], np.empty((40, *each), int)
    inputs = [ON_CPU.operand(x) for x in (keys.reshape(40, *[1] * len(each), 4), logits)]
    steps = (0, *(step // 8 for step in out.strides[1:]))
    ON_CPU.backend.prepare(Signature(*kernel, *roles))(
        Call(inputs, [ON_CPU.operand(out)], 0, steps)
    )
    assert_array_equal(out, [ar.categorical(key, logits=logits, size=each) for key in keys])


@pytest.mark.parametrize("length", [3, 600])
def test_a_bad_row_is_named_or_marked(backend, length):
    bad = {"p": [-1, np.nan, np.inf], "logits": [np.nan, np.inf]}
    for name, nothing in ("p", 0), ("logits", -np.inf):
        for place, value in [(slice(None), nothing), *((i, x) for x in bad[name] for i in (0, -1))]:
            rows = np.ones((20, length))
            rows[7, place] = value
            with pytest.raises(ValueError, match=f"{name} must"):
                ar.categorical(KEY, **{name: rows})
            marked = ar.categorical(KEY, **{name: rows}, validate=False) == -1
            assert np.flatnonzero(marked).tolist() == [7]


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({}, TypeError, "either p or logits, got neither"),
        ({"p": [1], "logits": [1]}, TypeError, "got both"),
        ({"p": 0.5}, ValueError, "p must have at least one axis"),
        ({"logits": np.ones((3, 0))}, ValueError, "at least one category"),
        ({"p": np.ones((3, 2)), "size": 2}, ValueError, "the rows of p"),
        ({"p": np.ones(129), "dtype": "int8"}, ValueError, "int8 cannot tell apart"),
        ({"p": np.ones(2050), "dtype": "float16", "validate": False}, ValueError, "tell apart"),
        ({"p": [1, 2], "axis": 1}, np.exceptions.AxisError, "axis 1"),
        ({"p": [1, 2], "axis": None}, TypeError, "axis must be an integer"),
    ],
)
def test_bad_arguments(arguments, error, text):
    with pytest.raises(error, match=text):
        ar.categorical(KEY, **arguments)


def test_a_bernoulli_tie_is_settled_by_the_next_word(backend):
    """A probability in the middle of each uniform's leading 24 bits."""
    leading = ar.random(KEY, 4000, dtype="float32").astype(float)
    for part in 0.0, 0.125, 0.75, 1.0:
        p = leading + part * 2.0**-24
        drawn = ar.bernoulli(KEY, p)
        assert abs(drawn.mean() - part) <= 5 * np.sqrt(part * (1 - part) / 4000)
        logits = np.array([np.log(float(x / (1 - x))) for x in map(Fraction, p)])
        assert np.count_nonzero(ar.bernoulli(KEY, logits=logits) != drawn) == 0
