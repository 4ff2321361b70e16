"""The dual numbers that differentiate the distributions' formulas."""

import mpmath as mp
import numpy as np
import pytest

from aapi_random._formulas.dual import differentiate

FORMULAS = {
    "quotient": lambda xp, x: (x * x - 3) / (1 + x) + 2 / x,
    "powers": lambda xp, x: x**2.5 + 2**x + x**x,
    "logarithms": lambda xp, x: xp.log(x) * xp.log1p(x) - xp.expm1(-x) * xp.exp(x),
    "circle": lambda xp, x: xp.sin(x) * xp.cos(x) + xp.atan(xp.sqrt(x)) + xp.tan(x / 4),
    "kink": lambda xp, x: x**4 * abs(1 - x),
}


def derivative(formula, order):
    """As a function of a namespace and inputs, like the formula."""
    if order == 0:
        return lambda xp, inputs: formula(xp, inputs["x"])
    return lambda xp, inputs: differentiate(xp, derivative(formula, order - 1), inputs, "x")


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", FORMULAS)
def test_derivatives_of_any_order(name, order):
    formula, points = FORMULAS[name], np.array([0.25, 1.75])
    with mp.workdps(40):
        expected = [float(mp.diff(lambda x: formula(mp, x), x, order)) for x in points]
    found = derivative(formula, order)(np, {"x": points})
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-20)


def test_the_branch_that_is_not_taken_may_hold_anything():
    def formula(xp, x):
        return xp.where(x > 0, xp.sqrt(x), 3 * x)

    with np.errstate(all="ignore"):
        found = derivative(formula, 1)(np, {"x": np.array([-1.0, 0.0, 4.0])})
    assert found.tolist() == [3, 3, 0.25]
