"""Checks of arrays of keys and of regions with arrays, for any library.

Each expected value comes from draws with one key and no region, which other tests pin.
"""

import numpy as np
import pytest

import aapi_random as ar
from aapi_random import stats

KEY = ar.key(23)
IDS = [[5, 0, 2**31 - 1], [77, 5, 123456]]
LONG_IDS = [0, 2**32, 2**48 - 1, 2**48, 2**48 + 5, 2**63 - 1]
_WEIGHTS = [0.1, 0.0, 0.6, 0.3]

# One of each way in which a draw reads the stream. Each takes a key, a size and options.
DRAWS = {
    "normal": lambda key, size, **more: ar.normal(key, 1.0, 2.0, size, **more),
    "gamma": lambda key, size, **more: ar.gamma(key, 0.7, size=size, **more),
    "integers": lambda key, size, **more: ar.integers(key, 2**30 + 1, size=size, **more),
    "categorical": lambda key, size, **more: ar.categorical(key, _WEIGHTS, size=size, **more),
    "dirichlet": lambda key, size, **more: ar.dirichlet(key, [0.5, 2.0, 3.0], size, **more),
    "multinomial": lambda key, size, **more: ar.multinomial(key, 9, _WEIGHTS, size, **more),
}
LAWS = {
    "staged": lambda: stats.HalfNormal(2.0),
    "two keys": lambda: stats.BetaBinomial(9, 2.0, 3.0),
    "inverted counts": lambda: stats.Truncated(stats.Poisson(3.0), 1, 6),
    "mixture": lambda: stats.Mixture([stats.Normal(0.0, 1.0), stats.Gamma(2.0)], [0.3, 0.7]),
    "independent": lambda: stats.Independent(stats.Normal([0.0, 1.0], 1.0), 1),
    "vectors": lambda: stats.MultivariateT(4.0, [0.0, 1.0], [[2.0, 0.5], [0.5, 1.0]]),
    "matrices": lambda: stats.Wishart(4.0, [[2.0, 0.5], [0.5, 1.0]]),
}
ALL_DRAWS = DRAWS | {
    name: lambda key, size, law=law, **more: law().sample(key, size, **more)
    for name, law in LAWS.items()
}

WHOLE = (5, 4, 6)
REGIONS = [
    np.s_[[4, 0, -1, 0],],
    np.s_[1:4, [[3], [-4]], ::-2],
    np.s_[[[4], [1]], :, [5, 0, -2]],
    np.s_[2, ..., [5, 1]],
]


def assert_same(got, expected):
    """A matrix product or a generic path may round a batch in another way than one draw."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    tolerance = 64 * np.finfo(got.dtype).eps if got.dtype.kind == "f" else 0
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


class IdentityChecks:
    """A subclass gives ``array`` and ``to_numpy``, and may run each call under a transform."""

    draws = tuple(ALL_DRAWS)
    regions = REGIONS
    has_int64 = True

    def eagerly(self, function, *arrays):
        return self.to_numpy(function(*map(self.array, arrays)))

    run = eagerly

    def pytest_generate_tests(self, metafunc):
        if "draw" in metafunc.fixturenames:
            metafunc.parametrize("draw", [ALL_DRAWS[name] for name in self.draws], ids=self.draws)

    def test_fold_in_gives_each_id_its_own_key(self):
        got = self.run(lambda ids: ar.fold_in(KEY, ids), np.array(IDS, np.int32))
        assert_same(got, [[ar.fold_in(KEY, i) for i in row] for row in IDS])

    def test_fold_in_takes_long_ids(self):
        if not self.has_int64:
            pytest.skip("the library has no 64-bit integers")
        for ids in np.array(LONG_IDS), np.array([*LONG_IDS, 2**63, 2**64 - 1], np.uint64):
            got = self.run(lambda ids: ar.fold_in(KEY, ids), ids)
            assert_same(got, [ar.fold_in(KEY, i) for i in ids.tolist()])

    def test_keys_derive_keys(self):
        keys, ids = ar.split(KEY, 2), np.array(IDS, np.int32)
        assert_same(self.run(lambda x: ar.split(x, 3), keys), [ar.split(k, 3) for k in keys])
        expected = [[ar.fold_in(k, i) for i in row] for k, row in zip(keys, IDS, strict=True)]
        assert_same(self.run(ar.fold_in, keys, ids), expected)

    def test_each_key_draws_what_it_draws_alone(self, draw):
        keys = ar.fold_in(KEY, IDS)
        got = self.run(lambda keys: draw(keys, (2, 3, 5)), keys)
        alone = [[self.eagerly(lambda key: draw(key, 5), k) for k in row] for row in keys]
        assert_same(got, alone)

    def test_a_region_indexes_the_whole_draw(self, draw):
        whole = self.eagerly(lambda key: draw(key, WHOLE), KEY)
        for region in self.regions:

            def part(key, *arrays, region=region):
                rest = iter(arrays)
                items = tuple(next(rest) if isinstance(x, list) else x for x in region)
                return draw(key, WHOLE, region=items)

            arrays = [np.array(x, np.int32) for x in region if isinstance(x, list)]
            # An ellipsis stands for axes of the size, and never for those of one draw.
            expected = whole[tuple(slice(None) if x is ... else x for x in region)]
            assert_same(self.run(part, KEY, *arrays), expected)

    def test_indices_reach_past_32_bits(self):
        rows, columns = np.array([999_999, 0, -3], np.int32), np.array([7, -1, 5], np.int32)
        size = (10**6, 10**8)
        got = self.run(
            lambda *x: ar.integers(x[0], 2**30, size=size, region=x[1:], dtype="int32"),
            KEY,
            rows,
            columns,
        )
        places = (np.ravel_multi_index((rows, columns), size, mode="wrap")).tolist()
        each = [
            ar.integers(KEY, 2**30, size=10**14, region=slice(at, at + 1), dtype="int32")
            for at in places
        ]
        assert_same(got, np.concatenate(each))
