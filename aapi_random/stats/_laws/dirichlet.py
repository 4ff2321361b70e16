"""The Dirichlet distribution: gamma draws over their sum, scaled before any can underflow."""

import math
from collections.abc import Mapping
from typing import Any, Unpack

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._engine.rules import NON_NEGATIVE, POSITIVE, Relation
from ..._formulas import Partials, Special, patched, product_less
from ...special._beta import beta_velocity
from ...special._incomplete_beta.point import Form
from ...special._polygamma import (
    DIGAMMA,
    LOG_GAMMA,
    LOG_MINUS_DIGAMMA,
    TRIGAMMA,
    shape_divergence,
    trigamma_drop,
    trigamma_excess,
)
from ...special._saddle_point import centre, log_gamma_density_at_centre, log_quotient
from ...special._series import log_minus_excess
from .._base.distribution import Distribution
from .._base.edges import inside_simplex
from .._base.hooks import Fractions, power_derivative_at_zero
from .._shared.components import Component, log_normaliser
from .._shared.probabilities import sum_less, sum_tolerance
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .gamma import Gamma, gamma_parts, join


def _dirichlet(draws: Draws, alpha: Array) -> Array:
    xp = draws.xp
    base, boost = (
        xp.reshape(part, (-1, draws.row_length))
        for part in xp.broadcast_arrays(*gamma_parts(draws, 0, alpha))
    )
    peak = xp.maximum(xp.max(boost, axis=1, keepdims=True), draws.constant(-draws.largest))
    weight = join(draws, base, boost - peak)
    total = xp.sum(weight, axis=1, keepdims=True)
    return xp.reshape(xp.where(total > 0, weight / total, total), (-1,))


def _velocities(xp: Namespace, inputs: Inputs) -> Partials:
    """An entry moves as its beta marginal does, and the others keep their proportions.

    Jankowiak and Obermeyer, "Pathwise derivatives beyond the reparameterization trick" (2018).
    """
    x, alpha = inputs["x"], inputs["alpha"]
    rest, others = sum_less(xp, x, x), sum_less(xp, alpha, alpha)
    slope = beta_velocity(alpha, others, xp.log(x) - xp.log(rest), Form.LOGIT)
    # An entry that has underflowed, or is all of its row, stays where it is.
    return {"alpha": lambda: patched(xp, x * slope / alpha, (x == 0) | (rest == 0), 0.0)}


DIRICHLET = Sampler(
    "dirichlet",
    {"alpha": NON_NEGATIVE},
    _dirichlet,
    relations=[
        Relation(
            "alpha must be at most 2**-48 of the largest float, so that a row's sum is finite",
            {"alpha": max},
            lambda xp, alpha: xp.isfinite(alpha * 2.0**48),
        )
    ],
    cores=["alpha"],
    whole_rows=True,
    velocities=_velocities,
)


@public
def dirichlet(key: Key, alpha: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw rows of non-negative proportions that sum to 1.

    The density is ``prod(x**(alpha - 1)) / B(alpha)`` on the simplex. In torch and JAX a draw has a
    gradient in ``alpha``, to which an entry that has underflowed adds nothing.

    Args:
        alpha: The concentrations, along the last axis. Its leading axes broadcast to ``size``. One
            of 0 gets the proportion 0.

    Returns:
        Proportions of the shape ``(*size, alpha.shape[-1])``.

    Example:
        >>> ar.dirichlet(ar.key(1), [1.0, 2.0, 3.0], size=2).sum(-1).round(9).tolist()
        [1.0, 1.0]
    """
    return draw(DIRICHLET, key, size, options, alpha)


def _deviance(xp: Namespace, b: Array, excess: Array, log_ratio: Array) -> Array:
    """``b (r - 1 - log r)``, given r - 1 where it is small, and log r."""
    far = xp.exp(log_ratio + xp.log(b)) - b * (1 + log_ratio)
    return xp.where(xp.abs(log_ratio) < 0.25, -b * log_minus_excess(xp, 1 + excess, excess), far)


def _mean_ratio(xp: Namespace, a: Array, b: Array) -> tuple[Array, Array]:
    """For each entry's mean over the other law's: that ratio less 1, and its logarithm."""
    first, second, step = xp.row_sum(a), xp.row_sum(b), b - a
    whole_step = xp.row_sum(step)
    # For close rows it comes from their exact difference.
    is_close = (xp.abs(step) < a / 2) & (xp.abs(whole_step) < first / 2)
    excess = xp.where(is_close, a / first * whole_step - step, a / first * second - b) / b
    return excess, log_quotient(xp, a, b) + log_quotient(xp, second, first)


def _shape_slopes(xp: Namespace, a: Array, b: Array, step: Array) -> tuple[Array, Array]:
    """The derivatives of ``shape_divergence`` in a and in b, where ``step`` is b - a."""
    in_b = LOG_MINUS_DIGAMMA(a) - LOG_MINUS_DIGAMMA(b)
    if not xp.has_spare_digits:
        nodes = (a + step * (0.5 + side / 12**0.5) for side in (-1, 1))
        by_gauss = step * sum(trigamma_excess(xp, t) for t in nodes) / 2
        in_b = patched(xp, in_b, xp.abs(step) < a / 1000, by_gauss)
    return -step * trigamma_excess(xp, a), in_b


def _component(xp: Namespace, x: Array, alpha: Array) -> Component:
    total = xp.row_sum(alpha)
    residual = -product_less(xp, total, x, alpha) - xp.row_sum_error(alpha) * x
    return Component(xp, x, alpha, total, sum_less(xp, alpha, alpha), residual)


def _score_slopes(xp: Namespace, x: Array, alpha: Array, others: Array, _: Array) -> Partials:
    return {
        "x": lambda: 1 / xp.abs(x),
        "alpha": lambda: -trigamma_drop(xp, alpha, others),
        "others": lambda: TRIGAMMA(alpha + others),
        "score": lambda: 0.0,
    }


# The score in a concentration. It takes its value from the last input, and its derivatives, which
# would cancel where one concentration is nearly all of the sum, from the others.
_SCORE = Special(
    "score of a concentration",
    ["x", "alpha", "others", "score"],
    lambda xp, x, alpha, others, score: score,
    partials=_score_slopes,
)


def _log_density(xp: Namespace, x: Array, alpha: Array, log_x: Array) -> Array:
    total = xp.row_sum(alpha)
    at_centres = xp.row_sum(log_gamma_density_at_centre(xp, alpha))
    constant = at_centres + log_normaliser(xp, total, xp.row_length)
    kernels = xp.row_sum(_component(xp, x, alpha).log_kernel(log_x))
    return kernels + constant + centre(xp, total) * _off_simplex(xp, x)


def _off_simplex(xp: Namespace, x: Array) -> Array:
    """How far a point sums beyond 1, and inf if it has a negative entry."""
    return sum_less(xp, xp.where(x < 0, math.inf, x), 1.0)


def _at_zeros(xp: Namespace, x: Array, alpha: Array) -> tuple[Array, Array]:
    """The log-density without the factors ``0**(alpha - 1)``, and the sum of their powers."""
    regular = _log_density(xp, x, alpha, xp.where(x == 0, 0.0, xp.log(x)))
    return regular, xp.row_sum(xp.where(x == 0, alpha - 1, 0.0))


class Dirichlet(Distribution):
    """The density ``prod(x**(alpha - 1)) / B(alpha)`` on the simplex, for alpha > 0.

    The last axis of x and of ``alpha`` holds the entries of one point, and the density drops it.
    A point's entries must sum to 1: within 1e-9 in float64, 1e-5 in float32, 2e-3 in float16 and
    2e-2 in bfloat16, or the rounding of a long row's sum. The gradient in x treats each entry as
    free. Where one concentration is nearly all of both sums, ``kl`` may be off by 1e-15 of that
    entry's own gamma divergence.

    Args:
        alpha: The concentrations, positive and finite.

    Example:
        >>> ar.stats.Dirichlet([1.0, 2.0, 5.0]).mean().tolist()
        [0.125, 0.25, 0.625]
    """

    _name = "dirichlet"
    domains = {"alpha": POSITIVE}
    _relations = DIRICHLET.relations
    _cores = ("x", "alpha")
    _compiled = ("logpdf", "logpdf_vjp")
    _has_request = True
    _sampler = DIRICHLET

    def _inside_support(self, x: Array, out: Array) -> Array:
        return inside_simplex(x, out, *self._parameters)

    @staticmethod
    def _constants(dtype: str, inputs: Inputs) -> Mapping[str, float]:
        return {"tolerance": sum_tolerance(inputs.get("x"), dtype)}

    @staticmethod
    def support_formula(xp: Namespace, alpha: Array) -> tuple[Array, Array]:
        return xp.where(xp.row_length == 1, 1.0, 0.0), 1.0

    @staticmethod
    def _in_support_formula(xp: Namespace, x: Array, alpha: Array, tolerance: Array) -> Array:
        return xp.abs(_off_simplex(xp, x)) <= tolerance

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, alpha: Array, tolerance: Array) -> Array:
        found, (regular, power) = _log_density(xp, x, alpha, xp.log(x)), _at_zeros(xp, x, alpha)
        return patched(
            xp, found, ~xp.isfinite(found), xp.where(power == 0, regular, -power * math.inf)
        )

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, alpha: Array, tolerance: Array) -> Partials:
        own = _component(xp, x, alpha)

        def in_alpha() -> Array:
            score = patched(xp, own.score_in_shape(), x == 0, -math.inf)
            return _SCORE(x, alpha, own.others, xp.stop_gradient(score))

        in_x = patched(xp, (alpha - 1) / xp.abs(x), (x == 0) & (alpha == 1), 0.0)
        return {"x": lambda: in_x, "alpha": in_alpha}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, alpha: Array) -> Fractions:
        in_alpha = _component(xp, x, alpha).steep_score_in_shape
        return {"x": lambda: (alpha - 1, xp.abs(x)), "alpha": in_alpha}

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, alpha: Array, tolerance: Array) -> Partials:
        regular, power = _at_zeros(xp, x, alpha)
        at_edge, factor = (x == 0) & (alpha > 1) & (power > 0), (alpha - 1) * xp.exp(regular)
        return {"x": lambda: power_derivative_at_zero(xp, at_edge, power, factor)}

    @staticmethod
    def mean_formula(xp: Namespace, alpha: Array) -> Array:
        return alpha / xp.row_sum(alpha)

    @staticmethod
    def var_formula(xp: Namespace, alpha: Array) -> Array:
        total = xp.row_sum(alpha)
        return alpha / total * (sum_less(xp, alpha, alpha) / total) / (total + 1)

    @staticmethod
    def mode_formula(xp: Namespace, alpha: Array) -> Array:
        """An entry whose alpha is below 1 has a pole at 0. If all have one, the last entry is 1."""
        excess, is_flat = xp.where(alpha > 1, alpha - 1, 0.0), alpha == 1
        is_free = xp.where(xp.row_any(is_flat), is_flat, xp.row_index == xp.row_length - 1)
        weights = xp.where(xp.row_any(alpha > 1), excess, xp.where(is_free, 1.0, 0.0))
        return weights / xp.row_sum(weights)

    @staticmethod
    def entropy_formula(xp: Namespace, alpha: Array) -> Array:
        """The entropy of the gamma draws, less that of their sum and the Jacobian's part."""
        total, of_gamma = xp.row_sum(alpha), Gamma._formula("entropy")
        rest = of_gamma(total, 1.0) + (xp.row_length - 1) * DIGAMMA(total)
        return xp.row_sum(of_gamma(alpha, 1.0)) - rest

    @staticmethod
    def _entropy_gradient_formula(xp: Namespace, alpha: Array) -> tuple[Array]:
        total, length = xp.row_sum(alpha), xp.row_length
        shared = (total - length) * trigamma_excess(xp, total) - length / total
        return (shared + (1 / alpha - (alpha - 1) * trigamma_excess(xp, alpha)),)

    @staticmethod
    def kl_formula(xp: Namespace, a: Array, b: Array) -> Array:
        """The divergence of gamma draws whose sums have the mean 1, less that of those sums."""
        first, second, step = xp.row_sum(a), xp.row_sum(b), b - a
        each = shape_divergence(xp, a, b, step) + _deviance(xp, b, *_mean_ratio(xp, a, b))
        found = xp.row_sum(each) - shape_divergence(xp, first, second, xp.row_sum(step))
        if not xp.has_spare_digits:
            return found

        def textbook(a: Array, b: Array) -> Array:
            return LOG_GAMMA(b) - LOG_GAMMA(a) + (a - b) * DIGAMMA(a)

        plain = xp.row_sum(textbook(a, b)) - textbook(first, second)
        size_of_terms = 30 * (first + second + xp.row_length) + second / first
        return patched(xp, plain, ~(plain > 1e-11 * size_of_terms), found)

    @staticmethod
    def _kl_gradient_formula(xp: Namespace, _: Any, a: Array, b: Array) -> tuple[Array, Array]:
        excess, log_ratio = _mean_ratio(xp, a, b)
        if not xp.has_spare_digits:
            log_ratio = xp.where(xp.abs(log_ratio) < 0.25, xp.log1p(excess), log_ratio)
        in_a, in_b = _shape_slopes(xp, a, b, b - a)
        in_first, in_second = _shape_slopes(xp, xp.row_sum(a), xp.row_sum(b), xp.row_sum(b - a))
        return excess * b / a + (in_a - in_first), (in_b - in_second) - log_ratio
