"""Prints reference_values.txt: the textbook formulas and their derivatives, by mpmath."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mpmath
import numpy as np
from mpmath import log, loggamma

from .._cases.scores import DENSITIES
from . import print_lines

_COMMENT = """
Made by: python -m aapi_random.conformance._data.make_reference_values
Each line: an operation, then its inputs, value and gradients as JSON, computed to 120 digits.
A gradient's size is that of its terms: the sum of |input * d gradient / d input| over the inputs.
"""


def _negative_binomial(n: Any, p: Any, k: Any) -> Any:
    return loggamma(k + n) - loggamma(n) - loggamma(k + 1) + n * log(p) + k * log(1 - p)


def _dirichlet(*inputs: Any) -> Any:
    alpha, x = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    terms = ((a - 1) * log(share) - loggamma(a) for a, share in zip(alpha, x, strict=True))
    return loggamma(sum(alpha)) + sum(terms)


def _binomial(n: Any, p: Any, k: Any) -> Any:
    ways = loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)
    return ways + k * log(p) + (n - k) * log(1 - p)


_FORMULAS: dict[str, Callable[..., Any]] = {
    "Uniform": lambda low, high, x: -log(high - low),
    "Normal": lambda loc, s, x: -(((x - loc) / s) ** 2) / 2 - log(s) - log(2 * mpmath.pi) / 2,
    "Gamma": lambda a, s, x: (a - 1) * log(x) - x / s - loggamma(a) - a * log(s),
    "Exponential": lambda s, x: -x / s - log(s),
    "Poisson": lambda lam, k: k * log(lam) - lam - loggamma(k + 1),
    "NegativeBinomial": _negative_binomial,
    "GeneralizedNegativeBinomial": lambda m, a, k: _negative_binomial(1 / a, 1 / (1 + a * m), k),
    "Dirichlet": _dirichlet,
    "Beta": lambda a, b, x: _dirichlet(a, b, x, 1 - x),
    "Binomial": _binomial,
}
_COUNTS = ("Poisson", "NegativeBinomial", "GeneralizedNegativeBinomial", "Binomial")
_SIZES = (1e-8, 0.01, 0.9, 7.3, 16.5, 300.7, 1e5, 1e9, 1e15)

# (*parameters, x). The first three of each fit the halves. Those after them need float64.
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
    }[name]
    top = {"Beta": 0.999, "Binomial": trials}.get(name, math.inf)
    points = (min(x, top) for x in _around(mean, variance))
    return [(*parameters, round(x) if name in _COUNTS else x) for x in points]


def _slopes(formula: Callable[..., Any], point: Sequence[Any]) -> tuple[list[float], list[float]]:
    """Each partial derivative, and the size of its terms."""
    units = [abs(value) or 1 for value in point]

    def partial(*along: int) -> Any:
        def scaled(*steps: Any) -> Any:
            return formula(*(x + u * t for x, u, t in zip(point, units, steps, strict=True)))

        orders = [along.count(i) for i in range(len(point))]
        return mpmath.diff(scaled, [0] * len(point), orders) / units[along[0]]

    inputs = range(len(point))
    sizes = [float(sum(abs(partial(i, j)) for j in inputs if point[j])) for i in inputs]
    # Differences leave noise near 1e-120 where a derivative is 0.
    return [float(mpmath.chop(partial(i) * units[i], 1e-90) / units[i]) for i in inputs], sizes


def _density(name: str, names: Sequence[str], point: Sequence[Any]) -> dict[str, Any]:
    flat = [mpmath.mpf(float(value)) for value in np.ravel(point)]
    slopes, sizes = (
        dict(zip(names, np.reshape(values, np.shape(point)).tolist(), strict=True))
        for values in _slopes(_FORMULAS[name], flat)
    )
    if name in _COUNTS:
        slopes["x"] = sizes["x"] = 0.0
    if name == "Binomial":
        del slopes["n"], sizes["n"]
    inputs = dict(zip(names, np.array(point, np.float64).tolist(), strict=True))
    value = float(_FORMULAS[name](*flat))
    return {"inputs": inputs, "value": value, "gradients": slopes, "sizes": sizes}


def _densities() -> Iterator[tuple[str, dict[str, Any]]]:
    for case in DENSITIES:
        name = case.name.removeprefix("stats.")
        swept = [np.array(p, np.float32).tolist() for size in _SIZES for p in _swept(name, size)]
        for point in [*_CHOSEN[name], *swept]:
            yield case.name, _density(name, [*case.parameters, "x"], point)


def _logsumexp(a: Any, axis: Any = None, b: Any = None) -> dict[str, Any]:
    exact, rounded = (np.vectorize(kind, otypes=[object]) for kind in (mpmath.mpf, float))
    inputs = {"a": np.array(a, np.float64)} | ({} if b is None else {"b": np.array(b, np.float64)})
    powers = np.vectorize(mpmath.exp, otypes=[object])(exact(inputs["a"]))
    terms = powers if b is None else powers * exact(inputs["b"])
    total = terms.sum(axis=axis, keepdims=True)
    value = np.vectorize(lambda t: float(log(abs(t))))(total)
    gradients = {"a": terms / total} | ({} if b is None else {"b": powers / total})
    return {
        "inputs": {name: values.tolist() for name, values in inputs.items()},
        "axis": axis,
        "value": value.squeeze(axis).tolist(),
        "sign": np.where(total > 0, 1, -1).squeeze(axis).tolist(),
        "gradients": {name: rounded(values).tolist() for name, values in gradients.items()},
    }


def _reductions() -> Iterator[tuple[str, dict[str, Any]]]:
    index = np.arange(30).reshape(2, 3, 5)
    a = (index * 17 % 23 - 11) / 4
    for axis in None, 0, -1, (0, 2), ():
        yield "logsumexp", _logsumexp(a, axis)
    yield "logsumexp", _logsumexp(a, 1, np.take([1, -4, 0, 0.25, 3, -0.5, 2], index % 7))
    # Without a shift by the largest term, these overflow or underflow.
    yield "logsumexp", _logsumexp([[1024, 1016, 1032], [-2048, -2064, -2048]], 1)
    yield "logsumexp", _logsumexp([-900, 5], None, [3, 0])
    yield "logsumexp", _logsumexp([0, 1], None, [2, 0])
    yield "logsumexp", _logsumexp([-50, 0, -51])
    yield "logsumexp", _logsumexp([1e17, 1e17])


def lines() -> Iterator[str]:
    with mpmath.workdps(120), np.errstate(over="ignore"):
        for operation, record in *_densities(), *_reductions():
            yield f"{operation} {json.dumps(record, separators=(',', ':'))}"


if __name__ == "__main__":
    print_lines(_COMMENT, lines())
