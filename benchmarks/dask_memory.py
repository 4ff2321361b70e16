"""Sums 10**10 gamma draws on a local Dask cluster whose workers are capped at 1 GiB each."""

import argparse
import math
import os
import resource
import sys
import time

import dask.array as da
from distributed import Client, LocalCluster

import aapi_random as ar

SHAPE = 2.5
LIMIT = 2**30


def peak_bytes() -> int:
    """The most memory that this process has had resident."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=float, default=1e10)
    parser.add_argument("--workers", type=int, default=ar.get_num_threads())
    arguments = parser.parse_args()
    count = int(arguments.draws)
    cluster = LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        memory_limit=LIMIT,
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster) as client:
        processes = client.run(os.getpid)
        start = time.perf_counter()
        draws = ar.Generator(0, xp=da).gamma(SHAPE, size=count)
        total = draws.sum().compute()
        seconds = time.perf_counter() - start
        peaks = client.run(peak_bytes).values()
        restarted = client.run(os.getpid) != processes
    errors = (total - count * SHAPE) / math.sqrt(count * SHAPE)
    print(
        f"{count:,} draws, {draws.nbytes / 1e9:.1f} GB, {draws.npartitions} blocks: {seconds:.1f} s"
    )
    print(f"mean {total / count:.7f}, {errors:+.2f} standard errors from {SHAPE}")
    print("peak memory of each worker:", ", ".join(f"{peak / 2**20:.0f} MiB" for peak in peaks))
    if restarted or max(peaks) > LIMIT or abs(errors) > 5:
        sys.exit("failed: a worker passed its cap or restarted, or the mean is off")


if __name__ == "__main__":
    main()
