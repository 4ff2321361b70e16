"""On a local cluster of worker processes."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_every_sampler_equals_numpy(client):
    lazy = {
        name: getattr(ar, name)(KEY, *case, cases.SIZE, xp=da, chunks=3)
        for name, case in cases.SAMPLERS.items()
    }
    for name, result in client.gather(client.compute(lazy)).items():
        cases.assert_same(result, cases.on_numpy(name))


def test_densities_and_logsumexp(client):
    def likelihood(x):
        gamma = ar.stats.Gamma(2.5)
        return ar.logsumexp(gamma.logpdf(x)), gamma.logpdf_vjp(x)["shape"]

    lazy = likelihood(ar.gamma(KEY, 2.0, size=1000, xp=da, chunks=100))
    expected = likelihood(ar.gamma(KEY, 2.0, size=1000))
    np.testing.assert_allclose(client.gather(client.compute(lazy)), expected, rtol=1e-12)


def test_a_worker_lost_midway_changes_nothing(client, tmp_path):
    marker = tmp_path / "lost"

    def die_once(block, block_id):
        if block_id == (7, 1) and not marker.exists():
            marker.write_text(str(os.getpid()))
            os._exit(1)
        return block

    # Each worker holds the only copy of some rates, so the lost one's must be drawn again.
    rng, twin = ar.Generator(7, xp=da), ar.Generator(7)
    rates = rng.gamma(2.5, 10.0, (40, 500), chunks=(3, 200)).persist()
    wait(rates)
    workers = set(client.run(os.getpid).values())
    counts = rng.poisson(rates).map_blocks(die_once, meta=np.empty((0, 0), np.int64))
    expected = twin.gamma(2.5, 10.0, (40, 500))
    cases.assert_same(client.compute(counts).result(timeout=120), twin.poisson(expected))
    cases.assert_same(rates.compute(), expected)
    assert int(marker.read_text()) in workers
