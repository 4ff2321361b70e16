"""The hypergeometric class against sums in integers, in each regime of its tails."""

import math
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aapi_random as ar
from aapi_random.stats import Hypergeometric

# The deviation passes 12, where the sum gives way to an integral, in even and in skewed urns.
URNS = [
    (1, 1, 1),
    (5, 3, 6),
    (30, 30, 30),
    (200, 1800, 60),
    (1, 10**15, 1),
    (5, 10**15, 10**14),
    (10**15, 7, 10**15 - 40),
    (1140, 1140, 1140),
    (1170, 1170, 1170),
    (143 * 10**6, 10**15, 10**9),
    (146 * 10**6, 10**15, 10**9),
    (10**15, 400 * 10**6, 10**9),
    (700, 10**12, 5 * 10**11),
    (3 * 10**5, 5 * 10**5, 10**5),
    (10**10, 3 * 10**15, 10**12),
]


def log_mass(good, bad, n, k):
    def log_ways(total, chosen):
        return mp.loggamma(total + 1) - mp.loggamma(chosen + 1) - mp.loggamma(total - chosen + 1)

    return log_ways(good, k) + log_ways(bad, n - k) - log_ways(good + bad, n)


def log_lower_tail(good, bad, n, k):
    """Term by term from k down, in fixed point."""
    term, total, j = 2**100, 0, k
    while term > 2**30:
        total, term = total + term, term * j * (bad - n + j) // ((good - j + 1) * (n - j + 1))
        j -= 1
    return log_mass(good, bad, n, k) + mp.log(mp.mpf(total) / 2**100)


@cache
@mp.workdps(60)
def reference(good, bad, n):
    """Points, and the logarithms of their masses and of their two tails."""
    mean, least, last = n * good / (good + bad), max(n - bad, 0), min(good, n) - 1
    deviation = math.sqrt(mean * bad / (good + bad) * (1 - n / (good + bad))) + 0.5
    steps = (0, 0.1, 1, 3, 4.5, 5.5, 9, 30, 0.39 * deviation, 0.41 * deviation, 1e30)
    points = {round(mean + sign * z * deviation) for z in steps for sign in (-1, 1)}
    rows = []
    for k in sorted({min(max(k, least), last) for k in points}):
        is_low = k + 0.5 < mean
        small = log_lower_tail(*((good, bad, n, k) if is_low else (bad, good, n, n - k - 1)))
        tails = small, mp.log1p(-mp.exp(small))
        rows.append([k, log_mass(good, bad, n, k), *(tails if is_low else tails[::-1])])
    return np.array(rows, dtype=float).T


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize("urn", URNS, ids=str)
def test_masses_and_tails(urn, backend):
    (k, *logarithms), law = reference(*urn), Hypergeometric(*urn)
    with ar.use_backend(backend):
        for method, expected in zip(("pmf", "cdf", "sf"), logarithms, strict=True):
            assert_allclose(getattr(law, f"log{method}")(k), expected, rtol=1e-12, atol=1e-320)
            assert_allclose(getattr(law, method)(k), np.exp(expected), rtol=1e-12, atol=1e-320)


@pytest.mark.parametrize("backend", ["cpu", "generic"])
def test_the_widest_laws_are_symmetric(backend):
    """A sum would take 10**8 terms."""
    half = 2.0**52
    law, k = Hypergeometric(half, half, half), half / 2
    with ar.use_backend(backend):
        assert_allclose([law.cdf(k - 1), law.sf(k)], (1 - law.pmf(k)) / 2, rtol=1e-14)
        z = (10**8 + 0.5) / law.std()
        assert_allclose(law.sf(k + 10**8), math.erfc(z / math.sqrt(2)) / 2, rtol=1e-12)


@pytest.mark.parametrize("urn", URNS, ids=str)
def test_quantiles_invert_the_tails(urn):
    k, law = reference(*urn)[0], Hypergeometric(*urn)
    for tail, quantile in (law.cdf, law.ppf), (law.sf, law.isf):
        q = tail(k)
        is_told_apart = (q > 1e-300) & (q < 1 - 1e-9)
        assert_array_equal(quantile(q[is_told_apart]), k[is_told_apart])


def test_urns_with_one_outcome():
    law = Hypergeometric([0, 0, 5, 4, 4, 1], [0, 5, 0, 5, 5, 0], [0, 3, 3, 0, 9, 1])
    k = np.array([0, 0, 3, 0, 4, 1])
    for found in (*law.support(), law.mean(), law.ppf(0.3), law.isf(1e-9)):
        assert_array_equal(found, k)
    for found in (law.var(), law.logpmf(k), law.sf(k), law.cdf(k - 1), law.pmf(k + 1)):
        assert_array_equal(found, 0)


def test_hard_case():
    assert_allclose(Hypergeometric(200, 1800, 60).logcdf(45), -3.432797854600267e-36, rtol=1e-12)
