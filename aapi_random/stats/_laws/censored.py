"""A law whose draws are clipped to an interval, so that each end takes the mass of a tail."""

import math
from functools import partial, partialmethod
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Shape, is_number
from ..._engine.checks import require
from ..._engine.rules import Interval, ordered
from ..._formulas import Formula
from ..._libraries import Placement, placement_of
from .._base.combination import MappedCombination, applied, no_count, portable
from .._base.composite import Composite, Pieces, Window, log_between, pieces, point_of
from .._base.derived_mode import landmark
from .._base.distribution import Distribution
from .._base.tail_formulas import TAILS
from .._shared.sampling import Key

_DOMAINS = {
    "low": Interval(-math.inf, math.inf, includes="low", text="below inf"),
    "high": Interval(-math.inf, math.inf, includes="high", text="above -inf"),
}
_CLIPPED = Formula(
    "censored draw",
    dict.fromkeys(["x", *_DOMAINS]),
    lambda xp, at: xp.where(at["low"] <= at["high"], xp.clip(*at.values()), math.nan),
    holds_in_float32=True,
    is_internal=True,
)


class _Censored(Composite):
    _head, domains, _adds_atoms = "censored", _DOMAINS, True

    @classmethod
    def _complete(cls) -> None:
        super()._complete()
        order = ordered("low", "high", is_strict=False, exact=cls._is_discrete)
        cls._relations = [*cls._relations, order]

    @classmethod
    def _valid_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        base, low, high = cls._split(xp, parameters)
        is_valid = base.valid() & (low <= high) & (low < math.inf) & (high > -math.inf)
        are_whole = (xp.floor(low) == low) & (xp.floor(high) == high)
        return is_valid & are_whole if cls._is_discrete else is_valid

    @classmethod
    def support_formula(cls, xp: Namespace, *parameters: Array) -> tuple[Array, ...]:
        base, low, high = cls._split(xp, parameters)
        return tuple(xp.minimum(high, xp.maximum(low, end)) for end in base.support())

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Array:
        base, low, high = cls._split(xp, parameters)
        below = xp.where(low == high, 0.0, base.evaluate("logcdf", low))
        above = base.evaluate("logsf", base.before(high))
        return xp.where(x == low, below, xp.where(x == high, above, log_between(base, x)))

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, x: Array, *parameters: Array, upper: bool, log: bool
    ) -> Array:
        return cls._split(xp, parameters)[0].evaluate(TAILS[upper, log], x)

    @classmethod
    def _of_base(cls, method: str, xp: Namespace, q: Array, *parameters: Array) -> Array:
        """Every quantile is clipped to the support afterwards."""
        return cls._split(xp, parameters)[0].evaluate(method, q)

    ppf_formula, isf_formula = partialmethod(_of_base, "ppf"), partialmethod(_of_base, "isf")
    ilogcdf_formula = partialmethod(_of_base, "ilogcdf")
    ilogsf_formula = partialmethod(_of_base, "ilogsf")

    @classmethod
    def _atoms_formula(cls, xp: Namespace, *parameters: Array) -> list[Array]:
        (base, *ends), support = cls._split(xp, parameters), cls.support_formula(xp, *parameters)
        are_kept = [
            (x >= support[0]) & (x <= support[1]) & xp.isfinite(x) for x in ends + base.atoms()
        ]
        return list(map(xp.where, are_kept, ends + base.atoms(), [math.nan] * len(are_kept)))

    @classmethod
    def _landmark_formula(cls, xp: Namespace, k: Array, *parameters: Array) -> Array:
        base, low, high = cls._split(xp, parameters)
        return xp.clip(landmark(base, k), low, high)

    @classmethod
    def _pieces_formula(cls, xp: Namespace, window: Window, *parameters: Array) -> Pieces:
        base, low, high = cls._split(xp, parameters)
        tails = base.evaluate("logcdf", base.before(low)), base.evaluate("logsf", high)
        found = [
            (log_tail + log_weight, point)
            for log_tail, end in zip(tails, (low, high), strict=True)
            for log_weight, point in pieces(point_of(base, end), window)
        ]
        inner = (xp.maximum(low, window[0]), xp.minimum(high, window[1])) if window else (low, high)
        return found + pieces(base, inner)


class Censored(MappedCombination):
    """The law of a draw that is clipped to [``low``, ``high``].

    At an end, ``logpdf`` is the logarithm of the probability that has been moved there. So it is
    the likelihood of data that an instrument has cut off, as in a Tobit model.

    Args:
        base: Any law of one variable.
        low: Smaller values are replaced by it. For a law of counts it is whole, or -inf.
        high: Greater values are replaced by it. For a law of counts it is whole, or inf.

    Raises:
        TypeError: ``base`` is not a law of one variable.
        ValueError: A bound is NaN, or ``low`` is above ``high``.

    Example:
        >>> print(ar.stats.Censored(ar.stats.Normal(), low=0).pdf([0, 1]).round(4))
        [0.5   0.242]
    """

    _name, domains = "censored", _DOMAINS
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
        for name, end in self._named().items() if validate and self._is_discrete else ():
            require(name, "be whole for a law of counts", lambda xp, x: xp.floor(x) == x, end)

    def _from_parts(self, placement: Placement, key: Key, size: Shape, options: Any) -> Array:
        if self._is_discrete and options["validate"]:
            (least, most), (low, high) = dtypes.limits(dtype := options["dtype"]), self._parameters
            require("low", f"fit {dtype}", lambda xp, x: x <= float(most), low)
            require("high", f"fit {dtype}", lambda xp, x: x >= float(least), high)
        return super()._from_parts(placement, key, size, options)

    def _map_draw(self, x: Array) -> Array:
        placement, ends = placement_of(x), map(portable, self._parameters)
        if not self._is_discrete:
            return applied(_CLIPPED, x, *ends)
        dtype = dtypes.name_of(np.asarray(x).dtype if is_number(x) else x.dtype)
        xp, as_real = placement.xp, partial(placement.convert, dtype=placement.widest()[0])
        real, (least, most) = as_real(x), map(float, dtypes.limits(dtype))
        clipped = as_real(applied(_CLIPPED, real, *ends))
        # The mark of a bad base is -1, which must not be clipped as if it were a count.
        is_bad = xp.isnan(as_real(self.base._summary("least")))
        is_good = (least <= clipped) & (clipped <= most) & ~is_bad
        whole = placement.convert(xp.where(is_good, clipped, 0.0), dtype)
        # A count that is kept may be too large for a float.
        return xp.where(is_good, xp.where(clipped == real, x, whole), no_count(placement, dtype))
