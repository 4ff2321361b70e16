"""Each compiled call gives what the same call gives in Python, or raises what that raises."""

import ctypes
import inspect
import sys
from platform import machine

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from support.samplers import KEY
from support.scalar_header import CALLS, IDS

import aapi_random as ar

KEYS = np.array([ar.fold_in(KEY, int(i)) for i in IDS])


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ValueError as error:
        return type(error), str(error)


def assert_as_in_python(compiled, *calls):
    for arguments in calls:
        np.testing.assert_equal(
            outcome(compiled, *arguments), outcome(compiled.py_func, *arguments)
        )


def test_every_sampler():
    """One function has them all, since each compilation takes long."""
    lengths = {name: len(point) for name, point, _ in CALLS}
    lines = ["def draw(name, key, x, n):"]
    for number, (name, length) in enumerate(lengths.items()):
        is_whole = {"binomial": [1, 0], "hypergeometric": [1] * 3, "integers": [1] * 2}.get(name)
        names = [*inspect.signature(getattr(ar, name)).parameters][1 : 1 + length]
        given = "".join(
            f", {own}={'n' if is_whole and is_whole[i] else 'x'}[{i}]"
            for i, own in enumerate(names)
        )
        is_float = any(call[0] == name and call[2] == "float64" for call in CALLS)
        result = f"ar.{name}(key{given}), 0" if is_float else f"0.0, ar.{name}(key{given})"
        lines.append(f"    if name == {number}: return {result}")
    exec("\n".join([*lines, "    return 0.0, 0"]), names := {"ar": ar})
    draw = numba.njit(names["draw"])
    for name, point, dtype in CALLS:
        if dtype != "float32":
            x, n = (
                np.array([*point, 0], float),
                np.array([v if type(v) is int else 0 for v in (*point, 0)]),
            )
            assert_as_in_python(draw, *[([*lengths].index(name), key, x, n) for key in KEYS[-6:]])


def test_defaults_keywords_and_dtypes():
    @numba.njit(fastmath=True)
    def draws(key, x):
        return (
            ar.normal(key),
            ar.truncated_normal(key, high=x),
            ar.gamma(key, x, dtype=np.float32),
            ar.standard_normal(key, None, "float32"),
            ar.standard_exponential(key, method="inv"),
            ar.bernoulli(key, logits=x),
            ar.geometric(key, 0.001, dtype=np.uint8),
            ar.binomial(key, 100 * x, 0.3, dtype="float32"),
            ar.exponential(key, -x, validate=False),
            ar.poisson(key, -x, validate=False),
        )

    assert_as_in_python(draws, *[(key, x) for key in KEYS[:8] for x in (0.25, 3.0)])
    assert_as_in_python(draws, (KEY, 0.255), (KEY, -1e-60), (KEY, 1e60), (KEY, np.nan))


def test_rules_beyond_the_kernels():
    @numba.njit
    def counts(key, p, lam):
        return ar.negative_binomial(key, 1, p), ar.poisson(key, lam, dtype=np.uint8)

    assert_as_in_python(counts, (KEY, 0.5, 100.0), (KEY, 1e-18, 1.0), (KEY, 0.5, 200.0))
    assert_as_in_python(counts, (KEY, 0.0, 1.0), (KEY, 1.0, -0.0), (KEY, np.nan, 1.0))
    assert outcome(counts, KEY, 0.5, 200.0)[0] is ValueError


def test_the_forms_of_integers():
    @numba.njit
    def signed(key, low, high, endpoint):
        return (
            ar.integers(key, low, high, endpoint=endpoint),
            ar.integers(key, low, high, dtype=np.int8),
            ar.integers(key, 10),
            ar.integers(key, 1, 6, endpoint=True, dtype=int),
            ar.integers(key, 2, dtype=bool),
        )

    @numba.njit
    def widest(key, low, high):
        return ar.integers(key, low, high), ar.integers(key, low, high, None, np.uint64, True)

    bounds = [(-128, 128), (-129, 0), (0, 129), (3, 3), (4, 3), (-(2**63), 2**63 - 1)]
    assert_as_in_python(signed, *[(KEY, *x, closed) for x in bounds for closed in (False, True)])
    ends = [np.uint64(x) for x in (2**63, 2**63 + 1, 2**64 - 1, 0)]
    assert_as_in_python(widest, *[(KEY, low, high) for low in (-1, 0, 5) for high in ends])


def test_keys():
    @numba.njit
    def derive(key, i, n):
        for _ in range(2):
            key = ar.fold_in(key, i)
        return key, ar.split(key), ar.split(key, n), ar.random(ar.split(key, 3)[2])

    strided = np.asfortranarray(KEYS.view(np.int32))[3]
    ids = [0, 2**48 - 1, 2**48, 2**63 - 1, -1]
    assert_as_in_python(derive, *[(strided, i, 20) for i in ids], (strided, 0, 0), (strided, 0, -1))
    assert_as_in_python(derive, (strided[:3], 0, 0))
    assert {(type(x), x.dtype.name) for x in derive(strided, 0, 1)[:3]} == {(np.ndarray, "uint32")}
    assert_as_in_python(numba.njit(lambda i: ar.fold_in(KEY, i)), [np.uint64(2**64 - 1)])


def test_a_loop_of_keys_allocates_nothing():
    @numba.njit
    def walk(key, steps):
        total = 0.0
        for i in range(steps):
            key, own = ar.split(ar.fold_in(key, i))
            total += ar.normal(own)
        return total

    def allocations(steps):
        before = rtsys.get_allocation_stats().alloc
        assert walk(KEY, steps) == walk.py_func(KEY, steps)
        return rtsys.get_allocation_stats().alloc - before

    numba.core.runtime._nrt_python.memsys_enable_stats()
    assert allocations(50) == allocations(1) > 0


def test_a_generator():
    step = register_jitable(lambda rng: rng.gamma(scale=2, shape=0.5))

    @numba.njit
    def draws(key):
        same = rng = ar.Generator.from_key(key, float_dtype=np.float32)
        first = rng.random()
        try:
            rng.normal(0, -1)
        except Exception:
            first += 0
        return first, step(rng), same.integers(100), ar.normal(rng, dtype="float64")

    # The second key's stream word wraps around.
    assert_as_in_python(draws, [KEY], [np.array([1, 2, 2**32 - 2, 2**32 - 1], np.uint32)])


@numba.njit
def long_run(key):
    rng = ar.Generator.from_key(key)
    return [
        (rng.exponential(1e-310), rng.gamma(2.5), rng.poisson(3), rng.integers(9), rng.beta(1, 2))
        for _ in range(40)
    ]


@pytest.mark.skipif(sys.platform != "linux" or machine() != "x86_64", reason="sets glibc's mode")
@pytest.mark.parametrize("flushes", [False, True])
def test_a_long_run_in_a_thread_that_may_flush_subnormals(flushes):
    """Past its first draws a generator makes its blocks in batches. This one's stream wraps."""
    key = np.array([1, 2, 2**32 - 70, 2**32 - 1], np.uint32)
    libm, usual = ctypes.CDLL("libm.so.6"), np.zeros(8, np.uint32)
    libm.fegetenv(usual.ctypes)
    mode = usual | np.array([*[0] * 7, 0x8040 * flushes], np.uint32)
    wanted = long_run(key)  # The compiler's own arithmetic must not be flushed.
    libm.fesetenv(mode.ctypes)
    try:
        drawn = long_run(key)
    finally:
        libm.fesetenv(usual.ctypes)
    assert drawn == wanted == long_run.py_func(key)


def test_a_generator_that_is_passed_in_is_one_of_numpys():
    drawn = numba.njit(lambda rng: rng.random())(ar.Generator(1))
    assert drawn == np.random.Generator(ar.Generator(1).bit_generator).random()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda key: ar.normal(key, size=3), "size is not taken"),
        (lambda key: ar.normal(key, key), "loc must be one number"),
        (lambda key: ar.normal(key, sigma=1), "unexpected keyword argument 'sigma'"),
        (lambda key: ar.normal(key, dtype=np.int8), "dtype must be one of"),
        (lambda key: ar.normal(KEYS), "key must be one key"),
        (lambda key: ar.bernoulli(key), "give either p or logits"),
        (lambda key: ar.fold_in(key, 1.0), "i must be one integer"),
        (lambda key: ar.dirichlet(key, key), "dirichlet cannot be compiled"),
        (lambda key: ar.Generator.from_key(key).choice(3), "choice cannot be compiled"),
        (lambda key: ar.sobol(key, (2, 2)), "sobol cannot be compiled"),
        (lambda key: ar.Generator(1), "Generator.from_key"),
    ],
)
def test_what_is_refused(call, message):
    with pytest.raises(TypingError, match=message):
        numba.njit(call)(KEY)


def test_threads_cannot_share_a_generator():
    def total(key):
        rng, result = ar.Generator.from_key(key), 0.0
        for _ in numba.prange(9):
            result += rng.random()
        return result

    with pytest.raises(TypingError, match="cannot share a Generator"):
        numba.njit(total, parallel=True)(KEY)
