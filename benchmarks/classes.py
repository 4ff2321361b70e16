"""The log-densities that benchmarks/densities.py leaves out, beside scipy.stats and jitted JAX.

Where jax.scipy.stats has no such function, JAX runs NumPyro's or a short textbook formula.
"""

import jax
import jax.numpy as jnp
import jax.scipy.stats as js
import numpy as np
from jax.scipy.special import betaln, gammaln, zeta
from numpyro import distributions
from rows import OURS, Row
from scipy import stats

import aapi_random as ar

POINTS = 300_000
TARGETS = {"SciPy": 5, "JAX": 1}

SHARES, COLORS = np.array([0.125, 0.25, 0.5, 0.125]), np.array([40, 30, 90, 50])
COV = np.eye(4) + 0.5


def _choose(n, k):
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _f(x, m, n):
    ratio = m * x / n
    return (
        m / 2 * jnp.log(ratio) - (m + n) / 2 * jnp.log1p(ratio) - betaln(m / 2, n / 2) - jnp.log(x)
    )


def _triangular(x, left, mode, right):
    height = jnp.where(x < mode, (x - left) / (mode - left), (right - x) / (right - mode))
    return jnp.log(2 * height / (right - left))


def _wald(x, mean, scale):
    return jnp.log(scale / (2 * np.pi * x**3)) / 2 - scale * (x - mean) ** 2 / (2 * mean**2 * x)


def _extreme_value(x, shape, loc, scale):
    y = jnp.log1p(shape * (x - loc) / scale) / shape
    return -jnp.log(scale) - (1 + shape) * y - jnp.exp(-y)


def _numpyro(make):
    return lambda x, *parameters: make(*parameters).log_prob(x)


# Each class's parameters, SciPy's frozen distribution, and JAX's function of x and the parameters.
CASES = {
    "Cauchy": ((1.0, 2.0), stats.cauchy(1, 2), js.cauchy.logpdf),
    "Gumbel": ((1.0, 2.0), stats.gumbel_r(1, 2), js.gumbel_r.logpdf),
    "Laplace": ((1.0, 2.0), stats.laplace(1, 2), js.laplace.logpdf),
    "Logistic": ((1.0, 2.0), stats.logistic(1, 2), js.logistic.logpdf),
    "StudentT": ((5.5, 1.0, 2.0), stats.t(5.5, 1, 2), js.t.logpdf),
    "TruncatedNormal": (
        (1.0, 2.0, 0.0, 5.0),
        stats.truncnorm(-0.5, 2, 1, 2),
        lambda x, m, s, a, b: js.truncnorm.logpdf(x, (a - m) / s, (b - m) / s, m, s),
    ),
    "LogNormal": (
        (0.0, 0.75),
        stats.lognorm(0.75),
        lambda x, mean, sigma: js.norm.logpdf(jnp.log(x), mean, sigma) - jnp.log(x),
    ),
    "ChiSquare": ((5.0,), stats.chi2(5), js.chi2.logpdf),
    "NoncentralChiSquare": ((3.0, 2.0), stats.ncx2(3, 2), None),
    "F": ((5.0, 12.0), stats.f(5, 12), _f),
    "NoncentralF": ((3.0, 20.0, 2.0), stats.ncf(3, 20, 2), None),
    "Weibull": (
        (1.5, 2.0),
        stats.weibull_min(1.5, 0, 2),
        lambda x, a, s: jnp.log(a / s) + (a - 1) * jnp.log(x / s) - (x / s) ** a,
    ),
    "Pareto": ((3.0, 2.0), stats.lomax(3, 0, 2), lambda x, a, s: js.pareto.logpdf(x, a, -s, s)),
    "Power": ((3.0,), stats.powerlaw(3), lambda x, a: jnp.log(a) + (a - 1) * jnp.log(x)),
    "Rayleigh": ((2.0,), stats.rayleigh(0, 2), lambda x, s: jnp.log(x / s**2) - (x / s) ** 2 / 2),
    "Triangular": ((-1.0, 0.5, 4.0), stats.triang(0.3, -1, 5), _triangular),
    "VonMises": ((0.5, 2.0), stats.vonmises(2, 0.5), lambda x, m, k: js.vonmises.logpdf(x - m, k)),
    "Wald": ((1.5, 2.0), stats.invgauss(0.75, 0, 2), _wald),
    "HalfNormal": ((2.0,), stats.halfnorm(0, 2), _numpyro(distributions.HalfNormal)),
    "HalfCauchy": ((2.0,), stats.halfcauchy(0, 2), _numpyro(distributions.HalfCauchy)),
    "InverseGamma": ((2.5, 2.0), stats.invgamma(2.5, 0, 2), _numpyro(distributions.InverseGamma)),
    "GeneralizedExtremeValue": ((0.2, 1.0, 2.0), stats.genextreme(-0.2, 1, 2), _extreme_value),
    "GeneralizedPareto": (
        (0.2, 1.0, 2.0),
        stats.genpareto(0.2, 1, 2),
        lambda x, c, loc, s: -jnp.log(s) - (1 + 1 / c) * jnp.log1p(c * (x - loc) / s),
    ),
    "BetaBinomial": ((40, 2.5, 4.0), stats.betabinom(40, 2.5, 4), js.betabinom.logpmf),
    "DiscreteUniform": (
        (3, 40),
        stats.randint(3, 40),
        lambda k, low, high: jnp.where((low <= k) & (k < high), -jnp.log(high - low), -jnp.inf),
    ),
    "Bernoulli": ((0.3,), stats.bernoulli(0.3), js.bernoulli.logpmf),
    "Geometric": ((0.3,), stats.geom(0.3), js.geom.logpmf),
    "Hypergeometric": (
        (60.0, 40.0, 41.0),
        stats.hypergeom(100, 60, 41),
        lambda k, good, bad, n: _choose(good, k) + _choose(bad, n - k) - _choose(good + bad, n),
    ),
    "LogSeries": (
        (0.6,),
        stats.logser(0.6),
        lambda k, p: k * jnp.log(p) - jnp.log(-k * jnp.log1p(-p)),
    ),
    "Zipf": ((2.5,), stats.zipf(2.5), lambda k, a: -a * jnp.log(k) - jnp.log(zeta(a, 1))),
    "Categorical": ((SHARES,), None, lambda k, p: jnp.log(p / p.sum())[k.astype(int)]),
    "Multinomial": (
        (20, SHARES),
        stats.multinomial(20, SHARES),
        lambda k, n, p: gammaln(n + 1.0) + (k * jnp.log(p) - gammaln(k + 1)).sum(-1),
    ),
    "MultivariateHypergeometric": (
        (COLORS, 60),
        stats.multivariate_hypergeom(COLORS, 60),
        lambda k, colors, n: _choose(colors, k).sum(-1) - _choose(colors.sum(), n),
    ),
    "MultivariateNormal": (
        (SHARES, COV),
        stats.multivariate_normal(SHARES, COV),
        js.multivariate_normal.logpdf,
    ),
    "MultivariateT": (
        (5.5, SHARES, COV),
        stats.multivariate_t(SHARES, COV, 5.5),
        _numpyro(
            lambda df, loc, s: distributions.MultivariateStudentT(df, loc, jnp.linalg.cholesky(s))
        ),
    ),
    # SciPy loops over the matrices in Python.
    "Wishart": ((6.5, COV), None, _numpyro(distributions.Wishart)),
    "LKJCholesky": ((4, 2.5), None, _numpyro(lambda _, c: distributions.LKJCholesky(4, c))),
}


def _row(name, parameters, frozen, formula):
    law = getattr(ar.stats, name)(*parameters)
    drawn = law.sample(ar.key(0), POINTS)
    x = drawn.astype(float)
    ours = law.logpdf(x)
    contenders = {OURS: lambda: law.logpdf(x)}
    if frozen:
        contenders["SciPy"] = lambda: (getattr(frozen, "logpmf", None) or frozen.logpdf)(drawn)
    if formula:
        compiled, given = jax.jit(formula), list(map(jnp.asarray, (x, *parameters)))
        contenders["JAX"] = lambda: compiled(*given).block_until_ready()
    for peer, call in contenders.items():
        np.testing.assert_allclose(call(), ours, 1e-6, 1e-6, err_msg=f"{name} in {peer}")
    return Row(name, POINTS, contenders, target=TARGETS)


def rows():
    jax.config.update("jax_enable_x64", True)
    return (_row(name, *case) for name, case in CASES.items())
