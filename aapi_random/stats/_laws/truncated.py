"""A law restricted to an interval. All is computed from the logarithms of intervals' masses."""

import math
from functools import partialmethod
from typing import Any

from ..._arrays import Array, Namespace
from ..._engine.checks import first_failure
from ..._engine.rules import NOT_NAN, ordered
from ..._formulas import iterate, patched
from .._base.combination import UnivariateCombination, applied, readable
from .._base.composite import Composite, Pieces, Window, has_pieces, pieces
from .._base.derived_methods import log_complement
from .._base.derived_mode import landmark
from .._base.distribution import Distribution
from .._base.traced_law import TracedLaw, states
from .._shared.sampling import Key, Size
from .._shared.window_mass import anchor_of, by_tails, log_density, log_mass


class _Truncated(Composite):
    _head, domains = "truncated", {"low": NOT_NAN, "high": NOT_NAN}

    @classmethod
    def _complete(cls) -> None:
        super()._complete()
        is_strict = not (cls._is_discrete or states(cls, "_atoms"))
        text = "low and high must not round to one number" * is_strict
        order = ordered("low", "high", is_strict=is_strict, text=text, exact=cls._is_discrete)
        cls._relations = [*cls._relations, order]
        if cls._is_discrete:
            cls.ilogcdf_formula = cls.ilogsf_formula = None  # type: ignore[assignment]
            cls.ppf_formula = cls.isf_formula = None  # type: ignore[assignment]
        if not has_pieces(cls._made_of[0]):
            cls._expectation_formula = None  # type: ignore[assignment]

    @classmethod
    def _window(cls, xp: Namespace, parameters: Any) -> tuple[TracedLaw, Array, Array, Array]:
        """The base, the interval as (start, stop], and its anchor."""
        base, low, high = cls._split(xp, parameters)
        low, high = (xp.ceil(low), xp.floor(high)) if cls._is_discrete else (low, high)
        return base, base.before(low), high, anchor_of(base, base.before(low), high)

    @classmethod
    def support_formula(cls, xp: Namespace, *parameters: Array) -> tuple[Array, Array]:
        base, low, high = cls._split(xp, parameters)
        low, high = (xp.ceil(low), xp.floor(high)) if cls._is_discrete else (low, high)
        least, greatest = base.support()
        return xp.maximum(low, least), xp.minimum(high, greatest)

    @classmethod
    def _valid_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        base, (least, greatest) = (
            cls._split(xp, parameters)[0],
            cls.support_formula(xp, *parameters),
        )
        is_point = (least == greatest) & (
            xp.isfinite(least) & cls._is_discrete | base.is_atom(least)
        )
        has_mass = (least < greatest) | is_point
        if has_pieces(base.kind):  # The interval may lie in a gap of the support.
            has_mass &= log_mass(*cls._window(xp, parameters)) > -math.inf
        return base.valid() & has_mass

    @classmethod
    def _log_mass_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        found = log_mass(*cls._window(xp, parameters)[:3])
        return xp.where(cls._valid_formula(xp, *parameters), found, -math.inf)

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Array:
        base, start, stop, anchor = cls._window(xp, parameters)
        whole = log_mass(base, start, stop, anchor)
        found = log_density(base, x, anchor) - whole
        if not cls._is_discrete:
            return found
        # The logarithm of a probability near 1 takes its digits from the other counts.
        peak = xp.stop_gradient(xp.clip(base.evaluate("mode"), start + 1, stop))
        sides = ((start, peak - 1), (peak, stop))
        rest = sum(
            xp.where(a < b, xp.exp(sum(by_tails(base, a, b)) - whole), 0.0) for a, b in sides
        )
        return patched(xp, found, (found > -0.01) & (x == peak) & xp.isnan(anchor), xp.log1p(-rest))

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, x: Array, *parameters: Array, upper: bool, log: bool
    ) -> Array:
        base, start, stop, anchor = cls._window(xp, parameters)

        def log_tail(is_upper: Array) -> Array:
            ends = xp.where(is_upper, x, start), xp.where(is_upper, stop, x)
            found = log_mass(base, *ends, anchor) - log_mass(base, start, stop, anchor)
            return xp.where(found > 0, 0.0, found)

        if not log:
            return xp.exp(log_tail(upper))
        own = log_tail(upper)
        return xp.where(own > -0.1, xp.log1p(-xp.exp(log_tail(not upper))), own)

    @classmethod
    def _estimate(cls, xp: Namespace, logs: Any, parameters: Any) -> tuple[Array, Array]:
        """The base's quantile, for the logarithms of the two tails; and that of the base's tail."""
        base, start, stop, _ = cls._window(xp, parameters)
        whole = log_mass(base, start, stop)
        below = xp.logaddexp(base.evaluate("logcdf", start), logs[0] + whole)
        above = xp.logaddexp(base.evaluate("logsf", stop), logs[1] + whole)
        found = xp.where(
            above < below, base.evaluate("ilogsf", above), base.evaluate("ilogcdf", below)
        )
        return found, xp.minimum(above, below)

    @classmethod
    def _quantile_guess_formula(
        cls, xp: Namespace, q: Array, *parameters: Array, upper: bool
    ) -> Array:
        return cls._estimate(xp, (xp.log(q), xp.log1p(-q))[:: -1 if upper else 1], parameters)[0]

    @classmethod
    def _inverse(cls, xp: Namespace, q: Array, *parameters: Array, upper: bool, log: bool) -> Array:
        """Near a bound, and far out, the base's tail lacks digits. Newton's method adds them."""
        logs = (q, log_complement(xp, q)) if log else (xp.log(q), xp.log1p(-q))
        logs, (base, start, stop, anchor) = logs[:: -1 if upper else 1], cls._window(xp, parameters)
        (x, tail), is_upper = cls._estimate(xp, logs, parameters), logs[1] < logs[0]
        if states(cls, "_atoms"):
            return x
        bound, sign = xp.where(is_upper, stop, start), xp.where(is_upper, -1.0, 1.0)
        wanted = xp.minimum(*logs) + log_mass(base, start, stop, anchor)

        def step(_: Array, x: Array) -> tuple[Array, Array]:
            mass = log_mass(base, xp.minimum(x, bound), xp.maximum(x, bound), anchor)
            level = log_density(base, x, anchor)
            change = sign * (xp.exp(wanted - level) - xp.exp(mass - level))
            is_good = xp.isfinite(change) & (sign * (x + change - bound) >= 0)
            is_good &= is_blurred | (abs(change) < 1e-11 * abs(x))
            goes_on = abs(change) > xp.where(is_blurred, 1e-9, 1e-15) * abs(x)
            return is_good & goes_on, xp.where(is_good, x + change, x)

        blur = xp.exp(tail - base.evaluate("logpdf", bound))
        is_blurred = (abs(x) < 2.0**-8 * blur) & (wanted < tail - 4) & (blur < math.inf)
        first = xp.where(is_blurred & (wanted < tail - 18), bound, xp.clip(x, start, stop))
        is_rough = is_blurred | ~xp.isnan(anchor)
        return patched(xp, x, is_rough, iterate(xp, 8, step, is_rough, first)[0])

    ppf_formula = partialmethod(_inverse, upper=False, log=False)
    isf_formula = partialmethod(_inverse, upper=True, log=False)
    ilogcdf_formula = partialmethod(_inverse, upper=False, log=True)
    ilogsf_formula = partialmethod(_inverse, upper=True, log=True)

    @classmethod
    def _atoms_formula(cls, xp: Namespace, *parameters: Array) -> list[Array]:
        base, low, high = cls._split(xp, parameters)
        return [xp.where((low <= x) & (x <= high), x, math.nan) for x in base.atoms()]

    @classmethod
    def _landmark_formula(cls, xp: Namespace, k: Array, *parameters: Array) -> Array:
        base = cls._split(xp, parameters)[0]
        return xp.clip(landmark(base, k), *cls.support_formula(xp, *parameters))

    @classmethod
    def _pieces_formula(cls, xp: Namespace, window: Window, *parameters: Array) -> Pieces:
        base, low, high = cls._split(xp, parameters)
        low, high = (
            (xp.maximum(low, window[0]), xp.minimum(high, window[1])) if window else (low, high)
        )
        whole = cls._log_mass_formula(xp, *parameters)
        return [(log_weight - whole, piece) for log_weight, piece in pieces(base, (low, high))]


class Truncated(UnivariateCombination):
    """A law of one variable, given that its value lies in [``low``, ``high``].

    It stays accurate for a very narrow interval, and for one so far out that the base's tails
    underflow. A draw is the quantile of one uniform draw.

    Args:
        base: Any law of one variable.
        low: The least value that is kept.
        high: The greatest value that is kept.

    Raises:
        TypeError: ``base`` is not a law of one variable.
        ValueError: A bound is NaN, or the interval has no probability.

    Example:
        >>> print(ar.stats.Truncated(ar.stats.Gamma(2.5), low=1000).mean().round(4))
        1001.0015
    """

    _name, domains = "truncated", _Truncated.domains
    _relations = (ordered("low", "high", is_strict=False),)

    def __init__(
        self,
        base: Distribution,
        low: Array = -math.inf,
        high: Array = math.inf,
        *,
        validate: bool = True,
    ) -> None:
        self._combine(base, validate, low, high)

    def _check_parts(self, validate: bool) -> None:
        super()._check_parts(validate)
        law = self._as_formulas()
        if validate and (given := readable(law._parameters)):
            least = applied(law._law._formula("least"), *given)
            if found := first_failure(lambda xp, x, *_: x == x, [least, *given[-2:]], None):
                raise ValueError(
                    f"base has no probability between low and high, got {found[1]} and {found[2]}"
                )

    def _combined_draw(self, key: Key, size: Size, **options: Any) -> Array:
        return self._as_formulas()._draw(key, size, options)  # type: ignore[arg-type]
