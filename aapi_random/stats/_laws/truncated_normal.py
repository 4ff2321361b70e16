"""The normal distribution held to an interval, by inversion."""

import math
from functools import partial
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.operation import Inputs
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import FINITE, NON_NEGATIVE, Relation
from ..._formulas.control import branch
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._truncation import truncated_quantile
from .._base.univariate import ContinuousDistribution
from .truncated_density import BOUNDS, TruncatedNormalDensity


def _truncated_normal(draws: Draws, *parameters: Array) -> Array:
    word = draws.words(0)
    lower, upper = draws.open_unit(word), draws.open_unit(tuple(~part for part in word))
    return truncated_quantile(draws.xp, lower, upper, *parameters)


def _velocities(xp: Namespace, inputs: Inputs) -> Partials:
    """A law that is all at one point has lost its draw's uniform, and takes the mean over it."""
    x, loc, scale, low, high = (inputs[name] for name in ("x", "loc", "scale", "low", "high"))
    # A half may have been rounded past a bound.
    x = xp.where(x < low, low, xp.where(x > high, high, x))
    found = TruncatedNormalDensity(xp, {**inputs, "x": x}).velocities()

    def at_point(name: str) -> Array:
        holds = {"loc": (low <= loc) & (loc <= high), "low": loc < low, "high": loc > high}
        if name == "scale":
            return 0.0
        return xp.where(low == high, 0.5 * (name in BOUNDS), xp.astype(holds[name], x.dtype))

    is_point = (scale == 0) | (low == high)
    return {n: partial(branch, xp, is_point, partial(at_point, n), found[n]) for n in found}


TRUNCATED_NORMAL = Sampler(
    "truncated_normal",
    {"loc": FINITE, "scale": NON_NEGATIVE, **BOUNDS},
    _truncated_normal,
    relations=[
        Relation(
            "low must not be above high",
            {"low": max, "high": min},
            lambda xp, low, high: low <= high,
        )
    ],
    velocities=_velocities,
)


@public
def truncated_normal(
    key: Key,
    loc: Array = 0.0,
    scale: Array = 1.0,
    low: Array = -math.inf,
    high: Array = math.inf,
    size: Size = None,
    **options: Unpack[Options],
) -> Array:
    """Draw from a normal distribution that is held to the interval [low, high].

    The density is proportional to ``exp(-((x - loc) / scale)**2 / 2)`` on the interval. Each draw
    is the quantile of one uniform, so it moves smoothly with the parameters, and takes a bounded
    time however far out or narrow the interval is. It keeps within the bounds as they are rounded
    to the result's dtype. In torch and JAX it has a gradient in all four parameters.

    Args:
        loc: The mean of the normal before it is cut.
        scale: Its standard deviation. 0 gives the interval's nearest point to ``loc``.
        low: The lower bound in the units of x, unlike SciPy's ``a``. It may be ``-inf``.
        high: The upper bound, which may be ``inf``.

    Returns:
        Floats from ``low`` to ``high``.

    Raises:
        ValueError: If ``loc`` or ``scale`` is not finite, ``scale`` is negative, or the interval
            holds no real number.

    Example:
        >>> x = ar.truncated_normal(ar.key(1), low=12, high=13, size=10**5)
        >>> round(float(x.mean()), 2), bool(x.min() >= 12)
        (12.08, True)
    """
    return draw(TRUNCATED_NORMAL, key, size, options, loc, scale, low, high)


class TruncatedNormal(ContinuousDistribution):
    """A normal distribution that is held to the interval [low, high].

    The density is proportional to ``exp(-((x - loc) / scale)**2 / 2)`` on the interval. Every
    method keeps its precision however far out or narrow the interval is. A mean or a quantile near
    0 is precise relative to the deviation, or to its distance from a bound if that is less.

    Args:
        loc: The mean of the normal before it is cut.
        scale: Its standard deviation, which is positive.
        low: The lower bound in the units of x, unlike SciPy's ``a``. It may be ``-inf``.
        high: The upper bound, which is above ``low`` and may be ``inf``.

    Raises:
        ValueError: If a parameter is outside its range.

    Example:
        >>> print(ar.stats.TruncatedNormal(low=60).ppf(0.3).round(6))
        60.005943
        >>> print(f"{ar.stats.TruncatedNormal(0, 1, 3, 3.000001).var():.6e}")
        8.333333e-14
    """

    _densities = (TruncatedNormalDensity,)

    def __init__(
        self,
        loc: Array = 0.0,
        scale: Array = 1.0,
        low: Array = -math.inf,
        high: Array = math.inf,
        *,
        validate: bool = True,
    ) -> None:
        super().__init__(TruncatedNormalDensity, validate, loc, scale, low, high)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        loc, scale, low, high = self._parameters
        return truncated_normal(rng, loc, scale, low, high, size, **options)
