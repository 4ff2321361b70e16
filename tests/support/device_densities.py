"""The checks of the densities on a device. Each new layout builds a kernel, so they are few."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import density_checks as checks
from support.density_checks import (  # noqa: F401
    test_edges_take_their_limits,
    test_hard_points_match_mpmath,
    test_outside_the_support_and_nan,
    test_unchecked_bad_parameters_give_nan_where_they_stand,
    test_values_and_gradients_match_mpmath,
)
from support.density_extremes import BOUNDS, extreme_inputs
from support.device_sampling import EVERY_DTYPE


@checks.every_family
def test_the_ends_of_the_floats_give_what_the_cpu_does(target, name):
    for dtype in target.dtypes:
        inputs = extreme_inputs(name, dtype)
        for method in ["logpdf", "logpdf_vjp", *["pdf", "pdf_vjp"] * EVERY_DTYPE]:
            pair = (on.run(name, method, *inputs) for on in (target, checks.Target("cpu")))
            found, expected = (list(x.values()) if "vjp" in method else [x] for x in pair)
            for got, own in zip(found, expected, strict=True):
                assert_allclose(got, own, BOUNDS[dtype])


def test_pdf_and_its_gradients(target):
    checks.check_pdf(target, "gamma", "float32")
    checks.check_rise(target, "gamma", "float32")


@pytest.mark.parametrize(
    ("name", "shapes", "dtype"),
    [
        ("gamma", [(3, 150, 5), (150, 1), (), (5,)], "float16"),
        ("dirichlet", [(600, 2, 3), (2, 3), (600, 1)], "float64"),
    ],
)
def test_layouts(target, name, shapes, dtype):
    checks.check_layout(target, name, shapes, dtype)


def test_float32_sums_of_millions_keep_their_accuracy(target):
    checks.check_long_sums(target, 1_000_000)


def test_more_sums_than_one_launch_holds(target):
    x = np.arange(2 * 270_000, dtype=np.float32).reshape(2, -1)
    found = target.run("normal", "logpdf_vjp", x, np.zeros_like(x[0]), 1.0, wrt="loc")
    assert_array_equal(found["loc"], x.sum(axis=0))


def test_strided_views_of_many_axes(target):
    x = np.arange(2**15, dtype=np.int32).reshape((2,) * 15)
    loc = np.arange(2.0**15).reshape(x.shape) / 2
    on_device = target._replace(upload=lambda array: target.upload(array.T.copy()).transpose())
    assert_array_equal(on_device.run("normal", "logpdf_vjp", x, loc, 1.0)["loc"], x - loc)
