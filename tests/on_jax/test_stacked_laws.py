"""A distribution that a transform has stacked keeps its parameters aligned."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aapi_random as ar

S, VALUES = ar.stats, jnp.array([1.0, 2.0, 3.0])
MAKERS = {
    "normal": lambda s: S.Normal(jnp.zeros(3), s),
    "number": lambda s: S.Gamma(s * VALUES, 2.0),
    "two ranks apart": lambda s: S.StudentT(s + 2, VALUES, jnp.ones((3, 3))),
    "rows": lambda s: S.Multinomial(s, jnp.stack([VALUES / 6, VALUES[::-1] / 6, VALUES / 6])),
    "vectors": lambda s: S.MultivariateNormal(jnp.zeros((3, 2)), s * jnp.eye(2)),
    "one vector": lambda s: S.MultivariateNormal(jnp.zeros(2), s * jnp.eye(2)),
}
STACKS = {
    "vmap": lambda make: jax.vmap(make)(VALUES),
    "jit": lambda make: jax.jit(jax.vmap(make))(VALUES),
    "scan": lambda make: jax.lax.map(make, VALUES),
    "by hand": lambda make: jax.tree.map(lambda *x: jnp.array(x), *map(make, VALUES)),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("stack", STACKS.values(), ids=STACKS)
def test_the_new_axis_comes_first_in_every_result(make, stack):
    law, expected = stack(make), np.stack([make(s).std() for s in VALUES])
    passed_on = jax.jit(lambda own: own)(law), pickle.loads(pickle.dumps(law))
    for found in (law.std(), jax.vmap(lambda own: own.std())(law), *(x.std() for x in passed_on)):
        np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)


def test_nested_maps():
    scales = VALUES[:, None] * VALUES**2
    law = jax.vmap(jax.vmap(MAKERS["normal"]))(scales)
    np.testing.assert_array_equal(law.std(), np.broadcast_to(scales[..., None], (3, 3, 3)))


def test_derivatives_keep_the_shapes_of_the_parameters():
    slopes = jax.jacrev(lambda law: law.logpdf(VALUES))(S.Normal(jnp.zeros(3), 2.0)).parameters
    assert (slopes["loc"].shape, slopes["scale"].shape) == ((3, 3), (3,))
