"""The noncentral F distribution."""

import math
from collections.abc import Callable
from itertools import accumulate
from operator import mul
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import NON_NEGATIVE
from ..._formulas import Partials, iterate, patched
from ...special._beta import beta_hazard, beta_quantile
from ...special._incomplete_beta.point import Form
from ...special._logarithms import log1mexp
from ...special._noncentral import mixed_hazard
from ...special._noncentral_f import Component, Mixture
from .._base.hooks import velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import shape_formulas
from .f import F, beta_shapes, f_shape_moments, variance_ratio
from .gamma import GAMMA_SUB_DRAWS
from .noncentral_chisquare import noncentral_halves


def _noncentral_f(draws: Draws, dfnum: Array, dfden: Array, nonc: Array) -> Array:
    return variance_ratio(
        draws, GAMMA_SUB_DRAWS + 2, noncentral_halves(draws, dfnum, nonc), dfnum, dfden
    )


NONCENTRAL_F = Sampler(
    "noncentral_f",
    {**F.domains, "nonc": NON_NEGATIVE},
    _noncentral_f,
    velocities=velocities_of(lambda: NoncentralF),
)


@public
def noncentral_f(
    key: Key, dfnum: Array, dfden: Array, nonc: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the noncentral F distribution, on x > 0.

    It is ``(noncentral_chisquare(dfnum, nonc) / dfnum) / (chisquare(dfden) / dfden)``.

    Args:
        dfnum: The numerator's degrees of freedom, positive and finite.
        dfden: The denominator's, positive and finite.
        nonc: The numerator's noncentrality, finite and 0 or more.

    Returns:
        Floats. In torch and JAX they have a gradient in each parameter, at a fixed probability.

    Example:
        >>> ar.noncentral_f(ar.key(1), 4.0, 12.0, 6.0, 100_000).mean().round(1).item()
        3.0
    """
    return draw(NONCENTRAL_F, key, size, options, dfnum, dfden, nonc)


def _halves(xp: Namespace, dfnum: Array, dfden: Array, nonc: Array) -> tuple[Array, Array, Array]:
    """The beta distribution's shapes a and b, and the Poisson mean mu."""
    return *beta_shapes(xp, dfnum, dfden), nonc / 2


def _kummer(xp: Namespace, a: Array, b: Array, z: Array, is_wanted: Array) -> Array:
    """``M(a + b, a, z)`` (DLMF 13.2.2), by four terms a step."""

    def step(i: Array, term: Array, total: Array) -> tuple[Array, ...]:
        quotients = ((a + b + j) / ((a + j) * (j + 1)) for j in (4 * i + k for k in range(4)))
        first, second, third, fourth = accumulate(quotients, mul)
        block = xp.fma(xp.fma(xp.fma(fourth, z, third), z, second), z, first)
        term, total = term * (z**4 * fourth), xp.fma(term * z, block, total)
        return term > total * float(xp.finfo(z.dtype).eps), term, total

    return iterate(xp, 100, step, is_wanted, 1.0, 1.0)[1]


def _approximate_quantile(
    xp: Namespace, q: Array, a: Array, b: Array, mu: Array, upper: bool
) -> Array:
    """The numerator is taken as a gamma variable of its mean and variance (Patnaik 1949)."""
    ratio = beta_quantile((a + mu) / (1 + mu / (a + mu)), b, q, Form.RATIO, upper)
    return xp.where(mu / a < math.inf, (1 + mu / a) * ratio, (a + mu) * (ratio / a))


class NoncentralF(PositiveContinuous):
    """The F distribution with a noncentral chi-square in its numerator, on x >= 0.

    It is the mixture of ``(1 + 2 j / dfnum) F(dfnum + 2 j, dfden)`` over j from
    ``Poisson(nonc / 2)``. Results are exact for an x that is within a few roundings of the given
    one, which costs digits only if both ``dfnum + nonc`` and ``dfden`` exceed 1e6.

    Args:
        dfnum: The numerator's degrees of freedom, positive and finite.
        dfden: The denominator's, positive and finite.
        nonc: The numerator's noncentrality, finite and 0 or more.

    Example:
        >>> critical = ar.stats.F(3.0, 40.0).isf(0.05)
        >>> ar.stats.NoncentralF(3.0, 40.0, 12.0).sf(critical).round(3).item()  # a test's power
        0.799
    """

    _name = "noncentral_f"
    domains = {**F.domains, "nonc": NON_NEGATIVE}
    _sampler = NONCENTRAL_F

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array, nonc: Array) -> Array:
        """Where its series is short, Kummer's function turns the central density into this one."""
        a, b, mu = _halves(xp, dfnum, dfden, nonc)
        z, most = mu / (1 + b / a / xp.abs(x)), 160 if xp.dtype == "float64" else 16
        is_in_range = a + b < xp.minimum(a, 1.0) * float(xp.finfo(x.dtype).max) ** 0.1
        # The terms still grow at j if (a + b + j) z exceeds j (a + j).
        is_short = ((a + b + most) * z < most * (a + most)) & is_in_range
        central = F.logpdf_formula(xp, x, dfnum, dfden) - mu
        found = central + xp.log(_kummer(xp, a, b, z, is_short))
        mixed = xp.where(x == 0, central, Mixture(xp, x, a, b, mu).log_density())
        return patched(xp, found, ~is_short, mixed)

    @staticmethod
    def _score_formula(
        xp: Namespace, x: Array, dfnum: Array, dfden: Array, nonc: Array
    ) -> Partials:
        a, b, mu = _halves(xp, dfnum, dfden, nonc)
        in_x, in_a, in_b, in_mu = Mixture(xp, x, a, b, mu).scores()
        central = F._score_formula(xp, x, dfnum, dfden)
        return {
            "x": lambda: patched(xp, in_x, x == 0, central["x"]() + mu * (1 + a / b)),
            "dfnum": lambda: patched(xp, in_a / 2, x == 0, central["dfnum"]()),
            "dfden": lambda: patched(xp, in_b / 2, x == 0, central["dfden"]()),
            "nonc": lambda: patched(xp, in_mu / 2, x == 0, -0.5),
        }

    @staticmethod
    def _edge_gradient_formula(
        xp: Namespace, x: Array, dfnum: Array, dfden: Array, nonc: Array
    ) -> Partials:
        slope = F._edge_gradient_formula(xp, x, dfnum, dfden)["x"]()
        return {"x": lambda: xp.where(slope < math.inf, slope * xp.exp(-nonc / 2), slope)}

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, dfnum: Array, dfden: Array, nonc: Array, upper: bool, log: bool
    ) -> Array:
        halves = _halves(xp, dfnum, dfden, nonc)
        is_upper = x > _approximate_quantile(xp, xp.full_like(nonc, 0.5), *halves, False)
        own = Mixture(xp, x, *halves).log_tail(is_upper)
        own, is_own = xp.where(own > 0, 0.0, own), is_upper if upper else ~is_upper
        if log:
            return xp.where(is_own, own, log1mexp(xp, own))
        return xp.where(is_own, xp.exp(own), -xp.expm1(own))

    @classmethod
    def _hazard_formula(cls, xp: Namespace, x: Array, *parameters: Array, upper: bool) -> Array:
        log_tail = cls._formula("logsf" if upper else "logcdf")(x, *parameters)
        ratio = Mixture(xp, x, *_halves(xp, *parameters)).mean(
            lambda f: x / beta_hazard(f.a, f.b, f.ratio, Form.RATIO, upper)
        )
        return mixed_hazard(xp, cls._formula("logpdf")(x, *parameters), log_tail, ratio)

    @staticmethod
    def _velocity_formula(
        xp: Namespace, x: Array, dfnum: Array, dfden: Array, nonc: Array
    ) -> Partials:
        """A mixture's velocity is the mean of its terms' velocities, here those of log x."""
        mixture = Mixture(xp, x, *_halves(xp, dfnum, dfden, nonc))

        def velocity(of: Callable[[Component], Array]) -> Array:
            return patched(xp, x * (mixture.mean(of) / 2), x == 0, 0.0)

        return {
            "dfnum": lambda: velocity(lambda f: (f.velocity(False) - f.j / mixture.a) / f.a),
            "dfden": lambda: velocity(lambda f: f.velocity(True) / f.b),
            "nonc": lambda: velocity(lambda f: 1 / f.a),
        }

    @classmethod
    def _quantile_formula(
        cls, xp: Namespace, q: Array, dfnum: Array, dfden: Array, nonc: Array, upper: bool
    ) -> Array:
        """Newton's method in the logarithms of x and of the lesser tail, within a bracket."""
        floats, (a, b, mu) = xp.finfo(q.dtype), _halves(xp, dfnum, dfden, nonc)
        least, largest, epsilon = map(float, (floats.smallest_normal, floats.max, floats.eps))
        is_upper, log_q = q <= 0.5 if upper else q > 0.5, xp.log(xp.minimum(q, 1 - q))

        def step(_: Array, x: Array, low: Array, high: Array) -> tuple[Array, ...]:
            x = xp.clip(x, least, largest)
            log_tail = Mixture(xp, x, a, b, mu).log_tail(is_upper)
            miss = xp.where(is_upper, log_tail - log_q, log_q - log_tail)
            low, high = xp.where(miss > 0, x, low), xp.where(miss > 0, high, x)
            log_density = cls._formula("logpdf")(x, dfnum, dfden, nonc)
            length = miss * xp.exp(log_tail - log_density - xp.log(x))
            newton = x * xp.exp(length)
            is_close = (xp.abs(miss) < epsilon**0.6) & (xp.abs(length) < epsilon**0.6)
            # Far out, the two logarithms cancel, and the step's length may be lost.
            is_stuck = (newton == x) & (log_tail * epsilon > -1e-3)
            is_done = is_close | is_stuck | (low == largest) | (high == least)
            held = xp.clip(newton, least, largest)
            middle = xp.sqrt(xp.clip(low, least, largest)) * xp.sqrt(xp.clip(high, least, largest))
            x = xp.where(is_done, newton, xp.where((low < held) & (held < high), held, middle))
            return ~is_done & (low < high * (1 - 4 * epsilon)), x, low, high

        is_wanted = (q > 0) & (q < 1) & cls._valid_formula(xp, dfnum, dfden, nonc)
        # A numerator of so large a mean is normal, and the approximation is exact to rounding.
        is_wanted = is_wanted & (a + mu < 1e4 / epsilon)
        start = _approximate_quantile(xp, q, a, b, mu, upper)
        return iterate(xp, 100, step, is_wanted, start, 0.0, math.inf)[0]

    @staticmethod
    def mean_formula(xp: Namespace, dfnum: Array, dfden: Array, nonc: Array) -> Array:
        return F.mean_formula(xp, dfnum, dfden) * (1 + nonc / dfnum)

    @staticmethod
    def var_formula(xp: Namespace, dfnum: Array, dfden: Array, nonc: Array) -> Array:
        central_mean, growth = F.mean_formula(xp, dfnum, dfden), 1 + nonc / dfnum
        factor = (2 * growth - 1) / dfnum * (1 + 2 / (dfden - 4)) + growth / (dfden - 4) * growth
        return patched(xp, 2 * central_mean * central_mean * factor, dfden <= 4, math.inf)

    skewness_formula, kurtosis_formula = shape_formulas(f_shape_moments)
    _landmarks = 1

    @staticmethod
    def _landmark_formula(
        xp: Namespace, k: Array, dfnum: Array, dfden: Array, nonc: Array
    ) -> Array:
        """The one mode lies below the numerator's mean, or on the pole at 0."""
        beyond = xp.minimum(1.5 * (1 + nonc / dfnum), float(xp.finfo(None).max))
        return xp.where(dfnum < 2, 0.0, beyond)
