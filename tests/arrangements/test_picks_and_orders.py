"""choice, permutations and the multivariate samplers: what statistics alone would not show."""

import array_api_strict as strict
import numpy as np
import pytest
from support.samplers import KEY

import aapi_random as ar


@pytest.mark.parametrize("shape", [(1, 1), (400, 2), (50, 7), (3, 30_000)])
def test_an_order_is_the_shuffle_of_fisher_and_yates(backend, shape):
    steps = np.broadcast_to(np.arange(shape[1]), shape)
    expected = steps.tolist()
    for row, partners in zip(expected, ar.integers(KEY, steps + 1).tolist(), strict=True):
        for i, j in enumerate(partners):
            row[i], row[j] = row[j], row[i]
    assert ar.permuted(KEY, steps, axis=1).tolist() == expected


CALLS = {
    "permutation": lambda rng: rng.permutation(300),
    "permuted": lambda rng: rng.permuted(np.arange(60).reshape(3, 4, 5), axis=1),
    "uniform": lambda rng: rng.choice([1.5, 2.5, 4.0], (2, 9)),
    "many distinct": lambda rng: rng.choice(50, 30, replace=False),
    "few distinct": lambda rng: rng.choice(400, 100, replace=False),
    "weighted": lambda rng: rng.choice(4, 50, p=[0.125, 0, 0.5, 0.375]),
    "weighted distinct": lambda rng: rng.choice(8, 5, False, [0.25, 0.125, 0.125, 0] * 2),
    "multinomial": lambda rng: rng.multinomial(500, [0.25, 0.125, 0.125, 0, 0.5], 6),
    "hypergeometric": lambda rng: rng.multivariate_hypergeometric([100, 0, 200, 5, 300], 250, 6),
}


@pytest.mark.parametrize("device", ["device1", "no_x64"])
@pytest.mark.parametrize("name", CALLS)
def test_other_namespaces_get_the_same_values(name, device, backend):
    if (backend, device) == ("generic", "no_x64"):
        device = "CPU_DEVICE"  # Its sorting functions fail there, asking for int64 themselves.
    values = CALLS[name](ar.Generator(1, xp=strict, device=strict.Device(device)))
    assert values.device == strict.Device(device)
    np.testing.assert_array_equal(np.from_dlpack(values), CALLS[name](ar.Generator(1)))


def test_a_few_picks_from_a_huge_range():
    picks = ar.choice(KEY, 2**63, 1000, replace=False)
    assert np.unique(picks).size == 1000
    assert picks.min() >= 0
    assert picks.max() > 2**62


def test_distinct_picks_are_the_first_different_draws():
    draws = ar.integers(KEY, 4000, size=3000).tolist()
    assert ar.choice(KEY, 4000, 1000, replace=False).tolist() == list(dict.fromkeys(draws))[:1000]


def test_a_weight_of_zero_is_never_picked_and_a_tiny_one_can_be():
    assert set(ar.choice(KEY, 4, 1000, p=[0, 0.5, 0.5, 0]).tolist()) == {1, 2}
    assert ar.choice(KEY, 3, 2, False, [0, 5e-324, 1]).tolist() == [2, 1]


@pytest.mark.parametrize(
    "items",
    [
        list("abcdefg"),
        bytearray(b"abcdefg"),
        np.array(list("abcdefg")),
        np.array([{}, 1, "x", None, 2.5, (), [3]], dtype=object),
        np.arange(28).reshape(7, 4)[::-1, ::2],
        np.ma.masked_greater(np.arange(7), 4),
    ],
    ids=lambda items: type(items).__name__,
)
def test_shuffle_in_place(items):
    def listed():
        return items.tolist() if isinstance(items, np.ndarray) else list(items)

    before = listed()
    ar.shuffle(KEY, items)
    assert listed() == [before[i] for i in ar.permutation(KEY, 7)] != before


def test_permuted_into_itself():
    x = np.arange(40).reshape(4, 10)
    expected = ar.permuted(KEY, x, axis=1)
    assert ar.permuted(KEY, x, axis=1, out=x) is x
    np.testing.assert_array_equal(x, expected)
    assert len({tuple(row % 10) for row in x}) == 4


def test_bytes_are_the_raw_stream():
    assert ar.bytes(KEY, 11) == ar.integers(KEY, 2**32, size=3, dtype="<u4").tobytes()[:11]


@pytest.mark.parametrize("length", [1, 2, 5, 8, 37])
def test_rows_of_counts_by_region(length):
    calls = [
        lambda **options: ar.multinomial(KEY, 900, np.full(length, 1 / length), **options),
        lambda **options: ar.multivariate_hypergeometric(KEY, [1000] * length, 900, **options),
    ]
    for call in calls:
        whole = call(size=(5, 6))
        assert (whole.sum(axis=-1) == 900).all()
        np.testing.assert_array_equal(call(size=(5, 6), region=np.s_[1:, ::2]), whole[1:, ::2])


def test_multinomial_keeps_a_tiny_category_beside_a_huge_one():
    counts = ar.multinomial(KEY, 10**18, [0.5, 2e-18, 0.5], 20_000)
    assert abs(counts[:, 1].mean() - 2) < 5 * np.sqrt(2 / 20_000)


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal_has_one_factor(method):
    normals = ar.standard_normal(KEY, (9, 2))
    for cov, factor in [
        ([[4, 2], [2, 10]], [[2, 0], [1, 3]]),
        ([[1e-20, 0], [0, 1e20]], [[1e-10, 0], [0, 1e10]]),
        ([[2, 2], [2, 2]], [[1, 1], [1, 1]]),
    ]:
        values = ar.multivariate_normal(KEY, [0, 7], cov, 9, method=method)
        np.testing.assert_allclose(values, normals @ np.transpose(factor) + [0, 7], rtol=1e-13)
