"""The CPU's kernels for whole rows, against their definitions in docs/stream.md."""

import numpy as np
import pytest
from support.draw_launches import KEYS, ON_CPU

from aapi_random.plugin import Operand

KEY = tuple(KEYS[0].tolist())
draw = ON_CPU.draw


def philox(key, index, sub_draw):
    k0, k1, c2, c3 = key
    c0, c1 = index % 2**32, index >> 32 | sub_draw << 24
    for _ in range(10):
        (high0, low0), (high2, low2) = (
            divmod(c0 * 0xD2511F53, 2**32),
            divmod(c2 * 0xCD9E8D57, 2**32),
        )
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return c0, c1, c2, c3


def pair_sums(weights):
    levels = []
    while weights.shape[-1] > 1:
        levels.append(np.pad(weights, [(0, 0), (0, weights.shape[-1] % 2)]))
        weights = levels[-1][:, 0::2] + levels[-1][:, 1::2]
    return levels, weights[:, 0]


def split_down(totals, weights, to_left):
    counts = totals[:, None]
    for depth, level in enumerate(pair_sums(weights)[0][::-1]):
        counts = counts[:, : level.shape[1] // 2]
        left = to_left(philox(KEY, depth, 250), counts, level[:, 0::2], level[:, 1::2])
        counts = np.stack([left, counts - left], axis=-1).reshape(len(totals), -1)
    return counts[:, : weights.shape[1]]


def by_binomials(n, pvals):
    def to_left(key, counts, left, right):
        rarer = np.minimum(left, right) / np.where(left + right > 0, left + right, 1)
        drawn = draw("binomial", key, [counts, rarer], counts.shape)
        return np.where(left <= right, drawn, counts - drawn)

    weights = pvals.astype(float)
    weights[:, -1] = 0
    weights[:, -1] = np.maximum(1 - pair_sums(weights)[1], 0)
    return split_down(n, weights, to_left)


def by_hypergeometrics(colors, nsample):
    def to_left(key, counts, left, right):
        return draw("hypergeometric", key, [left, right, counts], counts.shape)

    return split_down(nsample, colors, to_left)


@pytest.mark.parametrize("length", [1, 2, 3, 10, 700, 1024, 1025, 2048, 2049, 9001])
@pytest.mark.parametrize("shared", ["neither", "totals", "weights", "both"])
def test_splits_are_a_tree_of_draws(length, shared):
    rng, rows = np.random.default_rng(length), 3 + 20_000 // length
    colors = rng.integers(50, 900, (1 if shared in ("weights", "both") else rows, length))
    totals = rng.integers(50 * length, size=1 if shared in ("totals", "both") else rows)
    pvals, shape = colors / colors.sum(-1, keepdims=True), (rows, length)
    np.testing.assert_array_equal(
        draw("multinomial", KEY, [totals, pvals], shape),
        by_binomials(np.broadcast_to(totals, rows), np.broadcast_to(pvals, shape)),
    )
    np.testing.assert_array_equal(
        draw("multivariate_hypergeometric", KEY, [colors, totals], shape),
        by_hypergeometrics(np.broadcast_to(colors, shape), np.broadcast_to(totals, rows)),
    )


ROWS = {
    "permutation": ([], 7),
    "multinomial": ([900, np.full(7, 1 / 7)], 7),
    "multivariate_hypergeometric": ([np.arange(7) * 20, 200], 7),
    "derived_keys": ([254, 11], 4),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_region_of_rows_into_a_strided_out(name):
    parameters, length = ROWS[name]
    whole = draw(name, KEY, parameters, (20, 30, length))
    for rows, columns in np.s_[17:2:-3, 4:29], np.s_[3:9, 1::4], np.s_[5:6, 7:8]:
        expected = whole[rows, columns]
        around = np.full((2 * length, *expected.shape[1::-1]), 77, whole.dtype)
        strides = tuple(step // whole.itemsize for step in expected.strides)
        first = (rows.start * 30 + columns.start) * length
        draw(name, KEY, parameters, None, first=first, strides=strides, out=around[::-2].T)
        np.testing.assert_array_equal(around[::-2].T, expected)
        assert np.all(around[::2] == 77)


def test_totals_and_weights_broadcast_in_any_dtype():
    n, pvals = np.arange(6).reshape(6, 1) * 20, np.array([[0.25, 0.5, 0.25], [0, 0.125, 0.875]])
    flat = np.repeat(n, 2), np.tile(pvals, (6, 1))
    expected = by_binomials(*flat).reshape(6, 2, 3)
    for given, weights, dtype in ("i1", "f2", "uint8"), ("f4", "f4", "int16"), ("u8", "f8", "f4"):
        parameters = n.astype(given), np.asfortranarray(pvals, weights)
        np.testing.assert_array_equal(
            draw("multinomial", KEY, parameters, (6, 2, 3), dtype), expected
        )
    assert draw("multinomial", KEY, [7, np.array([False, True, False])], 3).tolist() == [0, 7, 0]


@pytest.mark.parametrize("length", [4, 3000])
def test_a_bad_row_is_all_minus_one_and_spares_the_others(length):
    n, pvals = np.full(8, 500.0), np.full((8, length), 1 / length)
    expected = draw("multinomial", KEY, [n, pvals], pvals.shape)
    n[1], n[2], pvals[3, 1], pvals[4, -1], pvals[5, -1], pvals[6, 0] = -1, 2.5, -0.1, np.nan, 2, 0.9
    expected[1:7] = -1
    np.testing.assert_array_equal(draw("multinomial", KEY, [n, pvals], pvals.shape), expected)

    nsample, colors = np.full(7, 20), np.full((7, length), 10)
    expected = draw("multivariate_hypergeometric", KEY, [colors, nsample], colors.shape)
    nsample[1], nsample[2], colors[3, -1], colors[4], colors[5] = -1, 10**6, -1, 2**60, 2**62
    expected[1:6] = -1
    got = draw("multivariate_hypergeometric", KEY, [colors, nsample], colors.shape)
    np.testing.assert_array_equal(got, expected)


def as_dtype(values, dtype):
    if dtype == "bfloat16":
        return Operand((np.float32(values).view(np.uint32) >> 16).astype(np.uint16), dtype)
    return np.array(values, dtype)


ROUNDINGS = {"float64": 2.0**-50, "float32": 2.0**-21, "float16": 2.0**-10, "bfloat16": 2.0**-7}


@pytest.mark.parametrize(("dtype", "rounding"), ROUNDINGS.items())
def test_the_last_category_takes_a_remainder_but_not_rounding(dtype, rounding):
    def last(weights):
        return draw("multinomial", KEY, [2**62, as_dtype(weights, dtype)], 3)[-1] / 2**62

    assert last([0.5, 0.5 - rounding, 0]) == 0
    assert last([0.5, 0.5 - 2 * rounding, 0]) == pytest.approx(2 * rounding, rel=0.15, abs=0)
    assert last([0.5, 0.5 - rounding, rounding / 2]) == pytest.approx(rounding / 2, rel=0.15, abs=0)
    assert last([0.25, 0.25, 0]) == pytest.approx(0.5)


def test_float32_weights_leave_nothing_to_an_empty_last_category():
    counts = draw("multinomial", KEY, [10**9, np.float32([0.04] * 25 + [0])], (100, 26))
    assert not counts[:, -1].any()
    assert np.all(counts.sum(-1) == 10**9)


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("float64", 2.0**-40, 2.0**-39),
        ("float32", 2.0**-20, 2.0**-19),
        ("float16", 2.0**-10, 2.0**-9),
        ("bfloat16", 2.0**-7, 2.0**-6),
    ],
)
def test_how_far_the_weights_may_pass_one(dtype, good, bad):
    pvals = as_dtype([[0.5, 0.5, good, 0], [0.5, 0.5, bad, 0]], dtype)
    assert draw("multinomial", KEY, [100, pvals], (2, 4)).sum(-1).tolist() == [100, -4]


@pytest.mark.parametrize("shape", [(1, 1), (900, 1), (700, 3), (2, 2500)])
def test_a_permutation_is_the_swaps_of_its_integers(shape):
    bounds = [0, np.arange(shape[1]), 1, -(2**63), 2**63 - 1]
    partners = draw("integers", KEY, bounds, shape).tolist()
    for got, row in zip(draw("permutation", KEY, [], shape).tolist(), partners, strict=True):
        order = list(range(shape[1]))
        for i, j in enumerate(row):
            order[i], order[j] = order[j], order[i]
        assert got == order


@pytest.mark.parametrize("rows", [1, 2, 257, 2100])
@pytest.mark.parametrize("index", [0, 2**32 - 1, 2**47 + 5])
def test_derived_keys_are_blocks(rows, index):
    got = draw("derived_keys", KEY, [254, index], (rows, 4), first=12)
    assert got.tolist() == [list(philox(KEY, index + 3 + row, 254)) for row in range(rows)]
