"""The skewness and the kurtosis of a law, by sums and integrals of its textbook density."""

import math
from functools import cache
from itertools import pairwise

import mpmath
import numpy as np
from scipy.integrate import quad_vec

from .._formats import Values
from .formulas import Textbook

# Beyond so many counts, the midpoint rule turns the rest of a sum into an integral.
_MOST_COUNTS = 1000


@cache
@mpmath.workdps(25)  # type: ignore[untyped-decorator]
def shape_moments(law: Textbook, is_count: bool, *parameters: float) -> tuple[float, float]:
    """Both are NaN without a variance. With one, the law must have a fourth moment."""
    exact = list(map(mpmath.mpf, parameters))
    (mean, variance), (low, high) = (map(float, own(*exact)) for own in (law.moments, law.support))
    if not variance < math.inf:
        return math.nan, math.nan
    std = math.sqrt(variance)

    def terms(z: float) -> Values:
        density = float(mpmath.exp(law.log_density(*exact, mpmath.mpf(mean) + z * std)))
        return np.array([density * z**3, density * z**4])

    total, cuts = np.zeros(2), [low, high, *(x for x in (mean, *parameters) if low < x < high)]
    if is_count:
        for k in range(int(low), int(min(high, low + _MOST_COUNTS)) + 1):
            term = terms((mpmath.mpf(k) - mean) / std).astype(float)
            total += term
            if is_over := k == high or (k > mean + std and term[1] < 1e-18):
                break
        cuts = [] if is_over else [k + 0.5, high]
    for ends in pairwise(sorted(set(cuts))):
        total += std * quad_vec(terms, *((x - mean) / std for x in ends), 1e-12, 1e-12)[0]
    return total[0], total[1] - 3
