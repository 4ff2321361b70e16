"""Densities and logsumexp under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special, stats
from support import libraries as cases

import aapi_random as ar

A = ar.normal(ar.key(7), size=(2, 3, 4))
B = np.array([[1.0], [-0.25], [3.0]])


def assert_close(actual, expected, bits=64):
    tolerance = 2e-5 if bits == 32 else 1e-11
    pairs = zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True)
    for first, second in pairs:
        assert first.dtype == f"float{bits}"
        np.testing.assert_allclose(first, second, rtol=tolerance, atol=tolerance)


def split_inputs(name):
    """The log-density as a function of the inputs that can move, and those inputs."""
    given = cases.DENSITIES[name]
    arrays = dict(zip(given, cases.converted(jnp.asarray, given.values()), strict=True))
    moved = {label: arrays[label] for label in cases.continuous_inputs(name)}
    return lambda moved: cases.density(name, "logpdf", arrays | moved), moved


@pytest.mark.parametrize("name", cases.DENSITIES)
def test_densities_and_their_gradients(name, bits):
    function, moved = split_inputs(name)
    value = cases.density(name, "logpdf", cases.DENSITIES[name])
    cotangent = np.linspace(1, 2, value.size).reshape(value.shape)
    slopes = cases.density(name, "logpdf_vjp", cases.DENSITIES[name], cotangent)
    expected = value, {label: slopes[label] for label in moved}

    def both(moved):
        value, pull_back = jax.vjp(function, moved)
        return value, *pull_back(jnp.asarray(cotangent))

    with ar.record_backends() as served:
        assert_close(both(moved), expected, bits)
    cases.assert_ran_on(served, "cpu")
    if bits == 32 and name not in ("Gamma", "Normal", "Poisson"):
        return  # Compiling every one in both precisions takes too long.
    batch = jax.tree.map(lambda x: x[None], moved)
    batched = jax.jit(jax.vmap(both))(batch)
    assert_close(jax.tree.map(lambda x: x[0], batched), expected, bits)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    "transform",
    [jax.jacfwd, lambda f: jax.grad(jax.jit(f)), lambda f: jax.jit(jax.hessian(f))],
    ids=["jacfwd", "grad-jit", "hessian"],
)
def test_gamma_against_jax(transform):
    x, parameters = jnp.array([0.5, 2.0, 7.0]), jnp.array([2.5, 1.5])
    ours = transform(lambda p: ar.stats.Gamma(p[0], p[1]).logpdf(x).sum())
    theirs = transform(lambda p: stats.gamma.logpdf(x, p[0], scale=p[1]).sum())
    assert_close(ours(parameters), theirs(parameters))


@pytest.mark.usefixtures("x64")
def test_pdf_and_the_explicit_gradient_under_jit():
    x = jnp.array([0.5, 2.0])
    expected = jax.grad(lambda loc: stats.norm.pdf(x, loc).sum())(1.0)
    assert_close(jax.jit(jax.grad(lambda loc: ar.stats.Normal(loc).pdf(x).sum()))(1.0), expected)
    assert_close(jax.jit(lambda loc: ar.stats.Normal(loc).pdf_vjp(x)["loc"])(1.0), expected)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_masked_point_with_an_infinite_slope_adds_nothing(wrap):
    x = jnp.array([0.0, 2.0])

    def total(shape):
        return jnp.where(x > 0, ar.stats.Gamma(shape).logpdf(x), 0).sum()

    assert_close(wrap(jax.grad(total))(1.0), np.log(2) + np.euler_gamma, 32)


def test_a_bad_traced_parameter_gives_nan():
    values = jax.jit(lambda scale: ar.stats.Normal(0.0, scale).logpdf(1.0))(jnp.array([1.0, -1.0]))
    assert jnp.isnan(values).tolist() == [False, True]


@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (-1, True), ((0, 2), False)])
def test_logsumexp_against_jax(axis, keepdims, bits):
    def both(logsumexp):
        def total(a, b):
            value, sign = logsumexp(a, axis, b, keepdims, return_sign=True)
            return (value * value).sum(), (value, sign)

        return jax.grad(total, (0, 1), has_aux=True)

    a, b = jnp.asarray(A), jnp.asarray(B)
    expected = jax.jit(both(special.logsumexp))(a, b)
    with ar.record_backends() as served:
        assert_close(both(ar.logsumexp)(a, b), expected, bits)
    cases.assert_ran_on(served, "cpu")
    assert_close(jax.jit(both(ar.logsumexp))(a, b), expected, bits)


@pytest.mark.usefixtures("x64")
def test_logsumexp_under_vmap_and_hessian():
    a = jnp.asarray(A[0])
    for transform in (jax.vmap, jax.hessian):
        assert_close(jax.jit(transform(ar.logsumexp))(a), jax.jit(transform(special.logsumexp))(a))


def test_logsumexp_keeps_its_own_gradient_at_the_edges():
    a = jnp.array([[-jnp.inf, -jnp.inf], [-jnp.inf, 3.0], [1e17, 1e17]])
    assert jax.jit(jax.vmap(jax.grad(ar.logsumexp)))(a).tolist() == [[0, 0], [0, 1], [0.5, 0.5]]
