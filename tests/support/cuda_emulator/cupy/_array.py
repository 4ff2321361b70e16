"""The stand-in's arrays."""

import functools
import math
import types

import emulated_gpu as gpu
import numpy as np

from . import cuda

_CUDA = 2
# As CuPy's memory pool aligns its blocks.
_ALIGNMENT = 512
# Beside the ufuncs, what CuPy does in kernels alone, with no wait and no upload.
_CAPTURABLE = {"take", "take_along_axis", "where", "astype", "copy", "zeros_like", "full_like"}
_CAPTURABLE |= {"__lt__", "__mod__"}


def _unwrap(value, hosts_allowed=False):
    if isinstance(value, ndarray):
        if value.device != cuda.Device():
            raise ValueError(f"the array is on {value.device}, but {cuda.Device()} is current")
        return value._host
    if isinstance(value, np.ndarray) and not hosts_allowed:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if type(value) in (tuple, list):
        return type(value)(_unwrap(item, hosts_allowed) for item in value)
    return value


def _wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        return ndarray(np.asarray(value))
    if isinstance(value, tuple | list):
        items = [_wrap(item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value


def _recorded(function, arguments, options):
    """The result, which each replay of the graph computes anew. Until then no index is valid."""
    blanks = [np.zeros_like(x) if isinstance(x, np.ndarray) else x for x in arguments]
    result = np.array(function(*blanks, **options))
    cuda.get_current_stream().submit(lambda: np.copyto(result, function(*arguments, **options)))
    return ndarray(result)


def adapt(function):
    """A NumPy function, for arrays on the current device. A GPU raises no floating-point flags."""

    @functools.wraps(function)
    def adapted(*arguments, **options):
        options = {name: _unwrap(value) for name, value in options.items()}
        with np.errstate(all="ignore"):
            is_kernel = isinstance(function, np.ufunc) or function.__name__ in _CAPTURABLE
            if is_kernel and cuda.get_current_stream().is_capturing():
                return _recorded(function, _unwrap(arguments), options)
            result = _wrap(function(*_unwrap(arguments), **options))
        is_computed = isinstance(result, ndarray) and result._host.base is None
        if is_computed and cuda.get_current_stream().is_capturing():
            raise NotImplementedError(f"the stand-in cannot capture {function.__name__}")
        return result

    return adapted


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, host, device=None):
        self._host, self._device_id = host, (device or cuda.Device()).id
        # As in CuPy, reading these runs no Python.
        self.shape, self.strides, self.dtype = host.shape, host.strides, host.dtype
        self.data = types.SimpleNamespace(
            ptr=gpu.own(host, self._device_id), device_id=self._device_id
        )

    @property
    def device(self):
        return cuda.Device(self._device_id)

    @property
    def flags(self):
        flags = self._host.flags
        return types.SimpleNamespace(
            c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous
        )

    def get(self):
        cuda.get_current_stream(self._device_id).synchronize()
        return self._host.copy()

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __dlpack_device__(self):
        return _CUDA, self._device_id

    def __dlpack__(self, *, stream=None, **options):
        gpu.note_order(cuda.get_current_stream().ptr, stream)
        return self._host.__dlpack__(**options)

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key):
        with self.device:
            return _wrap(self._host[_unwrap(key, hosts_allowed=True)])

    def __setitem__(self, key, value):
        assign = _unwrap(self).__setitem__
        work = functools.partial(assign, _unwrap(key, hosts_allowed=True), _unwrap(value))
        cuda.get_current_stream().submit(work)

    def __repr__(self):
        return repr(self._host)


def _view_method(name):
    def method(self, *arguments, **options):
        return ndarray(getattr(self._host, name)(*arguments, **options), self.device)

    return method


def _reading_method(name):
    return lambda self, *arguments: getattr(self.get(), name)(*arguments)


for _name in ("ndim", "size", "itemsize", "nbytes"):
    setattr(ndarray, _name, property(lambda self, name=_name: getattr(self._host, name)))
for _name in ("T", "mT", "real"):
    setattr(
        ndarray,
        _name,
        property(lambda self, name=_name: ndarray(getattr(self._host, name), self.device)),
    )
for _name in ("view", "reshape", "transpose", "swapaxes", "squeeze"):
    setattr(ndarray, _name, _view_method(_name))
for _name in ("__bool__", "__int__", "__float__", "item", "tolist", "tobytes"):
    setattr(ndarray, _name, _reading_method(_name))

_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHERS = "eq ne lt le gt ge neg pos abs invert"
_METHODS = "all any argmax argmin astype copy cumsum fill max mean min ravel std sum var"
for _name in [
    *(f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r", "i")),
    *(f"__{name}__" for name in _OTHERS.split()),
    *_METHODS.split(),
]:
    setattr(ndarray, _name, adapt(getattr(np.ndarray, _name)))


def empty(shape, dtype=float, order="C"):
    """Filled with a pattern, so that an element that no kernel writes is noticed."""
    dtype = np.dtype(dtype)
    length = math.prod(map(int, np.atleast_1d(shape))) * dtype.itemsize
    if length > cuda.MEMORY:
        raise cuda.memory.OutOfMemoryError(f"Out of memory allocating {length:,} bytes")
    raw = np.full(length + _ALIGNMENT, 0xA5, np.uint8)
    cuda.get_current_stream().keep_for_graph(raw)
    block = raw[-raw.ctypes.data % _ALIGNMENT :][:length]
    return ndarray(block.view(dtype).reshape(shape, order=order))


def array(obj, dtype=None, copy=True, order="K"):
    if isinstance(obj, ndarray) and obj.device == cuda.Device():
        host = np.array(obj._host, dtype, copy=copy or None, order=order)
        if host is not obj._host and cuda.get_current_stream().is_capturing():
            return _recorded(np.array, (obj._host, dtype), {"order": order})
        return obj if host is obj._host else ndarray(host)
    host = obj._host if isinstance(obj, ndarray) else _unwrap(obj, hosts_allowed=True)
    return ndarray(np.array(host, dtype, order=order))


def asarray(a, dtype=None, order=None):
    return array(a, dtype, copy=False, order=order or "K")


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


class _Exported:
    def __init__(self, capsule):
        self._capsule = capsule

    def __dlpack__(self, **options):
        return self._capsule


def from_dlpack(array):
    kind, index = array.__dlpack_device__()
    if kind != _CUDA:
        raise TypeError(f"Unsupported array type: {kind}")
    with cuda.Device(index):
        # DLPack calls the legacy default stream 1.
        stream = cuda.get_current_stream().ptr or 1
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
        return ndarray(np.from_dlpack(_Exported(capsule)))
