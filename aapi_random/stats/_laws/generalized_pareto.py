"""The generalized Pareto distribution."""

import math

from ..._arrays import Array, Namespace
from ..._formulas import Partials, patched
from ...special._logarithms import exponential_quantile, tail_of_exponential, times_log
from ...special._saddle_point import is_regular
from .._shared.location_scale import log_distance
from .._shared.summaries import where_finite
from .._shared.tail_shape import REDUCED, TailShaped, end_of_support, of_reduced
from .exponential import EXPONENTIAL


class GeneralizedPareto(TailShaped):
    """The law of excesses over a threshold: ``sf(x) = (1 + shape z)**(-1 / shape)`` for z >= 0.

    Here ``z = (x - loc) / scale``. All methods and their derivatives are smooth through a shape of
    0, where the law is exponential. Only the moments of an order below ``1 / shape`` are finite,
    if the shape is positive.

    Args:
        shape: Finite. A positive one gives a heavy tail, and a negative one ends the support at
            ``loc - scale / shape``. It is SciPy's ``c``.
        loc: The threshold, finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.GeneralizedPareto([-0.25, 0, 0.5]).sf(2).round(4)
        array([0.0625, 0.1353, 0.25  ])
    """

    _name, _standard, _fixed = "generalized_pareto", EXPONENTIAL, {"scale": 1.0}
    _float32 = ("entropy",)

    @staticmethod
    def support_formula(
        xp: Namespace, shape: Array, loc: Array, scale: Array
    ) -> tuple[Array, Array]:
        return loc, xp.where(shape < 0, end_of_support(xp, shape, loc, scale), math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array) -> Array:
        return -xp.log(scale) - times_log(xp, 1 + shape, REDUCED(x, shape, loc, scale))

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        y = REDUCED(x, shape, loc, scale)
        # Where y underflows, its logarithm comes from z = y expm1(u) / u.
        u = shape * y
        far = log_distance(xp, x, loc, scale) - xp.where(u == 0, 0.0, xp.log(xp.expm1(u) / u))
        return tail_of_exponential(xp, y, upper, log, xp.where(is_regular(xp, y), xp.log(y), far))

    @staticmethod
    def _reduced_hazard_formula(xp: Namespace, y: Array, upper: bool) -> Array:
        return xp.ones_like(y) if upper else -xp.exp(-y) / xp.expm1(-y)

    @classmethod
    def _log_tail_gradient_formula(
        cls, xp: Namespace, x: Array, *parameters: Array, upper: bool
    ) -> Partials:
        """Where y underflows, the cdf is z."""
        found = super()._log_tail_gradient_formula(xp, x, *parameters, upper=upper)
        underflows = REDUCED(x, *parameters) < xp.finfo(x.dtype).smallest_normal
        of_z = {"shape": 0.0, "loc": 1 / (parameters[1] - x), "scale": -1 / parameters[2]}
        lower = {n: lambda n=n: patched(xp, found[n](), underflows, of_z[n]) for n in of_z}
        return found if upper else lower

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, *parameters: Array, upper: bool) -> Array:
        return of_reduced(xp, exponential_quantile(xp, q, upper), *parameters)

    @staticmethod
    def mode_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return xp.where(shape < -1, end_of_support(xp, shape, loc, scale), loc)

    @staticmethod
    def mean_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return xp.where(shape < 1, loc + scale / (1 - shape), math.inf)

    @staticmethod
    def std_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return xp.where(shape < 0.5, scale / (1 - shape) / xp.sqrt(1 - 2 * shape), math.inf)

    @staticmethod
    def skewness_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        room = xp.fma(-3.0, shape, 1.0)
        found = 2 * (1 + shape) / room * xp.sqrt(1 - 2 * shape)
        return where_finite(xp, found, shape < 1 / 3, shape < 0.5)

    @staticmethod
    def kurtosis_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        found = (1 - 2 * shape) / (1 - 4 * shape) * (3 + shape * (1 + 2 * shape)) / (1 - 3 * shape)
        return where_finite(xp, 3 * (found - 1), shape < 0.25, shape < 0.5)

    @staticmethod
    def entropy_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return (xp.log(scale) + shape) + 1
