"""Seeds, state, copies and views of a Generator."""

import copy
import json
import pickle
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest

import aapi_random as ar

SAVED = Path(__file__).with_name("saved")


def following(rng):
    """What a generator does next, as JSON values."""
    draws = [
        rng.random(3),
        rng.gamma([0.3, 2.5], dtype="float32"),
        rng.poisson([4, 100]),
        rng.permutation(5),
        rng.spawn(2)[1].normal(size=2),
    ]
    return [np.from_dlpack(values).tolist() for values in draws]


def used(**settings):
    rng = ar.Generator(7, **settings)
    rng.normal(size=3)
    rng.spawn(3)
    return rng


@pytest.mark.parametrize("folder", sorted(SAVED.iterdir()), ids=lambda folder: folder.name)
def test_what_each_release_saved_still_opens(folder):
    """A folder in saved/ is never changed. A new format version adds one."""
    expected = json.loads((folder / "following.json").read_text())
    restored = ar.Generator()
    restored.state = json.loads((folder / "state.json").read_text())
    assert following(restored) == expected
    assert following(pickle.loads((folder / "generator.pickle").read_bytes())) == expected
    with_settings = pickle.loads((folder / "with_settings.pickle").read_bytes())
    values = with_settings.normal(0, [1, -1])
    assert (values.dtype, values.device) == (strict.float32, strict.Device("device1"))
    assert strict.isnan(values[1])


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, *(lambda x, p=p: pickle.loads(pickle.dumps(x, p)) for p in (0, 2, 5))],
)
@pytest.mark.parametrize("settings", [{}, {"xp": strict, "float_dtype": "float32"}])
def test_a_copy_has_the_same_draws_and_children(duplicate, settings):
    rng = used(**settings)
    twin = duplicate(rng)
    assert type(twin) is ar.Generator
    assert following(twin) == following(rng)


def test_views_that_are_pickled_together_still_share_their_stream():
    rng = ar.Generator(0)
    first, second = pickle.loads(pickle.dumps([rng, rng.to("cpu")]))
    assert [first.random(), second.random()] == [rng.random(), rng.random()]


def test_state_survives_json():
    rng, other = used(), ar.Generator()
    other.state = json.loads(json.dumps(rng.state))
    assert following(other) == following(rng)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer"),
        ({"version": None}, "version"),
        ({"format": "PCG64"}, "not from aapi_random"),
        ({"key": [1, 2, 3]}, "key"),
        ({"key": "abcd"}, "key"),
        ({"key": [1, 2, 3, 2**32]}, "key"),
        ({"calls": -1}, "calls"),
        ({"spawns": 1.5}, "spawns"),
    ],
)
def test_a_damaged_state_changes_nothing(change, message):
    rng = used()
    before = rng.state
    with pytest.raises(ValueError, match=message):
        rng.state = ar.Generator(1).state | change
    assert rng.state == before


def test_spawning_leaves_the_draws_alone_and_never_repeats():
    rng = ar.Generator(7)
    children = rng.spawn(2) + rng.spawn(2) + rng.spawn(1)[0].spawn(2)
    assert len({child.random() for child in children}) == 6
    assert rng.random() == ar.Generator(7).random()


def test_a_view_shares_the_stream():
    rng, alone = ar.Generator(3), ar.Generator(3)
    view = rng.to(None, xp=strict)
    assert view.random(2).__array_namespace__() is strict
    alone.random(2)
    assert rng.random() == alone.random()
    assert view.state == rng.state


@pytest.mark.parametrize(
    "source", [np.random.PCG64, np.random.default_rng, np.random.RandomState, ar.Generator]
)
def test_another_generator_gives_up_128_bits(source):
    parent = source(1)
    first, second = ar.Generator(parent), ar.Generator(parent)
    assert first.state == ar.Generator(source(1)).state != second.state


def test_default_rng():
    rng = ar.default_rng(4)
    assert ar.default_rng(rng) is rng
    assert ar.default_rng(rng, float_dtype="float32").random(1).dtype == np.float32
    assert rng.state["calls"] == 1
    assert ar.default_rng().state != ar.default_rng().state


def test_bad_settings():
    with pytest.raises(TypeError, match="float_dtype"):
        ar.Generator(0, float_dtype="int32")
    with pytest.raises(TypeError, match="xp must be"):
        ar.Generator(0, xp="numpy")
