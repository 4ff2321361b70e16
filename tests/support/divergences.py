"""The derivatives of ``kl`` between continuous laws that are equal, or nearly so.

At equal parameters the gradient is 0, and the Hessian is made of the Fisher information.
"""

import mpmath as mp
import numpy as np
import pytest
from support.hessians import exact_derivatives

import aapi_random as ar
from aapi_random.conformance._cases.distributions import CONTINUOUS
from aapi_random.conformance._data.formulas import TEXTBOOK


def _gamma(a, s, b, t):
    return (
        (a - b) * mp.digamma(a)
        - mp.loggamma(a)
        + mp.loggamma(b)
        + b * mp.log(t / s)
        + a * (s / t - 1)
    )


def _beta(a, b, c, d):
    return _gamma(a, 1, c, 1) + _gamma(b, 1, d, 1) - _gamma(a + b, 1, c + d, 1)


def _normal(m, s, n, t):
    return mp.log(t / s) + (s**2 + (m - n) ** 2) / (2 * t**2) - 0.5


def _gumbel(m, s, n, t):
    moment = mp.exp((n - m) / t) * mp.gamma(1 + s / t)
    return mp.log(t / s) + mp.euler * (s / t - 1) + (m - n) / t + moment - 1


def _laplace(m, s, n, t):
    return mp.log(t / s) + (abs(m - n) + s * mp.exp(-abs(m - n) / s)) / t - 1


def _vonmises(m, k, n, h):
    i0 = mp.besseli(0, k)
    return mp.log(mp.besseli(0, h) / i0) + mp.besseli(1, k) / i0 * (k - h * mp.cos(m - n))


_BOUNDS = {"low": -1.0, "high": 2.0}


def _truncated(m, s, n, t):
    law, bounds = TEXTBOOK["TruncatedNormal"], _BOUNDS.values()
    mean, variance = law.moments(m, s, *bounds)
    return variance / (2 * t**2) - law.log_density(n, t, *bounds, mean) - law.entropy(m, s, *bounds)


# The class, its parameters' names, their values, and the divergence in mpmath.
_CASES = [
    ("Beta", "a b", [(1, 1), (0.3, 5), (4e4, 1e5)], _beta),
    (
        "Cauchy",
        "loc scale",
        [(0, 1), (2, 3)],
        lambda m, s, n, t: mp.log(((s + t) ** 2 + (m - n) ** 2) / (4 * s * t)),
    ),
    ("ChiSquare", "df", [(2,), (7.5,)], lambda m, n: _gamma(m / 2, 1, n / 2, 1)),
    ("Exponential", "scale", [(1,), (3,)], lambda s, t: _gamma(1, s, 1, t)),
    ("Exponential", "rate", [(3,)], lambda r, u: _gamma(1, 1 / r, 1, 1 / u)),
    ("Gamma", "shape scale", [(1, 1), (0.01, 5), (1e6, 2)], _gamma),
    ("Gamma", "shape rate", [(2, 3)], lambda a, r, b, u: _gamma(a, 1 / r, b, 1 / u)),
    ("Gumbel", "loc scale", [(0, 1), (2, 3)], _gumbel),
    (
        "HalfCauchy",
        "scale",
        [(1,), (3,)],
        lambda s, t: mp.log((s + t) ** 2 / (4 * s * t)),
    ),
    ("HalfNormal", "scale", [(1,), (3,)], lambda s, t: _normal(0, s, 0, t)),
    (
        "InverseGamma",
        "shape scale",
        [(1, 1), (0.01, 5), (1e6, 2)],
        lambda a, s, b, t: _gamma(a, 1 / s, b, 1 / t),
    ),
    ("Laplace", "loc scale", [(0, 1), (2, 3)], _laplace),
    ("LogNormal", "mean sigma", [(2, 3)], _normal),
    ("Normal", "loc scale", [(0, 1), (2, 3)], _normal),
    ("Power", "a", [(1,), (3,)], lambda a, b: _beta(a, 1, b, 1)),
    ("Rayleigh", "scale", [(3,)], lambda s, t: _gamma(1, s**2, 1, t**2)),
    ("TruncatedNormal", "loc scale", [(0, 1), (2, 0.5), (-9, 2)], _truncated),
    ("VonMises", "mu kappa", [(0, 1), (3, 0.01), (1, 1e4)], _vonmises),
    (
        "Wald",
        "mean scale",
        [(1, 1), (2, 3)],
        lambda m, s, n, t: (_gamma(1, t, 1, s) + t * (m / n - 1) ** 2 / m) / 2,
    ),
    (
        "Weibull",
        "a scale",
        [(1, 1), (2, 3)],
        lambda a, s, b, t: _gumbel(-mp.log(s), 1 / a, -mp.log(t), 1 / b),
    ),
]
every_divergence = pytest.mark.parametrize(
    "case", _CASES, ids=[f"{name} by {names}" for name, names, *_ in _CASES]
)


def test_no_class_is_left_out():
    """A uniform law's parameters move its support, so it has no Fisher information."""
    laws = (getattr(ar.stats, case.class_name) for case in CONTINUOUS if "kl" not in case.lacks)
    with_kl = {law.__name__ for law in laws if not law._derives}
    assert {case[0] for case in _CASES} == with_kl - {"Uniform"}


def check_divergence(case, derivatives):
    """``derivatives(f, rows)`` gives the gradient and the Hessian of f at each row, in float64."""
    name, names, points, formula = case
    names, fixed = names.split(), _BOUNDS if name == "TruncatedNormal" else {}

    def kl(both):
        first, second = (
            getattr(ar.stats, name)(**dict(zip(names, own, strict=True)), **fixed)
            for own in (both[: len(names)], both[len(names) :])
        )
        return first.kl(second)

    signs = np.array([1, -1][: len(names)])
    rows = np.array(
        [
            [*point, *(point + step * signs * np.where(point, np.abs(point), 1))]
            for point in points
            for step in (0, 1e-9, 1e-3, 0.2)
        ]
    )
    for row, gradient, hessian in zip(rows, *derivatives(kl, rows), strict=True):
        _, *exact = exact_derivatives(formula, row, range(len(row)), digits=150)
        slopes, curvatures = (np.asarray(x, float) for x in exact)
        # The roots of the Fisher information, which are the scores' own sizes.
        sizes = np.sqrt(np.abs(np.diag(curvatures)))
        assert np.all(np.abs(gradient - slopes) <= 1e-12 * (sizes + np.abs(slopes))), row
        assert np.all(np.abs(hessian - curvatures) <= 1e-10 * np.outer(sizes, sizes)), row
