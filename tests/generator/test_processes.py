"""Copies of a generator in other processes, and the idioms that are meant to set them apart."""

import multiprocessing
import pickle

import numpy as np
import pytest

import aapi_random as ar


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*deadlocks")
def test_only_an_unseeded_generator_takes_entropy_when_it_is_sent(method):
    unseeded = ar.Generator()
    stored = pickle.dumps(unseeded)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert len(set(pool.map(ar.random, [unseeded] * 8))) == 8
        assert set(pool.map(ar.random, [ar.Generator(1)] * 8)) == {ar.Generator(1).random()}
        assert pool.apply(pickle.loads, [stored]).state == unseeded.state
    assert pickle.loads(stored).random() == unseeded.random()


def advanced(*deltas):
    rng = ar.Generator(1)
    for delta in deltas:
        assert rng.bit_generator.advance(delta) is rng.bit_generator
    return rng


@pytest.mark.parametrize("step", [10**6, 2**64, 2**100])
def test_advance_sets_workers_apart(step):
    workers = [advanced(worker * step) for worker in range(4)]
    draws = [(rng.random(), rng.spawn(1)[0].random()) for rng in workers]
    assert len(np.unique(draws)) == 8
    assert draws[0][0] == ar.Generator(1).random()


def test_advance_counts_calls_and_still_moves_the_pcg():
    rng, plain = ar.Generator(1), np.random.PCG64()
    plain.state = {**rng.bit_generator.state, "bit_generator": "PCG64"}
    rng.random(), rng.random()
    assert advanced(2).random() == rng.random()
    assert advanced(2**64 - 1, 2**70, -5).state == advanced(2**70 + 2**64 - 6).state
    resumed = pickle.loads(pickle.dumps(advanced(2**70)))
    assert resumed.bit_generator.random_raw() == plain.advance(2**70).random_raw()
    assert resumed.random() == advanced(2**70).random()
