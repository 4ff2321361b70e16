"""The CPU kernels on a small stack, short of memory, and under Ctrl-C."""

import sys

import pytest
from support.processes import run_python

from aapi_random.backends.cpu.targets import available

SMALL_STACK = """
import threading, numpy as np, aapi_random as ar
from support.draw_launches import ARRANGEMENTS, KEYS, ON_CPU, SAMPLERS, example
from support.samplers import BRANCHES, FLOAT_BRANCHES, draw, mixed_parameters

def draws():
    for name in BRANCHES:
        for share in (1, 0.05):
            parameters = mixed_parameters(name, 9000, share)[1]
            if parameters and parameters[0].dtype == float:
                parameters[0][::50] = np.nan
            for dtype in ("float32", "float64") if name in FLOAT_BRANCHES else ("int64",):
                draw(name, parameters, 9000, dtype=dtype, validate=False)
    for name in SAMPLERS + ARRANGEMENTS:
        parameters, row = example(name, (1000, 7))
        ON_CPU.draw(name, KEYS[:1000, None], parameters, (1000, 7, *row))
    rng = ar.Generator(0)
    for length in 50, 5000:
        rng.multivariate_hypergeometric([500] * length, 70 * length, 9)
        rng.multinomial(70 * length, [1 / length] * length, 9)
        rng.dirichlet([0.5] * length, 9)

def densities():
    laws = {
        "Normal": 2, "Uniform": 2, "Exponential": 1, "Gamma": 2, "Beta": 2, "Poisson": 1,
        "Binomial": 2, "NegativeBinomial": 2, "GeneralizedNegativeBinomial": 2, "Dirichlet": 1,
    }
    for name, count in laws.items():
        for dtype in "float32", "float64":
            for shape, batch in ((900, 3), (3,)), ((3, 3000), (3000,)), ((9, 300), (9, 300)):
                ones = np.ones(batch, dtype)
                first = -ones if name == "Uniform" else 40 * ones
                law = getattr(ar.stats, name)(*[first, ones / 2][:count])
                x = np.full(shape, 1 / shape[-1] if name in ("Beta", "Dirichlet") else 0, dtype)
                law.logpdf(x), law.pdf(x), law.logpdf_vjp(x), law.pdf_vjp(x)

def sums():
    for dtype in "float16", "float32", "float64":
        a = np.ones((40, 60, 50), dtype)
        for view in a, a[::2, :, ::3].T:
            for axis in None, 0, 2, (0, 2):
                for b in None, view, view[0]:
                    ar.logsumexp(view, axis, b)
                    ar.logsumexp_vjp(view, axis=axis, b=b)

def run_all():
    draws(), densities(), sums()
    print("done")

threading.stack_size(128 * 1024)
threading.Thread(target=run_all).start()
"""


@pytest.mark.parametrize("target", available())
def test_every_kernel_fits_the_stack_of_a_musl_thread(target):
    """Branches within branches go deepest."""
    settings = {"AAPI_RANDOM_CPU_TARGET": target, "AAPI_RANDOM_NUM_THREADS": "1"}
    assert run_python(SMALL_STACK, **settings).strip() == "done"


LITTLE_MEMORY = """
import resource, numpy as np, aapi_random as ar
ar.set_num_threads(64)
a, out = np.ones((10**4, 1000)), np.empty(10**6)
ar.logsumexp(a[0]), ar.Generator(0).beta(1, 1), ar.stats.Normal(0, 1).logpdf_vjp(0)  # Imports.
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + {spare} * 2**20, resource.RLIM_INFINITY))
for is_right in (
    lambda: abs(ar.logsumexp(a, 0) - (1 + np.log(10**4))).max() < 1e-12,
    lambda: abs(ar.Generator(0).beta(0.5, 0.5, out=out).mean() - 0.5) < 0.002,
    lambda: abs(ar.stats.Normal(a[0], 1.0).logpdf_vjp(a, wrt=["scale"])["scale"] + 10**7) < 1e-3,
):
    try:
        print(is_right())
    except MemoryError:
        print("MemoryError")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
@pytest.mark.parametrize("spare", [2, 9, 17, 70, 200, 450])
def test_workers_without_memory_do_not_end_the_process(spare):
    outcomes = run_python(LITTLE_MEMORY.format(spare=spare)).split()
    assert len(outcomes) == 3
    assert set(outcomes) <= {"True", "MemoryError"}


INTERRUPTED = """
import os, signal, threading, numpy as np, aapi_random as ar
from support.draw_launches import ON_CPU
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
ar.set_num_threads(2)
length = {length}
out, key = np.full(({rows}, length), -1, "{dtype}"), (1, 2, 3, 4)

def row(value):
    return np.broadcast_to(value, length)

def interrupt_once_started():
    while not {has_started}:
        pass
    os.kill(os.getpid(), signal.SIGINT)

start = os.times().user
threading.Thread(target=interrupt_once_started).start()
try:
    ON_CPU.draw("{name}", key, [{parameters}], None, out=out)
except KeyboardInterrupt:
    print(np.all(out[:, -1] == -1), ON_CPU.draw("permutation", key, [], 5).sum())
"""


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize(
    ("name", "parameters", "dtype", "length"),
    [
        ("permutation", "", "int64", 4 * 10**7),
        ("dirichlet", "row(0.5)", "float16", 10**8),
        ("multinomial", "10**12, row(1 / length)", "int8", 10**7),
    ],
)
def test_ctrl_c_stops_a_long_row_before_its_end(name, parameters, dtype, length, rows):
    code = INTERRUPTED.format(has_started="os.times().user > start + 0.03", **locals())
    assert run_python(code).split() == ["True", "10"]
