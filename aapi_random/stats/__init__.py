"""Distributions for any Array API array: densities, tails, quantiles, moments and gradients.

For example::

    import aapi_random as ar
    gamma = ar.stats.Gamma(2.5, scale=[[1.0], [2.0]])
    gamma.logpdf([0.5, 1.0, 4.0])       # shape (2, 3)
    gamma.logpdf_vjp([0.5, 1.0, 4.0])   # {"x": ..., "shape": ..., "scale": ...}
"""

from .. import _loading, _registry

_loading.export_lazily(__name__, _registry.STATS)
