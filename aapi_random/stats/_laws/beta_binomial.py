"""The beta-binomial distribution.

For any p, the probability of k is the binomial one, times the prior density of p over the posterior
density. At the posterior's mean this gives the saddle-point form of the table [[k, n - k], [a, b]].
"""

import math
from collections.abc import Sequence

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
from ...special._saddle_point import Ratio, log_quotient
from .._base import derived_methods
from .._base.inversion import _CountDraw
from .._base.univariate import Discrete
from .beta import Beta
from .binomial import _TRIALS, BinomialByLogits, _log_coefficient
from .f import F_SAMPLER

# A tail that needs more terms than this is taken as an integral.
_MOST_TERMS = 2048


def _cells(xp: Namespace, k: Array, n: Array, a: Array, b: Array) -> list[tuple[Array, ...]]:
    """Each cell, its surplus over its mean given the margins, and that mean's ratio to it."""
    total, columns = (a + b) + n, (a + k, b + (n - k))
    unit = xp.where(total > 2.0**60, 2.0**-64, 1.0)  # It keeps the products finite.
    surplus = determinant(xp, k, b * unit, n - k, a * unit) / (total * unit)

    def cell(value: Array, row: Array, column: Array, surplus: Array) -> tuple[Array, ...]:
        far_log = log_quotient(xp, row, value) + log_quotient(xp, column, total)
        return value, surplus, Ratio(xp, row / value * (column / total), -surplus / value, far_log)

    rows, surpluses = (n, n, a + b, a + b), (surplus, -surplus, -surplus, surplus)
    return list(map(cell, (k, n - k, a, b), rows, columns * 2, surpluses))


def _log_probability(xp: Namespace, k: Array, n: Array, a: Array, b: Array) -> Array:
    deviance = sum(ratio.rough_deviance(*rest) for *rest, ratio in _cells(xp, k, n, a, b))
    peaks = log_peak(xp, a, b) - log_peak(xp, a + k, b + (n - k))
    return _log_coefficient(xp, n, k) + peaks - deviance


def _scores(xp: Namespace, k: Array, n: Array, a: Array, b: Array) -> Partials:
    def rise(x: Array, step: Array) -> Array:
        # Counts are often 0, and must not send their neighbours the long way.
        return xp.where(step == 0, 0.0, digamma_rise(xp, x, xp.where(step == 0, 1.0, step)) / x)

    *_, first, second = (ratio.log() - rise(a + b, n) for *_, ratio in _cells(xp, k, n, a, b))
    return {"a": lambda: first + rise(a, k), "b": lambda: second + rise(b, n - k)}


_LOG_PROBABILITY = Special("beta_binomial_term", "knab", _log_probability, partials=_scores)


def _summed(xp: Namespace, k: Array, n: Array, a: Array, b: Array, is_wanted: Array) -> Array:
    """The logarithm of ``P(X <= k)``, term by term down from k. NaN if it takes too many."""
    epsilon = float(xp.finfo(k.dtype).eps)

    def add(_: Array, j: Array, term: Array, total: Array) -> tuple[Array, ...]:
        term = term * (j / (n - j + 1) * ((b + (n - j)) / (a + (j - 1))))
        # Only for an a below 1 can terms that have fallen rise again.
        is_done = (j == 1) | ((a >= 1) & (term * j < total * epsilon))
        return ~is_done, xp.where(is_done, 0.0, j - 1), term, total + term

    left, _, total = iterate(xp, _MOST_TERMS, add, is_wanted & (k > 0), k, 1.0, 1.0)
    found = _LOG_PROBABILITY(k, n, a, b) + xp.log(total)
    found = patched(xp, found, total == math.inf, _LOG_PROBABILITY(0.0, n, a, b))
    return xp.where(left == 0, found, math.nan)


def _draw(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    """An F draw gives the beta draw's odds, which keep their digits near both 0 and 1."""
    xp, (real, integer) = placement.xp, placement.widest()
    key, n, a, b = inputs["key"], inputs["n"], *(placement.convert(inputs[x], real) for x in "ab")
    largest = float(xp.finfo(a.dtype).max) / 2
    dfs = [2 * xp.where((x > largest) & (x < math.inf), largest, x) for x in (a, b)]
    given = {"key": key, "dfnum": dfs[0], "dfden": dfs[1]}
    (f,) = run(task._replace(operation=F_SAMPLER, dtype=real), placement, given)
    given = {"f": f, "a": a, "b": b}
    (logits,) = run(_LOGITS.operation.task(real, given), placement, given)
    given = {"key": derive(key, Purpose.STAGE, 0), "n": n, "logits": logits}
    (k,) = run(task._replace(operation=BinomialByLogits._sampler, dtype=integer), placement, given)
    return [placement.convert(task.operation.fitted(xp, k, task), task.dtype)]


_LOGITS = Special(
    "beta_logits", "fab", lambda xp, f, a, b: xp.log(f) + log_quotient(xp, a, b)
).formula()


class BetaBinomial(Discrete):
    """The successes in ``n`` trials whose common probability is drawn from ``Beta(a, b)``.

    The probability of k = 0, ..., n is ``C(n, k) B(k + a, n - k + b) / B(a, b)``. A tail of more
    than 2,048 terms is an integral, with a relative error of up to 1e-10.

    Args:
        n: The trials, a whole number, which has no gradient.
        a: The first shape, positive and finite.
        b: The second shape, positive and finite.

    Raises:
        ValueError: If a parameter is outside its range, or ``a + b`` is not finite.

    Example:
        >>> ar.stats.BetaBinomial(3, 1, 2).pmf([0, 1, 2, 3]).round(4)
        array([0.4, 0.3, 0.2, 0.1])
    """

    _name = "beta_binomial"
    domains, _relations = {"n": _TRIALS, "a": POSITIVE, "b": POSITIVE}, Beta._relations
    _sampler = _CountDraw(
        _name, domains | {"n": COUNT}, _draw, values="count", is_composed=True, is_internal=True
    )
    _velocity_formula = None  # type: ignore[assignment]

    def __init__(self, n: Array, a: Array, b: Array, *, validate: bool = True) -> None:
        super().__init__(n, a, b, validate=validate)

    @staticmethod
    def support_formula(xp: Namespace, n: Array, a: Array, b: Array) -> tuple[Array, Array]:
        return 0.0, n

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, n: Array, a: Array, b: Array) -> Array:
        return _LOG_PROBABILITY(k, n, a, b)

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, k: Array, n: Array, a: Array, b: Array, upper: bool, log: bool
    ) -> Array:
        """The tail away from the mean is summed, unless it turns out to be far the larger."""

        def tail(is_lower: Array, is_wanted: Array) -> Array:
            first, second = xp.where(is_lower, a, b), xp.where(is_lower, b, a)
            return _summed(xp, xp.where(is_lower, k, n - 1 - k), n, first, second, is_wanted)

        is_lower = k + 0.5 < cls.mean_formula(xp, n, a, b)
        found = tail(is_lower, (k >= 0) & (k < n))
        turns = found > -0.05
        found, is_lower = patched(xp, found, turns, tail(~is_lower, turns)), is_lower != turns
        rest = xp.log1p(-xp.exp(found))
        found = xp.where(is_lower != upper, found, rest)
        integral = derived_methods.log_tail(cls, xp, k, n, a, b, upper=upper)
        found = patched(xp, found, xp.isnan(found), integral)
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
