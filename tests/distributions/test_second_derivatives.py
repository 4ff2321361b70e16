"""The densities' second derivatives, as the engine gives them to the libraries."""

from functools import cache

import array_api_strict
import mpmath
import numpy as np
import pytest
from support import libraries as cases
from support.density_reference import FAMILIES, Points, errors
from support.hessians import (
    assert_rules_match_differences,
    exact_derivatives,
    gradient_task,
    tangents_of,
)

from aapi_random._engine.operation import OPERATIONS
from aapi_random._libraries import HOST, placement_of

COUNT = 60
HARD = {
    "gamma": [(1e15 + 3e7, 1e15, 1.0), (0.5, 1.0, 1.0), (3.0, 7.99, 1.0)],
    "beta": [(1 - 2.0**-20, 1e15, 1e-8), (0.5, 1e15, 1e15), (0.25, 1e-8, 1e-8)],
    "dirichlet": [([1 - 2.0**-19, 2.0**-20, 2.0**-20], [1e15, 1e-3, 2.0])],
    "negative_binomial": [(1.0, 1e15, 0.5), (0.0, 1e-8, 0.5)],
    "generalized_negative_binomial": [
        (k, mu, alpha)
        for k, mu in [(0, 1e-8), (1, 1e-8), (2, 1e-8), (1, 9), (2, 0.5), (7, 3), (1e9 + 9e4, 1e9)]
        for alpha in (1e-15, 1e-7, 0.124, 0.126, 0.24, 0.26, 1e6)
    ],
}


def hessians(name, method, points, dtype="float64", upload=np.asarray, cotangent=1.0):
    """One matrix for each point, over the family's real inputs and their components."""
    family = FAMILIES[name]
    arrays = dict(zip(("x", *family.names), map(upload, points), strict=True))
    inputs, shape = arrays | {"cotangent": cotangent}, np.shape(points[0])
    task = gradient_task(OPERATIONS[f"{name}.{method}_vjp"], inputs, family.real_inputs, dtype)
    columns = []
    for moved in family.real_inputs:
        for unit in np.eye(np.prod(shape[1:], dtype=int), dtype=dtype):
            tangent = upload(np.broadcast_to(unit, shape).copy())
            found = tangents_of(task, inputs, {moved: tangent}, placement_of(tangent))
            columns.append(np.column_stack([np.from_dlpack(x) for x in found]))
    return np.stack(columns, axis=-1)


def at_point(name, method, *point, cotangent=1.0):
    return hessians(name, method, [np.array([x], float) for x in point], cotangent=cotangent)[0]


@cache
def table(name, dtype):
    """Points, and by method their Hessians and the sizes that errors are measured against."""
    family = FAMILIES[name]
    drawn = zip(*family.draw(Points(COUNT)), strict=True)
    points = [np.array(part, dtype) for part in zip(*drawn, *HARD.get(name, []), strict=True)]
    if name == "beta" or "p" in family.names:
        share = points[0 if name == "beta" else 2]
        points = [part[(share > 0) & (share < 1)] for part in points]
    if name == "uniform":
        points[0] = np.clip(*points)
    width, names = points[0][0].size, ("x", *family.names)
    moving = [names.index(own) * width + i for own in family.real_inputs for i in range(width)]
    rows = []
    for point in np.column_stack(points):
        value, gradient, hessian = exact_derivatives(family.formula, point, moving)
        log_size, spread = abs(hessian), abs(gradient) + abs(hessian.diagonal()) ** 0.5
        if name == "generalized_negative_binomial":
            # Both derivatives in alpha cross zero, and the first has the size 1 at least.
            nearby = exact_derivatives(family.formula, point * [1, 1, 1.1], moving)[2]
            log_size[1, 1], spread[1] = max(log_size[1, 1], abs(nearby[1, 1])), max(spread[1], 1)
        terms, density = log_size + np.outer(spread, spread), mpmath.exp(value)
        exact = (hessian + np.outer(gradient, gradient)) * density
        size = terms * density * max(1, abs(value))
        rows.append([hessian, log_size, exact, size, terms * 0 + terms.max() * max(1, density)])
    with np.errstate(over="ignore"):  # A density past the largest float is expected as infinite.
        log_exact, log_size, exact, size, reach = np.array(rows).astype(float).swapaxes(0, 1)
    return points, {"logpdf": (log_exact, log_size, log_size), "pdf": (exact, size, reach)}


def without_float64(array):
    return array_api_strict.asarray(array, device=array_api_strict.Device("no_float64"))


@pytest.mark.parametrize(
    ("dtype", "upload", "bound"),
    [
        ("float64", np.asarray, 1e-11),
        ("float32", np.asarray, 1e-6),
        ("float32", without_float64, 1e-4),
    ],
    ids=["float64", "float32", "no_float64"],
)
@pytest.mark.parametrize("method", ["logpdf", "pdf"])
@pytest.mark.parametrize("name", FAMILIES)
def test_against_mpmath(name, method, dtype, upload, bound):
    points, by_method = table(name, dtype)
    found, (expected, size, reach) = (
        hessians(name, method, points, dtype, upload),
        by_method[method],
    )
    assert found.dtype == dtype
    error = errors(found, expected, np.maximum(size, np.finfo(dtype).smallest_normal / bound))
    # A term beyond the largest float may spoil a result, but never leaves a wrong finite one.
    overflows = reach > np.finfo(np.float64 if upload is np.asarray else np.float32).max
    error[overflows & ~np.isfinite(found)] = 0
    worst = np.unravel_index(error.argmax(), error.shape)
    assert error.max() < bound, [part[worst[0]] for part in points]


@pytest.mark.parametrize("method", ["logpdf", "pdf"])
@pytest.mark.parametrize("name", cases.DENSITIES)
def test_both_rules_with_broadcasting_and_any_subset(name, method):
    given, real = cases.DENSITIES[name], list(cases.continuous_inputs(name))
    shape = cases.density(name, "logpdf", given).shape
    label = next(label for label, family in FAMILIES.items() if family.kind.__name__ == name)
    for cotangent, wanted, moved in [
        (np.linspace(-1, 2, shape[-1]), list(given), [*real, "cotangent"]),
        (1.5, real[-1:], real[:1]),
        (np.ones(shape), real[:1], ["cotangent"]),
    ]:
        inputs = given | {"cotangent": cotangent}
        task = gradient_task(OPERATIONS[f"{label}.{method}_vjp"], inputs, wanted)
        assert_rules_match_differences(task, inputs, moved)


@pytest.mark.parametrize("method", ["logpdf", "pdf"])
@pytest.mark.parametrize("name", FAMILIES)
def test_special_points(name, method):
    x, *parameters = (np.array(part) for part in FAMILIES[name].typical)
    for outside in (np.inf, -np.inf, *([] if name == "normal" else [-7.0])):
        assert not at_point(name, method, x * 0 + outside, *parameters, cotangent=np.inf).any()
    assert not at_point(name, method, x, *parameters, cotangent=0.0).any()
    assert np.isnan(at_point(name, method, x * np.nan, *parameters).diagonal()).all()
    assert np.isnan(
        at_point(name, method, x, *parameters[:-1], -parameters[-1] - 9).diagonal()
    ).all()


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        (
            "gamma_by_rate",
            (0, 1, 2),
            [[0, np.inf, -1], [np.inf, -(np.pi**2) / 6, 0.5], [-1, 0.5, -0.25]],
        ),
        ("poisson", (0, 0), [[0]]),
        ("binomial", (0, 5, 0), [[-5]]),
        ("binomial", (5, 5, 1), [[-5]]),
        ("negative_binomial", (0, 3, 1), [[0, 1], [1, -3]]),
        ("generalized_negative_binomial", (0, 0, 2), [[2, 0], [0, 0]]),
        # At alpha = 0, in alpha: k mu**2 - 2 mu**3 / 3, less the sum of j**2 for j < k.
        ("generalized_negative_binomial", (4, 3, 0), [[-4 / 9, -1], [-1, 36 - 18 - 14]]),
    ],
)
def test_an_edge_has_its_limits(name, point, expected):
    np.testing.assert_allclose(at_point(name, "logpdf", *point), expected, rtol=1e-14)
    assert not at_point(name, "logpdf", *point, cotangent=0.0).any()


def test_where_the_density_is_zero_on_an_edge_only_x_has_no_second_derivatives():
    found = at_point("gamma", "pdf", 0, 2, 1)
    np.testing.assert_array_equal(found, [[np.nan] * 3, [np.nan, 0, 0], [np.nan, 0, 0]])


def test_no_points_give_zeros():
    inputs = {"x": np.empty((0, 2)), "shape": np.ones(2), "scale": 2.0, "cotangent": 1.0}
    task = gradient_task(OPERATIONS["gamma.pdf_vjp"], inputs, ["shape", "scale"])
    found = tangents_of(task, inputs, {"shape": np.ones(2)}, HOST)
    assert [x.tolist() for x in found] == [[0, 0], 0]
