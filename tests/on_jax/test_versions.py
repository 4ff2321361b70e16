"""What holds under any version of JAX. The session oldest-jax also runs it under one too old."""

import jax
import jax.numpy as jnp
import pytest
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)


def test_calls_outside_transforms():
    assert ar.Generator(7).normal() == ar.normal(KEY)
    assert ar.stats.Uniform(0.0, 2.0).pdf(1.0) == 0.5
    cases.assert_same(ar.normal(KEY, jnp.ones(3)), ar.normal(KEY, 1.0, size=3, dtype="float32"))


def test_a_generator_is_not_frozen():
    rng = ar.Generator(7)
    with pytest.raises(TypeError, match="would freeze one draw"):
        jax.jit(lambda: rng.normal())()


def test_a_transform_works_or_names_the_version():
    sample = jax.jit(lambda key: ar.random(key, 3))
    if jax.__version_info__ >= (0, 10):
        cases.assert_same(sample(KEY), ar.random(KEY, 3, "float32"))
    else:
        with pytest.raises(ImportError, match=r"JAX 0\.10 or later"):
            sample(KEY)
