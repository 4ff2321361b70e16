"""The other methods of Generator beside NumPy's, at a million elements."""

import numpy as np
from rows import OURS, Row

import aapi_random as ar

CALLS = """
chisquare(5, N); f(5, 9, N); noncentral_chisquare(3, 4, N); noncentral_f(3, 5, 4, N)
standard_t(5, N); standard_cauchy(N); gumbel(0, 1, N); laplace(0, 1, N); logistic(0, 1, N)
lognormal(0, 1, N); pareto(2.5, N); power(2.5, N); rayleigh(1, N); triangular(0, 1, 3, N)
vonmises(0, 2, N); wald(2, 3, N); weibull(1.5, N); geometric(0.2, N); geometric(0.6, N)
hypergeometric(20, 30, 8, N); hypergeometric(900, 700, 400, N); logseries(0.7, N); zipf(2, N)
bytes(N); choice(items, N); choice(items[:1000], N, p=few); choice(items, N, p=many)
choice(10**9, N, False); choice(N, N // 2, False); choice(N, 1000, False, many)
permutation(N); permutation(items); shuffle(items); permuted(square, axis=1)
multinomial(100, four, N // 4); multinomial(10**4, few, 1000)
multinomial(1, batch); multinomial(20, batch)
multivariate_hypergeometric([30, 40, 50, 60], 70, N // 4)
multivariate_normal(four, cov, N // 4)
"""


def rows():
    size = 10**6
    weights = np.random.default_rng(0).random(size)
    names = {
        "N": size,
        "items": np.arange(size),
        "square": np.arange(size).reshape(1000, 1000),
        "four": [0.1, 0.2, 0.3, 0.4],
        "few": weights[:1000] / weights[:1000].sum(),
        "many": weights / weights.sum(),
        "batch": np.random.default_rng(0).dirichlet(np.ones(10), size // 10),
        "cov": np.eye(4) + 1,
    }
    generators = {OURS: ar.Generator(0), "NumPy": np.random.default_rng(0)}
    for call in CALLS.strip().replace("\n", "; ").split("; "):
        contenders = {
            name: eval(f"lambda: rng.{call}", names | {"rng": rng})
            for name, rng in generators.items()
        }
        target = 5 if "p=" in call else 2 if "batch" in call else None
        yield Row(call, size, contenders, target=target)
