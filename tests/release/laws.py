"""Two sets of parameters and two points for each class, in each of its parameterisations."""

from typing import NamedTuple


class Law(NamedTuple):
    name: str
    x: list
    parameters: dict


def law(name, x, **parameters):
    return Law(name, x, parameters)


def built(law, which, step=1):
    """The text that builds a law from one set of numbers, or from both in arrays of a dtype."""
    given = (
        f"{name}={pair[which]}" if which in (0, 1) else f"{name}={which}({pair[::step]})"
        for name, pair in law.parameters.items()
    )
    return f"stats.{law.name}({', '.join(given)})"


REAL, POSITIVE, UNIT, COUNT = [0.5, -4], [1.5, 6], [0.25, 0.875], [2, 7]
SHAPE, SCALE, P, LOGITS = [4.5, 0.75], [2, 1.5], [0.25, 0.625], [-1.5, 3]
LINE = {"loc": [1, -2], "scale": SCALE}
ROWS_OF_P, ROWS_OF_LOGITS = [[0.25, 0.125, 0.625], [0.5, 0.375, 0.125]], [[0, 1, -2], [3, 1, 2]]
ROWS_OF_COUNTS = [[1, 2, 3], [4, 0, 2]]

LAWS = [
    *(law(name, REAL, **LINE) for name in ("Normal", "Cauchy", "Gumbel", "Laplace", "Logistic")),
    law("StudentT", REAL, df=SHAPE, **LINE),
    law("TruncatedNormal", REAL, **LINE, low=[-1, -5], high=[3, 4]),
    law("Uniform", REAL, low=[-1, -5], high=[3, 4]),
    law("Triangular", REAL, left=[-1, -5], mode=[0, 2], right=[3, 4]),
    law("VonMises", [0.5, -2], mu=[1, -0.5], kappa=SHAPE),
    law("LogNormal", POSITIVE, mean=[1, -2], sigma=SCALE),
    law("Exponential", POSITIVE, scale=SCALE),
    law("Exponential", POSITIVE, rate=SCALE),
    law("Gamma", POSITIVE, shape=SHAPE, scale=SCALE),
    law("Gamma", POSITIVE, shape=SHAPE, rate=SCALE),
    law("ChiSquare", POSITIVE, df=SHAPE),
    law("NoncentralChiSquare", POSITIVE, df=SHAPE, nonc=SCALE),
    law("F", POSITIVE, dfnum=SHAPE, dfden=[9, 5]),
    law("NoncentralF", POSITIVE, dfnum=SHAPE, dfden=[9, 5], nonc=SCALE),
    law("Pareto", POSITIVE, a=SHAPE, scale=SCALE),
    law("Weibull", POSITIVE, a=SHAPE, scale=SCALE),
    law("Rayleigh", POSITIVE, scale=SCALE),
    law("Wald", POSITIVE, mean=SHAPE, scale=SCALE),
    law("Beta", UNIT, a=SHAPE, b=SCALE),
    law("Power", UNIT, a=SHAPE),
    law("Bernoulli", [0, 1], p=P),
    law("Bernoulli", [0, 1], logits=LOGITS),
    law("Binomial", COUNT, n=[9, 9], p=P),
    law("Binomial", COUNT, n=[9, 9], logits=LOGITS),
    law("Poisson", COUNT, lam=SHAPE),
    law("Geometric", COUNT, p=P),
    law("NegativeBinomial", COUNT, n=SHAPE, p=P),
    law("GeneralizedNegativeBinomial", COUNT, mu=SHAPE, alpha=SCALE),
    law("Hypergeometric", COUNT, ngood=[9, 30], nbad=[14, 11], nsample=[8, 12]),
    law("LogSeries", COUNT, p=P),
    law("Zipf", COUNT, a=[4.5, 1.75]),
    law("Categorical", [1, 0], p=ROWS_OF_P),
    law("Categorical", [1, 0], logits=ROWS_OF_LOGITS),
    law("Dirichlet", ROWS_OF_P, alpha=[[0.5, 2, 3], [4, 1, 1.5]]),
    law("Multinomial", ROWS_OF_COUNTS, n=[6, 6], pvals=ROWS_OF_P),
    law("Multinomial", ROWS_OF_COUNTS, n=[6, 6], logits=ROWS_OF_LOGITS),
    law(
        "MultivariateHypergeometric", ROWS_OF_COUNTS, colors=[[5, 6, 7], [9, 2, 4]], nsample=[6, 6]
    ),
    law(
        "MultivariateNormal",
        [[0.5, -4], [1, 2]],
        mean=[[1, -2], [0, 3]],
        cov=[[[2, 0.5], [0.5, 1]], [[4, -1], [-1, 3]]],
    ),
]
