"""``fit`` on JAX's arrays, and under its transforms."""

import jax
import jax.numpy as jnp
import numpy as np
from support.fits import DATA, EXPECTED, fitted


def test_it_agrees_with_numpy(bits):
    for function in fitted, jax.jit(jax.vmap(fitted) if bits == 64 else fitted):
        found = function(jnp.array(DATA))
        assert all(isinstance(x, jax.Array) for x in found)
        np.testing.assert_allclose(np.array(found), EXPECTED, rtol=1e-5 if bits == 32 else 1e-12)


def test_under_a_trace_bad_data_and_gradients_are_nan():
    value_and_slope = jax.jit(jax.value_and_grad(lambda x: fitted(x)[0]))
    estimate, slopes = value_and_slope(DATA[0])
    np.testing.assert_allclose(estimate, EXPECTED[0, 0], rtol=1e-5)
    assert np.isnan(slopes).all()
    assert np.isnan(value_and_slope(-DATA[0])[0])
