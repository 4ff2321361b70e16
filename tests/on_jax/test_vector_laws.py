"""Derivatives of Dirichlet draws, and of the laws of rows."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import vector_laws


def jacobian_by(transform):
    def jacobian(function, x):
        with jax.enable_x64(True):
            return np.asarray(jax.jit(transform(function))(jnp.array(x, float)))

    return jacobian


REVERSE, FORWARD = jacobian_by(jax.jacrev), jacobian_by(jax.jacfwd)


@pytest.mark.parametrize("jacobian", [REVERSE, FORWARD])
def test_a_dirichlet_draw(jacobian):
    vector_laws.check_dirichlet_draw(jacobian)


def test_underflowed_shares():
    vector_laws.check_underflowed_shares(REVERSE, jnp.float32)


def test_the_gradient_of_a_dirichlet_draw_is_unbiased():
    vector_laws.check_dirichlet_moments(REVERSE)


def test_dirichlet_summaries():
    vector_laws.check_dirichlet_summaries(REVERSE)


def test_multinomial_by_logits():
    vector_laws.check_multinomial_by_logits(REVERSE)


def test_many_points_that_share_a_long_row():
    vector_laws.check_long_shared_row(REVERSE)
