"""The library and device on which a result lives."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from . import Array, Namespace, compat, devices

# Libraries whose own namespace is not the standard one.
_STANDARD_NAMESPACES = {
    "cupy": "array_api_compat.cupy",
    "dask": "array_api_compat.dask.array",
    "jax": "jax.numpy",
    "numpy": "numpy",
    "torch": "array_api_compat.torch",
}


@cache
def _top_package(module: str) -> str:
    return module.rpartition("array_api_compat.")[2].partition(".")[0]


def _library(xp: Namespace) -> str:
    return _top_package(xp.__name__)


def _standard_namespace(xp: Namespace) -> Namespace:
    if hasattr(xp, "__name__") and _library(xp) in _STANDARD_NAMESPACES:
        return import_module(_STANDARD_NAMESPACES[_library(xp)])
    if not hasattr(xp, "__array_namespace_info__"):
        raise TypeError(f"xp must be an Array API namespace, such as numpy or torch, got {xp!r}")
    return xp


def is_array(value: object) -> bool:
    """Whether a value is an array of some library. NumPy's scalars count as numbers."""
    if isinstance(value, int | float | np.generic):
        return False
    return isinstance(value, np.ndarray) or bool(compat.is_array_api_obj(value))


class Placement(NamedTuple):
    """A standard namespace and one of its devices. Traced arrays have the device None."""

    xp: Namespace
    device: Any

    @classmethod
    def of(cls, array: Array) -> "Placement":
        """Where an array lives."""
        if isinstance(array, np.ndarray | np.generic):
            return HOST
        xp = _standard_namespace(compat.array_namespace(array))
        return cls(xp, devices.of_array(_library(xp), array))

    @classmethod
    def named(cls, device: Any, xp: Namespace | None) -> "Placement | None":
        """What the arguments ``device`` and ``xp`` ask for, if anything."""
        if xp is None and device is None:
            return None
        xp = _standard_namespace(devices.home_namespace(device) if xp is None else xp)
        return cls(xp, devices.resolve(_library(xp), xp, device))

    @property
    def library(self) -> str:
        """The name of the library's top package."""
        return _top_package(self.xp.__name__)

    def admits(self, other: "Placement") -> bool:
        """Whether arrays of the two can meet in one call."""
        if self.xp is not other.xp:
            return False
        if self.device is None or other.device is None:
            return True
        return devices.are_same(self.library, self.device, other.device)

    def selected(self) -> AbstractContextManager[Any]:
        """A block in which the namespace works on this device. CuPy ignores ``device=``."""
        return self.xp.cuda.Device(self.device.id) if self.library == "cupy" else nullcontext()

    def upload(self, host: np.ndarray[Any, Any]) -> Array:
        """A NumPy array's values, here."""
        if self.xp is np:
            return host
        # Several libraries refuse negative strides and read-only memory.
        return self.xp.asarray(np.require(host, requirements=["C", "W"]), device=self.device)

    def __str__(self) -> str:
        if self.xp is np:
            return self.library
        return f"{self.library} on {devices.describe(self.library, self.device)}"

    def to_text(self) -> tuple[str, str | None]:
        """Names from which ``from_text`` finds this placement again, in another process too."""
        module = {"dask": "dask.array", "jax": "jax.numpy"}.get(self.library, self.library)
        if self.library not in _STANDARD_NAMESPACES:
            module = self.xp.__name__
        return module, devices.to_text(self.library, self.device)

    @classmethod
    def from_text(cls, module: str, device: str | None) -> "Placement | None":
        """The inverse of ``to_text``."""
        return cls.named(device, devices.import_library(module))


HOST = Placement(np, "cpu")


def locate(asked: Placement | None, inputs: Mapping[str, object]) -> Placement | None:
    """The one placement of the named inputs, and of ``asked``, or None if nothing has any.

    Numbers and lists go anywhere, and so do NumPy arrays if a placement was asked for, except as
    ``out`` or ``like``.
    """
    found, source = asked, "the result was asked for in"
    for name, value in inputs.items():
        if not is_array(value):
            continue
        here = Placement.of(value)
        is_upload = here is HOST and name not in ("out", "like")
        if is_upload and (asked is not None or value.ndim == 0):  # type: ignore[attr-defined]
            continue
        if found is None:
            found, source = here, f"{name} is in"
        elif not found.admits(here):
            kind = ValueError if found.xp is here.xp else TypeError
            raise kind(f"{name} is in {here}, but {source} {found}. Move one of them first")
    return found
