"""The skewness and the kurtosis of a law with a heavy tail."""

import math

from ..._arrays import Array, Namespace


def where_finite(xp: Namespace, value: Array, is_finite: Array, has_variance: Array) -> Array:
    """A standardised moment. It may diverge, and without a finite variance it is undefined."""
    return xp.where(is_finite, value, xp.where(has_variance, math.inf, math.nan))
