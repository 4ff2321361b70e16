"""Draws by identity in NumPy: arrays of keys, ids, and regions with arrays."""

import numpy as np
import pytest
from support.identity import ALL_DRAWS, DRAWS, IDS, KEY, LONG_IDS, IdentityChecks, assert_same
from support.samplers import BRANCHES, mixed_parameters, shuffled

import aapi_random as ar

KEYS = ar.split(KEY, 6)


class TestKernels(IdentityChecks):
    array = to_numpy = staticmethod(np.asarray)


class TestGenericPath(TestKernels):
    @pytest.fixture(autouse=True)
    def generic(self):
        with ar.use_backend("generic"):
            yield


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize("name", BRANCHES)
def test_every_sampler_and_branch_follows_its_own_key_and_index(name, backend):
    sampler, (_, columns) = getattr(ar, name), mixed_parameters(name, 12)
    keys, places = ar.split(KEY, 12), np.random.default_rng(1).permutation(12)
    with ar.use_backend(backend), ar.record_backends() as served:
        by_key = sampler(keys, *columns)
        by_index = sampler(KEY, *(x[places] for x in columns), size=12, region=places)
        assert [call.backend for call in served] == [backend] * 2
        alone = [
            sampler(key, *(x[i : i + 1] for x in columns), size=1) for i, key in enumerate(keys)
        ]
        np.testing.assert_array_equal(by_key, np.concatenate(alone))
        np.testing.assert_array_equal(by_index, sampler(KEY, *columns, size=12)[places])


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize("row", [1, 3, 8, 300, 2500])
def test_indices_cross_tiles_and_threads(name, row):
    size = (150_000 // row, row)
    index = np.random.default_rng(row).integers(-size[0], size[0], size[0])
    whole = DRAWS[name](KEY, size)
    np.testing.assert_array_equal(DRAWS[name](KEY, size, region=index), whole[index])
    index %= row
    got = DRAWS[name](KEY, size, region=(slice(3), index[:900]))
    np.testing.assert_array_equal(got, whole[:3, index[:900]])


def random_region(rng, shape):
    def item(length):
        kind = rng.integers(5)
        if kind < 2:
            ends = (rng.choice([None, *range(-7, 8)]) for _ in range(2))
            return slice(*ends, rng.choice([None, 1, 2, -1, -3]))
        index = rng.integers(-length, length, [(), (2,), (3, 1), (0, 1)][rng.integers(4)])
        forms = (
            index.tolist() if index.size else index,
            index,
            index.astype(np.int8),
            index.astype(">i4"),
        )
        return forms[rng.integers(4)]

    items = [item(length) for length in shape]
    start, end = sorted(rng.integers(len(shape) + 1, size=2))
    return tuple(items[:start] if rng.random() < 0.5 else [*items[:start], ..., *items[end:]])


def test_random_regions_index_as_numpy_does():
    rng, shape, compared = np.random.default_rng(0), (3, 5, 2, 6), 0
    whole = ar.random(KEY, shape)
    for _ in range(1500):
        region = random_region(rng, shape)
        try:
            expected = whole[region]
        except IndexError:  # The arrays do not broadcast.
            with pytest.raises(ValueError, match="do not broadcast"):
                ar.random(KEY, shape, region=region)
            continue
        # A key that is a list is left to the plan, which the native replay goes around.
        for key in KEY, KEY.tolist():
            np.testing.assert_array_equal(
                ar.random(key, shape, region=region), expected, strict=True
            )
        compared += 1
    assert compared > 1000


def test_parameters_and_like_belong_to_the_keys():
    rates = np.arange(1.0, 19).reshape(6, 3)
    assert_same(
        ar.poisson(KEYS, rates), [ar.poisson(*own) for own in zip(KEYS, rates, strict=True)]
    )
    assert_same(ar.poisson(KEYS, rates[0], (6, 3)), [ar.poisson(key, rates[0]) for key in KEYS])
    assert_same(ar.dirichlet(KEYS, rates[0]), [ar.dirichlet(key, rates[0]) for key in KEYS])
    images = np.zeros((6, 2, 5), np.float32)
    expected = [ar.normal(key, like=images[0]) for key in KEYS]
    assert_same(ar.normal(KEYS, like=images), expected)
    assert_same(ar.normal(KEYS, out=images), expected)


def test_keys_go_with_their_region():
    whole, steps = ar.normal(KEYS, size=(6, 9)), np.array([8, 0, 3, 3, 1, -1])
    assert_same(ar.normal(KEYS[2:5], size=(6, 9), region=np.s_[2:5, ::2]), whole[2:5, ::2])
    assert_same(ar.normal(KEYS, size=(6, 9), region=np.s_[:, 4]), whole[:, 4])
    assert_same(ar.normal(KEYS, size=(6, 9), region=np.s_[:, steps]), whole[:, steps])
    region = np.arange(6), steps
    assert_same(ar.normal(KEYS, size=(6, 9), region=region), whole[region])


@pytest.mark.parametrize("draw", ALL_DRAWS.values(), ids=ALL_DRAWS)
def test_no_keys_and_no_indices_draw_nothing(draw):
    assert draw(ar.fold_in(KEY, []), None).shape[0] == 0
    assert draw(KEY, 10**12, region=[]).shape[0] == 0


ITEMS = np.arange(24.0).reshape(2, 12)
ARRANGEMENTS = {
    "one pick": lambda key, batch: ar.choice(key, 100),
    "picks": lambda key, batch: ar.choice(key, ITEMS, (*batch, 2, 3), axis=1),
    "few distinct": lambda key, batch: ar.choice(key, 10**12, (*batch, 5), replace=False),
    "most distinct": lambda key, batch: ar.choice(key, ITEMS[0], (*batch, 9), replace=False),
    "weighted": lambda key, batch: ar.choice(key, 3, (*batch, 4), p=[0.2, 0.3, 0.5]),
    "weighted distinct": lambda key, batch: ar.choice(key, 3, (*batch, 2), False, [0.2, 0.3, 0.5]),
    "order": lambda key, batch: ar.permutation(key, 7),
    "reordered": lambda key, batch: ar.permutation(key, ITEMS, axis=1),
    "lines": lambda key, batch: ar.permuted(key, np.tile(ITEMS, (*batch, 1, 1)), axis=-1),
    "mixed": lambda key, batch: ar.permuted(key, np.tile(ITEMS, (*batch, 1, 1))),
    "shuffled": lambda key, batch: shuffled(key, np.tile(ITEMS.T, (*batch, 1, 1)), -2),
}


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize("arrange", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_each_key_arranges_what_it_arranges_alone(arrange, backend):
    keys = KEYS.reshape(2, 3, 4)
    with ar.use_backend(backend):
        got = arrange(keys, (2, 3))
    assert_same(got, [[arrange(key, ()) for key in row] for row in keys])


def test_ids_of_any_form_give_the_same_keys():
    import pandas as pd

    ids = np.array([3, 100, 7, 0])
    expected = [ar.fold_in(KEY, i) for i in ids.tolist()]
    forms = [ids.astype(dtype) for dtype in ("i1", "u1", "u2", ">i4", "u4", ">u8")]
    forms += [ids.tolist(), tuple(ids), np.repeat(ids, 2)[::2], pd.Series(ids), pd.Index(ids)]
    for form in [*forms, pd.array(ids, dtype="Int64")]:
        assert_same(ar.fold_in(KEY, form), expected)
        assert_same(ar.normal(KEY, size=101, region=(form,)), ar.normal(KEY, size=101)[ids])
    assert_same(ar.fold_in(KEY, range(3)), ar.fold_in(KEY, np.arange(3)))
    assert_same(ar.fold_in(KEY, [1, 2**64 - 1])[1], ar.fold_in(KEY, 2**64 - 1))


def test_keys_of_any_form_draw_the_same():
    forms = (
        KEYS.tolist(),
        list(KEYS),
        KEYS.astype(">u4"),
        KEYS.astype(np.int64),
        KEYS.view(np.int32),
    )
    for form in *forms, np.asfortranarray(KEYS), np.repeat(KEYS, 2, axis=0)[::2]:
        assert_same(ar.normal(form), [ar.normal(key) for key in KEYS])
        assert_same(ar.stats.Normal().sample(form), ar.normal(KEYS))


def test_many_ids_mix_short_and_long_ones():
    ids = np.random.default_rng(0).choice(np.array([*LONG_IDS, 2**64 - 1], np.uint64), (3, 700))
    alone = {
        (row, i): ar.fold_in(KEYS[row], i) for row in range(3) for i in set(ids.ravel().tolist())
    }
    expected = [[alone[row, i] for i in own] for row, own in enumerate(ids.tolist())]
    assert_same(ar.fold_in(KEYS[:3], ids), expected)


def test_keys_broadcast_with_ids():
    expected = [[ar.fold_in(key, i) for i in IDS[0]] for key in KEYS]
    assert_same(ar.fold_in(KEYS[:, None], IDS[0]), expected)
    assert_same(ar.fold_in(KEYS, [IDS[0]]), expected)
    assert_same(ar.fold_in(KEYS, 2**70), [ar.fold_in(key, 2**70) for key in KEYS])


@pytest.mark.parametrize("count", [1, 8])
def test_an_unchecked_negative_id_gets_a_key_of_its_own(count):
    ids = np.array([-1, -2, -(2**48), -(2**48) - 1, -(2**63), 2**48 - 1, 2**63 - 1, 0])
    keys = np.concatenate([ar.fold_in(KEY, own, validate=False) for own in ids.reshape(-1, count)])
    with ar.use_backend("generic"):
        assert_same(ar.fold_in(KEY, ids, validate=False), keys)
    unsigned = ar.fold_in(KEY, ids[:5].view(np.uint64))
    assert len(np.unique(np.concatenate([keys, unsigned]), axis=0)) == 13


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ar.fold_in(KEY, [3, -1]), ValueError, "i must be a non-negative integer, got -1"),
        (lambda: ar.fold_in(KEY, np.array([1.0, 2.0])), TypeError, "i must be integers"),
        (lambda: ar.fold_in(KEY, [True, False]), TypeError, "i must be integers"),
        (lambda: ar.fold_in(KEY, [1, 2**64 + 1]), ValueError, "i must fit 64 bits"),
        (lambda: ar.fold_in(KEY, "ab"), TypeError, "i must be"),
        (lambda: ar.fold_in(KEYS, [1, 2]), ValueError, "do not broadcast"),
        (lambda: ar.normal(KEYS, size=5), ValueError, "must lead"),
        (lambda: ar.normal(KEYS[:1], size=(5, 2)), ValueError, "must lead"),
        (lambda: ar.normal(KEYS, np.zeros(3)), ValueError, "keys' axes"),
        (lambda: ar.dirichlet(KEYS, np.ones(6), ()), ValueError, "one draw"),
        (lambda: ar.normal(KEYS[:, :3]), ValueError, "4 uint32 words"),
        (lambda: ar.normal(KEYS.astype(int) << 20), ValueError, "4 uint32 words"),
        (lambda: ar.choice(KEYS, 9, 3), ValueError, "must lead"),
        (lambda: ar.shuffle(KEYS, np.zeros((6, 2))), ValueError, "one of the keys' axes"),
        (lambda: ar.shuffle(KEYS, [1, 2]), ValueError, "takes one key"),
        (lambda: ar.bytes(KEYS, 24), ValueError, "takes one key"),
        (lambda: ar.Generator.from_key(KEYS), ValueError, "takes one key"),
        (lambda: ar.normal(KEY, size=5, region=np.array([0, 5])), IndexError, "index 5"),
        (lambda: ar.normal(KEY, size=5, region=[-6], validate=False), IndexError, "index -6"),
        (lambda: ar.normal(KEY, size=5, region=[2**64 - 1]), IndexError, "length 5"),
        (lambda: ar.normal(KEY, size=5, region=5), IndexError, "index 5"),
        (lambda: ar.normal(KEY, size=2, region=np.array([True, False])), TypeError, "integers"),
        (lambda: ar.normal(KEY, size=2, region=np.array([1.0])), TypeError, "integers"),
        (lambda: ar.normal(KEY, size=(2, 2), region=(None, 0)), TypeError, "integers"),
        (lambda: ar.normal(KEY, size=(2,) * 9, region=([0],) * 9), ValueError, "8 arrays"),
        (lambda: ar.dirichlet(KEY, [1, 2], 3, region=np.s_[:, [0]]), ValueError, "through a row"),
        (lambda: ar.normal(KEYS, size=6, region=np.zeros((6, 2), int)), ValueError, "of the keys"),
        (lambda: ar.normal(KEYS, size=(6, 6), region=(0,)), ValueError, "axes of the keys"),
        (
            lambda: ar.normal(KEYS, size=(6, 6, 2, 6), region=np.s_[:, range(6), :, range(6)]),
            ValueError,
            "axes of the keys",
        ),
    ],
)
def test_bad_keys_ids_and_indices_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_bad_index_does_not_advance_a_generator():
    rng = ar.Generator.from_key(KEY)
    with pytest.raises(IndexError):
        rng.normal(size=5, region=np.array([5]))
    assert_same(rng.normal(size=5, region=np.array([4])), ar.normal(KEY, size=5)[4:])
