"""A kept launch of a density or a logsumexp gives what the general way gives."""

import numpy as np
import pytest
from support import libraries as cases

import aapi_random as ar
from aapi_random._logsumexp import _run as logsumexp_run
from aapi_random.stats import _run as density_run

TABLE = np.random.default_rng(0).random((6, 8))
# Neighbours differ in just one of shape, strides and dtype, or only in their values.
LAYOUTS = [TABLE, TABLE + 1, np.asfortranarray(TABLE), TABLE[::-1], TABLE[:5], TABLE[:, ::2]]
LAYOUTS += [TABLE.astype("float32"), (9 * TABLE).astype("int64"), (9 * TABLE).astype("int32")]


def assert_both_ways_agree(call):
    with ar.record_backends():  # No launch is kept or reused in here.
        expected = call()
    for _ in range(2):
        found = call()
        assert type(found) is type(expected)
        assert repr(found) == repr(expected)
        np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("name", cases.DENSITIES)
@pytest.mark.parametrize("method", ["logpdf", "pdf", "logpdf_vjp", "pdf_vjp"])
def test_each_density(name, method):
    assert_both_ways_agree(lambda: cases.density(name, method, cases.DENSITIES[name]))


@pytest.mark.parametrize("x", [*LAYOUTS, 0.5, 2])
@pytest.mark.parametrize(
    "shape", [2.5, 3, np.float32(2.5), np.float64(2.5), np.float16(2), [[1.5]]]
)
def test_density_layouts(x, shape):
    for gamma in (ar.stats.Gamma(shape, 2.0), ar.stats.Gamma(shape, rate=2.0)):
        assert_both_ways_agree(lambda: gamma.logpdf(x))  # noqa: B023
        assert_both_ways_agree(lambda: gamma.logpdf_vjp(x, x))  # noqa: B023
        assert_both_ways_agree(lambda: gamma.pdf_vjp(x, 2, wrt="shape"))  # noqa: B023


@pytest.mark.parametrize("a", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, -1, (1, 0), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_logsumexp_layouts(a, axis, keepdims):
    weights = ar.logsumexp(a, axis, None, keepdims)
    assert_both_ways_agree(lambda: ar.logsumexp(a, axis, None, keepdims))
    assert_both_ways_agree(lambda: ar.logsumexp(a, axis, a[0] - 0.5, keepdims, True))
    assert_both_ways_agree(lambda: ar.logsumexp(a, axis, 2.0, keepdims))
    assert_both_ways_agree(lambda: ar.logsumexp_vjp(a, 2.0, axis, None, keepdims))
    assert_both_ways_agree(lambda: ar.logsumexp_vjp(a, weights, axis, None, keepdims))


def test_a_second_call_is_not_planned(monkeypatch):
    def calls():
        return ar.logsumexp(TABLE), ar.logsumexp_vjp(TABLE), ar.stats.Normal().logpdf_vjp(TABLE)

    calls()  # This may empty the full store.
    expected = calls()
    for module in (logsumexp_run, density_run):
        monkeypatch.setattr(module, "_request", None)
    np.testing.assert_equal(calls(), expected)


def test_parameters_are_still_checked_in_the_calls_precision():
    x = TABLE.astype("float32")
    ar.stats.Normal(0.0, 1.0).logpdf(x)
    with pytest.raises(ValueError, match=r"which is 0\.0 in float32"):
        ar.stats.Normal(0.0, 1e-60).logpdf(x)
