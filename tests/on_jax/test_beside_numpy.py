"""NumPy's arrays may stand beside JAX's, as in JAX's own functions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aapi_random as ar

KEY, S, VALUES = ar.key(7), ar.stats, np.array([0.25, 0.25, 0.5])
CALLS = {
    "draw": lambda own, other: ar.normal(KEY, other, own),
    "like": lambda own, other: ar.gamma(KEY, other, like=own),
    "parameters": lambda own, other: S.Gamma(other, own).sample(KEY),
    "points": lambda own, other: S.Normal(own).logpdf(other),
    "kl": lambda own, other: S.Normal(other).kl(S.Normal(own, 2.0)),
    "rows": lambda own, other: S.Dirichlet(own).logpdf(other),
    "categories": lambda own, other: S.Categorical(own).logpmf((4 * other).astype(int)),
    "vectors": lambda own, other: S.MultivariateNormal(own, other * np.eye(3)).logpdf(other),
    "weights": lambda own, other: ar.choice(KEY, own, 9, p=other),
    "logsumexp": lambda own, other: ar.logsumexp(own, b=other),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("transform", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_numpy_array_gives_what_its_copy_in_jax_does(call, transform):
    found = transform(lambda own: call(own, VALUES))(own := jnp.arange(1.0, 4.0))
    assert isinstance(found, jax.Array)
    np.testing.assert_allclose(found, call(own, jnp.asarray(VALUES)), rtol=1e-6, strict=True)
