"""Composed draws: their temporaries, what they leave when memory runs out, and Ctrl-C."""

import sys

import pytest
from support.processes import run_python
from support.temporaries import assert_within_twice_the_output


def test_temporaries():
    assert_within_twice_the_output("numpy")


NO_MEMORY = """
import resource, numpy as np, aapi_random as ar
ar.set_num_threads(1)
rng, huge, half = ar.Generator(1), 10**10, [0.5, 0.5]
rows, out = np.zeros((2, 10**6)), np.zeros((5 * 10**7, 1), "float16")
endless, objects = np.broadcast_to(np.int8(1), huge), np.full(2 * 10**7, None)
rng.multivariate_normal(half, np.eye(2), 9)
before = rng.state
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 180 * 2**20, resource.RLIM_INFINITY))
for call in '''
    permutation(huge); permutation(endless); permutation(np.broadcast_to(rows[0], (10**4, 10**6)))
    permuted(endless); permuted(endless, axis=0); shuffle(objects); permuted(objects, out=objects)
    choice(5, huge); choice(rows, 10**4); choice(rows, 10**4, p=half); choice(2, huge, p=half)
    choice(2, huge, p=half, validate=False); choice(np.float32(half), huge)
    choice(huge, huge, False)
    choice(huge, 15 * 10**6, False); choice(endless, huge, False); bytes(huge); bytes(15 * 10**7)
    multinomial(5, half, huge); multivariate_hypergeometric([3, 4], 5, huge); dirichlet(half, huge)
    multivariate_normal(half, np.eye(2), huge); multivariate_normal([0], [[1]], out=out)
'''.strip().replace("\\n", ";").split(";"):
    try:
        eval("rng." + call.strip())
    except MemoryError:
        assert rng.state == before, call
    else:
        raise AssertionError(call)
print(out.any())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_call_without_memory_changes_nothing():
    """Some of these fail before they draw, and some after."""
    assert run_python(NO_MEMORY).strip() == "False"


INTERRUPTED = """
import os, signal, threading, numpy as np, aapi_random as ar
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
rng, x = ar.Generator(1), np.zeros(10**8, "int8")
x[:1000], x[-1000:] = np.arange(1000) % 2 + 1, 3

def interrupt_once_started():
    while (x[:1000] > 0).all():
        pass
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt_once_started).start()
try:
    rng.{call}
except KeyboardInterrupt:
    print((x[-1000:] == 3).all(), np.count_nonzero(x), rng.state["calls"])
"""


@pytest.mark.parametrize("call", ["shuffle(x)", "permuted(x, out=x)"])
def test_ctrl_c_stops_a_shuffle_before_its_end_and_loses_no_item(call):
    assert run_python(INTERRUPTED.format(call=call)).split() == ["True", "2000", "1"]
