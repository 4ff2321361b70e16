"""The native replay against the plan on random calls, and when one of its steps fails."""

import ctypes

import numpy as np
import pytest
from support import replay

import aapi_random as ar
from aapi_random._engine import _native
from aapi_random.plugin import DTYPES

new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
LAUNCH, EXCHANGE = b"aapi_random.launch.v1", b"dlpack_exchange_api"
Function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


@pytest.mark.parametrize("first", [0, 1000, 2000])
def test_random_calls(first):
    replay.assert_random_calls_agree(replay.Library(), range(first, first + 1000))


@pytest.mark.parametrize(
    "fault",
    [{"checks": lambda usual: ([], [], usual[2])}, {"unwrap": lambda _: None}],
    ids=["unchecked", "not unwrapped"],
)
def test_random_calls_show_a_faulty_replay(fault):
    with replay.replays_with(**fault), pytest.raises(AssertionError, match="seed"):
        replay.assert_random_calls_agree(replay.Library(), range(200))


@replay.FAILING_STEPS
@replay.ORDINARY_ERRORS
def test_a_failing_callback_costs_no_key(step, error):
    replay.assert_key_comes_back(step, error)


@pytest.mark.parametrize(("status", "error"), [(2, MemoryError), (3, ValueError)])
def test_a_failing_launch_costs_no_key(status, error):
    """The statuses are those of plugin/launch.h."""
    run, rng = Function(lambda *_: status), ar.Generator(1)
    capsule, before = new_capsule(ctypes.addressof(run), LAUNCH, None), rng.state
    with replay.replays_with(launch=lambda _: capsule), pytest.raises(error):
        rng.random(3)
    assert rng.state == before


def test_an_interrupt_keeps_its_key_used():
    def interrupt():
        raise KeyboardInterrupt

    rng = ar.Generator(1)
    interrupted = replay.replays_with(record=lambda _: interrupt)
    with interrupted, ar.record_backends(), pytest.raises(KeyboardInterrupt):
        rng.random(3)
    assert rng.state["calls"] == 1


class Exchange(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("others", ctypes.c_void_p * 4),
        ("view", Function),
    )


class Tensor(ctypes.Structure):
    _fields_ = (
        *[("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2), ("rank", ctypes.c_int32)],
        *[("dtype", ctypes.c_uint8 * 4), ("shape", ctypes.c_void_p), ("strides", ctypes.c_void_p)],
        ("byte_offset", ctypes.c_uint64),
    )


THREE, ONE = ctypes.c_int64(3), ctypes.c_int64(1)


def export_without_memory(_, address):
    layout = ctypes.addressof(THREE), ctypes.addressof(ONE)
    tensor = Tensor(None, (1, 0), 1, (2, 64, 1, 0), *layout, 64)
    ctypes.memmove(address, ctypes.byref(tensor), ctypes.sizeof(tensor))
    return 0


@pytest.mark.parametrize("export", [export_without_memory, lambda *_: -1], ids=["null", "failing"])
def test_an_operand_that_dlpack_cannot_show_is_left_to_the_plan(export):
    exchange = Exchange((1, 0), view=Function(export))
    assert_left_to_the_plan(new_capsule(ctypes.addressof(exchange), EXCHANGE, None))


def test_an_operand_at_the_address_0_is_left_to_the_plan():
    assert_left_to_the_plan((lambda _: (0, (3,), (8,)),))


def assert_left_to_the_plan(access):
    key, scale = ar.key(1), np.array([1.0, 2.0, 3.0])
    expected = ar.exponential(key, scale)
    with replay.replays_with(inputs=lambda usual: [(own[0], access, *own[2:]) for own in usual]):
        assert np.array_equal(ar.exponential(key, scale), expected)


def test_a_launch_is_never_given_an_array_without_memory():
    run = Function(lambda *_: 0)
    capsule, null = new_capsule(ctypes.addressof(run), LAUNCH, None), (0, (3,), (8,))
    with pytest.raises(ValueError, match="has elements but no memory"):
        _native.call_launch(capsule, [(null, DTYPES.index("float64"))], [], 0, (), 0, False, int)
