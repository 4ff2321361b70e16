"""Derivatives at missing data, on edges and between equal laws."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import jacfwd, jacrev
from support import limits

pytestmark = pytest.mark.usefixtures("x64")


def by(*transforms):
    def derivative(function, point):
        for transform in transforms:
            function = transform(function)
        return np.asarray(jax.jit(function)(jnp.array(point, float)))

    return derivative


REVERSE, FORWARD = by(jacrev), by(jacfwd)
HESSIAN, REVERSE_OF_FORWARD = by(jacrev, jacfwd), by(jacfwd, jacrev)


# Compiling takes seconds, so each route of the derivatives has one case. The torch tests have all.
@pytest.mark.parametrize(
    ("name", "derivative"),
    [
        ("normal", HESSIAN),
        ("normal pdf", REVERSE_OF_FORWARD),
        ("weibull tail", REVERSE),
        ("dirichlet", FORWARD),
        ("vectors", REVERSE),
        ("logsumexp", HESSIAN),
    ],
)
def test_a_masked_nan_changes_no_derivative(name, derivative):
    limits.check_missing_data(jnp, derivative, name)


def test_at_an_end_of_the_support():
    limits.check_end(FORWARD, 1, "gamma")
    limits.check_end(HESSIAN, 2, "uniform at high")


def test_at_a_parameter_on_an_edge():
    limits.check_count_edge(jnp, REVERSE, 1, "binomial at 1", ["cdf"])
    limits.check_count_edge(jnp, HESSIAN, 2, "poisson", ["pmf"])
    limits.check_count_edge(jnp, FORWARD, 1, "categorical", ["sf"])
    limits.check_multinomial_edge(jnp, REVERSE, 1)


def test_the_hessian_of_kl_is_the_fisher_information():
    limits.check_information(HESSIAN, "flat dirichlet", steps=[0])
