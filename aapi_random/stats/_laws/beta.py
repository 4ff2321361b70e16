"""The beta distribution: one gamma draw over the sum of two, scaled before either can underflow."""

import math
from functools import partial
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE, Relation
from ..._formulas import Partials, binomial_residual, patched, product_less
from ...special._beta import (
    beta_hazard,
    beta_log_tail_slope,
    beta_quantile,
    beta_tail,
    beta_velocity,
)
from ...special._incomplete_beta.log_beta import log_peak
from ...special._incomplete_beta.point import Form
from ...special._polygamma import LOG_MINUS_DIGAMMA, shape_divergence, trigamma, trigamma_drop
from ...special._saddle_point import (
    Ratio,
    is_regular,
    log_gamma_density_at_centre,
    log_quotient,
    normalised,
    rough_or_exact,
)
from .._base.hooks import Fractions, Hessian, log_curvature, power_derivative_at_zero, velocities_of
from .._base.univariate import Continuous
from .._shared.components import Component, log_normaliser
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, shape_formulas
from .gamma import GAMMA_SUB_DRAWS, gamma_parts, join


def _beta(draws: Draws, a: Array, b: Array) -> Array:
    x, y = gamma_parts(draws, 0, a), gamma_parts(draws, GAMMA_SUB_DRAWS, b)
    peak = draws.xp.maximum(x.boost, y.boost)
    first, second = join(draws, x.base, x.boost - peak), join(draws, y.base, y.boost - peak)
    halve = draws.xp.where(
        draws.xp.isfinite(first + second), draws.constant(1), draws.constant(0.5)
    )
    return first * halve / (first * halve + second * halve)


BETA = Sampler(
    "beta", {"a": POSITIVE, "b": POSITIVE}, _beta, velocities=velocities_of(lambda: Beta)
)


@public
def beta(key: Key, a: Array, b: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the beta distribution.

    The density is ``x**(a - 1) (1 - x)**(b - 1) / B(a, b)`` for 0 < x < 1. With tiny parameters,
    draws round to 0 and to 1, and their gradients are then 0.

    Args:
        a: The first shape, positive and finite.
        b: The second shape, positive and finite.

    Returns:
        Floats in [0, 1], with gradients in both shapes.

    Example:
        >>> ar.beta(ar.key(1), 2.0, 6.0, 10_000).mean().round(2).item()
        0.25
    """
    return draw(BETA, key, size, options, a, b)


def _components(xp: Namespace, x: Array, a: Array, b: Array) -> tuple[Component, Component]:
    residual = binomial_residual(xp, a, b, x)
    return Component(xp, x, a, a + b, b, residual), Component(xp, 1 - x, b, a + b, a, -residual)


def beta_shape_moments(xp: Namespace, a: Array, b: Array) -> ShapeMoments:
    total = a + b
    skewness = (b - a) / (total + 2) * 2 * (xp.sqrt(total + 1) / xp.sqrt(a) / xp.sqrt(b))
    return skewness, 1.5 * ((total + 2) / (total + 3)) * skewness * skewness - 6 / (total + 3)


class Beta(Continuous):
    """The density ``x**(a - 1) (1 - x)**(b - 1) / B(a, b)`` on [0, 1].

    If both shapes are tiny, the cdf is nearly flat inside the support, and a quantile there has a
    relative error of about ``1e-16 / (a + b)``. Where one shape is far below both 1 and the other,
    ``kl`` has an absolute error of about 1e-16. A tail's second derivative in a shape s below 1 has
    an absolute error of about ``1e-15 / s``.

    Args:
        a: The first shape, positive and finite.
        b: The second shape, positive and finite.

    Raises:
        ValueError: If a shape is not positive, or their sum is not finite.

    Example:
        >>> ar.stats.Beta(2.0, 3.0).cdf([0.25, 0.5]).round(6).tolist()
        [0.261719, 0.6875]
    """

    _name = "beta"
    domains = {"a": POSITIVE, "b": POSITIVE}
    _relations = (
        Relation("a + b must be finite", {"a": max, "b": max}, lambda xp, a, b: xp.isfinite(a + b)),
    )
    _compiled = ("logpdf", "logpdf_vjp")
    _float32 = ("logpdf",)
    _has_request = True
    _sampler = BETA

    @staticmethod
    def support_formula(xp: Namespace, a: Array, b: Array) -> tuple[Array, Array]:
        return 0.0, 1.0

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, a: Array, b: Array) -> Array:
        first, second = (own.log_kernel(xp.log(own.x)) for own in _components(xp, x, a, b))
        heights = log_gamma_density_at_centre(xp, a) + log_gamma_density_at_centre(xp, b)
        return normalised(xp, first + second, heights + log_normaliser(xp, a + b, 2))

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, a: Array, b: Array) -> Partials:
        first, second = _components(xp, x, a, b)

        def in_x() -> Array:
            plain = first.score_in_x() - second.score_in_x()
            near_mode = (first.residual + (2 * x - 1)) / xp.abs(x * (1 - x))
            rough = xp.fma(a - 1, 1 - x, (1 - b) * x) / (x * (1 - x))
            exact = xp.where((a < 2) | (b < 2), plain, near_mode)
            # A subnormal x loses its digits in the rough numerator.
            rough = xp.where(is_regular(xp, x), rough, math.nan)
            return rough_or_exact(xp, xp.minimum(a, b), rough, exact)

        def in_shape(own: Component) -> Array:
            return patched(xp, own.score_in_shape(), own.x == 0, -math.inf)

        return {"x": in_x, "a": partial(in_shape, first), "b": partial(in_shape, second)}

    @staticmethod
    def _hessian_formula(xp: Namespace, x: Array, a: Array, b: Array) -> Hessian:
        return {
            ("x", "x"): lambda: log_curvature(xp, a - 1, x) + log_curvature(xp, b - 1, 1 - x),
            ("x", "a"): lambda: 1 / xp.abs(x),
            ("x", "b"): lambda: -1 / (1 - x),
            ("a", "a"): lambda: -trigamma_drop(xp, a, b),
            ("a", "b"): lambda: trigamma(xp, a + b),
            ("b", "b"): lambda: -trigamma_drop(xp, b, a),
        }

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, a: Array, b: Array) -> Partials:
        at_zero = power_derivative_at_zero(xp, x == 0, a - 1, b * (b + 1))
        return {"x": lambda: at_zero - power_derivative_at_zero(xp, x == 1, b - 1, a * (a + 1))}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, a: Array, b: Array) -> Fractions:
        first, second = _components(xp, x, a, b)
        return {
            "x": lambda: ((a - 1) * (1 - x) - (b - 1) * x, xp.abs(x * (1 - x))),
            "a": first.steep_score_in_shape,
            "b": second.steep_score_in_shape,
        }

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, a: Array, b: Array, upper: bool, log: bool) -> Array:
        return beta_tail(a, b, x, Form.PROBABILITY, upper, log)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, a: Array, b: Array, upper: bool) -> Array:
        return beta_hazard(a, b, x, Form.PROBABILITY, upper) / (x * (1 - x))

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, a: Array, b: Array, upper: bool) -> Array:
        return beta_quantile(a, b, q, Form.PROBABILITY, upper)

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, a: Array, b: Array) -> Partials:
        def velocity(shape: Array, in_b: bool) -> Array:
            slope = x * (1 - x)
            found = slope * beta_velocity(a, b, x, Form.PROBABILITY, in_b) / shape
            return patched(xp, found, slope == 0, 0.0)

        return {"a": lambda: velocity(a, False), "b": lambda: velocity(b, True)}

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, a: Array, b: Array, upper: bool
    ) -> Partials:
        slope = partial(beta_log_tail_slope, a, b, x, Form.PROBABILITY, upper)
        return {"a": partial(slope, False), "b": partial(slope, True)}

    @staticmethod
    def mean_formula(xp: Namespace, a: Array, b: Array) -> Array:
        return a / (a + b)

    @staticmethod
    def var_formula(xp: Namespace, a: Array, b: Array) -> Array:
        return (a / (a + b)) * (b / (a + b)) / (a + b + 1)

    @staticmethod
    def std_formula(xp: Namespace, a: Array, b: Array) -> Array:
        return xp.sqrt(a) * xp.sqrt(b) / (a + b) / xp.sqrt(a + b + 1)

    @staticmethod
    def mode_formula(xp: Namespace, a: Array, b: Array) -> Array:
        inner = xp.where((a == 1) & (b == 1), 0.5, (a - 1) / ((a - 1) + (b - 1)))
        return xp.where(a < 1, 0.0, xp.where(b < 1, 1.0, inner))

    skewness_formula, kurtosis_formula = shape_formulas(beta_shape_moments)

    @staticmethod
    def _log_gap_formula(xp: Namespace, a: Array, b: Array) -> Array:
        return LOG_MINUS_DIGAMMA(a) - LOG_MINUS_DIGAMMA(a + b)

    @staticmethod
    def entropy_formula(xp: Namespace, a: Array, b: Array) -> Array:
        own = (a - 1) * LOG_MINUS_DIGAMMA(a) + (b - 1) * LOG_MINUS_DIGAMMA(b)
        remainder = own - (a + b - 2) * LOG_MINUS_DIGAMMA(a + b)
        logs = log_quotient(xp, a, a + b) + log_quotient(xp, b, a + b)
        return (logs - log_peak(xp, a, b)) + patched(xp, remainder, own == -math.inf, own)

    @staticmethod
    def kl_formula(xp: Namespace, a: Array, b: Array, c: Array, d: Array) -> Array:
        """The divergence is the deviance between the two means, plus what the shapes alone add."""
        # The residual is c - (c + d) a / (a + b). A power of 2 scales exactly.
        larger, least = xp.maximum(a, b), float(xp.finfo(a.dtype).smallest_normal)
        unit = 1.0 if xp.has_spare_digits else 2.0 ** -xp.round(xp.log2(larger + least))
        first, second = a * unit, b * unit
        product = d * first
        cross = product_less(xp, c, second, product) - product_less(xp, d, first, product)
        residual = cross / (first + second)

        def deviance(own: Array, rest: Array, given: Array, residual: Array) -> Array:
            far_log = log_quotient(xp, own, own + rest) + log_quotient(xp, c + d, given)
            ratio = Ratio(xp, own / (own + rest) * ((c + d) / given), -residual / given, far_log)
            return ratio.deviance(given, residual)

        shapes = shape_divergence(xp, a, c) + shape_divergence(xp, b, d)
        means = deviance(a, b, c, residual) + deviance(b, a, d, -residual)
        return means + (shapes - shape_divergence(xp, a + b, c + d, (c - a) + (d - b)))
