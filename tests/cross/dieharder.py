"""Runs dieharder on the raw stream, in the ways that programs use its counters and keys.

python tests/cross/dieharder.py [names of streams] [numbers of dieharder's tests]

The default for each is all. 200:3 stands for test 200 on tuples of 3.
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


def first_words(keys):
    return ar.integers(keys, 2**32, dtype="uint32")


def keys_of_ids(count):
    for start in itertools.count(0, count):
        yield ar.fold_in(ar.key(0), np.arange(start, start + count))


def consecutive_ids():
    return map(first_words, keys_of_ids(2**14))


def ids_by_steps():
    """The next word is that of the next step, and 16 words on lies that of the next id."""
    for keys in keys_of_ids(2**13):
        yield np.stack([first_words(ar.fold_in(keys, step)) for step in range(16)], 1)


STREAMS = [one_long_call, many_short_calls, consecutive_seeds, interleaved_children]
STREAMS += [consecutive_ids, ids_by_steps]


def run_test(words, selection):
    """The test's verdicts, and how many bytes it took."""
    # An ambiguous result is tested again on more data, until it clearly passes or fails.
    command = ["dieharder", "-g", "200", "-k", "2", "-Y", "1", *selection]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    sent = 0
    with suppress(BrokenPipeError):
        while True:
            sent += process.stdin.write(next(words).data)
    lines = process.communicate()[0].decode().splitlines()
    rows = [line for line in lines if line.count("|") == 5 and "Assessment" not in line]
    print(*rows, sep="\n", flush=True)
    return [row.split("|")[5].strip() for row in rows], sent


def passes(stream, selections):
    words = stream()
    results = [run_test(words, selection) for selection in selections]
    verdicts = Counter(verdict for found, _ in results for verdict in found)
    gigabytes = sum(sent for _, sent in results) / 1e9
    print(f"{stream.__name__}: {dict(verdicts)} on {gigabytes:.1f} GB", flush=True)
    return all("PASSED" in found for found, _ in results) and verdicts["FAILED"] == 0


if __name__ == "__main__":
    ar.set_num_threads(1)
    numbers = [word for word in sys.argv[1:] if word[0].isdigit()]
    by_name = {stream.__name__: stream for stream in STREAMS}
    streams = [by_name[word] for word in sys.argv[1:] if word not in numbers] or STREAMS
    selections = [["-d", *number.replace(":", " -n ").split()] for number in numbers] or [["-a"]]
    passed = [passes(stream, selections) for stream in streams]
    sys.exit(not all(passed))
