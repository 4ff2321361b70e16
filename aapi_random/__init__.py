"""Random sampling, densities with gradients, and logsumexp for any Array API array.

One seed gives the same numbers on every device::

    import aapi_random as ar
    ar.Generator(42).gamma([[0.3], [2.5]], 2.0, size=(2, 1000), dtype="float32")

Each method of ``Generator`` is also a function that takes a key from ``key(seed)`` first.
"""

# _libraries loads now, since threads that unpickle its modules at once could deadlock on it.
from . import _first_release, _libraries, _loading, _registry  # noqa: F401
from ._transforms import torch_hooks as _torch_hooks  # noqa: F401

__version__ = "0.3.0"

_loading.export_lazily(__name__, _registry.TOP_LEVEL)
_loading.TRANSFORMS.update(
    (library, f"{__name__}._transforms.{library}")
    for library in ("cubed", "dask", "jax", "jax_cuda", "sparse", "torch")
)
