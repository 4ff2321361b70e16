"""The von Mises distribution, by the rejection that kernels/samplers/vonmises.h explains."""

import math
from collections.abc import Sequence
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._random.draws import Draws, Word
from ..._random.sampler import Sampler
from .._base.univariate import ContinuousDistribution
from .vonmises_density import VonMisesDensity, draw_velocities


def _attempt(draws: Draws, block: Sequence[Word], kappa: Array) -> tuple[Array, Array]:
    xp = draws.xp
    touch = xp.minimum(1 / xp.sqrt(xp.abs(kappa)), draws.constant(0.8))
    slope = xp.maximum(kappa * xp.sin(touch), draws.constant(draws.epsilon / 16))

    def gap(angle: Array) -> Array:
        sine = xp.sin(angle / 2)
        return slope * angle - 2 * (kappa * sine) * sine

    angle = -xp.log1p(xp.expm1(-math.pi * slope) * draws.open_unit(block[0])) / slope
    angle = xp.minimum(angle, draws.constant(math.pi))
    largest_gap = xp.maximum(gap(touch), slope * math.pi - 2 * kappa)
    accepted = largest_gap - gap(angle) <= -xp.log(draws.open_unit(block[1]))
    return draws.with_random_sign(angle, block[0]), accepted


def _vonmises(draws: Draws, mu: Array, kappa: Array) -> Array:
    xp, pi = draws.xp, draws.constant(math.pi)

    def wrapped(angle: Array) -> Array:
        turns = xp.floor(angle * (0.5 / pi) + 0.5)
        return xp.minimum(xp.maximum(angle - turns * (2 * pi), -pi), pi)

    return wrapped(wrapped(mu) + draws.reject(0, _attempt, kappa))


VONMISES = Sampler("vonmises", VonMisesDensity.intervals, _vonmises, velocities=draw_velocities)


@public
def vonmises(
    key: Key, mu: Array, kappa: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw angles from the von Mises distribution.

    The density is ``exp(kappa cos(x - mu)) / (2 pi I0(kappa))`` on [-pi, pi]. A ``mu`` outside that
    range is wrapped with an error of about its own last bit.

    Args:
        mu: The mode, as any angle.
        kappa: The concentration. At 0 all angles are equally likely.

    Returns:
        Floats, with gradients in both parameters. They are those of a point on the circle, and
        leave out the jump from pi to -pi.

    Raises:
        ValueError: ``kappa`` is negative, or a parameter is not finite.

    Example:
        >>> ar.vonmises(ar.key(1), 0.0, 4.0, 3).round(2)
        array([-0.35, -0.29, -0.14])
    """
    return draw(VONMISES, key, size, options, mu, kappa)


class VonMises(ContinuousDistribution):
    """The von Mises distribution of an angle.

    The density is ``exp(kappa cos(x - mu)) / (2 pi I0(kappa))``. It is periodic, so ``pdf``,
    ``logpdf`` and their gradients take any finite angle.

    Draws, quantiles and ``support`` lie in [-pi, pi], and the tails are those of such a draw: the
    cdf is 0 up to -pi and 1 from pi on. ``mean`` is the mean direction ``mu``, as it was given, and
    ``var`` is the variance of ``x - mu``, wrapped. The tails and quantiles have no gradients in the
    parameters. A quantile near 0 has an absolute error of about 1e-15.

    Args:
        mu: The mode, as any angle.
        kappa: The concentration. At 0 all angles are equally likely.

    Raises:
        ValueError: ``kappa`` is negative, or a parameter is not finite.

    Example:
        >>> print(ar.stats.VonMises(0.0, 4.0).cdf([-1.0, 0.0, 1.0]).round(4))
        [0.0332 0.5    0.9668]
        >>> print(ar.stats.VonMises(3.0, 2.0).logpdf([4.0, 4.0 - 2 * np.pi]).round(4))
        [-1.5813 -1.5813]
    """

    _densities = (VonMisesDensity,)

    def __init__(self, mu: Array, kappa: Array, *, validate: bool = True) -> None:
        super().__init__(VonMisesDensity, validate, mu, kappa)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        mu, kappa = self._parameters
        return vonmises(rng, mu, kappa, size, **options)
