"""Laws made of laws: their stream, the samplers' options, pickles, and labelled inputs."""

import copy
import pickle

import array_api_strict as strict
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from support.combinators import CONTINUOUS, COUNTS, KEY, LAWS, A, B, S, atanh, point, row, tanh
from support.processes import run_python

import aapi_random as ar
from aapi_random._random.philox import derive

every_law = pytest.mark.parametrize("name", LAWS)
SIZE, PARTS = (50, 3), derive(KEY, 250, 2**31)


def _truncated(a, b):
    return LAWS["truncated"](a, b).ppf((np.floor(ar.random(KEY, SIZE) * 2**52) + 0.5) / 2**52)


def _listed(a, b):
    each = ar.normal(PARTS, a, 1, SIZE), ar.laplace(PARTS, 2, b, SIZE), ar.normal(PARTS, 3, 2, SIZE)
    return np.choose(ar.categorical(KEY, [1, 1, 1], size=SIZE), each)


def _mixed(a, b):
    index = ar.categorical(KEY, logits=row(b, -b), size=SIZE)
    return ar.normal(PARTS, np.choose(index, [a, -a]), 0.5)


def _inflated(a, b):
    return np.where(ar.bernoulli(KEY, logits=b, size=SIZE), 0, ar.exponential(PARTS, a, SIZE))


# The draws as docs/stream.md defines them, and the pinned sum of the first 50 rows.
DEFINED = {
    "truncated": (_truncated, 116.0108936720379),
    "censored": (lambda a, b: np.clip(ar.normal(KEY, a, 1, SIZE), -b, 1), 68.70888309103248),
    "listed mixture": (_listed, 274.98282982754097),
    "mixture": (_mixed, 11.966173316855727),
    "inflated": (_inflated, 32.98867586554155),
    "transformed": (lambda a, b: np.tanh(ar.normal(KEY, a, b, SIZE)), 65.84751605461534),
    "affine": (lambda a, b: 2 - b * ar.gumbel(KEY, a, 1, SIZE), 246.40899166298738),
    "independent": (
        lambda a, b: ar.normal(KEY, row(a, b), row(b, a), (*SIZE, 2)),
        136.79762389645495,
    ),
}


@pytest.mark.parametrize("name", DEFINED)
def test_draws_follow_the_stream(name):
    (definition, pinned), drawn = DEFINED[name], LAWS[name](A, B).sample(KEY, SIZE)
    assert_allclose(drawn, definition(A, B), 1e-14, 1e-15, strict=True)
    assert_allclose(drawn.sum(), pinned, 1e-13)


@pytest.mark.parametrize("kind", [S.Gamma, S.Poisson, lambda x: S.Dirichlet(row(x, 2 * x))])
def test_a_mixture_s_draws_do_not_depend_on_how_it_is_listed(kind):
    shapes = np.array([0.5, 3, 40])
    listed, batched = S.Mixture([*map(kind, shapes)], A), S.Mixture(kind(shapes), A)
    assert_array_equal(listed.sample(KEY, 99), batched.sample(KEY, 99), strict=True)


@every_law
def test_the_samplers_options(name):
    law, dtype = LAWS[name](A, B), "int16" if name in COUNTS else "float32"
    whole, rng = law.sample(KEY, SIZE, dtype=dtype), ar.Generator.from_key(KEY)
    assert (whole.shape, whole.dtype) == (SIZE + law.event_shape, dtype)
    out = np.zeros_like(whole)[::-1]
    assert law.sample(KEY, SIZE, out=out) is out
    for found in out, law.sample(KEY, like=whole), law.sample(rng, SIZE, dtype=dtype):
        assert_array_equal(found, whole, strict=True)
    assert_array_equal(law.sample(KEY, dtype=dtype), whole[0], strict=True)
    region = np.s_[7:40:3]
    part = law.sample(KEY, (10**9, 3), dtype=dtype, region=region)
    assert_array_equal(part, whole[region], strict=True)
    # A draw is one call of a generator, however many samplers it needs.
    other = ar.Generator.from_key(KEY)
    other.random()
    with pytest.raises(ValueError, match="shape"):
        law.sample(rng, 2)
    assert rng.random() == other.random()


@every_law
def test_numbers_draw_what_arrays_do(name):
    alone, law = LAWS[name](A[0], B[0]), LAWS[name](np.full(9, A[0]), np.full(9, B[0]))
    assert_array_equal(alone.sample(KEY, 9), law.sample(KEY), strict=True)
    assert_array_equal(alone.sample(KEY), law.sample(KEY)[0])


@every_law
def test_on_another_device(name):
    device, x = strict.Device("device1"), [[point(name)]] * 2
    law = LAWS[name](*(strict.asarray(own, device=device) for own in (A, B)))

    def results(law):
        return law.logpdf(x), law.sample(KEY, SIZE), *law.support()

    for found, expected in zip(results(law), results(LAWS[name](A, B)), strict=True):
        assert found.device == device
        assert_array_equal(found.to_device(strict.Device("CPU_DEVICE")), expected)


@pytest.mark.parametrize("name", CONTINUOUS | COUNTS)
def test_float32_parameters_give_float32(name):
    law = LAWS[name](A.astype("f4"), B.astype("f4"))
    found = law.logpdf(point(name)), law.sf(point(name)), *law.support()
    assert {x.dtype.name for x in found} == {"float32"}


def test_pickles_open_in_another_process(tmp_path):
    laws = {name: make(A, B) for name, make in LAWS.items()}
    for name, law in laws.items():
        law.logpdf(point(name))
        assert repr(copy.deepcopy(law)) == repr(law)
    (path := tmp_path / "laws").write_bytes(pickle.dumps(laws))
    printed = run_python(
        "import pickle, pathlib, aapi_random as ar\n"
        f"for law in pickle.loads(pathlib.Path({str(path)!r}).read_bytes()).values():\n"
        "    print(law.logpdf(law.sample(ar.key(11))).tolist())"
    )
    assert printed.splitlines() == [str(x.logpdf(x.sample(KEY)).tolist()) for x in laws.values()]


def test_a_pickle_keeps_lists_free_to_follow_any_device():
    law = pickle.loads(pickle.dumps(S.Censored(S.Mixture(S.Normal([0, 1]), [1, 3]), [0, 1])))
    x = strict.ones(2, device=strict.Device("device1"))
    assert law.cdf(x).device == law.sample(KEY, like=x).device == x.device


def test_an_unchecked_law_stays_so_in_a_pickle():
    law = S.Truncated(S.Logistic([0, np.nan], validate=False), 0)
    assert np.isnan(pickle.loads(pickle.dumps(law)).sample(KEY)).tolist() == [False, True]


LABELLED = {
    "truncated": lambda a, b: S.Truncated(S.Logistic(a), high=b),
    "censored": lambda a, b: S.Censored(S.Normal(a), high=b),
    "mixture": lambda a, b: S.Mixture([S.Normal(a), S.Normal(b)]),
    "inflated": lambda a, b: S.ZeroInflated(S.Normal(a), b),
    "product": lambda a, b: S.Normal(a) * b,
    "difference": lambda a, b: S.Normal(a) - b,
    "nested": lambda a, b: S.Censored(S.Transformed(S.Normal(a), tanh, atanh), high=b),
}
WRAPPERS = {
    "pandas": lambda x, labels: pd.Series(x, labels),
    "xarray": lambda x, labels: xr.DataArray(x, {"site": labels}),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize("make", LABELLED.values(), ids=LABELLED)
def test_labels_must_agree(make, wrap):
    same, other = [*"abc"], [*"cba"]
    law, plain = make(wrap(A, same), wrap(B, same)), make(A, B)
    assert_array_equal(law.cdf(wrap(B / 2, same)), plain.cdf(B / 2), strict=True)
    assert_array_equal(law.sample(KEY), plain.sample(KEY), strict=True)
    with pytest.raises(ValueError, match="label"):
        make(wrap(A, same), wrap(B, other))
    with pytest.raises(ValueError, match="label"):
        law.cdf(wrap(B, other))


def test_a_series_may_stand_left_of_a_law():
    assert_allclose((pd.Series(A) - pd.Series(B) * S.Exponential(2)).mean(), A - 2 * B)


def test_labels_along_components_and_entries():
    normals, other = S.Normal(pd.Series(A, [*"abc"])), pd.Series(B, [*"cba"])
    mixture = S.Mixture(normals, pd.Series(B, [*"abc"]))
    assert_array_equal(mixture.cdf(other), S.Mixture(S.Normal(A), B).cdf(B))
    with pytest.raises(ValueError, match="label"):
        S.Mixture(normals, other)
    with pytest.raises(ValueError, match="label"):
        S.Independent(normals).logpdf(other)


def test_a_censored_count_never_wraps_around():
    law = S.Censored(S.Poisson(), [0, 1000], [0, 1000])
    with pytest.raises(ValueError, match="low must fit int8, got 1000"):
        law.sample(KEY, dtype="int8")
    with pytest.raises(ValueError, match="high must fit uint8, got -3"):
        S.Censored(S.Poisson(), high=-3).sample(KEY, dtype="uint8")
    assert law.sample(KEY, dtype="int8", validate=False).tolist() == [0, -1]


@pytest.mark.parametrize(("dtype", "mark"), [(None, -1), ("uint8", 255), ("float32", -1)])
def test_an_unchecked_bad_parameter_marks_its_counts(dtype, mark):
    for law in (
        S.Censored(S.Poisson([0, -1], validate=False), 0, 5),
        S.Mixture([S.Poisson(0)], [[1], [-1]], validate=False),
        S.ZeroInflated(S.Poisson(), [1, 2], validate=False),
    ):
        assert law.sample(KEY, dtype=dtype).tolist() == [0, mark]
