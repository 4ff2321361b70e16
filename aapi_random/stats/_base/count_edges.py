"""A count's probabilities where a parameter is on an edge of its range, as for a Poisson mean of 0.

There the law is certain of one count. The logarithms of the other probabilities are -inf, so scores
cannot give their one-sided derivatives. But the probability j steps away vanishes as the j-th power
of the distance from the edge, so the nearest few counts give those derivatives exactly.
"""

import operator
from collections.abc import Callable

from ..._arrays import Array
from .traced_law import TracedLaw

# The highest order of the derivatives that are exact.
_ORDER = 4


def is_on_edge(law: TracedLaw) -> Array:
    least, greatest = law.support()
    return (least == greatest) & ~law.is_undefined()


def _probability(law: TracedLaw, event: Callable[[Array, Array], Array]) -> Array:
    """The probability of the counts k for which ``event(k, x)`` holds."""
    xp, certain = law.xp, law.support()[1]
    weight = total = xp.ones_like(certain)
    offset = law.x - certain  # A count beyond 2**53 has no floats for its neighbours.
    found = xp.where(event(0.0, offset), weight, 0.0)
    for steps in range(_ORDER):
        direction, ratio = law.call("_edge_ratio", steps=steps)
        weight = weight * ratio
        total = total + weight
        found = found + xp.where(event(direction * (steps + 1), offset), weight, 0.0)
    return found / total


def edge_mass(law: TracedLaw) -> Array:
    """The probability of x, for its derivatives on the edge."""
    return law.xp.where(law.xp.floor(law.x) == law.x, _probability(law, operator.eq), 0.0)


def edge_tail(law: TracedLaw, upper: bool, log: bool) -> Array:
    """Likewise a tail. A logarithm of -inf has the derivative 0, as outside the support."""
    xp, tail = law.xp, _probability(law, operator.gt if upper else operator.le)
    return xp.log(xp.where(tail > 0, tail, 1.0)) if log else tail
