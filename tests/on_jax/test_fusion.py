"""Which compiled formulas XLA fuses, and which get their value and slopes from one launch."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aapi_random as ar

S = ar.stats


def launches(function, *arguments):
    """How many results each launch of the compiled function has."""
    lines = jax.jit(function).lower(*arguments).as_text().splitlines()
    return [line.rpartition("->")[2].count("tensor") for line in lines if "aapi_random_l" in line]


def total(loc, scale, x):
    return S.Laplace(loc, scale).logpdf(x).sum()


@pytest.mark.parametrize(
    ("size", "dtype", "expected"),
    [(8, "float32", []), (8, "float16", [1, 2]), (999, "float32", [3])],
)
def test_a_value_and_its_slopes_take_one_launch_or_none(size, dtype, expected):
    x = jnp.linspace(1, 2, size, dtype=dtype)
    assert launches(jax.value_and_grad(total, (0, 1)), x / 2, x, x) == expected
    assert launches(jax.grad(total, (0, 1)), x / 2, x, x) == [2] * bool(expected)


def test_the_terms_of_a_long_sum_are_not_stored():
    x = jnp.linspace(1, 2, 10**5)
    assert launches(jax.value_and_grad(total, (0, 1)), x[0], x[1], x) == [1, 2]


def test_a_gradient_can_be_exported_for_any_length():
    shape, x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), "float32"), jnp.arange(1.0, 4)
    gradient = jax.jit(jax.grad(lambda scale: total(0.0, scale, 2.0)))
    np.testing.assert_allclose(jax.export.export(gradient)(shape).call(x), 2 / x**2 - 1 / x, 1e-6)


@pytest.mark.parametrize("size", [3, 100])
def test_one_pass_has_the_second_derivatives_and_the_mask_of_two(size):
    x = jnp.linspace(1, 2, size, dtype="float32").at[0].set(jnp.nan)

    def masked(scale):
        return jnp.where(x > 0, S.Laplace(0.0, scale).logpdf(x), 0).sum()

    distance, count = np.nansum(x), size - 1
    np.testing.assert_allclose(jax.jit(jax.grad(masked))(2.0), distance / 4 - count / 2, 1e-5)
    second = jax.jit(jax.grad(jax.grad(masked)))(2.0)
    np.testing.assert_allclose(second, count / 4 - distance / 4, 1e-5)


@pytest.mark.parametrize("method", ["logpdf", "pdf", "logpdf_vjp"])
def test_a_fused_formula_keeps_subnormal_inputs_and_results(method):
    def function(x, scale):
        return getattr(S.Laplace(np.zeros(x.shape, x.dtype), scale), method)(x)

    grid = itertools.product([-1e-45, 3e-41, 95.0, 3e38], [1e-45, 2e-39, 1.0, 3e38])
    x, scale = np.array(list(grid), "float32").T
    assert launches(function, x, scale) == []
    found, expected = jax.jit(function)(x, scale), function(x, scale)
    for own, exact in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        np.testing.assert_allclose(np.asarray(own), exact, 1e-6, 1.5e-45)
