"""The tails of the zeta and logarithmic series: Hurwitz's zeta function and Lerch's transcendent.

Both take a few terms one by one, and the rest by the Euler-Maclaurin formula (DLMF 2.10.1). That
diverges where the terms fall fast, but the rest is then too small for it to matter: with terms that
fall by exp(-r), the error is about ``2 (r / 2 pi)**17 exp(-9 r)``, which stays under 2e-16.
"""

import math

import numpy as np

from .._arrays import Array, Namespace
from .._formulas import Special

_TERMS = 9
# B(2 i) / (2 i)!, from i = 1.
_BERNOULLI = [
    number / math.factorial(2 * i)
    for i, number in enumerate(
        (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510), start=1
    )
]
# The rest is negligible from this r on, and must not overflow.
_LARGEST_RATE = 10.0
# (E1(x) + log x + Euler's constant) / x, by DLMF 6.6.2.
_E1_SERIES = [(-1) ** k / ((k + 1) * math.factorial(k + 1)) for k in range(24)]
_FRACTION_DEPTH = 50


def _zeta_remainder(xp: Namespace, a: Array, q: Array) -> Array:
    """``q**a zeta(a, q) - q / (a - 1)``, which is between 1/2 and 1, for a > 1 and q >= 2."""
    terms = 1 + sum(xp.exp(-a * xp.log1p(j / q)) for j in range(1, _TERMS))
    span, inverse = xp.log1p(_TERMS / q), 1 / (q + _TERMS)
    rate, series = xp.where(a * inverse < _LARGEST_RATE, a * inverse, _LARGEST_RATE), _BERNOULLI[-1]
    for i in range(len(_BERNOULLI) - 1, 0, -1):
        factor = (rate + (2 * i - 1) * inverse) * (rate + 2 * i * inverse)
        series = _BERNOULLI[i - 1] + factor * series
    # For a huge q, the exponent would lose its digits to underflow.
    power = (1 - a) * span
    integral = q * span * xp.where(power > -1e-20, 1 + power / 2, xp.expm1(power) / power)
    return (terms - integral) + xp.exp(-a * span) * (0.5 + rate * series)


ZETA_REMAINDER = Special("zeta_remainder", ["a", "q"], _zeta_remainder)


def scaled_exponential_integral(xp: Namespace, x: Array, log_x: Array) -> Array:
    """``exp(x) E1(x)``, for x > 0. With its logarithm, x may underflow."""
    series = xp.exp(x) * (x * xp.polynomial(x, _E1_SERIES) - (log_x + float(np.euler_gamma)))
    # The even part of the continued fraction in DLMF 6.9.1.
    rest = 0.0
    for k in range(_FRACTION_DEPTH, 0, -1):
        rest = k * k / (x + (2 * k + 1) - rest)
    return xp.where(x < 2, series, 1 / (x + 1 - rest))


def _lerch(xp: Namespace, p: Array, q: Array) -> Array:
    """The sum of ``p**j / (q + j)`` over j = 0, 1, ..., for 0 <= p < 1 and q >= 2."""
    rate, start = xp.where(p > math.exp(-_LARGEST_RATE), -xp.log(p), _LARGEST_RATE), q + _TERMS
    # Each is the size of the terms' nth derivative, over that of the first term.
    power, derivative, corrections = 1.0, 1.0, 0.5
    for n in range(1, 2 * len(_BERNOULLI)):
        power = power * rate
        derivative = xp.fma(derivative, n * (1 / start), power)
        if n % 2:
            corrections = corrections + _BERNOULLI[n // 2] * derivative
    x = rate * start
    total = scaled_exponential_integral(xp, x, xp.log(x)) + corrections / start
    for j in reversed(range(_TERMS)):
        total = 1 / (q + j) + p * total
    return total


LERCH = Special("lerch", ["p", "q"], _lerch)
