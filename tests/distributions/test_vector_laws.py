"""Multinomial, MultivariateHypergeometric and Dirichlet, against mpmath where terms cancel."""

import itertools
import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from mpmath import digamma, log, loggamma, mpf

import aapi_random as ar
from aapi_random.stats import Dirichlet, Multinomial, MultivariateHypergeometric

KEY, INF = ar.key(1), math.inf


@pytest.fixture(autouse=True)
def _many_digits():
    with mpmath.workdps(120):
        yield


def exact(values):
    return [mpf(float(x)) for x in values]


def near(got, expected, rtol=1e-12):
    np.testing.assert_allclose(got, np.array(expected, float), rtol=rtol, atol=0)


def softmax(logits):
    weights = [mpmath.exp(x - max(logits)) for x in exact(logits)]
    return [x / sum(weights) for x in weights]


def log_multinomial(p, counts):
    terms = (k * log(q) - loggamma(k + 1) for k, q in zip(exact(counts), p, strict=True) if k)
    return loggamma(sum(exact(counts)) + 1) + sum(terms)


@pytest.mark.parametrize(
    ("pvals", "counts"),
    [
        ([0.1, 0.2, 0.7], [1e14 + 3e7, 2e14 - 1e7, 7e14 - 2e7]),
        ([1 - 2.0**-40, 2.0**-40], [3, 0]),
        ([1e-320, 0.5, 0.5], [2, 1, 1]),
        ([0.001] * 1000, [0] * 999 + [5]),
    ],
)
def test_multinomial_probabilities(pvals, counts, backend):
    near(Multinomial(sum(counts), pvals).logpmf(counts), log_multinomial(exact(pvals), counts))


@pytest.mark.parametrize(
    ("logits", "counts"),
    [
        ([50, 0, -INF], [7, 0, 0]),
        ([0, 0, 800], [2, 1, 0]),
        ([1e300, 1e300, 1e300], [2, 2, 0]),
        ([30, 0.5, 0], [1e14 - 20, 12, 8]),
    ],
)
def test_multinomial_by_logits(logits, counts):
    n, p = sum(counts), softmax(logits)
    law = Multinomial(n, logits=logits)
    near(law.logpmf(counts), log_multinomial(p, counts))
    near(law.logpdf_vjp(counts)["logits"], [k - n * q for k, q in zip(counts, p, strict=True)])
    near(law.var(), [n * q * (1 - q) for q in p])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0.1, 2, -3], [0.1 + 1e-9, 2, -3 - 1e-9]),
        ([0.1, 2, -3], [1000.1, 1002, 997 + 1e-7]),
        ([0, 0, -INF], [0, 900, 0]),
        ([60, 0, 1], [61, 0, 0.5]),
    ],
)
def test_multinomial_divergence(first, second):
    expected = sum(
        p * log(p / q) for p, q in zip(softmax(first), softmax(second), strict=True) if p
    )
    near(Multinomial(9, logits=first).kl(Multinomial(9, logits=second)), 9 * expected)


def test_multinomial_divergences_at_the_edges():
    p, q = [0.25, 0.75, 0], [0.25 + 2.0**-35, 0.75 - 2.0**-35, 0]
    expected = 2 * sum(a * log(a / b) for a, b in zip(exact(p[:2]), exact(q[:2]), strict=True))
    near(Multinomial([2, 3], p).kl(Multinomial(2, q)), [expected, INF])
    even = Multinomial([0, 2], logits=[0, 0, 0])
    near(even.kl(Multinomial([0, 2], p)), [0, INF])
    near(Multinomial(2, [1, 0, 0]).kl(even)[1], 2 * math.log(3))


@pytest.mark.parametrize(
    ("colors", "counts"),
    [
        ([1e15, 1], [1, 0]),
        ([1e15, 2, 3], [1e15 - 40, 2, 3]),
        ([1e15, 2, 3], [1e15 - 40, 1, 3]),
        ([1e12, 3e12, 7], [1e11 + 3e5, 3e11, 1]),
        ([40, 1, 0], [9, 0, 0]),
        ([500, 500], [500, 0]),
    ],
)
def test_urn_probabilities(colors, counts, backend):
    def log_choose(n, k):
        return loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)

    ways = sum(map(log_choose, exact(colors), exact(counts)))
    expected = ways - log_choose(sum(exact(colors)), sum(exact(counts)))
    near(MultivariateHypergeometric(colors, sum(counts)).logpmf(counts), expected)


@pytest.mark.parametrize(
    "law",
    [
        Multinomial([[0], [1], [5]], [[0.2, 0, 0.8], [0, 1, 0], [0.3, 0.3, 0.4]]),
        Multinomial([[0], [1], [5]], logits=[[0.2, -INF, 1], [-INF, 3, -INF], [0, 0, 0]]),
        MultivariateHypergeometric([[3, 0, 2], [1, 4, 4], [5, 0, 0]], [[0], [1], [5]]),
        MultivariateHypergeometric([[[0, 0, 0], [0, 1, 0]]], [[0, 1]]),
    ],
)
def test_a_batch_agrees_with_the_sums_over_all_counts(law):
    counts = np.array(list(itertools.product(range(-1, 7), repeat=3)))[:, None, None]
    mass = law.pmf(counts)[..., None]
    near(mass.sum(0), 1)
    near(np.exp(law.logpmf(counts)), mass[..., 0])
    near(law.mean(), (mass * counts).sum(0))
    np.testing.assert_allclose(law.var(), (mass * (counts - law.mean()) ** 2).sum(0), atol=1e-14)
    ends = np.where(mass > 0, counts, INF).min(0), np.where(mass > 0, counts, -INF).max(0)
    np.testing.assert_array_equal(law.support(), ends)
    assert np.all(law.pmf(law.sample(KEY, (50, *mass.shape[1:-1]))) > 0)


@pytest.mark.parametrize("length", [1, 2, 7, 3001])
def test_draws_from_logits_are_those_of_their_softmax(length, backend):
    logits = np.random.default_rng(length).normal(size=(5, length))
    p = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    got = Multinomial(900, logits=logits + 800).sample(KEY)
    np.testing.assert_array_equal(got, ar.multinomial(KEY, 900, p))


def test_draws_from_logits_keep_masks_and_tiny_shares(backend):
    logits = [[0.1] * 48 + [-36, -INF], [-1e30] * 49 + [-INF]]
    counts = Multinomial(2**62, logits=logits).sample(KEY, (200, 2))
    assert not counts[..., -1].any()
    expected = [float(2**62 * softmax(row)[-2]) for row in logits]
    assert np.all(abs(counts[..., -2].mean(0) - expected) < 5 * np.sqrt(expected) / 200**0.5)
    bad = Multinomial(3, logits=[[0, np.nan], [INF, 0], [-INF, -INF], [0, -INF]], validate=False)
    assert bad.sample(KEY).tolist() == [[-1, -1]] * 3 + [[3, 0]]


@pytest.mark.parametrize("length", [1, 3, 70, 2100])
@pytest.mark.parametrize("form", ["pvals", "logits", "colors"])
def test_kernels_agree_with_the_generic_path(form, length):
    rng = np.random.default_rng(length)
    weights = rng.random((40, length)) ** rng.choice([1, 30], (40, 1))
    n = rng.choice([0, 1, 9, 10**4], 40)
    if form == "colors":
        rows = np.floor(weights * 1e4)
        n = np.minimum(n, rows.sum(1))
    else:
        rows = weights / weights.sum(1, keepdims=True) if form == "pvals" else np.log(weights)

    def law(n, rows):
        if form == "colors":
            return MultivariateHypergeometric(rows, n, validate=False)
        return Multinomial(n, **{form: rows}, validate=False)

    x, n = law(n, rows).sample(KEY).astype(float), n.astype(float)
    x[:5, 0] += [np.nan, INF, -1e5, 0.5, 1]
    x[5:15], n[15:17] = np.roll(x[5:15], 1, -1), [-1, 0.5]
    rows[17:21, -1] = [np.nan, INF, -INF, 0]
    for given in (n, rows), (n[-1], rows[-1]):
        with ar.use_backend("generic"):
            expected = law(*given).logpmf(x)
        # Where a probability has rounded to 1, terms of n (sum(pvals) - 1) cancel to an exact 0.
        cancelled = 1e4 * 2.0**-52 * (form == "pvals")
        np.testing.assert_allclose(law(*given).logpmf(x), expected, 1e-12, 1e-15 * cancelled)


def test_rules_over_whole_rows():
    with pytest.raises(ValueError, match=r"pvals must sum to 1, got 0\.5"):
        Multinomial(3, [[0.5, 0.5, 0], [0.3, 0.2, 0]])
    with pytest.raises(ValueError, match="nsample must not be above sum"):
        MultivariateHypergeometric([1, 2], 4)
    with pytest.raises(TypeError, match="either pvals or logits"):
        Multinomial(3)
    assert np.isnan(
        Multinomial(3, logits=[[-INF, -INF], [INF, 0]], validate=False).pmf([3, 0])
    ).all()
    assert Multinomial(3, [0.5, 0.5]).logpmf([1, 1]) == -INF
    assert np.isnan(Multinomial(3, [0.3, 0.2], validate=False).logpmf([2, 1]))
    assert np.isnan(MultivariateHypergeometric([1, 2], 4, validate=False).mean()).all()
    assert np.isfinite(Multinomial(1, np.float16([1 / 3] * 3)).logpmf([0, 1, 0]))


def cross_entropy(a, b):
    a, b = exact(a), exact(b)
    terms = (
        loggamma(q) - (q - 1) * (digamma(p) - digamma(sum(a))) for p, q in zip(a, b, strict=True)
    )
    return sum(terms) - loggamma(sum(b))


CONCENTRATIONS = [[1e-8, 3e-8, 2e-8], [1e15, 3e14, 7e14], [1e15, 0.3, 1e-8], [0.7, 3e6, 1e13]]


@pytest.mark.parametrize("alpha", CONCENTRATIONS)
def test_dirichlet_summaries(alpha):
    total = sum(exact(alpha))
    near(Dirichlet(alpha).var(), [a * (total - a) / total**2 / (total + 1) for a in exact(alpha)])
    near(Dirichlet(alpha).entropy(), cross_entropy(alpha, alpha))


@pytest.mark.parametrize("a", CONCENTRATIONS)
def test_dirichlet_divergence(a):
    others = [np.multiply(a, [1 + 1e-9, 1 - 2e-9, 1 + 3e-9]), np.multiply(a, 4), [1, 2, 3]]
    for b in others + [own for own in CONCENTRATIONS if own != a]:
        near(Dirichlet(a).kl(Dirichlet(b)), cross_entropy(a, b) - cross_entropy(a, a))


def test_the_score_at_an_entry_of_0_is_infinite_for_a_subnormal_concentration(backend):
    assert Dirichlet([1e-320, 2, 3]).logpdf_vjp([0, 0.5, 0.5])["alpha"][0] == -INF


def test_a_draw_leaves_the_edge_in_a_process_that_has_loaded_no_other_law():
    program = (
        "import aapi_random as ar; assert ar.stats.Dirichlet([1e-9, 1]).sample(ar.key(1)).all()"
    )
    subprocess.run([sys.executable, "-P", "-c", program], check=True)
