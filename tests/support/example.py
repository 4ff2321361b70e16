"""Runs examples/fit_gamma_mixture.py on a backend."""

import runpy
from pathlib import Path

import numpy as np
from matplotlib.image import imread
from numpy.testing import assert_array_equal, assert_array_less

import aapi_random as ar

SCRIPT = Path(__file__).parents[2] / "examples" / "fit_gamma_mixture.py"
# Of the parameters' logarithms at 20,000 draws, from the curvature of the likelihood.
STANDARD_ERRORS = np.array([[0.016, 0.013, 0.015], [0.024, 0.026, 0.024], [0.038, 0.026, 0.024]])


def check_example(device, backend, folder):
    example, image = runpy.run_path(str(SCRIPT)), folder / "fit.png"
    with ar.use_backend(backend), ar.record_backends() as served:
        fitted = example["main"](["--device", device, "--size", "20000", "--plot", str(image)])

    # The last call draws the fitted curves, on the host.
    assert_array_equal(sorted({call.backend for call in served[:-1]}), [backend])
    assert_array_less(abs(np.log(fitted / example["TRUTH"])), 5 * STANDARD_ERRORS)
    assert_array_equal(imread(image).shape[:2], (320, 640))
