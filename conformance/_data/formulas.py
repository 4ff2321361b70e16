"""Each distribution as a textbook states it, for mpmath at so many digits that nothing cancels."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import mpmath
import numpy as np
from mpmath import (
    besseli,
    cos,
    digamma,
    euler,
    exp,
    expm1,
    inf,
    log,
    log1p,
    loggamma,
    nan,
    ncdf,
    npdf,
    pi,
    sqrt,
    zeta,
)

from . import tails
from .tails import Tails, above, below, log_beta

Formula = Callable[..., Any]


class Textbook(NamedTuple):
    """Functions of the parameters, and then of x or of another's parameters. A row is an array.

    Attributes:
        moments: The mean and the variance. One that does not exist is NaN.
        kl: Only where a quadrature or a short sum will not do.
    """

    log_density: Formula
    tails: Formula | None
    moments: Formula
    entropy: Formula | None = None
    support: Formula = lambda *_: (0, inf)
    kl: Formula | None = None


def _placed(log_density: Formula, tail: Formula, moments: Formula, entropy: Formula) -> Textbook:
    """A standard law, whose last two parameters are a location and a scale."""

    def standard(*given: Any) -> tuple[Any, ...]:
        return *given[:-3], (given[-1] - given[-3]) / given[-2]

    def placed_moments(*given: Any) -> tuple[Any, Any]:
        mean, variance = moments(*given[:-2])
        return given[-2] + given[-1] * mean, given[-1] ** 2 * variance

    return Textbook(
        lambda *given: log_density(*standard(*given)) - log(given[-2]),
        lambda *given: tail(*standard(*given)),
        placed_moments,
        lambda *given: entropy(*given[:-2]) + log(given[-1]),
        lambda *_: (-inf, inf),
    )


def _special_case(law: Textbook, parameters: Formula) -> Textbook:
    """A law at ``parameters(*own)``."""

    def at_point(formula: Any) -> Formula:
        return lambda *own: formula(*parameters(*own[:-1]), own[-1])

    def whole(formula: Any) -> Any:
        return formula and (lambda *own: formula(*parameters(*own)))

    pointwise = at_point(law.log_density), at_point(law.tails)
    return Textbook(*pointwise, whole(law.moments), whole(law.entropy), whole(law.support))


def _in_form(law: Textbook, count: int, convert: Formula) -> Textbook:
    """A law of ``count`` parameters, whose last is ``convert`` of the one that is given."""

    def converted(formula: Any, *places: int) -> Any:
        def at(*given: Any) -> Any:
            # A logit of 1000 leaves a probability within 1e-434 of 1.
            with mpmath.extradps(500):
                return formula(*(convert(x) if i in places else x for i, x in enumerate(given)))

        return formula and at

    own = {name: converted(formula, count - 1) for name, formula in law._asdict().items()}
    return Textbook(**own | {"kl": converted(law.kl, count - 1, 2 * count - 1)})


def _sigmoid(logit: Any) -> Any:
    return 1 / (1 + exp(-logit))


def _softmax(logits: Any) -> Any:
    weights = np.array([exp(logit) for logit in logits])
    return weights / sum(weights)


def _symmetric(beyond: Formula) -> Formula:
    """The tails of a law whose mass above z > 0 is ``beyond(*shapes, z)``."""
    return lambda *given: (above if given[-1] > 0 else below)(beyond(*given[:-1], abs(given[-1])))


def _from_hazard(cumulative: Any) -> Tails:
    return -expm1(-cumulative), exp(-cumulative)


def _log_choose(n: Any, k: Any) -> Any:
    return loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)


def _dirichlet(alpha: Any, x: Any) -> Any:
    terms = ((a - 1) * log(share) - loggamma(a) for a, share in zip(alpha, x, strict=True))
    return loggamma(sum(alpha)) + sum(terms)


def _dirichlet_cross_entropy(alpha: Any, other: Any) -> Any:
    return -_dirichlet(other, [exp(digamma(a) - digamma(sum(alpha))) for a in alpha])


def _dirichlet_moments(alpha: Any) -> tuple[Any, Any]:
    mean = alpha / sum(alpha)
    return mean, mean * (1 - mean) / (sum(alpha) + 1)


def _noncentral_chisquare(df: Any, nonc: Any, x: Any) -> Any:
    series = mpmath.hyp0f1(df / 2, nonc * x / 4, maxterms=10**6)
    return _GAMMA.log_density(df / 2, 2, x) - nonc / 2 + log(series)


def _noncentral_chisquare_tails(df: Any, nonc: Any, x: Any) -> Tails:
    a, y, rate = df / 2, x / 2, nonc / 2
    first, reach = exp(a * log(y) - y - loggamma(a + 1)), max(rate, sqrt(rate * y))
    return tails.poisson_mixture(
        rate, reach, lambda j: tails.gamma(a + j, y), first, lambda j: y / (a + j + 1)
    )


def _f(m: Any, n: Any, x: Any) -> Any:
    return m / 2 * log(m * x / n) - (m + n) / 2 * log1p(m * x / n) - log_beta(m / 2, n / 2) - log(x)


def _f_entropy(m: Any, n: Any) -> Any:
    a, b = m / 2, n / 2
    mean_logs = (1 - a) * digamma(a) - (1 + b) * digamma(b) + (a + b) * digamma(a + b)
    return log(n / m) + log_beta(a, b) + mean_logs


def _noncentral_f(m: Any, n: Any, nonc: Any, x: Any) -> Any:
    series = mpmath.hyp1f1((m + n) / 2, m / 2, nonc / 2 * m * x / (n + m * x), maxterms=10**6)
    return _f(m, n, x) - nonc / 2 + log(series)


def _noncentral_f_tails(m: Any, n: Any, nonc: Any, x: Any) -> Tails:
    a, b, odds, rate = m / 2, n / 2, m * x / n, nonc / 2
    share = odds / (1 + odds)
    return tails.poisson_mixture(
        rate,
        rate + sqrt(rate * share * b),
        lambda j: tails.beta(a + j, b, odds),
        exp(_f(m, n, x)) * x / a,
        lambda j: share * (a + b + j) / (a + j + 1),
    )


def _noncentral_f_moments(m: Any, n: Any, nonc: Any) -> tuple[Any, Any]:
    mean = n * (m + nonc) / (m * (n - 2)) if n > 2 else nan
    numerator = 2 * (n / m) ** 2 * ((m + nonc) ** 2 + (m + 2 * nonc) * (n - 2))
    return mean, numerator / ((n - 2) ** 2 * (n - 4)) if n > 4 else nan


def _normal_mass(a: Any, b: Any) -> Any:
    return ncdf(-a) - ncdf(-b) if a > 0 else ncdf(b) - ncdf(a)


def _truncated(loc: Any, scale: Any, low: Any, high: Any) -> tuple[Any, Any, Any]:
    """The mass that is kept, and the first two moments of the standardised variable."""
    a, b = (low - loc) / scale, (high - loc) / scale
    mass, ends = _normal_mass(a, b), [z * npdf(z) if abs(z) < inf else 0 for z in (a, b)]
    return mass, (npdf(a) - npdf(b)) / mass, 1 + (ends[0] - ends[1]) / mass


def _truncated_tails(loc: Any, scale: Any, *points: Any) -> Tails:
    a, b, z = ((point - loc) / scale for point in points)
    return _normal_mass(a, z) / _normal_mass(a, b), _normal_mass(z, b) / _normal_mass(a, b)


def _truncated_moments(loc: Any, scale: Any, *bounds: Any) -> tuple[Any, Any]:
    _, first, second = _truncated(loc, scale, *bounds)
    return loc + scale * first, scale**2 * (second - first**2)


def _truncated_entropy(loc: Any, scale: Any, *bounds: Any) -> Any:
    mass, _, second = _truncated(loc, scale, *bounds)
    return log(sqrt(2 * pi) * scale * mass) + second / 2


def _triangular(left: Any, mode: Any, right: Any, x: Any) -> Any:
    height = (x - left) / (mode - left) if x < mode else (right - x) / (right - mode)
    return log(2 * height / (right - left))


def _triangular_tails(left: Any, mode: Any, right: Any, x: Any) -> Tails:
    density = exp(_triangular(left, mode, right, x))
    return below(density * (x - left) / 2) if x < mode else above(density * (right - x) / 2)


def _vonmises(mu: Any, kappa: Any, x: Any) -> Any:
    return kappa * cos(x - mu) - log(2 * pi * besseli(0, kappa))


def _vonmises_tails(mu: Any, kappa: Any, x: Any) -> Tails:
    def mass(low: Any, high: Any) -> Any:
        turning = (mu + pi * k for k in range(int(-mu / pi) - 3, int(-mu / pi) + 4))
        total = 0
        for ends in pairwise([low, *(t for t in turning if low < t < high), high]):
            start, end = sorted(ends, key=lambda t: -cos(t - mu))
            width = 1 / (2 + sqrt(kappa) + kappa * abs(mpmath.sin(start - mu)))
            total += tails.falling_integral(lambda t: exp(kappa * cos(t - mu)), start, end, width)
        return total / (2 * pi * besseli(0, kappa))

    return mass(-pi, x), mass(x, pi)


def _vonmises_variance(kappa: Any) -> Any:
    area = tails.falling_integral(lambda t: t * t * exp(kappa * cos(t)), 0, pi, 1 / sqrt(4 + kappa))
    return area / (pi * besseli(0, kappa))


def _wald_tails(mean: Any, scale: Any, x: Any) -> Tails:
    a, b = (sqrt(scale / x) * (x / mean + sign) for sign in (-1, 1))
    mirrored = exp(2 * scale / mean) * ncdf(-b)
    return ncdf(a) + mirrored, ncdf(-a) - mirrored


def _wald_entropy(mean: Any, scale: Any) -> Any:
    r = 2 * scale / mean
    return (log(2 * pi * mean**3 / scale) + 1 - 3 * exp(r) * mpmath.e1(r)) / 2


def _weibull_moments(a: Any, scale: Any) -> tuple[Any, Any]:
    mean = scale * mpmath.gamma(1 + 1 / a)
    return mean, scale**2 * mpmath.gamma(1 + 2 / a) - mean**2


def reduced(shape: Any, z: Any) -> Any:
    """The standard Gumbel or exponential variable of the two generalized laws."""
    return log1p(shape * z) / shape if shape else z


def _with_end(law: Textbook, ends: Formula) -> Textbook:
    """A law of a shape, a location and a scale, whose standard support is ``ends(shape)``."""
    return law._replace(support=lambda shape, loc, s: tuple(loc + s * z for z in ends(shape)))


def _extreme_value_moments(shape: Any) -> tuple[Any, Any]:
    if not shape:
        return +euler, pi**2 / 6
    first, second = (mpmath.gamma(1 - k * shape) if k * shape < 1 else nan for k in (1, 2))
    return (first - 1) / shape, (second - first**2) / shape**2


def _beta_binomial(n: Any, a: Any, b: Any, k: Any) -> Any:
    return _log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b)


def _beta_binomial_tails(n: Any, a: Any, b: Any, k: Any) -> Tails:
    """The tail with fewer terms is summed whole. Its complement needs as many more digits."""
    if 2 * k >= n:
        return _beta_binomial_tails(n, b, a, n - 1 - k)[::-1] if k < n else (1, 0)
    with mpmath.extradps(max(int(-_beta_binomial(n, a, b, k + 1) / 2), 0)):
        term = total = exp(_beta_binomial(n, a, b, 0))
        for j in range(int(k)):
            term *= (n - j) * (a + j) / ((j + 1) * (b + n - j - 1))
            total += term
        return below(total)


def _urn(colors: Any, n: Any, counts: Any) -> Any:
    return sum(map(_log_choose, colors, counts)) - _log_choose(sum(colors), n)


def _urn_moments(colors: Any, total: Any, n: Any) -> tuple[Any, Any]:
    share = colors / total
    return share * n, share * (1 - share) * n * (total - n) / (total - 1)


def _hypergeometric_tails(good: Any, bad: Any, n: Any, k: Any) -> Tails:
    mean, ends = n * good / (good + bad), (max(0, n - bad), min(good, n))
    return tails.summed(lambda j: _urn([good, bad], n, [j, n - j]), k, mean, *ends)


def _logseries_moments(p: Any) -> tuple[Any, Any]:
    mean = -p / ((1 - p) * log1p(-p))
    return mean, mean / (1 - p) - mean**2


def _zipf_cross_entropy(a: Any, other: Any) -> Any:
    return log(zeta(other)) - other * zeta(a, 1, 1) / zeta(a)


def _zipf_moments(a: Any) -> tuple[Any, Any]:
    mean = zeta(a - 1) / zeta(a) if a > 2 else nan
    return mean, zeta(a - 2) / zeta(a) - mean**2 if a > 3 else nan


def _categorical_moments(p: Any) -> tuple[Any, Any]:
    first, second = (sum(k**power * w for k, w in enumerate(p)) / sum(p) for power in (1, 2))
    return first, second - first**2


def _relative_entropy(p: Any, q: Any) -> Any:
    return sum(a * log(a / b) for a, b in zip(p / sum(p), q / sum(q), strict=True))


def _multinomial(n: Any, p: Any, counts: Any) -> Any:
    return loggamma(n + 1) + sum(
        k * log(share) - loggamma(k + 1) for k, share in zip(counts, p, strict=True)
    )


def _multivariate_normal(mean: Any, cov: Any, x: Any) -> Any:
    matrix, gap = mpmath.matrix(((cov + cov.T) / 2).tolist()), mpmath.matrix(list(x - mean))
    return -((gap.T * mpmath.lu_solve(matrix, gap))[0] + log(mpmath.det(2 * pi * matrix))) / 2


def _multivariate_normal_cross_entropy(mean: Any, cov: Any, centre: Any, other: Any) -> Any:
    ratio = mpmath.matrix(other.tolist()) ** -1 * mpmath.matrix(cov.tolist())
    return sum(ratio[i, i] for i in range(len(mean))) / 2 - _multivariate_normal(
        centre, other, mean
    )


def _by_cross_entropy(cross_entropy: Formula) -> dict[str, Formula]:
    return {
        "entropy": lambda *own: cross_entropy(*own, *own),
        "kl": lambda *both: cross_entropy(*both) - cross_entropy(*both[: len(both) // 2] * 2),
    }


_NORMAL = _placed(
    lambda z: -(z**2) / 2 - log(2 * pi) / 2,
    _symmetric(lambda z: ncdf(-z)),
    lambda: (0, 1),
    lambda: (log(2 * pi) + 1) / 2,
)
_GAMMA = Textbook(
    lambda a, s, x: (a - 1) * log(x) - x / s - loggamma(a) - a * log(s),
    lambda a, s, x: tails.gamma(a, x / s),
    lambda a, s: (a * s, a * s**2),
    lambda a, s: a + log(s) + loggamma(a) + (1 - a) * digamma(a),
)
_BETA = Textbook(
    lambda a, b, x: _dirichlet([a, b], [x, 1 - x]),
    lambda a, b, x: tails.beta(a, b, x / (1 - x)),
    lambda a, b: (a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))),
    lambda a, b: _dirichlet_cross_entropy([a, b], [a, b]),
    lambda a, b: (0, 1),
)
_WEIBULL = Textbook(
    lambda a, s, x: log(a / x) + a * log(x / s) - (x / s) ** a,
    lambda a, s, x: _from_hazard((x / s) ** a),
    _weibull_moments,
    lambda a, s: euler * (1 - 1 / a) + log(s / a) + 1,
)
_BINOMIAL = Textbook(
    lambda n, p, k: _log_choose(n, k) + k * log(p) + (n - k) * log1p(-p),
    lambda n, p, k: tails.beta(n - k, k + 1, (1 - p) / p) if k < n else (1, 0),
    lambda n, p: (n * p, n * p * (1 - p)),
    support=lambda n, p: (0, n),
)
_NEGATIVE_BINOMIAL = Textbook(
    lambda n, p, k: loggamma(k + n) - loggamma(n) - loggamma(k + 1) + n * log(p) + k * log1p(-p),
    lambda n, p, k: tails.beta(n, k + 1, p / (1 - p)),
    lambda n, p: (n * (1 - p) / p, n * (1 - p) / p**2),
)

TEXTBOOK = {
    "Uniform": Textbook(
        lambda low, high, x: -log(high - low),
        lambda low, high, x: below((x - low) / (high - low)),
        lambda low, high: ((low + high) / 2, (high - low) ** 2 / 12),
        lambda low, high: log(high - low),
        lambda low, high: (low, high),
    ),
    "Normal": _NORMAL,
    "Cauchy": _placed(
        lambda z: -log(pi * (1 + z**2)),
        _symmetric(lambda z: mpmath.acot(z) / pi),
        lambda: (nan, nan),
        lambda: log(4 * pi),
    ),
    "Gumbel": _placed(
        lambda z: -z - exp(-z),
        lambda z: _from_hazard(exp(-z))[::-1],
        lambda: (+euler, pi**2 / 6),
        lambda: euler + 1,
    ),
    "Laplace": _placed(
        lambda z: -abs(z) - log(2),
        _symmetric(lambda z: exp(-z) / 2),
        lambda: (0, 2),
        lambda: log(2) + 1,
    ),
    "Logistic": _placed(
        lambda z: -2 * log(2 * mpmath.cosh(z / 2)),
        _symmetric(lambda z: 1 / (1 + exp(z))),
        lambda: (0, pi**2 / 3),
        lambda: 2,
    ),
    "StudentT": _placed(
        lambda v, z: -(v + 1) / 2 * log1p(z**2 / v) - log(v) / 2 - log_beta(v / 2, 0.5),
        _symmetric(lambda v, z: tails.beta(v / 2, mpmath.mpf(0.5), v / z**2)[0] / 2),
        lambda v: (0 if v > 1 else nan, v / (v - 2) if v > 2 else nan),
        lambda v: (
            (v + 1) / 2 * (digamma((v + 1) / 2) - digamma(v / 2))
            + log(v) / 2
            + log_beta(v / 2, 0.5)
        ),
    ),
    "TruncatedNormal": Textbook(
        lambda *given: _NORMAL.log_density(*given[:2], given[4]) - log(_truncated(*given[:4])[0]),
        _truncated_tails,
        _truncated_moments,
        _truncated_entropy,
        lambda loc, scale, low, high: (low, high),
    ),
    "LogNormal": Textbook(
        lambda m, s, x: _NORMAL.log_density(m, s, log(x)) - log(x),
        lambda m, s, x: (ncdf((log(x) - m) / s), ncdf((m - log(x)) / s)),
        lambda m, s: (exp(m + s**2 / 2), expm1(s**2) * exp(2 * m + s**2)),
        lambda m, s: m + log(s) + (log(2 * pi) + 1) / 2,
    ),
    "Gamma": _GAMMA,
    "Exponential": _special_case(_WEIBULL, lambda scale: (mpmath.mpf(1), scale)),
    "ChiSquare": _special_case(_GAMMA, lambda df: (df / 2, 2)),
    "NoncentralChiSquare": Textbook(
        _noncentral_chisquare,
        _noncentral_chisquare_tails,
        lambda df, nonc: (df + nonc, 2 * df + 4 * nonc),
    ),
    "Beta": _BETA,
    "Power": _special_case(_BETA, lambda a: (a, mpmath.mpf(1))),
    "F": Textbook(
        _f,
        lambda m, n, x: tails.beta(m / 2, n / 2, m * x / n),
        lambda m, n: _noncentral_f_moments(m, n, 0),
        _f_entropy,
    ),
    "NoncentralF": Textbook(_noncentral_f, _noncentral_f_tails, _noncentral_f_moments),
    "Weibull": _WEIBULL,
    "Rayleigh": _special_case(_WEIBULL, lambda scale: (mpmath.mpf(2), scale * sqrt(2))),
    "Pareto": Textbook(
        lambda a, s, x: log(a / s) - (a + 1) * log1p(x / s),
        lambda a, s, x: _from_hazard(a * log1p(x / s)),
        lambda a, s: (
            s / (a - 1) if a > 1 else nan,
            s**2 * a / ((a - 1) ** 2 * (a - 2)) if a > 2 else nan,
        ),
        lambda a, s: 1 + 1 / a + log(s / a),
    ),
    "HalfNormal": Textbook(
        lambda s, x: _NORMAL.log_density(0, s, x) + log(2),
        lambda s, x: (mpmath.erf(x / s / sqrt(2)), 2 * ncdf(-x / s)),
        lambda s: (s * sqrt(2 / pi), s**2 * (1 - 2 / pi)),
        lambda s: (log(pi * s**2 / 2) + 1) / 2,
    ),
    "HalfCauchy": Textbook(
        lambda s, x: log(2 * s / (pi * (s**2 + x**2))),
        lambda s, x: (2 * mpmath.atan(x / s) / pi, 2 * mpmath.atan(s / x) / pi),
        lambda s: (inf, inf),
        lambda s: log(2 * pi * s),
    ),
    "InverseGamma": Textbook(
        lambda a, s, x: a * log(s) - (a + 1) * log(x) - s / x - loggamma(a),
        lambda a, s, x: tails.gamma(a, s / x)[::-1],
        lambda a, s: (
            s / (a - 1) if a > 1 else nan,
            s**2 / ((a - 1) ** 2 * (a - 2)) if a > 2 else nan,
        ),
        lambda a, s: a + log(s) + loggamma(a) - (1 + a) * digamma(a),
    ),
    "GeneralizedExtremeValue": _with_end(
        _placed(
            lambda c, z: -(1 + c) * reduced(c, z) - exp(-reduced(c, z)),
            lambda c, z: _from_hazard(exp(-reduced(c, z)))[::-1],
            _extreme_value_moments,
            lambda c: 1 + euler * (1 + c),
        ),
        lambda c: (-1 / c if c > 0 else -inf, -1 / c if c < 0 else inf),
    ),
    "GeneralizedPareto": _with_end(
        _placed(
            lambda c, z: -(1 + c) * reduced(c, z),
            lambda c, z: _from_hazard(reduced(c, z)),
            lambda c: (
                1 / (1 - c) if c < 1 else nan,
                1 / ((1 - c) ** 2 * (1 - 2 * c)) if 2 * c < 1 else nan,
            ),
            lambda c: 1 + c,
        ),
        lambda c: (0, -1 / c if c < 0 else inf),
    ),
    "Triangular": Textbook(
        _triangular,
        _triangular_tails,
        lambda a, c, b: ((a + b + c) / 3, (a * a + b * b + c * c - a * b - a * c - b * c) / 18),
        lambda left, mode, right: 0.5 + log((right - left) / 2),
        lambda left, mode, right: (left, right),
    ),
    "VonMises": Textbook(
        _vonmises,
        _vonmises_tails,
        lambda mu, kappa: (mu, _vonmises_variance(kappa)),
        lambda mu, k: log(2 * pi * besseli(0, k)) - k * besseli(1, k) / besseli(0, k),
        lambda mu, kappa: (-pi, +pi),
    ),
    "Wald": Textbook(
        lambda m, s, x: log(s / (2 * pi * x**3)) / 2 - s * (x - m) ** 2 / (2 * m**2 * x),
        _wald_tails,
        lambda m, s: (m, m**3 / s),
        _wald_entropy,
    ),
    "Poisson": Textbook(
        lambda lam, k: k * log(lam) - lam - loggamma(k + 1),
        lambda lam, k: tails.gamma(k + 1, lam)[::-1],
        lambda lam: (lam, lam),
    ),
    "Binomial": _BINOMIAL,
    "Bernoulli": _special_case(_BINOMIAL, lambda p: (mpmath.mpf(1), p))._replace(
        entropy=lambda p: -p * log(p) - (1 - p) * log1p(-p)
    ),
    "NegativeBinomial": _NEGATIVE_BINOMIAL,
    "GeneralizedNegativeBinomial": _special_case(
        _NEGATIVE_BINOMIAL, lambda mu, alpha: (1 / alpha, 1 / (1 + alpha * mu))
    ),
    "Geometric": Textbook(
        lambda p, k: log(p) + (k - 1) * log1p(-p),
        lambda p, k: _from_hazard(-k * log1p(-p)),
        lambda p: (1 / p, (1 - p) / p**2),
        lambda p: -log(p) - (1 - p) * log1p(-p) / p,
        lambda p: (1, inf),
    ),
    "Hypergeometric": Textbook(
        lambda good, bad, n, k: _urn([good, bad], n, [k, n - k]),
        _hypergeometric_tails,
        lambda good, bad, n: _urn_moments(good, good + bad, n),
        support=lambda good, bad, n: (max(0, n - bad), min(good, n)),
    ),
    "BetaBinomial": Textbook(
        _beta_binomial,
        _beta_binomial_tails,
        lambda n, a, b: (n * a / (a + b), n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1))),
        support=lambda n, a, b: (0, n),
    ),
    "DiscreteUniform": Textbook(
        lambda low, high, k: -log(high - low),
        lambda low, high, k: below((k + 1 - low) / (high - low)),
        lambda low, high: ((low + high - 1) / 2, ((high - low) ** 2 - 1) / 12),
        lambda low, high: log(high - low),
        lambda low, high: (low, high - 1),
    ),
    "LogSeries": Textbook(
        lambda p, k: k * log(p) - log(-k * log1p(-p)),
        lambda p, k: above(p ** (k + 1) * mpmath.lerchphi(p, 1, k + 1).real / -log1p(-p)),
        _logseries_moments,
        support=lambda p: (1, inf),
    ),
    "Zipf": Textbook(
        lambda a, k: -a * log(k) - log(zeta(a)),
        lambda a, k: above(zeta(a, k + 1) / zeta(a)),
        _zipf_moments,
        support=lambda a: (1, inf),
        **_by_cross_entropy(_zipf_cross_entropy),
    ),
    "Categorical": Textbook(
        lambda p, k: log(p[int(k)] / sum(p)),
        lambda p, k: (sum(p[: int(k) + 1]) / sum(p), sum(p[int(k) + 1 :]) / sum(p)),
        _categorical_moments,
        lambda p: -sum(w * log(w) for w in p / sum(p)),
        lambda p: (0, len(p) - 1),
        _relative_entropy,
    ),
    "Dirichlet": Textbook(
        _dirichlet,
        None,
        _dirichlet_moments,
        support=lambda alpha: (0 * alpha, 0 * alpha + 1),
        **_by_cross_entropy(_dirichlet_cross_entropy),
    ),
    "Multinomial": Textbook(
        _multinomial,
        None,
        lambda n, p: (p * n, p * (1 - p) * n),
        support=lambda n, p: (0 * p, 0 * p + n),
        kl=lambda n, p, _, q: n * _relative_entropy(p, q),
    ),
    "MultivariateHypergeometric": Textbook(
        _urn,
        None,
        lambda colors, n: _urn_moments(colors, sum(colors), n),
        support=lambda colors, n: (np.maximum(colors + n - sum(colors), 0), np.minimum(colors, n)),
    ),
    "MultivariateNormal": Textbook(
        _multivariate_normal,
        None,
        lambda mean, cov: (mean, np.diagonal(cov)),
        support=lambda mean, cov: (mean - inf, mean + inf),
        **_by_cross_entropy(_multivariate_normal_cross_entropy),
    ),
}
TEXTBOOK |= {
    "Gamma[rate]": _in_form(_GAMMA, 2, lambda rate: 1 / rate),
    "Exponential[rate]": _in_form(TEXTBOOK["Exponential"], 1, lambda rate: 1 / rate),
    "Binomial[logits]": _in_form(_BINOMIAL, 2, _sigmoid),
    "Bernoulli[logits]": _in_form(TEXTBOOK["Bernoulli"], 1, _sigmoid),
    "Categorical[logits]": _in_form(TEXTBOOK["Categorical"], 1, _softmax),
    "Multinomial[logits]": _in_form(TEXTBOOK["Multinomial"], 2, _softmax),
}
