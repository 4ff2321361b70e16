"""JAX's derivatives of ``kl`` between continuous laws that are equal, or nearly so."""

import jax
import numpy as np
import pytest
from support.divergences import check_divergence, every_divergence


def derivatives(f, rows):
    return [np.asarray(jax.vmap(of(f))(rows)) for of in (jax.grad, jax.hessian)]


@pytest.mark.usefixtures("x64")
@every_divergence
def test_the_gradient_and_the_hessian(case):
    check_divergence(case, derivatives)
