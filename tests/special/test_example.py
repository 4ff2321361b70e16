"""The example that fits a gamma mixture."""

import runpy

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from support.example import SCRIPT, check_example


@pytest.mark.parametrize("backend", ["cpu", "generic"])
def test_recovers_the_parameters(backend, tmp_path):
    check_example("cpu", backend, tmp_path)


def test_loss_and_gradient_are_the_likelihoods():
    example = runpy.run_path(str(SCRIPT))
    x = example["draw"](example["TRUTH"], 500, "cpu")

    def loss(logs):
        weights, shapes, scales = np.exp(logs).reshape(3, -1, 1)
        density = (weights * scipy.stats.gamma.pdf(x, shapes, scale=scales)).sum(0)
        return weights.sum() - np.log(density).mean()

    logs = np.log(example["TRUTH"]).ravel() + 0.1
    value, gradient = example["loss_and_gradient"](logs, x)
    assert_allclose(value, loss(logs), rtol=1e-12)
    assert_allclose(gradient, approx_fprime(logs, loss), atol=1e-5)
