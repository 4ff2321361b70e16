"""The second derivatives of logsumexp, as the engine gives them to the libraries."""

import mpmath
import numpy as np
import pytest
from support.hessians import (
    assert_rules_match_differences,
    exact_derivatives,
    gradient_task,
    tangents_of,
)

from aapi_random.special._logsumexp import UNWEIGHTED, WEIGHTED


def task_of(inputs, wanted="ab", dtype="float64", axes=(0,), keepdims=False):
    operation = (WEIGHTED if "b" in inputs else UNWEIGHTED).derivative
    return gradient_task(operation, inputs, list(wanted), dtype, axes=axes, keepdims=keepdims)


def hessian(a, b=None, dtype="float64", cotangent=1.0):
    terms = {name: np.array(x, dtype) for name, x in {"a": a, "b": b}.items() if x is not None}
    inputs = terms | {"cotangent": cotangent}
    task = task_of(inputs, dtype=dtype)
    units = [{name: unit} for name in terms for unit in np.eye(len(a), dtype=dtype)]
    return np.array([np.concatenate(tangents_of(task, inputs, unit)) for unit in units])


@pytest.mark.parametrize(("dtype", "bound"), [("float64", 1e-13), ("float32", 2e-7)])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([0.5, -1, 2], None),
        ([-50, 0, -51], None),
        ([1000, 1000, 960], None),
        ([-1000, -1001], None),
        ([3], None),
        ([0.5, -1, 2], [1, -0.25, 3]),
        ([0.5, -1, 2], [1, 0, -3]),
        ([0, -30, -35], [2, 3, -1]),
        ([0, 0.125, -1], [5, -4, 1]),
        ([0, -35], [1e-8, 1e8]),
    ],
)
def test_against_mpmath(a, b, dtype, bound):
    def formula(*both):
        weights = both[len(a) :] or [1] * len(a)
        return mpmath.log(abs(mpmath.fdot(map(mpmath.exp, both[: len(a)]), weights)))

    point = np.array(a + (b or []), dtype)
    expected = exact_derivatives(formula, point, range(len(point)))[2].astype(float)
    found = hessian(a, b, dtype)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol=bound, atol=np.finfo(dtype).smallest_normal)


def test_a_dominant_term_does_not_hide_the_others_in_any_direction():
    inputs = {"a": np.array([0.0, -50.0]), "cotangent": 1.0}
    (found,) = tangents_of(task_of(inputs), inputs, {"a": np.array([1.0, 3.0])})
    np.testing.assert_allclose(found, np.exp(-50) * np.array([-2, 2]), rtol=1e-14)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axes", [(), (0,), (2,), (0, 2), (0, 1, 2)])
@pytest.mark.parametrize("b", [None, 2.0, np.array([[1.0], [-0.125], [3.0]])])
def test_both_rules_with_broadcasting_and_any_subset(b, axes, keepdims):
    rng = np.random.default_rng(0)
    terms = {"a": rng.uniform(size=(2, 1 if np.ndim(b) else 3, 4))} | (
        {} if b is None else {"b": b}
    )
    shape = np.ones((2, 3, 4)).sum(axes, keepdims=keepdims).shape
    for cotangent, wanted, moved in [
        (rng.normal(size=shape), terms, [*terms, "cotangent"]),
        (1.5, list(terms)[-1:], ["a"]),
        (np.ones(shape[-1:]), ["a"], ["cotangent"]),
    ]:
        inputs = terms | {"cotangent": cotangent}
        task = task_of(inputs, wanted, axes=axes, keepdims=keepdims)
        assert_rules_match_differences(task, inputs, moved)


def test_special_values():
    plain = np.pad(hessian([1, 2]), (0, 1))
    np.testing.assert_array_equal(hessian([1, 2, -np.inf]), plain)
    for dropped in (np.inf, np.nan):
        np.testing.assert_array_equal(hessian([1, 2, dropped], [1, 1, 0])[:3, :3], plain)
    assert not hessian([-np.inf, -np.inf]).any()
    assert not hessian([1, 1], [1, -1]).any()
    assert not hessian([np.inf, 1], cotangent=0.0).any()
    np.testing.assert_array_equal(hessian([np.inf, 1]), [[np.nan, 0], [0, 0]])
    assert np.isnan(hessian([np.nan, 1])).all()
