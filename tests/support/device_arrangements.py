"""The draws that a device makes in several launches, beside the CPU's.

A test class inherits ``ArrangementChecks`` and gives ``launcher``. Each layout and dtype is a few
kernels to build, so the cases vary lengths and values far more than those.
"""

import numpy as np
import pytest

import aapi_random as ar

from .device_sampling import assert_same_bits
from .draw_launches import KEYS, ON_CPU

KEY = tuple(KEYS[0].tolist())
LENGTHS = [1, 2, 3, 16, 17, 700]
# Each takes a key, weights and whole numbers.
CALLS = {
    "choice": lambda key, p, x, **on: ar.choice(key, x, 30, **on),
    "weighted": lambda key, p, x, **on: ar.choice(key, x, 30, p=p, **on),
    "distinct": lambda key, p, x, **on: ar.choice(key, x, 5, False, **on),
    "most": lambda key, p, x, **on: ar.choice(key, x, 60, False, **on),
    "weighted distinct": lambda key, p, x, **on: ar.choice(key, x, 5, False, p, **on),
    "permutation": lambda key, p, x, **on: ar.permutation(key, x, **on),
    "permuted": lambda key, p, x, **on: ar.permuted(key, x.reshape(4, 20), axis=1, **on),
    "multinomial": lambda key, p, x, **on: ar.multinomial(key, 100, p, 3, **on),
    "urn": lambda key, p, x, **on: ar.multivariate_hypergeometric(key, x, 100, 3, **on),
    "dirichlet": lambda key, p, x, **on: ar.dirichlet(key, p, dtype="float32", **on),
}


def weights_of(*shape):
    """With zeros, and sizes far apart."""
    weights = np.random.default_rng(shape).random(shape) ** 8
    weights[..., 2::5] = 0
    return weights / weights.sum(-1, keepdims=True)


def same(launcher, name, parameters, shape, key=KEY, **options):
    got = launcher.draw(name, key, parameters, shape, **options)
    assert_same_bits(got, ON_CPU.draw(name, key, parameters, shape, **options))
    return got


class ArrangementChecks:
    def test_permutations(self, launcher):
        for length in *LENGTHS, 20_000:
            same(
                launcher, "permutation", [], (3, length), first=7 * length, strides=(2 * length, 1)
            )

    @pytest.mark.parametrize("population", [5, 900, 2**40])
    def test_repeats_come_last(self, launcher, population):
        for count in LENGTHS:
            drawn = ON_CPU.draw("integers", KEY, [0, population, 0, -(2**63), 2**63 - 1], count)
            got = launcher.draw("repeats_last", KEY, [population], count).tolist()
            different = list(dict.fromkeys(drawn.tolist()))
            assert got[: len(different)] == different
            assert sorted(got) == sorted(drawn.tolist())

    def test_weighted_picks(self, launcher):
        for length in LENGTHS:
            p = weights_of(length)
            same(launcher, "weighted", [p, 1e-8], 3000, first=5, strides=(1,))
            for picks in 1, (length + 1) // 2:
                assert same(launcher, "weighted_distinct", [p, 1e-8], picks).min() >= 0

    def test_a_batch_of_keys_and_weights_with_bad_rows(self, launcher):
        p = weights_of(8, 40)
        p[1, 3], p[2, 0], p[3], p[4], p[5] = np.nan, -1e-300, 1.0, 0.0, np.arange(40) == 7
        each = {"shape": (8, 9), "strides": (0, 1)}
        got = same(launcher, "weighted", [p[:, None], 1e-8], key=KEYS[:8, None], **each)
        assert (got < 0).sum(1).tolist() == [0, 9, 9, 9, 9, 0, 0, 0]
        got = same(launcher, "weighted_distinct", [p, 1e-8], key=KEYS[:8], **each)
        assert (got < 0).sum(1).tolist() == [0, 9, 9, 9, 9, 9, 0, 0]

    def test_splits(self, launcher):
        totals = np.array([0, 1, 9, 400, 10**12, -1, 50])
        for length in LENGTHS:
            pvals = weights_of(7, length)
            pvals[6, 0] = np.nan
            logits = np.log(pvals, out=np.full_like(pvals, -np.inf), where=pvals != 0) - 900
            colors = (weights_of(7, length) * 10**4).astype(int)
            for name, parameters in {
                "multinomial": [totals, pvals],
                "multinomial_by_logits": [totals, logits],
                "multivariate_hypergeometric": [colors, totals],
            }.items():
                got = same(launcher, name, parameters, (7, length), first=3 * length)
                assert got[:4].sum(1).tolist() == totals[:4].tolist()

    def test_rows_that_share_their_weights_and_a_number(self, launcher):
        pvals = np.float32([[0.04] * 25 + [0], [0.03] * 25 + [0]])[:, None]
        got = same(launcher, "multinomial", [10**9, pvals], (2, 50, 26))
        assert got[..., -1].astype(bool).sum(1).tolist() == [0, 50]
        assert np.all(same(launcher, "multinomial", [2.5, pvals], (2, 50, 26)) == -1)

    @pytest.mark.parametrize("dtype", ["float64", "float16"])
    def test_long_dirichlet_rows(self, launcher, dtype):
        for length in 64, 129, 17_000:
            alpha = np.resize([0.0, 0.3, 1.0, 2.5, 1e3], (4, length))
            alpha[1], alpha[2, -1], alpha[3] = 1e-4, -1, 0
            got = same(launcher, "dirichlet", [alpha], alpha.shape, dtype=dtype, first=length)
            np.testing.assert_allclose(got.sum(1, float), [1, 1, np.nan, 0], atol=0.01)
