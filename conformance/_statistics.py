"""The statistical assertions.

Each compares many counts with what they should be, and shares its ``alarm_rate`` equally among
them. The p-values are exact or upper bounds, so a right sampler fails at most at that rate.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ._cases.laws import Law
from ._formats import FORMATS, Values, working
from ._report.model import Histogram


class MisfitError(AssertionError):
    """Draws do not follow their distribution."""

    def __init__(self, message: str, histogram: Histogram) -> None:
        super().__init__(message)
        self.histogram = histogram


def binomial_p_values(counts: Any, n: int, least: Any, most: Any) -> Values:
    """Two-sided, for counts out of n whose probabilities lie between ``least`` and ``most``."""
    k = np.asarray(counts, np.float64)
    too_many = np.where(k > 0, special.betainc(k, n - k + 1, np.clip(most, 0, 1)), 1)
    too_few = np.where(k < n, special.betaincc(k + 1, n - k, np.clip(least, 0, 1)), 1)
    p_values = 2 * np.minimum(too_many, too_few)
    if np.isnan(p_values).any():
        raise ValueError("a reference probability is NaN")
    return np.asarray(p_values)


def require_shares(
    counts: Mapping[str, Any], n: int, shares: Any, alarm_rate: float, most: Any = None
) -> None:
    """Each named event, counted over n independent draws, has its probability or up to ``most``."""
    observed = np.array(list(counts.values()))
    shares = np.broadcast_to(shares, observed.shape)
    p_values = binomial_p_values(observed, n, shares, shares if most is None else most)
    worst = int(np.argmin(p_values))
    if p_values[worst] < alarm_rate / len(counts):
        raise MisfitError(
            f"{list(counts)[worst]}: {observed[worst]} of {n} draws, where "
            f"{n * shares[worst]:.1f} are expected (p = {p_values[worst]:.1e})",
            Histogram(
                labels=list(counts), observed=observed.tolist(), expected=(n * shares).tolist()
            ),
        )


def _cut(law: Law, dtype: str, rounding: str) -> tuple[Values, Values, Values]:
    """Values of the dtype, and the least and the most probability of a draw at or below each."""
    if law.is_discrete:
        edges = np.unique(law.quantiles)
        return edges, law.cdf(edges), law.cdf(edges)
    stored, computed = FORMATS[dtype], FORMATS[working(dtype)]
    edges = np.unique(stored.round(law.quantiles))
    edges = edges[(np.abs(edges) < stored.largest) & ((edges > 0) | (rounding != "nonzero"))]
    boundaries = edges + stored.spacing(edges) * (1 if rounding == "down" else 0.5)
    # Rounding errors may carry a draw this far, and some libraries flush subnormal numbers.
    blur = 4 * computed.epsilon * np.abs(boundaries) + 4 * computed.tiny
    return edges, law.cdf(boundaries - blur), law.cdf(boundaries + blur)


def _require_support(ordered: Values, law: Law, dtype: str, rounding: str) -> None:
    low, high = law.low, law.high
    if not law.is_discrete:
        low, high = (
            float(FORMATS[dtype].round(low, "down")),
            float(FORMATS[dtype].round(high, "up")),
        )
    for value in ordered[0], ordered[-1]:
        is_excluded = value == {"down": high, "nonzero": 0}.get(rounding)
        # Only float16 is narrow enough for the cases' draws to overflow.
        if not low <= value <= high or is_excluded or (np.isinf(value) and dtype != "float16"):
            raise AssertionError(f"drew {value}, which is outside the support")


def require_fit(draws: Values, law: Law, dtype: str, rounding: str, alarm_rate: float) -> None:
    """Draws lie in a law's support, and have its mass in each bin and below each bin's edge.

    The bins are the law's 32-quantiles, and halve in mass towards each tail.
    """
    ordered, n = np.sort(draws, axis=None).astype(np.float64), draws.size
    _require_support(ordered, law, dtype, rounding)
    edges, least, most = _cut(law, dtype, rounding)
    below = np.searchsorted(ordered, edges, side="right")
    inside = np.diff(below, prepend=0, append=n)
    least, most = np.r_[0, least, 1], np.r_[0, most, 1]
    counts = np.r_[below, inside]
    lower = np.r_[least[1:-1], least[1:] - most[:-1]]
    upper = np.r_[most[1:-1], most[1:] - least[:-1]]
    # This allows for the resolution of a float32 uniform, and for the error of the reference.
    p_values = binomial_p_values(counts, n, lower - 2.0**-23, upper + 2.0**-23)
    worst = int(np.argmin(p_values))
    if p_values[worst] >= alarm_rate / counts.size:
        return
    ends = ["-inf", *(f"{edge:.9g}" for edge in edges), "inf"]
    bins = [f"({low}, {high}]" for low, high in pairwise(ends)]
    events = [f"at or below {end}" for end in ends[1:-1]] + [f"in {name}" for name in bins]
    expected = n * np.clip(counts / n, lower, upper)
    raise MisfitError(
        f"{counts[worst]} of {n} draws are {events[worst]}, where {expected[worst]:.1f} are "
        f"expected (p = {p_values[worst]:.1e})",
        Histogram(
            labels=bins,
            observed=inside.tolist(),
            expected=np.maximum(n * np.diff((least + most) / 2), 0).tolist(),
        ),
    )


def quartiles(draws: Values, groups: Values, seed: int) -> Values:
    """``4 * group + quartile`` for each draw, by its rank in its group. Ties fall at random."""
    labels = np.empty(draws.size, np.intp)
    shuffled = np.random.default_rng(seed).permutation(draws.size)
    for group in range(groups.max() + 1):
        members = shuffled[groups[shuffled] == group]
        ranked = members[np.argsort(draws[members])]
        labels[ranked] = 4 * group + 4 * np.arange(members.size) // members.size
    return labels


class Pairing(NamedTuple):
    """The ``quartiles`` of pairs of draws. No draw is in two pairs."""

    name: str
    first: Values
    second: Values


def pairings_within(labels: Values) -> list[Pairing]:
    """The pairs of one array that a fault in the counters would tie together."""
    n, pairings = labels.size, []
    for lag in 2 ** np.arange(n.bit_length() - 1):
        blocks = labels[: n - n % (2 * lag)].reshape(-1, 2, lag)
        pairings.append(Pairing(f"elements i and i + {lag}", blocks[:, 0], blocks[:, 1]))
    pairings.append(Pairing("elements 2i + 1 and 2i + 2", labels[1:-1:2], labels[2::2]))
    # Two or four neighbours share the block whose number is another element's position.
    for factor in 2, 4:
        i = np.arange(n // factor**2 + 1, n // factor)
        pairings += [
            Pairing(f"elements i and {factor}i + {rest}", labels[i], labels[factor * i + rest])
            for rest in range(factor)
        ]
    return pairings


_HALVES_OF_QUARTILES = {"high": (0, 0, 1, 1), "extreme": (1, 0, 0, 1), "odd": (0, 1, 0, 1)}


def require_independent(pairings: Sequence[Pairing], alarm_rate: float) -> None:
    """Whether one draw of a pair is high, extreme or in an odd quartile says nothing of the other.

    Given its margins, a cell of a 2 x 2 table is hypergeometric. That is a sum of independent
    Bernoulli variables, so Bernstein's inequality bounds its tails.
    """
    halves = np.array(list(_HALVES_OF_QUARTILES.values()), np.float64)
    for name, first, second in pairings:
        groups = int(max(first.max(), second.max())) // 4 + 1
        cells = np.bincount((4 * groups * first + second).ravel(), minlength=16 * groups**2)
        tables = cells.reshape(groups, 4, groups, 4).swapaxes(1, 2).astype(np.float64)
        n = np.maximum(tables.sum(axis=(2, 3), keepdims=True), 2)
        both = halves @ tables @ halves.T
        rows = halves @ tables.sum(axis=3, keepdims=True)
        columns = tables.sum(axis=2, keepdims=True) @ halves.T
        expected = rows * columns / n
        variance = expected * (n - rows) * (n - columns) / (n * (n - 1))
        gap = np.abs(both - expected)
        p_values = 2 * np.exp(-(gap**2) / np.maximum(2 * (variance + gap / 3), 1e-9))
        worst = np.unravel_index(np.argmin(p_values), p_values.shape)
        if p_values[worst] < alarm_rate / (len(pairings) * p_values.size):
            one, other = (list(_HALVES_OF_QUARTILES)[i] for i in worst[2:])
            among = f" with the parameter sets {worst[0]} and {worst[1]}" if groups > 1 else ""
            raise AssertionError(
                f"{name} are not independent{among}: the first is {one} and the second {other} in "
                f"{both[worst]:.0f} pairs, where {expected[worst]:.0f} are expected "
                f"(p < {max(p_values[worst], 1e-300):.1e})"
            )
