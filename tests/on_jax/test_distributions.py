"""Every class in ``stats`` under JAX's derivatives, and a few under ``jit`` and ``vmap``."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.distribution_derivatives import Derivatives
from support.distributions import apply, every_class, inputs, made, methods

import aapi_random as ar


@pytest.mark.usefixtures("x64")
class TestDerivatives(Derivatives):
    xp = jnp
    vjp = staticmethod(jax.vjp)
    to_numpy = staticmethod(np.asarray)

    def jvp(self, function, moved, tangents):
        return jax.jvp(function, (moved,), (tangents,))


def arrays(name):
    return {label: jnp.asarray(x) for label, x in inputs(name).items()}


@every_class
def test_each_method_can_be_traced_with_the_distribution_as_an_argument(name):
    """In JAX's default of 32 bits."""
    given = arrays(name)
    found = jax.eval_shape(
        lambda law, given: {m: apply(name, m, given, law) for m in methods(name)},
        made(name, given),
        given,
    )
    for method, result in found.items():
        assert (result.shape, result.dtype) == (apply(name, method, inputs(name)).shape, "float32")


@pytest.mark.parametrize("name", ["Gamma", "TruncatedNormal", "Binomial", "MultivariateNormal"])
def test_jit_of_vmap_in_32_bits(name):
    found = jax.jit(jax.vmap(lambda x: {m: apply(name, m, x) for m in methods(name)}))(arrays(name))
    for method, result in found.items():
        np.testing.assert_allclose(result, apply(name, method, inputs(name)), 1e-5, err_msg=method)


def test_a_compiled_hessian_of_a_special_tail_alone_calls_python(bits):
    """XLA would spend a minute on it. Beta(a, 1) has the log-cdf a log x."""

    def log_cdf(a):
        return ar.stats.Beta(a * a, 1).logcdf(jnp.array([0.25, 0.875])).sum()

    assert "callback" not in jax.jit(jax.grad(log_cdf)).lower(1.5).as_text()
    found = jax.jit(jax.hessian(log_cdf))(1.5)
    np.testing.assert_allclose(found, 2 * np.log(0.25 * 0.875), 1e-12 if bits == 64 else 1e-5)


def test_eager_formulas_have_numpys_values_in_32_bits():
    """An uncommitted array names no device, and is in host memory all the same."""
    x = np.float32([1e-20, 0.3, 7])
    law = ar.stats.NoncentralF(3, 9, 2)
    np.testing.assert_array_equal(law.logsf(jnp.asarray(x)), law.logsf(x), strict=True)


@pytest.mark.parametrize("name", ["Weibull", "Beta"])
def test_compiled_draws_and_tails_have_the_eager_gradients(name):
    def loss(law):
        x = law.sample(ar.key(7), (3, 2))
        return (x + law.logsf(0.5) + law.ppf(0.3)).sum()

    law = made(name, arrays(name))
    eager, compiled = (f(law).parameters for f in (jax.grad(loss), jax.jit(jax.grad(loss))))
    for label, gradient in eager.items():
        np.testing.assert_allclose(compiled[label], gradient, 1e-4)


def test_errors_name_a_misplaced_key_and_the_cure_for_64_bits():
    with pytest.raises(TypeError, match="loc must be real numbers, got PRNG key"):
        ar.Generator(7).normal(jax.random.key(0), (3,))
    with pytest.raises(TypeError, match="seed is one of JAX's keys"):
        ar.key(jax.random.key(0))
    with pytest.raises(ValueError, match=r"the keys' axes \(2,\) must lead"):
        ar.normal(jax.random.split(jax.random.key(0)), size=3)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        ar.poisson(jax.random.key(0), dtype="int64")
