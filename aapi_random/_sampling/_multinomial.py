"""Counts split among categories: halved again and again, with one draw for each split.

A level of the tree is one element-wise call, so k categories take log2(k) calls. For one set of
parameters in NumPy, the CPU backend goes down the whole tree by itself.
"""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from .. import _rules
from .._arrays import Array, dtypes
from .._arrays.control import is_lazy
from .._arrays.inputs import as_input, to_namespace
from .._arrays.placement import is_array
from .._arrays.shapes import Part, Size
from .._key import KeyWords, Purpose, derive
from .._rules import COUNT, PROBABILITY, Relation
from ._binomial import BINOMIAL
from ._call import Call
from ._composed import composed, draw_stage, pair_sums, widest
from ._counts import fit_message
from ._direct import draw_rows
from ._draw import draw
from ._hypergeometric import HYPERGEOMETRIC, POPULATION
from ._plan import Plan
from ._sampler import Key, Options, public


def _split_down(
    plan: Plan,
    call: Call,
    total: Array,
    levels: list[Array],
    is_valid: Array,
    to_left: Callable[[KeyWords, Part, Array, Array, Array], Array],
) -> Array:
    """``to_left(key, part, counts, left_weights, right_weights)`` splits each node of a level."""
    xp, key = plan.placement.xp, call.take_key()
    *rows, length = plan.part.shape
    counts = xp.broadcast_to(total, (*rows, 1))
    for depth, weights in enumerate(levels[-2::-1]):
        nodes = weights.shape[-1] // 2
        counts = counts[..., :nodes]
        # Node j of the whole draw's row i is at position i * nodes + j.
        strides = (*(stride // length * nodes for stride in plan.part.strides[:-1]), 1)
        part = Part((*rows, nodes), plan.part.first // length * nodes, strides)
        left = to_left(
            derive(key, Purpose.STAGE, depth), part, counts, weights[..., 0::2], weights[..., 1::2]
        )
        counts = xp.reshape(xp.stack([left, counts - left], axis=-1), (*rows, 2 * nodes))
    if call.validate and not call.is_lazy and len(levels) > 1 and length % 2 == 0:
        return counts
    counts = counts[..., :length]
    return xp.where(xp.all(is_valid, axis=-1, keepdims=True), counts, xp.full_like(counts, -1))


def _check_total(plan: Plan, name: str) -> None:
    top = dtypes.limits(plan.dtype)[1]
    fits = Relation(fit_message(top), {name: max}, lambda xp, total: total <= top, exact=True)
    _rules.check(plan.parameters, plan.sampler.parameters, [fits], widest(plan.placement)[0])


def _require(name: str, rule: str, holds: Callable[..., Array], *values: Array) -> None:
    if not any(map(is_lazy, values)) and (found := _rules.first_failure(holds, values, None)):
        raise ValueError(f"{name} must {rule}, got {' and '.join(map(repr, found))}")


def _multinomial(plan: Plan, call: Call) -> Array:
    placement, xp, given = plan.placement, plan.placement.xp, plan.parameters["pvals"]
    real, integer = widest(placement)
    if call.validate:
        _check_total(plan, "n")
    n, pvals = (
        to_namespace(plan.parameters["n"], placement, integer),
        to_namespace(given, placement, real),
    )
    leading = xp.concat([pvals[..., :-1], xp.zeros_like(pvals[..., :1])], axis=-1)
    taken = pair_sums(placement, leading)[-1]
    is_precise = real == "float64" and dtypes.name_of(given.dtype) == "float64"
    most = 1 + (1e-12 if is_precise else 1e-6)
    if call.validate:
        _require("sum(pvals[:-1])", "not be above 1", lambda xp, taken: taken <= most, taken)
    weights = xp.concat([pvals[..., :-1], xp.maximum(1 - taken, xp.zeros_like(taken))], axis=-1)

    def to_left(key: KeyWords, part: Part, counts: Array, left: Array, right: Array) -> Array:
        # The rarer side is drawn, since the other's probability may round to 1.
        both = left + right
        rarer = xp.minimum(left, right) / xp.where(both > 0, both, xp.ones_like(both))
        drawn = draw_stage(BINOMIAL, call, key, part, integer, counts, rarer)
        return xp.where(left <= right, drawn, counts - drawn)

    is_valid = (n >= 0) & PROBABILITY.holds(pvals) & (taken <= most)
    return _split_down(plan, call, n, pair_sums(placement, weights), is_valid, to_left)


def _multivariate_hypergeometric(plan: Plan, call: Call) -> Array:
    placement, xp = plan.placement, plan.placement.xp
    real, integer = widest(placement)
    if call.validate:
        _check_total(plan, "nsample")
    colors, nsample = (
        to_namespace(value, placement, integer) for value in plan.parameters.values()
    )
    levels = pair_sums(placement, colors)
    # Summed as floats, which cannot wrap.
    size = xp.sum(xp.astype(colors, getattr(xp, real)), axis=-1, keepdims=True)
    bits = 61 if real == "float64" else 24
    if call.validate:
        _require("sum(colors)", f"not be above 2**{bits}", lambda xp, size: size <= 2.0**bits, size)
        _require(
            "nsample", "not be above sum(colors)", lambda xp, a, b: a <= b, nsample, levels[-1]
        )

    def to_left(key: KeyWords, part: Part, counts: Array, left: Array, right: Array) -> Array:
        return draw_stage(HYPERGEOMETRIC, call, key, part, integer, left, right, counts)

    is_valid = (colors >= 0) & (size <= 2.0**bits) & (nsample >= 0) & (nsample <= levels[-1])
    return _split_down(plan, call, nsample, levels, is_valid, to_left)


MULTINOMIAL = composed(
    "multinomial", {"n": COUNT, "pvals": PROBABILITY}, _multinomial, kind="count"
)
MULTIVARIATE_HYPERGEOMETRIC = composed(
    "multivariate_hypergeometric",
    {"colors": POPULATION, "nsample": POPULATION},
    _multivariate_hypergeometric,
    kind="count",
)


# The most categories that the CPU's kernels for a whole tree take.
_LONGEST_PLAIN_ROW = 1024


def _plain_row(weights: Array, dtype: type) -> Array | None:
    """One row of weights that a kernel for a whole tree can take."""
    if type(weights) in (list, tuple):
        weights = np.asarray(weights)
    if type(weights) is np.ndarray and weights.dtype == dtype and weights.ndim == 1:
        return weights if 2 <= len(weights) <= _LONGEST_PLAIN_ROW else None
    return None


def _plain_multinomial(key: Key, n: Array, pvals: Array, size: Size) -> Array | None:
    if type(n) is not int or not 0 <= n < 2**63 or (row := _plain_row(pvals, np.float64)) is None:
        return None
    *leading, last = row.tolist()
    # Half the tolerance leaves room for this sum's other order. A NaN fails it too.
    if not (
        sum(leading) <= 1 + 5e-13 and min(leading) >= 0 and max(leading) <= 1 and 0 <= last <= 1
    ):
        return None
    return draw_rows(BINOMIAL, "binomial_splits", key, size, n, row)


def _plain_hypergeometric(key: Key, colors: Array, nsample: Array, size: Size) -> Array | None:
    if type(nsample) is not int or (row := _plain_row(colors, np.int64)) is None:
        return None
    items = row.tolist()
    if min(items) < 0 or not 0 <= nsample <= sum(items) <= 2**60:
        return None
    return draw_rows(HYPERGEOMETRIC, "hypergeometric_splits", key, size, nsample, row)


def _beside_rows(name: str, total: Array) -> Array:
    """A total for each row, with an axis of length 1 to broadcast along the row."""
    if is_array(total):
        return total[..., None]
    # A list goes to any device, where a NumPy array would tie the result to NumPy.
    return np.asarray(as_input(name, total))[..., None].tolist()


def _rows(name: str, weights: Array) -> Array:
    if (shape := tuple(np.shape(weights)))[-1:] in ((), (0,)):
        raise ValueError(f"{name} must have a last axis with at least one category, got {shape}")
    return weights


@public
def multinomial(
    key: Key, n: Array, pvals: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw how ``n`` independent trials fall into categories with the probabilities ``pvals``.

    The probability of counts k that sum to n is ``n! prod(pvals**k / k!)``. As in NumPy, the last
    category takes whatever probability the others leave. ``n`` and the leading axes of ``pvals``
    broadcast to ``size``, and the result has the shape ``(*size, pvals.shape[-1])``.
    """
    if not options and (counts := _plain_multinomial(key, n, pvals, size)) is not None:
        return counts
    return draw(MULTINOMIAL, key, size, options, _beside_rows("n", n), _rows("pvals", pvals))


@public
def multivariate_hypergeometric(
    key: Key,
    colors: Array,
    nsample: Array,
    size: Size = None,
    method: str = "marginals",
    **options: Unpack[Options],
) -> Array:
    """Draw how many items of each colour are in a sample that is taken without replacement.

    The probability of counts k that sum to ``nsample`` is ``prod(C(colors, k)) / C(sum(colors),
    nsample)``. The result has the shape ``(*size, colors.shape[-1])``. ``method`` is accepted as
    in NumPy, and changes nothing.
    """
    if method not in ("count", "marginals"):
        raise ValueError(f"method must be 'count' or 'marginals', got {method!r}")
    if not options and (counts := _plain_hypergeometric(key, colors, nsample, size)) is not None:
        return counts
    return draw(
        MULTIVARIATE_HYPERGEOMETRIC,
        key,
        size,
        options,
        _rows("colors", colors),
        _beside_rows("nsample", nsample),
    )
