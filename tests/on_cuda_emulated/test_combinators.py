"""Laws made of laws run as generated kernels on the emulated GPU."""

import cupy
import pytest
from numpy.testing import assert_allclose
from support.combinators import KEY, LAWS, A, B, point

import aapi_random as ar


@pytest.mark.parametrize("name", ["truncated", "mixture", "transformed", "censored count"])
def test_densities_and_draws_are_those_of_the_cpu(name):
    def results(law):
        return law.logpdf(point(name)), law.sample(KEY, (5, 3))

    with ar.record_backends() as served:
        found = results(LAWS[name](cupy.asarray(A), cupy.asarray(B)))
    assert "generic" not in {call.backend for call in served}
    for own, expected in zip(found, results(LAWS[name](A, B)), strict=True):
        assert isinstance(own, cupy.ndarray)
        assert_allclose(cupy.asnumpy(own), expected, 1e-14, strict=True)
