"""``shuffled_index`` under torch's transforms."""

import numpy as np
import torch

import aapi_random as ar

KEYS = ar.split(ar.key(7), 2)


def test_a_batch_of_keys_places_and_sizes(backend):
    index, n = [[0, 4, 5, -1], [0, 2**60, 77, 3]], [5, 2**63 - 1]
    found = torch.vmap(ar.shuffled_index)(*map(torch.tensor, (KEYS, index, n)))
    expected = [ar.shuffled_index(*own, validate=False) for own in zip(KEYS, index, n, strict=True)]
    np.testing.assert_array_equal(found.numpy(), np.array(expected), strict=True)


def test_it_compiles_for_any_n(compiled):
    shuffled = compiled(lambda key, index, n: ar.shuffled_index(key, index, n))
    for n in 10, 11, 2**40:
        found = shuffled(torch.tensor(KEYS[0]), torch.arange(9), n)
        assert found.tolist() == ar.shuffled_index(KEYS[0], range(9), n).tolist()
    assert shuffled.counter.frame_count == 2
