"""The shortcut to the CPU kernels gives what the general way gives: values, types and errors."""

import itertools

import numpy as np
import pytest
from support.samplers import BRANCHES, FLOAT_BRANCHES

import aapi_random as ar
from aapi_random._sampling import _draw

EDGES = [0, -0.0, 1, 1.0, -1, 0.5, 1e-50, -1e-50, 1 + 1e-12, 127, 128, 2**31, 2**63 - 1, 2**63]
EDGES += [10**30, 1e25, 1e39, np.inf, np.nan, True, np.float32(0.1), np.int8(3), np.uint64(2**63)]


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


def assert_both_ways_agree(call, label=None):
    with ar.record_backends():  # No shortcut is taken in here.
        expected = outcome(call)
    assert outcome(call) == expected, label


@pytest.mark.parametrize("name", BRANCHES)
def test_parameters_at_the_edges(name):
    usual = BRANCHES[name][0]
    kinds = (None, "float32") if name in FLOAT_BRANCHES else (None, "int8", "uint64")
    for place, edge, dtype in itertools.product(range(len(usual)), EDGES, kinds):
        for value, size in ((edge, None), (edge, 3), ([usual[place], edge], None)):
            given = (*usual[:place], value, *usual[place + 1 :])
            assert_both_ways_agree(
                lambda rng: getattr(rng, name)(*given, size=size, dtype=dtype),  # noqa: B023
                (given, size, dtype),
            )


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
    "normal(size=0)",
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
]
OTHERS = [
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
    "choice(TABLE, (2, 5))",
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
def test_the_shortcut_is_taken(text, monkeypatch):
    monkeypatch.setattr(_draw, "make_plan", None)
    rng = ar.Generator(0)
    eval(f"rng.{text}")
    assert rng.state["calls"] == 1


@pytest.mark.parametrize("length", [2, 3, 5, 8, 11, 513, 1023, 1024, 1025])
@pytest.mark.parametrize("total", [0, 1, 40, 10**12])
def test_trees_of_splits(length, total):
    weights = np.random.default_rng(length).integers(3, size=length) * 10**12
    weights[1] += 10**12
    for size in (None, 0, (2, 150_000 // 2 // length)):
        assert_both_ways_agree(lambda rng: rng.multinomial(total, weights / weights.sum(), size))  # noqa: B023
        assert_both_ways_agree(lambda rng: rng.multivariate_hypergeometric(weights, total, size))  # noqa: B023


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
