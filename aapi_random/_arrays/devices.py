"""Each library's device objects, and the strings that name them."""

import sys
from importlib import import_module
from typing import Any

from . import Array, Namespace, compat

_HOME_LIBRARIES = {"cpu": "numpy", "cuda": "cupy", "sycl": "dpnp"}
_EXTRAS = {
    **dict.fromkeys(("cupy", "cuda"), "aapi-random[cuda13] or aapi-random[cuda12]"),
    **dict.fromkeys(("dpnp", "dpctl"), "aapi-random[sycl]"),
}
# By the package that defines a device object's class.
_OWNERS = {"dpctl": "dpnp", "jaxlib": "jax"}


def import_library(name: str) -> Namespace:
    """Import an array library. If one of ours is missing, the error names the extra for it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get(name.partition(".")[0])) is None:
            raise
        raise ModuleNotFoundError(f"this device needs {name}: install {extra}") from error


def home_namespace(device: Any) -> Namespace:
    """The library that a device string stands for, or that a device object belongs to."""
    if not isinstance(device, str):
        package = type(device).__module__.partition(".")[0]
        if package == "builtins":
            raise TypeError(f"device must be a string or a library's device, got {device!r}")
        return import_library(_OWNERS.get(package, package))
    kind = device.partition(":")[0]
    if kind not in _HOME_LIBRARIES:
        raise ValueError(
            f"unknown device {device!r}. Available: 'cpu', 'cuda', 'cuda:N', 'sycl', 'sycl:cpu', "
            "'sycl:gpu', or a library's own device together with xp="
        )
    return import_library(_HOME_LIBRARIES[kind])


def resolve(library: str, xp: Namespace, device: Any) -> Any:
    """The library's own object for a device, or for its default one."""
    if library in ("numpy", "dask"):
        if device not in (None, "cpu"):
            raise ValueError(f"{library} has only the device 'cpu', got {device!r}")
        return "cpu"
    if library == "jax":
        return _jax_device(device)
    if library == "cupy":
        return _cuda_device(device)
    if library == "dpnp" and (device is None or isinstance(device, str)):
        device = sycl_device(device or "sycl")
    elif library != "torch" and isinstance(device, str):
        device = _listed_device(xp, device)
    return of_array(library, xp.empty((0,), dtype=xp.float32, device=device))


def cuda_device_count() -> int:
    """How many GPUs CuPy sees. Raises if it has no driver or no GPU."""
    runtime = import_library("cupy").cuda.runtime
    try:
        return int(runtime.getDeviceCount())
    except runtime.CUDARuntimeError as error:
        raise RuntimeError(f"CUDA needs an NVIDIA GPU and a driver for it: {error}") from error


def _cuda_device(device: Any) -> Any:
    cuda, count = import_library("cupy").cuda, cuda_device_count()
    if device is None or (isinstance(device, str) and device == "cuda"):
        return cuda.Device()
    names = [f"cuda:{index}" for index in range(count)]
    index = device.id if isinstance(device, cuda.Device) else device
    name = f"cuda:{index}" if isinstance(index, int) else index
    if name not in names:
        raise ValueError(f"CuPy has no device {name!r}. Available: {', '.join(names)}")
    return cuda.Device(names.index(name))


def sycl_device(name: str) -> Any:
    """The device of a name: "sycl", or one of dpctl's filter strings with or without "sycl:"."""
    dpctl, selector = import_library("dpctl"), name.removeprefix("sycl").removeprefix(":")
    try:
        return dpctl.SyclDevice(selector) if selector else dpctl.select_default_device()
    except dpctl.SyclDeviceCreationError:
        if found := [f"sycl:{device.filter_string}" for device in dpctl.get_devices()]:
            raise ValueError(f"no SYCL device is {name!r}. Available: {', '.join(found)}") from None
        raise RuntimeError(
            "SYCL found no device. Install a GPU's driver, or for the CPU install intel-opencl-rt "
            f"and set OCL_ICD_FILENAMES={sys.prefix}/lib/libintelocl.so"
        ) from None


def _jax_device(device: Any) -> Any:
    if not isinstance(device, str):
        return device
    platform, _, index = device.partition(":")
    return sys.modules["jax"].devices(platform)[int(index or 0)]


def _listed_device(xp: Namespace, name: str) -> Any:
    listed = xp.__array_namespace_info__().devices()
    for device in listed:
        if name == str(device) or repr(name) in repr(device):
            return device
    raise ValueError(f"unknown device {name!r}. Available: {', '.join(map(str, listed))}")


def of_array(library: str, array: Array) -> Any:
    """An array's device."""
    return "cpu" if library == "dask" else compat.device(array)


def are_same(library: str, first: Any, second: Any) -> bool:
    """Whether arrays on the two devices can be used together."""
    if library == "dpnp":
        return bool(first.sycl_queue == second.sycl_queue)
    return bool(first == second)


def describe(library: str, device: Any) -> str:
    """A device's name in a message. Two SYCL queues of one device get different names."""
    if library == "cupy":
        return f"cuda:{device.id}"
    if library == "dpnp":
        return f"{device}, queue {hash(device.sycl_queue):#x}"
    return str(device)


def to_text(library: str, device: Any) -> str | None:
    """A string from which ``resolve`` finds the device again, in another process too."""
    if device is None:
        return None
    if library == "cupy":
        return f"cuda:{device.id}"
    if library == "dpnp":
        return f"sycl:{device.sycl_device.filter_string}"
    if library == "jax":
        return f"{device.platform}:{device.id}"
    return str(device)
