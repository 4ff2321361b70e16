"""What torch, JAX, Dask and scipy.sparse need beyond the Array API standard.

Each library has a module here, which is imported only when its arrays turn up.
"""

from ._function import Function, evaluate, gradients, has_torch_gradient, is_chunked

__all__ = ["Function", "evaluate", "gradients", "has_torch_gradient", "is_chunked"]
