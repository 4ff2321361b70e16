"""Laws that users write, under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.own_laws import POINTS, Kumaraswamy, PositivePoisson, exact, first_order, real_places

import aapi_random as ar

KEY = ar.key(11)


@pytest.mark.parametrize("law", POINTS, ids=lambda law: law.__name__)
def test_a_jitted_tail_and_its_gradient(law, x64):
    row = POINTS[law][0]
    both = jax.value_and_grad(lambda row: law(*row[:-1]).logsf(row[-1]))
    value, gradient = jax.jit(both)(jnp.array(row, float))
    assert_allclose(value, exact(law, "logsf", [row]), 1e-10)
    for place in real_places(law):
        assert_allclose(gradient[place], exact(law, "logsf", [row], first_order(law, place)), 1e-8)


def test_a_law_is_a_pytree(bits):
    law, rows = Kumaraswamy(jnp.array([2.0, 0.5]), jnp.array([3.0, 1.5])), POINTS[Kumaraswamy][:2]
    x = jnp.array([0.25, 0.75])
    assert_allclose(jax.vmap(Kumaraswamy.logpdf)(law, x), exact(Kumaraswamy, "logpdf", rows), 1e-5)
    gradient = jax.jit(jax.grad(lambda own: own.logpdf(x).sum()))(law).parameters["b"]
    assert_allclose(gradient, exact(Kumaraswamy, "logpdf", rows, [0, 1, 0]), 1e-5)


@pytest.mark.parametrize(
    ("law", "dtype"), [(lambda a: Kumaraswamy(a, 3.0), "float32"), (PositivePoisson, "int32")]
)
def test_draws_are_those_of_numpy(law, dtype):
    def draw(key, a):
        return law(a).sample(key, 50, dtype=dtype)

    keys, a = ar.split(KEY, 3), jnp.float32(2.5)
    expected = np.stack([draw(key, 2.5) for key in keys])
    assert_array_equal(draw(keys[0], a), expected[0])
    assert_array_equal(jax.jit(jax.vmap(draw, (0, None)))(jnp.asarray(keys), a), expected)


def test_the_gradient_of_a_draw(x64):
    u = ar.random(KEY, 4)
    found = jax.jit(jax.jacobian(lambda a: Kumaraswamy(a, 3.0).sample(KEY, 4)))(2.0)
    expected = jax.jacobian(lambda a: (1 - (1 - u) ** (1 / 3)) ** (1 / a))(2.0)
    assert_allclose(found, expected, 1e-9)
