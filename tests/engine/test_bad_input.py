"""Bad input raises at once, names its cause, and changes neither the generator nor ``out``."""

import inspect

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samplers import BRANCHES, FLOAT_BRANCHES, KEY, draw

import aapi_random as ar

NAN, INF = np.nan, np.inf
READ_ONLY = np.broadcast_to(np.zeros(3), 3)
ON_DEVICE = strict.ones(3, device=strict.Device("device1"))

BAD_CALLS = [
    ("normal(0, -1)", ValueError, "scale must be non-negative, got -1"),
    ("normal([0, NAN])", ValueError, "loc must be .*, got nan"),
    ("normal(1j)", TypeError, "loc must be real"),
    ("normal('a')", TypeError, "loc must be real"),
    ("normal(None)", TypeError, "loc must be real"),
    ("normal(10**400)", ValueError, "loc must be"),
    ("normal([[1, 2], [3]])", ValueError, "loc is not a regular array"),
    ("poisson([2.0, NAN])", ValueError, "lam must be .*, got nan"),
    ("poisson([2.0, INF])", ValueError, "lam must be .*, got inf"),
    ("poisson(1e19)", ValueError, "lam must be"),
    ("poisson([1, 100], dtype='int8')", ValueError, "could pass 127.*lam=100"),
    ("binomial(300, 0.9, dtype='uint8')", ValueError, "could pass 255"),
    ("binomial([3, 2.5], 0.5)", ValueError, "n must be a whole number, got 2.5"),
    ("binomial(2**63, 0.5)", ValueError, "n must be"),
    ("negative_binomial(4e18, 0.125)", ValueError, "could pass"),
    ("negative_binomial(1, 5e-324)", ValueError, "could pass"),
    ("generalized_negative_binomial(1e15, 1e5)", ValueError, "could pass"),
    ("beta(1e-60, 1, dtype='float32')", ValueError, "a must be .* 0.0 in float32"),
    ("uniform([0, 2], 1)", ValueError, "high must not be below low, got low=2"),
    ("uniform(-1e308, 1e308)", OverflowError, "high - low must be finite"),
    ("uniform(INF, INF)", ValueError, "high - low must be finite"),
    ("uniform([0, INF], INF)", ValueError, "high - low must be finite"),
    ("triangular(1, 1, 1)", ValueError, "left must be below right"),
    ("hypergeometric(3, [4, 1], 5)", ValueError, "nsample must not be above.*nbad=1"),
    ("integers(5, 5)", ValueError, "low must be below high"),
    ("integers([1, 7], 5, endpoint=True)", ValueError, "low must not be above high"),
    ("integers(257, dtype='uint8')", ValueError, "high must be .* 256 for uint8"),
    ("integers([-2**63 - 1], 0)", ValueError, "low must fit 64 bits"),
    ("integers(2**63 + 1)", ValueError, "high must be"),
    ("integers(5, dtype=float)", TypeError, "dtype must be one of"),
    ("dirichlet(1.0)", ValueError, "alpha must have at least one axis"),
    ("dirichlet([1e308, 1e308])", ValueError, "alpha must be at most"),
    ("dirichlet([1, 2], 4, region=np.s_[:, :1])", ValueError, "cuts through a row"),
    ("normal(np.zeros((4, 3)), 1.0, size=(3,))", ValueError, r"loc of shape \(4, 3\)"),
    ("normal(np.zeros(2), np.ones(3))", ValueError, "do not broadcast"),
    ("random(-1)", ValueError, "size must not be negative"),
    ("random(2.5)", TypeError, "size must be an integer"),
    ("random((2**24, 2**24 + 1))", ValueError, r"limit of 2\*\*48"),
    ("random(2**47)", MemoryError, "allocate"),
    ("random(3, 'int32')", TypeError, "dtype must be one of"),
    ("random(3, 'nonsense')", TypeError, "not understood"),
    ("random(3, sizes=4)", TypeError, "unexpected keyword argument 'sizes'"),
    ("random(3, chunks=1)", TypeError, "chunks is only for Dask"),
    ("random(region=np.s_[:2])", ValueError, "region needs size"),
    ("random(3, region=(1.0,))", TypeError, "region must be integers"),
    ("random(4, out=out)", ValueError, r"out has shape \(3,\)"),
    ("random(3, 'float32', out)", TypeError, "out has dtype float64"),
    ("random(out=READ_ONLY)", ValueError, "read-only"),
    ("random(out=[0.0])", TypeError, "out must be an array"),
    ("gamma([1, 2, -3], out=out)", ValueError, "shape must be .*, got -3"),
    ("normal(ON_DEVICE, np.ones(3))", TypeError, "numpy.*array_api_strict"),
    ("normal(ON_DEVICE, strict.ones(3))", ValueError, "CPU_DEVICE.*device1"),
    ("normal(out=out, xp=strict)", TypeError, "numpy.*array_api_strict"),
    ("normal(dtype='float16', xp=strict)", TypeError, "has no dtype float16"),
    ("normal(device='tpu')", ValueError, "unknown device 'tpu'"),
    ("choice(3, p=[0.5, 0.6, 0])", ValueError, "do not sum to 1"),
    ("choice(3, p=[1.5, -0.5, 0])", ValueError, "p must be non-negative"),
    ("choice(3, p=[NAN, 1, 0])", ValueError, "p must be .*nan"),
    ("choice(3, p=[1.0])", ValueError, "one entry for each"),
    ("choice(3, 4, replace=False)", ValueError, "larger sample"),
    ("choice(3, 2, False, [1, 0, 0])", ValueError, "only 1 non-zero"),
    ("choice([], 1)", ValueError, "a must be"),
    ("choice(2.5)", ValueError, "a must be a sequence or an integer"),
    ("shuffle(READ_ONLY)", ValueError, "read-only"),
    ("shuffle((1, 2))", TypeError, "mutable sequence"),
    ("permutation(out, axis=1)", np.exceptions.AxisError, "axis 1"),
    ("permuted([1, 2], out=out)", ValueError, "same shape"),
    ("multinomial(5, [0.8, 0.8, 0])", ValueError, r"sum\(pvals\[:-1\]\)"),
    ("multinomial(-1, [0.5, 0.5])", ValueError, "n must be"),
    ("multinomial(300, [0.5, 0.5], dtype='uint8')", ValueError, "could pass 255"),
    ("multivariate_hypergeometric([2, 3], 6)", ValueError, "nsample must not be above"),
    (
        "multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid='raise')",
        ValueError,
        "semidefinite",
    ),
    ("multivariate_normal([0, 0], [[1, 2], [2, 1]])", RuntimeWarning, "semidefinite"),
    ("multivariate_normal([0, 0], [[1, 0], [0, NAN]])", ValueError, "cov must be finite"),
    ("multivariate_normal([0], np.eye(2))", ValueError, "k x k"),
    ("bytes(-1)", ValueError, "length"),
    ("spawn(-1)", ValueError, "n_children"),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS, ids=[c[0] for c in BAD_CALLS])
def test_bad_calls(call, error, message):
    rng, out = ar.Generator(0), np.zeros(3)
    before = rng.state
    with pytest.raises(error, match=message):
        eval(f"rng.{call}", globals(), {"rng": rng, "out": out})
    assert rng.state == before
    assert not out.any()


WITH_PARAMETERS = [name for name, branches in BRANCHES.items() if branches[0]]


@pytest.mark.parametrize("name", WITH_PARAMETERS)
def test_without_validation_only_the_bad_element_is_marked(backend, name):
    good = BRANCHES[name][0]
    expected = draw(name, good, 40)
    expected[7] = NAN if name in FLOAT_BRANCHES else -1
    for i, parameter in enumerate(
        list(inspect.signature(getattr(ar, name)).parameters)[1:][: len(good)]
    ):
        parameters = [np.full(40, float(value)) for value in good]
        parameters[i][7] = NAN
        with pytest.raises(ValueError, match=f"{parameter} must be"):
            draw(name, parameters, 40)
        if (name, parameter) == ("integers", "low"):
            parameters[i][7] = 2000
        np.testing.assert_array_equal(draw(name, parameters, 40, validate=False), expected)


def test_markers(backend):
    assert ar.poisson(KEY, [-1.0], dtype="uint8", validate=False)[0] == 255
    assert ar.integers(KEY, 0, [300], dtype="int8", validate=False)[0] == -1
    assert ar.integers(KEY, 0, [1, -9], dtype="uint64", validate=False).tolist() == [0, 2**64 - 1]
    ends = np.array([2**63, 2**63 + 9], np.uint64)
    assert ar.integers(KEY, 2**63 - 1, ends, validate=False).tolist() == [2**63 - 1, -1]
    rows = ar.dirichlet(KEY, [[1, -1], [1, 1]], validate=False)
    assert np.isnan(rows).tolist() == [[True, True], [False, False]]
    assert ar.multinomial(KEY, [3, -3], [0.5, 0.5], validate=False).sum(axis=1).tolist() == [3, -2]


EXTREMES = [0.0, -0.0, 5e-324, 1e-310, 1e-300, 1e-44, 1e-20, 0.5, 1.0, 1 + 2**-52, 1 - 2**-53, 3.0]
EXTREMES += [2.0**24, 2.0**53, 2.0**61, 9e18, 1e30, 3e38, 1e300, 1.7e308, -1.0, -1e308, NAN]


@pytest.mark.parametrize("name", [name for name in WITH_PARAMETERS if name != "integers"])
@given(data=st.data())
def test_extreme_parameters_are_refused_or_drawn(name, data):
    """The kernels' own test of parameters agrees with Python's, and nothing gives NaN."""
    parameters = [data.draw(st.sampled_from(EXTREMES)) for _ in BRANCHES[name][0]]
    is_float = name in FLOAT_BRANCHES
    dtype = data.draw(st.sampled_from(["float32", "float64"])) if is_float else "int64"
    unchecked = draw(name, parameters, 300, dtype=dtype, validate=False)
    is_marked = np.isnan(unchecked) if is_float else unchecked < 0
    try:
        draw(name, parameters, 1, dtype=dtype)
    except ValueError as error:
        refusal = str(error)
    else:
        # A scale past float32 is infinite, and then inf - inf and 0 * inf are NaN as in NumPy.
        assert not is_marked.any() or (dtype == "float32" and max(map(abs, parameters)) > 3.5e38)
        return
    assert is_marked.all() or "could pass" in refusal
