"""The classes Categorical and Bernoulli against mpmath, where probabilities are near 0 and 1."""

from math import inf

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.categories import logits_of

import aapi_random as ar
from aapi_random.stats import Bernoulli, Categorical

ROWS = [
    {"logits": [0.5, -inf, -2, 1]},
    {"logits": [-inf, 40, 0, -700, -900, -inf]},
    {"logits": [1e15, 1e15 - 2, 1e15]},
    {"logits": list(-(np.arange(-20.0, 25) ** 2) / 8)},
    {"p": [1e-130, 0, 1, 1e-200]},
    {"p": [1e308, 1e-300, 1.5e308]},
    {"p": [0, 5e-324, 1e-323]},
]


@pytest.fixture(autouse=True)
def digits():
    with mp.workdps(700):
        yield


def shares_of(given):
    ((name, row),) = given.items()
    weights = [mp.exp(x) if name == "logits" else mp.mpf(x) for x in row]
    return np.array(weights) / sum(weights)


def close(found, expected, floor=1e-305):
    assert_allclose(found, np.array(expected, float), 1e-12, floor)


@pytest.mark.parametrize("given", ROWS)
def test_each_method(preferred, given):
    law, p = Categorical(**given), shares_of(given)
    k, logs = np.arange(len(p)), np.frompyfunc(mp.log, 1, 1)
    above = np.array([mp.fsum(p[i + 1 :]) for i in k])
    below = np.where(above == 0, 1, np.cumsum(p))
    for method, values in ("pdf", p), ("cdf", below), ("sf", np.where(below == 0, 1, above)):
        close(getattr(law, method)(k), values)
        close(getattr(law, f"log{method}")(k), logs(values))
    mean, live = k @ p, p > 0
    close([law.mean(), law.var()], [mean, (k - mean) ** 2 @ p])
    close(law.entropy(), -p[live] @ logs(p[live]))
    assert law.support() == (k[live][0], k[live][-1])
    for i in k[p > 1e-300]:
        quantile, q = (law.ppf, below[i]) if below[i] <= 0.5 else (law.isf, above[i])
        assert quantile(float(q - p[i] / 2 if below[i] <= 0.5 else q + p[i] / 2)) == i


@pytest.mark.parametrize("given", ROWS[:5])
def test_gradients(given):
    law, p, ((name, row),) = Categorical(**given), shares_of(given), given.items()
    for i in np.flatnonzero(p):
        slopes = (np.arange(len(p)) == i) - p
        if name == "p":
            slopes = np.where(np.arange(len(p)) == i, 1 / mp.mpf(row[i]), 0) - 1 / mp.fsum(row)
        close(law.logpdf_vjp(i)[name], slopes)
        close(law.pdf_vjp(i)[name], slopes * p[i])


@pytest.mark.parametrize(
    ("shape", "size"), [((9, 5), (4, 9)), ((6, 5000), (6,)), ((3, 40), (30_000, 3)), ((2**21,), ())]
)
def test_each_layout_of_rows_and_points(preferred, shape, size):
    logits = logits_of(shape).astype("float16")
    x = np.random.default_rng(0).integers(shape[-1], size=size) // 3 * 3
    table = logits - np.log(np.exp(logits.astype(float)).sum(-1, keepdims=True))
    expected = table[np.arange(shape[0]), x] if logits.ndim > 1 else table[x]
    close(Categorical(logits=logits).logpmf(x), expected)
    close(Categorical(np.exp(table)).logpmf(x), expected)


@pytest.mark.parametrize("length", [3, 70])
def test_a_bad_row_gives_nan(preferred, length):
    for name, nothing, bad in ("p", 0, [-1, np.nan, inf]), ("logits", -inf, [np.nan, inf, inf]):
        rows = np.ones((5, length))
        rows[0], rows[1:4, -1] = nothing, bad
        found = Categorical(**{name: rows}, validate=False).logpmf([[0], [-1]])
        assert_array_equal(np.isnan(found), [[True] * 4 + [False]] * 2)


def test_an_index_is_never_rounded():
    for method, dtype, length in ("ppf", "float16", 2050), ("logpmf", "float32", 2**24 + 2):
        law = Categorical(np.broadcast_to(np.ones((), dtype), length), validate=False)
        with pytest.raises(ValueError, match=f"{dtype} cannot tell apart"):
            getattr(law, method)(1)


def test_divergences_of_rows():
    for own, other in (ROWS[0], {"p": [1, 2, 3, 4]}), (ROWS[4], {"logits": [0, 0, 30, -800]}):
        p, q = shares_of(own), shares_of(other)
        expected = sum(a * mp.log(a / b) for a, b in zip(p, q, strict=True) if a)
        close(Categorical(**own).kl(Categorical(**other)), expected)
    assert Categorical([1, 1]).kl(Categorical([1, 0])) == inf


@pytest.mark.parametrize("logit", [-800, -30, -1e-9, 0.75, 20, 700])
def test_a_trial_by_its_logit(preferred, logit):
    law, (q, p) = Bernoulli(logits=logit), shares_of({"logits": [0, logit]})
    close(law.logpmf([0, 1]), [mp.log(q), mp.log(p)])
    close([law.cdf(0), law.sf(0), law.logcdf(0), law.logsf(0)], [q, p, mp.log(q), mp.log(p)])
    close([law.mean(), law.var(), law.std()], [p, p * q, mp.sqrt(p * q)])
    close(law.entropy(), -p * mp.log(p) - q * mp.log(q))
    close([law.logpdf_vjp(x)["logits"] for x in (0, 1)], [-p, q])
    for other in logit + 1e-6, -logit:
        s, r = shares_of({"logits": [0, other]})
        close(law.kl(Bernoulli(logits=other)), p * mp.log(p / r) + q * mp.log(q / s))


def test_known_values(preferred):
    assert_allclose(Bernoulli(logits=0).kl(Bernoulli(logits=50)), 24.306852819440056, 1e-15)
    for law in Bernoulli(logits=np.float32(20)), ar.stats.Binomial(1, logits=np.float32(20)):
        assert law.logpmf(0) == -20
    assert Bernoulli(logits=[-inf, inf]).logpmf([[0], [1]]).tolist() == [[0, -inf], [-inf, 0]]
    assert Bernoulli([0, 0.3, 1]).ppf([[0], [0.7], [1]]).tolist() == [
        [0, 0, 1],
        [0, 0, 1],
        [0, 1, 1],
    ]
