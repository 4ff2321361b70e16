"""Random sampling, densities with gradients, and logsumexp for any Array API array.

One seed gives the same numbers on every device::

    import aapi_random as ar
    ar.Generator(42).gamma([[0.3], [2.5]], 2.0, size=(2, 1000), dtype="float32")

Each method of ``Generator`` is also a function that takes a key from ``key(seed)`` first.
"""

from . import _sampling, plugin, stats
from ._dispatch import record_backends, use_backend
from ._generator import Generator, default_rng
from ._info import backend_info, operations
from ._key import fold_in, key, split
from ._logsumexp import logsumexp, logsumexp_vjp
from ._sampling import *  # noqa: F403
from ._threads import get_num_threads, set_num_threads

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
