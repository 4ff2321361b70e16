"""The LKJ distribution of the Cholesky factors of correlation matrices.

Lewandowski, Kurowicka and Joe, "Generating random correlation matrices based on vines and extended
onion method" (2009). The rows i, from 0, are independent. The square of a diagonal entry is
Beta(b, h), with b = concentration + (dim - 1 - i) / 2 and h = i / 2, and the entries before it
point in a uniform direction.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Shape, as_integer, shape_of
from ..._arrays.sums import sum_to
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, Special
from ..._libraries import is_upload
from ...special._polygamma import SERIES, secant, series_start
from ...typing import Result
from .._base.combination import applied
from .._base.composed_draws import Ingredients
from .._shared.covariance import may_hold
from .._shared.gamma_ratios import digamma_step, log_rising_excess
from .._shared.matrix_law import Evaluator, MatrixLaw, nan_where
from .._shared.matrix_products import diagonal, mask, triangular
from .._shared.probabilities import sum_tolerance
from .beta import Beta
from .wishart import bartlett_factors

# log_rising_excess(t, 1 / 2) tends to these multiples of 1 / t, 1 / t**3, ... (DLMF 5.11.8)
_HALF_STEP = tuple((0.5 ** (2 * i + 1) - 2) * c / (2 * i + 1) for i, c in enumerate(SERIES))


def _log_normaliser(xp: Namespace, b: Array, h: Array) -> Array:
    return h * (xp.log(b) - math.log(math.pi)) + log_rising_excess(xp, b, h)


def _normaliser_slope(xp: Namespace, b: Array, h: Array) -> Partials:
    return {"b": lambda: digamma_step(xp, b, h)}


def _row_density(xp: Namespace, pivot: Array, b: Array, h: Array) -> Array:
    return (b - 1) * (2 * xp.log(pivot)) + _NORMALISER(b, h)


def _row_entropy(xp: Namespace, b: Array, h: Array) -> Array:
    return (b - 1) * digamma_step(xp, b, h) - _NORMALISER(b, h)


def _diagonal_moment(xp: Namespace, b: Array, h: Array, *, is_variance: bool) -> Array:
    """The mean of a diagonal entry is its root mean square times ``exp(shortfall)``."""
    u, v = 1 / b, 1 / (b + h)
    at_u, quotient = secant(u * u, v * v, _HALF_STEP)
    series = h * v * u * (at_u + v * (u + v) * quotient)
    direct = log_rising_excess(xp, b, 0.5) - log_rising_excess(xp, b + h, 0.5)
    shortfall = xp.where(b < 2 * series_start(xp, b), direct, series)
    mean_square = 1 / (1 + h * u)
    if is_variance:
        return mean_square * (0 - xp.expm1(2 * shortfall))
    return xp.sqrt(mean_square) * xp.exp(shortfall)


_NORMALISER = Special(
    "lkj_normaliser", ["b", "h"], _log_normaliser, partials=_normaliser_slope
).formula()
_ROW_DENSITY = Special("lkj_row_density", ["x", "b", "h"], _row_density).formula()
_ROW_ENTROPY = Special("lkj_row_entropy", ["b", "h"], _row_entropy).formula()
_DIAGONAL_MOMENT = Special("lkj_moment", ["b", "h"], _diagonal_moment, flags=["is_variance"])


class _Onion(Evaluator):
    @cached_property
    def shapes(self) -> tuple[Array, Array]:
        """b and h for each row. The first row is constant, and its h is 0."""
        steps = np.arange(self.event[0]) / 2
        # Any b serves for the first row. With this one, that row's draw cannot underflow.
        offsets = np.where(steps > 0, steps[::-1], 1.0)
        return self.parameter("concentration")[..., None] + self.placed(offsets), self.placed(steps)

    def scored(self, x: Array) -> tuple[Array, Array | None, Sequence[Any]]:
        xp, (b, h), tolerance = self.xp, self.shapes, 2 * sum_tolerance(x, self.result_dtype)
        # The tolerance allows for sums in float32, so only the pivots of such points are widened.
        is_narrow = not is_upload(x) and dtypes.name_of(x.dtype) == "float32"
        x = x if is_narrow else self.placed(x)
        is_lower = mask(self.placement, self.event[0], "lower")
        pivots, values = self.placed(diagonal(self.placement, x)), self.placement.library.detach(x)
        fits = (xp.abs(xp.sum(values * values, axis=-1) - 1) <= tolerance) & (pivots > 0)
        is_inside = xp.all(fits & xp.all(is_lower | (values == 0), axis=-1), axis=-1)
        pivots = xp.where(is_inside[..., None] & (h > 0), pivots, 1.0)
        found = xp.sum(applied(_ROW_DENSITY, pivots, b, h), axis=-1)
        if not may_hold(xp, ~is_inside):
            return found, self.is_bad, (pivots,)
        is_undefined = self.or_bad(xp.any(xp.isnan(x), axis=(-2, -1)))
        return xp.where(is_inside | is_undefined, found, -math.inf), is_undefined, (pivots,)

    def scores(self, shape: Shape, weights: Array, *terms: Any) -> Mapping[str, Any]:
        xp, (b, h), (pivots,) = self.xp, self.shapes, terms

        def in_x() -> Array:
            slopes = weights[..., None] * xp.where(h > 0, 2 * (b - 1), 0.0) / pivots
            return triangular(self.placement, self.placed(0.0), sum_to(xp, slopes, shape[:-1]))

        def in_concentration() -> Array:
            slopes = applied(_ROW_DENSITY.derivative("b"), pivots, b, h)
            return sum_to(xp, weights * xp.sum(slopes, axis=-1), shape_of(b)[:-1])

        return {"x": in_x, "concentration": in_concentration}

    def entropy(self) -> Array:
        return self.xp.sum(applied(_ROW_ENTROPY, *self.shapes), axis=-1)

    def summary(self, method: str) -> Array:
        xp, (b, h), length = self.xp, self.shapes, self.event[0]
        concentration = self.parameter("concentration")[..., None, None]
        if method == "least":
            return self.placed(np.diag(np.arange(length) == 0) - np.tri(length, k=-1))
        if method == "greatest":
            return self.placed(np.tri(length))
        if method == "mode":  # Below 1, the density is infinite wherever the last pivot is 0.
            least = 1 if length > 1 else 0
            return xp.where(concentration < least, math.nan, self.placed(np.eye(length)))
        on = applied(_DIAGONAL_MOMENT.formula(is_variance=method != "mean"), b, h)
        below = self.placed(0.0) if method == "mean" else 0.5 / (concentration + (length - 1) / 2)
        if method == "std":  # The root of the first row's 0 would have no derivative.
            below, on = xp.sqrt(below), xp.where(h > 0, xp.sqrt(xp.where(h > 0, on, 1.0)), 0.0)
        return triangular(self.placement, below, on)

    def kl(self, other: Self) -> Array:
        xp, h = self.xp, self.shapes[1]
        own, others = (
            Beta(law.shapes[0], xp.where(h > 0, h, 1.0), validate=False) for law in (self, other)
        )
        found = xp.sum(xp.where(h > 0, own.kl(others), 0.0), axis=-1)
        return nan_where(xp, self.is_bad, nan_where(xp, other.is_bad, found))

    def draw(self, ingredients: Ingredients) -> Array:
        xp, rows = self.xp, bartlett_factors(ingredients, self.shapes[0])
        found = rows / xp.sqrt(xp.sum(rows * rows, axis=-1, keepdims=True))
        # A pivot that underflows would leave the support.
        least = dtypes.LEAST_NORMAL[ingredients.dtype]
        is_pivot = mask(self.placement, self.event[0], "on")
        return xp.where(is_pivot & (found < least), least, found)


class LKJCholesky(MatrixLaw):
    """The LKJ distribution of correlation matrices, as their Cholesky factors x.

    ``x @ x.T`` has a density proportional to ``det(x @ x.T)**(concentration - 1)``. ``logpdf`` is
    that of the entries of x below its diagonal. It is computed from the diagonal as it is given, so
    the gradient in x lies there alone. The density is 0 unless x is lower triangular, with a
    positive diagonal and rows of length 1 to within rounding. The moments are those of the entries
    of x. The mode is the identity, or NaN for a concentration below 1.

    Args:
        dim: The number of rows of x: one integer, which is at least 1.
        concentration: Positive and finite. With 1, all correlation matrices are equally likely.

    Raises:
        ValueError: ``dim`` is below 1, or ``concentration`` is not positive and finite.
        TypeError: ``dim`` is not an integer.

    Example:
        >>> d = ar.stats.LKJCholesky(3, concentration=2.0)
        >>> x = d.sample(ar.key(1))
        >>> print(np.diag(x @ x.T).round(12), d.logpdf(np.eye(3)).round(3))
        [1. 1. 1.] -0.615
    """

    _name = "lkj_cholesky"
    domains = {"concentration": POSITIVE}
    _cores = ("x",)
    _evaluator, _event_rank = _Onion, 2
    # Unpickling reads the concentration before it restores the size.
    _dim = 1

    def __init__(self, dim: int, concentration: Array = 1.0, *, validate: bool = True) -> None:
        if isinstance(dim, bool) or shape_of(dim) or not hasattr(dim, "__index__"):
            raise TypeError(f"dim must be an integer, got {dim!r}")
        self._dim = as_integer(dim)
        if self._dim < 1:
            raise ValueError(f"dim must be at least 1, got {dim}")
        super().__init__(concentration, validate=validate)

    def __repr__(self) -> str:
        return super().__repr__().replace("(", f"(dim={self._dim}, ", 1)

    @property
    def parameters(self) -> dict[str, Result]:
        """The parameters by name, as the class takes them."""
        return {"dim": self._dim} | super().parameters  # type: ignore[return-value]

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one point, ``(dim, dim)``."""
        return self._dim, self._dim
