"""Laws made of laws, under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.combinators import CONTINUOUS, COUNTS, KEY, LAWS, A, B, S, point

import aapi_random as ar


@pytest.mark.parametrize("name", LAWS)
def test_jitted_and_mapped_results_are_numpy_s(name):
    def both(a, b, key):
        law = LAWS[name](a, b)
        return law.logpdf(point(name)), law.sample(key, 9, dtype="float32")

    keys = ar.split(KEY, 3)
    found = jax.jit(jax.vmap(both))(*map(jnp.asarray, (A, B, keys)))
    alone = zip(*map(both, map(np.asarray, A), map(np.asarray, B), keys), strict=True)
    for own, expected in zip(found, alone, strict=True):
        assert_allclose(own, expected, 1e-5, 1e-6)


@pytest.mark.parametrize("name", LAWS)
def test_the_gradient_of_the_density(name, x64):
    def score(a, b):
        return LAWS[name](a, b).logpdf(point(name))

    found, h = jax.jit(jax.grad(lambda a, b: score(a, b).sum(), (0, 1)))(A, B), 1e-6
    steps = score(A + h, B) - score(A - h, B), score(A, B + h) - score(A, B - h)
    assert_allclose(found, np.divide(steps, 2 * h), 1e-7, 1e-8)


@pytest.mark.parametrize("name", ["truncated", "censored", "transformed", "affine"])
def test_the_gradient_of_a_draw(name, x64):
    def draw(b):
        return LAWS[name](A, b).sample(KEY, (9, 3))

    found, h = jax.jit(lambda b: jax.jvp(draw, (b,), (jnp.ones(3),))[1])(B), 1e-6
    assert_allclose(found, (draw(B + h) - draw(B - h)) / (2 * h), 1e-7, 1e-8)


def test_a_mixture_s_draws_have_the_gradient_of_its_mean():
    def mean(b):
        return CONTINUOUS["mixture"](jnp.asarray(A), b).sample(KEY, (40_000, 3)).mean(0).sum()

    # The gradient of one draw has a standard deviation below 1.
    assert_allclose(jax.jit(jax.grad(mean))(jnp.asarray(B)), A / np.cosh(B) ** 2, atol=0.025)


@pytest.mark.parametrize("name", LAWS)
def test_a_law_is_a_pytree(name):
    make, x, given = LAWS[name], point(name), (jnp.asarray(A), jnp.asarray(B))
    expected, stacked = make(A, B), jax.vmap(make)(*given)
    assert (stacked.batch_shape, stacked.event_shape) == ((3,), expected.event_shape)
    for found in (
        jax.jit(lambda law: law.logpdf(x))(make(*given)),
        stacked.logpdf(x),
        jax.lax.map(lambda law: law.logpdf(x), stacked),
    ):
        assert_allclose(found, expected.logpdf(x), 1e-5, 1e-6)
    drawn = stacked.sample(KEY, (9, 3), dtype="float32")
    assert_allclose(drawn, expected.sample(KEY, (9, 3), dtype="float32"), 1e-5, 1e-6)


@pytest.mark.parametrize("name", ["truncated", "mixture", "inflated", "affine"])
def test_a_gradient_in_a_law_is_a_law(name, x64):
    law = LAWS[name](jnp.asarray(A), jnp.asarray(B))
    found = jax.grad(lambda own: own.logpdf(0.5).sum())(law).parameters
    for own, expected in law.logpdf_vjp(0.5, wrt=list(found)).items():
        assert_allclose(found[own], expected, 1e-12, 1e-15)


@pytest.mark.parametrize("name", ["truncated", "inflated", "transformed", "hurdle"])
def test_a_traced_bad_parameter_marks_its_own_results(name):
    def both(b):
        law = LAWS[name](jnp.asarray(A), b)
        return law.logpdf(point(name)), law.sample(KEY)

    score, drawn = jax.jit(both)(jnp.array([0.5, jnp.nan, 0.5]))
    is_marked = drawn == -1 if name in COUNTS else np.isnan(drawn)
    assert np.isnan(score).tolist() == is_marked.tolist() == [False, True, False]


def test_an_array_may_stand_left_of_a_law():
    mean = jax.jit(lambda a: (a - a * S.Exponential(3.0)).mean())(jnp.asarray(A))
    assert_allclose(mean, -2 * A)
