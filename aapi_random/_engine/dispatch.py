"""Finds backends through their entry points, and picks the one that serves a call."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from .._loading import LOCK
from ..plugin import API_VERSION, Backend, Device, Launch, Signature
from .version_1 import as_launch

GENERIC = "generic"


class Served(NamedTuple):
    """One kernel call, and the backend that ran it."""

    operation: str
    dtype: str
    backend: str


class Table(NamedTuple):
    """The backends that loaded, highest priority first, and why the others did not."""

    loaded: dict[str, Backend]
    failed: dict[str, str]


# What the enclosing `use_backend` and `record_backends` blocks ask for.
asked_backend: ContextVar[str | None] = ContextVar("aapi_random_backend", default=None)
records: ContextVar[tuple[list[Served], ...]] = ContextVar("aapi_random_records", default=())


def _check_protocol(backend: Backend) -> None:
    if backend.api_version != API_VERSION:
        raise ValueError(f"it has api_version {backend.api_version!r}, not {API_VERSION}")
    serves = any(callable(getattr(backend, name, None)) for name in ("prepare", "kernel"))
    if not isinstance(backend.priority, int | float) or not serves:
        raise TypeError("it needs a numeric `priority`, and a method `prepare` or `kernel`")
    if not all(isinstance(kind, int) for kind in backend.device_types):
        raise TypeError("its `device_types` must be DLPack's integer codes")


@cache
def _discover() -> Table:
    from importlib.metadata import entry_points  # Slow to import, and not needed until now.

    loaded: dict[str, Backend] = {}
    failed = {}
    for entry in sorted(entry_points(group="aapi_random.backends"), key=lambda entry: entry.name):
        try:
            if entry.name == GENERIC or entry.name in loaded:
                raise ValueError(f"the name is taken, so {entry.value} is left out")
            backend = entry.load()
            _check_protocol(backend)
            loaded[entry.name] = backend
        except Exception as error:
            failed[entry.name] = f"{type(error).__name__}: {error}"
    _unreported.extend(failed)
    return Table(dict(sorted(loaded.items(), key=lambda item: -item[1].priority)), failed)


_unreported: list[str] = []


def table() -> Table:
    """The installed backends. Each that fails to load is warned of once."""
    with LOCK:
        found = _discover()
    while _unreported:
        name = _unreported.pop()
        message = f"the aapi_random backend {name!r} did not load: {found.failed[name]}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return found


def probe(backend: Backend) -> str:
    """The backend's own line on what it runs on. Raises if it cannot run here."""
    return str(backend.probe()) if hasattr(backend, "probe") else "loaded"


def _require(name: str) -> str:
    if name == GENERIC:
        return name
    loaded, failed = table()
    if name in loaded:
        probe(loaded[name])
        return name
    problem = f"did not load: {failed[name]}" if name in failed else "is unknown"
    raise ValueError(f"the backend {name!r} {problem}. Available: {', '.join([*loaded, GENERIC])}")


@cache
def _from_environment() -> str | None:
    name = os.environ.get("AAPI_RANDOM_BACKEND", "").strip()
    return _require(name) if name else None


def preferred() -> str | None:
    """The backend that the user has asked for, if any."""
    return asked_backend.get() or _from_environment()


def candidates(device: Device | None) -> list[tuple[str, Backend]]:
    """The backends to ask for a device, in order."""
    first = preferred()
    if device is None or first == GENERIC:
        return []
    serving = [item for item in table().loaded.items() if device.type in item[1].device_types]
    return sorted(serving, key=lambda item: item[0] != first)


def has_float64(device: Device) -> bool:
    """Whether a backend says that its kernels compute in float64 there, whatever a library has."""
    asked = (getattr(backend, "has_float64", None) for _, backend in candidates(device))
    return any(ask(device) for ask in asked if ask)


class Choice(NamedTuple):
    """A backend and its launch, which the generic path has none of."""

    backend: str
    launch: Launch | None = None
    takes_key_batches: bool = False


def select(signature: Signature, has_request: bool, has_indices: bool) -> Choice:
    """The first backend that serves a signature. Version 1 knows it if it ``has_request``."""
    for name, backend in candidates(signature.device):
        if has_indices and not getattr(backend, "takes_indices", False):
            continue
        with LOCK:
            if hasattr(backend, "prepare") and (launch := backend.prepare(signature)) is not None:
                return Choice(name, launch, True)
            asked = signature.operation, signature.dtype, signature.device
            find_kernel = getattr(backend, "kernel", None) if has_request else None
            if find_kernel and (kernel := find_kernel(*asked)) is not None:
                return Choice(name, as_launch(kernel, signature))
    return Choice(GENERIC)


def record(operation: str, dtype: str, backend: str) -> None:
    """Tell the enclosing ``record_backends`` blocks which backend has run a call."""
    for served in records.get():
        served.append(Served(operation, dtype, backend))


@contextmanager
def within(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """A block in which a context variable has a value."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def resumed(backend: str | None, is_recorded: bool = False) -> Iterator[None]:
    """For work that a library does after the call, with the backend that was asked for then."""
    with within(asked_backend, backend), within(records, records.get() if is_recorded else ()):
        yield


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Ask this backend first, within the block and in this thread or task.

    What it declines, or a device that it does not serve, goes to the others as usual. "generic"
    runs everything on the Array API path. ``AAPI_RANDOM_BACKEND`` sets the same for a process.

    Args:
        name: "cpu", "cuda", "sycl", "generic" or a plugin's name.

    Yields:
        None, for a ``with`` statement.

    Raises:
        ValueError: The backend is unknown or did not load.

    Example:
        >>> with ar.use_backend("generic"):
        ...     ar.integers(ar.key(0), 10, size=3)
        array([3, 5, 3])
    """
    with within(asked_backend, _require(name)):
        yield


@contextmanager
def record_backends() -> Iterator[list[Served]]:
    """Note which backend runs each call, within the block and in this thread or task.

    Yields:
        A list that gains an ``(operation, dtype, backend)`` for each call in the block.

    Example:
        >>> with ar.use_backend("generic"), ar.record_backends() as served:
        ...     x = ar.normal(ar.key(0), size=3)
        >>> served
        [Served(operation='normal', dtype='float64', backend='generic')]
    """
    served: list[Served] = []
    with within(records, (*records.get(), served)):
        yield served
