"""Random sampling, densities with gradients, and logsumexp for any Array API array.

One seed gives the same numbers on every device::

    import aapi_random as ar
    ar.Generator(42).gamma([[0.3], [2.5]], 2.0, size=(2, 1000), dtype="float32")

Each method of ``Generator`` is also a function that takes a key from ``key(seed)`` first.
"""

from . import _arrangements, _first_release, plugin, special, stats  # noqa: F401
from ._arrangements import *  # noqa: F403
from ._engine.dispatch import record_backends, use_backend
from ._engine.info import backend_info
from ._engine.threads import get_num_threads, set_num_threads
from ._random.generator import Generator, default_rng
from ._random.keys import fold_in, key, split
from .special import logsumexp, logsumexp_vjp
from .stats import _laws
from .stats._laws import *  # noqa: F403

__version__ = "0.3.0"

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
__all__ += _arrangements.__all__
__all__ += _laws.__all__


def operations() -> tuple[str, ...]:
    """The public name of every sampler, distribution (as "stats.Gamma") and reduction.

    Returns:
        The names, as the conformance suite's ``--operations`` takes them.

    Example:
        >>> [name for name in ar.operations() if name.endswith("Poisson") or name == "poisson"]
        ['poisson', 'stats.Poisson']
    """
    samplers = sorted([*_arrangements.__all__, *_laws.__all__])
    return (*samplers, *(f"stats.{name}" for name in stats.__all__), *special.__all__)


# Pickles and help() name the public path.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
