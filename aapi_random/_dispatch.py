"""Finds backends through their entry points, and picks the one that serves a call."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

from .plugin import API_VERSION, Backend, Device, Kernel

GENERIC = "generic"


class Served(NamedTuple):
    """One kernel call, and the backend that ran it."""

    operation: str
    dtype: str
    backend: str


class Scope(NamedTuple):
    """What the enclosing ``use_backend`` and ``record_backends`` blocks ask for."""

    preferred: str | None = None
    records: tuple[list[Served], ...] = ()


class Table(NamedTuple):
    """The backends that loaded, highest priority first, and why the others did not."""

    loaded: dict[str, Backend]
    failed: dict[str, str]


_OUTSIDE = Scope()
scope: ContextVar[Scope | None] = ContextVar("aapi_random_scope", default=None)


# Held wherever a backend may be imported. A child that was forked in the middle of another
# thread's import would wait for that import for ever, so a fork waits for this.
_loading = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def _check_protocol(backend: Backend) -> None:
    if backend.api_version != API_VERSION:
        raise ValueError(f"it has api_version {backend.api_version!r}, not {API_VERSION}")
    if not isinstance(backend.priority, int | float) or not callable(backend.kernel):
        raise TypeError("it needs a numeric `priority` and a method `kernel`")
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
    with _loading:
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
    return (scope.get() or _OUTSIDE).preferred or _from_environment()


def candidates(device: Device | None) -> list[tuple[str, Backend]]:
    """The backends to ask for a device, in order."""
    first = preferred()
    if device is None or first == GENERIC:
        return []
    serving = [item for item in table().loaded.items() if device.type in item[1].device_types]
    return sorted(serving, key=lambda item: item[0] != first)


def select(operation: str, dtype: str, device: Device | None) -> tuple[str, Kernel | None]:
    """The first backend with a kernel for the call, or the generic path and None."""
    for name, backend in candidates(device):
        with _loading:
            kernel = backend.kernel(operation, dtype, device)  # type: ignore[arg-type]
        if kernel is not None:
            return name, kernel
    return GENERIC, None


def record(operation: str, dtype: str, backend: str) -> None:
    """Tell the enclosing ``record_backends`` blocks which backend has run a call."""
    for served in (scope.get() or _OUTSIDE).records:
        served.append(Served(operation, dtype, backend))


@contextmanager
def _within(inner: Scope) -> Iterator[None]:
    token = scope.set(inner)
    try:
        yield
    finally:
        scope.reset(token)


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Ask this backend first, within the block and in this thread or task.

    What it declines, or a device that it does not serve, goes to the others as usual. "generic"
    runs everything on the Array API path. ``AAPI_RANDOM_BACKEND`` sets the same for a process.
    """
    with _within((scope.get() or _OUTSIDE)._replace(preferred=_require(name))):
        yield


@contextmanager
def record_backends() -> Iterator[list[Served]]:
    """Give a list that gains an ``(operation, dtype, backend)`` for each call in the block."""
    served: list[Served] = []
    outer = scope.get() or _OUTSIDE
    with _within(outer._replace(records=(*outer.records, served))):
        yield served
