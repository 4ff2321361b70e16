"""The stateless samplers. ``__all__`` is their registry."""

from ._beta import beta, dirichlet
from ._binomial import binomial
from ._bytes import bytes
from ._chisquare import chisquare, f, noncentral_chisquare, noncentral_f, standard_t
from ._choice import choice
from ._exponential import exponential, standard_exponential
from ._gamma import gamma, standard_gamma
from ._hypergeometric import hypergeometric
from ._integers import integers
from ._location_scale import gumbel, laplace, logistic, standard_cauchy
from ._long_tails import geometric, logseries, zipf
from ._multinomial import multinomial, multivariate_hypergeometric
from ._multivariate_normal import multivariate_normal
from ._negative_binomial import generalized_negative_binomial, negative_binomial
from ._normal import lognormal, normal, standard_normal
from ._permutation import permutation, permuted, shuffle
from ._poisson import poisson
from ._powers import pareto, power, rayleigh, weibull
from ._triangular import triangular
from ._uniform import random, uniform
from ._vonmises import vonmises
from ._wald import wald

__all__ = [
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "generalized_negative_binomial",
    "geometric",
    "gumbel",
    "hypergeometric",
    "integers",
    "laplace",
    "logistic",
    "lognormal",
    "logseries",
    "multinomial",
    "multivariate_hypergeometric",
    "multivariate_normal",
    "negative_binomial",
    "noncentral_chisquare",
    "noncentral_f",
    "normal",
    "pareto",
    "permutation",
    "permuted",
    "poisson",
    "power",
    "random",
    "rayleigh",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]
