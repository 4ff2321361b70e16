"""Derivatives at missing data, on edges and between equal laws, for a library that takes them.

A check gets ``xp``, the library's namespace, and ``derivative(function, point)``, which gives a
Jacobian or a Hessian as a NumPy array.
"""

import math

import mpmath
import numpy as np
from numpy import nan
from numpy.testing import assert_allclose
from scipy.special import polygamma
from support.hessians import exact_derivatives

import aapi_random as ar

S = ar.stats
COV = np.array([[2.0, 0.5], [0.5, 1.0]])


def _negative_binomial(k, n, p):
    return mpmath.binomial(n + k - 1, k) * p**n * (1 - p) ** k


def _binomial(n):
    return lambda k, p: math.comb(n, k) * p**k * (1 - p) ** max(n - k, 0)


def _logseries(k, p):
    return 0 if k == 0 else p ** (k - 1) / k / (-mpmath.log1p(-p) / p if p else 1)


# Each has the law, its probability of k, and parameters of which one is on an edge.
COUNT_EDGES = {
    "poisson": (S.Poisson, lambda k, lam: lam**k * mpmath.exp(-lam) / math.factorial(k), [0]),
    "binomial at 0": (lambda p: S.Binomial(5, p), _binomial(5), [0]),
    "binomial at 1": (lambda p: S.Binomial(5, p), _binomial(5), [1]),
    "bernoulli at 0": (S.Bernoulli, _binomial(1), [0]),
    "bernoulli at 1": (S.Bernoulli, _binomial(1), [1]),
    "geometric": (S.Geometric, lambda k, p: p * (1 - p) ** (k - 1) if k else 0, [1]),
    "logseries": (S.LogSeries, _logseries, [0]),
    "negative binomial": (S.NegativeBinomial, _negative_binomial, [2.5, 1]),
    "by its mean": (
        S.GeneralizedNegativeBinomial,
        lambda k, mu, alpha: _negative_binomial(k, 1 / alpha, 1 / (1 + alpha * mu)),
        [0, 0.5],
    ),
    "categorical": (
        lambda *p: S.Categorical(_row(p)),
        lambda k, *p: p[k] / sum(p) if k < len(p) else 0,
        [0, 1, 0, 3, 0],
    ),
}
COUNTS = np.arange(7.0)


def _row(entries):
    units = np.eye(len(entries))
    return sum(x * _like(x, unit) for x, unit in zip(entries, units, strict=True))


def _like(x, values):
    return x.new_tensor(values) if hasattr(x, "new_tensor") else values


def exact(formula, point, order):
    """The gradient or the Hessian of a formula in mpmath."""
    found = exact_derivatives(formula, point, range(len(point)))[order]
    return np.array(found, float)


def count_derivatives(name, method, order):
    """At each of COUNTS. A logarithm of -inf has the derivative 0."""
    _, pmf, point = COUNT_EDGES[name]

    def at(k):
        def value(*parameters):
            if method.endswith("pmf"):
                return pmf(k, *parameters)
            below = sum(pmf(i, *parameters) for i in range(k + 1))
            return below if method.endswith("cdf") else 1 - below

        if not method.startswith("log"):
            return exact(value, point, order)
        if value(*map(mpmath.mpf, point)) == 0:
            return np.zeros((len(point),) * order)
        return exact(lambda *parameters: mpmath.log(value(*parameters)), point, order)

    return np.array([at(int(k)) for k in COUNTS])


def check_count_edge(xp, derivative, order, name, methods):
    law, _, point = COUNT_EDGES[name]
    for method in methods:
        found = derivative(lambda p, m=method: getattr(law(*p), m)(xp.asarray(COUNTS)), point)
        expected = count_derivatives(name, method, order)
        assert_allclose(found, expected, rtol=1e-12, atol=1e-13, err_msg=method)


MULTINOMIAL_EDGE = [0.25, 0.0, 0.75, 0.0]
MULTINOMIAL_COUNTS = np.array(
    [[2, 0, 3, 0], [1, 1, 3, 0], [0, 0, 4, 1], [1, 2, 2, 0], [2, 1, 1, 1], [0, 3, 2, 0]], float
)


def multinomial_derivatives(order):
    def at(counts):
        coefficient = math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))
        return exact(
            lambda *p: coefficient * math.prod(map(pow, p, counts)), MULTINOMIAL_EDGE, order
        )

    return np.array([at(counts) for counts in MULTINOMIAL_COUNTS.astype(int).tolist()])


def check_multinomial_edge(xp, derivative, order):
    counts = xp.asarray(MULTINOMIAL_COUNTS)
    found = derivative(lambda p: S.Multinomial(5, p).pmf(counts), MULTINOMIAL_EDGE)
    assert_allclose(found, multinomial_derivatives(order), rtol=1e-12, atol=1e-13)


# Each has the law, its cdf inside the support, and x on an end followed by the parameters.
ENDS = {
    "gamma": (
        lambda scale: S.Gamma(1.0, scale),
        lambda x, scale: -mpmath.expm1(-x / scale),
        [0, 4],
    ),
    "exponential": (
        lambda rate: S.Exponential(rate=rate),
        lambda x, rate: -mpmath.expm1(-x * rate),
        [0, 3],
    ),
    "uniform at low": (S.Uniform, lambda x, low, high: (x - low) / (high - low), [1, 1, 5]),
    "uniform at high": (S.Uniform, lambda x, low, high: (x - low) / (high - low), [5, 1, 5]),
    "beta at 1": (lambda a: S.Beta(a, 1.0), lambda x, a: x**a, [1, 3]),
}


def check_end(derivative, order, name):
    law, cdf, point = ENDS[name]
    expected = exact(cdf, point, order)
    for method, sign in (("cdf", 1), ("sf", -1)):
        found = derivative(lambda p, m=method: getattr(law(*p[1:]), m)(p[0]), point)
        assert_allclose(found, sign * expected, rtol=1e-12, atol=1e-13, err_msg=method)


def _masked_cases(xp):
    """Each gives a function of two parameters and of points, and two points."""
    numbers, shares = [1.0, 3.0], [[0.25, 0.75], [0.5, 0.5]]
    return {
        "normal": (lambda p, x: S.Normal(*p).logpdf(x), numbers),
        "normal pdf": (lambda p, x: S.Normal(*p).pdf(x), numbers),
        "weibull": (lambda p, x: S.Weibull(*p).logpdf(x), numbers),
        "weibull tail": (lambda p, x: S.Weibull(*p).logsf(x), numbers),
        "poisson pmf": (lambda p, x: S.Poisson(p.sum()).pmf(x), numbers),
        "categorical": (lambda p, x: S.Categorical(p).logpmf(x), [0.0, 1.0]),
        "dirichlet": (lambda p, x: S.Dirichlet(p).logpdf(x), shares),
        "dirichlet pdf": (lambda p, x: S.Dirichlet(p).pdf(x), shares),
        "multinomial": (lambda p, x: S.Multinomial(4, logits=p).logpmf(4 * x), shares),
        "vectors": (lambda p, x: S.MultivariateNormal(p, p[0] * xp.asarray(COV)).pdf(x), shares),
        "vectors' means": (
            lambda p, x: S.MultivariateNormal(p + x, p[0] * xp.asarray(COV), validate=False).logpdf(
                p * p
            ),
            shares,
        ),
        "logsumexp": (lambda p, x: ar.logsumexp(p + x, axis=-1), shares),
        "weighted logsumexp": (lambda p, x: ar.logsumexp(p + x, axis=-1, b=p), shares),
    }


MASKED = list(_masked_cases(np))


def check_missing_data(xp, derivative, name):
    """A NaN that is masked out changes no derivative, even where the cotangent depends on p."""
    function, points = _masked_cases(xp)[name]
    complete = np.array(points)
    gappy = np.insert(complete, 1, complete[0], axis=0)
    gappy.reshape(3, -1)[1, 0] = nan
    expected = derivative(lambda p: function(p, xp.asarray(complete)).sum() ** 2, [1.5, 2.0])
    assert np.isfinite(expected).all()

    def masked(p):
        values = function(p, xp.asarray(gappy))
        return xp.where(xp.isnan(values), 0.0, values).sum() * xp.nansum(values)

    assert_allclose(derivative(masked, [1.5, 2.0]), expected, rtol=1e-12, atol=1e-14)


def _information(pmf, counts):
    """Fisher's, as the expected outer product of the scores."""

    def at(*point):
        terms = (
            exact_derivatives(lambda *p, k=k: pmf(k, *p), point, range(len(point)), 60)
            for k in counts
        )
        return sum(np.outer(slopes, slopes) / value for value, slopes, _ in terms).astype(float)

    return at


def _softmax(k, *logits):
    return mpmath.exp(logits[k]) / sum(map(mpmath.exp, logits))


def _dirichlet_information(*alpha):
    return np.diag(polygamma(1, alpha)) - polygamma(1, sum(alpha))


def _vectors(p):
    return S.MultivariateNormal(p[:2], _row([p[2], p[3], p[3], p[4]]).reshape(2, 2))


def _vectors_information(*p):
    precision, found = np.linalg.inv([p[2:4], p[3:]]), np.zeros((5, 5))
    moves = precision @ np.array([[[1, 0], [0, 0]], [[0, 1], [1, 0]], [[0, 0], [0, 1]]])
    found[:2, :2], found[2:, 2:] = precision, np.einsum("aij,bji->ab", moves, moves) / 2
    return found


def _zipf_information(a):
    return [[float(mpmath.diff(lambda s: mpmath.log(mpmath.zeta(s)), a, 2))]]


_BY_WEIGHTS = _information(lambda k, *p: p[k] / sum(p), range(3))
_BY_LOGITS = _information(_softmax, range(3))
# Each has the law of a vector of parameters, its Fisher information, and a point.
INFORMATION = {
    "flat dirichlet": (S.Dirichlet, _dirichlet_information, [1, 1, 1]),
    "dirichlet": (S.Dirichlet, _dirichlet_information, [0.1, 2, 300]),
    "vectors": (_vectors, _vectors_information, [0.5, -1, 2, 0.5, 1]),
    "independent vectors": (_vectors, _vectors_information, [0, 0, 1, 0, 1]),
    "categorical": (S.Categorical, _BY_WEIGHTS, [1, 3, 3]),
    "categorical by logits": (lambda p: S.Categorical(logits=p), _BY_LOGITS, [0, 0, 0]),
    "multinomial": (
        lambda p: S.Multinomial(5, p / p.sum()),
        lambda *p: 5 * _BY_WEIGHTS(*p),
        [1, 3, 3],
    ),
    "multinomial by logits": (
        lambda p: S.Multinomial(5, logits=p),
        lambda *p: 5 * _BY_LOGITS(*p),
        [1, 1, -1],
    ),
    "poisson": (lambda p: S.Poisson(*p), lambda lam: [[1 / lam]], [3]),
    "bernoulli": (lambda p: S.Bernoulli(*p), lambda p: [[1 / p / (1 - p)]], [0.5]),
    "binomial": (lambda p: S.Binomial(5, *p), lambda p: [[5 / p / (1 - p)]], [0.3]),
    "binomial by logits": (
        lambda p: S.Binomial(5, logits=p[0]),
        lambda logit: [[5 / (2 + 2 * math.cosh(logit))]],
        [0],
    ),
    "geometric": (lambda p: S.Geometric(*p), lambda p: [[1 / p / p / (1 - p)]], [0.3]),
    "logseries": (lambda p: S.LogSeries(*p), _information(_logseries, range(1, 60)), [0.4]),
    "zipf": (lambda p: S.Zipf(*p), _zipf_information, [2.5]),
}


def check_information(hessian, name, steps=(0, 1e-13, 1e-7)):
    """At and near equal laws, each block of the Hessian is plus or minus Fisher's information."""
    law, information, point = INFORMATION[name]
    count, expected = len(point), np.kron([[1, -1], [-1, 1]], information(*point))
    scales = np.sqrt(np.outer(*[np.diag(expected)] * 2))
    for step in steps:
        moved = np.array(point) + step * np.cos(np.arange(count))
        found = hessian(lambda p: law(p[:count]).kl(law(p[count:])), [*point, *moved])
        assert_allclose(found / scales, expected / scales, rtol=0, atol=1e-11 + 100 * step)
