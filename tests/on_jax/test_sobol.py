"""Sobol's points under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from support.samplers import KEY

import aapi_random as ar


def points(key):
    return ar.sobol(key, (64, 6), xp=jnp)


@pytest.mark.parametrize("backend", ["cpu", "generic"])
def test_a_compiled_batch_has_the_points_of_each_key(bits, backend):
    keys = ar.split(KEY, 3)
    with ar.use_backend(backend):
        got = jax.jit(jax.vmap(lambda key: points(key)))(keys)
    expected = [ar.sobol(key, (64, 6), dtype=f"float{bits}") for key in keys]
    np.testing.assert_array_equal(got, np.stack(expected), strict=True)


def test_a_traced_point_past_the_last_is_marked():
    got = jax.jit(lambda ids: ar.sobol(KEY, (64, 6), region=ids))(jnp.array([3, 64, -(2**31)]))
    np.testing.assert_array_equal(got[0], points(KEY)[3])
    assert jnp.isnan(got[1:]).all()


def test_each_device_draws_its_own_points_and_dimensions():
    mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("points", "dimensions"))
    sharding = NamedSharding(mesh, PartitionSpec("points", "dimensions"))
    compiled = jax.jit(points, out_shardings=sharding)(KEY)
    for got in compiled, ar.sobol(KEY, like=compiled):
        assert got.sharding.is_equivalent_to(sharding, 2)
        np.testing.assert_array_equal(got, ar.sobol(KEY, (64, 6), dtype="float32"))
