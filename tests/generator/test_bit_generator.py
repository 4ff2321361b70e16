"""Draws that go past the methods, to the generator's PCG64."""

import copy
import json
import os
import pickle

import numpy as np
import pytest
from scipy import stats
from support.processes import run_python

import aapi_random as ar


def following(rng):
    halves = np.random.Generator(rng.bit_generator).integers(2**32, size=3, dtype="uint32")
    return halves.tolist(), rng.bit_generator.random_raw(), rng.random()


def used():
    """With half a word of its bits left over."""
    rng = ar.Generator(1)
    following(rng)
    return rng


def test_the_bits_start_as_in_the_first_release():
    rng = ar.Generator(1)
    rng.random()
    assert rng.bit_generator.random_raw(2).tolist() == [3404468430897170470, 5291019791413340232]


def test_views_share_the_bits():
    rng, alone = ar.Generator(1), ar.Generator(1)
    law = stats.nchypergeom_fisher(140, 80, 60, 0.5)
    draws = [law.rvs(6, random_state=rng.to("cpu")).tolist() for _ in range(3)]
    assert draws == [law.rvs(6, random_state=alone).tolist() for _ in range(3)]
    assert draws[0] != draws[1] != draws[2]
    assert ar.default_rng(rng, float_dtype="float32").bit_generator is rng.bit_generator


def through_json(rng, other):
    other.state = json.loads(json.dumps(rng.state))
    return other


def through_the_bits(rng):
    (other := ar.Generator(2)).bit_generator.state = rng.bit_generator.state
    return other


@pytest.mark.parametrize(
    "resume",
    [
        copy.deepcopy,
        lambda rng: pickle.loads(pickle.dumps(rng)),
        lambda rng: through_json(rng, ar.Generator()),
        lambda rng: through_json(rng, used()),
        through_the_bits,
    ],
)
@pytest.mark.parametrize("prepare", [lambda rng: None, lambda rng: rng.random(), following])
def test_a_saved_generator_resumes_the_bits(prepare, resume):
    prepare(rng := ar.Generator(1))
    twin = resume(resume(rng))
    assert following(twin) == following(rng)


def test_a_state_reaches_those_who_hold_the_bits():
    rng = used()
    holder, saved = np.random.RandomState(rng.bit_generator), rng.state
    expected = holder.rand()
    rng.state = saved
    assert holder.rand() == expected


def test_what_is_pickled_together_still_shares_the_bits():
    rng = used()
    twin, bits = pickle.loads(pickle.dumps([rng, rng.bit_generator]))
    assert twin.bit_generator is bits


@pytest.mark.parametrize(
    "change",
    [{"state": -1}, {"inc": 2**128}, {"has_uint32": 2}, {"state": 1e38}, {"seeded_at": 0}],
)
def test_damaged_bits_change_nothing(change):
    rng, state = ar.Generator(3), used().state
    for damaged in state["bit_generator"] | change, None, {}:
        with pytest.raises(ValueError, match="state is damaged"):
            rng.state = state | {"bit_generator": damaged}
    with pytest.raises((KeyError, TypeError, ValueError)):
        rng.bit_generator.state = used().bit_generator.state | {"state": None}
    assert following(rng) == following(ar.Generator(3))


FORKED = """
import os, aapi_random as ar
held = [ar.Generator(seed).bit_generator for seed in (None, 1)]
reading, writing = os.pipe()
is_child = os.fork() == 0
words = [bits.random_raw() for bits in held]
if is_child:
    os.write(writing, repr(words).encode())
    os._exit(0)
print([own == other for own, other in zip(words, eval(os.read(reading, 99)))])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_fork_only_seeded_bits_repeat():
    assert run_python(FORKED).strip() == "[False, True]"
