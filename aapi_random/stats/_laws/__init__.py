"""A file for each distribution: its sampler, its density and its class."""

from .bernoulli import bernoulli
from .beta import beta
from .binomial import binomial
from .categorical import categorical
from .cauchy import standard_cauchy
from .chisquare import chisquare
from .dirichlet import dirichlet
from .exponential import exponential, standard_exponential
from .f import f
from .gamma import gamma, standard_gamma
from .generalized_negative_binomial import generalized_negative_binomial
from .geometric import geometric
from .gumbel import gumbel
from .hypergeometric import hypergeometric
from .integers import integers
from .laplace import laplace
from .logistic import logistic
from .lognormal import lognormal
from .logseries import logseries
from .multinomial import multinomial
from .multivariate_hypergeometric import multivariate_hypergeometric
from .multivariate_normal import multivariate_normal
from .negative_binomial import negative_binomial
from .noncentral_chisquare import noncentral_chisquare
from .noncentral_f import noncentral_f
from .normal import normal, standard_normal
from .pareto import pareto
from .poisson import poisson
from .power import power
from .rayleigh import rayleigh
from .student_t import standard_t
from .triangular import triangular
from .truncated_normal import truncated_normal
from .uniform import random, uniform
from .vonmises import vonmises
from .wald import wald
from .weibull import weibull
from .zipf import zipf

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
