"""Starting values for any law: the likeliest combination of a few candidates from the data."""

import math
from typing import TypeAlias

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import Interval
from .likelihood import VALUE, Data, Likelihood

# A value for each row, and a handicap.
Candidate: TypeAlias = tuple[Array, float]
# The candidates are judged on these quantiles. The extremes count little, but must be possible.
_LEVELS = np.array([0, 1, 3, 5, 7, 9, 11, 13, 14]) / 14
_WEIGHTS = np.array([0.05, 1, 1, 1, 1, 1, 1, 1, 0.05])
_MOST_COMBINATIONS = 4096
# This many pairs of a combination and a row are judged at a time.
_BLOCK = 2**18
_FAR = 1e38


def _summary(likelihood: Likelihood) -> tuple[Data, Array]:
    """The quantiles of each row's visible points, along a first axis, and the rows' medians."""
    (x, weight, side), placement = likelihood.data, likelihood.placement
    xp, (real, integer) = placement.xp, placement.widest()
    order = xp.argsort(xp.where(weight > 0, x, math.inf), axis=-1, stable=False)
    last = xp.clip(xp.sum(xp.astype(weight > 0, x.dtype), axis=-1, keepdims=True) - 1, min=0.0)
    ranks = xp.round(last * placement.convert(_LEVELS, real))

    def at(values: Array, ranks: Array) -> Array:
        places = xp.take_along_axis(order, placement.convert(ranks, integer), axis=-1)
        return xp.stack(xp.unstack(xp.take_along_axis(values, places, axis=-1), axis=-1))

    points = at(x, ranks)
    median = at(x, xp.floor(last / 2))[0, :] / 2 + at(x, xp.ceil(last / 2))[0, :] / 2
    weights = placement.convert(_WEIGHTS[:, None], real)
    return Data(points, weights, None if side is None else at(side, ranks)), median


def _candidates(xp: Namespace, rule: Interval, points: Array, median: Array) -> list[Candidate]:
    """Values for a parameter that may be a shape, a location, a scale, a rate or an end.

    The less usual ones have a handicap, in nats. Otherwise a huge value could win narrowly, where
    the law is near a limit such as the exponential, and its likelihood too flat to climb.
    """
    least, *inner, greatest = xp.unstack(points)
    spread = one = xp.ones_like(median)
    for other in xp.abs(median), greatest - least, (inner[-2] - inner[1]) / 2:
        spread = xp.where(other > 0, other, spread)
    # A start on an end of the range may suit the quantiles, and yet rule out another point.
    size, lowest, highest = (
        xp.where(x > 0, x, spread) for x in (xp.abs(median), least, xp.maximum(greatest, -least))
    )
    if math.isinf(rule.low) and math.isinf(rule.high):
        others = 0 * one, one / 4, least - spread / 4, greatest + spread / 4, xp.log(size)
        return [(median, 0.0), *((x, 0.5) for x in others)]
    rare = [size, 1 / size, 1 / spread, size / spread, lowest / 2, highest * 2]
    sizes = [(spread, 0.0), (one, 1.5), (4 * one, 1.5), *((x, 5.0) for x in rare)]
    if math.isinf(rule.low) or math.isinf(rule.high):
        return [(rule.high - x if math.isinf(rule.low) else rule.low + x, h) for x, h in sizes]
    return [(rule.low + (rule.high - rule.low) * (x / (1 + x)), h) for x, h in sizes]


def starting_values(likelihood: Likelihood, initial: dict[str, Array]) -> Array:
    """The free parameters along a first axis. Those in ``initial`` have no other candidate."""
    placement, free, domains = likelihood.placement, likelihood.free, likelihood.law.domains
    xp, (real, integer) = placement.xp, placement.widest()
    if len(initial) == len(free):
        return xp.stack([initial[name] for name in free])
    summary, median = _summary(likelihood)
    listed = [
        [(initial[name], 0.0)]
        if name in initial
        else _candidates(xp, domains[name], summary.x, median)
        for name in free
    ]
    candidates, counts = [xp.stack([x for x, _ in own]) for own in listed], list(map(len, listed))
    if math.prod(counts) <= _MOST_COMBINATIONS:
        table = np.indices(counts).reshape(len(free), -1)
    else:
        table = np.random.default_rng(0).integers(counts, size=(_MOST_COMBINATIONS, len(free))).T
    data = Data(*(x if x is None else x[:, None, :] for x in summary))
    best, top = xp.stack([x[0, :] for x in candidates]), xp.full_like(median, -math.inf)
    blocks = min(table.shape[1], 1 + table.shape[1] * median.shape[0] // _BLOCK)
    for block in np.array_split(table, blocks, axis=1):
        pairs = zip(candidates, block, strict=True)
        tried = [xp.take(x, placement.convert(own, integer), axis=0) for x, own in pairs]
        named = likelihood.fixed | dict(zip(free, tried, strict=True))
        (values,) = likelihood.sums([VALUE], data, xp.ones_like(tried[0]), named)
        costs = sum(np.take([h for _, h in own], i) for own, i in zip(listed, block, strict=True))
        # If none is possible, valid parameters still win, and show that the data are at fault.
        values = xp.clip(values - placement.convert(costs, real)[:, None], min=-_FAR)
        values = xp.where(xp.isfinite(values), values, -math.inf)
        place, value = xp.argmax(values, axis=0, keepdims=True), xp.max(values, axis=0)
        chosen = xp.concat([xp.take_along_axis(x, place, axis=0) for x in tried])
        best, top = xp.where(value > top, chosen, best), xp.maximum(value, top)
    return best
