"""The stand-in's devices, streams and graphs, which the stand-in driver holds."""

import threading
import types

import emulated_gpu as gpu

MEMORY = 2**32


class _Current(threading.local):
    def __init__(self):
        self.devices = [0]
        self.streams = [[Stream.null] for _ in range(gpu.DEVICES)]


class OutOfMemoryError(MemoryError):
    pass


memory = types.SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
runtime = types.SimpleNamespace(
    CUDARuntimeError=gpu.DriverError,
    getDevice=lambda: _current.devices[-1],
    getDeviceCount=lambda: gpu.DEVICES,
    is_hip=False,
)


class Device:
    """Unlike CuPy's it makes no context current, so a launch must see to its own."""

    __hash__ = None

    def __init__(self, device=None):
        self.id = _current.devices[-1] if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        if not 0 <= self.id < gpu.DEVICES:
            raise gpu.DriverError("cudaErrorInvalidDevice: invalid device ordinal")
        _current.devices.append(self.id)
        return self

    def __exit__(self, *error):
        _current.devices.pop()

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def synchronize(self):
        gpu.call("cuCtxSynchronize")


class Stream(gpu.Stream):
    def __init__(self, null=False, non_blocking=False, ptds=False):
        super().__init__(handle=0 if null else 2 if ptds else gpu.new_stream(Device().id))

    def __enter__(self):
        _current.streams[Device().id].append(self)
        gpu.expect_stream(Device().id, self.ptr)
        return self

    def __exit__(self, *error):
        _current.streams[Device().id].pop()
        gpu.expect_stream(Device().id, get_current_stream().ptr)


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)
_current = _Current()


def get_current_stream(device_id=-1):
    return _current.streams[_current.devices[-1] if device_id < 0 else device_id][-1]
