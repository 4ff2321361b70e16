"""The counter layout of docs/stream.md, and the derivation of keys."""

import numpy as np
import pytest
from support.samplers import KEY

import aapi_random as ar
from aapi_random._random.philox import philox


def block(key, index, sub_draw, attempt=0):
    key = [int(word) for word in key]
    counter = index % 2**32, index >> 32 | attempt << 16 | sub_draw << 24, key[2], key[3]
    return [word % 2**32 for word in philox(counter, key[:2])]


@pytest.mark.parametrize("first", [0, 5, 2**34 - 50, 2**48 - 100])
def test_packed_words_follow_the_layout(backend, first):
    region = slice(first, first + 100)
    positions = range(first, first + 100)
    narrow = [block(KEY, i // 4, 0)[i % 4] for i in positions]
    assert ar.integers(KEY, 2**32, size=2**48, region=region).tolist() == narrow
    singles = ar.random(KEY, 2**48, "float32", region=region)
    assert singles.tolist() == [(word >> 8) / 2**24 for word in narrow]
    pairs = [block(KEY, i // 2, 0)[2 * (i % 2) :] for i in positions]
    doubles = [((pair[0] | pair[1] << 32) >> 11) / 2**53 for pair in pairs]
    assert ar.random(KEY, 2**48, region=region).tolist() == doubles


def test_a_retry_takes_its_own_block(backend):
    count, retried = 3 * 2**30, 0
    for i, value in enumerate(ar.integers(KEY, count, size=200).tolist()):
        word, attempt = block(KEY, i // 4, 0)[i % 4], 0
        while word * count % 2**32 < 2**32 % count:
            word, attempt = block(KEY, i, 1, attempt)[0], attempt + 1
        retried += attempt > 1
        assert value == word * count >> 32
    assert retried > 0


@pytest.mark.parametrize("seed", [0, 2**200, [1, 2, 3], np.int16(7), np.arange(3)])
def test_key_is_the_seed_sequences_state(seed):
    expected = np.random.SeedSequence(seed).generate_state(4)
    np.testing.assert_array_equal(ar.key(seed), expected, strict=True)
    np.testing.assert_array_equal(ar.key(np.random.SeedSequence(seed)), expected, strict=True)


@pytest.mark.parametrize("n", [0, 3, 40])
def test_derived_keys_have_counters_of_their_own(n):
    assert ar.split(KEY, n).shape == (n, 4)
    assert ar.split(KEY, n).tolist() == [block(KEY, i, 255) for i in range(n)]
    assert ar.fold_in(KEY, n).tolist() == block(KEY, n, 254)
    children = ar.Generator(2026).spawn(n)
    assert [child.state["key"] for child in children] == [block(KEY, i, 253) for i in range(n)]


def test_fold_in_takes_integers_of_any_size():
    assert ar.fold_in(KEY, 5 * 2**48 + 7).tolist() == block(block(KEY, 7, 251), 5, 254)


def test_call_n_adds_n_to_the_stream_word():
    rng = ar.Generator(0)
    rng.state = rng.state | {"key": [1, 2, 2**32 - 1, 2**32 - 1]}
    for words in ([1, 2, 2**32 - 1, 2**32 - 1], [1, 2, 0, 0], [1, 2, 1, 0]):
        np.testing.assert_array_equal(rng.gamma(2.0, size=5), ar.gamma(words, 2.0, size=5))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ar.normal(42), TypeError, "key must be an array"),
        (lambda: ar.normal(KEY[:2]), ValueError, "4 uint32 words"),
        (lambda: ar.normal(np.ones(4)), ValueError, "4 uint32 words"),
        (lambda: ar.normal([1, 2, 3, 2**40]), ValueError, "4 uint32 words"),
        (lambda: ar.split(KEY, -1), ValueError, "n must be"),
        (lambda: ar.fold_in(KEY, -1), ValueError, "negative"),
        (lambda: ar.fold_in(KEY, 1.5), TypeError, "integer"),
        (lambda: ar.key(-1), ValueError, "seed"),
        (lambda: ar.key(1.5), TypeError, "seed"),
    ],
)
def test_bad_keys(call, error, message):
    with pytest.raises(error, match=message):
        call()
