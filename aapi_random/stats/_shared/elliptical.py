"""The laws of vectors whose density depends only on the Mahalanobis distance from a centre."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..._arrays import Array, dtypes
from ..._arrays.shapes import Shape
from ..._arrays.sums import sum_to
from ..._libraries import HOST, is_lazy
from .matrix_law import Evaluator
from .matrix_products import outer_sum, times_rows

# So many numbers stay in the processor's cache through the steps of a density.
_PIECE = 2**15
# NumPy multiplies by a triangular matrix in bands of so many rows.
_BAND = 128


def _squared_distances(rows: Array, mean: Array, inverse: Array) -> Array:
    """Squared Mahalanobis distances in NumPy, which is quick only along a long last axis."""
    if len(mean) < min(len(rows), _BAND):
        z = inverse @ np.subtract(rows.T, mean[:, None], order="C")
        return np.ones(len(z)) @ np.square(z, out=z)
    offsets, total = rows - mean, 0.0
    for end in range(len(mean), 0, -_BAND):  # Each band of rows leaves out the zeros to its right.
        z = offsets[:, :end] @ inverse[max(end - _BAND, 0) : end, :end].T
        total = np.vecdot(z, z) if end == len(mean) else total + np.vecdot(z, z)
    return total


class Elliptical(Evaluator):
    """The log-density is ``radial(|z|**2) - log det L``, for the whitened point z."""

    centre_name: str

    @abstractmethod
    def radial(self, squares: Array, unit: Array) -> Array:
        """The log-density of a whitened point z, for ``squares = |z / unit|**2``."""

    def radial_scores(
        self, weights: Array, squares: Array, unit: Array
    ) -> tuple[Array, dict[str, Callable[[], Array]]]:
        """The weights times the slope of ``radial`` in ``-squares / 2``, and other gradients."""
        return weights, {}

    def unit(self, offsets: Array) -> Array | None:
        """What to divide points by whose density is in range although their distance is not."""
        return None

    @cached_property
    def centre(self) -> Array:
        """As it was given. A bad one makes a result infinite or NaN, which saves judging it."""
        return self.placed(self.given[self.centre_name])

    def is_plain(self, values: Array) -> bool:
        """Whether the matrix is good and the values are seen to be finite, so no edge is met."""
        if self.form.is_bad is not None or is_lazy(values):
            return False
        if self.placement is HOST:  # This is quicker than a sum, and also finds a NaN.
            return not values.size or math.isfinite(values.flat[values.argmin()])
        return math.isfinite(self.xp.sum(self.placement.library.detach(values)))

    def scored(self, x: Array) -> tuple[Array, Array | None, Sequence[Any]]:
        xp, factor, x = self.xp, self.factor, self.placed(x)
        if not is_lazy(offsets := x - self.centre):
            z = factor.whiten(offsets)
            squares = xp.sum(z * z, axis=-1)
            if self.is_plain(logarithm := self.radial(squares, 1.0) - factor.log_determinant):
                return logarithm, None, (z, squares, None)
        is_missing = xp.isnan(x)
        offsets = xp.where(is_missing, 0.0, x) - self.parameter(self.centre_name)
        is_far = xp.any(xp.isinf(offsets), axis=-1)
        offsets = xp.where(is_far[..., None], 0.0, offsets)
        unit = self.unit(offsets)
        z = factor.whiten(offsets if unit is None else offsets / unit[..., None])
        is_far = is_far | ~xp.all(xp.isfinite(z), axis=-1)
        z = xp.where(is_far[..., None], 0.0, z)
        squares, is_undefined = xp.sum(z * z, axis=-1), self.or_bad(xp.any(is_missing, axis=-1))
        near = self.radial(squares, 1.0 if unit is None else unit) - factor.log_determinant
        return xp.where(is_far & ~is_undefined, -math.inf, near), is_undefined, (z, squares, unit)

    def scores(self, shape: Shape, weights: Array, *terms: Any) -> Mapping[str, Any]:
        xp, factor, placement, (z, squares, unit) = self.xp, self.factor, self.placement, terms
        radial, others = self.radial_scores(weights, squares, 1.0 if unit is None else unit)
        weighted = radial[..., None] * z

        @cache
        def in_offsets() -> Array:
            found = times_rows(placement, xp.matrix_transpose(factor.inverse), weighted)
            return found if unit is None else found / unit[..., None]

        def in_matrix() -> Array:
            products = outer_sum(
                placement, weighted, xp.broadcast_to(z, weighted.shape), factor.shape
            )
            return factor.gradient(products, sum_to(xp, weights, factor.shape[:-2]))

        return others | {
            "x": lambda: -sum_to(xp, in_offsets(), shape),
            self.centre_name: lambda: sum_to(xp, in_offsets(), self.centre.shape),
            self.matrix_name: in_matrix,
        }

    def _piece_length(self) -> int:
        """How many points to take at once if they are NumPy's and share one law, and else 0."""
        is_shared = self.placement is HOST and self.shape == self.event
        return max(_PIECE // self.event[0], 256) if is_shared else 0

    def density(self, x: Array, is_log: bool) -> Array:
        if not (step := self._piece_length()):
            return super().density(x, is_log)
        rows, form = x.reshape(-1, *self.event), self.form
        centre = np.asarray(self.given[self.centre_name], np.float64)
        result = np.empty(len(rows), dtypes.numpy_dtype(self.result_dtype))
        for start in range(0, len(rows), step):
            squares = _squared_distances(piece := rows[start : start + step], centre, form.inverse)
            found = self.radial(squares, 1.0) - form.log_determinant
            if not self.is_plain(found):
                found = super().density(piece, is_log=True)
            result[start : start + step] = found if is_log else np.exp(found)
        return result.reshape(x.shape[:-1])

    def gradients(
        self, x: Array, is_log: bool, names: Sequence[str], cotangent: Array
    ) -> dict[str, Array]:
        if not 0 < (step := self._piece_length()) < math.prod(x.shape[:-1]):
            return super().gradients(x, is_log, names, cotangent)
        rows, weights = x.reshape(-1, *self.event), np.broadcast_to(cotangent, x.shape[:-1]).ravel()
        found: dict[str, Array] = dict.fromkeys(names, 0.0)
        found["x"] = np.empty(x.shape if "x" in names else 0, dtypes.numpy_dtype(self.result_dtype))
        for start in range(0, len(rows), step):
            piece = slice(start, start + step)
            for name, part in super().gradients(rows[piece], is_log, names, weights[piece]).items():
                if name == "x":
                    found["x"].reshape(rows.shape)[piece] = part
                else:
                    found[name] = found[name] + part
        return found

    def summary(self, method: str) -> Array:
        if method in ("var", "std"):
            return self.factor.deviations(is_squared=method == "var")
        ends = {"least": -math.inf, "greatest": math.inf}
        return self.xp.full_like(self.centre, ends[method]) if method in ends else self.centre + 0.0
