"""The gamma distribution. kernels/samplers/gamma.h derives the form of the test used here.

Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

from ..._arrays import Array, Namespace
from ..._engine.options import PartOptions, with_positional
from ..._engine.rules import NON_NEGATIVE, POSITIVE, SCALE
from ..._formulas import Partials, lift, patched, product_less
from ...special._gamma import GAMMA_LOG_TAIL_SLOPE, GAMMA_QUANTILE, GAMMA_TAIL, GAMMA_VELOCITY
from ...special._polygamma import DIGAMMA, LOG_MINUS_DIGAMMA, shape_divergence, trigamma
from ...special._saddle_point import (
    Ratio,
    centre,
    digamma_at_centre,
    is_regular,
    log_gamma_density_at_centre,
    normalised,
    rough_or_exact,
)
from ...special._series import LOG_ROOT_TWO_PI, log_minus_excess
from ...special._stirling import STIRLING_ERROR
from .._base.hooks import Fractions, Hessian, log_curvature, power_derivative_at_zero, velocities_of
from .._base.traced_law import TracedLaw
from .._base.univariate import PositiveContinuous
from .._shared.location_scale import SCALE_SLOPE
from .._shared.rates import scale_of_rate, scale_or_rate
from .._shared.sampling import Draws, Key, Options, Sampler, Size, Word, draw, public
from .._shared.summaries import shape_formulas
from .normal import standard_normals

GAMMA_SUB_DRAWS = 4


def _try(draws: Draws, normal: Array, test: Array, d: Array) -> tuple[Array, Array]:
    xp = draws.xp
    u = draws.open_unit((xp.zeros_like(test), test) if draws.is_double else (test,))
    y = normal / (3 * xp.sqrt(d))
    t = 1 + y
    remainder = log_minus_excess(xp, t, y) + y * y * (0.5 - y / 3)
    accepted = (y > -1) & (xp.log(u) < 3 * remainder * d)
    return xp.where(y > -0.25, d + d * y * (3 + y * (3 + y)), d * t * t * t), accepted


def _attempt(draws: Draws, block: Sequence[Word], d: Array) -> tuple[Array, Array]:
    xp = draws.xp
    if draws.is_double:
        # The radius takes 52 of the block's bits, the angle 44 and the test 32.
        radius_word, (test, angle_high) = block
        angle_word: Word = (radius_word[0] << 20, angle_high)
    else:
        radius_word, angle_word, (test,), _ = block
    radius = xp.sqrt(-2 * xp.log(draws.open_unit(radius_word)))
    return _try(draws, radius * xp.sin(math.pi * (draws.open_unit(angle_word) - 0.5)), test, d)


def _marsaglia_tsang(draws: Draws, sub_draw: int, d: Array) -> Array:
    """Gamma(d + 1/3). The first try takes packed words, and only retries take whole blocks."""
    (test,) = draws.words(sub_draw + 1, wide=False)
    value, accepted = _try(draws, standard_normals(draws, sub_draw), test, d)
    return draws.amend(value, ~accepted, lambda part, d: part.reject(sub_draw + 2, _attempt, d), d)


def _boost_unit(draws: Draws) -> float:
    return 2.0**64 if draws.is_double else 2.0**32


class GammaParts(NamedTuple):
    """A gamma draw is ``join(base, boost)``. Ratios use the parts, which never underflow."""

    base: Array
    boost: Array


def gamma_parts(draws: Draws, sub_draw: int, shape: Array) -> GammaParts:
    """A shape below 1 is drawn as shape + 1, with the logarithm of U**(1 / shape) as its boost."""
    xp = draws.xp

    def boosted(part: Draws, shape: Array) -> Array:
        return -part.exponentials(sub_draw + 3) / (xp.abs(shape) * _boost_unit(draws))

    return GammaParts(
        _marsaglia_tsang(draws, sub_draw, xp.where(shape < 1, shape + 1, shape) - 1 / 3),
        draws.amend(draws.constant(0.0), shape < 1, boosted, shape),
    )


def join(draws: Draws, base: Array, boost: Array) -> Array:
    """The draw that two parts stand for."""
    return base * draws.xp.exp(boost * _boost_unit(draws))


def join_logs(draws: Draws, log_base: Array, boost: Array) -> Array:
    """``join``, for a base or a boost that leaves the range of floats while the draw does not."""
    # Held finite, so that it can meet the logarithm of 0 or of infinity.
    power = draws.xp.clip(boost * _boost_unit(draws), -8192.0, 8192.0)
    return draws.xp.exp(log_base + power)


def is_regular_boost(draws: Draws, boost: Array) -> Array:
    """Whether the factor that a boost stands for lies well within the range of normal floats."""
    return draws.xp.abs(boost) <= 0.9 * math.log(draws.largest) / _boost_unit(draws)


def gammas(draws: Draws, sub_draw: int, shape: Array, scale: Array) -> Array:
    """Draw gamma variables, from GAMMA_SUB_DRAWS sub-draws."""
    xp, (base, boost) = draws.xp, gamma_parts(draws, sub_draw, shape)

    def from_logs(part: Draws, base: Array, boost: Array, scale: Array) -> Array:
        return join_logs(part, xp.log(base) + xp.log(scale), boost)

    underflows = ~is_regular_boost(draws, boost) & (shape > 0) & (scale > 2)
    return draws.amend(join(draws, base, boost) * scale, underflows, from_logs, base, boost, scale)


GAMMA = Sampler(
    "gamma",
    {"shape": NON_NEGATIVE, "scale": SCALE},
    lambda draws, shape, scale: gammas(draws, 0, shape, scale),
    slopes=SCALE_SLOPE,
    velocities=velocities_of(lambda: Gamma),
)


@public
def standard_gamma(
    key: Key,
    shape: Array,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the gamma distribution with scale 1.

    The density is ``x**(shape - 1) exp(-x) / Gamma(shape)`` for x > 0. In torch and JAX a draw has
    a gradient in ``shape``, at a fixed probability.

    Args:
        shape: Finite, and 0 or more. A shape of 0 gives 0.

    Example:
        >>> ar.standard_gamma(ar.key(1), 2.5, 3).round(3)
        array([1.411, 0.961, 2.956])
    """
    return draw(GAMMA, key, size, with_positional(options, dtype, out), shape, 1.0)


@public
def gamma(
    key: Key, shape: Array, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the gamma distribution with mean ``shape * scale``.

    The density is ``x**(shape - 1) exp(-x / scale) / (Gamma(shape) scale**shape)`` for x > 0. The
    draws of a tiny shape may underflow to 0. In torch and JAX a draw has a gradient in each
    parameter, at a fixed probability. That in the shape is 0 for a draw of 0.

    Args:
        shape: Finite, and 0 or more. A shape of 0 gives 0.
        scale: 0 or more.

    Example:
        >>> ar.gamma(ar.key(1), [0.5, 2.5, 100], 2.0).round(3)
        array([  0.304,   1.922, 209.111])
    """
    return draw(GAMMA, key, size, options, shape, scale)


class Gamma(PositiveContinuous):
    """The density ``x**(shape - 1) exp(-x / scale) / (Gamma(shape) scale**shape)`` for x >= 0.

    Its tails are the regularised incomplete gamma functions of ``x / scale``.

    Args:
        shape: Positive.
        scale: Positive, and 1 by default.
        rate: ``1 / scale``, in its place. The gradient is in the one that is given.

    Raises:
        ValueError: A parameter is not positive and finite.
        TypeError: Both ``scale`` and ``rate`` are given.

    Example:
        >>> waiting = ar.stats.Gamma(2.5, rate=0.5)
        >>> waiting.ppf([0.05, 0.95]).round(4)
        array([ 1.1455, 11.0705])
        >>> waiting.logsf([10_000]).round(3)
        array([-4987.509])
    """

    _name = "gamma"
    domains = {"shape": POSITIVE, "scale": POSITIVE}
    _compiled = ("logpdf", "logpdf_vjp")
    _float32 = ("logpdf",)
    _has_request = True

    def __init__(
        self, shape: Array, scale: Array = None, *, rate: Array = None, validate: bool = True
    ) -> None:
        if rate is not None:
            self._law = _GammaByRate
        super().__init__(shape, scale_or_rate(scale, rate), validate=validate)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        shape, given = self._parameters
        scale = scale_of_rate(given) if self._law is _GammaByRate else given
        return gamma(rng, shape, scale, size, **options)

    # The formulas are written in y = x / scale. Their ``given`` is the scale or the rate, and the
    # next six methods are all that tells the two apart.

    @staticmethod
    def _scale_and_rate(xp: Namespace, scale: Array) -> tuple[Array, Array]:
        """The scale and the rate, of which the one that is not given is 1."""
        return scale, lift(1.0)

    @staticmethod
    def _over_scale(value: Array, scale: Array) -> Array:
        return value / scale

    @staticmethod
    def _log_rate(xp: Namespace, scale: Array) -> Array:
        return -xp.log(scale)

    @staticmethod
    def _deviation(xp: Namespace, x: Array, scale: Array, point: Array) -> Array:
        """``y - point``, without the rounding of y."""
        # A product that is split exactly must keep clear of both ends of the range.
        unit = xp.where(scale > 2.0**64, 2.0**-64, xp.ones_like(scale))
        unit = xp.where(scale < 2.0**-64, 2.0**64, unit)
        exact = -product_less(xp, point, scale * unit, x * unit) / (scale * unit)
        return xp.where(xp.isfinite(exact), exact, x / scale - point)

    @classmethod
    def _scale_score(cls, xp: Namespace, x: Array, shape: Array, scale: Array) -> Array:
        rough = xp.fma(-shape, scale, x) * (1 / scale) * (1 / scale)
        return rough_or_exact(xp, shape, rough, cls._deviation(xp, x, scale, shape) / scale)

    @staticmethod
    def _scale_hessian(xp: Namespace, x: Array, shape: Array, scale: Array) -> Hessian:
        return {
            ("x", "scale"): lambda: 1 / scale / scale,
            ("shape", "scale"): lambda: -1 / scale,
            ("scale", "scale"): lambda: (shape - 2 * (x / scale)) / scale / scale,
        }

    @classmethod
    def _ratio(cls, xp: Namespace, x: Array, shape: Array, given: Array) -> Ratio:
        """The ratio of y to ``centre(shape)``."""
        point, y = centre(xp, shape), cls._over_scale(x, given)
        factor, deviation = cls._over_scale(1 / point, given), cls._deviation(xp, x, given, point)
        far_log = xp.log(x) + cls._log_rate(xp, given) - xp.log(point)
        # Beside a large point, y may overflow while the ratio does not.
        excess = xp.where(xp.isfinite(deviation), deviation / point, xp.expm1(far_log))
        far = xp.where(xp.isfinite(y), y / point, 1 + excess)
        return Ratio(xp, patched(xp, x * factor, ~is_regular(xp, factor), far), excess, far_log)

    @classmethod
    def _times_scale(cls, xp: Namespace, value: Array, given: Array) -> Array:
        scale, rate = cls._scale_and_rate(xp, given)
        return value * scale / rate

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, shape: Array, given: Array) -> Array:
        deviation = cls._deviation(xp, x, given, centre(xp, shape))
        log_normaliser = log_gamma_density_at_centre(xp, shape) + cls._log_rate(xp, given)
        log_kernel = cls._ratio(xp, x, shape, given).log_kernel(shape, deviation)
        return normalised(xp, log_kernel, log_normaliser)

    @classmethod
    def _score_formula(cls, xp: Namespace, x: Array, shape: Array, given: Array) -> Partials:
        def in_x() -> Array:
            rate = cls._over_scale(1.0, given)
            at_zero = xp.where(shape == 1, -rate, (shape - 1) * math.inf)
            rough, deviation = (shape - 1) / x - rate, cls._deviation(xp, x, given, shape)
            # Both terms of the rough form may overflow, and their difference not.
            small = xp.where(
                xp.isfinite(rough), rough, -cls._deviation(xp, x, given, shape - 1) / x
            )
            exact = xp.where((shape < 2) | (deviation > shape), small, -(deviation + 1) / x)
            return rough_or_exact(xp, shape, rough, xp.where(x == 0, at_zero, exact))

        def in_shape() -> Array:
            constant = 1 / shape - digamma_at_centre(xp, shape)
            found = cls._ratio(xp, x, shape, given).log(shape) + constant
            return patched(xp, found, x == 0, -math.inf)

        in_given = partial(cls._scale_score, xp, x, shape, given)
        return dict(zip(("x", *cls.domains), (in_x, in_shape, in_given), strict=True))

    @classmethod
    def _hessian_formula(cls, xp: Namespace, x: Array, shape: Array, given: Array) -> Hessian:
        return {
            ("x", "x"): lambda: log_curvature(xp, shape - 1, x),
            ("x", "shape"): lambda: 1 / xp.abs(x),
            ("shape", "shape"): lambda: -trigamma(xp, shape),
            **cls._scale_hessian(xp, x, shape, given),
        }

    @classmethod
    def _edge_gradient_formula(
        cls, xp: Namespace, x: Array, shape: Array, given: Array
    ) -> Partials:
        rate = cls._over_scale(1.0, given)
        return {"x": lambda: power_derivative_at_zero(xp, x == 0, shape - 1, rate * rate)}

    @classmethod
    def _score_fraction_formula(
        cls, xp: Namespace, x: Array, shape: Array, given: Array
    ) -> Fractions:
        return {
            "x": lambda: (cls._deviation(xp, x, given, shape - 1), xp.abs(x)),
            "shape": lambda: (xp.ones_like(shape), xp.where(x == 0, 0.0, shape)),
            list(cls.domains)[1]: lambda: (cls._deviation(xp, x, given, shape), given),
        }

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, x: Array, shape: Array, given: Array, upper: bool, log: bool
    ) -> Array:
        return GAMMA_TAIL(x, shape, *cls._scale_and_rate(xp, given), upper=upper, log=log)

    @classmethod
    def _hazard_formula(
        cls, xp: Namespace, x: Array, shape: Array, given: Array, upper: bool
    ) -> Array:
        return GAMMA_TAIL(x, shape, *cls._scale_and_rate(xp, given), upper=upper, hazard=True)

    @classmethod
    def _velocity_formula(cls, xp: Namespace, x: Array, shape: Array, given: Array) -> Partials:
        in_shape = partial(GAMMA_VELOCITY, x, shape, *cls._scale_and_rate(xp, given))
        return {"shape": in_shape, "scale": lambda: x / given, "rate": lambda: -x / given}

    @classmethod
    def _log_tail_gradient_formula(
        cls, xp: Namespace, x: Array, shape: Array, given: Array, upper: bool
    ) -> Partials:
        """Where the hazard or the velocity in x leaves the floats, y itself is the point."""
        units, y = cls._scale_and_rate(xp, given), cls._over_scale(x, given)
        epsilon, log_y = float(xp.finfo(x.dtype).eps), xp.log(x) + cls._log_rate(xp, given)
        # Below this shape the upper tail is proportional to it.
        a = xp.maximum(shape, epsilon**2)
        # Far from the mean, the smaller side is its series' first term.
        is_low = log_y - xp.log1p(a) < math.log(epsilon)
        is_far = is_low | (log_y - xp.log1p(a) > -math.log(epsilon))
        tails = [GAMMA_TAIL(x, a, *units, upper=own, log=True) for own in (upper, not upper)]
        weight = xp.where(is_low == upper, -xp.exp(tails[1] - tails[0]), 1.0)

        def in_shape() -> Array:
            far = weight * (log_y - DIGAMMA(xp.where(is_low, a + 1, a)))
            rare = xp.where(is_far, far, GAMMA_LOG_TAIL_SLOPE(y, a, 1.0, 1.0, upper=upper))
            rare = xp.where(shape < a, 1 / shape, rare) if upper else rare
            found = GAMMA_LOG_TAIL_SLOPE(x, shape, *units, upper=upper)
            is_usual = is_regular(xp, xp.abs(found)) & is_regular(xp, x) & (shape >= a)
            return patched(xp, found, ~is_usual, rare)

        def in_given() -> Array:
            hazard, sign = cls._hazard_formula(xp, x, shape, given, upper), -1 if upper else 1
            standard = y * GAMMA_TAIL(y, shape, 1.0, 1.0, upper=upper, hazard=True)
            rare = xp.where(is_low, -weight * a if upper else shape, standard) / given
            is_usual = is_regular(xp, hazard) & is_regular(xp, x / given)
            rare = xp.where(y < math.inf, rare, hazard * x / given)
            found = patched(xp, hazard * (x / given), ~is_usual, rare)
            return found * (-sign if "scale" in cls.domains else sign)

        return {"shape": in_shape, list(cls.domains)[1]: in_given}

    @classmethod
    def _quantile_formula(
        cls, xp: Namespace, q: Array, shape: Array, given: Array, upper: bool
    ) -> Array:
        return GAMMA_QUANTILE(q, shape, *cls._scale_and_rate(xp, given), upper=upper)

    @classmethod
    def mean_formula(cls, xp: Namespace, shape: Array, given: Array) -> Array:
        return cls._times_scale(xp, shape, given)

    @classmethod
    def var_formula(cls, xp: Namespace, shape: Array, given: Array) -> Array:
        return cls._times_scale(xp, cls.mean_formula(xp, shape, given), given)

    @classmethod
    def std_formula(cls, xp: Namespace, shape: Array, given: Array) -> Array:
        return cls._times_scale(xp, xp.sqrt(shape), given)

    @classmethod
    def mode_formula(cls, xp: Namespace, shape: Array, given: Array) -> Array:
        return cls._times_scale(xp, xp.where(shape > 1, shape - 1, 0.0), given)

    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, shape, _: (2 / xp.sqrt(shape), 6 / shape)
    )

    @classmethod
    def entropy_formula(cls, xp: Namespace, shape: Array, given: Array) -> Array:
        normal = xp.log(shape) / 2 + LOG_ROOT_TWO_PI - cls._log_rate(xp, given)
        return normal + (STIRLING_ERROR(shape) + (shape - 1) * LOG_MINUS_DIGAMMA(shape))

    @classmethod
    def _log_mean_decay_formula(
        cls, xp: Namespace, x: Array, length: Array, shape: Array, given: Array
    ) -> Array:
        return x / length - shape * xp.log1p(cls._times_scale(xp, 1.0, given) / length)

    @staticmethod
    def _log_gap_formula(xp: Namespace, shape: Array, given: Array) -> Array:
        return LOG_MINUS_DIGAMMA(shape)

    @classmethod
    def _cross_entropy_formula(
        cls, xp: Namespace, law: TracedLaw, shape: Array, given: Array
    ) -> Array:
        if not law.states("_log_gap"):
            return None
        mean = law.evaluate("mean")
        found = (shape - 1) * law.call("_log_gap") - cls._formula("logpdf")(mean, shape, given)
        # A narrow law would magnify the mean's rounding.
        is_accurate = (shape < 1e8 + 1e4 * found) & is_regular(xp, mean)
        return xp.where(is_accurate, found, math.nan)

    @classmethod
    def _mixed_kl_formula(
        cls, xp: Namespace, other: type["Gamma"], a: Array, given: Array, b: Array, others: Array
    ) -> Array:
        """The divergence has one term for the shapes and one for the means, neither negative."""
        scale, rate = cls._scale_and_rate(xp, given)
        other_scale, other_rate = other._scale_and_rate(xp, others)
        top, bottom = scale * other_rate, other_scale * rate
        first, second = a * top, b * bottom
        # The means' difference, with what rounding took from each of these four products.
        lost = product_less(xp, a, top, first) + a * product_less(xp, scale, other_rate, top)
        of_bottom = product_less(xp, other_scale, rate, bottom)
        lost -= product_less(xp, b, bottom, second) + b * of_bottom
        far_log = (xp.log(a) - xp.log(b)) + (other._log_rate(xp, others) - cls._log_rate(xp, given))
        fits = is_regular(xp, top) & is_regular(xp, bottom)
        fits = fits & is_regular(xp, first) & is_regular(xp, second)
        ratio = xp.where(fits, first / second, a / b * (top / bottom))
        ratio = xp.where(is_regular(xp, ratio), ratio, xp.exp(far_log))
        excess = xp.where(fits, ((first - second) + lost) / second, ratio - 1)
        residual = b - xp.exp(far_log + xp.log(b))
        of_means = Ratio(xp, ratio, excess, far_log).deviance(b, residual)
        return shape_divergence(xp, a, b) + patched(xp, of_means, xp.isnan(of_means), math.inf)


class _GammaByRate(Gamma):
    _label = "gamma_by_rate"
    domains = {"shape": POSITIVE, "rate": POSITIVE}
    _has_request = True

    @staticmethod
    def _scale_and_rate(xp: Namespace, rate: Array) -> tuple[Array, Array]:
        return lift(1.0), rate

    @staticmethod
    def _over_scale(value: Array, rate: Array) -> Array:
        return value * rate

    @staticmethod
    def _log_rate(xp: Namespace, rate: Array) -> Array:
        return xp.log(rate)

    @staticmethod
    def _deviation(xp: Namespace, x: Array, rate: Array, point: Array) -> Array:
        return product_less(xp, x, rate, point)

    @classmethod
    def _scale_score(cls, xp: Namespace, x: Array, shape: Array, rate: Array) -> Array:
        deviation = cls._deviation(xp, x, rate, shape)
        exact = xp.where(deviation < math.inf, -deviation / rate, shape / rate - x)
        return rough_or_exact(xp, shape, shape / rate - x, exact)

    @staticmethod
    def _scale_hessian(xp: Namespace, x: Array, shape: Array, rate: Array) -> Hessian:
        return {
            ("x", "rate"): lambda: -xp.ones_like(rate),
            ("shape", "rate"): lambda: 1 / rate,
            ("rate", "rate"): lambda: -shape / rate / rate,
        }
