"""Chi-square distributions, and the ratios made of them: F and Student's t."""

import math
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NON_NEGATIVE, POSITIVE
from ._draw import draw
from ._draws import Draws
from ._gamma import GAMMA_SUB_DRAWS, GammaParts, gamma_parts, join
from ._normal import standard_normals
from ._sampler import Key, Options, Sampler, public


def _half_of(draws: Draws, df: Array) -> Array:
    return draws.xp.where(df / 2 > 0, df / 2, df)


def _central_halves(draws: Draws, sub_draw: int, df: Array) -> GammaParts:
    return gamma_parts(draws, sub_draw, _half_of(draws, df))


def _noncentral_halves(draws: Draws, df: Array, nonc: Array) -> GammaParts:
    """kernels/samplers/noncentral_chisquare.h explains why this needs no Poisson draw."""
    xp = draws.xp
    left = nonc / 2 - draws.exponentials(GAMMA_SUB_DRAWS)
    base, boost = _central_halves(draws, 0, xp.where(left > 0, df + 1, df))
    shifted = standard_normals(draws, GAMMA_SUB_DRAWS + 1) * math.sqrt(0.5) + xp.sqrt(xp.abs(left))
    return GammaParts(
        xp.where(left > 0, join(draws, base, boost) + shifted * shifted, base),
        xp.where(left > 0, draws.constant(0.0), boost),
    )


def _ratio(draws: Draws, sub_draw: int, x: GammaParts, dfnum: Array, dfden: Array) -> Array:
    xp, y = draws.xp, _central_halves(draws, sub_draw, dfden)
    # Held away from 0 and infinity, so that it can meet a boost of either.
    plain = xp.minimum(x.base / y.base * (dfden / dfnum), draws.constant(draws.largest))
    plain = xp.maximum(plain, draws.constant(float(xp.finfo(draws.real).smallest_normal)))
    return join(draws, plain, x.boost - y.boost)


def _chisquare(draws: Draws, df: Array) -> Array:
    return 2 * join(draws, *_central_halves(draws, 0, df))


def _noncentral_chisquare(draws: Draws, df: Array, nonc: Array) -> Array:
    return 2 * join(draws, *_noncentral_halves(draws, df, nonc))


def _f(draws: Draws, dfnum: Array, dfden: Array) -> Array:
    return _ratio(draws, GAMMA_SUB_DRAWS, _central_halves(draws, 0, dfnum), dfnum, dfden)


def _noncentral_f(draws: Draws, dfnum: Array, dfden: Array, nonc: Array) -> Array:
    return _ratio(draws, GAMMA_SUB_DRAWS + 2, _noncentral_halves(draws, dfnum, nonc), dfnum, dfden)


def _standard_t(draws: Draws, df: Array) -> Array:
    base, boost = _central_halves(draws, 1, df)
    spread = draws.xp.sqrt(_half_of(draws, df)) / draws.xp.sqrt(base)
    return join(draws, standard_normals(draws, 0) * spread, -boost / 2)


CHISQUARE = Sampler("chisquare", {"df": POSITIVE}, _chisquare)
NONCENTRAL_CHISQUARE = Sampler(
    "noncentral_chisquare", {"df": POSITIVE, "nonc": NON_NEGATIVE}, _noncentral_chisquare
)
F = Sampler("f", {"dfnum": POSITIVE, "dfden": POSITIVE}, _f)
NONCENTRAL_F = Sampler("noncentral_f", {**F.parameters, "nonc": NON_NEGATIVE}, _noncentral_f)
STANDARD_T = Sampler("standard_t", {"df": POSITIVE}, _standard_t)


@public
def chisquare(key: Key, df: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the chi-square distribution with ``df`` degrees of freedom.

    The density is ``x**(df / 2 - 1) exp(-x / 2) / (2**(df / 2) Gamma(df / 2))`` for x > 0.
    """
    return draw(CHISQUARE, key, size, options, df)


@public
def noncentral_chisquare(
    key: Key, df: Array, nonc: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the noncentral chi-square distribution, on x > 0.

    It is ``chisquare(df + 2 N)`` for N from ``poisson(nonc / 2)``, and has mean ``df + nonc``.
    """
    return draw(NONCENTRAL_CHISQUARE, key, size, options, df, nonc)


@public
def f(key: Key, dfnum: Array, dfden: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the F distribution, on x > 0.

    It is ``(chisquare(dfnum) / dfnum) / (chisquare(dfden) / dfden)``.
    """
    return draw(F, key, size, options, dfnum, dfden)


@public
def noncentral_f(
    key: Key, dfnum: Array, dfden: Array, nonc: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the noncentral F distribution, on x > 0.

    It is ``(noncentral_chisquare(dfnum, nonc) / dfnum) / (chisquare(dfden) / dfden)``.
    """
    return draw(NONCENTRAL_F, key, size, options, dfnum, dfden, nonc)


@public
def standard_t(key: Key, df: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from Student's t distribution with ``df`` degrees of freedom.

    The density is ``(1 + x**2 / df)**(-(df + 1) / 2) / (sqrt(df) B(1 / 2, df / 2))`` on the real
    line.
    """
    return draw(STANDARD_T, key, size, options, df)
