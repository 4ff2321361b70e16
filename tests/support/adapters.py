"""Laws for the adapters' tests, each with the name of its constraint in torch and NumPyro."""

import doctest
from math import inf

import numpy as np
import pytest
from support.own_laws import Kumaraswamy, PositivePoisson

import aapi_random as ar
from aapi_random import stats

COV = [[2.0, 0.5], [0.5, 1.0]]
# Each takes a function that makes a library's array.
LAWS = {
    "Normal": (lambda a: stats.Normal(a([0.5, 1.0]), 2.0), "real"),
    "Gamma": (lambda a: stats.Gamma(a([[2.5], [4.0]]), rate=a([1.0, 2.0, 3.0])), "nonnegative"),
    "Beta": (lambda a: stats.Beta(a(2.0), 3.0), "unit_interval"),
    "numbers": (lambda a: stats.HalfCauchy(2.0), "nonnegative"),
    "lists": (lambda a: stats.Weibull([1.5, 2.5]), "nonnegative"),
    "NumPy": (lambda a: stats.Gumbel(np.float32([1.5, 2.5])), "real"),
    "own": (lambda a: Kumaraswamy(a(2.0), 3.0), "unit_interval"),
    "from 1": (lambda a: stats.TruncatedNormal(a(0.5), low=1.0), None),
    "up to 1": (lambda a: stats.TruncatedNormal(a(0.5), high=1.0), None),
    "Uniform": (lambda a: stats.Uniform(-1.0, a([2.0, 3.0])), None),
    "all ends": (
        lambda a: stats.TruncatedNormal(low=a([-inf, -inf, -1, 1]), high=a([inf, -2, inf, 1.5])),
        None,
    ),
    "Poisson": (lambda a: stats.Poisson(a([0.5, 9.0])), None),
    "own count": (lambda a: PositivePoisson(a(2.0)), "positive_integer"),
    "Bernoulli": (lambda a: stats.Bernoulli(logits=a([0.5, -1.0])), "boolean"),
    "Binomial": (lambda a: stats.Binomial(4, a([0.5, 0.25])), None),
    "Categorical": (lambda a: stats.Categorical(a([[1.0, 2.0, 3.0], [1.0, 0.0, 1.0]])), None),
    "Multinomial": (lambda a: stats.Multinomial(5, a([0.25, 0.25, 0.5])), None),
    "Dirichlet": (lambda a: stats.Dirichlet(a([[2.0, 3.0, 4.0], [5.0, 2.0, 2.0]])), "simplex"),
    "vector": (lambda a: stats.MultivariateNormal(a([1.0, 2.0]), a(COV)), "real_vector"),
    "MultivariateT": (lambda a: stats.MultivariateT(9.0, a([1.0, 2.0]), a(COV)), "real_vector"),
    "Wishart": (lambda a: stats.Wishart(a([5.0, 7.0]), a(COV)), "positive_definite"),
    "LKJCholesky": (lambda a: stats.LKJCholesky(3, a(2.0)), "corr_cholesky"),
    "Truncated": (lambda a: stats.Truncated(stats.Gamma(a([2.0, 3.0])), high=1), "unit_interval"),
    "Censored": (lambda a: stats.Censored(stats.Normal(a([0.5, 1.0])), low=0), "nonnegative"),
    "Mixture": (lambda a: stats.Mixture(stats.Normal(a([[0.0, 3.0]])), a([0.25, 0.75])), None),
    "ZeroInflated": (lambda a: stats.ZeroInflated(stats.Geometric(0.5), a([0.25, 0.5])), None),
    "scaled": (lambda a: 1 - stats.Gamma(a([2.0, 3.0])), None),
    "Independent": (lambda a: stats.Independent(stats.Uniform(0.0, a([[1.0, 2.0]]))), None),
    "simplices": (lambda a: stats.Independent(stats.Dirichlet(a([[2.0, 3.0], [4.0, 5.0]]))), None),
    "mixed vectors": (
        lambda a: stats.Mixture(stats.Dirichlet(a([[2.0, 3.0, 2.0], [4.0, 5.0, 9.0]])), [1, 1]),
        "simplex",
    ),
    "unlike vectors": (
        lambda a: stats.Mixture(
            [stats.Dirichlet(a([2.0, 3.0])), stats.MultivariateNormal(a([1.0, 2.0]), a(COV))],
            [1, 1],
        ),
        None,
    ),
    "inflated": (lambda a: 2 * stats.ZeroInflated(stats.Gamma(a(2.0)), 0.25), None),
    "urn": (lambda a: stats.MultivariateHypergeometric(a([3, 4, 5]), 6), None),
}
JUMPING = {"Censored", "mixed vectors", "unlike vectors", "inflated"}
ENUMERABLE = {"Bernoulli": 2, "Binomial": 5, "Categorical": 3}

every_law = pytest.mark.parametrize(
    ("name", "make"), [(n, x[0]) for n, x in LAWS.items()], ids=LAWS
)


def check_docstring(method):
    """Run the lines that the manual's tests skip, for want of the library."""
    text = method.__doc__.replace("# doctest: +SKIP", "")
    test = doctest.DocTestParser().get_doctest(text, {"ar": ar}, method.__name__, None, None)
    assert doctest.DocTestRunner().run(test) == (0, 2)
