"""MultivariateNormal keeps its factor, which must hold no tracer and stay out of its pytree."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.stats import multivariate_normal

from aapi_random.stats import MultivariateNormal

X, COV = np.array([[0.3, -0.2], [2.0, 1.0]]), np.array([[2.0, 0.5], [0.5, 1.0]])


def test_a_first_use_under_jit_leaks_nothing():
    law = MultivariateNormal(jnp.zeros(2), jnp.asarray(COV), validate=False)
    before, expected = jax.tree.structure(law), multivariate_normal(cov=COV).logpdf(X)
    with jax.checking_leaks():
        np.testing.assert_allclose(jax.jit(law.logpdf)(X), expected, 1e-6)
    np.testing.assert_allclose(law.logpdf(X), expected, 1e-6)
    assert jax.tree.structure(law) == before
    doubled = jax.tree.map(lambda x: 2 * x, law)
    np.testing.assert_allclose(doubled.logpdf(X), multivariate_normal(cov=2 * COV).logpdf(X), 1e-6)


def test_a_gradient_factors_no_more_often_than_a_value():
    """Two factorings that run side by side can deadlock jaxlib's threads."""

    def logpdf(cov):
        return MultivariateNormal(jnp.zeros(3, "float32"), cov).logpdf(cov[0])

    cov = jnp.eye(3, dtype="float32")
    texts = [jax.jit(f).lower(cov).compile().as_text() for f in (logpdf, jax.grad(logpdf))]
    in_value, in_gradient = (text.count("potrf_ffi") for text in texts)
    assert 0 < in_gradient <= in_value
