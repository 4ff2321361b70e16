"""What the generalized extreme value and Pareto laws share.

With ``z = (x - loc) / scale``, their reduced variate ``y = log1p(shape z) / shape`` has a standard
Gumbel or exponential law. It is z at a shape of 0, and smooth there.
"""

import math
from collections.abc import Callable, Mapping
from typing import ClassVar

from ..._arrays import Array, Namespace
from ..._engine.rules import FINITE, POSITIVE, Interval
from ..._formulas import Partials, Special, patched, product_less, two_sum
from ...special._logarithms import log1pexp, log_ratio
from .location_scale import log_distance, placed, standardized
from .mapped_draws import MappedDraws

# The derivative of log1p(w) / w, which cancels for a small w.
_SLOPE_SERIES = [(-1) ** k * k / (k + 1) for k in range(1, 19)]


def _local_scale(xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array) -> Array:
    """``dx / dy = scale + shape (x - loc)``, which keeps its digits as it falls to 0 at an end."""
    gap, error = two_sum(x, -loc)
    found = product_less(xp, shape, gap, -scale) + shape * xp.stop_gradient(error)
    halved = 2 * (scale / 2 + shape * (x / 2 - loc / 2))
    return xp.maximum(patched(xp, found, xp.isinf(gap), halved), 0.0)


def _reduced(xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array) -> Array:
    z = standardized(xp, x, loc, scale)
    w, local = shape * z, _local_scale(xp, x, shape, loc, scale)
    found = patched(xp, xp.log1p(w) / shape, ~(xp.abs(w) > 1e-18), z)
    overflowed = log1pexp(xp, xp.log(xp.abs(shape)) + log_distance(xp, x, loc, scale))
    rare = xp.where(w > 0, overflowed, log_ratio(xp, local, scale)) / shape
    is_near_end = w < (-0.9999 if xp.has_spare_digits else -0.75)
    return patched(xp, found, is_near_end | (w == math.inf), rare)


def _reduced_slopes(xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array) -> Partials:
    z, local = standardized(xp, x, loc, scale), _local_scale(xp, x, shape, loc, scale)
    # This is z / (1 + shape z).
    bounded = (x - loc) / local
    bounded = patched(xp, bounded, ~(xp.abs(x - loc) + local < math.inf), 1 / (1 / z + shape))
    reach, terms = (1e-3, 5) if xp.has_spare_digits else (0.1, None)
    near = z * z * xp.polynomial(shape * z, _SLOPE_SERIES[:terms])
    far = (bounded - REDUCED(x, shape, loc, scale)) / shape
    return {
        "x": lambda: 1 / local,
        "shape": lambda: xp.where(xp.abs(shape * z) < reach, near, far),
        "loc": lambda: -(1 / local),
        "scale": lambda: -bounded / scale,
    }


REDUCED: Special = Special(
    "reduced_variate", ("x", "shape", "loc", "scale"), _reduced, partials=_reduced_slopes
)


def end_of_support(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
    """``loc - scale / shape``, rounded only once."""
    quotient = scale / shape
    end, error = two_sum(loc, -quotient)
    found = end + xp.stop_gradient(error + product_less(xp, quotient, shape, scale) / shape)
    return patched(xp, found, ~xp.isfinite(found), 2 * (loc / 2 - scale / 2 / shape))


def of_reduced(xp: Namespace, y: Array, shape: Array, loc: Array, scale: Array) -> Array:
    """The x of a reduced variate. Near an end of the support it is measured from that end."""
    u = shape * y
    z = patched(xp, xp.expm1(u) / shape, ~(xp.abs(u) > 1e-18), y)
    near_end = end_of_support(xp, shape, loc, scale) + scale * xp.exp(u) / shape

    def offset(scale: Array) -> Array:
        overflowed = xp.copysign(xp.exp(u + log_ratio(xp, scale, xp.abs(shape))), shape)
        return patched(xp, scale * z, xp.isinf(z) & (u > 40), overflowed)

    found = placed(xp, loc, scale, offset)
    return patched(xp, found, u < -4, xp.where(xp.isfinite(near_end), near_end, found))


class TailShaped(MappedDraws):
    """A subclass states its formulas in y. ``_reduced_hazard_formula`` is the hazard of y."""

    domains: ClassVar[Mapping[str, Interval]] = {"shape": FINITE, "loc": FINITE, "scale": POSITIVE}
    _from_draw_formula = staticmethod(of_reduced)
    _reduced_hazard_formula: ClassVar[Callable[..., Array]]

    def __init__(
        self, shape: Array, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True
    ) -> None:
        super().__init__(shape, loc, scale, validate=validate)

    @classmethod
    def _log_tail_gradient_formula(
        cls, xp: Namespace, x: Array, *parameters: Array, upper: bool
    ) -> Partials:
        hazard = cls._reduced_hazard_formula(xp, REDUCED(x, *parameters), upper)

        def slope(name: str) -> Callable[[], Array]:
            found = hazard * REDUCED.formula().derivative(name)(x, *parameters)
            return lambda: patched(xp, -found if upper else found, hazard == 0, 0.0)

        return {name: slope(name) for name in cls.domains}

    @classmethod
    def _hazard_formula(cls, xp: Namespace, x: Array, *parameters: Array, upper: bool) -> Array:
        in_loc = cls._log_tail_gradient_formula(xp, x, *parameters, upper=upper)["loc"]()
        return in_loc if upper else -in_loc

    @staticmethod
    def _velocity_formula(
        xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array
    ) -> Partials:
        z, local = standardized(xp, x, loc, scale), _local_scale(xp, x, shape, loc, scale)
        found = -local * REDUCED.formula().derivative("shape")(x, shape, loc, scale)
        in_shape = patched(xp, found, local == 0, (loc - x) / shape)
        return {"shape": lambda: in_shape, "loc": lambda: 1.0, "scale": lambda: z}
