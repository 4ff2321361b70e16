"""What is installed: the operations, and the backends that can serve them."""

from dataclasses import dataclass

from . import _dispatch, _sampling
from ._arrays import Array, exchange
from ._arrays.control import is_lazy
from ._arrays.placement import HOST, Placement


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

    The default is a NumPy array.
    """
    table = _dispatch.table()
    loaded, failed = {}, dict(table.failed)
    for name, backend in table.loaded.items():
        try:
            loaded[name] = _dispatch.probe(backend)
        except Exception as error:
            failed[name] = f"{type(error).__name__}: {error}"
    placement = HOST if array is None else Placement.of(array)
    device = None if is_lazy(array) else exchange.dlpack_device(placement)
    asked = [name for name, _ in _dispatch.candidates(device) if name in loaded]
    return BackendInfo(loaded, failed, (*asked, _dispatch.GENERIC))


def operations() -> tuple[str, ...]:
    """The public name of every sampler, distribution (as "stats.Gamma") and reduction."""
    from . import stats

    distributions = (f"stats.{name}" for name in stats.__all__)
    return (*_sampling.__all__, *distributions, "logsumexp", "logsumexp_vjp")
