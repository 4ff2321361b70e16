"""Missing data, edges, ties and long rows, on any backend. A module gives the fixture `target`."""

import math
from fractions import Fraction
from itertools import accumulate, product

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from support import limits

import aapi_random as ar

S = ar.stats


@pytest.fixture
def served(target):
    with ar.use_backend(target.backend):
        yield


def uploader(target, dtype):
    return lambda values: target.upload(np.asarray(values, dtype))


@pytest.mark.usefixtures("served")
def test_a_cotangent_of_0_wins_over_nan(target):
    up = uploader(target, target.dtypes[-1])
    law, x = S.Normal(up(0.5), up(1)), up([1, nan, 3])
    found = law.logpdf_vjp(x, up([1, 0, 1]))
    assert_allclose(target.download(found["loc"]), 3, rtol=1e-6)
    assert_allclose(target.download(found["x"]), [-0.5, 0, -2.5], rtol=1e-6)
    assert np.isnan(target.download(law.logpdf_vjp(x, up([1, 1e-30, 1]))["loc"]))
    law, x = S.Dirichlet(up([2, 1])), up([[0.25, 0.75], [nan, 0.5]])
    assert_allclose(target.download(law.pdf_vjp(x, up([1, 0]))["x"]), [[2, 0], [0, 0]], rtol=1e-6)


@pytest.mark.parametrize(("length", "axis"), [(3, 0), (3, 1), (5000, 0), (5000, 1)])
@pytest.mark.usefixtures("served")
def test_a_cotangent_of_0_wins_in_logsumexp(target, length, axis):
    up, a = uploader(target, target.dtypes[-1]), np.zeros((5, length))
    a[1, -1] = a[4, 0] = nan
    a[2, 0] = inf
    expected = np.outer([2, 0, 0, 0, nan], np.full(length, 1 / length))
    a, expected = (x if axis else x.T.copy() for x in (a, expected))
    for b in (None, up(np.ones_like(a))):
        for found in ar.logsumexp_vjp(up(a), up([2, 0, 0, 0, 1]), axis, b).values():
            assert_allclose(target.download(found), expected, rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in limits.COUNT_EDGES if name != "categorical"])
@pytest.mark.usefixtures("served")
def test_a_probability_has_its_one_sided_derivative_on_an_edge(target, name):
    (law, _, point), up = limits.COUNT_EDGES[name], uploader(target, target.dtypes[-1])
    columns = [up(np.full_like(limits.COUNTS, value)) for value in point]
    _, *found = law(*columns).pdf_vjp(up(limits.COUNTS), 2.0).values()
    expected = 2 * limits.count_derivatives(name, "pmf", 1)
    assert_allclose([target.download(x) for x in found], expected.T, rtol=1e-6, atol=1e-13)


@pytest.mark.usefixtures("served")
def test_a_weight_of_0_has_its_one_sided_derivative(target):
    up = uploader(target, target.dtypes[-1])
    rows = np.tile(limits.COUNT_EDGES["categorical"][2], (len(limits.COUNTS), 1))
    found = S.Categorical(up(rows)).pdf_vjp(up(limits.COUNTS))["p"]
    assert_allclose(target.download(found), limits.count_derivatives("categorical", "pmf", 1), 1e-6)
    rows = np.tile(limits.MULTINOMIAL_EDGE, (len(limits.MULTINOMIAL_COUNTS), 1))
    found = S.Multinomial(5, up(rows)).pdf_vjp(up(limits.MULTINOMIAL_COUNTS))["pvals"]
    assert_allclose(target.download(found), limits.multinomial_derivatives(1), 1e-5, 1e-13)


def _binomials(sizes):
    for n, p in product(sizes, _CHANCES):
        yield (n, p), [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]


def _negative_binomials(sizes):
    for n, p in product(sizes, _CHANCES):
        yield (n, p), [math.comb(n + k - 1, k) * p**n * (1 - p) ** k for k in range(12)]


def _hypergeometrics():
    for good, bad in product(range(1, 9), repeat=2):
        for n in range(1, good + bad):
            ways = [math.comb(good, k) * math.comb(bad, n - k) for k in range(n + 1)]
            yield (good, bad, n), [Fraction(own, sum(ways)) for own in ways]


def _categoricals():
    for row in product((0, 1, 3, 7), repeat=4):
        if any(row):
            yield (row,), [Fraction(weight, sum(row)) for weight in row]


_CHANCES = [Fraction(i, 16) for i in range(1, 16)]
# Each has the law, and its parameters with the exact probabilities of 0, 1, 2, ...
TIES = {
    "binomial": (S.Binomial, lambda: _binomials(range(1, 16))),
    "fair binomial by logits": (
        lambda n, p: S.Binomial(n, logits=p - 0.5),
        lambda: (case for case in _binomials(range(1, 51)) if case[0][1] == 0.5),
    ),
    "bernoulli": (lambda n, p: S.Bernoulli(p), lambda: _binomials([1])),
    "negative binomial": (S.NegativeBinomial, lambda: _negative_binomials(range(1, 6))),
    "by its mean": (
        lambda n, p: S.GeneralizedNegativeBinomial(n * (1 - p) / p, 1 / n),
        lambda: (case for case in _negative_binomials([1, 2, 4]) if case[0][1] in (0.25, 0.5)),
    ),
    "geometric": (
        lambda n, p: S.Geometric(p),
        lambda: ((given, [0, *masses]) for given, masses in _negative_binomials([1])),
    ),
    "hypergeometric": (S.Hypergeometric, _hypergeometrics),
    "categorical": (S.Categorical, _categoricals),
}


@pytest.mark.parametrize("name", TIES)
@pytest.mark.usefixtures("served")
def test_a_quantile_at_an_exact_tie_and_just_past_it(target, name):
    law, cases = TIES[name]
    steps = [
        (*given, k, cdf, 1 - cdf, k + 1 + next(i for i, m in enumerate(masses[k + 1 :]) if m))
        for given, masses in cases()
        for k, (mass, cdf) in enumerate(zip(masses, accumulate(masses), strict=True))
        if mass and any(masses[k + 1 :])
    ]
    *parameters, k, cdf, sf, following = (np.array(x, float) for x in zip(*steps, strict=True))
    for dtype in target.dtypes:
        up, margin = uploader(target, dtype), 1e-11 if dtype == "float64" else 2e-4
        distribution = law(*map(up, parameters))
        for method, tail, q, sign in (("ppf", "cdf", cdf, 1), ("isf", "sf", sf, -1)):
            # Near 1 the dtype cannot tell the steps apart.
            usable, quantile = (q < 1 - 100 * margin) & (q > 1e-30), getattr(distribution, method)
            if dtype == "float32":  # A tail halfway between two floats equals neither.
                usable &= np.float32(q * (1 - 1e-12)) == np.float32(q * (1 + 1e-12))
            own = target.download(getattr(distribution, tail)(up(k)))
            levels = np.stack([q, own, q * (1 + sign * margin)])
            found = target.download(quantile(up(levels)))
            assert_array_equal(found[:, usable], np.stack([k, k, following])[:, usable], method)


@pytest.mark.parametrize("surplus", [-2e-5, 2e-6, 2e-5])
@pytest.mark.usefixtures("served")
def test_a_long_row_may_miss_1_by_its_own_rounding(target, surplus):
    key, up, even = ar.key(1), uploader(target, "float32"), np.full(2000, 1 / 2000)
    p = up(np.r_[2 * even[0], even[2:], 0] * (1 + surplus))
    law = S.Multinomial(5, p)
    counts = law.sample(key)
    assert target.download(counts).sum() == 5
    assert_array_equal(target.download(ar.multinomial(key, 5, p)), target.download(counts))
    assert np.isfinite(target.download(law.logpmf(up(target.download(counts)))))
    assert np.isfinite(target.download(S.Dirichlet(up(np.ones(2000))).logpdf(p)))
    too_large = up(np.r_[even[1:] * 1.002, 0])
    with pytest.raises(ValueError, match="not be above 1"):
        ar.multinomial(key, 5, too_large)
    assert_array_equal(target.download(ar.multinomial(key, 5, too_large, validate=False)), -1)
