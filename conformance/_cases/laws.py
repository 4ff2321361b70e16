"""Reference distributions: SciPy's, and closed forms where SciPy's are slow or inaccurate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from .._formats import Values

_TAIL = 2.0 ** -np.arange(6, 23)
_LEVELS = np.r_[_TAIL[::-1], np.arange(1, 32) / 32, 1 - _TAIL]


def _ordinal(bits: Values) -> Values:
    """Maps the bits of floats to integers in the same order, and back."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


@dataclass(frozen=True)
class Law:
    """A distribution on [low, high]. ``formula`` is its cdf, and is only asked inside."""

    formula: Callable[[Values], Any]
    low: float = -math.inf
    high: float = math.inf
    is_discrete: bool = False

    def cdf(self, x: Values) -> Values:
        x = np.floor(x) if self.is_discrete else x
        inside = (x >= self.low if self.is_discrete else x > self.low) & (x < self.high)
        result = (x >= self.high).astype(np.float64)
        with np.errstate(all="ignore"):
            result[inside] = self.formula(x[inside])
        return result

    @cached_property
    def quantiles(self) -> Values:
        """The edges of the bins of a fit, by bisection over all floats."""
        reach = 2.0**64 if self.is_discrete else 1e100
        ends = np.clip([self.low, self.high], -reach, reach).astype(np.float64)
        low, high = (np.full(_LEVELS.shape, end) for end in _ordinal(ends.view(np.int64)))
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            is_enough = self.cdf(_ordinal(middle).view(np.float64)) >= _LEVELS
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        found = _ordinal(high).view(np.float64)
        return np.floor(found) if self.is_discrete else found


def from_scipy(name: str, *shapes: float, **placing: float) -> Law:
    family = getattr(stats, name)
    low, high = family.support(*shapes, **placing)
    is_discrete = isinstance(family, stats.rv_discrete)
    return Law(lambda x: family.cdf(x, *shapes, **placing), float(low), float(high), is_discrete)


def _gamma_cdf(shape: Any, x: Any) -> Any:
    """SciPy's fails in the tails of a huge shape. Wilson and Hilferty's is within 0.01 / shape."""
    root = np.expm1(np.log1p((x - shape) / shape) / 3)
    normal = special.ndtr((root + 1 / (9 * shape)) * np.sqrt(9 * shape))
    return np.where(shape > 2e5, normal, special.gammainc(np.minimum(shape, 2e5), x))


def gamma(shape: float, scale: float = 1.0) -> Law:
    return Law(lambda x: _gamma_cdf(shape, x / scale), 0.0)


def beta(a: float, b: float) -> Law:
    return Law(lambda x: special.betainc(a, b, x), 0.0, 1.0)


def normal(loc: float = 0.0, scale: float = 1.0) -> Law:
    return Law(lambda x: special.ndtr((x - loc) / scale))


def truncated_normal(loc: float, scale: float, low: float, high: float) -> Law:
    """The density is summed over a grid that starts from the mode, and follows its width."""
    mode = min(max(loc, low), high)
    z = (mode - loc) / scale
    reach = scale * 40 / max(abs(z), 4)
    grid = np.linspace(max(low - mode, -reach), min(high - mode, reach), 200_001)
    middles = (grid[1:] + grid[:-1]) / 2 / scale
    sums = np.r_[0, np.cumsum(special.softmax(-middles * (z + middles / 2)))]
    return Law(lambda x: np.interp(x - mode, grid, sums), low, high)


def categorical(p: Sequence[float]) -> Law:
    sums = np.cumsum(p) / math.fsum(p)
    return Law(lambda k: sums[k.astype(int)], 0, int(np.flatnonzero(p)[-1]), True)


def _tabulated(first: int, log_ratios: Values, low: float, high: float) -> Law:
    """Counts from ``first`` on, given log(P(k + 1) / P(k)) wherever their mass is."""
    logs = np.r_[0, np.cumsum(log_ratios)]
    sums = np.r_[0, np.cumsum(special.softmax(logs))]
    return Law(lambda k: sums[np.clip(k - first + 1, 0, logs.size).astype(int)], low, high, True)


def poisson(lam: float) -> Law:
    return Law(lambda k: 1 - _gamma_cdf(k + 1, lam), 0, is_discrete=True)


def binomial(n: int, p: float) -> Law:
    deviation = math.sqrt(n * p * (1 - p))
    if deviation > 1e6:  # The skewness then moves the cdf by less than 1e-7.
        return Law(lambda k: special.ndtr((k + 0.5 - n * p) / deviation), 0, n, True)
    k = _bulk(n * p, deviation, 0, n)
    return _tabulated(int(k[0]), np.log((n - k) / (k + 1) * (p / (1 - p))), 0, n)


def _bulk(mean: float, deviation: float, low: int, high: int) -> Values:
    reach = 10 * deviation + 40
    return np.arange(max(low, int(mean - reach)), min(high, int(mean + reach)), dtype=np.float64)


def hypergeometric(good: int, bad: int, picks: int) -> Law:
    low, high, share = max(0, picks - bad), min(good, picks), good / (good + bad)
    k = _bulk(picks * share, math.sqrt(picks * share * (1 - share)), low, high)
    ratios = (good - k) * (picks - k) / ((k + 1) * (bad - picks + k + 1))
    return _tabulated(int(k[0]), np.log(ratios), low, high)


def negative_binomial(n: float, p: float) -> Law:
    return Law(lambda k: special.betainc(n, k + 1, p), 0, is_discrete=True)


def generalized_negative_binomial(mu: float, alpha: float) -> Law:
    if alpha * mu < 1e-9:
        return poisson(mu)
    return negative_binomial(1 / alpha, 1 / (1 + alpha * mu))


def integers(low: int, high: int) -> Law:
    return Law(lambda k: (k + 1 - low) / (high - low), float(low), float(high - 1), True)


def logseries(p: float) -> Law:
    k = np.arange(1.0, 40 / (1 - p))
    return _tabulated(1, np.log(p * k / (k + 1)), 1, math.inf)


def zipf(a: float) -> Law:
    """Truncated to int64, as NumPy's is."""
    whole, beyond = special.zeta(a), special.zeta(a, 2.0**63)
    return Law(lambda k: (whole - special.zeta(a, k + 1)) / (whole - beyond), 1, 2.0**63, True)


def vonmises(mu: float, kappa: float) -> Law:
    """Wrapped to [-pi, pi]. The density is summed over a grid that follows its width."""
    reach = min(math.pi, 12 / math.sqrt(kappa + 1e-9))
    grid = np.linspace(-reach, reach, 200_001)
    middles = (grid[1:] + grid[:-1]) / 2
    sums = np.r_[0, np.cumsum(special.softmax(-2 * kappa * np.sin(middles / 2) ** 2))]

    def unwrapped(angle: Any) -> Any:
        turns = np.rint(angle / math.tau)
        return turns + np.interp(angle - turns * math.tau, grid, sums)

    return Law(lambda x: unwrapped(x - mu) - unwrapped(-math.pi - mu), -math.pi, math.pi)


def wald(mean: float, scale: float) -> Law:
    def formula(x: Values) -> Any:
        below, above = (np.sqrt(scale / x) * (x / mean + sign) for sign in (-1, 1))
        return special.ndtr(below) + np.exp(-(below**2) / 2) * special.erfcx(above / 2**0.5) / 2

    return Law(formula, 0.0)


def _poisson_mixture(nonc: float, cdf: Callable[[Values, Values], Any]) -> Law:
    """A noncentral law: ``cdf(x, extra degrees of freedom)`` averaged over 2 Poisson(nonc / 2)."""
    j = _bulk(nonc / 2, math.sqrt(nonc / 2), 0, 2**62)
    weights = stats.poisson.pmf(j, nonc / 2)
    j, weights = j[weights > 1e-14], weights[weights > 1e-14]
    return Law(lambda x: cdf(x[:, None], 2 * j) @ weights, 0.0)


def noncentral_chisquare(df: float, nonc: float) -> Law:
    return _poisson_mixture(nonc, lambda x, extra: special.gammainc((df + extra) / 2, x / 2))


def noncentral_f(dfnum: float, dfden: float, nonc: float) -> Law:
    def cdf(x: Values, extra: Values) -> Any:
        a, b, odds = (dfnum + extra) / 2, dfden / 2, dfnum * x / dfden
        lower = special.betainc(a, b, odds / (1 + odds))
        return np.where(odds < 1, lower, 1 - special.betainc(b, a, 1 / (1 + odds)))

    return _poisson_mixture(nonc, cdf)


# The laws of the sum of some columns of a row.


def _part(values: Sequence[Any], columns: Sequence[int]) -> Any:
    return sum(values[i] for i in columns)


def dirichlet(columns: Sequence[int], alpha: Sequence[float]) -> Law:
    return beta(_part(alpha, columns), sum(alpha) - _part(alpha, columns))


def multinomial(columns: Sequence[int], n: int, pvals: Sequence[float]) -> Law:
    return binomial(n, _part(pvals, columns))


def multivariate_hypergeometric(columns: Sequence[int], colors: Sequence[int], picks: int) -> Law:
    return hypergeometric(_part(colors, columns), sum(colors) - _part(colors, columns), picks)


def multivariate_normal(columns: Sequence[int], mean: Sequence[float], cov: Any) -> Law:
    return normal(_part(mean, columns), math.sqrt(sum(cov[i][j] for i in columns for j in columns)))
