"""Densities with gradients, for any Array API array.

For example::

    import aapi_random as ar
    gamma = ar.stats.Gamma(2.5, scale=[[1.0], [2.0]])
    gamma.logpdf([0.5, 1.0, 4.0])       # shape (2, 3)
    gamma.logpdf_vjp([0.5, 1.0, 4.0])   # {"x": ..., "shape": ..., "scale": ...}
"""

from ._beta import Beta
from ._binomial import Binomial
from ._dirichlet import Dirichlet
from ._exponential import Exponential
from ._gamma import Gamma
from ._negative_binomial import GeneralizedNegativeBinomial, NegativeBinomial
from ._normal import Normal
from ._poisson import Poisson
from ._uniform import Uniform

__all__ = [
    "Beta",
    "Binomial",
    "Dirichlet",
    "Exponential",
    "Gamma",
    "GeneralizedNegativeBinomial",
    "NegativeBinomial",
    "Normal",
    "Poisson",
    "Uniform",
]
