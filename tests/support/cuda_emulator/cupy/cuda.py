"""The stand-in's devices, streams and modules."""

import ctypes
import itertools
import tempfile
import threading
import types

import numpy as np

DEVICES = 2
MEMORY = 2**32

# What a GPU would have been asked: ("launch", device, stream), ("synchronize",), and
# ("order", first stream, stream that waits for it).
log = []


class _Current(threading.local):
    def __init__(self):
        self.devices, self.streams = [0], {}


_current = _Current()


class CUDARuntimeError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


memory = types.SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
runtime = types.SimpleNamespace(
    CUDARuntimeError=CUDARuntimeError,
    getDeviceCount=lambda: DEVICES,
    getDeviceProperties=lambda index: {"name": b"an emulated GPU"},
)


class Device:
    compute_capability = "90"
    __hash__ = None

    def __init__(self, device=None):
        self.id = _current.devices[-1] if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        if not 0 <= self.id < DEVICES:
            raise CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        _current.devices.append(self.id)
        return self

    def __exit__(self, *error):
        _current.devices.pop()

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def synchronize(self):
        log.append(("synchronize",))


class Stream:
    _handles = itertools.count(100)

    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else next(self._handles)

    def __enter__(self):
        _current.streams.setdefault(Device().id, []).append(self)
        return self

    def __exit__(self, *error):
        _current.streams[Device().id].pop()

    def synchronize(self):
        log.append(("synchronize",))


Stream.null = Stream(null=True)


def get_current_stream():
    return (_current.streams.get(Device().id) or [Stream.null])[-1]


class Module:
    def load(self, cubin):
        self._device = Device()
        with tempfile.NamedTemporaryFile(suffix=".so") as file:
            file.write(cubin)
            file.flush()
            self._library = ctypes.CDLL(file.name)

    def get_function(self, name):
        getattr(self._library, name)
        return self._launch

    def _launch(self, grid, block, args):
        """CuPy checks no argument's type. This checks each against the kernel's signature."""
        if self._device != Device():
            raise CUDARuntimeError("CUDA_ERROR_INVALID_HANDLE: loaded on another device")
        (blocks,), (threads,) = grid, block
        if not (0 < blocks < 2**31 and 0 < threads <= 1024):
            raise CUDARuntimeError("CUDA_ERROR_INVALID_VALUE: the grid or the block")
        if not all(isinstance(value, np.generic) for value in args):
            raise TypeError("the emulator takes only NumPy scalars")
        packed = b"".join(value.tobytes().ljust(8, b"\0") for value in args)
        types_given = "".join(f"{value.dtype.kind}{value.itemsize}" for value in args).encode()
        log.append(("launch", Device().id, get_current_stream().ptr))
        if not self._library.emulate(blocks, threads, packed, types_given):
            raise TypeError(f"the arguments {types_given} do not match the kernel's")
