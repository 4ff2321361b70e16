"""The beta-binomial distribution.

For any p, the probability of k is the binomial one, times the prior density of p over the posterior
density. At the posterior's mean this gives the saddle-point form of the table [[k, n - k], [a, b]].
"""

import math
from collections.abc import Sequence
from typing import Any

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs, Task
from ..._engine.rules import COUNT, POSITIVE
from ..._engine.runner import run
from ..._formulas import Partials, Special, iterate, patched
from ..._libraries import Placement
from ..._random.philox import Purpose, derive
from ...special._hypergeometric import determinant
from ...special._incomplete_beta.log_beta import digamma_rise, log_peak
from ...special._normal import NORMAL_ISF
from ...special._quadrature import integral
from ...special._saddle_point import Ratio, log_factorial_remainder, log_quotient
from .._base.inversion import _CountDraw
from .._base.univariate import Discrete
from .beta import Beta
from .binomial import BinomialByLogits
from .f import F_SAMPLER

# A long tail sums this many terms at each end, and takes the Euler-Maclaurin formula between them.
_TERMS = 1024


def _cells(xp: Namespace, k: Array, m: Array, a: Array, b: Array, shift: Array) -> list[Any]:
    """Each cell, its surplus over its mean given the margins, and that mean's ratio to it."""
    total, values = (a + b) + (k + m), (k + shift, m - shift, a, b)
    unit = xp.where(total > 2.0**60, 2.0**-64, 1.0)  # It keeps the products finite.
    surplus = determinant(xp, k, b * unit, m, a * unit) / (total * unit) + shift * ((a + b) / total)

    def cell(value: Array, row: Array, column: Array, surplus: Array) -> tuple[Array, ...]:
        far_log = log_quotient(xp, row, value) + log_quotient(xp, column, total)
        return value, surplus, Ratio(xp, row / value * (column / total), -surplus / value, far_log)

    rows, columns = (k + m, k + m, a + b, a + b), (a + values[0], b + values[1]) * 2
    return list(map(cell, values, rows, columns, (surplus, -surplus, -surplus, surplus)))


def _log_term(xp: Namespace, k: Array, m: Array, a: Array, b: Array, shift: Array) -> Array:
    """The log-probability of ``k + shift`` successes and ``m - shift`` failures, unrounded."""
    deviance = sum(ratio.rough_deviance(*own) for *own, ratio in _cells(xp, k, m, a, b, shift))
    whole, *parts = (log_factorial_remainder(xp, own) for own in (k + m, k + shift, m - shift))
    peaks = log_peak(xp, a, b) - log_peak(xp, a + (k + shift), b + (m - shift))
    return (whole - sum(parts)) + peaks - deviance


def _scores(xp: Namespace, k: Array, m: Array, a: Array, b: Array, shift: Array) -> Partials:
    def rise(x: Array, step: Array) -> Array:
        # Counts are often 0, and must not send their neighbours the long way.
        return xp.where(step == 0, 0.0, digamma_rise(xp, x, xp.where(step == 0, 1.0, step)) / x)

    in_a, in_b = (own[2].log() - rise(a + b, k + m) for own in _cells(xp, k, m, a, b, shift)[2:])
    return {"a": lambda: in_a + rise(a, k + shift), "b": lambda: in_b + rise(b, m - shift)}


_LOG_TERM = Special("beta_binomial_term", (*"kmab", "shift"), _log_term, partials=_scores)


def _log_lower_tail(xp: Namespace, k: Array, m: Array, a: Array, b: Array) -> Array:
    """The logarithm of the probability of at most k successes in k + m trials."""
    floats, level, is_long = xp.finfo(k.dtype), _LOG_TERM(k, m, a, b, 0.0), k > 2 * _TERMS
    # The terms are in units of the first, unless the last would then overflow.
    unit = xp.where(a < floats.smallest_normal**0.5, floats.smallest_normal**0.5, 1.0)

    def lowered(term: Array, j: Array, rest: Array) -> Array:
        return term * (j * ((b + rest) / (rest + 1))) / (a + (j - 1))

    def matters(term: Array, total: Array) -> Array:
        """Only for an a below 1 can terms that have fallen rise again."""
        return (a < 1) | (term * k > total * float(floats.eps))

    def run_down(j: Array, rest: Array, count: Array, first: Array, needed: Array) -> Any:
        def add(i: Array, term: Array, total: Array) -> tuple[Array, ...]:
            term = lowered(term, j - i, rest + i)
            return (i + 1 < count) & matters(term, total), term, total + term

        return iterate(xp, 2 * _TERMS, add, needed & (count > 0), first, first)

    last, total = run_down(k, m, xp.where(is_long, _TERMS, k), unit, True)
    is_long, rest = is_long & matters(last, total), m + (k - _TERMS)
    first = unit * xp.exp(_LOG_TERM(_TERMS, rest, a, b, 0.0) - level)
    ends = lowered(last, k - _TERMS, m + _TERMS) - last
    ends += first * (1 / lowered(1.0, _TERMS + 1, rest - 1) - 1)
    # The integral is in u = log((k - j) / j), and its panels are at most 1 long.
    reach = xp.log(k / (_TERMS + 0.5) - 1)
    panels = xp.floor(2 * reach) + 1

    def add_panel(i: Array, area: Array) -> tuple[Array, ...]:
        def term(t: Array) -> Array:
            u = reach * (2 * (i + t) / panels - 1)
            j, gap = k / (1 + xp.exp(u)), k / (1 + xp.exp(-u))
            point = (xp.where(u < 0, *pair) for pair in ((k, j), (m, m + gap)))
            logarithm = _LOG_TERM(*point, a, b, xp.where(u < 0, -gap, 0.0))
            return unit * xp.exp(logarithm - level) * (j * gap / k)

        panel = integral(xp, 16, term, True) * (2 * reach / panels)
        return (i + 1 < panels) & matters(panel, area), area + panel

    (area,) = iterate(xp, 80, add_panel, is_long, total)
    area += ends / 24 + run_down(_TERMS, rest, _TERMS, first, is_long)[1]
    return level - xp.log(unit) + xp.log(patched(xp, total, is_long, area))


def _draw(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    """An F draw gives the beta draw's odds, which keep their digits near both 0 and 1."""
    xp, (real, integer) = placement.xp, placement.widest()
    key, n, a, b = inputs["key"], inputs["n"], *(placement.convert(inputs[x], real) for x in "ab")
    largest = float(xp.finfo(a.dtype).max) / 2
    dfs = [2 * xp.where((x > largest) & (x < math.inf), largest, x) for x in (a, b)]
    stream = task.stream_and_rest(inputs)[0]
    given = {**stream, "dfnum": dfs[0], "dfden": dfs[1]}
    (f,) = run(task._replace(operation=F_SAMPLER, dtype=real), placement, given)
    given = {"f": f, "a": a, "b": b}
    (logits,) = run(_LOGITS.operation.task(real, given), placement, given)
    given = {**stream, "key": derive(key, Purpose.STAGE, 0), "n": n, "logits": logits}
    (k,) = run(task._replace(operation=BinomialByLogits._sampler, dtype=integer), placement, given)
    return [placement.convert(task.operation.fitted(xp, k, task), task.dtype)]


_LOGITS = Special(
    "beta_logits", "fab", lambda xp, f, a, b: xp.log(f) + log_quotient(xp, a, b)
).formula()


class BetaBinomial(Discrete):
    """The successes in ``n`` trials whose common probability is drawn from ``Beta(a, b)``.

    The probability of k = 0, ..., n is ``C(n, k) B(k + a, n - k + b) / B(a, b)``. It is computed in
    floats, so counts above 2**53 are rounded first.

    Args:
        n: The trials, a whole number from 0 to ``2**63 - 1``, which has no gradient.
        a: The first shape, positive and finite.
        b: The second shape, positive and finite.

    Raises:
        ValueError: If a parameter is outside its range, or ``a + b`` is not finite.

    Example:
        >>> ar.stats.BetaBinomial(3, 1, 2).pmf([0, 1, 2, 3]).round(4)
        array([0.4, 0.3, 0.2, 0.1])
    """

    _name = "beta_binomial"
    domains, _relations = {"n": COUNT, "a": POSITIVE, "b": POSITIVE}, Beta._relations
    _sampler = _CountDraw(_name, domains, _draw, values="count", is_composed=True, is_internal=True)
    _velocity_formula = None  # type: ignore[assignment]

    def __init__(self, n: Array, a: Array, b: Array, *, validate: bool = True) -> None:
        super().__init__(n, a, b, validate=validate)

    @staticmethod
    def support_formula(xp: Namespace, n: Array, a: Array, b: Array) -> tuple[Array, Array]:
        return 0.0, n

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, n: Array, a: Array, b: Array) -> Array:
        return _LOG_TERM(k, n - k, a, b, 0.0)

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, k: Array, n: Array, a: Array, b: Array, upper: bool, log: bool
    ) -> Array:
        """The tail away from the mean is summed, unless it turns out to be far the larger."""

        def attempt(i: Array, is_lower: Array, _: Array) -> tuple[Array, ...]:
            is_lower = is_lower != (i > 0)
            pairs = (k, n - k - 1), (n - k, k + 1), (a, b), (b, a)
            found = _log_lower_tail(xp, *(xp.where(is_lower, *pair) for pair in pairs))
            return found > -0.2, is_lower, found

        is_lower = k + 0.5 < cls.mean_formula(xp, n, a, b)
        is_lower, found = iterate(xp, 2, attempt, (k >= 0) & (k < n), is_lower, 0.0)
        found = xp.where(is_lower != upper, found, xp.log1p(-xp.exp(found)))
        return found if log else xp.exp(found)

    @classmethod
    def _quantile_guess_formula(
        cls, xp: Namespace, q: Array, n: Array, a: Array, b: Array, upper: bool
    ) -> Array:
        deviation = xp.sqrt(cls.var_formula(xp, n, a, b)) * NORMAL_ISF(q)
        return cls.mean_formula(xp, n, a, b) + (deviation if upper else -deviation)

    @staticmethod
    def mode_formula(xp: Namespace, n: Array, a: Array, b: Array) -> Array:
        inside = xp.ceil((n + 1) * ((a - 1) / ((a - 1) + (b - 1)))) - 1
        return xp.where((a > 1) & (b > 1), inside, xp.where(a > b, n, 0.0))

    @staticmethod
    def mean_formula(xp: Namespace, n: Array, a: Array, b: Array) -> Array:
        return n * (a / (a + b))

    @classmethod
    def var_formula(cls, xp: Namespace, n: Array, a: Array, b: Array) -> Array:
        return cls.mean_formula(xp, n, a, b) * (b / (a + b)) * ((a + b + n) / (a + b + 1))

    @classmethod
    def skewness_formula(cls, xp: Namespace, n: Array, a: Array, b: Array) -> Array:
        found = (b - a) / (a + b) * ((a + b + 2 * n) / (a + b + 2))
        return xp.where(n > 0, found / xp.sqrt(cls.var_formula(xp, n, a, b)), math.nan)

    @classmethod
    def kurtosis_formula(cls, xp: Namespace, n: Array, a: Array, b: Array) -> Array:
        s = a + b
        pairs, square = n / (s + 2) * ((s + n) / (s + 3)), s / (s + 2) * (s / (s + 3))
        drop = 6 * (a / s) * (b / s) * (square + pairs * (5 + 1 / (s + 1)))
        found = s / (s + 2) * ((s - 1) / (s + 3)) + 6 * pairs - drop
        return xp.where(n > 0, found / cls.var_formula(xp, n, a, b), math.nan)
