"""The multivariate hypergeometric distribution, by a tree of hypergeometric splits."""

import math
from collections.abc import Callable
from functools import partial
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._arrays.shapes import is_number, shape_of
from ..._engine.checks import is_short_row, readable, require
from ..._engine.operation import Inputs, Task
from ..._formulas import patched, product_less
from ..._libraries import Placement, is_lazy, placement_of
from ...special._saddle_point import log_factorial_remainder, mean_ratio
from .._base.distribution import ProbabilityMass
from .._shared.probabilities import sums_to
from .._shared.sampling import Key, Options, Size, draw, public
from .._shared.splits import pair_sums, rows_of_counts, slabs, split_down, whole_totals
from .._shared.summaries import apportioned
from .hypergeometric import HYPERGEOMETRIC, POPULATION, log_none_marked


def _check_urn(colors: Array, nsample: Array) -> None:
    is_one_urn = is_short_row(colors) and is_number(nsample)
    if (is_one_urn and nsample <= sum(map(int, colors.tolist())) <= 2**61) or is_lazy(colors):
        return
    xp, colors = readable(colors)
    if xp is np and not (is_number(nsample) or is_lazy(nsample)):
        nsample = readable(nsample)[1]
    real, integer = placement_of(colors).widest()
    bits = 61 if real == "float64" else 24
    is_cut = colors.ndim > 1 and shape_of(nsample)[:1] == colors.shape[:1] != (1,)
    is_cut = is_cut and nsample.ndim == colors.ndim - 1
    for slab in slabs(colors) if is_cut or is_number(nsample) else [...]:
        # Summed first as floats, which cannot wrap.
        size = xp.sum(colors[slab], axis=-1, dtype=getattr(xp, real))
        require("sum(colors)", f"not be above 2**{bits}", lambda xp, x: x <= 2.0**bits, size)
        whole = colors[slab] if xp is np else xp.astype(colors, getattr(xp, integer), copy=False)
        size = xp.sum(whole, axis=-1, dtype=getattr(xp, integer))
        taken = nsample[slab] if is_cut else nsample
        require("nsample", "not be above sum(colors)", lambda xp, a, b: a <= b, taken, size)


def _multivariate_hypergeometric(task: Task, placement: Placement, inputs: Inputs) -> list[Array]:
    xp, real = placement.xp, placement.widest()[0]
    colors = whole_totals(placement, inputs["colors"])[..., 0]
    nsample = whole_totals(placement, inputs["nsample"])
    levels = pair_sums(placement, colors)
    size = xp.sum(xp.astype(colors, getattr(xp, real)), axis=-1, keepdims=True)
    fits = size <= (2.0**61 if real == "float64" else 2.0**24)

    def to_left(stage: Callable[..., Array], counts: Array, left: Array, right: Array) -> Array:
        return stage(HYPERGEOMETRIC, left, right, counts)

    is_valid = (colors >= 0) & fits & (nsample >= 0) & (nsample <= levels[-1])
    return split_down(task, placement, inputs, nsample, levels, is_valid, to_left)


MULTIVARIATE_HYPERGEOMETRIC = rows_of_counts(
    "multivariate_hypergeometric",
    {"colors": POPULATION, "nsample": POPULATION},
    _multivariate_hypergeometric,
    "nsample",
    _check_urn,
)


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
    nsample)``.

    Args:
        colors: How many items there are of each colour, along the last axis.
        nsample: At most ``sum(colors)``. It and their leading axes broadcast to ``size``.
        method: Accepted as in NumPy, and changes nothing.

    Returns:
        Counts of the shape ``(*size, colors.shape[-1])``.

    Example:
        >>> ar.multivariate_hypergeometric(ar.key(1), [20, 30, 0], 10, size=2).sum(-1).tolist()
        [10, 10]
    """
    if method not in ("count", "marginals"):
        raise ValueError(f"method must be 'count' or 'marginals', got {method!r}")
    return draw(MULTIVARIATE_HYPERGEOMETRIC, key, size, options, colors, nsample)


class MultivariateHypergeometric(ProbabilityMass):
    """The probability ``prod(C(colors, k)) / C(sum(colors), nsample)`` of counts k that sum to
    ``nsample``.

    The last axis of k and of ``colors`` has the colours, and the probability drops it. Counts are
    read as floats, so they are exact up to 2**53, or 2**24 for a result in float32.

    Args:
        colors: How many items there are of each colour.
        nsample: How many are taken, without replacement. At most ``sum(colors)``.

    Example:
        >>> round(float(ar.stats.MultivariateHypergeometric([2, 1, 1], 2).pmf([1, 1, 0])), 4)
        0.3333
    """

    _name = "multivariate_hypergeometric"
    domains = {"colors": POPULATION, "nsample": POPULATION}
    _cores = ("x", "colors")
    _compiled = ("logpdf",)
    _check_rows = staticmethod(_check_urn)
    _sampler = MULTIVARIATE_HYPERGEOMETRIC

    @classmethod
    def _valid_formula(cls, xp: Namespace, colors: Array, n: Array) -> Array:
        return super()._valid_formula(xp, colors, n) & (n <= xp.row_sum(colors))

    @staticmethod
    def support_formula(xp: Namespace, colors: Array, n: Array) -> tuple[Array, Array]:
        least = n - (xp.row_sum(colors) - colors)
        return xp.where(least > 0, least, 0.0), xp.minimum(colors, n)

    @staticmethod
    def _in_support_formula(xp: Namespace, k: Array, colors: Array, n: Array) -> Array:
        return sums_to(xp, k, n, k <= colors)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, colors: Array, n: Array) -> Array:
        """Binomials of any one probability, over that of their sum. This p is near their modes."""
        total = xp.row_sum(colors)
        # What is left behind has the same law.
        is_most = n > total / 2
        k, n = xp.where(is_most, colors - k, k), xp.where(is_most, total - n, n)
        p = xp.where(n > 0, n / total, 0.0)

        def cost(k: Array, size: Array) -> Array:
            """Minus a binomial log-probability, without its term in the size alone."""
            residual, rest = -product_less(xp, size, p, k), size - k
            taken = mean_ratio(xp, k, size, p, residual).rough_deviance(k, residual)
            left = mean_ratio(xp, rest, size, 1 - p, -residual).rough_deviance(rest, -residual)
            return (taken + left) + (remainder(k) + remainder(rest))

        remainder = partial(log_factorial_remainder, xp)
        constant = (xp.row_sum(remainder(colors)) - remainder(total)) + cost(n, total)
        found = constant - xp.row_sum(cost(k, colors))
        # Only a sample of one colour can be nearly certain, and then those terms cancel.
        others = xp.row_sum(xp.where(k == 0, colors, 0.0))
        is_likely = (xp.row_max(k) == n) & (others * n < total / 4)
        likely = log_none_marked(xp, others, n, total + 1, total + 1 - others - n)
        return patched(xp, found, is_likely, likely)

    @staticmethod
    def mean_formula(xp: Namespace, colors: Array, n: Array) -> Array:
        total = xp.row_sum(colors)
        return n * colors / xp.where(total > 0, total, math.inf)

    @classmethod
    def var_formula(cls, xp: Namespace, colors: Array, n: Array) -> Array:
        total = xp.row_sum(colors)
        size = xp.where(total > 1, total, math.inf)
        mean = cls.mean_formula(xp, colors, n)
        return mean * ((total - colors) / size) * ((total - n) / (size - 1))

    @staticmethod
    def mode_formula(xp: Namespace, colors: Array, n: Array) -> Array:
        """The k-th ball of a colour multiplies the probability by ``(color + 1) / k - 1``."""
        return apportioned(xp, n, colors + 1)
