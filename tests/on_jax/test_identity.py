"""Arrays of keys, ids and indices under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.identity import DRAWS, KEY, REGIONS, IdentityChecks, assert_same

import aapi_random as ar


class TestEager(IdentityChecks):
    array, to_numpy, has_int64 = staticmethod(jnp.asarray), staticmethod(np.asarray), False
    draws, regions = ("normal", "multinomial"), REGIONS[1:3]


class TestJitted(TestEager):
    draws = (*DRAWS, "staged", "vectors")

    def run(self, function, *arrays):
        return np.asarray(jax.jit(function)(*arrays))


class TestExported(TestEager):
    """An exported program takes the generic path, here in 32 bits."""

    draws, regions = ("normal",), REGIONS[2:3]

    def run(self, function, *arrays):
        return np.asarray(jax.export.export(jax.jit(function))(*arrays).call(*arrays))


@pytest.mark.parametrize("kind", [jax.random.key, jax.random.PRNGKey])
def test_an_array_of_jax_keys_gives_what_vmap_gives(kind):
    keys, rates = jax.random.split(kind(0), 4), jnp.array([0.5, 3.0, 40.0, 7.0])
    expected = jax.vmap(ar.poisson)(keys, rates)
    assert_same(ar.poisson(keys, rates), expected)
    assert_same(jax.jit(ar.poisson)(keys, rates), expected)
    nested = jax.vmap(lambda key: ar.fold_in(key, jnp.arange(3)))(keys)
    assert_same(ar.fold_in(keys[:, None], jnp.arange(3)), nested)


def test_a_scan_reads_each_agent_at_a_traced_step():
    ids, size = jnp.array([5, 999_999]), (10**6, 10**5)

    def step(_, t):
        return None, ar.normal(KEY, size=size, region=(ids, t))

    expected = ar.normal(KEY, size=size, region=(np.asarray(ids), slice(3)), dtype="float32")
    assert_same(jax.lax.scan(step, None, jnp.arange(3))[1], expected.T)


def test_gradients_follow_keys_and_indices():
    keys, shapes, index = ar.split(KEY, 3), jnp.array([0.5, 2.0, 7.0]), jnp.array([2, 0, 1])
    gradient = jax.jit(jax.grad(lambda x: ar.gamma(keys, x).sum()))(shapes)
    assert_same(gradient, jax.vmap(jax.grad(ar.gamma, 1))(keys, shapes))
    by_index = jax.grad(lambda x, i: ar.normal(KEY, 0.0, x[i], 3, region=i).sum())
    assert_same(jax.jit(by_index)(shapes, index), ar.normal(KEY, size=3, dtype="float32"))


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_traced_index_out_of_range_is_marked(draw):
    got = np.asarray(
        jax.jit(lambda i: draw(KEY, 5, region=i))(jnp.array([4, 5, -5, -6, 2**31 - 1]))
    )
    assert_same(got[[0, 2]], draw(jnp.asarray(KEY), 5)[jnp.array([4, 0])])
    np.testing.assert_array_equal(got[[1, 3, 4]], np.nan if got.dtype.kind == "f" else -1)
