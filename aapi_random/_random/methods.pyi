# Written by scripts/write_stubs.py from _registry.py.
# ruff: noqa
# fmt: off
# mypy: disable-error-code="assignment"
import numpy as np
import aapi_random as ar
class GeneratorMethods(np.random.Generator):
    bernoulli = ar.bernoulli
    beta = ar.beta
    binomial = ar.binomial
    bytes, integers = ar.bytes, ar.integers
    categorical = ar.categorical
    chisquare = ar.chisquare
    choice = ar.choice
    dirichlet = ar.dirichlet
    exponential, standard_exponential = ar.exponential, ar.standard_exponential
    f = ar.f
    gamma, standard_gamma = ar.gamma, ar.standard_gamma
    generalized_negative_binomial = ar.generalized_negative_binomial
    geometric = ar.geometric
    gumbel = ar.gumbel
    hypergeometric = ar.hypergeometric
    laplace = ar.laplace
    logistic = ar.logistic
    lognormal = ar.lognormal
    logseries = ar.logseries
    multinomial = ar.multinomial
    multivariate_hypergeometric = ar.multivariate_hypergeometric
    multivariate_normal = ar.multivariate_normal
    negative_binomial = ar.negative_binomial
    noncentral_chisquare = ar.noncentral_chisquare
    noncentral_f = ar.noncentral_f
    normal, standard_normal = ar.normal, ar.standard_normal
    pareto = ar.pareto
    permutation, permuted, shuffle = ar.permutation, ar.permuted, ar.shuffle
    poisson = ar.poisson
    power = ar.power
    random, uniform = ar.random, ar.uniform
    rayleigh = ar.rayleigh
    standard_cauchy = ar.standard_cauchy
    standard_t = ar.standard_t
    triangular = ar.triangular
    truncated_normal = ar.truncated_normal
    vonmises = ar.vonmises
    wald = ar.wald
    weibull = ar.weibull
    zipf = ar.zipf
