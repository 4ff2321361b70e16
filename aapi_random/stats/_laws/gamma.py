"""The gamma distribution. kernels/samplers/gamma.h derives the form of the test used here.

Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, PartOptions, public, with_positional
from ..._engine.plans import draw
from ..._engine.rules import NON_NEGATIVE, SCALE
from ..._random.draws import Draws, Word
from ..._random.sampler import Sampler
from ...special._gamma import GAMMA_DRAW_VELOCITY
from ...special._series import log_minus_excess
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import SCALE_SLOPE
from .._shared.rates import by_scale_or_rate, scale_of_rate
from .gamma_density import GammaByRateDensity, GammaDensity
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
    """Whether its factor lies well within the range of normal floats."""
    return draws.xp.abs(boost) <= 0.9 * math.log(draws.largest) / _boost_unit(draws)


def gammas(draws: Draws, sub_draw: int, shape: Array, scale: Array) -> Array:
    """Takes GAMMA_SUB_DRAWS sub-draws."""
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
    velocity={"shape": GAMMA_DRAW_VELOCITY.operation},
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
        shape: 0 or more. A shape of 0 gives 0.

    Returns:
        Floats of 0 or more.

    Raises:
        ValueError: ``shape`` is negative, infinite or NaN.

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
        shape: 0 or more. A shape of 0 gives 0.
        scale: 0 or more.

    Returns:
        Floats of 0 or more.

    Raises:
        ValueError: A parameter is negative or NaN, or ``shape`` is infinite.

    Example:
        >>> ar.gamma(ar.key(1), [0.5, 2.5, 100], 2.0).round(3)
        array([  0.304,   1.922, 209.111])
    """
    return draw(GAMMA, key, size, options, shape, scale)


class Gamma(ContinuousDistribution):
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

    _densities = (GammaDensity, GammaByRateDensity)

    def __init__(
        self, shape: Array, scale: Array = None, *, rate: Array = None, validate: bool = True
    ) -> None:
        density, given = by_scale_or_rate(scale, rate, *self._densities)
        super().__init__(density, validate, shape, given)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        shape, given = self._parameters
        scale = given if self._density is GammaDensity else scale_of_rate(given)
        return gamma(rng, shape, scale, size, **options)
