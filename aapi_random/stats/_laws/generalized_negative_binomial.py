"""The negative binomial distribution by its mean and its dispersion."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import NON_NEGATIVE, Relation
from ..._formulas import Partials, patched
from ..._random.counts import MEAN, fit_message, stays_below
from ...special._beta import beta_velocity
from ...special._incomplete_beta.point import Form
from ...special._polygamma import SERIES, divided_difference, series_start, trigamma_drop
from ...special._saddle_point import Ratio, log_quotient
from ...special._series import log1p_cubic_part, log_minus_excess
from .._base.hooks import Fractions, Hessian, log_curvature
from .._shared.beta_counts import BetaCount
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, last_count_below, shape_formulas, unless_certain
from .gamma import gammas
from .negative_binomial import digamma_remainder, log_binomial_remainder
from .poisson import POISSON_SUB_DRAWS, marked_poissons


def _generalized(draws: Draws, mu: Array, alpha: Array) -> Array:
    def mixed(part: Draws, mu: Array, alpha: Array) -> Array:
        factor = gammas(part, POISSON_SUB_DRAWS, 1 / alpha, alpha)
        return part.xp.minimum(factor, part.constant(part.largest)) * mu

    # Below epsilon squared the gamma factor rounds to 1.
    rate = draws.amend(mu, alpha >= draws.epsilon**2, mixed, mu, alpha)
    return marked_poissons(draws, rate)


GENERALIZED_NEGATIVE_BINOMIAL = Sampler(
    "generalized_negative_binomial",
    {"mu": MEAN, "alpha": NON_NEGATIVE},
    _generalized,
    values="count",
    fits=lambda top: Relation(
        fit_message(top),
        {"mu": max, "alpha": max},
        lambda xp, mu, alpha: (mu == 0) | stays_below(xp, mu, alpha, top),
    ),
)


@public
def generalized_negative_binomial(
    key: Key, mu: Array, alpha: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw counts k = 0, 1, ... with mean ``mu`` and variance ``mu + alpha * mu**2``.

    This is the negative binomial with ``n = 1 / alpha`` and ``p = 1 / (1 + alpha * mu)``. With
    ``alpha = 0`` it gives the very draws of ``poisson(mu)``.

    Args:
        mu: The mean, finite and 0 or more.
        alpha: The dispersion, finite and 0 or more.

    Returns:
        Counts, as integers unless ``dtype`` says otherwise.

    Example:
        >>> ar.generalized_negative_binomial(ar.key(1), 2.0, 0.5, 100_000).var().round().item()
        4.0
    """
    return draw(GENERALIZED_NEGATIVE_BINOMIAL, key, size, options, mu, alpha)


def _slope_of_deviance(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Array:
    """The derivative in alpha of ``(excess - log1p(excess)) / alpha**2``, a part of the score."""
    at_mu = 1 + alpha * mu
    residual = (k - mu) / at_mu
    excess, ratio = alpha * residual, (1 + alpha * k) / at_mu
    is_near = xp.abs(excess) < 0.4
    small, large = xp.where(is_near, excess, 0.0), xp.where(is_near, 1.0, excess)
    cubic = log1p_cubic_part(small)
    near = residual * (mu * (2 * small * cubic - 1) + residual * (2 * cubic - 1 / (1 + small)))
    n, gap = 1 / xp.where(is_near, 1.0, alpha), 1 - xp.log(ratio) / large
    far = n * (n * (large / ratio - 2 * gap) - 2 * mu * gap)
    return residual / at_mu * xp.where(is_near, near, far)


def _slope_of_remainder(xp: Namespace, k: Array, alpha: Array) -> Array:
    """The derivative in alpha of ``n**2 * digamma_remainder(n, k)``, the score's other part."""
    is_small = alpha * series_start(xp, alpha) < 1
    small, n = xp.where(is_small, alpha, 0.0), 1 / xp.where(is_small, 1.0, alpha)
    # With w = 1 / (1 + alpha k) it is k w / 2, plus each c alpha**(2i - 2) (1 - w**2i) of SERIES.
    w = 1 / (1 + small * k)
    series, odd_power, w_power = k * w * (2 * SERIES[0] * w * w - k * w / 2), small, w * w
    for i, coefficient in enumerate(SERIES[1:], 2):
        w_power = w_power * (w * w)
        term = (i - 1) * (1 - w_power) + i * (1 - w) * w_power
        series, odd_power = series + 2 * coefficient * odd_power * term, odd_power * (small * small)
    scaled = 2 * digamma_remainder(xp, n, k) + (k / (n + k) - n * trigamma_drop(xp, n, k))
    return xp.where(is_small, series, -n * (n * (n * scaled)))


def _line(xp: Namespace, k: Array, mu: Array, alpha: Array) -> tuple[Array, Array, Array]:
    """``1 + alpha * t`` at t = 0, mu and k, over ``max(alpha, 1)`` to keep them finite."""
    start, rate = xp.where(alpha > 1, 1 / alpha, 1.0), xp.where(alpha > 1, 1.0, alpha)
    return start, start + rate * mu, start + rate * k


def _residual(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Array:
    """The k failures, less their mean number in n + k trials."""
    start, at_mu, _ = _line(xp, k, mu, alpha)
    return (k - mu) * (start / at_mu)


def _success_ratio(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Ratio:
    """The ratio of the successes' mean number to n."""
    _, at_mu, at_k = _line(xp, k, mu, alpha)
    excess = xp.minimum(alpha, 1.0) * (k - mu) / at_mu
    return Ratio(xp, at_k / at_mu, excess, xp.log(at_k) - xp.log(at_mu))


def _success_deviance(xp: Namespace, k: Array, mu: Array, alpha: Array, is_rough: bool) -> Array:
    ratio, residual = _success_ratio(xp, k, mu, alpha), _residual(xp, k, mu, alpha)
    deviance = (ratio.rough_deviance if is_rough else ratio.exact_deviance)(1 / alpha, -residual)
    by_alpha = xp.where(alpha == 0, 0.0, -log_minus_excess(xp, ratio.value, ratio.excess) / alpha)
    return patched(xp, deviance, xp.isinf(1 / alpha), by_alpha)


def _shape_moments(xp: Namespace, mu: Array, alpha: Array) -> ShapeMoments:
    inverse = 1 / (1 + alpha * mu)
    skewness = (2 - inverse) * xp.sqrt(1 / mu + alpha)
    return unless_certain(xp, mu, skewness, 6 * alpha + inverse / mu)


class GeneralizedNegativeBinomial(BetaCount):
    """Counts k = 0, 1, ... with mean ``mu`` and variance ``mu + alpha * mu**2``.

    This is the negative binomial with ``n = 1 / alpha`` and ``p = 1 / (1 + alpha * mu)``, and at
    ``alpha = 0`` the Poisson distribution. There is no closed form for ``entropy`` or ``kl``.

    Args:
        mu: The mean, finite and 0 or more.
        alpha: The dispersion, finite and 0 or more.

    Example:
        >>> ar.stats.GeneralizedNegativeBinomial(4.0, [0.0, 0.5]).ppf(0.99).tolist()
        [9.0, 15.0]
    """

    _name = "generalized_negative_binomial"
    domains = {"mu": NON_NEGATIVE, "alpha": NON_NEGATIVE}
    _has_request = True
    _compiled = ("logpdf", "logpdf_vjp")
    _float32 = ("logpdf",)
    _sampler = GENERALIZED_NEGATIVE_BINOMIAL
    _form = Form.A_TIMES_RATIO

    @staticmethod
    def support_formula(xp: Namespace, mu: Array, alpha: Array) -> tuple[Array, Array]:
        return 0.0, xp.where(mu > 0, math.inf, xp.zeros_like(mu))

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Array:
        """The negative binomial's terms, in forms that stay finite as alpha goes to 0."""
        (start, at_mu, at_k), residual = _line(xp, k, mu, alpha), _residual(xp, k, mu, alpha)
        growth = _success_ratio(xp, k, mu, alpha)
        successes = _success_deviance(xp, k, mu, alpha, is_rough=True)
        far_log = xp.log(mu) - xp.log(k) + growth.far_log
        ratio = Ratio(xp, (mu / at_mu) * (at_k / k), -residual / k, far_log)
        log_growth = log_quotient(xp, at_k, start)
        coefficient = log_binomial_remainder(xp, 1 / xp.abs(alpha), k, log_growth)
        return coefficient - (successes + ratio.rough_deviance(k, residual))

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Partials:
        (start, at_mu, at_k), residual = _line(xp, k, mu, alpha), _residual(xp, k, mu, alpha)

        def in_alpha() -> Array:
            n, growth = 1 / xp.abs(alpha), _success_ratio(xp, k, mu, alpha)
            deviance = _success_deviance(xp, k, mu, alpha, is_rough=False)
            is_quadratic = xp.abs(growth.excess) < float(xp.finfo(k.dtype).eps)
            from_deviance = patched(xp, n * deviance, is_quadratic, residual * residual / 2)
            series = k / at_k * divided_difference(alpha, alpha / at_k)
            # The difference is below 1 / n, which may overflow.
            scaled = n * digamma_remainder(xp, n, k)
            direct = n * xp.where(scaled > 1, 1.0, scaled)
            return from_deviance - xp.where(n < series_start(xp, n), direct, series)

        return {"mu": lambda: patched(xp, residual / mu, k == 0, -start / at_mu), "alpha": in_alpha}

    @staticmethod
    def _hessian_formula(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Hessian:
        k, inverse = xp.floor(k), 1 / (1 + alpha * mu)

        def in_mu() -> Array:
            return (alpha * inverse + log_curvature(xp, k, mu) * (2 - inverse)) * inverse

        def in_alpha() -> Array:
            # At a count of 1 the two slopes cancel, so it is reached from 0.
            start, step = xp.where(k == 1, 0.0, k), xp.where(k == 1, (mu * inverse) ** 2, 0.0)
            remainder = _slope_of_remainder(xp, start, alpha)
            return _slope_of_deviance(xp, start, mu, alpha) - remainder + step

        return {
            ("mu", "mu"): in_mu,
            ("mu", "alpha"): lambda: (mu - k) * inverse * inverse,
            ("alpha", "alpha"): in_alpha,
        }

    @staticmethod
    def _score_fraction_formula(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Fractions:
        return {"mu": lambda: (_residual(xp, k, mu, alpha), mu)}

    @staticmethod
    def _edge_ratio_formula(
        xp: Namespace, mu: Array, alpha: Array, steps: int
    ) -> tuple[Array | float, Array]:
        # In this order no factor overflows, for any alpha.
        return 1.0, (1 / (steps + 1) + alpha * (steps / (steps + 1))) * (mu / (1 + alpha * mu))

    @staticmethod
    def _as_beta(xp: Namespace, k: Array, mu: Array, alpha: Array) -> tuple[Array, Array, Array]:
        # A smaller alpha changes no Poisson tail.
        least = float(xp.finfo(alpha.dtype).smallest_normal) ** 0.45
        return k + 1, 1 / xp.where(alpha > least, alpha, least), mu

    @staticmethod
    def _logit_density_ratio(xp: Namespace, k: Array, mu: Array, alpha: Array) -> Array:
        _, at_mu, at_k = _line(xp, k, mu, alpha)
        return mu * (at_k / at_mu)

    @staticmethod
    def _has_beta_hazard(k: Array, mu: Array, alpha: Array) -> Array:
        """Nearer to the Poisson distribution, derivatives in 1 / alpha cancel."""
        return alpha * (1 + mu + k) > 1e-5

    @classmethod
    def _velocity_formula(cls, xp: Namespace, k: Array, mu: Array, alpha: Array) -> Partials:
        _, at_mu, at_k = _line(xp, k, mu, alpha)
        # The velocity in powers of alpha, from the equation of continuity.
        w = k - mu
        first = (mu * (3 * w + 1) + w * (2 * w + 1)) / 6
        second = (2 * mu * mu * (3 * w + 1) + w * (mu * (8 * w + 5) + 3 * w * (w + 1))) / 12
        by_series = w / 2 + alpha * (alpha * second - first)
        by_beta = beta_velocity(*cls._as_beta(xp, k, mu, alpha), cls._form, True) / alpha
        found = xp.where(cls._has_beta_hazard(k, mu, alpha), by_beta, by_series)
        in_general = cls._logit_density_ratio(xp, k, mu, alpha) * found
        # At k = 0 the cdf is (1 + u)**(-1 / alpha), whose slope starts only with mu**2.
        u = alpha * mu
        at_zero = mu * mu * (0.5 - 1 / (1 + u) - u * log1p_cubic_part(u))
        in_alpha = xp.where((k == 0) & (u < 0.4), at_zero, in_general)
        return {"mu": lambda: at_k / at_mu, "alpha": lambda: in_alpha}

    @staticmethod
    def mean_formula(xp: Namespace, mu: Array, alpha: Array) -> Array:
        return mu

    @staticmethod
    def mode_formula(xp: Namespace, mu: Array, alpha: Array) -> Array:
        return last_count_below(xp, mu * (1 - alpha))

    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def _dispersion(xp: Namespace, mu: Array, alpha: Array) -> Array:
        return 1 + alpha * mu
