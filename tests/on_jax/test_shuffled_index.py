"""``shuffled_index`` under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aapi_random as ar

KEYS = ar.split(ar.key(7), 2)


def test_traced_keys_places_and_sizes(bits, backend):
    index, n = [[0, 4, 5, -1], [0, 2**30, 77, -(2**31)]], [5, 2**31 - 1]
    found = jax.jit(jax.vmap(ar.shuffled_index))(KEYS, jnp.array(index), jnp.array(n))
    expected = [ar.shuffled_index(*own, validate=False) for own in zip(KEYS, index, n, strict=True)]
    np.testing.assert_array_equal(found, np.array(expected, f"int{bits}"), strict=True)
    assert np.count_nonzero(found == -1) == 3


def test_n_must_fit_the_result(bits):
    shuffled, n = jax.jit(ar.shuffled_index, static_argnums=2), 2 ** (bits - 1)
    assert shuffled(KEYS[0], n - 1, n) == ar.shuffled_index(KEYS[0], n - 1, n)
    with pytest.raises(ValueError, match=f"since the result is int{bits}"):
        shuffled(KEYS[0], 3, n + 1)
    assert jax.jit(ar.shuffled_index)(KEYS[0], 3, -n) == -1
