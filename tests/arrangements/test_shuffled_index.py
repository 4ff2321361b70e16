"""``shuffled_index`` follows its definition, and its orders are uniform."""

import math
import tracemalloc
from functools import partial

import array_api_strict as strict
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.samplers import KEY

import aapi_random as ar
from aapi_random._random.philox import philox

SIZES = [1, 2, 5, 16, 17, 63, 64, 65, 1000, 2**20, 2**20 + 1, 2**31, 2**32 + 1, 2**48 + 7]
SIZES += [2**62, 2**62 + 1, 2**63 - 1, 2**63]
KEYS = ar.split(KEY, 100_000)
ALARM_RATE = 1e-7


def defined(start, step, index, n, pairs=None, add=np.add):
    """The definition in docs/stream.md. The last two arguments make faulty versions of it."""
    bits = max(2, ((n - 1).bit_length() - 1) // 2)
    columns, rows = 2**bits, max(4, -(-n // 2**bits))

    def hashed(x, key):
        for word, factor in (key % 2**32, 0xD2511F53), (key >> 32, 0xCD9E8D57):
            product = (x ^ word) * factor
            x = product >> 32 ^ product % 2**32
        return x

    start, step, cell = map(np.array, np.broadcast_arrays(start, step, np.array(index, "uint64")))
    walks = np.ones(cell.shape, bool)
    while walks.any():
        (row, column), first, each = np.divmod(cell[walks], columns), start[walks], step[walks]
        for i in range(pairs or max(4, math.ceil(40 / bits))):
            row = add(row, hashed(column, first + 2 * i * each) * rows >> 32) % rows
            column = add(column, hashed(row, first + (2 * i + 1) * each)) % columns
        cell[walks] = row * columns + column
        walks = cell >= n
    return cell.astype("int64")


def places(n):
    return sorted({*range(min(n, 40)), *range(0, n, n // 40 + 1), n - 1})


def expected(key, index, n):
    key = key.tolist()
    words = philox(((n - 1) % 2**32, (n - 1) % 2**48 >> 32, *key[2:]), key[:2])
    return defined(*np.array(words, "<i4").view("<u8"), index, n)


@pytest.mark.parametrize("n", SIZES)
def test_it_follows_its_definition(backend, n):
    index = places(n)
    np.testing.assert_array_equal(
        ar.shuffled_index(KEY, index, n), expected(KEY, index, n), strict=True
    )


@pytest.mark.parametrize("n", [n for n in SIZES if n <= 2**31])
def test_a_device_without_64_bit_types_gives_the_same(n):
    found = ar.shuffled_index(KEY, places(n), n, xp=strict, device=strict.Device("no_x64"))
    assert found.dtype == strict.int32
    assert list(map(int, found)) == expected(KEY, places(n), n).tolist()


def test_such_a_device_refuses_or_marks_what_would_wrap():
    call = partial(ar.shuffled_index, KEY, xp=strict, device=strict.Device("no_x64"))
    with pytest.raises(ValueError, match=r"n must be .* to 2147483648, since the result is int32"):
        call(0, 2**31 + 1)
    assert list(map(int, call([2**32 + 1, 1], 5, validate=False))) == [-1, call([1], 5)[0]]
    assert list(map(int, call(1, [2**32 + 5, -(2**31)], validate=False))) == [-1, -1]
    assert int(call(1, 2**32 + 5, validate=False)) == -1


def test_each_item_has_one_place():
    for n in *range(1, 300), 4095, 4097, 2**18 + 1:
        assert (np.sort(ar.shuffled_index(KEYS[n % 1000], range(n), n)) == np.arange(n)).all()


def test_each_element_may_have_its_own_n(backend):
    n = np.resize(np.array(SIZES, "uint64"), 1500)
    alone = [ar.shuffled_index(KEY, size // 2, size) for size in SIZES]
    np.testing.assert_array_equal(ar.shuffled_index(KEY, n // 2, n), np.resize(alone, 1500))


def test_each_key_may_have_its_own_n(backend):
    found = ar.shuffled_index(KEYS[:3], [range(4)], [[4], [65], [2**40]])
    alone = [expected(key, range(4), n) for key, n in zip(KEYS, [4, 65, 2**40], strict=False)]
    np.testing.assert_array_equal(found, alone)


def test_the_forms_of_index():
    order = ar.shuffled_index(KEY, np.arange(100), 100)
    index = np.arange(90, 5, -7)
    forms = [index.tolist(), range(90, 5, -7), index.astype(">i2"), index.astype("uint64")]
    for form in *forms, pd.Series(index), np.repeat(index, 2)[::2], index.astype(float):
        np.testing.assert_array_equal(ar.shuffled_index(KEY, form, np.int8(100)), order[index])
    for one in 7, np.uint8(7), np.array(7):
        assert repr(ar.shuffled_index(KEY, one, 100)) == repr(int(order[7]))
    for nothing in [], range(0):
        np.testing.assert_array_equal(ar.shuffled_index(KEY, nothing, 100), order[:0], strict=True)
    last = range(2**63 - 3, 2**63)
    assert (ar.shuffled_index(KEY, last, 2**63) == expected(KEY, list(last), 2**63)).all()


BAD_INDICES = [(-1, 5), (5, 5), ([0, 5], 5), (range(6), 5), (1.5, 5), (np.nan, 5), (2**64 + 1, 5)]
BAD_INDICES += [(2**63, 2**63), (2**62 + 1, 2**62 + 1), ([3, 3], [4, 3]), (np.arange(200), 199)]
BAD_SIZES = [(0, n) for n in (0, -1, 2.5, 2**63 + 1, 2**64 + 5, -(2**63), [1, -(2**63)], [np.inf])]


@pytest.mark.parametrize(("index", "n"), BAD_INDICES + BAD_SIZES)
def test_a_bad_argument_raises_or_is_marked(backend, index, n):
    for _ in range(2):  # The second call is replayed.
        with pytest.raises(ValueError, match="^index must" if np.any(index) else "^n must"):
            ar.shuffled_index(KEY, index, n)
        *good, bad = np.ravel(ar.shuffled_index(KEY, index, n, validate=False))
        assert bad == -1
        assert min(good, default=0) >= 0


def test_a_generator_is_refused():
    with pytest.raises(TypeError, match="each call another order"):
        ar.shuffled_index(ar.Generator(0), 1, 5)


def test_it_needs_no_memory_for_n():
    ar.shuffled_index(KEY, [1, 2], 5)
    tracemalloc.start()
    ar.shuffled_index(KEY, [1, 2], 10**9)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**5


def by_kernel(index, n, count):
    """A row for each of many keys."""
    return ar.shuffled_index(KEYS[:count], [index], n)


def by_definition(index, n, count, **fault):
    return defined(*np.hsplit(KEYS[:count].view("uint64"), 2), index, n, **fault)


def fit(labels, cells):
    """The p-value of a chi-square test that so many different labels are equally likely."""
    counts = np.unique(labels, return_counts=True)[1]
    return stats.chisquare(np.pad(counts, (0, cells - len(counts)))).pvalue


def all_orders(draw, n):
    return fit(draw(range(n), n, 100_000) @ n ** np.arange(n), math.factorial(n))


def positions(draw, n):
    """Each item goes everywhere, and no key favours the places that it gives to other items."""
    orders = draw(range(n), n, 10_000)
    fixed = np.count_nonzero(orders == np.arange(n), axis=1)
    shares = stats.poisson.pmf(range(4), 1)
    counts = np.bincount(np.minimum(fixed, 4), minlength=5)
    of_fixed = stats.chisquare(counts, len(fixed) * np.append(shares, 1 - shares.sum())).pvalue
    return min(of_fixed, n * min(fit(column, n) for column in orders.T))


def pairs(draw, n):
    """Items that start in one row or one column of the table end up unrelated."""
    first, *others = draw([0, 1, 4], n, 100_000).T
    return min(fit(first * n + other, n * (n - 1)) for other in others)


def far_pairs(draw, n):
    """The same for many items, by whether their distance survives, and by their digits."""
    distances = [1, 2 ** (((n - 1).bit_length() - 1) // 2)]
    first, *others = draw([0, *distances], n, 100_000).T
    found = []
    for distance, other in zip(distances, others, strict=True):
        found += [stats.binom.sf(np.sum(other - first == distance) - 1, len(first), 1 / n)]
        found += [fit(first % 16 * 16 + other % 16, 256)]
        found += [fit(first // -(-n // 16) * 16 + other // -(-n // 16), 256)]
    return min(found)


def parity(draw, n):
    orders = draw(range(n), n, 2000)
    return fit(sum(np.sum(orders[:, :i] > orders[:, i, None], axis=1) for i in range(n)) % 2, 2)


UNIFORM = {
    all_orders: [2, 3, 4, 5, 6],
    positions: [16, 17, 100],
    pairs: [7, 16, 17, 33, 65],
    far_pairs: [10**6, 2**20 + 1, 2**40 + 1, 2**63],
    parity: [8, 16, 17, 64, 256],
}


@pytest.mark.parametrize(("test", "n"), [(test, n) for test, own in UNIFORM.items() for n in own])
def test_orders_are_uniform(test, n):
    assert test(by_kernel, n) > ALARM_RATE


@pytest.mark.parametrize(
    ("test", "n", "fault"),
    [
        (all_orders, 6, {"pairs": 3}),
        (positions, 16, {"pairs": 2}),
        (pairs, 16, {"pairs": 3}),
        (far_pairs, 10**6, {"pairs": 1}),
        (parity, 64, {"add": np.bitwise_xor}),
    ],
)
def test_those_tests_find_too_few_rounds_and_even_orders(test, n, fault):
    assert test(partial(by_definition, **fault), n) < ALARM_RATE
