"""Distributions for any Array API array: densities, tails, quantiles, moments and gradients.

For example::

    import aapi_random as ar
    gamma = ar.stats.Gamma(2.5, scale=[[1.0], [2.0]])
    gamma.logpdf([0.5, 1.0, 4.0])       # shape (2, 3)
    gamma.logpdf_vjp([0.5, 1.0, 4.0])   # {"x": ..., "shape": ..., "scale": ...}
"""

from ._distributions._bernoulli import Bernoulli
from ._distributions._beta import Beta
from ._distributions._binomial import Binomial
from ._distributions._categorical import Categorical
from ._distributions._cauchy import Cauchy
from ._distributions._chisquare import ChiSquare
from ._distributions._dirichlet import Dirichlet
from ._distributions._exponential import Exponential
from ._distributions._f import F
from ._distributions._gamma import Gamma
from ._distributions._generalized_negative_binomial import GeneralizedNegativeBinomial
from ._distributions._geometric import Geometric
from ._distributions._gumbel import Gumbel
from ._distributions._hypergeometric import Hypergeometric
from ._distributions._laplace import Laplace
from ._distributions._logistic import Logistic
from ._distributions._lognormal import LogNormal
from ._distributions._logseries import LogSeries
from ._distributions._multinomial import Multinomial
from ._distributions._multivariate_hypergeometric import MultivariateHypergeometric
from ._distributions._multivariate_normal import MultivariateNormal
from ._distributions._negative_binomial import NegativeBinomial
from ._distributions._noncentral_chisquare import NoncentralChiSquare
from ._distributions._noncentral_f import NoncentralF
from ._distributions._normal import Normal
from ._distributions._pareto import Pareto
from ._distributions._poisson import Poisson
from ._distributions._power import Power
from ._distributions._rayleigh import Rayleigh
from ._distributions._student_t import StudentT
from ._distributions._triangular import Triangular
from ._distributions._truncated_normal import TruncatedNormal
from ._distributions._uniform import Uniform
from ._distributions._vonmises import VonMises
from ._distributions._wald import Wald
from ._distributions._weibull import Weibull
from ._distributions._zipf import Zipf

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
