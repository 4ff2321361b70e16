"""Laws made of laws, each from two arrays of one shape whose entries lie in (0, 1)."""

import sys

import numpy as np
from array_api_compat import array_namespace

import aapi_random as ar

from .own_laws import Kumaraswamy, PositivePoisson

S, KEY = ar.stats, ar.key(11)
A, B = np.array([0.25, 0.5, 0.75]), np.array([0.625, 0.375, 0.125])


def tanh(xp, x):
    return xp.tanh(x)


def atanh(xp, y):
    return xp.atanh(y)


def row(*columns):
    xp = sys.modules["torch"] if hasattr(columns[0], "grad_fn") else array_namespace(*columns)
    return xp.stack(columns, axis=-1)


CONTINUOUS = {
    "truncated": lambda a, b: S.Truncated(S.Logistic(a), -b, 2.0),
    "censored": lambda a, b: S.Censored(S.Normal(a), -b, 1),
    "listed mixture": lambda a, b: S.Mixture([S.Normal(a), S.Laplace(2, b), S.Normal(3, 2)]),
    "mixture": lambda a, b: S.Mixture(S.Normal(row(a, -a), 0.5), logits=row(b, -b)),
    "inflated": lambda a, b: S.ZeroInflated(S.Exponential(a), logits=b),
    "transformed": lambda a, b: S.Transformed(S.Normal(a, b), tanh, atanh),
    "affine": lambda a, b: 2.0 - S.Gumbel(a) * b,
    "nested": lambda a, b: S.ZeroInflated(S.Mixture([Kumaraswamy(a, 2), S.Normal() * b]), 0.25),
}
COUNTS = {
    "truncated count": lambda a, b: S.Truncated(S.Geometric(a * b), 1, 9),
    "censored count": lambda a, b: S.Censored(S.Poisson(a + b), high=2),
    "mixed counts": lambda a, b: S.Mixture([S.Poisson(4 * a), S.Binomial(5, 0.5)], row(b, 1 - b)),
    "hurdle": lambda a, b: S.ZeroInflated(PositivePoisson(a), b),
}
VECTORS = {
    "independent": lambda a, b: S.Independent(S.Normal(row(a, b), row(b, a))),
    "mixed vectors": lambda a, b: S.Mixture(
        [S.Independent(S.Normal(row(a, b))), S.Dirichlet([2, 3])], row(b, a)
    ),
}
LAWS = CONTINUOUS | COUNTS | VECTORS


def point(name):
    return [0.5, 0.5] if name in VECTORS else 1 if name in COUNTS else 0.5
