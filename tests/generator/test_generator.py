"""Seeds, state, copies and views of a Generator."""

import copy
import json
import pickle

import array_api_strict as strict
import numpy as np
import pytest
from support.samplers import next_draws

import aapi_random as ar


def used(**settings):
    rng = ar.Generator(7, **settings)
    rng.normal(size=3)
    rng.spawn(3)
    return rng


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, *(lambda x, p=p: pickle.loads(pickle.dumps(x, p)) for p in (0, 2, 5))],
)
@pytest.mark.parametrize("settings", [{}, {"xp": strict, "float_dtype": "float32"}])
def test_a_copy_has_the_same_draws_and_children(duplicate, settings):
    rng = used(**settings)
    twin = duplicate(rng)
    assert type(twin) is ar.Generator
    assert next_draws(twin) == next_draws(rng)


def test_views_that_are_pickled_together_still_share_their_stream():
    rng = ar.Generator(0)
    first, second = pickle.loads(pickle.dumps([rng, rng.to("cpu")]))
    assert [first.random(), second.random()] == [rng.random(), rng.random()]


def test_state_survives_json():
    rng, other = used(), ar.Generator()
    other.state = json.loads(json.dumps(rng.state))
    assert next_draws(other) == next_draws(rng)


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
