"""The derivatives that are made on a formula's graph."""

import mpmath as mp
import numpy as np
import pytest
from support.formulas import Eager, formula_of, outputs_of, value_of

import aapi_random as ar
from aapi_random._formulas.control import is_negligible, iterate
from aapi_random._formulas.formula import Special

FUNCTIONS = {
    "quotient": lambda xp, x: (x * x - 3) / (1 + x) + 2 / x,
    "powers": lambda xp, x: x**2.5 + 2**x + x**x,
    "logarithms": lambda xp, x: xp.log(x) * xp.log1p(x) - xp.expm1(-x) * xp.exp(x),
    "circle": lambda xp, x: xp.sin(x) * xp.cos(x) + xp.atan(xp.sqrt(x)) + xp.tan(x / 4),
    "arcs": lambda xp, x: xp.asin(x / 2) * xp.acos(x / 3) + xp.atan2(x, 1 - x) + xp.hypot(x, 2),
    "hyperbola": lambda xp, x: xp.sinh(x - 0.25) + xp.cosh(x - 0.25) * xp.tanh(x - 1.75),
    "areas": lambda xp, x: xp.asinh(x - 0.25) + xp.acosh(x + 1) * xp.atanh(x / 2 - 0.875),
    "kink": lambda xp, x: x**4 * abs(1 - x),
}


@pytest.fixture(params=["cpu", "generic"], autouse=True)
def backend(request):
    with ar.use_backend(request.param):
        yield


def derivative(formula, order):
    return derivative(formula.derivative("x"), order - 1) if order else formula


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_of_any_order(name, order):
    function, points = FUNCTIONS[name], np.array([0.25, 1.75])
    with mp.workdps(40):
        expected = [float(mp.diff(lambda x: function(mp, x), x, order)) for x in points]
    found = value_of(derivative(formula_of(function), order), points)
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-20)


def test_the_branch_that_is_not_taken_may_hold_anything():
    formula = formula_of(lambda xp, x: xp.where(x > 0, xp.sqrt(x), 3 * x))
    assert value_of(derivative(formula, 1), np.array([-1.0, 0.0, 4.0])).tolist() == [3, 3, 0.25]


def test_a_cotangent_of_zero_hides_any_slope():
    gradient = formula_of(lambda xp, x: xp.sqrt(x)).operation.derivative
    assert outputs_of(gradient, np.array([-1.0, 0, 4]), np.array([0.0, 0, 2]))[0].tolist() == [
        0,
        0,
        0.5,
    ]


def test_a_stated_derivative_wins_at_each_order(request):
    stated = Special(
        request.node.name,
        ["x"],
        lambda xp, x: xp.floor(x),
        partials=lambda xp, x: {"x": lambda: x**3},
    )
    formula, x = formula_of(lambda xp, x: stated(2 * x)), np.array([1.5])
    assert [value_of(derivative(formula, n), x).item() for n in range(3)] == [3, 54, 108]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_loop_goes_on_until_its_derivatives_have_converged(order):
    def exponential(xp, x):
        def step(k, term, total):
            term = term * x / (k + 1)
            return ~is_negligible(xp, term, total, 1e-17), term, total + term

        return iterate(xp, 99, step, True, 1.0, 1.0)[1]

    x = np.array([1e-30, 1e-9, 2.0])
    found = value_of(derivative(formula_of(exponential), order), x)
    np.testing.assert_allclose(found, np.exp(x), rtol=1e-14)


def test_one_pass_gives_a_value_and_its_slopes():
    operation = formula_of(lambda xp, x, a: x * x * a, "x a").operation.with_slopes()
    found = outputs_of(operation, np.array([2.0, 3.0]), 5.0)
    assert [x.tolist() for x in found] == [[20, 45], [20, 30], [4, 9]]


def tempered_softmax(xp, logits, heat):
    weights = xp.exp((logits - xp.row_max(logits)) / heat)
    return weights / xp.row_sum(weights)


def entropy(xp, logits, heat):
    p = tempered_softmax(xp, logits, heat)
    return -xp.row_sum(p * xp.log(p))


def differences(function, x):
    """The gradient of a number in an array, by central differences of fourth order."""
    steps = 1e-3 * np.eye(x.size).reshape(-1, *x.shape)
    near, far = (
        np.array([function(x + k * h) - function(x - k * h) for h in steps]) for k in (1, 2)
    )
    return ((8 * near - far) / 12e-3).reshape(x.shape)


@pytest.mark.parametrize("length", [3, 37])
@pytest.mark.parametrize("function", [entropy, tempered_softmax])
def test_the_gradients_of_rows_and_their_own_derivatives(function, length):
    is_row_valued, rng = function is tempered_softmax, np.random.default_rng(1)
    formula = formula_of(function, "logits heat", cores=["logits"], is_row_valued=is_row_valued)
    logits, heat, direction = rng.normal(size=length), rng.uniform(1, 2, 2), rng.normal(size=length)
    weight = rng.normal(size=(2, length) if is_row_valued else 2)
    gradient = formula.operation.derivative

    def total(logits, heat):
        return np.sum(function(Eager(), logits, heat[:, None]).reshape(weight.shape) * weight)

    def in_logits(logits):
        return outputs_of(gradient, logits, heat, weight)[0]

    assert np.sum(value_of(formula, logits, heat) * weight) == pytest.approx(total(logits, heat))
    found = outputs_of(gradient, logits, heat, weight)
    np.testing.assert_allclose(found[0], differences(lambda x: total(x, heat), logits), atol=1e-10)
    np.testing.assert_allclose(found[1], differences(lambda x: total(logits, x), heat), atol=1e-10)
    # The Hessian is symmetric, so both modes give its product with a direction.
    product = differences(lambda x: in_logits(x) @ direction, logits)
    for second in gradient.tangent(("logits",)), gradient.adjoint((0,)):
        found = outputs_of(second, logits, heat, weight, direction)[0]
        np.testing.assert_allclose(found, product, atol=1e-10)


def test_the_slope_of_abs_at_zero_goes_with_its_own_arguments_sign():
    def softplus(xp, x):
        return xp.where(x < 0, 0.0, x) + xp.log1p(xp.exp(-abs(x)))

    formula = formula_of(lambda xp, x: softplus(xp, -x))
    assert value_of(derivative(formula, 1), np.zeros(1)).tolist() == [-0.5]
