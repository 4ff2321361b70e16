"""The checks that a program turns on for its own steps do not trip over ours."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aapi_random as ar

KEY, S = ar.key(7), ar.stats
ROWS = np.float32([[0.5, 1.5, 4.0], [2.0, 0.25, 1.0]])
COV = np.float32([[4, 1, 0], [1, 2, 0], [0, 0, 1]])
# One for each route: a kernel, a formula, steps in JAX itself, a draw's derivative and a reduction.
FUNCTIONS = {
    "density": lambda x: S.Normal([0.0, 1.0, 2.0], x).logpdf(1),
    "formula": lambda x: S.Weibull([0.5, 1.0, 2.0]).logsf(x),
    "categorical": lambda x: S.Categorical(logits=x).logpmf(1),
    "vectors": lambda x: S.MultivariateNormal(x, COV.tolist()).logpdf([0.0, 1.0, 2.0]),
    "draw": lambda x: ar.lognormal(KEY, [0.0, 1.0, 2.0], x, size=(4, 2, 3)),
    "logsumexp": lambda x: ar.logsumexp(x, 0, [1.0, 2.0, 0.5]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_gradients(name):
    both, x = jax.value_and_grad(lambda x: FUNCTIONS[name](x).sum()), jnp.asarray(ROWS)
    expected = jax.jit(both)(x)
    with (
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
        jax.debug_nans(True),
    ):
        for found in both(x), jax.jit(both)(x):
            for pair in zip(found, expected, strict=True):
                np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-6)


def test_the_checks_still_hold_for_the_program():
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        S.Categorical(logits=jnp.asarray(ROWS)).entropy() + jnp.ones((3, 2))
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        jnp.log(-S.Categorical(logits=jnp.asarray(ROWS)).entropy())
