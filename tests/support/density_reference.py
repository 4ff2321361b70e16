"""The textbook log-densities in mpmath, their numerical derivatives, and points to try them at."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import mpmath
import numpy as np
from mpmath import log, loggamma, mpf

from aapi_random import stats

BOUNDS = {"float64": 1e-12, "float32": 1e-5}


def _beta(x, a, b):
    return (a - 1) * log(x) + (b - 1) * log(1 - x) + loggamma(a + b) - loggamma(a) - loggamma(b)


def _gamma(x, shape, scale):
    return (shape - 1) * log(x) - x / scale - shape * log(scale) - loggamma(shape)


def _binomial(k, n, p):
    ways = loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)
    return ways + k * log(p) + (n - k) * log(1 - p)


def _negative_binomial(k, n, p):
    return loggamma(k + n) - loggamma(k + 1) - loggamma(n) + n * log(p) + k * log(1 - p)


def _dirichlet(*both):
    x, alpha = both[: len(both) // 2], both[len(both) // 2 :]
    factors = ((a - 1) * log(share) - loggamma(a) for share, a in zip(x, alpha, strict=True))
    return loggamma(sum(alpha)) + sum(factors)


class Points:
    """Inputs with shapes, rates and counts from 1e-8 to 1e15, at the mode and in the tails."""

    def __init__(self, count):
        self.rng, self.count = np.random.default_rng(4), count

    def either(self, *choices):
        return np.choose(self.rng.integers(len(choices), size=self.count), choices)

    def powers(self, low, high):
        return 10 ** self.rng.uniform(low, high, self.count)

    def size(self):
        return self.either(self.powers(-8, 15), self.powers(-1, 2))

    def chance(self):
        return self.either(self.powers(-15, 0), 1 - self.powers(-7, 0), self.powers(-1, 0))

    def scores(self):
        near, tails = self.rng.normal(size=self.count), self.rng.uniform(-9, 9, self.count)
        return self.either(near, tails, near * self.powers(-3, 3))

    def around(self, mean, deviation):
        x = self.either(*[mean + deviation * self.scores()] * 3, mean * self.powers(-6, 3))
        return np.where(x > 0, x, mean * self.powers(-9, 0))

    def counts(self, mean, variance):
        small = self.rng.integers(0, 12, self.count)
        return np.floor(self.either(*[self.around(mean, np.sqrt(variance))] * 3, small))

    def share(self, a, b):
        x = self.around(a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b))
        return np.where(x < 1, x, 1 - self.powers(-7, 0))

    def uniform(self):
        low, width = self.size() * self.scores(), self.size()
        return low + width / 2, low, low + width + np.abs(low) / 1e6

    def normal(self):
        scale = self.size()
        loc = scale * self.scores()
        return loc + scale * self.scores(), loc, scale

    def exponential(self):
        scale = self.either(self.size(), 1 / self.size())
        return self.around(scale, 4 * scale), scale

    def gamma(self):
        shape, scale = self.size(), self.either(self.size(), 1 / self.size())
        return self.around(shape, np.sqrt(shape + 1)) * scale, shape, scale

    def by_rate(self, draw):
        *others, scale = draw(self)
        return *others, 1 / scale

    def beta(self):
        a, b = self.size(), self.size()
        return self.share(a, b), a, b

    def dirichlet(self):
        alpha = np.stack([self.size() for _ in range(3)], axis=-1)
        x = np.stack([self.around(a, np.sqrt(a + 1)) for a in alpha.T], axis=-1)
        return x / x.sum(axis=-1, keepdims=True), alpha

    def poisson(self):
        lam = self.size()
        return self.counts(lam, lam), lam

    def binomial(self):
        n, p = np.ceil(self.size()), self.chance()
        return np.minimum(self.counts(n * p, n * p * (1 - p)), n), n, p

    def negative_binomial(self):
        n, p = self.size(), self.chance()
        return np.minimum(self.counts(n * (1 - p) / p, n * (1 - p) / p**2), 1e15), n, p

    def generalized(self):
        mu, alpha = self.size(), self.either(self.size(), 1 / self.size())
        return np.minimum(self.counts(mu, mu + alpha * mu**2), 1e15), mu, alpha


class Family(NamedTuple):
    """A class with one choice of parameters. `typical` is x and then those parameters."""

    kind: type
    names: tuple[str, ...]
    formula: Callable
    draw: Callable
    typical: tuple

    def __call__(self, *parameters, **options):
        return self.kind(**dict(zip(self.names, parameters, strict=True)), **options)

    @property
    def is_count(self):
        return hasattr(self.kind, "pmf")

    @property
    def real_inputs(self):
        """The names in which the formula has a derivative."""
        whole = {"x"} if self.is_count else set()
        whole |= {"n"} if self.kind is stats.Binomial else set()
        return [name for name in ("x", *self.names) if name not in whole]


FAMILIES = {
    "uniform": Family(
        stats.Uniform,
        ("low", "high"),
        lambda x, low, high: -log(high - low),
        Points.uniform,
        (0.5, -1.0, 3.0),
    ),
    "normal": Family(
        stats.Normal,
        ("loc", "scale"),
        lambda x, loc, scale: log(mpmath.npdf((x - loc) / scale) / scale),
        Points.normal,
        (0.5, 1.0, 2.0),
    ),
    "exponential": Family(
        stats.Exponential,
        ("scale",),
        lambda x, scale: -x / scale - log(scale),
        Points.exponential,
        (0.5, 2.0),
    ),
    "exponential_by_rate": Family(
        stats.Exponential,
        ("rate",),
        lambda x, rate: log(rate) - x * rate,
        lambda points: points.by_rate(Points.exponential),
        (0.75, 2.0),
    ),
    "gamma": Family(stats.Gamma, ("shape", "scale"), _gamma, Points.gamma, (1.5, 2.5, 2.0)),
    "gamma_by_rate": Family(
        stats.Gamma,
        ("shape", "rate"),
        lambda x, shape, rate: _gamma(x, shape, 1 / rate),
        lambda points: points.by_rate(Points.gamma),
        (1.5, 2.5, 2.0),
    ),
    "beta": Family(stats.Beta, ("a", "b"), _beta, Points.beta, (0.25, 2.5, 4.0)),
    "dirichlet": Family(
        stats.Dirichlet,
        ("alpha",),
        _dirichlet,
        Points.dirichlet,
        ([0.25, 0.125, 0.625], [1.5, 2.0, 4.0]),
    ),
    "poisson": Family(
        stats.Poisson,
        ("lam",),
        lambda k, lam: k * log(lam) - lam - loggamma(k + 1),
        Points.poisson,
        (3.0, 4.5),
    ),
    "binomial": Family(stats.Binomial, ("n", "p"), _binomial, Points.binomial, (3.0, 20.0, 0.25)),
    "negative_binomial": Family(
        stats.NegativeBinomial,
        ("n", "p"),
        _negative_binomial,
        Points.negative_binomial,
        (3.0, 2.5, 0.25),
    ),
    "generalized_negative_binomial": Family(
        stats.GeneralizedNegativeBinomial,
        ("mu", "alpha"),
        lambda k, mu, alpha: _negative_binomial(k, 1 / alpha, 1 / (1 + alpha * mu)),
        Points.generalized,
        (3.0, 6.0, 0.5),
    ),
}


def exact(family, *point, digits=90):
    """At one point: {"value" or an input's name: (the log-density or its derivative, a size)}.

    An error is measured against the size, which is max(1, |value|). Where a derivative crosses zero
    it is at least the root of the second derivative. That is what the derivative amounts to one
    standard deviation away, and so is no larger than its terms.
    """
    with mpmath.workdps(digits):
        flat = [mpf(float(v)) for part in point for v in np.ravel(part)]
        value = family.formula(*flat)
        found = {"value": (float(value), max(1.0, abs(float(value))))}
        width = np.size(point[0])
        for name in family.real_inputs:
            first, pairs = ("x", *family.names).index(name) * width, []
            for i in range(first, first + width):
                step = (abs(flat[i]) or 1) * mpf(10) ** (-digits // 4)
                above, below = (
                    family.formula(*flat[:i], flat[i] + move, *flat[i + 1 :])
                    for move in (step, -step)
                )
                slope = (above - below) / (2 * step)
                size = max(1, abs(slope), mpmath.sqrt(abs(above - 2 * value + below)) / step)
                pairs.append((float(slope), float(size)))
            found[name] = tuple(
                np.reshape(part, np.shape(point[0])) for part in np.transpose(pairs)
            )
    return found


@cache
def table(name, dtype, count):
    """Inputs of one dtype, and what `exact` gives for them, as arrays."""
    family = FAMILIES[name]
    inputs = [part.astype(dtype) for part in family.draw(Points(count))]
    # Rounding may have moved a point onto an edge, where the formula is not defined.
    if name == "beta" or "p" in family.names:
        share = inputs[0 if name == "beta" else 2]
        inputs = [part[(share > 0) & (share < 1)] for part in inputs]
    if name == "uniform":
        inputs[0] = np.clip(*inputs)
    rows = [exact(family, *point) for point in zip(*inputs, strict=True)]
    return inputs, {
        key: tuple(np.array([row[key][i] for row in rows]) for i in range(2)) for key in rows[0]
    }


def errors(found, expected, size):
    """Each error over its size. A value past the dtype's range must be infinite."""
    with np.errstate(all="ignore"):
        overflows = np.isinf(found) & (found == np.asarray(expected).astype(found.dtype))
        error = np.where(overflows, 0, np.abs(found.astype(np.float64) - expected) / size)
    return np.where(np.isnan(error), np.inf, error)
