"""Random sampling, densities with gradients, and logsumexp for any Array API array.

One seed gives the same numbers on every device::

    import aapi_random as ar
    ar.Generator(42).gamma([[0.3], [2.5]], 2.0, size=(2, 1000), dtype="float32")

Each method of ``Generator`` is also a function that takes a key from ``key(seed)`` first.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from . import _sampling, plugin
from ._dispatch import record_backends, use_backend
from ._generator import Generator, default_rng
from ._info import backend_info, operations
from ._key import fold_in, key, split
from ._logsumexp import logsumexp, logsumexp_vjp
from ._sampling import *  # noqa: F403
from ._threads import get_num_threads, set_num_threads

if TYPE_CHECKING:
    from . import stats
else:

    def __getattr__(name):
        # Programs that only draw need not wait for the densities' import.
        if name == "stats":
            return _import_module(".stats", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__version__ = "0.1.0"

__all__ = [
    "Generator",
    "backend_info",
    "default_rng",
    "fold_in",
    "get_num_threads",
    "key",
    "logsumexp",
    "logsumexp_vjp",
    "operations",
    "plugin",
    "record_backends",
    "set_num_threads",
    "split",
    "stats",
    "use_backend",
]
__all__ += _sampling.__all__
