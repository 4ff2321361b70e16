"""The chi-square distribution: twice a gamma draw."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, lift, patched
from ...special._noncentral import half_df, halving_loss
from .._base.hooks import Fractions, Hessian, velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, shape_formulas
from .gamma import Gamma, GammaParts, gamma_parts, join


def central_halves(draws: Draws, sub_draw: int, df: Array) -> GammaParts:
    return gamma_parts(draws, sub_draw, half_df(draws.xp, df))


def _chisquare(draws: Draws, df: Array) -> Array:
    return 2 * join(draws, *central_halves(draws, 0, df))


CHISQUARE = Sampler(
    "chisquare", {"df": POSITIVE}, _chisquare, velocities=velocities_of(lambda: ChiSquare)
)


@public
def chisquare(key: Key, df: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the chi-square distribution with ``df`` degrees of freedom.

    The density is ``x**(df / 2 - 1) exp(-x / 2) / (2**(df / 2) Gamma(df / 2))`` for x > 0. In
    torch and JAX a draw has a gradient in ``df``, at a fixed probability.

    Args:
        df: Positive and finite, but not necessarily whole.

    Example:
        >>> ar.chisquare(ar.key(1), 5, 3).round(3)
        array([2.821, 1.922, 5.913])
    """
    return draw(CHISQUARE, key, size, options, df)


def _as_gamma(xp: Namespace, df: Array) -> tuple[Array, Array]:
    """The shape and the scale of the same distribution."""
    return half_df(xp, df), lift(2.0)


def _in_df(of_gamma: Partials) -> Partials:
    return {"df": lambda: of_gamma["shape"]() / 2}


def _undo_rounding(xp: Namespace, logarithm: Array, df: Array) -> Array:
    """Where halving rounds df, the density and the upper tail are proportional to df."""
    loss = halving_loss(xp, df)
    return logarithm + patched(xp, 0.0, loss != 1, xp.log(loss))


def chisquare_shape_moments(xp: Namespace, df: Array, nonc: Array) -> ShapeMoments:
    """With a noncentrality, the cumulant r is ``2**(r - 1) (r - 1)! (df + r nonc)``."""
    size = df / 4 + nonc / 2
    share = nonc / 4 / size
    return math.sqrt(2) * (1 + share) / xp.sqrt(size), 3 * (1 + 2 * share) / size


class ChiSquare(PositiveContinuous):
    """The distribution of a sum of ``df`` squared normals, which is ``Gamma(df / 2, 2)``.

    The density is ``x**(df / 2 - 1) exp(-x / 2) / (2**(df / 2) Gamma(df / 2))`` for x >= 0.

    Args:
        df: Positive and finite, but not necessarily whole.

    Example:
        >>> ar.stats.ChiSquare([1, 2, 10]).isf(0.05).round(3)
        array([ 3.841,  5.991, 18.307])
    """

    _name = "chisquare"
    domains = {"df": POSITIVE}
    _compiled = _float32 = ("logpdf",)
    _sampler = CHISQUARE

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, df: Array) -> Array:
        return _undo_rounding(xp, Gamma.logpdf_formula(xp, x, *_as_gamma(xp, df)), df)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, df: Array) -> Partials:
        scores = Gamma._score_formula(xp, x, *_as_gamma(xp, df))
        return {"x": scores["x"], **_in_df(scores)}

    @staticmethod
    def _hessian_formula(xp: Namespace, x: Array, df: Array) -> Hessian:
        hessian = Gamma._hessian_formula(xp, x, *_as_gamma(xp, df))
        return {
            ("x", "x"): hessian["x", "x"],
            ("x", "df"): lambda: hessian["x", "shape"]() / 2,
            ("df", "df"): lambda: hessian["shape", "shape"]() / 4,
        }

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, df: Array) -> Partials:
        return Gamma._edge_gradient_formula(xp, x, *_as_gamma(xp, df))

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, df: Array) -> Fractions:
        in_x = Gamma._score_fraction_formula(xp, x, *_as_gamma(xp, df))["x"]
        return {"x": in_x, "df": lambda: (xp.ones_like(df), xp.where(x == 0, 0.0, df))}

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, df: Array, upper: bool, log: bool) -> Array:
        found = Gamma._tail_formula(xp, x, *_as_gamma(xp, df), upper, log)
        return _undo_rounding(xp, found, df) if upper and log else found

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, df: Array, upper: bool) -> Array:
        return Gamma._hazard_formula(xp, x, *_as_gamma(xp, df), upper)

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, df: Array) -> Partials:
        return _in_df(Gamma._velocity_formula(xp, x, *_as_gamma(xp, df)))

    @staticmethod
    def _log_tail_gradient_formula(xp: Namespace, x: Array, df: Array, upper: bool) -> Partials:
        return _in_df(Gamma._log_tail_gradient_formula(xp, x, *_as_gamma(xp, df), upper))

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, df: Array, upper: bool) -> Array:
        return Gamma._quantile_formula(xp, q, *_as_gamma(xp, df), upper)

    @staticmethod
    def mean_formula(xp: Namespace, df: Array) -> Array:
        return df

    @staticmethod
    def var_formula(xp: Namespace, df: Array) -> Array:
        return 2 * df

    @staticmethod
    def std_formula(xp: Namespace, df: Array) -> Array:
        return math.sqrt(2) * xp.sqrt(df)

    @staticmethod
    def mode_formula(xp: Namespace, df: Array) -> Array:
        return xp.where(df > 2, df - 2, 0.0)

    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, df: chisquare_shape_moments(xp, df, 0.0)
    )

    @staticmethod
    def entropy_formula(xp: Namespace, df: Array) -> Array:
        return Gamma.entropy_formula(xp, *_as_gamma(xp, df))

    @staticmethod
    def kl_formula(xp: Namespace, df: Array, other_df: Array) -> Array:
        return Gamma._mixed_kl_formula(xp, Gamma, *_as_gamma(xp, df), *_as_gamma(xp, other_df))
