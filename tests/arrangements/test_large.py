"""Large picks and orders, which are made in pieces or in place."""

import array
import hashlib
import tracemalloc

import numpy as np
import pytest
from support.samplers import KEY, shuffled

import aapi_random as ar

N = 300_000
BYTES = (np.arange(N) % 251).astype("u1")
WEIGHTS = np.arange(N) % 7 / (np.arange(N) % 7).sum()
FIVE = [0.125, 0, 0.5, 0.25, 0.125]

# Digests of what release 0.1.0 gives, which drew each of these at once.
PINNED = {
    "cb1b2d2cece7": lambda key: ar.choice(key, BYTES, N),
    "dd4c69d2c333": lambda key: ar.choice(key, BYTES[:5], (3, N), p=FIVE),
    "174fb4d3165f": lambda key: ar.choice(key, BYTES, 2 * N, p=WEIGHTS),
    "1b34e2b2a048": lambda key: ar.choice(key, N, N, p=WEIGHTS),
    "9c6d43b48d4f": lambda key: ar.choice(key, N, N // 2, False),
    "621deabce43a": lambda key: ar.choice(key, N, N // 4, False),
    "7940f5e324f9": lambda key: ar.choice(key, 2**45, N, False),
    "40c632692ab4": lambda key: ar.choice(key, N, 10, False, WEIGHTS),
    "65b9f9d7d4d9": lambda key: ar.choice(key, N, N // 3, False, WEIGHTS),
    "7697933eef17": lambda key: ar.choice(key, N, N // 7 * 6, False, WEIGHTS),
    "b1166c63965d": lambda key: ar.permutation(key, BYTES),
    "6031f5b79852": lambda key: shuffled(key, list(range(N))),
    "a69e9601ac41": lambda key: ar.permuted(key, BYTES.reshape(500, -1), axis=0),
}


@pytest.mark.parametrize("digest", PINNED)
def test_the_values_of_the_release_with_one_count_for_the_call(digest):
    rng = ar.Generator(1)
    for key in ar.key(1), rng:
        values = np.asarray(PINNED[digest](key))
        assert hashlib.sha256(values.tobytes()).hexdigest().startswith(digest)
    assert rng.state["calls"] == 1


def test_repeats_are_dropped_in_a_range_too_large_to_pack():
    draws = ar.integers(KEY, 2**41, size=5 * 10**6 + 100)
    _, first = np.unique(draws, return_index=True)
    assert len(first) < len(draws)
    picks = ar.choice(KEY, 2**41, 5 * 10**6, False)
    assert np.array_equal(picks, draws[np.sort(first)[: len(picks)]])


@pytest.mark.parametrize(("picks", "replace"), [(N, True), (N // 2, False), (N // 4, False)])
@pytest.mark.parametrize("masked", [False, True])
def test_narrow_items_follow_their_indices(picks, replace, masked):
    items = np.stack([BYTES, ~BYTES])
    items = np.ma.masked_greater(items, 200) if masked else items
    expected = items[:, ar.choice(KEY, N, picks, replace)]
    assert ar.choice(KEY, items, picks, replace, axis=1).tolist() == expected.tolist()


DTYPES = ["?", "i1", ">i2", "f4", ">f8", "c16", "g", "S3", "U2", "M8[s]", "i1,>f8", "O", "T"]
LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[::-1, ::2, ::-1],
    "rolled axes": lambda x: x.transpose(1, 2, 0),
}


def items_of(dtype, shape):
    values = np.arange(np.prod(shape)).reshape(shape) % 97
    return (values % 2 if dtype == "?" else values).astype(dtype)


def line_by_line(x, axis):
    """By the order of indices, which the generic path gets from sorting."""
    if axis is None:
        return x.reshape(-1)[ar.permutation(KEY, x.size)].reshape(x.shape)
    lines = np.moveaxis(x, axis, -1)
    steps = np.broadcast_to(np.arange(lines.shape[-1]), lines.shape)
    order = ar.permuted(KEY, steps.astype(object), axis=-1).astype(int)
    return np.moveaxis(np.take_along_axis(lines, order, -1), -1, axis)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_swaps_equal_orders(dtype, layout):
    def fresh():
        return LAYOUTS[layout](items_of(dtype, (47, 3, 500)))

    x = fresh()
    for axis in 0, 1, -1:
        expected = x.take(ar.permutation(KEY, x.shape[axis]), axis)
        assert np.array_equal(shuffled(KEY, fresh(), axis), expected)
    for axis in 0, 1, -1, None:
        expected, same = line_by_line(x, axis), fresh()
        np.testing.assert_array_equal(ar.permuted(KEY, x, axis=axis), expected, strict=True)
        assert ar.permuted(KEY, same, axis=axis, out=same) is same
        assert np.array_equal(same, expected)
    assert np.array_equal(x, fresh())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "axis"), [((70_000,), 0), ((70_000, 3), 0), ((2, 70_000), 1)])
def test_a_permutation_of_narrow_slices(dtype, shape, axis):
    x = items_of(dtype, shape)[::-1]
    expected = x.take(ar.permutation(KEY, 70_000), axis)
    np.testing.assert_array_equal(ar.permutation(KEY, x, axis), expected, strict=True)


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("overlap", [lambda m: m[1:], lambda m: m[:-1].T, lambda m: m[:0:-1]])
def test_out_may_overlap_the_items(overlap, axis):
    memory = np.arange(301 * 300).reshape(301, 300)
    expected = line_by_line(memory[:-1].copy(), axis)
    out = ar.permuted(KEY, memory[:-1], axis=axis, out=overlap(memory))
    assert np.array_equal(out, expected)


def test_out_may_be_wider_or_unaligned():
    x = BYTES.reshape(500, -1)
    out = np.zeros(8 * N + 1, "u1")[1:].view(">f8").reshape(x.shape)
    assert np.array_equal(ar.permuted(KEY, x, axis=1, out=out), line_by_line(x, 1))


def test_the_fields_that_a_view_leaves_out_stay():
    table = np.arange(N).astype([("a", "i4"), ("b", "i4"), ("c", "i4")])
    ar.shuffle(KEY, table[["a", "c"]])
    assert np.array_equal(table["c"], ar.permutation(KEY, N))
    assert np.array_equal(table["b"], np.arange(N))


def test_a_mask_moves_with_its_items():
    x = shuffled(KEY, np.ma.masked_greater(BYTES, 200))
    assert np.array_equal(x.data, ar.permutation(KEY, BYTES))
    assert np.array_equal(x.mask, x.data > 200)


def test_a_bad_key_leaves_out_alone():
    out = np.zeros(N, "u1")
    with pytest.raises(ValueError, match="key"):
        ar.permuted(KEY[:3], BYTES, out=out)
    assert not out.any()


def test_a_long_sequence_is_shuffled_with_a_bounded_buffer():
    items = array.array("b", bytes(10**6))
    tracemalloc.start()
    ar.shuffle(KEY, items)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 2**20
