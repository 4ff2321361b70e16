"""Every class in ``stats``, in each parameterisation, with inputs from its conformance case."""

import numpy as np
from scipy import stats

import aapi_random as ar
from aapi_random.conformance._cases.distributions import (
    DISTRIBUTIONS,
    ROWS,
    DistributionCase,
    in_each_form,
)
from aapi_random.conformance._cases.scores import stored_values
from aapi_random.conformance._checks import matrices

_MATRIX_LAWS = [
    DistributionCase(
        case.class_name,
        case.usual,
        edges=(),
        outside=(),
        whole=("dim",) * ("dim" in case.usual),
        form=case.form,
        points=(case.usual, case.other),
    )
    for case in matrices.CASES
]
CASES = sorted([*in_each_form(DISTRIBUTIONS), *_MATRIX_LAWS], key=lambda case: case.class_name)
# The cases' rows have two or three entries. The benchmark repeats each so many times.
ROW_REPEATS = 4


def _truncnorm(xp, loc, scale, low, high):
    return (low - loc) / scale, (high - loc) / scale, loc, scale


def _logistic(xp, logits):
    return 1 / (1 + xp.exp(-logits))


def _same(xp, *parameters):
    return parameters


# Each law's name in scipy.stats and jax.scipy.stats, and the arguments that it takes there.
IN_SCIPY = {
    "Bernoulli": ("bernoulli", _same),
    "Bernoulli[logits]": ("bernoulli", lambda xp, logits: (_logistic(xp, logits),)),
    "Beta": ("beta", _same),
    "BetaBinomial": ("betabinom", _same),
    "Binomial": ("binom", _same),
    "Binomial[logits]": ("binom", lambda xp, n, logits: (n, _logistic(xp, logits))),
    "Cauchy": ("cauchy", _same),
    "ChiSquare": ("chi2", _same),
    "Dirichlet": ("dirichlet", _same),
    "DiscreteUniform": ("randint", _same),
    "Exponential": ("expon", lambda xp, scale: (0, scale)),
    "Exponential[rate]": ("expon", lambda xp, rate: (0, 1 / rate)),
    "F": ("f", _same),
    "Gamma": ("gamma", lambda xp, shape, scale: (shape, 0, scale)),
    "Gamma[rate]": ("gamma", lambda xp, shape, rate: (shape, 0, 1 / rate)),
    "GeneralizedExtremeValue": ("genextreme", lambda xp, shape, *rest: (-shape, *rest)),
    "GeneralizedNegativeBinomial": ("nbinom", lambda xp, mu, a: (1 / a, 1 / (1 + a * mu))),
    "GeneralizedPareto": ("genpareto", _same),
    "Geometric": ("geom", _same),
    "Gumbel": ("gumbel_r", _same),
    "HalfCauchy": ("halfcauchy", lambda xp, scale: (0, scale)),
    "HalfNormal": ("halfnorm", lambda xp, scale: (0, scale)),
    "Hypergeometric": ("hypergeom", lambda xp, good, bad, n: (good + bad, good, n)),
    "InverseGamma": ("invgamma", lambda xp, shape, scale: (shape, 0, scale)),
    "Laplace": ("laplace", _same),
    "LogNormal": ("lognorm", lambda xp, mean, sigma: (sigma, 0, xp.exp(mean))),
    "LogSeries": ("logser", _same),
    "Logistic": ("logistic", _same),
    "Multinomial": ("multinomial", _same),
    "MultivariateHypergeometric": ("multivariate_hypergeom", _same),
    "MultivariateNormal": ("multivariate_normal", _same),
    "NegativeBinomial": ("nbinom", _same),
    "NoncentralChiSquare": ("ncx2", _same),
    "NoncentralF": ("ncf", _same),
    "Normal": ("norm", _same),
    "Pareto": ("pareto", lambda xp, a, scale: (a, -scale, scale)),
    "Poisson": ("poisson", _same),
    "Power": ("powerlaw", _same),
    "Rayleigh": ("rayleigh", lambda xp, scale: (0, scale)),
    "StudentT": ("t", _same),
    "Triangular": ("triang", lambda xp, a, mode, b: ((mode - a) / (b - a), a, b - a)),
    "TruncatedNormal": ("truncnorm", _truncnorm),
    "Uniform": ("uniform", lambda xp, low, high: (low, high - low)),
    "VonMises": ("vonmises", lambda xp, mu, kappa: (kappa, mu)),
    "Wald": ("invgauss", lambda xp, mean, scale: (mean / scale, 0, scale)),
    "Weibull": ("weibull_min", lambda xp, a, scale: (a, 0, scale)),
    "Zipf": ("zipf", _same),
}


def in_scipy(case):
    """A law that the table above lacks is looked for under its own name, in lower case."""
    return IN_SCIPY.get(case.law_name, (case.law_name.lower(), _same))


def is_of_rows(case):
    return any(case.class_name == row.class_name for row in (*ROWS, *_MATRIX_LAWS))


def _lengthened(value):
    if value.ndim == 2:
        return np.kron(np.eye(ROW_REPEATS), value)
    if value.ndim == 1:
        return np.tile(value, ROW_REPEATS) / (ROW_REPEATS if value.sum() == 1 else 1)
    return value


def parameters(case, size, seed=0):
    """Arrays of about ``size`` elements, spread between two ordinary points of the case."""
    if any(case is own for own in _MATRIX_LAWS):
        first, last = case.points
    else:
        first, _, last = (own["inputs"] for own in stored_values(case.stored_name, "float64")[:3])
    ends = {
        name: [_lengthened(np.array(point[name], float)) for point in (first, last)]
        for name in case.parameters
    }
    fixed = {"dim": ROW_REPEATS * first["dim"]} if "dim" in first else {}
    row_length = max([len(np.atleast_1d(start)) for start, _ in ends.values()] + [*fixed.values()])
    weights = np.random.default_rng(seed).random(size // row_length)
    found = {name: a + np.multiply.outer(weights, b - a) for name, (a, b) in ends.items()}
    if case.class_name == "Wishart":  # Its df must grow with the matrix.
        found["df"] += row_length
    return found | {name: found[name].round() for name in case.whole} | fixed


def other_parameters(case, given, size):
    """The parameters of a second law, from which the first has a finite divergence."""
    other = parameters(case, size, 1) | {name: given[name] for name in case.whole}
    if "low" in given:
        other |= {"low": given["low"] - 1, "high": given["high"] + 2}
    return other


def build(case, given):
    return getattr(ar.stats, case.class_name)(**given)


def points(case, given):
    """A draw for each set of parameters."""
    return build(case, given).sample(ar.key(0))


def check_agreement(label, ours, theirs, tolerance):
    """Raise unless a peer gives our values. It may lose its digits at one point in a hundred."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    typical = np.median(np.abs(ours[np.isfinite(ours)])) if np.isfinite(ours).any() else 0
    agrees = np.isclose(theirs, ours, tolerance, tolerance * max(typical, 1e-2), equal_nan=True)
    if ours.shape != theirs.shape or agrees.mean() < 0.99:
        raise AssertionError(f"{label}: the peer gives\n{theirs}\nwhere we give\n{ours}")


def check_same_law(label, law, ours, theirs):
    """Raise unless two samples of one draw for each set of parameters are equally likely."""
    gaps = np.asarray(law.logpdf(ours) - law.logpdf(theirs), float)
    # A peer's draw may round to the edge of the support.
    gaps = gaps[np.isfinite(gaps)]
    if len(gaps) < 0.99 * len(ours) or (gaps.any() and stats.ttest_1samp(gaps, 0).pvalue < 1e-6):
        raise AssertionError(f"{label}: the peer draws from another law")
