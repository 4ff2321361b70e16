"""The multivariate t distribution: a normal vector over the root of one chi-square."""

import math
from collections.abc import Callable
from typing import Self

from ..._arrays import Array, Namespace
from ..._arrays.shapes import shape_of
from ..._arrays.sums import sum_to
from ..._engine.rules import FINITE, POSITIVE
from ..._formulas import Partials, Special, patched
from ...special._incomplete_beta.log_beta import digamma_rise
from ...special._logarithms import log1p_ratio, log1pexp
from ...special._series import LOG_ROOT_TWO_PI, log1pmx
from ...special._stirling import STIRLING_ERROR
from .._base.combination import applied
from .._base.composed_draws import Ingredients
from .._shared.elliptical import Elliptical
from .._shared.gamma_ratios import log_rising_excess
from .._shared.matrix_law import MatrixLaw
from .._shared.matrix_products import times_rows
from .normal import NORMAL
from .student_t import StudentT
from .wishart import split_gammas


def _log_base(xp: Namespace, squares: Array, unit: Array, df: Array) -> Array:
    """``log(1 + |z|**2 / df)``, for ``squares = |z / unit|**2``."""
    ratio = squares * unit / df * unit
    far = log1pexp(xp, xp.log(squares) + 2 * xp.log(unit) - xp.log(df))
    return patched(xp, xp.log1p(ratio), ratio == math.inf, far)


def _radial(xp: Namespace, squares: Array, unit: Array, df: Array, k: Array) -> Array:
    at_centre = log_rising_excess(xp, df / 2, k / 2) - k * LOG_ROOT_TWO_PI
    return at_centre - (df + k) / 2 * _log_base(xp, squares, unit, df)


def _radial_slopes(xp: Namespace, squares: Array, unit: Array, df: Array, k: Array) -> Partials:
    total = df / unit / unit + squares

    def in_df() -> Array:
        """The usual terms are of the order 1 / df, and their sum of the order 1 / df**2."""
        excess = (k / unit / unit - squares) / total
        far = log1p_ratio(xp, k, df) - _log_base(xp, squares, unit, df) - excess
        curved = xp.where(excess > -0.5, log1pmx(xp, excess), far)
        return curved / 2 + digamma_rise(xp, df / 2, k / 2) / df

    return {"squares": lambda: -(df + k) / 2 / total, "df": in_df}


def _standard_entropy(xp: Namespace, df: Array, k: Array) -> Array:
    b, h = df / 2, k / 2
    excess = log1p_ratio(xp, h, b) / 2 + (1 + h / b) * digamma_rise(xp, b, h)
    return k * (LOG_ROOT_TWO_PI + 0.5) + (excess - (STIRLING_ERROR(b + h) - STIRLING_ERROR(b)))


_RADIAL = Special(
    "multivariate_t_radial", ["squares", "unit", "df", "k"], _radial, partials=_radial_slopes
).formula()
_ENTROPY = Special("multivariate_t_entropy", ["df", "k"], _standard_entropy).formula()


class _Student(Elliptical):
    centre_name = "loc"

    def radial(self, squares: Array, unit: Array) -> Array:
        return applied(_RADIAL, squares, unit, self.parameter("df"), self.event[0])

    def radial_scores(
        self, weights: Array, squares: Array, unit: Array
    ) -> tuple[Array, dict[str, Callable[[], Array]]]:
        xp, df = self.xp, self.parameter("df")

        def weighted(name: str) -> Array:
            return weights * applied(_RADIAL.derivative(name), squares, unit, df, self.event[0])

        return -2 * weighted("squares"), {"df": lambda: sum_to(xp, weighted("df"), shape_of(df))}

    def is_plain(self, values: Array) -> bool:
        return self.is_bad is None and super().is_plain(values)

    def unit(self, offsets: Array) -> Array:
        """The unit is 1 up to a distance of about 1e8."""
        sizes = self.xp.max(self.xp.abs(offsets) * 2.0**-27 / self.factor.pivots, axis=-1)
        sizes, largest = self.placement.library.detach(sizes), self.xp.finfo(sizes.dtype).max
        return self.xp.where(sizes > 1, self.xp.where(sizes < largest / 8, sizes, largest / 8), 1.0)

    def entropy(self) -> Array:
        return self.factor.log_determinant + applied(_ENTROPY, self.parameter("df"), self.event[0])

    def summary(self, method: str) -> Array:
        if method not in ("mean", "var", "std"):
            return super().summary(method)
        df, scales = self.parameter("df")[..., None], self.factor.deviations(is_squared=False)
        return StudentT(df, self.centre, scales, validate=False)._summary(method)

    def kl(self, other: Self) -> Array:
        raise NotImplementedError(
            "the divergence between two MultivariateT has no closed form. Estimate it as the mean "
            "of logpdf(x) - other.logpdf(x) over draws x"
        )

    def draw(self, ingredients: Ingredients) -> Array:
        xp, shapes = self.xp, self.parameter("df")[..., None] / 2
        base, depth = split_gammas(ingredients, shapes)
        # In two steps, since a small scale may bring a vast factor back into range.
        root = xp.exp(depth / 4)
        normals = times_rows(
            self.placement, self.factor.lower, ingredients.entries(NORMAL, 0.0, 1.0)
        )
        return normals * (xp.sqrt(shapes / base) * root) * root + self.centre


class MultivariateT(MatrixLaw):
    """Student's t distribution of vectors, which lie in the last axis of x.

    With ``d = x - loc`` of length k, the density is proportional to
    ``(1 + d @ inv(scale) @ d / df)**(-(df + k) / 2)``. Each component is a ``StudentT``, and has
    its moments. Gradients in ``scale`` are symmetric. There is no closed form for ``kl``.

    Args:
        df: The degrees of freedom, positive and finite.
        loc: Vectors of length k, in the last axis.
        scale: Symmetric k x k matrices in the last two axes, under the rules of the ``cov`` of
            ``MultivariateNormal``. The covariance is ``scale * df / (df - 2)``.

    Raises:
        ValueError: The shapes do not fit, ``df`` is not positive, a parameter is not finite, or
            ``scale`` is not symmetric and positive definite.

    Example:
        >>> d = ar.stats.MultivariateT(4.0, [0.0, 1.0], [[4.0, 1.0], [1.0, 1.0]])
        >>> print(d.logpdf([[0.0, 1.0], [2.0, 1.0]]).round(3), d.var().round(3))
        [-2.387 -3.25 ] [8. 2.]
    """

    _name = "multivariate_t"
    domains = {"df": POSITIVE, "loc": FINITE, "scale": FINITE}
    _cores = ("x", "loc", "scale")
    _evaluator, _event_rank = _Student, 1
