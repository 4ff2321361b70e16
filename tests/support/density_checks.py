"""Checks of the densities that any backend must pass. A test module gives the fixture `target`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from support.density_reference import BOUNDS, FAMILIES, errors, exact, table

import aapi_random as ar


class Target(NamedTuple):
    """A backend's name, the ways to and from its arrays, and how many points to try."""

    backend: str
    upload: Callable = np.asarray
    download: Callable = np.asarray
    points: int = 60
    dtypes: tuple[str, ...] = ("float64", "float32")

    def run(self, name, method, x, *parameters, validate=True, **options):
        """Call a method with its arrays on the backend, and return NumPy's."""

        def moved(value):
            return self.upload(value) if isinstance(value, np.ndarray) else value

        options = {key: moved(value) for key, value in options.items()}
        with ar.use_backend(self.backend), ar.record_backends() as served:
            distribution = FAMILIES[name](*map(moved, parameters), validate=validate)
            result = getattr(distribution, method)(moved(x), **options)
        assert [call.backend for call in served] == [self.backend]
        if isinstance(result, dict):
            return {key: self.download(value) for key, value in result.items()}
        return self.download(result)

    def run_points(self, name, method, points, dtype=None, **options):
        """The same for rows of (x, *parameters), in a layout that needs no further kernel."""
        columns = (np.array(part, dtype or self.dtypes[0]) for part in zip(*points, strict=True))
        return self.run(name, method, *columns, **options)

    def table(self, name, dtype):
        inputs, expected = table(name, dtype, self.points)
        if name != "dirichlet" or "float64" in self.dtypes:
            return inputs, expected
        # The limit that docs/densities.md states for a device without float64.
        kept = inputs[1].sum(axis=-1) <= 1e8
        within = {key: [part[kept] for part in parts] for key, parts in expected.items()}
        return [part[kept] for part in inputs], within

    @property
    def bound(self):
        return BOUNDS[self.dtypes[0]]


every_family = pytest.mark.parametrize("name", FAMILIES)


@every_family
def test_values_and_gradients_match_mpmath(target, name):
    for dtype in target.dtypes:
        inputs, expected = target.table(name, dtype)
        found = {"value": target.run(name, "logpdf", *inputs)}
        found |= target.run(name, "logpdf_vjp", *inputs)
        for key, (value, size) in expected.items():
            assert found[key].dtype == dtype
            assert errors(found[key], value, size).max() <= BOUNDS[dtype], (dtype, key)
        if FAMILIES[name].is_count:
            assert not found["x"].any()


# Points at which a textbook formula cancels, overflows or underflows in float64.
HARD_POINTS = {
    "uniform": [(0, -1e308, 1e308), (2e-300, 1e-300, 3e-300)],
    "normal": [(1e308, -1e308, 1e308), (3e-310, 0, 1e-310), (1e200, 0, 1e50)],
    "exponential": [(1e308, 1.7e308), (3e-310, 1e-310)],
    "exponential_by_rate": [(1e-308, 1.7e308), (1e300, 1e-305)],
    "gamma": [
        (1e14, 1e14, 1),
        (1e-300, 2.5, 1e300),
        (1e308, 10, 1e308),
        (3e-310, 2.5, 1e-310),
        (5e-324, 0.5, 1),
        (2, 1e-300, 1),
        (3e30, 1e30, 3),
    ],
    "gamma_by_rate": [(1e14, 1e14, 1), (1e-300, 2.5, 1e-300), (1e-307, 10, 1e308)],
    "beta": [(0.5, 1e15, 1e15), (5e-324, 2.5, 3), (1 - 2**-53, 1e15, 0.5), (0.3, 1e-300, 1e-300)],
    "dirichlet": [([0.25, 0.25, 0.5], [1e15, 1e15, 2e15]), ([1e-320, 0.5, 0.5], [0.5, 2, 1e-300])],
    "poisson": [(2e15, 2e15), (1e15, 1e-300), (0, 1e308), (1e300, 1e300)],
    "binomial": [(3e14, 1e15, 0.3), (2, 5e16, 4e-17), (5, 9, 1e-320), (1e15 - 1, 1e15, 1 - 2**-50)],
    "negative_binomial": [(1e15, 1e15, 0.5), (1e15, 1e-300, 0.5), (3, 1e15, 1 - 2**-48)],
    "generalized_negative_binomial": [
        (6, 8.0000000000000568, 2**-50),
        (6, 8, 1e-40),
        (1e15, 1e18, 1e300),
        (0, 1e18, 1e300),
        (1e15, 1e-300, 1),
        (1e300, 1e-20, 1e300),
    ],
}


@every_family
def test_hard_points_match_mpmath(target, name):
    points = HARD_POINTS[name]
    found = {"value": target.run_points(name, "logpdf", points, "float64")}
    found |= target.run_points(name, "logpdf_vjp", points, "float64")
    for i, point in enumerate(points):
        for key, (value, size) in exact(FAMILIES[name], *point, digits=500).items():
            assert errors(found[key][i], value, size).max() <= 1e-12, (point, key, found[key][i])


LOG = math.log

# (x, *parameters), the log-density, and its gradient in x and in each real parameter.
EDGES = {
    "uniform": [((1, 1, 3), -LOG(2), (0, 0.5, -0.5)), ((3, 1, 3), -LOG(2), (0, 0.5, -0.5))],
    "exponential": [((0, 4), -LOG(4), (-0.25, -0.25)), ((-0.0, 4), -LOG(4), (-0.25, -0.25))],
    "exponential_by_rate": [((0, 4), LOG(4), (-4, 0.25)), ((-0.0, 1), 0, (-1, 1))],
    "gamma": [
        ((0, 0.5, 4), inf, (-inf, -inf, -0.125)),
        ((0, 1, 4), -LOG(4), (-0.25, -inf, -0.25)),
        ((0, 3, 4), -inf, (inf, -inf, -0.75)),
        ((-0.0, 3, 4), -inf, (inf, -inf, -0.75)),
    ],
    "gamma_by_rate": [((0, 1, 4), LOG(4), (-4, -inf, 0.25)), ((0, 3, 4), -inf, (inf, -inf, 0.75))],
    "beta": [
        ((0, 0.5, 1), inf, (-inf, -inf, 2 - 2 * LOG(2))),
        ((0, 1, 3), LOG(3), (-2, -inf, 1 / 3)),
        ((1, 3, 1), LOG(3), (2, 1 / 3, -inf)),
        ((1, 2, 2), -inf, (-inf, 5 / 6, -inf)),
    ],
    "dirichlet": [
        (
            ([0, 0.25, 0.75], [1, 2, 3]),
            2.1326860561986482,
            ([0, 4, 8 / 3], [-inf, LOG(0.25) + 77 / 60, LOG(0.75) + 47 / 60]),
        ),
        (([0, 0, 1], [2, 1, 1]), -inf, ([inf, 0, 0], [-inf, -inf, 11 / 6])),
        (([0, 0, 1], [0.5, 0.5, 1]), inf, ([-inf, -inf, 0], [-inf, -inf, 1])),
    ],
    "poisson": [((0, 0), 0, (0, -1)), ((0, 3), -3, (0, -1))],
    "binomial": [
        ((0, 5, 0), 0, (0, -5)),
        ((5, 5, 1), 0, (0, 5)),
        ((0, 0, 0), 0, (0, 0)),
        ((0, 0, 1), 0, (0, 0)),
        ((5, 5, 0.5), -5 * LOG(2), (0, 10)),
    ],
    "negative_binomial": [((0, 3, 1), 0, (0, 0, 3)), ((0, 3, 0.5), -LOG(8), (0, -LOG(2), 6))],
    "generalized_negative_binomial": [
        ((0, 0, 2), 0, (0, -1, 0)),
        ((0, 0, 0), 0, (0, -1, 0)),
        ((6, 8, 0), 6 * LOG(8) - 8 - LOG(720), (0, -0.25, -1)),
        ((0, 8, -0.0), -8, (0, -1, 32)),
    ],
}


@pytest.mark.parametrize("name", EDGES)
def test_edges_take_their_limits(target, name):
    points, values, slopes = zip(*EDGES[name], strict=True)
    for dtype in target.dtypes:
        close = {"rtol": BOUNDS[dtype], "atol": BOUNDS[dtype]}
        assert_allclose(target.run_points(name, "logpdf", points, dtype), values, **close)
        found = target.run_points(name, "logpdf_vjp", points, dtype)
        for key, expected in zip(found, zip(*slopes, strict=True), strict=True):
            assert_allclose(found[key], expected, err_msg=key, **close)


def _strays(name, method):
    """Points outside the support, and then a NaN."""
    family = FAMILIES[name]
    _, *parameters = family.typical
    if name == "dirichlet":
        xs = [[-0.25, 0.5, 0.75], [0.25, 0.25, 0.25], [inf, 0, 0], [inf, -inf, 1], [nan, 0.5, 0.5]]
    else:
        xs = [-inf, inf, *[-2.0] * (name != "normal"), *[2.5] * family.is_count]
        xs += [*[21.0] * (name in ("uniform", "beta", "binomial")), nan]
    # One step from a certain count, the probability itself has a one-sided derivative.
    step = 1 if method == "logpdf" else 2
    degenerate = {
        "poisson": [(step, 0)],
        "binomial": [(step, 5, 0), (5 - step, 5, 1)],
        "negative_binomial": [(step, 2, 1)],
        "generalized_negative_binomial": [(step, 0, 2)],
    }
    return [*degenerate.get(name, []), *((x, *parameters) for x in xs)]


def check_strays(target, name, method, dtype):
    points = _strays(name, method)
    values = target.run_points(name, method, points, dtype)
    assert_array_equal(values, [-inf if method == "logpdf" else 0] * (len(points) - 1) + [nan])
    for gradient in target.run_points(name, f"{method}_vjp", points, dtype).values():
        assert not gradient[:-1].any()
        assert np.isnan(gradient[-1]).all()


@every_family
def test_outside_the_support_and_nan(target, name):
    for dtype in target.dtypes:
        check_strays(target, name, "logpdf", dtype)


@every_family
def test_unchecked_bad_parameters_give_nan_where_they_stand(target, name):
    x, *good = FAMILIES[name].typical
    points = [(x, *good)]
    for i, label in enumerate(FAMILIES[name].names):
        for bad in (nan, inf, -inf if label in ("low", "loc") else -1.0):
            spoiled = [*good[i][:-1], bad] if name == "dirichlet" else bad
            points.append((x, *good[:i], spoiled, *good[i + 1 :]))
    if name == "binomial":
        points += [(x, 20.5, 0.25), (x, 20, 1.5)]
    results = target.run_points(name, "logpdf_vjp", points, validate=False)
    for result in (*results.values(), target.run_points(name, "logpdf", points, validate=False)):
        assert np.isfinite(result[0]).all()
        assert np.isnan(result[1:]).all()


def check_pdf(target, name, dtype):
    """Against the exponential of mpmath's log-density, and the chain rule."""
    inputs, expected = target.table(name, dtype)
    with np.errstate(all="ignore"):
        density = np.exp(expected["value"][0])
    # Without float64 to fall back on, the logarithm's own error becomes the relative error.
    reach = density if "float64" in target.dtypes else density * expected["value"][1]
    found = target.run(name, "pdf", *inputs)
    assert errors(found, density, np.maximum(reach, 1)).max() <= BOUNDS[dtype]
    found = target.run(name, "pdf_vjp", *inputs)
    for key in FAMILIES[name].real_inputs:
        slope, size = expected[key]
        height, scale = (a.reshape(-1, *[1] * (slope.ndim - 1)) for a in (density, reach))
        # A density that underflows takes its gradient with it.
        kept = np.broadcast_to(height > 1e-30, slope.shape)
        error = errors(found[key], height * slope, np.maximum(scale * size, 1))
        assert error[kept].max() <= BOUNDS[dtype], key
    check_strays(target, name, "pdf", dtype)


# (x, *parameters) where the density is 0, and its slope in x there.
RISES = {
    "gamma": [((0, 1.5, 4), inf), ((0, 2, 4), 1 / 16), ((0, 3, 4), 0)],
    "gamma_by_rate": [((0, 2, 4), 16), ((0, 3, 4), 0)],
    "beta": [((0, 1.5, 3), inf), ((0, 2, 3), 12), ((1, 3, 2), -12), ((1, 3, 2.5), 0)],
    "dirichlet": [
        (([0, 0.25, 0.75], [2, 1, 2]), [18, 0, 0]),
        (([0, 0.25, 0.75], [1.5, 1, 2]), [inf, 0, 0]),
        (([0, 0, 1], [2, 2, 2]), [0, 0, 0]),
    ],
}


def check_rise(target, name, dtype):
    points, slopes = zip(*RISES[name], strict=True)
    found = target.run_points(name, "pdf_vjp", points, dtype)
    assert_allclose(found.pop("x"), slopes, rtol=BOUNDS[dtype])
    assert not np.any(list(found.values()))


def check_layout(target, name, shapes, dtype, method="logpdf", rearrange=lambda a: a):
    """Broadcast inputs of these shapes, the cotangent's last, against the same points spelled out.

    Those go through the generic path in float64, and are summed here.
    """
    rng, family = np.random.default_rng(1), FAMILIES[name]
    *arrays, cotangent = (rng.uniform(0.1, 0.9, shape) for shape in shapes)
    if name == "dirichlet":
        arrays[0] /= arrays[0].sum(axis=-1, keepdims=True)
    for i, label in enumerate(("x", *family.names)):
        if label not in family.real_inputs:
            arrays[i] = np.floor(arrays[i] * 9) + 9 * i
        elif label not in ("x", "p", "low"):
            arrays[i] = arrays[i] * 12
    *arrays, cotangent = (rearrange(np.asarray(a, dtype)) for a in (*arrays, cotangent))
    spread = [a.astype(np.float64) for a in np.broadcast_arrays(*arrays)]
    # Float32 shares are as near the simplex as their own dtype allows.
    points = spread[0].astype(dtype) if name == "dirichlet" else spread[0]
    with ar.use_backend("generic"):
        flat = family(*spread[1:])
        value = getattr(flat, method)(points)
        terms = getattr(flat, f"{method}_vjp")(points, cotangent.astype(np.float64))
    bound = BOUNDS.get(dtype) or 2 * float(np.finfo(dtype).eps)
    found = target.run(name, method, *arrays)
    assert (found.shape, found.dtype) == (value.shape, dtype)
    assert errors(found, value, np.maximum(np.abs(value), 1)).max() <= bound
    found = target.run(name, f"{method}_vjp", *arrays, cotangent=cotangent)
    for key, gradient in found.items():
        own = arrays[("x", *family.names).index(key)].shape
        padded = (1,) * (terms[key].ndim - len(own)) + own
        axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
        total, size = (t.sum(axes).reshape(own) for t in (terms[key], np.abs(terms[key])))
        assert (gradient.shape, gradient.dtype) == (own, dtype)
        assert errors(gradient, total, np.maximum(size, 1)).max() <= bound, key


def check_long_sums(target, length):
    """Equal terms round the same way each time, which is the worst case for a running sum."""
    for shape, own in [((length, 2), (2,)), ((2, length), (2, 1))]:
        x, loc = np.full(shape, 0.1, np.float32), np.zeros(own, np.float32)
        found = target.run("normal", "logpdf_vjp", x, loc, 1.0, wrt="loc")["loc"]
        assert_allclose(found, length * float(np.float32(0.1)), rtol=3e-7)
