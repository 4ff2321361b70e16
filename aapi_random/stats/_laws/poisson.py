"""The Poisson distribution: inversion for a small rate, and else PTRS.

Hörmann, "The transformed rejection method for generating Poisson random variables" (1993).
"""

import math
from collections.abc import Sequence
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import FLOAT32_COUNT_LIMIT, NON_NEGATIVE, Relation
from ..._formulas import Partials, patched
from ..._random import counts
from ...special._gamma import GAMMA_TAIL
from ...special._normal import NORMAL_ISF
from ...special._saddle_point import Ratio, log_factorial_remainder
from ...special._series import deviance, stirling_error
from .._base.hooks import Fractions, Hessian, log_curvature
from .._base.univariate import Discrete
from .._shared.sampling import Draws, Key, Options, Sampler, Size, Word, draw, public
from .._shared.summaries import last_count_below, shape_formulas, unless_certain

POISSON_SUB_DRAWS = 3


def _attempt(draws: Draws, block: Sequence[Word], lam: Array) -> tuple[Array, Array]:
    xp = draws.xp
    whole, b = xp.floor(lam), 0.931 + 2.53 * xp.sqrt(lam)
    offset, height = counts.propose(draws, block, lam - whole + 0.445, 0.02483 * b - 0.059, b)
    # With x = k + 1, P(k) = sqrt(x / 2 pi) / lam * exp(-deviance(x, lam) - stirling_error(x)).
    x = whole + (offset + 1)
    exponent = deviance(xp, x, lam, offset + 1 - (lam - whole)) + stirling_error(xp, x)
    level = height * (1.1239 + 1.1328 / (b - 3.4)) * lam
    accepted = (x > 0) & (xp.log(level * level * (2 * math.pi) / x) <= -2 * exponent)
    return draws.to_count(whole) + draws.to_count(offset), accepted


def poissons(draws: Draws, sub_draw: int, lam: Array) -> Array:
    """Draw Poisson counts, from POISSON_SUB_DRAWS sub-draws."""

    def search(part: Draws, lam: Array) -> Array:
        u = counts.search_uniforms(part, sub_draw)
        return counts.search_from_zero(part, u, part.xp.exp(-lam), lambda k: lam * (1 / k))

    def reject(part: Draws, lam: Array) -> Array:
        return part.reject(sub_draw + 2, _attempt, lam)

    return draws.choose(lam < counts.SEARCH_LIMIT, search, reject, lam)


def marked_poissons(draws: Draws, rate: Array) -> Array:
    """Draw Poisson counts from sub-draw 0, and -1 where a rate is too large for their dtype."""
    xp, most = draws.xp, counts.MEAN.high if draws.is_double else float(FLOAT32_COUNT_LIMIT)
    drawn = poissons(draws, 0, xp.minimum(rate, draws.constant(most)))
    return xp.where(rate <= most, drawn, draws.constant(-1, draws.integer))


def _fits(top: float) -> Relation:
    return Relation(
        counts.fit_message(top),
        {"lam": max},
        lambda xp, lam: counts.stays_below(xp, lam, 0.0, top),
    )


POISSON = Sampler("poisson", {"lam": counts.MEAN}, marked_poissons, values="count", fits=_fits)


@public
def poisson(key: Key, lam: Array = 1.0, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Poisson distribution with mean ``lam``.

    The probability of k = 0, 1, ... is ``lam**k exp(-lam) / k!``.

    Args:
        lam: 0 or more.

    Returns:
        Counts, as integers unless ``dtype`` says otherwise.

    Example:
        >>> ar.poisson(ar.key(1), [0.5, 4, 1000])
        array([  1,   4, 972])
    """
    return draw(POISSON, key, size, options, lam)


def _ratio(xp: Namespace, k: Array, lam: Array) -> Ratio:
    return Ratio(xp, lam / k, (lam - k) / k, xp.log(lam) - xp.log(k))


class Poisson(Discrete):
    """The probability ``lam**k exp(-lam) / k!`` of k = 0, 1, ...

    Args:
        lam: The mean, finite and 0 or more.

    Example:
        >>> arrivals = ar.stats.Poisson(6)
        >>> arrivals.cdf([2, 6]).round(4)
        array([0.062 , 0.6063])
        >>> arrivals.isf([0.05, 1e-40])
        array([10., 62.])
    """

    _name = "poisson"
    domains = {"lam": NON_NEGATIVE}
    _has_request = True
    _compiled = ("logpdf", "logpdf_vjp")
    _float32 = ("logpdf",)
    _sampler = POISSON

    def __init__(self, lam: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(lam, validate=validate)

    @staticmethod
    def support_formula(xp: Namespace, lam: Array) -> tuple[Array, Array]:
        return 0.0, xp.where(lam == 0, xp.zeros_like(lam), math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, lam: Array) -> Array:
        return -_ratio(xp, k, lam).rough_deviance(k, k - lam) - log_factorial_remainder(xp, k)

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, lam: Array) -> Partials:
        return {"lam": lambda: patched(xp, (k - lam) / lam, k == 0, -1.0)}

    @staticmethod
    def _hessian_formula(xp: Namespace, k: Array, lam: Array) -> Hessian:
        return {("lam", "lam"): lambda: log_curvature(xp, xp.floor(k), lam)}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, k: Array, lam: Array) -> Fractions:
        return {"lam": lambda: (k - lam, lam)}

    @staticmethod
    def _edge_ratio_formula(xp: Namespace, lam: Array, steps: int) -> tuple[Array | float, Array]:
        return 1.0, lam / (steps + 1)

    @staticmethod
    def _tail_formula(xp: Namespace, k: Array, lam: Array, upper: bool, log: bool) -> Array:
        """There are at most k events by the time lam if the gamma wait for k + 1 is longer."""
        return GAMMA_TAIL(lam, k + 1, 1.0, 1.0, upper=not upper, log=log)

    @staticmethod
    def _hazard_formula(xp: Namespace, k: Array, lam: Array, upper: bool) -> Array:
        return GAMMA_TAIL(lam, k + 1, 1.0, 1.0, upper=not upper, hazard=True)

    @staticmethod
    def _velocity_formula(xp: Namespace, k: Array, lam: Array) -> Partials:
        return {"lam": lambda: 1.0}

    @staticmethod
    def _quantile_guess_formula(xp: Namespace, q: Array, lam: Array, upper: bool) -> Array:
        """The Cornish-Fisher expansion, with its last term held back. One too few costs no step."""
        z, root = NORMAL_ISF(q) if upper else -NORMAL_ISF(q), xp.sqrt(lam)
        skew = (z * z + 2) * (1 - xp.clip(z / (12 * root), -0.25, 0.5)) / 6
        return (lam - 1) + (root * z + skew)

    @staticmethod
    def mean_formula(xp: Namespace, lam: Array) -> Array:
        return lam

    @staticmethod
    def var_formula(xp: Namespace, lam: Array) -> Array:
        return lam

    @staticmethod
    def mode_formula(xp: Namespace, lam: Array) -> Array:
        return last_count_below(xp, lam)

    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, lam: unless_certain(xp, lam, 1 / xp.sqrt(lam), 1 / lam)
    )

    @staticmethod
    def kl_formula(xp: Namespace, lam: Array, other_lam: Array) -> Array:
        return _ratio(xp, lam, other_lam).deviance(lam, lam - other_lam)

    @staticmethod
    def _kl_gradient_formula(
        xp: Namespace, _: type, lam: Array, other_lam: Array
    ) -> tuple[Array, Array]:
        in_own = -_ratio(xp, lam, other_lam).log(lam if xp.has_spare_digits else None)
        return in_own, patched(xp, (other_lam - lam) / other_lam, lam == 0, 1.0)
