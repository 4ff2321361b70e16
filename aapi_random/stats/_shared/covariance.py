"""Judges and factors covariance matrices, in the last two axes, whatever their variables' units."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property, partial, wraps
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Shape, broadcast, broadcast_axes
from ..._arrays.sums import sum_to
from ..._engine.checks import check, readable
from ..._engine.rules import FINITE, Rules
from ..._libraries import HOST, Placement, is_lazy, placement_of
from ...special._series import LOG_ROOT_TWO_PI

_MATRIX = (-2, -1)
# Even divided by e, this is above the least eigenvalue that counts as regular.
_CLEARLY_REGULAR = 1e-10
# How far a density's correlations may be from symmetric. Inverting a float32 matrix does as much.
_SKEW = 1e-4


def _epsilon(matrix: Array) -> float:
    return float(dtypes.EPSILON[dtypes.name_of(matrix.dtype)])


def _each_matrix(mask: Array) -> Array:
    return mask[..., None, None]


def _deviations(xp: Namespace, cov: Array) -> Array:
    """The scale of each variable. One without a positive variance takes that of the matrix."""
    variance = xp.linalg.diagonal(cov)
    largest = xp.max(xp.abs(cov), axis=_MATRIX)[..., None]
    return xp.sqrt(xp.where(variance > 0, variance, xp.where(largest > 0, largest, largest + 1)))


def _scaled(matrix: Array, deviations: Array) -> Array:
    return matrix / deviations[..., :, None] / deviations[..., None, :]


def _least_eigenvalue(xp: Namespace, matrix: Array) -> Array:
    return xp.linalg.eigvalsh(matrix)[..., 0]


def _correlations(xp: Namespace, cov: Array) -> Array:
    """Matrices are judged by their correlations, which do not depend on the variables' units."""
    return _scaled(cov, _deviations(xp, cov))


def _is_within(xp: Namespace, matrix: Array, least_eigenvalue: Array, limit: float) -> Array:
    return (least_eigenvalue >= -limit) & ~xp.any(matrix - matrix.mT > 2 * limit, axis=_MATRIX)


def _is_only_rounded(xp: Namespace, cov: Array, rounding: float, limit: float) -> Array:
    """Whether small variances may be differences of large ones, as after conditioning.

    A variable is allowed the rounding of the largest that it covaries with: all of it if its whole
    row is no more than that, and otherwise up to a thousandth of its own variance.
    """
    sizes, variances = xp.abs(cov), _deviations(xp, cov) ** 2
    partners = xp.where(sizes > 0, xp.linalg.diagonal(sizes)[..., None, :], sizes)
    noise = rounding * xp.max(partners, axis=-1)
    noise = xp.where(xp.max(sizes, axis=-1) <= noise, noise, xp.minimum(noise, variances / 1000))
    matrix = _scaled(cov, xp.sqrt(variances + noise / limit))
    return _is_within(xp, matrix, _least_eigenvalue(xp, matrix), limit)


def _symmetric_root(placement: Placement, cov: Array) -> Array:
    xp = placement.xp
    values, vectors = xp.linalg.eigh(cov)
    # As in NumPy, a negative eigenvalue counts by its size. Those that are only rounding become 0.
    values = xp.abs(values)
    noise = xp.max(values, axis=-1, keepdims=True) * (4 * cov.shape[-1] * _epsilon(cov))
    roots = xp.sqrt(xp.where(values > noise, values, xp.zeros_like(values)))
    return placement.library.matmul(vectors * roots[..., None, :], vectors.mT)


def _singular_factor(placement: Placement, cov: Array) -> Array:
    """The symmetric root, or where that loses a small variance, that of the correlations scaled."""
    xp, deviations = placement.xp, _deviations(placement.xp, cov)

    def reproduces(factor: Array) -> Array:
        error = _scaled(placement.library.matmul(factor, factor.mT) - cov, deviations)
        return xp.max(xp.abs(error), axis=_MATRIX, keepdims=True) <= _epsilon(cov) ** 0.4

    plain = _symmetric_root(placement, cov)
    scaled = deviations[..., :, None] * _symmetric_root(placement, _scaled(cov, deviations))
    factor = xp.where(reproduces(scaled) & ~reproduces(plain), scaled, plain)
    # A constant takes none of the others' rounding.
    return xp.where(xp.any(cov != 0, axis=-1, keepdims=True), factor, xp.zeros_like(factor))


def _least_regular(like: Array) -> float:
    """The least eigenvalue that counts. It is far above rounding, so that all libraries agree."""
    return float(_epsilon(like) ** 0.7)


def _is_regular(least_eigenvalue: Array) -> Array:
    return least_eigenvalue > _least_regular(least_eigenvalue)


def _harmless(placement: Placement, like: Array) -> Array:
    """A regular matrix with distinct eigenvalues, so that each factor has a finite gradient."""
    xp, steps = placement.xp, placement.convert(np.arange(1.0, like.shape[-1] + 1), "float32")
    return xp.astype(xp.minimum(steps[:, None], steps), like.dtype)


def _either_factor(placement: Placement, cov: Array, is_regular: Array) -> Array:
    xp, harmless, is_regular = placement.xp, _harmless(placement, cov), _each_matrix(is_regular)
    return xp.where(
        is_regular,
        xp.linalg.cholesky(xp.where(is_regular, cov, harmless)),
        _singular_factor(placement, xp.where(is_regular, harmless, cov)),
    )


def _lazy_factor(placement: Placement, cov: Array) -> Array:
    xp, in_float64 = placement.xp, placement.library.in_float64
    is_regular = in_float64(lambda x: _is_regular(_least_eigenvalue(xp, _correlations(xp, x))), cov)
    return in_float64(partial(_either_factor, placement), cov, is_regular)


def _widened(given: Array) -> tuple[Placement, Array]:
    """The matrices in the widest float, and in NumPy unless a transform or a device holds them."""
    placement, cov = placement_of(given), given
    if not (placement is HOST or is_lazy(given) or placement.library.transforms([given])):
        placement = placement_of(cov := readable(given)[1])
    real = placement.widest()[0]
    return placement, cov if dtypes.name_of(cov.dtype) == real else placement.convert(cov, real)


def _rounding(given: Array, cov: Array) -> float:
    """What rounding may have done to the correlations, in the dtypes given and worked in."""
    epsilon = min(dtypes.EPSILON.get(dtypes.name_of(given.dtype), 0.0), 2.0**-23)
    return 8.0 * int(cov.shape[-1]) * max(epsilon, dtypes.EPSILON[dtypes.name_of(cov.dtype)])


def _has_large_determinant(factor: Array, cov: Array) -> bool:
    """The correlations' eigenvalues sum to k, so the least is at least their product over e."""
    pivots, variances = factor.diagonal(0, -2, -1), cov.diagonal(0, -2, -1)
    if cov.ndim == 2:  # Python has the product before NumPy can begin.
        pairs = zip(pivots.tolist(), variances.tolist(), strict=True)
        return bool(math.prod([p / v * p for p, v in pairs]) > _CLEARLY_REGULAR)
    with np.errstate(all="ignore"):
        return bool(np.all(np.prod(pivots / variances * pivots, axis=-1) > _CLEARLY_REGULAR))


def _plain_cholesky(cov: Array) -> Array | None:
    """The factor of NumPy's matrices, or None if it takes eigenvalues to judge them."""
    if cov.tobytes() != cov.mT.tobytes():
        return None
    try:
        factor = np.linalg.cholesky(cov)
        if _has_large_determinant(factor, cov):
            return factor
        # Lowering the diagonal lowers each eigenvalue of the correlations by as much.
        lowered = cov.copy()
        np.einsum("...ii->...i", lowered)[...] *= 1 - _CLEARLY_REGULAR
        return factor if np.isfinite(np.linalg.cholesky(lowered)).all() else None
    except np.linalg.LinAlgError:
        return None


def _in_whole_matrices(function: Callable[[Array], Array], chunked: Array, dtype: Any) -> Array:
    """Dask and Cubed have no eigh, and no linear algebra for batches."""
    whole = chunked.rechunk(dict.fromkeys(_MATRIX, -1))
    library: Any = placement_of(chunked).library
    return library.map_blocks(function, whole, dtype)


def factor_of(given: Array, validate: bool, check_valid: str, tol: float, method: str) -> Array:
    """The factor for draws: Cholesky's, or the symmetric root of a singular matrix.

    Both are unique, whereas libraries' SVDs differ by rotations.
    """
    if type(given) is not np.ndarray and placement_of(given).library.is_chunked:
        return _in_whole_matrices(
            lambda block: factor_of(block, False, check_valid, tol, method), given, "float64"
        )
    placement, cov = _widened(given)
    if 0 in cov.shape:
        return cov
    if placement is HOST and (factor := _plain_cholesky(cov)) is not None:
        return factor
    return _judged_factor(placement, given, cov, validate, check_valid, tol, method)


@np.errstate(all="ignore")
def _judged_factor(
    placement: Placement,
    given: Array,
    cov: Array,
    validate: bool,
    check_valid: str,
    tol: float,
    method: str,
) -> Array:
    xp, library = placement.xp, placement.library
    if library.is_lazy(cov):
        return library.fused(_lazy_factor)(placement, cov)
    if (validate or placement is HOST) and not xp.all(is_finite := xp.isfinite(cov)):
        if validate:
            check({"cov": cov}, Rules({"cov": FINITE}))
        is_finite = np.all(is_finite, axis=_MATRIX, keepdims=True)
        others = factor_of(np.where(is_finite, cov, 0), False, check_valid, tol, method)
        return np.where(is_finite, others, math.nan)

    correlations = _correlations(xp, cov)
    least = _least_eigenvalue(xp, correlations)
    if validate and (check_valid != "ignore" or method == "cholesky"):
        limit = tol + (rounding := _rounding(given, cov))
        is_within = _is_within(xp, correlations, least, limit)
        if not (
            xp.all(is_within) or xp.all(is_within | _is_only_rounded(xp, cov, rounding, limit))
        ):
            message = "covariance is not symmetric positive-semidefinite."
            if method == "cholesky":
                raise np.linalg.LinAlgError(message)
            if check_valid == "raise":
                raise ValueError(message)
            warnings.warn(message, RuntimeWarning, stacklevel=6)
    if xp.all(is_regular := _is_regular(least)):
        return xp.linalg.cholesky(cov)
    if xp.all(~is_regular):
        return _singular_factor(placement, cov)
    return _either_factor(placement, cov, is_regular)


def _is_definite(placement: Placement, cov: Array) -> Array:
    xp, correlations = placement.xp, _correlations(placement.xp, cov)
    identity = xp.astype(placement.upload(np.eye(cov.shape[-1], dtype=bool)), cov.dtype)
    lowered = correlations / 2 + correlations.mT / 2 - _least_regular(cov) * identity
    is_symmetric = xp.all(xp.abs(correlations - correlations.mT) <= _SKEW, axis=_MATRIX)
    return is_symmetric & placement.library.is_positive_definite(lowered)


def _judged_cholesky(placement: Placement, cov: Array) -> Array:
    xp, library = placement.xp, placement.library
    harmless = _harmless(placement, cov)
    # A correlation above 2 is as impossible as one that overflows, which eigvalsh would refuse.
    fits = xp.all(xp.abs(_correlations(xp, cov)) < 2, axis=_MATRIX, keepdims=True)
    judge, tame = partial(_is_definite, placement), xp.where(fits, cov, harmless)
    is_lazy = library.is_lazy(cov)
    is_good = fits & _each_matrix(library.in_float64(judge, tame) if is_lazy else judge(tame))
    good = xp.where(is_good, cov + (cov.mT - cov) / 2, harmless)
    lower = library.cholesky(good) if is_lazy else xp.linalg.cholesky(good)
    return lower * xp.where(is_good, xp.ones_like(lower), math.nan)


def _of_whole_matrices(function: Callable[[Placement, Array], Array]) -> Callable[[Array], Array]:
    """A function from matrices to matrices, with its result in its argument's place and dtype."""

    @wraps(function)
    @np.errstate(all="ignore")
    def anywhere(matrices: Array) -> Array:
        own = placement_of(matrices)
        if 0 in matrices.shape:
            return matrices
        if own.library.is_chunked:
            return _in_whole_matrices(anywhere, matrices, matrices.dtype)
        whole = own.library.fused(function) if is_lazy(matrices) else function
        return own.convert(whole(*_widened(matrices)), dtypes.name_of(matrices.dtype))

    return anywhere


@_of_whole_matrices
def cholesky_or_nan(placement: Placement, cov: Array) -> Array:
    """The factor of each float matrix that is symmetric and regular, and NaN for any other."""
    if placement is HOST:
        correlations = _correlations(np, cov)
        is_symmetric = np.all(np.abs(correlations - correlations.mT) <= _SKEW)
        if is_symmetric and (factor := _plain_cholesky(cov / 2 + cov.mT / 2)) is not None:
            return factor
    return _judged_cholesky(placement, cov)


@_of_whole_matrices
def _inverse_of_factor(placement: Placement, lower: Array) -> Array:
    """The rows are scaled first, so that the variables' units do not choose the pivots."""
    xp = placement.xp
    units = xp.sum(xp.abs(lower), axis=-1, keepdims=True)
    return xp.linalg.inv(lower / units) / units.mT


def _grouped(xp: Namespace, rows: Array, shared: Shape) -> tuple[Array, Shape]:
    """Vectors as the rows of matrices that take in the shared axes, and the axes' new order."""
    *batch, length = rows.shape
    own = [axis for axis in range(len(batch)) if axis not in shared]
    order, count = (*own, *shared, len(batch)), math.prod(batch[axis] for axis in shared)
    shape = (*(batch[axis] for axis in own), count, length)
    return xp.reshape(xp.permute_dims(rows, order), shape), order


def times_rows(
    placement: Placement, matrices: Array, rows: Array, solve: Callable[..., Array] | None = None
) -> Array:
    """Each matrix times the vectors in the last axis of ``rows`` that it broadcasts against.

    With ``solve(stacked_rows, transposed_matrices)``, it is each matrix's inverse instead.
    """
    xp, library = placement.xp, placement.library
    matmul = solve or library.matmul
    if matrices.ndim == 2:
        return matmul(rows, matrices.T)
    shape = broadcast({"rows": rows.shape, "matrices": matrices.shape[:-1]})
    shared = broadcast_axes(matrices.shape[:-2], shape[:-1])
    if library.is_chunked or not shared:
        if solve:
            return xp.squeeze(solve(xp.expand_dims(rows, axis=-2), matrices.mT), axis=-2)
        return matmul(matrices, rows[..., None])[..., 0]
    # Vectors that share a matrix make one product, or torch would copy it for each.
    stacked, order = _grouped(xp, xp.broadcast_to(rows, shape), shared)
    product = matmul(stacked, xp.reshape(matrices, (*stacked.shape[:-2], *matrices.shape[-2:])).mT)
    product = xp.reshape(product, tuple(shape[axis] for axis in order))
    back = xp.permute_dims(product, tuple(map(order.index, sorted(order))))
    return xp.reshape(xp.reshape(back, (-1,)), shape)  # In C order.


def outer_sum(placement: Placement, first: Array, second: Array, shape: Shape) -> Array:
    """The outer products of two arrays of vectors of one shape, summed to a shape of matrices."""
    xp = placement.xp
    if placement.library.is_chunked:
        return sum_to(xp, first[..., :, None] * second[..., None, :], shape)
    shared = broadcast_axes(shape[:-2], first.shape[:-1])
    left, right = (_grouped(xp, x, shared)[0] for x in (first, second))
    return xp.reshape(placement.library.matmul(left.mT, right), shape)


def diagonal(placement: Placement, matrices: Array) -> Array:
    """The diagonals of matrices. Dask and Cubed have no function for those of a batch."""
    if not placement.library.is_chunked:
        return placement.xp.linalg.diagonal(matrices)
    is_diagonal = placement.upload(np.eye(matrices.shape[-1], dtype=bool))
    return placement.xp.sum(placement.xp.where(is_diagonal, matrices, 0.0), axis=-1)


def may_hold(xp: Namespace, mask: Array) -> bool:
    """Whether a mask is true somewhere, or cannot be read yet."""
    return is_lazy(mask) or bool(xp.any(mask))


class Covariance:
    """Covariance matrices, and what densities need of them, each computed at its first use.

    Args:
        given: The matrices, which must not change while this object is used.
        detached: The same values apart from their derivatives, if those have been judged already.
    """

    def __init__(self, given: Array, detached: "Covariance | None" = None) -> None:
        self._given, self._detached = given, detached
        if detached is None:
            self.placement, self.matrices = _widened(given)
        else:
            self.placement = placement_of(given)
            self.matrices = self.placement.convert(given, self.placement.widest()[0])

    @cached_property
    def _plain_factor(self) -> Array | None:
        if self.placement is HOST:
            return _plain_cholesky(self.matrices)
        if self._detached is None or self._detached._plain_factor is None:
            return None
        # Reverse mode gives a symmetric gradient by itself, but a tangent may be skew.
        if self.placement.library.transforms([]):
            return self._symmetric_cholesky()
        return self.placement.xp.linalg.cholesky(self.matrices)

    def _symmetric_cholesky(self) -> Array:
        half = self.matrices * 0.5
        return self.placement.xp.linalg.cholesky(half + half.mT)

    @cached_property
    def _factored(self) -> tuple[Array, Array | None]:
        if self._plain_factor is not None:
            return self._plain_factor, None
        if self._detached and self._detached.is_bad is None:
            return self._symmetric_cholesky(), None
        xp, lower = self.placement.xp, cholesky_or_nan(self.matrices)
        if not may_hold(xp, is_bad := xp.isnan(lower[..., 0, 0])):
            return lower, None
        identity = self.placement.convert(np.eye(lower.shape[-1]), dtypes.name_of(lower.dtype))
        return xp.where(_each_matrix(is_bad), identity, lower), is_bad

    @property
    def lower(self) -> Array:
        """The Cholesky factors. A bad matrix has the identity, so that no NaN enters a gradient."""
        return self._factored[0]

    @property
    def is_bad(self) -> Array | None:
        """Where a matrix is not symmetric and positive definite, or None if all of them are."""
        if self._detached and self._detached.is_bad is None:
            return None
        return self._factored[1]

    @cached_property
    def inverse(self) -> Array:
        """The inverses of the factors."""
        return _inverse_of_factor(self.lower)

    @cached_property
    def log_normaliser(self) -> Array:
        """``log(det(2 pi cov)) / 2``."""
        xp, pivots = self.placement.xp, diagonal(self.placement, self.lower)
        return xp.sum(xp.log(pivots), axis=-1) + pivots.shape[-1] * LOG_ROOT_TWO_PI

    @cached_property
    def root(self) -> Array:
        """The factor of ``factor_of``, by which draws are made."""
        if self._plain_factor is not None:
            return self._plain_factor
        return factor_of(self._given, False, "ignore", 0.0, "svd")


class CovarianceCache:
    """Keeps one ``Covariance`` from call to call, for as long as the matrices keep their values.

    Each call compares the values with a copy, since an array does not tell of every write to its
    memory. Nothing that belongs to a trace or to autograd's graph is kept.
    """

    def __init__(self) -> None:
        self._entry: tuple[Any, Covariance] | None = None

    def get(self, given: Array) -> Covariance:
        if isinstance(given, np.ndarray):
            return self._of_host_values(given)
        library, device = placement_of(given)
        if library.is_lazy(given) or library.is_capturing(device):
            return Covariance(given)
        xp, values = readable(given)
        if xp is np:
            kept = self._of_host_values(values)
        elif library.transforms([values]) or library.current_trace() is not None:
            return Covariance(given)
        else:
            kept = self._of_device_values(values)
        return Covariance(given, kept) if library.transforms([given]) else kept

    def _of_host_values(self, values: Array) -> Covariance:
        entry, memory = self._entry, values.ravel().view(np.uint8).data
        # A bytearray compares itself with any buffer, without a copy.
        if entry is None or entry[0] != (values.shape, values.dtype, memory):
            copy = bytearray(memory)
            own = np.frombuffer(copy, values.dtype).reshape(values.shape)
            entry = self._entry = (values.shape, values.dtype, copy), Covariance(own)
        return entry[1]

    def _of_device_values(self, values: Array) -> Covariance:
        entry, own = self._entry, placement_of(values)
        # What torch makes in inference mode cannot serve a later backward pass.
        form = own.identity, values.shape, values.dtype, [probe() for probe in own.library.probes]
        if entry is None or entry[0] != form or not own.xp.all(entry[1]._given == values):
            entry = self._entry = form, Covariance(own.xp.asarray(values, copy=True))
        return entry[1]
