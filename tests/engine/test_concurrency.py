"""Threads, forks and Ctrl-C: no deadlock, no repeated draw, and a state that still loads."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.processes import run_python

import aapi_random as ar


def test_threads_spawn_different_streams():
    rng = ar.Generator(0)
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda _: rng.spawn(1000), range(4)))
    assert len({tuple(child.state["key"]) for batch in batches for child in batch}) == 4000


def test_threads_share_out_the_calls(set_threads):
    set_threads(4)
    rng, alone = ar.Generator(0), ar.Generator(0)

    def ends(i):
        values = rng.random(200_000 if i % 10 == 0 else 3, **({"xp": np} if i % 3 else {}))
        return values[0], values.size, values[-1]

    with ThreadPoolExecutor(16) as pool:
        found = {first: rest for first, *rest in pool.map(ends, range(2000))}
    assert rng.state["calls"] == len(found) == 2000
    for _ in range(2000):
        values = alone.random(200_000)
        size, last = found[values[0]]
        assert last == values[size - 1]


FORKS = """
import os, pickle, threading, warnings, aapi_random as ar
warnings.simplefilter("ignore", DeprecationWarning)
ar.set_num_threads(4)
rng, busy = {make}, ar.Generator(0)

def keep_drawing():
    while True:
        busy.normal(size=200_000)
        busy.spawn(3)

threading.Thread(target=keep_drawing, daemon=True).start()
for _ in range(8):
    if (child := os.fork()) == 0:
        os.write(1, f"{{rng.normal(size=200_000)[-1]!r}}\\n".encode())
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
"""


@pytest.mark.parametrize(
    ("make", "different"),
    [
        ("ar.Generator()", 8),
        ("ar.Generator().to('cpu')", 8),
        ("ar.Generator(1)", 1),
        ("ar.Generator().spawn(1)[0]", 1),
        ("pickle.loads(pickle.dumps(ar.Generator()))", 1),
    ],
)
def test_a_fork_in_the_middle_of_a_threaded_draw(make, different):
    draws = run_python(FORKS.format(make=make)).split()
    assert (len(draws), len(set(draws))) == (8, different)


def test_ctrl_c_stops_a_long_draw():
    code = """
import os, signal, threading, numpy as np, aapi_random as ar
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
rng, out = ar.Generator(0), np.zeros(2**31, np.float16)

def interrupt_once_started():
    while out[0] == 0:
        pass
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt_once_started).start()
try:
    rng.beta(0.9, 0.9, out=out)
except KeyboardInterrupt:
    other = ar.Generator()
    other.state = rng.state
    print(out[-100:].any(), other.state["calls"], (other.random(10**6) == rng.random(10**6)).all())
"""
    assert run_python(code).split() == ["False", "1", "True"]


def test_exit_while_another_thread_draws():
    code = """
import threading, time, aapi_random as ar
rng = ar.Generator(0)

def keep_drawing():
    while True:
        rng.beta(2, 3, 10**6)

threading.Thread(target=keep_drawing, daemon=True).start()
while rng.state["calls"] < 3:
    time.sleep(0.001)
print("done")
"""
    assert run_python(code) == "done\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these calls")
def test_workers_keep_off_the_callers_cpu_and_within_its_affinity():
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    code = """
import os, aapi_random as ar
rng, others = ar.Generator(0), set(os.listdir("/proc/self/task"))
rng.random(10**6)
(worker,) = set(os.listdir("/proc/self/task")) - others
print(len(os.sched_getaffinity(0)), *os.sched_getaffinity(int(worker)))
"""
    own, *workers = map(int, run_python(code, AAPI_RANDOM_NUM_THREADS="2").split())
    assert own == len(allowed) == len(workers) + 1
    assert allowed.issuperset(workers)
