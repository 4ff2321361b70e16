"""Eager and traced arrays are read alike, and nothing is narrowed in silence."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import forms

import aapi_random as ar

KEY = ar.key(1)
FORMS = {"uncommitted": jnp.asarray, "committed": lambda x: jax.device_put(x, jax.devices()[0])}


def traced(function, key, *values):
    def with_numbers(key, arrays):
        return function(key, *(arrays.get(i, x) for i, x in enumerate(values)))

    return jax.jit(with_numbers)(key, {i: x for i, x in enumerate(values) if np.ndim(x)})


@pytest.mark.parametrize("name", forms.CALLS)
def test_any_array_gives_the_result_of_the_clean_one(name, x64):
    forms.assert_forms_agree(name, FORMS, rounds=2)
    forms.assert_forms_agree(name, {"traced": jnp.asarray}, traced)


@pytest.mark.parametrize("dtype", ["int64", "uint64", ">u8"])
def test_items_are_not_narrowed(dtype):
    items = np.array([2**40 + 1], dtype)
    for call in ar.choice, ar.permutation, ar.permuted:
        with pytest.raises(ValueError, match=r"has no u?int64"):
            call(KEY, items, xp=jnp)
    assert ar.choice(KEY, items >> 20, xp=jnp) == 2**20


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("bad", [[np.nan, 0.5, 0.5], [-1, 1, 1], [0, 0, 0], [1, 2, 3]])
def test_traced_bad_weights_mark_their_own_member(bad, replace, backend):
    def picks(p):
        return [ar.choice(KEY, a, 2, replace, p) for a in (3, jnp.arange(3.0), jnp.arange(3))]

    good = jnp.array([0.25, 0.25, 0.5])
    index, floats, integers = jax.jit(jax.vmap(picks))(jnp.stack([jnp.array(bad, float), good]))
    assert index.tolist() == integers.tolist() == [[-1, -1], picks(good)[0].tolist()]
    np.testing.assert_array_equal(floats, [[np.nan] * 2, index[1]])


def test_large_narrow_picks_equal_numpy():
    items = np.arange(70_000).astype("int8")
    for picks, replace in (300_000, True), (69_000, False):
        expected = ar.choice(KEY, items, picks, replace)
        assert np.array_equal(ar.choice(KEY, items, picks, replace, xp=jnp), expected)
        assert np.array_equal(ar.choice(KEY, jnp.asarray(items), picks, replace), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_traced_rounding_is_not_given_to_the_last_category(dtype):
    def counts(p):
        return ar.multinomial(KEY, 10**7, p, 200)

    drawn = jax.jit(counts)(jnp.array([0.04] * 25 + [0], dtype))
    assert (drawn[:, -1] == 0).all()
    assert (drawn.sum(1) == 10**7).all()


COVARIANCES = np.float32(
    [
        [[1, 0.99999, 0], [0.99999, 1, 0], [0, 0, 1]],
        [[1e12, 0, 0], [0, 1e-4, 0], [0, 0, 0]],
        [[2.0**40, 0, 0], [0, 2.0**-20, 2.0**-20], [0, 2.0**-20, 2.0**-20]],
        [[4, 2, 6], [2, 1, 3], [6, 3, 9]],
        [[1e-30, 5e-31, 0], [5e-31, 1e-30, 0], [0, 0, 1e30]],
        np.zeros((3, 3)),
    ]
)


def vectors(cov):
    return ar.multivariate_normal(KEY, jnp.zeros(3), cov, 5)


@pytest.mark.parametrize(
    "transformed",
    [
        lambda covs: [jax.jit(vectors)(cov) for cov in covs],
        jax.vmap(vectors),
        jax.jit(jax.vmap(vectors)),
        jax.vmap(jax.jit(vectors)),
        lambda covs: [jax.vjp(vectors, cov)[0] for cov in covs],
    ],
    ids=["jit", "vmap", "jit of vmap", "vmap of jit", "vjp"],
)
def test_a_traced_covariance_in_float32_agrees_with_the_eager_one(transformed):
    for actual, cov in zip(transformed(jnp.asarray(COVARIANCES)), COVARIANCES, strict=True):
        error = np.abs(actual - vectors(jnp.asarray(cov)))
        assert (error <= 2e-6 * np.sqrt(np.diag(cov))).all()


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
@pytest.mark.parametrize(("r", "rtol"), [(0.5, 1e-5), (0.99999, 1e-2)])
def test_the_gradient_in_a_correlation(r, rtol, wrap):
    """Near 1, float32 has three digits of 1 - r**2."""

    def second(r):
        return ar.multivariate_normal(KEY, jnp.zeros(2), jnp.array([[1, r], [r, 1]]))[1]

    z, r = ar.standard_normal(KEY, 2, dtype="float32"), float(np.float32(r))
    np.testing.assert_allclose(
        wrap(jax.grad(second))(r), z[0] - r / np.sqrt(1 - r * r) * z[1], rtol
    )
