"""Runs dieharder on the raw stream, in the four ways that programs use its counters and keys.

python tests/cross/dieharder.py [the numbers of dieharder's tests; the default is all]
"""

import itertools
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import numpy as np

import aapi_random as ar

PIECE = 2**20


def one_long_call():
    key = ar.key(0)
    for start in itertools.count(0, PIECE):
        yield ar.integers(
            key, 2**32, size=2**48, dtype="uint32", region=slice(start, start + PIECE)
        )


def many_short_calls():
    rng = ar.Generator(0)
    while True:
        yield np.array([rng.integers(2**32, size=64) for _ in range(1024)], np.uint32)


def consecutive_seeds():
    for seed in itertools.count():
        yield ar.integers(ar.key(seed), 2**32, size=2048, dtype="uint32")


def interleaved_children():
    children = ar.Generator(0).spawn(16)
    while True:
        yield np.stack([child.integers(2**32, size=2**14, dtype="uint32") for child in children], 1)


def run_test(words, selection):
    """The test's verdicts, and how many bytes it took."""
    # An ambiguous result is tested again on more data, until it clearly passes or fails.
    command = ["dieharder", "-g", "200", "-k", "2", "-Y", "1", *selection]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    sent = 0
    with suppress(BrokenPipeError):
        while True:
            sent += process.stdin.write(next(words).data)
    rows = [line.split("|") for line in process.communicate()[0].decode().splitlines()]
    return [row[5].strip() for row in rows if len(row) == 6 and "Assessment" not in row[5]], sent


def passes(stream, selections):
    words = stream()
    results = [run_test(words, selection) for selection in selections]
    verdicts = Counter(verdict for found, _ in results for verdict in found)
    gigabytes = sum(sent for _, sent in results) / 1e9
    print(f"{stream.__name__}: {dict(verdicts)} on {gigabytes:.1f} GB", flush=True)
    return all("PASSED" in found for found, _ in results) and verdicts["FAILED"] == 0


if __name__ == "__main__":
    ar.set_num_threads(1)
    selections = [["-d", number] for number in sys.argv[1:]] or [["-a"]]
    streams = one_long_call, many_short_calls, consecutive_seeds, interleaved_children
    passed = [passes(stream, selections) for stream in streams]
    sys.exit(not all(passed))
