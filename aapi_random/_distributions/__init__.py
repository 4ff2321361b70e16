"""A file for each distribution: its sampler, its density and its class."""

from ._bernoulli import bernoulli
from ._beta import beta
from ._binomial import binomial
from ._categorical import categorical
from ._cauchy import standard_cauchy
from ._chisquare import chisquare
from ._dirichlet import dirichlet
from ._exponential import exponential, standard_exponential
from ._f import f
from ._gamma import gamma, standard_gamma
from ._generalized_negative_binomial import generalized_negative_binomial
from ._geometric import geometric
from ._gumbel import gumbel
from ._hypergeometric import hypergeometric
from ._integers import integers
from ._laplace import laplace
from ._logistic import logistic
from ._lognormal import lognormal
from ._logseries import logseries
from ._multinomial import multinomial
from ._multivariate_hypergeometric import multivariate_hypergeometric
from ._multivariate_normal import multivariate_normal
from ._negative_binomial import negative_binomial
from ._noncentral_chisquare import noncentral_chisquare
from ._noncentral_f import noncentral_f
from ._normal import normal, standard_normal
from ._pareto import pareto
from ._poisson import poisson
from ._power import power
from ._rayleigh import rayleigh
from ._student_t import standard_t
from ._triangular import triangular
from ._truncated_normal import truncated_normal
from ._uniform import random, uniform
from ._vonmises import vonmises
from ._wald import wald
from ._weibull import weibull
from ._zipf import zipf

__all__ = [
    "bernoulli",
    "beta",
    "binomial",
    "categorical",
    "chisquare",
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
    "poisson",
    "power",
    "random",
    "rayleigh",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "truncated_normal",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]
