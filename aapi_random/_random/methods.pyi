# Written by scripts/write_stubs.py from _registry.py.
# ruff: noqa
# fmt: off
# mypy: disable-error-code="assignment"
import numpy as np
import aapi_random as ar
class GeneratorMethods(np.random.Generator):
    bernoulli, beta, binomial, bytes = ar.bernoulli, ar.beta, ar.binomial, ar.bytes
    categorical, chisquare, choice, dirichlet = ar.categorical, ar.chisquare, ar.choice, ar.dirichlet
    exponential, f, gamma = ar.exponential, ar.f, ar.gamma
    generalized_negative_binomial, geometric = ar.generalized_negative_binomial, ar.geometric
    gumbel, hypergeometric, integers, laplace = ar.gumbel, ar.hypergeometric, ar.integers, ar.laplace
    logistic, lognormal, logseries, multinomial = ar.logistic, ar.lognormal, ar.logseries, ar.multinomial
    multivariate_hypergeometric = ar.multivariate_hypergeometric
    multivariate_normal, negative_binomial = ar.multivariate_normal, ar.negative_binomial
    noncentral_chisquare, noncentral_f, normal = ar.noncentral_chisquare, ar.noncentral_f, ar.normal
    pareto, permutation, permuted, poisson = ar.pareto, ar.permutation, ar.permuted, ar.poisson
    power, random, rayleigh, shuffle, sobol = ar.power, ar.random, ar.rayleigh, ar.shuffle, ar.sobol
    standard_cauchy, standard_exponential = ar.standard_cauchy, ar.standard_exponential
    standard_gamma, standard_normal = ar.standard_gamma, ar.standard_normal
    standard_t, triangular, truncated_normal = ar.standard_t, ar.triangular, ar.truncated_normal
    uniform, vonmises, wald, weibull, zipf = ar.uniform, ar.vonmises, ar.wald, ar.weibull, ar.zipf
