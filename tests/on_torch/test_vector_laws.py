"""Derivatives of Dirichlet draws, and of the laws of rows."""

import numpy as np
import pytest
import torch
from support import vector_laws

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")


def jacobian_by(transform):
    return lambda function, x: transform(function)(torch.tensor(np.array(x, float))).numpy()


REVERSE, FORWARD = jacobian_by(torch.func.jacrev), jacobian_by(torch.func.jacfwd)


@pytest.mark.parametrize("jacobian", [REVERSE, FORWARD])
def test_in_each_mode(jacobian):
    vector_laws.check_dirichlet_draw(jacobian)
    vector_laws.check_underflowed_shares(jacobian, torch.Tensor.float)
    vector_laws.check_dirichlet_summaries(jacobian)
    vector_laws.check_multinomial_by_logits(jacobian)
    vector_laws.check_long_shared_row(jacobian)


def test_the_gradient_of_a_dirichlet_draw_is_unbiased():
    vector_laws.check_dirichlet_moments(REVERSE)
