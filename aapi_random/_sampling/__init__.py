"""The stateless samplers. ``__all__`` is their registry."""

from ._beta import beta, dirichlet
from ._binomial import binomial
from ._exponential import exponential, standard_exponential
from ._gamma import gamma, standard_gamma
from ._integers import integers
from ._negative_binomial import generalized_negative_binomial, negative_binomial
from ._normal import normal, standard_normal
from ._poisson import poisson
from ._uniform import random, uniform

__all__ = [
    "beta",
    "binomial",
    "dirichlet",
    "exponential",
    "gamma",
    "generalized_negative_binomial",
    "integers",
    "negative_binomial",
    "normal",
    "poisson",
    "random",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "uniform",
]
