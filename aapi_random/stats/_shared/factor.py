"""What densities compute with the factor L of a covariance, in the placement of one call."""

from functools import cached_property

import numpy as np

from ..._arrays import Array
from ..._arrays.shapes import Shape
from ..._libraries import HOST, Placement
from .covariance import cholesky_or_nan, may_hold
from .covariance_forms import Covariance, Precision, TriangularFactor
from .matrix_products import diagonal, mask, times_rows


def placed(placement: Placement, value: Array, dtype: str) -> Array:
    """``Placement.convert``, for callers that have already silenced NumPy's warnings."""
    return np.asarray(value, dtype) if placement is HOST else placement.convert(value, dtype)


class Factor:
    """A ``Covariance``, which may be held in NumPy, as arrays of one placement and dtype."""

    def __init__(self, placement: Placement, dtype: str, form: Covariance) -> None:
        self.placement, self.xp, self.dtype, self.form = placement, placement.xp, dtype, form
        self.shape: Shape = tuple(form.given.shape)

    def placed(self, array: Array) -> Array:
        return placed(self.placement, array, self.dtype)

    @cached_property
    def lower(self) -> Array:
        return self.placed(self.form.lower)

    @cached_property
    def inverse(self) -> Array:
        return self.placed(self.form.inverse)

    @cached_property
    def pivots(self) -> Array:
        return self.placed(self.form.pivots)

    @property
    def log_determinant(self) -> Array:
        return self.placed(self.form.log_determinant)

    @property
    def identity(self) -> Array:
        return self.placed(np.eye(self.shape[-1]))

    def gram(self, matrices: Array) -> Array:
        """Each matrix times its own transpose."""
        return self.placement.library.matmul(matrices, self.xp.matrix_transpose(matrices))

    def precision(self) -> Array:
        return self.gram(self.xp.matrix_transpose(self.inverse))

    def deviations(self, is_squared: bool) -> Array:
        """The standard deviations, or the variances."""
        xp = self.xp
        if type(self.form) is Covariance:
            variances = diagonal(self.placement, self.placed(self.form.values))
            return variances if is_squared else xp.sqrt(variances)
        # A variance may overflow or underflow where its root does not.
        unit = self.placement.library.detach(xp.max(xp.abs(self.lower), axis=-1))
        squares = xp.sum((self.lower / unit[..., None]) ** 2, axis=-1)
        return squares * unit * unit if is_squared else xp.sqrt(squares) * unit

    @property
    def _solves(self) -> bool:
        """Whether to solve triangular systems, rather than to multiply by the inverse."""
        can_solve = self.placement.library.divide_by_upper is not None
        return can_solve and not isinstance(self.form, Precision)

    def whiten(self, rows: Array) -> Array:
        """The inverse of the factor times each vector in the last axis."""
        if self._solves:
            return times_rows(self.placement, self.lower, rows, self._solve_rows)
        return times_rows(self.placement, self.inverse, rows)

    def _solve_rows(self, rows: Array, upper: Array) -> Array:
        if upper.ndim == 2 != rows.ndim:
            matrix = self.xp.reshape(rows, (-1, rows.shape[-1]))
            return self.xp.reshape(self._solve_rows(matrix, upper), rows.shape)
        assert self.placement.library.divide_by_upper
        return self.placement.library.divide_by_upper(rows, upper)

    def whiten_columns(self, matrices: Array) -> Array:
        if self._solves:
            return self._solve_rows(matrices.mT, self.lower.mT).mT
        return self.placement.library.matmul(self.inverse, matrices)

    def gradient(self, outer_products: Array, weights: Array) -> Array:
        """The gradient in the given form of ``-sum(weights log det L + |z|**2 / 2)``.

        Args:
            outer_products: The sum of those of the whitened vectors z, for each matrix.
            weights: Their sum for each matrix.
        """
        xp, matmul = self.xp, self.placement.library.matmul
        whitened = outer_products - weights[..., None, None] * self.identity
        is_precision = isinstance(self.form, Precision)
        side = xp.matrix_transpose(self.lower) if is_precision else self.inverse
        found = matmul(xp.matrix_transpose(side), whitened)
        if isinstance(self.form, TriangularFactor):
            return xp.where(mask(self.placement, self.shape[-1], "lower"), found, 0.0)
        found = matmul(found, side)
        return (found + xp.matrix_transpose(found)) / (-4 if is_precision else 4)

    def relative_to(self, other: "Factor", loss_allowed: float) -> tuple[Array, Array, Array]:
        """Describes each row of this factor, in the coordinates where the other is the identity.

        Returns:
            The sum of the squares before the diagonal; the diagonal's square less 1; and that
            square's logarithm, for where it is far from 1. The first two keep their digits for
            close matrices of one form.
        """
        xp, length, own, others = self.xp, self.shape[-1], self.pivots, other.pivots
        ratio, is_below = own / others, self.placed(np.tri(length, k=-1))
        fits = (ratio > 1e-30) & (ratio < 1e30)
        log_ratio = xp.log(xp.where(fits, ratio, own)) - xp.log(xp.where(fits, 1.0, others))
        below = xp.sum((other.whiten_columns(self.lower - other.lower) * is_below) ** 2, axis=-1)
        excess = (own - others) / others * (ratio + 1)
        if type(self.form) is not type(other.form) or isinstance(self.form, TriangularFactor):
            return below, excess, 2 * log_ratio
        distances = xp.sum(below + excess * excess, axis=-1)
        if not may_hold(xp, distances < (length / loss_allowed) ** 2):
            return below, excess, 2 * log_ratio
        # Factoring rounded the matrices, so near the identity their own difference is factored.
        change = self._change_from(other)
        is_near = xp.all(xp.abs(change) < 0.25 / length, axis=(-2, -1))[..., None]
        change = xp.where(is_near[..., None], (change + xp.matrix_transpose(change)) / 2, 0.0)
        near = xp.sum((cholesky_or_nan(self.identity + change) * is_below) ** 2, axis=-1)
        excess = xp.where(is_near, diagonal(self.placement, change) - near, excess)
        return xp.where(is_near, near, below), excess, 2 * log_ratio

    def _change_from(self, other: "Factor") -> Array:
        """This covariance less the other, where the other is the identity."""
        transposed, matmul = self.xp.matrix_transpose, self.placement.library.matmul
        difference = self.placed(self.form.values) - self.placed(other.form.values)
        if not isinstance(self.form, Precision):
            return other.whiten_columns(transposed(other.whiten_columns(difference)))
        # inv(P) - inv(Q) = inv(P) (Q - P) inv(Q)
        left = matmul(other.whiten_columns(self.lower), transposed(self.lower))
        return -matmul(matmul(left, difference), other.lower)
