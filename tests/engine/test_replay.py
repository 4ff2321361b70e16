"""The native replay of a plan gives what the plan's own steps give: values, types and errors."""

import itertools
from operator import methodcaller

import numpy as np
import pytest
from support import libraries as cases
from support.replay import EDGES, without_replay
from support.samplers import BRANCHES, FLOAT_BRANCHES

import aapi_random as ar
from aapi_random._engine import cache, plans
from aapi_random._engine.draw_plan import DrawPlan
from aapi_random._engine.function_plan import FunctionPlan
from aapi_random._engine.operation import OPERATIONS
from aapi_random._engine.rules import NOT_NAN
from aapi_random._random.sampler import staged_draw


def outcome(call):
    rng = ar.Generator(5)
    try:
        result = call(rng)
        found = (
            type(result),
            np.shape(result),
            np.asarray(result).dtype,
            np.asarray(result).tobytes(),
        )
    except (TypeError, ValueError, IndexError) as error:
        found = type(error), str(error)
    return found, rng.state


def assert_both_ways_agree(*calls):
    with without_replay():
        expected = list(map(outcome, calls))
    for _ in range(2):  # The second time, every plan is a kept one.
        for call, wanted in zip(calls, expected, strict=True):
            assert outcome(call) == wanted, call


@pytest.mark.parametrize("name", BRANCHES)
def test_parameters_at_the_edges(name):
    usual = BRANCHES[name][0]
    kinds = (None, "float32") if name in FLOAT_BRANCHES else (None, "int8", "uint64")
    calls = []
    for place, edge, dtype in itertools.product(range(len(usual)), EDGES, kinds):
        for value, size in ((edge, None), (edge, 3), ([usual[place], edge], None)):
            given = (*usual[:place], value, *usual[place + 1 :])
            calls.append(methodcaller(name, *given, size=size, dtype=dtype))
    assert_both_ways_agree(*calls)


def with_overlap(rng):
    values = np.arange(1.0, 3001)
    return rng.normal(values[::-1], out=values)


def shuffled(rng, items):
    rng.shuffle(items)
    return items


TABLE = np.arange(1.0, 13).reshape(3, 4)
SERVED = [
    "normal()",
    "normal(size=())",
    "normal(size=np.int64(3), like=TABLE)",
    "normal(like=TABLE.astype('float16'), validate=False)",
    "normal(np.float32(2))",
    "normal(TABLE.T, [1, 2, 3], (2, 4, 3))",
    "normal(TABLE[:, :1], TABLE[0, ::-1].astype('int32'))",
    "random(dtype='float32')",
    "random(out=np.empty((3, 4), 'float32', order='F'))",
    "random((3, 4), out=np.empty((3, 4)))",
    "gamma(TABLE[0], out=np.empty((3, 4)))",
    "uniform(0.1, 0.3, 5, dtype='float32')",
    "integers(128, dtype='int8')",
    "integers(-5, TABLE.astype(int), endpoint=True)",
    "dirichlet(TABLE, (2, 3))",
    "multinomial(9, [0.2, 0.3, 0.1], 4)",
    "multinomial(9, np.broadcast_to(0.25, 4))",
    "multivariate_hypergeometric([4, 50, 6], 20)",
    "poisson(np.linspace(0, 50, 300_000))",
    "uniform(TABLE, TABLE + 0.5)",
    "permutation(TABLE)",
    "choice(TABLE, (2, 5))",
]
OTHERS = [
    "normal(size=0)",
    "normal(TABLE, size=4)",
    "normal([], [])",
    "normal(size=-1)",
    "normal([[1], [1, 2]])",
    "random(3, out=np.empty(4))",
    "random(dtype='float32', out=np.empty(4))",
    "random(out=np.empty(4, int))",
    "random(out=np.empty(4, '>f8'))",
    "integers(127, 128, dtype='int8', endpoint=True)",
    "triangular(1.0, 1.0, 1 + 1e-12, dtype='float32')",
    "uniform([0, 5], [1, 6])",
    "dirichlet(2.0)",
    "dirichlet(TABLE[0], out=np.empty((5, 4)))",
    "choice(7)",
    "choice(0)",
    "choice(0, 0)",
    "choice(7, ())",
    "choice(TABLE)",
    "choice(TABLE[0])",
    "choice(TABLE[0], ())",
    "choice(np.array(['a', None]), ())",
    "choice(TABLE[0], 3, replace=False)",
    "choice(1000, 3, replace=False)",
    "choice(4, 9, p=[0.1, 0.2, 0.3, 0.4])",
    "choice(2, p=[0.5, 0.5])",
    "choice(2, (), p=[0.5, 0.5])",
    "choice(TABLE, p=np.array([0.0, 0.25, 0.75]))",
    "choice(TABLE[0, :2], p=[0.5, 0.5])",
    "choice(TABLE[0, :2], (), p=[0.5, 0.5])",
    "choice(2, p=[0.5, 0.6])",
    "choice(2, p=[np.nan, 1.0])",
    "choice(0, p=[])",
    "permutation(0)",
    "permutation(-1)",
    "permutation(2000)",
    "permutation(TABLE.T)",
    "permuted(TABLE.T)",
    "permuted(np.array(3))",
    "bytes(7)",
    "multinomial([3, 90], [0.2, 0.3, 0.5])",
    "multinomial(3, [0.2, np.nan, 0.5])",
    "multinomial(3, [0.2, 0.3, np.nan])",
    "multinomial(3, [0.7, 0.7, 0.0])",
    "multinomial(-3, [0.5, 0.5])",
    "multivariate_hypergeometric([4, 5], 10)",
    "multivariate_hypergeometric([4, -1], 2)",
]


@pytest.mark.parametrize("text", SERVED + OTHERS)
def test_forms_of_a_call(text):
    assert_both_ways_agree(lambda rng: eval(f"rng.{text}"))


@pytest.mark.parametrize("text", SERVED)
def test_a_plain_call_is_replayed_and_recorded(text, monkeypatch):
    monkeypatch.setattr(DrawPlan, "__call__", None)
    rng = ar.Generator(0)
    with ar.record_backends() as served:
        eval(f"rng.{text}")
    assert rng.state["calls"] == 1
    assert [call.backend for call in served] == ["cpu"]


def test_other_sizes_and_values_need_no_new_plan(monkeypatch):
    def calls(n):
        x = np.arange(1.0, n)
        ar.Generator(n).gamma(x, n, (2, n - 1))
        return ar.logsumexp_vjp(x), ar.stats.Normal(x, n).logpdf_vjp(x), ar.fold_in(ar.key(n), n)

    plans.clear()
    calls(3)
    for planner in (DrawPlan, FunctionPlan):
        monkeypatch.setattr(planner, "__init__", None)
        monkeypatch.setattr(planner, "__call__", None)
    assert calls(50)[0]["a"].shape == (49,)


def test_the_cache_is_bounded():
    for i in range(1500):
        ar.normal(ar.key(1), validate=i + 1)
    assert 0 < len(cache.entries) <= 1024


def test_calls_in_place():
    assert_both_ways_agree(with_overlap)
    assert_both_ways_agree(lambda rng: shuffled(rng, list("abcdefg")))
    assert_both_ways_agree(lambda rng: shuffled(rng, TABLE.copy()[:, ::2]))
    assert_both_ways_agree(lambda rng: shuffled(rng, np.broadcast_to(TABLE, (3, 4))))


def test_a_key_and_a_default_dtype():
    assert_both_ways_agree(lambda _: ar.gamma(ar.key(1), TABLE))
    assert_both_ways_agree(lambda _: ar.Generator(1, float_dtype="float32").gamma(2, size=5))
    assert_both_ways_agree(lambda _: ar.Generator(1, validate=False).gamma([2, -1]))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("size", [5, 1000, 300_001])
def test_one_bad_element_is_found_anywhere(dtype, size):
    for place in (0, size // 2, size - 2, size - 1):
        for bad in (-1,) if dtype == "int64" else (-1, np.nan, np.inf):
            shape = np.ones(size, dtype)
            shape[place] = bad
            with pytest.raises(ValueError, match="shape must be"):
                ar.Generator(0).gamma(shape)


# Neighbours differ in just one of shape, strides and dtype, or only in their values.
LAYOUTS = [TABLE, TABLE + 1, np.asfortranarray(TABLE), TABLE[::-1], TABLE[:2], TABLE[:, ::2]]
LAYOUTS += [TABLE.astype(dtype) for dtype in ("float32", "int64", "int32")]


def shown(function, *arguments, **options):
    """Types and all."""
    return lambda _: repr(function(*arguments, **options))


@pytest.mark.parametrize("method", ["logpdf", "pdf", "logpdf_vjp", "pdf_vjp"])
def test_each_density(method):
    assert_both_ways_agree(
        *(shown(cases.density, name, method, inputs) for name, inputs in cases.DENSITIES.items())
    )


@pytest.mark.parametrize("shape", [2.5, 3, -1, np.float32(2.5), np.float16(2), [[1.5]], [1, 2]])
def test_density_layouts(shape):
    def methods(x, **given):
        gamma = ar.stats.Gamma(shape, **given)
        return gamma.logpdf(x), gamma.logpdf_vjp(x, x), gamma.pdf_vjp(x, 2, wrt="shape")

    points = [*LAYOUTS, 0.5, 2]
    assert_both_ways_agree(
        *(shown(methods, x, **{by: 2.0}) for x in points for by in ("scale", "rate"))
    )


@pytest.mark.parametrize("axis", [None, 0, -1, (1, 0), (), 2, (0, -2), [1], 1.0])
@pytest.mark.parametrize("keepdims", [False, True])
def test_logsumexp_layouts(axis, keepdims):
    def functions(a):
        value = ar.logsumexp(a, axis, None, keepdims)
        signed = ar.logsumexp(a, axis, a[0] - 2.5, keepdims, True)
        return value, signed, ar.logsumexp_vjp(a, value, axis, 2.0, keepdims)

    assert_both_ways_agree(*(shown(functions, a) for a in LAYOUTS))


@pytest.mark.parametrize(
    ("domain", "value"),
    [(ar.stats.Interval(-np.inf, 0), -1e-50), (ar.stats.Interval(0.7, 2, includes="low"), 0.7)],
)
def test_a_value_that_rounds_out_of_any_domain_is_refused(domain, value):
    stages = OPERATIONS["standard_cauchy"], OPERATIONS["moved_draw"]
    draw = staged_draw(f"draw in {domain}", {"loc": NOT_NAN, "scale": domain}, stages, None)
    with pytest.raises(ValueError, match="in float32"):
        plans.draw(draw, ar.key(0), 3, {"dtype": "float32"}, 0.0, value)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_a_draw_in_two_stages(dtype, monkeypatch):
    calls = [
        lambda rng: ar.stats.StudentT(TABLE[0], 1.0, TABLE[:, :1]).sample(rng, dtype=dtype),
        lambda rng: ar.stats.Cauchy(-3, 2).sample(rng, 5000, dtype=dtype),
        lambda rng: ar.stats.Weibull(2, TABLE.T).sample(rng, out=np.empty((4, 3), dtype, "F")),
        lambda rng: ar.stats.Pareto(2, 3).sample(rng, dtype=dtype),
    ]
    assert_both_ways_agree(*calls)
    if dtype != "float16":
        for planner in (DrawPlan, FunctionPlan):
            monkeypatch.setattr(planner, "__call__", None)
        assert all(np.isfinite(call(ar.Generator(5))).all() for call in calls)


def test_a_large_parameter_is_not_planned_as_a_tiny_one():
    x = np.float32([1e4])
    plans.clear()
    expected = ar.stats.Normal(1e4 + 2e-4, 1e-4).logpdf(x)
    plans.clear()
    ar.stats.Normal(1e-35, 1e-4).logpdf(x)
    assert ar.stats.Normal(1e4 + 2e-4, 1e-4).logpdf(x) == expected


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("gap", [1.0, 1e-12, 0.0, -1.0])
def test_overlapping_bounds_are_compared_element_by_element(dtype, gap):
    low = np.arange(1, 100, dtype=dtype)
    high = low + 1
    high[70] = low[70] + gap
    assert_both_ways_agree(
        lambda rng: rng.uniform(low, high),
        lambda _: ar.stats.Uniform(low, high).mean(),
        lambda rng: rng.triangular(low, low, high, dtype="float32"),
    )


def test_parameters_are_still_checked_in_the_calls_precision():
    x = TABLE.astype("float32")
    ar.stats.Normal(0.0, 1.0).logpdf(x)
    with pytest.raises(ValueError, match=r"which is 0\.0 in float32"):
        ar.stats.Normal(0.0, 1e-60).logpdf(x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [15, 64, 101])
def test_a_bad_element_is_found_anywhere_in_a_dense_array(dtype, size):
    for place, bad in itertools.product(range(size), (-0.5, 1.5, np.nan)):
        p = np.full(size, 0.5, dtype)
        p[place] = bad
        with pytest.raises(ValueError, match="p must be between 0 and 1"):
            ar.Generator(5).bernoulli(p)
