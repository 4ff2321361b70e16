"""A weakly typed array acts as the Python number that it was made from."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import libraries as cases

import aapi_random as ar

KEY, S = ar.key(7), ar.stats
CALLS = {
    "normal": lambda x, s: ar.normal(KEY, x, s),
    "gamma": lambda x, s: ar.gamma(KEY, s, x),
    "sample by rate": lambda x, s: S.Gamma(x, rate=s).sample(KEY),
    "density": lambda x, s: S.Normal(0, s).logpdf(x),
    "point": lambda x, s: S.Gamma(x).logpdf(s),
    "gradient": lambda x, s: S.Normal(0, s).logpdf_vjp(x)["x"],
    "quantile": lambda x, s: S.Gamma(x).ppf(s),
    "logsumexp": lambda x, s: ar.logsumexp(x, b=s),
    "alone": lambda x, s: ar.normal(KEY, s, like=jnp.zeros(2, int)),
}


METHODS = ("density", "point", "gradient", "quantile")


@pytest.mark.parametrize("name", [name for name in CALLS if name not in METHODS])
@pytest.mark.parametrize(("dtype", "bits"), [("float32", 64), ("float16", 32)], indirect=["bits"])
def test_the_dtype_and_the_bits_are_those_of_the_number(name, dtype, bits):
    call, x = CALLS[name], jnp.array([0.5, 2.0], dtype)
    expected = call(x, 0.1)
    cases.assert_same(call(x, jnp.asarray(0.1)), expected)
    cases.assert_same(jax.jit(call)(x, 0.1), expected)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_rounds_only_its_result(name, x64):
    """A traced value is unknown, so it is taken for a number that float32 would spoil."""
    call, x = CALLS[name], jnp.array([0.5, 2.0], "float32")
    expected = call(x.astype("float64"), 0.1).astype("float32")
    cases.assert_same(call(x, jnp.asarray(0.1)), expected)
    cases.assert_same(jax.jit(call)(x, 0.1), expected)


def test_a_probability_near_1_is_not_rounded(x64):
    def score(p):
        return S.Binomial(100, p).logpmf(jnp.float32(99))

    cases.assert_same(jax.jit(score)(1 - 1e-8), score(1 - 1e-8))
    np.testing.assert_allclose(score(1 - 1e-8), np.log(100 * 1e-8) - 99e-8, rtol=1e-6)


def test_a_whole_number_as_a_rate(x64):
    call, x = CALLS["sample by rate"], jnp.array([0.5, 2.0], "float32")
    cases.assert_same(jax.jit(call)(x, 3), call(x, 3))


def test_a_strong_scalar_still_promotes(x64):
    x = jnp.ones(2, "float32")
    for call in CALLS["normal"], jax.jit(CALLS["normal"]):
        found = [call(x, s).dtype for s in (jnp.asarray(0.1), jnp.float64(0.1))]
        assert found == ["float32", "float64"]


@pytest.mark.parametrize("name", ["normal", "gamma", "density", "quantile", "logsumexp"])
def test_the_gradient_in_a_weak_scalar(name, x64):
    x = jnp.array([0.5, 2.0], "float32")
    slope = jax.grad(lambda s: CALLS[name](x, s).sum())
    np.testing.assert_allclose(slope(0.75), slope(jnp.float32(0.75)), rtol=1e-5)
