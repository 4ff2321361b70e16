"""Distributions for any Array API array: densities, tails, quantiles, moments and gradients.

For example::

    import aapi_random as ar
    gamma = ar.stats.Gamma(2.5, scale=[[1.0], [2.0]])
    gamma.logpdf([0.5, 1.0, 4.0])       # shape (2, 3)
    gamma.logpdf_vjp([0.5, 1.0, 4.0])   # {"x": ..., "shape": ..., "scale": ...}
"""

from ._laws.bernoulli import Bernoulli
from ._laws.beta import Beta
from ._laws.binomial import Binomial
from ._laws.categorical import Categorical
from ._laws.cauchy import Cauchy
from ._laws.chisquare import ChiSquare
from ._laws.dirichlet import Dirichlet
from ._laws.exponential import Exponential
from ._laws.f import F
from ._laws.gamma import Gamma
from ._laws.generalized_negative_binomial import GeneralizedNegativeBinomial
from ._laws.geometric import Geometric
from ._laws.gumbel import Gumbel
from ._laws.hypergeometric import Hypergeometric
from ._laws.laplace import Laplace
from ._laws.logistic import Logistic
from ._laws.lognormal import LogNormal
from ._laws.logseries import LogSeries
from ._laws.multinomial import Multinomial
from ._laws.multivariate_hypergeometric import MultivariateHypergeometric
from ._laws.multivariate_normal import MultivariateNormal
from ._laws.negative_binomial import NegativeBinomial
from ._laws.noncentral_chisquare import NoncentralChiSquare
from ._laws.noncentral_f import NoncentralF
from ._laws.normal import Normal
from ._laws.pareto import Pareto
from ._laws.poisson import Poisson
from ._laws.power import Power
from ._laws.rayleigh import Rayleigh
from ._laws.student_t import StudentT
from ._laws.triangular import Triangular
from ._laws.truncated_normal import TruncatedNormal
from ._laws.uniform import Uniform
from ._laws.vonmises import VonMises
from ._laws.wald import Wald
from ._laws.weibull import Weibull
from ._laws.zipf import Zipf

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "ChiSquare",
    "Dirichlet",
    "Exponential",
    "F",
    "Gamma",
    "GeneralizedNegativeBinomial",
    "Geometric",
    "Gumbel",
    "Hypergeometric",
    "Laplace",
    "LogNormal",
    "LogSeries",
    "Logistic",
    "Multinomial",
    "MultivariateHypergeometric",
    "MultivariateNormal",
    "NegativeBinomial",
    "NoncentralChiSquare",
    "NoncentralF",
    "Normal",
    "Pareto",
    "Poisson",
    "Power",
    "Rayleigh",
    "StudentT",
    "Triangular",
    "TruncatedNormal",
    "Uniform",
    "VonMises",
    "Wald",
    "Weibull",
    "Zipf",
]
