# Written by scripts/write_stubs.py from _registry.py.
# ruff: noqa
# fmt: off
from aapi_random._random.generator import Generator as Generator, default_rng as default_rng
from aapi_random._engine.info import backend_info as backend_info
from aapi_random.stats._laws.bernoulli import bernoulli as bernoulli
from aapi_random.stats._laws.beta import beta as beta
from aapi_random.stats._laws.binomial import binomial as binomial
from aapi_random.stats._laws.integers import bytes as bytes, integers as integers
from aapi_random.stats._laws.categorical import categorical as categorical
from aapi_random.stats._laws.chisquare import chisquare as chisquare
from aapi_random._arrangements._choice import choice as choice
from aapi_random.stats._laws.dirichlet import dirichlet as dirichlet
from aapi_random.stats._laws.exponential import exponential as exponential, standard_exponential as standard_exponential
from aapi_random.stats._laws.f import f as f
from aapi_random._random.keys import fold_in as fold_in, key as key, split as split
from aapi_random.stats._laws.gamma import gamma as gamma, standard_gamma as standard_gamma
from aapi_random.stats._laws.generalized_negative_binomial import generalized_negative_binomial as generalized_negative_binomial
from aapi_random.stats._laws.geometric import geometric as geometric
from aapi_random._registry import get_include as get_include, operations as operations
from aapi_random._engine.threads import get_num_threads as get_num_threads, set_num_threads as set_num_threads
from aapi_random.stats._laws.gumbel import gumbel as gumbel
from aapi_random.stats._laws.hypergeometric import hypergeometric as hypergeometric
from aapi_random.stats._laws.laplace import laplace as laplace
from aapi_random.stats._laws.logistic import logistic as logistic
from aapi_random.stats._laws.lognormal import lognormal as lognormal
from aapi_random.stats._laws.logseries import logseries as logseries
from aapi_random.special._logsumexp import logsumexp as logsumexp, logsumexp_vjp as logsumexp_vjp
from aapi_random.stats._laws.multinomial import multinomial as multinomial
from aapi_random.stats._laws.multivariate_hypergeometric import multivariate_hypergeometric as multivariate_hypergeometric
from aapi_random.stats._laws.multivariate_normal import multivariate_normal as multivariate_normal
from aapi_random.stats._laws.negative_binomial import negative_binomial as negative_binomial
from aapi_random.stats._laws.noncentral_chisquare import noncentral_chisquare as noncentral_chisquare
from aapi_random.stats._laws.noncentral_f import noncentral_f as noncentral_f
from aapi_random.stats._laws.normal import normal as normal, standard_normal as standard_normal
from aapi_random.stats._laws.pareto import pareto as pareto
from aapi_random._arrangements._permutation import permutation as permutation, permuted as permuted, shuffle as shuffle
from aapi_random import plugin as plugin, special as special, stats as stats
from aapi_random.stats._laws.poisson import poisson as poisson
from aapi_random.stats._laws.power import power as power
from aapi_random.stats._laws.uniform import random as random, uniform as uniform
from aapi_random.stats._laws.rayleigh import rayleigh as rayleigh
from aapi_random._engine.dispatch import record_backends as record_backends, use_backend as use_backend
from aapi_random._arrangements._shuffled_index import shuffled_index as shuffled_index
from aapi_random._sequences.sobol import sobol as sobol
from aapi_random.stats._laws.cauchy import standard_cauchy as standard_cauchy
from aapi_random.stats._laws.student_t import standard_t as standard_t
from aapi_random.stats._laws.triangular import triangular as triangular
from aapi_random.stats._laws.truncated_normal import truncated_normal as truncated_normal
from aapi_random.stats._laws.vonmises import vonmises as vonmises
from aapi_random.stats._laws.wald import wald as wald
from aapi_random.stats._laws.weibull import weibull as weibull
from aapi_random.stats._laws.zipf import zipf as zipf
__version__: str
