"""The forms in which a covariance may be given, each with its lower triangular factor L."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._arrays import Array, dtypes
from ..._engine.checks import readable
from ..._libraries import HOST, placement_of
from .covariance import (
    at_hand,
    cholesky_of_points,
    cholesky_or_nan,
    factor_of,
    inverse_of_factor,
    may_hold,
    plain_cholesky,
    widened,
)
from .matrix_products import diagonal, mask


class Covariance:
    """Covariance matrices, and what densities need of them, each computed at its first use.

    Args:
        given: The matrices, which must not change while this object is used.
        detached: The same values apart from their derivatives, if those have been judged already.
    """

    rule = "symmetric and positive definite"
    _cholesky_or_nan = staticmethod(cholesky_or_nan)

    def __init__(self, given: Array, detached: "Covariance | None" = None) -> None:
        self.given, self._detached = given, detached
        self.placement, self._held = (placement_of(given), given) if detached else at_hand(given)

    @cached_property
    def values(self) -> Array:
        """The given matrices, in the widest float."""
        return widened(self.placement, self._held)

    @property
    def _matrices_to_factor(self) -> Array:
        return self.values

    @cached_property
    def _plain_factor(self) -> Array | None:
        if self.placement is HOST:
            return plain_cholesky(self._matrices_to_factor)
        if self._detached is None or self._detached._plain_factor is None:
            return None
        # Reverse mode gives a symmetric gradient by itself, but a tangent may be skew.
        if self.placement.library.transforms([]):
            return self._symmetric_cholesky()
        return self.placement.xp.linalg.cholesky(self._matrices_to_factor)

    def _symmetric_cholesky(self) -> Array:
        half = self._matrices_to_factor * 0.5
        return self.placement.xp.linalg.cholesky(half + half.mT)

    @cached_property
    def _factored(self) -> tuple[Array, Array | None]:
        if self._plain_factor is not None:
            return self._plain_factor, None
        if self._detached and self._detached.is_bad is None:
            return self._symmetric_cholesky(), None
        lower = self._cholesky_or_nan(self._matrices_to_factor)
        return self._without_bad(lower, self.placement.xp.isnan(lower[..., 0, 0]))

    def _without_bad(self, lower: Array, is_bad: Array) -> tuple[Array, Array | None]:
        if not may_hold(xp := self.placement.xp, is_bad):
            return lower, None
        identity = self.placement.convert(np.eye(lower.shape[-1]), dtypes.name_of(lower.dtype))
        return xp.where(is_bad[..., None, None], identity, lower), is_bad

    @property
    def is_bad(self) -> Array | None:
        """Where a matrix breaks the ``rule``, or None if all of them keep it."""
        if self._detached and self._detached.is_bad is None:
            return None
        return self._factored[1]

    @property
    def lower(self) -> Array:
        """The factors L. A bad matrix has the identity, so that no NaN enters a gradient."""
        return self._factored[0]

    @cached_property
    def inverse(self) -> Array:
        """The inverses of the factors."""
        return inverse_of_factor(widened(self.placement, self.lower))

    @cached_property
    def pivots(self) -> Array:
        """The diagonals of the factors."""
        return diagonal(self.placement, self.lower)

    @cached_property
    def log_determinant(self) -> Array:
        """The factors' log-determinants, which are half the covariances'."""
        return self.placement.xp.sum(self.placement.xp.log(self.pivots), axis=-1)

    @cached_property
    def root(self) -> Array:
        """The factor of ``factor_of``, by which ``multivariate_normal`` draws."""
        if self._plain_factor is not None:
            return self._plain_factor
        return factor_of(self.given, False, "ignore", 0.0, "svd")


class RandomMatrices(Covariance):
    """The points of a law of positive definite matrices."""

    _cholesky_or_nan = staticmethod(cholesky_of_points)


class Precision(Covariance):
    """Inverse covariances. With the variables in reverse order, their factor is inv(L).T."""

    @property
    def _matrices_to_factor(self) -> Array:
        return self.placement.xp.flip(self.values, axis=(-2, -1))

    def _restored(self, reversed_factor: Array) -> Array:
        xp = self.placement.xp
        return xp.matrix_transpose(xp.flip(reversed_factor, axis=(-2, -1)))

    @cached_property
    def lower(self) -> Array:
        return self._restored(inverse_of_factor(self._factored[0]))

    @cached_property
    def inverse(self) -> Array:
        return self._restored(self._factored[0])

    @cached_property
    def pivots(self) -> Array:
        return 1 / diagonal(self.placement, self.inverse)


class TriangularFactor(Covariance):
    """The factors themselves, which may be as ill-conditioned as floats allow."""

    rule = "lower triangular, with a positive diagonal"

    @property
    def _is_lower(self) -> Array:
        return mask(self.placement, self.given.shape[-1], "lower")

    @cached_property
    def is_bad(self) -> Array | None:
        if self._detached and self._detached.is_bad is None:
            return None
        if self.placement is HOST and _are_triangular(self._held):
            return None
        return self._factored[1]

    @cached_property
    def _factored(self) -> tuple[Array, Array | None]:
        xp, values, is_lower = self.placement.xp, self.values, self._is_lower
        fits = xp.all(xp.where(is_lower, xp.isfinite(values), values == 0), axis=(-2, -1))
        is_good = fits & xp.all(diagonal(self.placement, values) > 0, axis=-1)
        return self._without_bad(xp.where(is_lower, values, 0.0), ~is_good)

    @cached_property
    def lower(self) -> Array:
        if self.is_bad is not None:
            return self._factored[0]
        if not self._detached or dtypes.name_of(self.given.dtype) not in dtypes.FLOATS:
            return self.values
        # The entries above the diagonal must get no gradient. This is quicker than torch's tril.
        return self.placement.xp.where(self._is_lower, self._held, 0.0)

    @cached_property
    def pivots(self) -> Array:
        whole = self._held if self.is_bad is None else self.lower
        return widened(self.placement, diagonal(self.placement, whole))


@np.errstate(all="ignore")
def _are_triangular(factors: Array) -> bool:
    """Whether all of NumPy's factors are good. Infinity and NaN stay NaN when multiplied by 0."""
    above = mask(HOST, factors.shape[-1], "above")
    return not (factors * above).any() and bool((factors.diagonal(0, -2, -1) > 0).all())


class CovarianceCache:
    """Keeps one ``Covariance`` from call to call, for as long as the matrices keep their values.

    Each call compares the values with a copy, since an array does not tell of every write to its
    memory. Nothing that belongs to a trace or to autograd's graph is kept.
    """

    def __init__(self, form: type[Covariance]) -> None:
        self._form = form
        self._entry: tuple[Any, Covariance] | None = None

    def get(self, given: Array) -> Covariance:
        if isinstance(given, np.ndarray):
            return self._of_host_values(given)
        library, device = placement_of(given)
        if library.is_lazy(given) or library.is_capturing(device):
            return self._form(given)
        xp, values = readable(given)
        if xp is np:
            kept = self._of_host_values(values)
        elif library.transforms([values]) or library.current_trace() is not None:
            return self._form(given)
        else:
            kept = self._of_device_values(values)
        return self._form(given, kept) if library.transforms([given]) else kept

    def _of_host_values(self, values: Array) -> Covariance:
        entry, memory = self._entry, values.ravel().view(np.uint8).data
        # A bytearray compares itself with any buffer, without a copy.
        if entry is None or entry[0] != (values.shape, values.dtype, memory):
            copy = bytearray(memory)
            own = np.frombuffer(copy, values.dtype).reshape(values.shape)
            entry = self._entry = (values.shape, values.dtype, copy), self._form(own)
        return entry[1]

    def _of_device_values(self, values: Array) -> Covariance:
        entry, own = self._entry, placement_of(values)
        # What torch makes in inference mode cannot serve a later backward pass.
        form = own.identity, values.shape, values.dtype, [probe() for probe in own.library.probes]
        if entry is None or entry[0] != form or not own.xp.all(entry[1].given == values):
            entry = self._entry = form, self._form(own.xp.asarray(values, copy=True))
        return entry[1]
