"""Which backends are installed, and which would serve an array."""

from dataclasses import dataclass

from .._arrays import Array
from .._libraries import is_lazy, memory_of, placement_of
from . import dispatch


@dataclass(frozen=True)
class BackendInfo:
    """The result of ``backend_info``. Print it, or read its fields.

    Attributes:
        loaded: Each usable backend's name, with a line on what it runs on.
        failed: Each other backend's name, with the reason.
        serving: The backends that a call on the array asks, in order. The last is "generic".
    """

    loaded: dict[str, str]
    failed: dict[str, str]
    serving: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"{name}: {description}" for name, description in self.loaded.items()]
        lines += [f"{name}: not available ({reason})" for name, reason in self.failed.items()]
        return "\n".join([*lines, f"asked in this order: {', '.join(self.serving)}"])


def backend_info(array: Array | None = None) -> BackendInfo:
    """Which backends loaded, which did not and why, and which would serve ``array``.

    Args:
        array: An array of any library. The default is a NumPy array.

    Returns:
        An object to print, with the fields ``loaded``, ``failed`` and ``serving``.

    Raises:
        ValueError: ``AAPI_RANDOM_BACKEND`` names a backend that is unknown or did not load.

    Example:
        >>> ar.backend_info(np.ones(3)).serving[-1]
        'generic'
    """
    table = dispatch.table()
    loaded, failed = {}, dict(table.failed)
    for name, backend in table.loaded.items():
        try:
            loaded[name] = dispatch.probe(backend)
        except Exception as error:
            failed[name] = f"{type(error).__name__}: {error}"
    memory = None if is_lazy(array) else memory_of(placement_of(array))
    device = memory.device if memory else None
    asked = [name for name, _ in dispatch.candidates(device) if name in loaded]
    return BackendInfo(loaded, failed, (*asked, dispatch.GENERIC))
