"""Sobol's points, against SciPy's net and a scrambling with a random bit for each node."""

import array_api_strict as strict
import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc
from support.samplers import KEY

import aapi_random as ar
from aapi_random._random.philox import philox
from aapi_random._sequences.sobol import _directions


def reversed_bits(x):
    return sum((x >> np.uint32(k) & 1) << np.uint32(31 - k) for k in range(32))


def scrambled(x, k0, k1, k2, k3):
    """The steps of docs/stream.md, on uint32 arrays. It gives y and the 20 bits of t."""

    def stir(x, c):
        return x ^ x * np.uint32(c)

    z = stir(stir(stir(x, 0xFB1918CA) * (k0 | 1) + k1, 0xDA8B387E), 0x07F51296)
    return stir(z * (k2 | 1) + k3, 0xDBB718EE), (z ^ z >> 16) * np.uint32(0x9E3779B9) >> 12


def net(n, d):
    """SciPy's unscrambled points, as words of 32 digits."""
    return (qmc.Sobol(d, scramble=False, bits=32).random(n) * 2**32).astype(np.uint32)


def test_every_direction_number_is_scipy_s():
    table = np.asarray(_directions(21201)).view(np.uint32).reshape(32, -1)[:, :21201]
    expected = qmc.Sobol(21201, scramble=False, bits=32)._sv
    np.testing.assert_array_equal(reversed_bits(table).T, expected)


@pytest.mark.parametrize(("n", "d"), [(4096, 1), (2048, 3), (512, 13), (256, 32), (8, 1500)])
def test_the_points_are_scipy_s_net_scrambled_as_the_manual_says(n, d):
    k0, k1, *stream = KEY.tolist()
    blocks = np.array([philox((j, 0, *stream), (k0, k1)) for j in range(d)], np.int32)
    y, t = scrambled(reversed_bits(net(n, d)), *blocks.view(np.uint32).T)
    digits = reversed_bits(y)
    np.testing.assert_array_equal(ar.sobol(KEY, (n, d)), (digits * 2.0**20 + t + 0.5) / 2**52)
    np.testing.assert_array_equal(ar.sobol(KEY, (n, d), dtype="f4"), ((digits >> 9) + 0.5) / 2**23)


@pytest.mark.parametrize(
    ("dtype", "m", "d"), [("float64", 16, 9), ("float32", 23, 1), ("float16", 11, 900)]
)
def test_each_interval_has_one_point_of_a_block(dtype, m, d):
    block = slice(5 * 2**m, 6 * 2**m)
    x = ar.sobol(KEY, (2**32, d), region=block, dtype=dtype).astype(float)
    assert 0 < x.min() < x.max() < 1
    assert all((np.bincount((column * 2**m).astype(int)) == 1).all() for column in x.T)


def test_boxes_hold_as_many_points_as_those_of_the_unscrambled_net():
    def counts(x, across):
        cells = (x * [across, 1024 // across]).astype(int)
        return np.sort(np.bincount(cells @ [1024 // across, 1], minlength=1024))

    ours, plain = ar.sobol(KEY, (1024, 200)), net(1024, 200) / 2**32
    for across in 2 ** np.arange(11):
        assert (counts(ours[:, :2], across) == 1).all()
        for pair in [1, 2], [3, 30], [101, 199]:
            assert (counts(ours[:, pair], across) == counts(plain[:, pair], across)).all()


def owen(rng, count, m, d):
    """Each node of the tree of digits flips a coin. Below digit m, each point is alone."""
    cells, result = (net(2**m, d) >> 32 - m).astype(int), 0
    for level in range(m):
        coins = rng.integers(2, size=(count, 2**level, d), dtype=np.int16)
        flips = coins[:, cells >> m - level, np.arange(d)]
        result = 2 * result + (cells >> m - level - 1 & 1).astype(np.int16) ^ flips
    return (result + rng.random(result.shape)) / 2**m


# Each has the integral 0. The first shows the heavy tails of a linear scrambling.
INTEGRANDS = [
    lambda x: x[..., 0] - 0.5,
    lambda x: np.exp(x.sum(-1)) - (np.e - 1) ** 3,
    lambda x: (x[..., 0] + x[..., 1] < 1) - 0.5,
    lambda x: ((x**2).sum(-1) < 1) - np.pi / 6,
]


@pytest.mark.parametrize("m", [2, 5, 8])
def test_errors_have_the_law_of_owen_s(m):
    count = 6000
    ours = ar.sobol(ar.split(KEY, count), (count, 2**m, 3))
    true = owen(np.random.default_rng(m), count, m, 3)
    for f in INTEGRANDS:
        errors, expected = f(ours).mean(1), f(true).mean(1)
        assert abs(errors.mean()) < 5 * expected.std() / count**0.5
        for power in 2, 4:
            spread = np.std(expected**power) * (2 / count) ** 0.5
            assert abs(np.mean(errors**power) - np.mean(expected**power)) < 5 * spread
        assert stats.ks_2samp(errors, expected).pvalue > 1e-6


def test_a_digit_flips_each_later_one_as_a_coin_would_and_no_earlier_one():
    """Under each key, digit j has a coin for each of 2**(j - 1) pairs, of which some are drawn."""
    rng, count, draws = np.random.default_rng(0), 400, 256
    keys = rng.integers(2**32, size=(4, count, 1), dtype=np.uint32)
    x = rng.integers(2**32, size=(count, draws), dtype=np.uint32)
    y = scrambled(x, *keys)[0]
    for i in range(32):
        changed = y ^ scrambled(x ^ np.uint32(1 << i), *keys)[0]
        assert (changed & np.uint32(2 ** (i + 1) - 1) == 1 << i).all()
        for j in range(i + 1, 32):
            bias = 2 * (changed >> j & 1).mean(1) - 1
            variance = 1 / draws + (1 - 1 / draws) / 2 ** (j - 1)
            assert abs(bias.mean()) < 5 * (variance / count) ** 0.5
            assert np.mean(bias**2) / variance < 1 + 6 * (2 / count) ** 0.5


def test_the_digits_past_the_32nd_are_uniform_and_unrelated():
    x = ar.sobol(KEY, (2**14, 2))
    low = x * 2**32 % 1
    assert stats.kstest(low.ravel(), "uniform").pvalue > 1e-6
    columns = np.column_stack([low[::2], low[1::2], x[::2], x[::2] * 2**12 % 1])
    assert np.abs(np.corrcoef(columns.T) - np.eye(8))[:4].max() < 5 / 2**6.5


def test_the_error_of_a_smooth_integral_falls_like_scipy_s():
    """The two scramblings have one variance, but SciPy's needs far more keys to show it."""

    def errors(sets):
        sums = np.cumsum([INTEGRANDS[1](x) for x in sets], axis=1)
        return np.sqrt(np.mean((sums[:, sizes - 1] / sizes) ** 2, axis=0))

    sizes = 2 ** np.arange(4, 11)
    ours = errors(ar.sobol(ar.split(KEY, 1000), (1000, 1024, 3)))
    theirs = errors(qmc.Sobol(3, rng=seed).random(1024) for seed in range(1000))
    assert np.all(np.abs(np.log(ours / theirs)) < np.log(1.5))
    assert np.polyfit(np.log(sizes), np.log(ours), 1)[0] < -1.25


def test_quantiles_of_the_points_serve_any_law():
    law, n = ar.stats.Gamma(2.5), 2**12
    x = law.ppf(ar.sobol(KEY, (n, 4)))
    assert max(stats.kstest(column, stats.gamma(2.5).cdf).statistic for column in x.T) <= 1 / n
    assert np.abs(x.mean(0) - 2.5).max() < 0.1 * (2.5 / n) ** 0.5


@pytest.mark.parametrize("size", [(70_001, 2), (5000, 31), (300, 600), (70, 2100)])
def test_regions_threads_and_layouts_change_nothing(set_threads, size):
    set_threads(1)
    whole = ar.sobol(KEY, size)
    set_threads(3)
    np.testing.assert_array_equal(ar.sobol(KEY, out=np.empty(size[::-1]).T), whole)
    np.testing.assert_array_equal(ar.sobol(KEY, like=whole[:33, :-1]), whole[:33, :-1])
    cuts = [np.s_[:], np.s_[1:], np.s_[1:2], np.s_[::-1], np.s_[1:25], np.s_[::7], np.s_[:0]]
    for region in ((a, b) for a in cuts for b in cuts):
        np.testing.assert_array_equal(ar.sobol(KEY, size, region=region), whole[region])


@pytest.mark.parametrize(
    ("device", "dtype"), [("device1", "float64"), ("no_float64", "float32"), ("no_x64", "float32")]
)
def test_the_generic_path_has_the_same_bits(device, dtype):
    far = {"size": (2**32, 21201), "region": np.s_[-40:, 21190:]}
    for options in {"size": (301, 7)}, {"size": (0, 3)}, {"size": (3, 0)}, far:
        with ar.use_backend("generic"):
            got = ar.sobol(KEY, dtype=dtype, xp=strict, device=strict.Device(device), **options)
        got = np.from_dlpack(got.to_device(strict.Device("CPU_DEVICE")))
        np.testing.assert_array_equal(got, ar.sobol(KEY, dtype=dtype, **options), strict=True)


@pytest.mark.parametrize("size", [(1, 1), (4, 3), (100, 7), (2, 1100)])
def test_each_key_of_an_array_has_its_own_points(backend, size):
    keys = ar.split(KEY, 6)
    expected = np.reshape([ar.sobol(key, size) for key in keys], (2, 3, *size))
    np.testing.assert_array_equal(ar.sobol(keys.reshape(2, 3, 4), like=expected), expected)
    with pytest.raises(ValueError, match="after the axes of the keys"):
        ar.sobol(keys, (6, 3))


def test_a_region_picks_points_and_dimensions_by_number(backend):
    whole, ids = ar.sobol(KEY, (900, 40)), np.random.default_rng(0).integers(-900, 900, 1500)
    for region in ids, np.s_[ids, 3:20], np.s_[:, [39, 0, 7]], np.s_[ids, ids % 40], np.s_[5], 899:
        np.testing.assert_array_equal(ar.sobol(KEY, (900, 40), region=region), whole[region])
    far = ar.sobol(KEY, (2**32, 40), region=[2**32 - 1, 2**31])
    np.testing.assert_array_equal(far, ar.sobol(KEY, (2**32, 40), region=np.s_[:: 1 - 2**31])[:2])


def test_each_call_of_a_generator_has_a_new_scrambling():
    rng = ar.Generator.from_key(KEY)
    with pytest.raises(ValueError, match="size must be"):
        rng.sobol(8)
    np.testing.assert_array_equal(rng.sobol([np.int8(8), 2]), ar.sobol(KEY, (8, 2)))
    np.testing.assert_array_equal(
        rng.sobol((8, 2)), ar.sobol(KEY + np.uint32([0, 0, 1, 0]), (8, 2))
    )


@pytest.mark.parametrize(
    ("size", "options", "error", "message"),
    [
        (None, {}, ValueError, r"size must be \(n, d\)"),
        ((3, 8, 2), {}, ValueError, r"split\(key, r\)"),
        ((2**32 + 1, 1), {"region": slice(1)}, ValueError, r"2\*\*32 points"),
        ((1, 21202), {}, ValueError, "21,201 dimensions"),
        ((4, 2.0), {}, TypeError, "size must be an integer"),
        ((4, 2), {"dtype": "int32"}, TypeError, "dtype must be one of"),
        ((4, 2), {"scramble": False}, TypeError, "unexpected keyword argument 'scramble'"),
    ],
)
def test_bad_arguments(size, options, error, message):
    with pytest.raises(error, match=message):
        ar.sobol(KEY, size, **options)
