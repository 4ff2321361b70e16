"""Densities and their gradients at the ends of the floats, against closed forms in mpmath."""

import itertools
from functools import cache

import mpmath
import numpy as np
import pytest
from mpmath import mpf
from support.density_reference import FAMILIES

# Terms of 1e650 cancel to 1 in the score of a generalized negative binomial.
DIGITS = 700
# A density inherits the error of its logarithm, whose terms reach 1,500 here, or 200 in float32.
BOUNDS = {"float64": 1e-11, "float32": 1e-4}

log, digamma, loggamma = map(cache, (mpmath.log, mpmath.digamma, mpmath.loggamma))


def _normal(x, loc, scale):
    z = (x - loc) / scale
    return (
        -z * z / 2 - log(scale) - log(2 * mpmath.pi) / 2,
        -z / scale,
        z / scale,
        (z * z - 1) / scale,
    )


def _gamma(x, shape, scale):
    value = (shape - 1) * log(x) - x / scale - shape * log(scale) - loggamma(shape)
    in_shape = log(x) - log(scale) - digamma(shape)
    return value, (shape - 1) / x - 1 / scale, in_shape, (x / scale - shape) / scale


def _gamma_by_rate(x, shape, rate):
    return *_gamma(x, shape, 1 / rate)[:3], shape / rate - x


def _dirichlet(x, alpha):
    pairs = list(zip(x, alpha, strict=True))
    value = loggamma(sum(alpha)) + sum((a - 1) * log(t) - loggamma(a) for t, a in pairs)
    in_alpha = [log(t) + digamma(sum(alpha)) - digamma(a) for t, a in pairs]
    return value, [(a - 1) / t for t, a in pairs], in_alpha


def _beta(x, a, b):
    value, in_x, in_shapes = _dirichlet([x, 1 - x], [a, b])
    return value, in_x[0] - in_x[1], *in_shapes


def _binomial(k, n, p):
    ways = loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)
    return ways + k * log(p) + (n - k) * log(1 - p), k / p - (n - k) / (1 - p)


def _negative_binomial(k, n, p):
    value = loggamma(k + n) - loggamma(k + 1) - loggamma(n) + n * log(p) + k * log(1 - p)
    return value, digamma(k + n) - digamma(n) + log(p), n / p - k / (1 - p)


def _generalized(k, mu, alpha):
    n, growth = 1 / alpha, 1 + alpha * mu
    value = loggamma(k + n) - loggamma(k + 1) - loggamma(n) - (n + k) * log(growth)
    in_alpha = n * n * (log(growth) + digamma(n) - digamma(k + n)) + n * (k - mu) / growth
    return value + k * (log(alpha) + log(mu)), (k - mu) / (mu * growth), in_alpha


# The log-density, and its derivative in each real input.
FORMULAS = {
    "uniform": lambda x, low, high: (-log(high - low), 0, 1 / (high - low), 1 / (low - high)),
    "normal": _normal,
    "exponential": lambda x, scale: (-x / scale - log(scale), -1 / scale, (x / scale - 1) / scale),
    "exponential_by_rate": lambda x, rate: (log(rate) - x * rate, -rate, 1 / rate - x),
    "gamma": _gamma,
    "gamma_by_rate": _gamma_by_rate,
    "beta": _beta,
    "dirichlet": _dirichlet,
    "poisson": lambda k, lam: (k * log(lam) - lam - loggamma(k + 1), k / lam - 1),
    "binomial": _binomial,
    "negative_binomial": _negative_binomial,
    "generalized_negative_binomial": _generalized,
}


def _points(name, info):
    least, tiny, most = map(float, (info.smallest_subnormal, info.smallest_normal, info.max))
    small = [least, 40 * least, tiny / 16, tiny, tiny**0.5]
    large = [most**0.5, most / 2**20, most / 4, most]
    sizes, counts = [*small, 0.5, 1, 3, 40, *large], [0, 1, 3, 40, *large]
    chances = [*small, 0.5, 1 - float(info.epsneg)]
    signed = [0, *sizes, -least, -tiny / 16, -1, -most]
    every = itertools.product
    if name == "dirichlet":
        shapes = [*sizes[:-3], most / 2**49]
        shares = [*([t, 0.5, 0.5] for t in small[:4]), [0.25, 0.25, 0.5]]
        return [(x, [a, b, b]) for x, a, b in every(shares, shapes, shapes)]
    return {
        "uniform": [(low, low, high) for low, high in every(signed, signed) if low < high],
        "normal": every(signed, [0, least, -1, most], sizes),
        "gamma": every(sizes, sizes, sizes),
        "beta": [p for p in every(chances, sizes, sizes) if p[1] + p[2] <= most],
        "exponential": every([0, *sizes], sizes),
        "poisson": every(counts, sizes),
        "binomial": [p for p in every(counts, counts, chances) if p[0] <= p[1]],
        "negative_binomial": every(counts, sizes, chances),
        "generalized_negative_binomial": every(counts, sizes, sizes),
    }[name.removesuffix("_by_rate")]


def extreme_inputs(name, dtype):
    points = list(_points(name, np.finfo(dtype)))
    return [np.array(part, dtype) for part in zip(*points, strict=True)]


@cache
def table(name, dtype):
    """Inputs of one dtype, and each method's results by name, rounded to float64."""
    inputs, exactly = extreme_inputs(name, dtype), np.frompyfunc(mpf, 1, 1)
    with mpmath.workdps(DIGITS), np.errstate(all="ignore"):
        rows = map(FORMULAS[name], *(exactly(part.astype(float)) for part in inputs))
        value, *scores = (np.array(part, object) for part in zip(*rows, strict=True))
    with mpmath.workdps(30), np.errstate(all="ignore"):
        density = np.array([mpmath.exp(max(+v, -(10**4))) for v in value])
        names = FAMILIES[name].real_inputs
        found = {
            "logpdf": {"value": value},
            "pdf": {"value": density},
            "logpdf_vjp": dict(zip(names, scores, strict=True)),
            "pdf_vjp": {key: (density * s.T).T for key, s in zip(names, scores, strict=True)},
        }
        return inputs, {
            method: {key: part.astype(float) for key, part in parts.items()}
            for method, parts in found.items()
        }


def faults(target, name, dtype):
    """Each result that is NaN, falsely infinite or inaccurate: (method, key, point, found, right).

    An error is measured against max(1, |value|). That of a gradient of the density is also measured
    against the density, and that in a scale against what a change of the whole scale amounts to.
    """
    inputs, methods = table(name, dtype)
    most = float(np.finfo(dtype).max)
    for method, parts in methods.items():
        results = target.run(name, method, *inputs)
        for key, expected in parts.items():
            found = (results if key == "value" else results[key]).astype(float)
            found, expected = np.clip(found, -most, most), np.clip(expected, -most, most)
            with np.errstate(all="ignore"):
                unit = (
                    np.maximum(1 / inputs[-1].astype(float), 1) if key in ("scale", "rate") else 1
                )
                unit = unit * methods["pdf"]["value"] if method == "pdf_vjp" else unit
                size = np.clip(np.fmax(np.abs(expected).T, unit).T, 1, most)
                is_close = np.abs(found - expected) <= BOUNDS[dtype] * size
            for at in map(tuple, np.argwhere(~is_close)):
                point = [part[at[0]].tolist() for part in inputs]
                yield method, key, point, float(found[at]), float(expected[at])


@pytest.mark.parametrize("name", FAMILIES)
def test_no_overflow_on_the_way(target, name):
    for dtype in target.dtypes:
        assert list(faults(target, name, dtype))[:5] == []
