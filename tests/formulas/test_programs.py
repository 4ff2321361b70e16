"""Whatever runs a formula's program gives what the formula's own Python gives on NumPy."""

import numpy as np
import pytest
from support.formulas import Eager, formula_of, random_function, value_of

import aapi_random as ar
from aapi_random._formulas.graph import TracingError

BACKENDS = ["cpu", "generic"]


def whole_numbers(seed, *shapes):
    rng = np.random.default_rng(seed)
    # Sorted, so that some chunks of points all take one side of a branch.
    return [
        np.sort(rng.integers(-3, 4, shape, endpoint=True), None).reshape(shape) * 1.0
        for shape in shapes
    ]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", range(60))
def test_a_random_formula(seed, backend):
    function = random_function(seed)
    formula = formula_of(function, "x a b")
    for shapes in [(3000, (), ()), (2100, 2100, ()), ((9, 70), (70,), (9, 1)), ((), (), ())]:
        given = whole_numbers(seed, *shapes)
        expected = np.broadcast_arrays(function(Eager(), *given), *given)[0]
        with ar.use_backend(backend):
            np.testing.assert_array_equal(value_of(formula, *map(np.asarray, given)), expected)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", range(40))
def test_a_random_formula_of_rows(seed, backend):
    function = random_function(seed, has_rows=True)
    formula = formula_of(function, "x a b", cores=["a"])
    for shapes in [(300, (300, 3), ()), (300, (5,), 300), (3, (3, 1500), ()), (4, (40,), ())]:
        x, a, b = map(np.asarray, whole_numbers(seed, *shapes))
        expected = function(Eager(), x[..., None], a, b[..., None])[..., 0]
        with ar.use_backend(backend):
            found = value_of(formula, x, a, b)
        np.testing.assert_array_equal(found, np.broadcast_to(expected, found.shape))


ONE_ARGUMENT = """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf
isnan log log10 log1p log2 negative positive reciprocal round sign signbit sin sinh sqrt square tan
tanh trunc"""
TWO_ARGUMENTS = """add atan2 copysign divide equal greater greater_equal hypot less less_equal
logaddexp logical_and logical_or logical_xor maximum minimum multiply not_equal pow subtract"""
SIZES = [
    0,
    5e-324,
    1e-200,
    1e-9,
    0.3,
    0.5,
    1 - 1e-9,
    1,
    1.5,
    2.5,
    3,
    39,
    41,
    710,
    1e9,
    1e300,
    np.inf,
]
POINTS = np.array([*SIZES, *np.negative(np.array(SIZES, float)), np.nan])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", [*ONE_ARGUMENT.split(), *TWO_ARGUMENTS.split()])
def test_each_element_wise_function_of_the_standard(name, backend):
    given = [POINTS] if name in ONE_ARGUMENT.split() else [POINTS, POINTS[:, None]]
    if name == "signbit" or name == "copysign":  # The sign of a NaN is no value.
        given = [x[:-1] for x in given]
    formula = formula_of(lambda xp, *x: getattr(xp, name)(*x), "x y"[: 2 * len(given)])
    with ar.use_backend(backend), np.errstate(all="ignore"):
        found, expected = value_of(formula, *given), getattr(np, name)(*given)
    # The two terms of logaddexp may cancel, in NumPy as well.
    np.testing.assert_allclose(
        found, expected * 1.0, rtol=1e-15, atol=2e-16 * (name == "logaddexp")
    )


def test_whole_quotients_and_remainders():
    x, y = np.array([7.0, -7, 7.5, 1, 0.3, 6]), np.array([2.0, 2, -2, 0.1, 0.1, 3])
    assert value_of(formula_of(lambda xp, x, y: x // y, "x y"), x, y).tolist() == (x // y).tolist()
    assert value_of(formula_of(lambda xp, x, y: x % y, "x y"), x, y).tolist() == (x % y).tolist()


def test_a_float32_result_is_computed_in_float64_unless_it_holds_in_float32():
    x = np.float32([1e-9])
    for holds, expected in [(False, 1e-9), (True, 0)]:
        formula = formula_of(lambda xp, x: (1 + x) - 1, holds_in_float32=holds)
        assert value_of(formula, x, dtype="float32") == pytest.approx(expected, rel=1e-6, abs=0)


def test_branches_that_share_terms_do_not_multiply_the_steps():
    def function(xp, x):
        y = x
        for k in range(40):
            y = xp.where(x > k, xp.sin(y), 0.0) + xp.where(x < -k, xp.cos(y), 0.0)
        return y

    formula, x = formula_of(function), np.array([-50.0, 0.5, 50.0])
    np.testing.assert_allclose(value_of(formula, x), function(np, x), rtol=1e-14)
    assert len(formula.operation.program(formula.operation.task("float64", {}), True).steps) < 1000


def test_more_inputs_than_a_kernel_takes_run_on_the_generic_path():
    formula = formula_of(lambda xp, *x: sum(x), " ".join(f"x{i}" for i in range(17)))
    assert value_of(formula, *np.ones((17, 2))).tolist() == [17, 17]


@pytest.mark.parametrize(
    ("mistake", "cure"),
    [
        (lambda xp, x: x if x > 0 else -x, "xp.where"),
        (lambda xp, x: max(x, 0.0), "xp.maximum"),
        (lambda xp, x: np.log(x), "xp.log"),
        (lambda xp, x: float(x), "xp.log"),
        (lambda xp, x: x[0], "one point at a time"),
        (lambda xp, x: xp.cumulative_sum(x), "element-wise"),
        (lambda xp, x: x * np.ones(3), "parameter of the law"),
    ],
)
def test_what_cannot_be_traced_is_named_with_its_line_and_cure(mistake, cure):
    with pytest.raises(TracingError, match=cure) as raised:
        value_of(formula_of(mistake), np.ones(2))
    assert f"test_programs.py, line {mistake.__code__.co_firstlineno}" in str(raised.value)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("shape", [(3, 40_000), (30_000, 3)])
def test_a_value_for_each_entry_of_more_rows_than_one_block_holds(shape, backend):
    def function(xp, row, a):
        return a * row / xp.row_sum(row)

    formula = formula_of(function, "row a", cores=["row"], is_row_valued=True)
    row, a = np.random.default_rng(0).uniform(1, 2, shape), np.arange(1.0, shape[0] + 1)
    with ar.use_backend(backend):
        found = value_of(formula, row, a)
    np.testing.assert_allclose(found, function(Eager(), row, a[:, None]), rtol=1e-14)
