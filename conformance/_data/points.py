"""Where the reference values of the distributions are taken."""

import math
from math import inf
from typing import Any

import numpy as np

_COUNTS = ("Poisson", "NegativeBinomial", "GeneralizedNegativeBinomial", "Binomial")
_SIZES = (1e-8, 0.01, 0.9, 7.3, 16.5, 300.7, 1e5, 1e9, 1e15)

_PLACED = [(0.5, 2, 1.25), (-3, 0.25, -3.5), (8, 16, -24)]

# (*parameters, x). The first three of each fit the halves.
_CHOSEN: dict[str, list[tuple[Any, ...]]] = {
    "Uniform": [(-1, 3, 0.5), (0.25, 0.5, 0.375), (2, 96, 40), (-1e308, 1e308, 0.1)],
    "Normal": [(0.5, 2, 1.25), (-3, 0.25, -2.5), (8, 16, -24), (-1e308, 1e308, 1e308)],
    "Gamma": [(2.5, 2, 3), (0.375, 0.5, 0.125), (24, 0.25, 7), (1e14, 1, 1e14)],
    "Exponential": [(2, 3), (0.125, 0.0625), (40, 7), (1e-200, 3e-199)],
    "Poisson": [(2.5, 4), (0.125, 0), (48, 40), (2e15, 2e15)],
    "NegativeBinomial": [(2.5, 0.25, 6), (0.5, 0.75, 0), (24, 0.5, 31), (1e14, 0.3, 233333340e6)],
    "GeneralizedNegativeBinomial": [
        *[(3, 0.5, 5), (0.25, 4, 0), (40, 0.0625, 33)],
        (8.0000000000000568, 2**-50, 6),
    ],
    "Dirichlet": [
        ([2, 3, 1.5], [0.25, 0.5, 0.25]),
        ([0.5, 0.25, 1], [0.125, 0.125, 0.75]),
        ([20, 6, 12], [0.5, 0.1875, 0.3125]),
    ],
    "Beta": [(2, 5, 0.25), (0.5, 0.25, 0.875), (24, 40, 0.375), (1e14, 2e14, 1 / 3)],
    "Binomial": [(20, 0.25, 7), (3, 0.875, 3), (96, 0.5, 40), (5e16, 4e-17, 3)],
    "Cauchy": _PLACED,
    "Gumbel": _PLACED,
    "Laplace": _PLACED,
    "Logistic": _PLACED,
    "StudentT": [(5.5, 0.5, 2, 1.25), (0.75, -3, 0.25, -4.5), (24, 8, 16, -24)],
    "TruncatedNormal": [(0.5, 2, -1, 3, 1.25), (-3, 1.5, -2, 5, -1.5), (8, 16, -40, -8, -24)],
    "LogNormal": [(0.5, 0.75, 1.25), (-2, 3, 0.5), (3, 0.125, 24)],
    "ChiSquare": [(5, 3), (0.75, 0.125), (48, 56)],
    "NoncentralChiSquare": [(3, 2, 4), (0.5, 4, 0.25), (24, 70, 112)],
    "Power": [(3, 0.75), (0.375, 0.125), (24, 0.9375)],
    "F": [(5, 12, 1.25), (1, 1.5, 0.25), (48, 30, 1.5)],
    "NoncentralF": [(3, 20, 2, 1.25), (0.5, 1.5, 4, 0.25), (24, 30, 70, 5)],
    "Weibull": [(1.5, 2, 3), (0.375, 0.5, 0.125), (12, 8, 7)],
    "Rayleigh": [(2, 3), (0.125, 0.0625), (40, 7)],
    "Pareto": [(5.5, 2, 0.75), (0.375, 0.5, 7), (24, 16, 0.25)],
    "Triangular": [(-1, 0.5, 4, 1.25), (-2, 3, 5, 0.25), (8, 9, 40, 32)],
    "VonMises": [(0.5, 2, 1.25), (-2.5, 0.25, 3), (1, 24, 0.75)],
    "Wald": [(1.5, 2, 1.25), (4, 0.25, 0.125), (0.5, 40, 0.625)],
    "Bernoulli": [(0.25, 0), (0.875, 1), (0.0625, 1), (1e-200, 0), (1 - 1e-13, 0)],
    "Geometric": [(0.25, 6), (0.875, 1), (0.03125, 20)],
    "Hypergeometric": [(12, 20, 9, 4), (5, 3, 6, 3), (60, 40, 41, 28), (5, 1e15, 1e14, 2)],
    "LogSeries": [(0.5, 2), (0.125, 1), (0.96875, 20), (1 - 1e-12, 1e9)],
    "Zipf": [(6.5, 2), (1.5, 1), (2.25, 20), (1 + 1e-8, 1e15)],
    "Categorical": [
        *[([0.25, 0.125, 0.625], 1), ([0.5, 0.375, 0.125], 0), ([3, 0.5, 24], 2)],
        *[([1, 2**-60, 2**-90], k) for k in range(3)],
    ],
    "Multinomial": [
        (20, [0.25, 0.125, 0.625], [4, 3, 13]),
        (1, [0.125, 0.75, 0.125], [0, 1, 0]),
        (96, [0.5, 0.375, 0.125], [40, 41, 15]),
        (2**23, [0.25, 0.25, 0.5], [2**21 + 900, 2**21 - 200, 2**22 - 700]),
        (1e15, [0.25, 0.25, 0.5], [25e13 + 1e7, 25e13 - 3e7, 5e14 + 2e7]),
    ],
    "MultivariateHypergeometric": [
        ([5, 10, 15], 12, [2, 3, 7]),
        ([3, 1, 4], 6, [2, 1, 3]),
        ([40, 30, 90], 60, [18, 9, 33]),
        ([2**21, 2**21, 2**22], 2**20, [2**18 + 300, 2**18 - 100, 2**19 - 200]),
        ([1e14, 3e14, 5], 2e14, [5e13 + 1e6, 15e13 - 1e6 - 2, 2]),
    ],
    "MultivariateNormal": [
        ([1, -2], [[2, 0.75], [0.75, 1]], [0.5, -1]),
        ([0, 5], [[0.5, -0.25], [-0.25, 3]], [0.25, 2]),
        ([8, 0.5], [[24, 1], [1, 0.125]], [-2, 0.25]),
        ([0, 0], [[2**40, 0.5], [0.5, 2**-40]], [2**21, 2**-20]),
        ([1, -2], [[2, 0.75], [0.75, 1]], [4096, 512]),
    ],
}


# Parameters, with points from far in one tail to far in the other. They are rounded to float32
# where its range allows.
_FAR: dict[str, dict[tuple[float, ...], list[float]]] = {
    "Normal": {(0, 1): [-1e9, -70, -37, -9, 1e-9, 12, 38.2]},
    "Cauchy": {(0.3, 0.7): [-1e200, -1e15, -40, 0.3001, 9, 1e30]},
    "Gumbel": {(0.3, 0.7): [-20, -4, -1.5, 0.55, 15, 400, 1e9]},
    "Laplace": {(0.3, 0.7): [-1e9, -900, -15, 0.3001, 40, 400]},
    "Logistic": {(0.3, 0.7): [-1e9, -900, -15, 0.3001, 40, 400]},
    "StudentT": {
        (1e-8, 0, 1): [-1e30, 1e-5, 3],
        (0.05, 0, 1): [-1e200, -0.1, 1e9],
        (1.5, 0.3, 0.7): [-1e30, 0.3001, 40],
        (300.7, 0.3, 0.7): [-900, -6, 1, 20],
        (1e15, 0, 1): [-1e9, -30, 0.4, 4],
    },
    "TruncatedNormal": {
        (0, 1, 60, inf): [60.00001, 60.01, 61, 900],
        (0.3, 0.7, -inf, -1e4): [-10000.001, -10001],
        (0, 1, 3, 3.000001): [3.0000002, 3.0000007],
        (0.7, 0.003, 0.1, 9): [0.1001, 0.68, 0.7001, 8],
        (0, 1e9, -1, 2): [-0.9999, 1],
    },
    "LogNormal": {
        (0, 0.25): [1e-200, 0.01, 1.01, 9, 1e9],
        (0, 1e-6): [0.99999, 1.000001],
        (-7.3, 20): [1e-30, 1e30],
    },
    "Gamma": {(45, 1): [1e-200, 1e-3, 1200, 1e9]},
    "Exponential": {(0.7,): [1e-200, 1e-9, 400, 1e9]},
    "ChiSquare": {
        (1e-8,): [1e-30, 0.5, 40],
        (1,): [1e-200, 0.4, 900, 1e9],
        (300.7,): [1e-3, 220, 305, 700],
        (1e15,): [0.99999e15, 1e15, 1.0000003e15],
    },
    "NoncentralChiSquare": {
        (0.01, 1e-8): [1e-30, 0.5, 40],
        (2.5, 7.3): [1e-200, 0.01, 200, 4000],
        (9000, 400): [5000, 9400, 12000],
        (1, 3000): [9, 2900, 4500],
    },
    "Beta": {(4, 1e30): [1e-35, 4e-30, 0.5], (30, 0.6): [1e-200, 0.01, 0.9999999]},
    "Power": {(1e-8,): [1e-200, 0.5], (7.3,): [1e-30, 0.9999999], (1e9,): [0.5, 0.9999999]},
    "F": {
        (1e-8, 0.01): [1e-30, 1, 1e30],
        (3, 9000): [1e-200, 0.8, 40, 1e9],
        (3, 1e17): [1e-9, 2.5, 300],
        (1e9, 3e9): [0.999, 1.00002, 1.0004],
    },
    "NoncentralF": {
        (0.01, 0.9, 1e-8): [1e-30, 1, 1e30],
        (2.5, 7.3, 16.5): [1e-200, 0.01, 200, 1e9],
        (300.7, 9000, 400): [0.5, 2.3, 4],
    },
    "Weibull": {
        (0.01, 0.7): [1e-200, 1e-9, 1e30],
        (2.5, 0.7): [1e-200, 1e-9, 9, 1e9],
        (1e9, 1): [0.5, 0.9999999, 1],
    },
    "Rayleigh": {(0.7,): [1e-200, 1e-9, 0.8, 20, 1e9]},
    "Pareto": {
        (1e-8, 0.7): [1e-9, 1e200],
        (1.5, 0.7): [1e-200, 1e-9, 1e30],
        (1e15, 0.7): [1e-30, 1e-15, 1],
    },
    "Triangular": {
        (0, 0.3, 0.7): [1e-12, 0.01, 0.2999, 0.6999999],
        (0, 1e-9, 1): [5e-10, 1e-8, 0.5],
        (1e6, 1000001, 1000004): [1000000.125, 1000003.5],
    },
    "VonMises": {
        (0.3, 1e-8): [-3.14, 1],
        (3, 16.5): [-3.1, -1, 2, 3.1],
        (0.3, 300.7): [-3, -0.2, 0.31, 2],
        (0, 1e12): [-1, -9e-6, 2e-6],
    },
    "Wald": {
        (1e-10, 1): [0.99e-10, 1.00002e-10, 3e-5],
        (1.5, 0.7): [1e-9, 0.01, 90, 1e9],
        (1e8, 0.01): [1e-4, 1, 1e15, 1e20],
    },
    "Poisson": {(2500,): [0, 12, 9000], (6,): [62, 1e6]},
    "Binomial": {(5000, 0.3): [0, 40, 4999]},
    "Geometric": {(1e-15,): [1, 1e15, 1e18], (0.3,): [40, 1e6], (0.9999999,): [1, 3]},
    "Hypergeometric": {(200, 1800, 60): [0, 6, 45, 59], (3e5, 5e5, 1e5): [30000, 37400, 38500]},
    "LogSeries": {(1e-8,): [1, 2, 90], (0.6,): [40, 5000], (0.9999,): [3, 4000, 1e6]},
    "Zipf": {(6,): [1, 40, 5000, 1e15], (1.01,): [2, 1e9], (300.7,): [1, 2, 90]},
}


def _around(mean: float, variance: float) -> list[float]:
    """Near the mode, and in both tails."""
    deviation = math.sqrt(variance)
    return [mean + 0.3 * deviation, max(mean - 4 * deviation, mean / 50), mean + 9 * deviation]


def _swept(name: str, size: float) -> list[tuple[Any, ...]]:
    """Points at which a shape, a rate or a count is of this size."""
    if name == "Dirichlet":
        rows = [0.125, 0.375, 0.5], [0.125 + 2**-20, 0.375, 0.5 - 2**-20], [0.5, 0.25, 0.25]
        return [([size, 3 * size, 4 * size], row) for row in rows]
    trials = math.ceil(10 * size)
    parameters, mean, variance = {
        "Uniform": ((-size, 9 * size), 2 * size, size**2 / 4),
        "Normal": ((3 * size, size), 3 * size, size**2),
        "Gamma": ((size, 0.7), 0.7 * size, 0.49 * size),
        "Exponential": ((size,), size, size**2),
        "Poisson": ((size,), size, size),
        "NegativeBinomial": ((size, 0.2), 4 * size, 20 * size),
        "GeneralizedNegativeBinomial": ((30.0, 1 / size), 30.0, 30 + 900 / size),
        "Beta": ((size, 3 * size), 0.25, 0.1875 / (4 * size + 1)),
        "Binomial": ((trials, 0.3), 0.3 * trials, 0.21 * trials),
    }.get(name, ((), 0, 0))
    if not parameters:
        return []
    top = {"Beta": 0.999, "Binomial": trials}.get(name, math.inf)
    points = (min(x, top) for x in _around(mean, variance))
    return [(*parameters, round(x) if name in _COUNTS else x) for x in points]


def _rounded(value: Any) -> Any:
    return np.float32(value).item() if 1e-37 < abs(value) < 1e37 else value


def points(name: str) -> list[tuple[Any, ...]]:
    """A class's ``(*parameters, x)``, all inside the support."""
    swept = [np.array(p, np.float32).tolist() for size in _SIZES for p in _swept(name, size)]
    far = [(*own, x) for own, line in _FAR.get(name, {}).items() for x in line]
    return [*_CHOSEN[name], *swept, *(tuple(map(_rounded, point)) for point in far)]
