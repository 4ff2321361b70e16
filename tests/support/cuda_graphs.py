"""Streams and graphs in CuPy, for a GPU and for the emulator. A test class inherits these."""

from contextlib import contextmanager

import cupy
import numpy as np
import pytest

import aapi_random as ar

from .device_sampling import assert_same_bits
from .samplers import KEY


@contextmanager
def captured():
    """Give a list that gains the graph. Capture fails on a wait, or a launch in another stream."""
    graphs = []
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            yield graphs
        finally:
            graphs.append(stream.end_capture())


def replayed(graph, array):
    graph.launch()
    cupy.cuda.Device().synchronize()
    return array.get()


class GraphChecks:
    def test_a_graph_reads_its_key_and_parameters_at_each_replay(self):
        key, shape, out = cupy.asarray(KEY), cupy.full(99, 2.5), cupy.zeros(99)
        with captured() as graphs:
            ar.gamma(key, shape, out=out, validate=False)
        for seed, value in (1, 0.3), (2, 7.0):
            key[...], shape[...] = cupy.asarray(ar.key(seed)), value
            assert_same_bits(replayed(*graphs, out), ar.gamma(ar.key(seed), value, size=99))

    def test_a_graph_that_advances_its_key_draws_anew(self):
        key, out, expected = cupy.asarray(KEY), cupy.zeros(9), KEY
        key[...] = ar.split(key)[0]  # The allocator then has room, and CuPy's copy is built.
        key[...] = cupy.asarray(KEY)
        with captured() as graphs:
            ar.normal(key, out=out)
            key[...] = ar.fold_in(key, 1)
        for _ in range(3):
            assert_same_bits(replayed(*graphs, out), ar.normal(expected, size=9))
            expected = ar.fold_in(expected, 1)

    def test_a_reduction_of_several_launches_is_captured(self):
        a = cupy.zeros(5000)
        ar.logsumexp(a)
        with captured() as graphs:
            total = ar.logsumexp(a)
        a[...] = 1.0
        np.testing.assert_allclose(replayed(*graphs, total), 1 + np.log(5000), rtol=1e-15)

    @pytest.mark.parametrize(
        "draw",
        [
            lambda rng: rng.normal(size=3),
            lambda rng: rng.normal([0.0, 1.0]),
            lambda rng: rng.permutation(5),
            lambda rng: rng.choice(5, 2),
        ],
    )
    def test_a_generator_is_refused_and_the_capture_survives(self, draw):
        rng = ar.Generator(1, device="cuda")
        draw(rng)
        before = rng.state
        with captured(), pytest.raises(RuntimeError, match="Generator cannot draw while a CUDA"):
            draw(rng)
        assert rng.state == before

    def test_a_check_or_an_upload_is_refused_and_the_capture_survives(self):
        shape, out = cupy.ones(2), cupy.zeros(2)
        with captured():
            with pytest.raises(RuntimeError, match="Pass validate=False"):
                ar.gamma(KEY, shape, out=out)
            with pytest.raises(RuntimeError, match="cannot be uploaded while a CUDA graph"):
                ar.gamma(KEY, [1.0, 2.0], out=out)
