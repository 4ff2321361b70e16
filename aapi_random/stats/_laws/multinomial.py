"""The multinomial distribution, by a tree of binomial splits."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Size
from ..._engine.checks import is_short_row, readable, require
from ..._engine.key_source import Key
from ..._engine.operation import Inputs, Task
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import COUNT, LOGITS, NON_NEGATIVE, PROBABILITY
from ..._engine.runner import run
from ..._formulas.control import branch, current
from ..._formulas.formula import Partials
from ..._libraries import Placement, is_lazy, placement_of
from ...special._exact import product_less, row_sum
from ...special._saddle_point import Ratio, log_factorial_remainder, log_quotient
from .._base.density import Curvatures, Density, Scores, SteepScores, log_curvature
from .._base.distribution import DiscreteDistribution, draw_by_label
from .._base.law import Law, RowHessian
from .._shared.by_logits import require_one_form
from .._shared.shares import (
    SUM_TOLERANCE,
    Shares,
    along_row,
    relative_entropy,
    rounding_of_sum,
    sum_tolerance,
    sums_to,
)
from .._shared.splits import pair_sums, rows_of_counts, slabs, split_down, whole_totals
from .binomial import BINOMIAL

# By the weights' dtype: how far their sum may pass 1, and how much less than 1 is only rounding.
_TOLERANCE = {"float64": 1e-12, "float32": 1e-6, "float16": 2.0**-10, "bfloat16": 2.0**-7}
_ROUNDING = {**_TOLERANCE, "float64": 2.0**-50, "float32": 2.0**-21}


def _precision_of(pvals: Array, real: str) -> str:
    name = dtypes.name_of(pvals.dtype)
    return name if name in dtypes.HALVES or name == real else "float32"


def _most_taken(pvals: Array, real: str) -> float:
    """The largest sum that the categories before the last may have."""
    precision = _precision_of(pvals, real)
    return 1 + (_TOLERANCE[precision] + rounding_of_sum(precision, pvals.shape[-1]))


def _row_sums(xp: Namespace, rows: Array, real: str) -> Array:
    # NumPy's sum takes 20 ns to start a row.
    if xp is np and rows.shape[-1] < 64:
        return np.einsum("...i->...", rows, dtype=np.dtype(real), casting="unsafe")
    return xp.sum(rows, axis=-1, dtype=getattr(xp, real))


def _check_multinomial(_: Array, pvals: Array) -> None:
    if pvals.shape[-1] == 0:
        raise ValueError(f"pvals must have at least one category, got shape {tuple(pvals.shape)}")
    if (is_short_row(pvals) and sum(pvals.tolist()[:-1]) <= 1) or is_lazy(pvals):
        return
    xp, weights = readable(pvals)
    real = "float64" if xp is np else placement_of(pvals).widest()[0]
    most = _most_taken(pvals, real)
    for slab in slabs(weights):
        taken = _row_sums(xp, weights[slab][..., :-1], real)
        if not xp.all(taken <= most):
            require("sum(pvals[:-1])", "not be above 1", lambda xp, x: x <= most, taken)


def _by_binomials(
    task: Task, placement: Placement, key: Array, n: Array, weights: Array, is_valid: Array
) -> list[Array]:
    xp = placement.xp

    def to_left(stage: Callable[..., Array], counts: Array, left: Array, right: Array) -> Array:
        # The rarer side is drawn, since the other's probability may round to 1.
        both = left + right
        rarer = xp.minimum(left, right) / xp.where(both > 0, both, xp.ones_like(both))
        drawn = stage(BINOMIAL, counts, rarer)
        return xp.where(left <= right, drawn, counts - drawn)

    levels = pair_sums(placement, weights)
    return split_down(task, placement, key, n, levels, is_valid & (n >= 0), to_left)


def _multinomial(task: Task, placement: Placement, inputs: Inputs) -> list[Array]:
    xp, real = placement.xp, placement.widest()[0]
    n, pvals = whole_totals(placement, inputs["n"]), placement.convert(inputs["pvals"], real)
    precision, last = _precision_of(inputs["pvals"], real), pvals[..., -1:]
    taken = pair_sums(placement, xp.concat([pvals[..., :-1], xp.zeros_like(last)], axis=-1))[-1]
    left_over = xp.maximum(1 - taken, xp.zeros_like(taken))
    is_rounding = xp.maximum(left_over, last) <= _ROUNDING[precision]
    weights = xp.concat([pvals[..., :-1], xp.where(is_rounding, last, left_over)], axis=-1)
    is_valid = PROBABILITY.holds(pvals) & (taken <= _most_taken(inputs["pvals"], real))
    return _by_binomials(task, placement, inputs["key"], n, weights, is_valid)


def _by_logits(task: Task, placement: Placement, inputs: Inputs) -> list[Array]:
    xp, n = placement.xp, whole_totals(placement, inputs["n"])
    logits = placement.convert(inputs["logits"], placement.widest()[0])
    weights = xp.exp(logits - xp.max(logits, axis=-1, keepdims=True))
    return _by_binomials(task, placement, inputs["key"], n, weights, weights >= 0)


MULTINOMIAL = rows_of_counts(
    "multinomial", {"n": COUNT, "pvals": PROBABILITY}, _multinomial, "n", _check_multinomial
)
_BY_LOGITS = rows_of_counts(
    "multinomial", {"n": COUNT, "logits": LOGITS}, _by_logits, "n", None, "multinomial_by_logits"
)


@public
def multinomial(
    key: Key, n: Array, pvals: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw how ``n`` independent trials fall into categories with the probabilities ``pvals``.

    The probability of counts k that sum to n is ``n! prod(pvals**k / k!)``. As in NumPy, the last
    category takes whatever probability the others leave, unless that is only their rounding.

    Args:
        n: The number of trials. It and the leading axes of ``pvals`` broadcast to ``size``.
        pvals: The categories' probabilities, along the last axis.

    Returns:
        Counts of the shape ``(*size, pvals.shape[-1])``.

    Raises:
        ValueError: If ``n`` is no count, a probability is outside [0, 1], or those before the last
            sum to more than 1, beyond the rounding of their dtype for their length.

    Example:
        >>> ar.multinomial(ar.key(1), [10, 1000], [0.2, 0.3, 0.5]).sum(-1).tolist()
        [10, 1000]
    """
    return draw(MULTINOMIAL, key, size, options, n, pvals)


class MultinomialLaw(Density):
    """Poisson counts with the means n p, over the Poisson of their sum."""

    is_discrete = True
    whole = ("n",)

    @cached_property
    def shares(self) -> Shares:
        raise NotImplementedError

    @cached_property
    def _residuals(self) -> Array:
        """``x - n p``."""
        return -product_less(self.xp, self.parameters[0], self.shares.p, self.x)

    def support(self) -> tuple[Array, Array]:
        xp, n, possible = self.xp, self.parameters[0], self.shares.possible
        is_alone = along_row(xp, xp.astype(possible, n.dtype)) == 1
        return xp.where(possible & is_alone, n, 0.0), xp.where(possible, n, 0.0)

    def supported(self) -> Array:
        can_occur = self.xp.all(self.shares.possible | (self.x == 0), axis=-1, keepdims=True)
        return can_occur & sums_to(self.xp, self.x, self.parameters[0])

    def log_density(self) -> Array:
        xp, k, n, residual = self.xp, self.x, self.parameters[0], self._residuals
        far_log = self.shares.log + log_quotient(xp, n, k)
        deviances = Ratio(xp, n / k * self.shares.p, -residual / k, far_log).deviance(k, residual)
        remainders = log_factorial_remainder(xp, n) - along_row(xp, log_factorial_remainder(xp, k))
        return remainders - along_row(xp, deviances)

    def mean(self) -> Array:
        return self.parameters[0] * self.shares.p

    def variance(self) -> Array:
        return self.mean() * self.shares.rest

    def standard_deviation(self) -> Array:
        xp, variance = self.xp, self.variance()
        return xp.where(variance == 0, 0.0, xp.sqrt(xp.where(variance == 0, 1.0, variance)))

    def kl(self, other: Law) -> Array:
        assert isinstance(other, MultinomialLaw)
        xp, n = self.xp, self.parameters[0]
        each = xp.where(n > 0, relative_entropy(xp, self.shares, other.shares), 0.0)
        return xp.where(n == other.parameters[0], n * each, math.inf)


class MultinomialDensity(MultinomialLaw):
    name = "multinomial"
    intervals = MappingProxyType({"n": NON_NEGATIVE, "pvals": PROBABILITY})
    cores = ("x", "pvals")
    kernels = MappingProxyType({"logpdf": "special/multinomial_logpdf"})

    @staticmethod
    def constants(dtype: str, inputs: Inputs) -> Mapping[str, float]:
        return {"tolerance": sum_tolerance(inputs["pvals"], dtype)}

    @staticmethod
    def check_rows(_: Array, pvals: Array) -> None:
        if is_lazy(pvals):
            return
        xp, weights = readable(pvals)
        real = "float64" if xp is np else placement_of(pvals).widest()[0]
        sums, most = _row_sums(xp, weights, real), sum_tolerance(pvals, real)
        if not xp.all(xp.abs(sums - 1) <= most):
            require("pvals", "sum to 1", lambda xp, x: xp.abs(x - 1) <= most, sums)

    @cached_property
    def shares(self) -> Shares:
        return Shares.of_probabilities(self.xp, self.parameters[1])

    @cached_property
    def _surplus(self) -> Array:
        total, error = row_sum(self.xp, self.parameters[1])
        return (total - 1) + error

    def valid(self) -> Array:
        # The moments are not told which dtype the probabilities had.
        length = self.parameters[1].shape[-1]
        widest = max(most + rounding_of_sum(name, length) for name, most in SUM_TOLERANCE.items())
        tolerance = self.inputs.get("tolerance", widest)
        return super().valid() & (self.xp.abs(self._surplus) <= tolerance)

    def log_density(self) -> Array:
        return super().log_density() + self.parameters[0] * self._surplus

    def scores(self) -> Scores:
        return {"pvals": lambda: self.xp.where(self.x == 0, 0.0, self.x / self.parameters[1])}

    def curvatures(self) -> Curvatures:
        xp, pvals = self.xp, self.parameters[1]
        return {("pvals", "pvals"): lambda: log_curvature(xp, xp.floor(self.x), pvals)}

    def steep_scores(self) -> SteepScores:
        return {"pvals": lambda: (self.x, self.parameters[1])}

    def _ruled_out(self) -> tuple[Array, Array, Array]:
        """The counts of the categories whose probability is 0, their sum, and the probability of
        the other counts in as many fewer trials.
        """
        xp, (n, pvals) = self.xp, self.parameters
        is_absent = ~self.shares.possible & sums_to(xp, self.x, n) & self.valid()
        counts = xp.floor(xp.where(is_absent, self.x, 0.0))
        total = along_row(xp, counts)
        others = {"x": self.x - counts, "n": (n - total)[..., 0], "pvals": pvals}
        scope, pdf = current.get(), self.operations["pdf"]
        task = Task(pdf, scope.dtype, constants=(("tolerance", 1.0),))
        return counts, total, run(task, scope.placement, others)[0][..., None]

    def edge_slopes(self) -> Partials:
        def in_pvals() -> Array:
            counts, total, rest = self._ruled_out()
            return self.xp.where(total == 1, counts * self.parameters[0] * rest, 0.0)

        return {"pvals": lambda: branch(self.xp, self.shares.possible, lambda: 0.0, in_pvals)}

    def edge_curvatures(self) -> Mapping[tuple[str, str], Callable[[], RowHessian]]:
        def in_pvals() -> RowHessian:
            xp, (n, pvals), (counts, total, rest) = self.xp, self.parameters, self._ruled_out()
            is_scored = self.shares.possible & (total == 1)
            scores = xp.where(is_scored, self.x, 0.0) / xp.where(is_scored, pvals, 1.0)
            first = n * xp.where(total == 1, rest, 0.0)
            second = n * (n - 1) * xp.where(total == 2, rest, 0.0)
            single = xp.where(counts == 1, counts, 0.0)
            partners = first * scores + second * single / 2
            return xp.where(counts == 2, second, 0.0), [(single, partners), (partners, single)]

        return {("pvals", "pvals"): in_pvals}


class MultinomialByLogits(MultinomialLaw):
    name = "multinomial"
    header = "multinomial_by_logits"
    intervals = MappingProxyType({"n": NON_NEGATIVE, "logits": LOGITS})
    cores = ("x", "logits")
    kernels = MappingProxyType({"logpdf": "special/multinomial_by_logits_logpdf"})

    @cached_property
    def shares(self) -> Shares:
        return Shares.of_logits(self.xp, self.parameters[1])

    @cached_property
    def _residuals(self) -> Array:
        """Those of a probability near 1 come from its rest."""
        xp, n = self.xp, self.parameters[0]
        by_rest = product_less(xp, n, self.shares.rest, n - self.x)
        return xp.where(self.shares.p > 0.5, by_rest, -product_less(xp, n, self.shares.p, self.x))

    def valid(self) -> Array:
        return super().valid() & self.xp.any(self.shares.possible, axis=-1, keepdims=True)

    def scores(self) -> Scores:
        return {"logits": lambda: self._residuals}

    def curvatures(self) -> Curvatures:
        return {("logits", "logits"): lambda: -self.variance()}

    def couplings(self) -> Curvatures:
        return {("logits", "logits"): lambda: (self.mean(), self.shares.p)}


class Multinomial(DiscreteDistribution):
    """The probability ``n! prod(pvals**k / k!)`` of counts k that sum to n.

    The last axis of k and of ``pvals`` has the categories, and the probability drops it. Counts are
    read as floats, so they are exact up to 2**53. ``pvals`` is not normalised: if rounding has left
    its sum at ``1 + e``, then ``logpdf`` is higher by ``n e``. So give logits for a very large n.
    Their probabilities are rounded, which moves ``logpdf`` by up to 1e-15 of ``sum(abs(k - n p))``.

    Args:
        n: The number of trials.
        pvals: Probabilities, whose sum must be as near 1 as that of a ``Dirichlet``'s point. The
            gradient treats each as free.
        logits: In place of ``pvals``, its logarithm up to a constant. ``-inf`` masks a category.

    Raises:
        TypeError: Unless exactly one of ``pvals`` and ``logits`` is given.
        ValueError: If ``n`` is no count, ``pvals`` is not a set of probabilities, or a row of
            ``logits`` has NaN or inf, or only ``-inf``.

    Example:
        >>> round(float(ar.stats.Multinomial(3, logits=[0.0, 0.0, -np.inf]).pmf([2, 1, 0])), 4)
        0.375
    """

    _densities = (MultinomialDensity, MultinomialByLogits)

    def __init__(
        self, n: Array, pvals: Array = None, *, logits: Array = None, validate: bool = True
    ) -> None:
        require_one_form(pvals, logits, "pvals")
        if logits is None:
            super().__init__(MultinomialDensity, validate, n, pvals)
        else:
            super().__init__(MultinomialByLogits, validate, n, logits)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        sampler = MULTINOMIAL if self._density is MultinomialDensity else _BY_LOGITS
        return draw_by_label(sampler.label, rng, size, *self._parameters, **options)
