"""The Wishart distribution, by Bartlett's decomposition.

Let C and L be the Cholesky factors of x and of the scale, with rows i from 0. Then inv(L) C has
independent entries: standard normals below the diagonal, and on it the roots of chi-squares with
df - i degrees of freedom. The log-density sums gamma and normal ones, which do not cancel.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Shape
from ..._arrays.sums import sum_to
from ..._engine.rules import FINITE, POSITIVE, Interval
from ..._formulas import Formula, Special
from ...special._polygamma import DIGAMMA, shape_divergence
from ...special._series import LOG_ROOT_TWO_PI
from .._base.combination import applied
from .._base.composed_draws import Ingredients
from .._shared.covariance_forms import CovarianceCache, RandomMatrices
from .._shared.factor import Factor
from .._shared.gamma_ratios import ratio_deviance
from .._shared.matrix_law import Evaluator, MatrixLaw, nan_where
from .._shared.matrix_products import mask, triangular
from .exponential import EXPONENTIAL
from .gamma import GAMMA, Gamma
from .normal import NORMAL


def split_gammas(ingredients: Ingredients, shapes: Array) -> tuple[Array, Array]:
    """Gamma draws for rows of shapes, as ``base * exp(-depth)``. Neither part underflows."""
    base = ingredients.rows(0, GAMMA, shapes.shape[-1], shapes + 1, 1.0)
    return base, ingredients.rows(1, EXPONENTIAL, shapes.shape[-1], 1.0) / shapes


def bartlett_factors(ingredients: Ingredients, shapes: Array) -> Array:
    """Triangular matrices, with normals below the roots of chi-squares of ``2 * shapes`` df."""
    xp, (base, depth) = ingredients.placement.xp, split_gammas(ingredients, shapes)
    roots = xp.sqrt(2 * base) * xp.exp(depth / -2)
    return triangular(ingredients.placement, ingredients.entries(NORMAL, 0.0, 1.0), roots)


def _row_density(
    xp: Namespace, pivot: Array, below: Array, scale: Array, df: Array, row: Array, length: Array
) -> Array:
    """A row's part, from the pivots of x and of the scale, and its squared normals' sum."""
    gamma = Gamma._formula("logpdf")(pivot * pivot, (df - row) / 2, 2 * scale * scale)
    normals = below / 2 + row * (xp.log(scale) + LOG_ROOT_TWO_PI)
    return gamma - normals - (length - 1 - row) * xp.log(pivot)


def _row_entropy(xp: Namespace, scale: Array, df: Array, row: Array, length: Array) -> Array:
    shape = (df - row) / 2
    standard = Gamma._formula("entropy")(shape, 2.0) + row * (LOG_ROOT_TWO_PI + 0.5)
    mean_log = (DIGAMMA(shape) + math.log(2)) / 2
    return standard + (length - 1 - row) * mean_log + (length + 1) * xp.log(scale)


def _row_divergence(
    xp: Namespace, df: Array, other_df: Array, row: Array, excess: Array, logarithm: Array
) -> Array:
    """A diagonal entry's part. The last two inputs describe the ratio of its two scales."""
    a, b, step = (df - row) / 2, (other_df - row) / 2, (other_df - df) / 2
    log_of_means = logarithm + xp.log(a / b)
    of_means = xp.where(xp.abs(excess) < 0.3, (a * excess - step) / b, xp.expm1(log_of_means))
    gammas = shape_divergence(xp, a, b, step) + b * ratio_deviance(xp, of_means, log_of_means)
    return gammas + row / 2 * ratio_deviance(xp, excess, logarithm)


_ROW = ["scale", "df", "row", "length"]
_ROW_DENSITY = Special("wishart_row_density", ["x", "below", *_ROW], _row_density).formula()
_ROW_ENTROPY = Special("wishart_row_entropy", _ROW, _row_entropy).formula()
_ROW_DIVERGENCE = Special(
    "wishart_row_divergence", ["df", "other_df", "row", "excess", "logarithm"], _row_divergence
).formula()


@cache
def _range_of_df(least: int) -> Interval:
    return Interval(least, math.inf, text=f"finite and above {least}, the size of scale less 1")


class _Bartlett(Evaluator):
    def rules(self) -> Mapping[str, Interval]:
        return {"df": _range_of_df(int(self.event[0]) - 1)}

    @cached_property
    def rows(self) -> Array:
        return self.placed(np.arange(self.event[0]))

    def _by_rows(self, formula: Formula, *first: Array) -> Array:
        own = self.factor.pivots, self.parameter("df")[..., None], self.rows, self.event[0]
        return self.xp.sum(applied(formula, *first, *own), axis=-1)

    def scored(self, x: Array) -> tuple[Array, Array | None, Sequence[Any]]:
        point = Factor(self.placement, self.dtype, CovarianceCache(RandomMatrices).get(x))
        xp, whitened = self.xp, self.factor.whiten_columns(point.lower)
        below = xp.where(mask(self.placement, self.event[0], "below"), whitened, 0.0)
        found = self._by_rows(_ROW_DENSITY, point.pivots, xp.sum(below * below, axis=-1))
        if point.form.is_bad is None:
            return found, self.is_bad, (point, whitened)
        is_undefined = self.or_bad(xp.any(xp.isnan(self.placed(x)), axis=(-2, -1)))
        is_outside = self.placement.convert(point.form.is_bad, "bool") & ~is_undefined
        return xp.where(is_outside, -math.inf, found), is_undefined, (point, whitened)

    def scores(self, shape: Shape, weights: Array, *terms: Any) -> Mapping[str, Any]:
        xp, factor, df, (point, whitened) = self.xp, self.factor, self.parameter("df"), terms

        def summed(matrices: Array, shape: Shape) -> Array:
            each = weights[..., None, None]
            return sum_to(xp, each * xp.where(each == 0, 0.0, matrices), shape)

        def in_x() -> Array:
            power = df[..., None, None] - (self.event[0] + 1)
            return summed(power * point.precision() - factor.precision(), shape) / 2

        def in_df() -> Array:
            slopes = self._by_rows(_ROW_DENSITY.derivative("df"), point.pivots, 0.0)
            return sum_to(xp, weights * xp.where(weights == 0, 0.0, slopes), df.shape)

        def in_scale() -> Array:
            products = summed(factor.gram(whitened), factor.shape)
            return factor.gradient(products, sum_to(xp, weights * df, factor.shape[:-2]))

        return {"x": in_x, "df": in_df, "scale": in_scale}

    def entropy(self) -> Array:
        return self._by_rows(_ROW_ENTROPY)

    def summary(self, method: str) -> Array:
        xp, length, df = self.xp, self.event[0], self.parameter("df")[..., None, None]
        if method in ("least", "greatest"):
            least = np.where(np.eye(length), 0.0, -math.inf)
            return self.placed(least if method == "least" else np.full(self.event, math.inf))
        scale = self.placed(self.form.values)
        scale = scale + (xp.matrix_transpose(scale) - scale) / 2
        if method == "mean":
            return df * scale
        if method == "mode":  # For a smaller df, the density is infinite at each singular matrix.
            power = df - (length + 1)
            return xp.where(power >= 0, power, math.nan if length > 1 else 0.0) * scale
        deviations = self.factor.deviations(is_squared=False)
        units = deviations[..., :, None] * deviations[..., None, :]
        spread = df * (1 + (scale / units) ** 2)
        return spread * units * units if method == "var" else xp.sqrt(spread) * units

    def kl(self, other: Self) -> Array:
        xp, df, other_df = self.xp, *(law.parameter("df")[..., None] for law in (self, other))
        below, excess, logarithm = self.factor.relative_to(other.factor, self.loss_allowed)
        terms = applied(_ROW_DIVERGENCE, df, other_df, self.rows, excess, logarithm)
        found = xp.sum(terms + df / 2 * below, axis=-1)
        return nan_where(xp, self.is_bad, nan_where(xp, other.is_bad, found))

    def draw(self, ingredients: Ingredients) -> Array:
        factors = bartlett_factors(ingredients, (self.parameter("df")[..., None] - self.rows) / 2)
        lower = self.placement.library.matmul(self.factor.lower, factors)
        # A matrix product need not round its two triangles alike.
        half = self.factor.gram(lower) / 2
        return half + self.xp.matrix_transpose(half)


class Wishart(MatrixLaw):
    """The Wishart distribution of positive definite matrices, which lie in the last two axes of x.

    It is the law of ``z.T @ z`` for df normal rows z whose covariance is ``scale``. For k x k
    matrices, the density is proportional to
    ``det(x)**((df - k - 1) / 2) exp(-trace(inv(scale) @ x) / 2)``. It is 0 where x is not
    symmetric, or is singular to working precision. Gradients in x and ``scale`` are symmetric.
    The mode is NaN for a df below k + 1, unless k is 1.

    Args:
        df: The degrees of freedom, finite and above k - 1.
        scale: Symmetric k x k matrices in the last two axes, under the rules of the ``cov`` of
            ``MultivariateNormal``. The mean is ``df * scale``.

    Raises:
        ValueError: The shapes do not fit, ``df`` is too small, a parameter is not finite, or
            ``scale`` is not symmetric and positive definite.

    Example:
        >>> d = ar.stats.Wishart(5.0, [[2.0, 0.5], [0.5, 1.0]])
        >>> print(d.logpdf(d.mode()).round(3), d.sample(ar.key(1), 100).shape)
        -5.776 (100, 2, 2)
    """

    _name = "wishart"
    domains = {"df": POSITIVE, "scale": FINITE}
    _cores = ("x", "scale")
    _evaluator, _event_rank = _Bartlett, 2
