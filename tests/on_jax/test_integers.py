"""Integers that are too long for a word of the counter, or for the result's dtype."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import libraries as cases
from support.long_ids import check_ids

import aapi_random as ar

KEY = ar.key(7)


@pytest.mark.parametrize(
    ("dtype", "bits"),
    [("int8", 32), ("int32", 32), ("uint32", 32), ("int32", 64), ("int64", 64), ("uint64", 64)],
    indirect=["bits"],
)
def test_a_traced_id_gives_the_eager_key(dtype, bits, backend):
    check_ids(jax.jit(jax.vmap(ar.fold_in, (None, 0))), dtype)


def test_a_long_id_in_a_loop_with_a_known_key(x64):
    check_ids(lambda key, ids: jax.lax.map(lambda i: ar.fold_in(key, i), ids), "int64")


def test_a_negative_id_gives_one_key_in_every_dtype_and_backend():
    def key_in(dtype, backend):
        with jax.enable_x64(dtype == "int64"), ar.use_backend(backend):
            return tuple(jax.jit(lambda i: ar.fold_in(KEY, i))(jnp.array(-5, dtype)).tolist())

    assert len({key_in(d, b) for d in ("int8", "int32", "int64") for b in ("cpu", "generic")}) == 1


# Parameters whose first element gives small counts, and whose second gives counts past int32.
OVERFLOWS = {
    "poisson": ([4.0, 3e9],),
    "binomial": (np.uint32([20, 4e9]), [0.5, 0.75]),
    "negative_binomial": ([3.0, 1e4], [0.5, 1e-6]),
    "generalized_negative_binomial": ([4.0, 1e10], [0.5, 1e-3]),
    "hypergeometric": (np.uint32([9, 4e9]), np.uint32([9, 9]), np.uint32([5, 3e9])),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_a_traced_count_that_does_not_fit_is_marked(name):
    parameters = list(map(jnp.asarray, OVERFLOWS[name]))
    small, large = getattr(ar, name)(KEY, *map(np.asarray, parameters))
    assert large > 2**31
    cases.assert_same(jax.jit(getattr(ar, name))(KEY, *parameters), np.int32([small, -1]))


def exported(function, *arguments):
    return jax.export.export(jax.jit(function))(*arguments).call(*arguments)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("poisson", (1e8,)),
        ("binomial", (10**8, 0.5)),
        ("binomial", ([2**32 + 9], 2.0**-10)),
        ("negative_binomial", (1e4, 1e-4)),
        ("generalized_negative_binomial", (1e8, 1e-3)),
        ("hypergeometric", (2**32 + 9, 2**32 + 9, 10)),
    ],
)
def test_an_exported_count_that_float32_cannot_resolve_is_marked(name, parameters):
    """These parameters pass the check, which is made for the kernels."""
    drawn = exported(lambda key: getattr(ar, name)(key, *parameters, size=3), KEY)
    cases.assert_same(drawn, np.int32([-1] * 3))


def test_an_exported_count_is_marked_element_by_element():
    rates = jnp.array([1e6, 1e8, 3e9])
    near, *far = exported(ar.poisson, KEY, rates).tolist()
    assert (abs(near - 1e6) < 6e3, far) == (True, [-1, -1])
    with jax.enable_x64(True):
        cases.assert_same(exported(ar.poisson, KEY, rates), ar.poisson(KEY, rates))


def test_long_tails_saturate_under_jit_as_they_do_eagerly():
    for sample, parameter in (ar.geometric, jnp.float32(1e-10)), (ar.zipf, jnp.float32(1.01)):
        expected = sample(KEY, parameter, 50)
        assert expected.max() == 2**31 - 1
        cases.assert_same(jax.jit(sample, static_argnums=2)(KEY, parameter, 50), expected)


def test_a_row_of_counts_that_does_not_fit_is_marked():
    def sample(n):
        return ar.multinomial(KEY, n, [0.75, 0.25])

    assert jax.jit(sample)(jnp.uint32(4e9)).tolist() == [-1, -1]
    small, large = exported(sample, jnp.array([1000, 10**8])).tolist()
    assert (sum(small), large) == (1000, [-1, -1])
