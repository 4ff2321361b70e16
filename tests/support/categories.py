"""Layouts that take each way through a categorical driver, and what a device must show on them."""

import numpy as np
import pytest

import aapi_random as ar

from .device_sampling import compare, served_by
from .samplers import KEY

# The weights' shape, and the size.
LAYOUTS = [
    ((1,), 5),
    ((5,), ()),
    ((5,), 140_000),
    ((1000,), 1000),
    ((1001, 7), None),
    ((300, 256), None),
    ((7, 301), (50, 7)),
    ((2, 1, 70_001), (2, 9)),
    ((4, 1, 2, 3), (3, 4, 500, 2)),
    ((2, 1025), (131_075, 2)),
]


def logits_of(shape):
    logits = 3 * np.random.default_rng(0).normal(size=shape)
    logits[..., 1::3] = -np.inf
    return logits


class CategoricalChecks:
    def test_each_layout_has_the_indices_of_the_cpu(self, on):
        for shape, size in LAYOUTS:
            logits = logits_of(shape)
            compare(on, "categorical", [np.exp(logits)], size=size)
            with served_by(on.name):
                got = on.get(ar.categorical(KEY, logits=on.put(logits), size=size))
            np.testing.assert_array_equal(got, ar.categorical(KEY, logits=logits, size=size))

    def test_views_regions_and_bad_rows(self, on):
        weights = np.exp(logits_of((6, 200))).astype("float16")
        weights[1], weights[2, 199], weights[3, 5] = 0, np.nan, -1
        options = {"size": (2**30, 6), "region": slice(5, 900, 7), "validate": False}
        got = compare(
            on, "categorical", [weights], lambda x: x[::-1, ::-1], dtype="int16", **options
        )
        assert (got == -1).mean(axis=0).tolist() == [0, 0, 1, 1, 1, 0]
        with pytest.raises(ValueError, match=r"above 0 in each row, got none at \[1\]"):
            ar.categorical(KEY, on.put(weights[:2]))

    def test_bernoulli_logits(self, on):
        logits = np.r_[np.linspace(-9, 9, 2001), -np.inf, np.inf]
        with served_by(on.name):
            got = on.get(ar.bernoulli(KEY, logits=on.put(logits)))
        np.testing.assert_array_equal(got, ar.bernoulli(KEY, logits=logits))

    def test_log_probabilities_by_logits(self, on):
        logits, x = logits_of((6, 40)), np.array([[0.0], [1], [39], [40], [np.nan]])
        logits[2, 5], logits[3, 0] = np.nan, 900
        for kind, given in (
            (ar.stats.Categorical, logits),
            (ar.stats.Bernoulli, logits[:, 0].copy()),
        ):
            with served_by(on.name):
                got = on.get(kind(logits=on.put(given), validate=False).logpmf(on.put(x)))
            np.testing.assert_allclose(got, kind(logits=given, validate=False).logpmf(x), 1e-15)
