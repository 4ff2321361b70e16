"""The multivariate normal distribution: standard normals times one canonical factor."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self, Unpack

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Part, Shape, broadcast, require_broadcast_to, shape_of
from ..._arrays.sums import sum_to
from ..._engine.checks import check
from ..._engine.compiling import compiled_as
from ..._engine.draw_plan import (
    chunks_of,
    find_part,
    guard,
    key_input,
    require_writable,
    result_dtype,
    settle,
)
from ..._engine.key_source import reserved
from ..._engine.operation import Function, Task
from ..._engine.plans import evaluate
from ..._engine.rules import FINITE, NOT_NAN, Rules
from ..._engine.runner import is_transformed, run
from ..._formulas import Special
from ..._libraries import HOST, Placement, is_lazy, locate
from ..._libraries.inputs import bare, float_result, read, read_like
from ..._libraries.wrappers import is_labelled, labels_of, require_aligned
from ...special._series import log_minus_excess
from .._base.distribution import Distribution, Names
from .._shared.covariance import (
    Covariance,
    CovarianceCache,
    cholesky_or_nan,
    diagonal,
    factor_of,
    may_hold,
    outer_sum,
    times_rows,
)
from .._shared.sampling import Key, Options, Size, draw, public
from .normal import NORMAL

# So many numbers stay in the processor's cache through the steps of a draw, and of a density.
_DRAW_PIECE, _DENSITY_PIECE = 2**17, 2**15
# NumPy multiplies by a triangular matrix in bands of so many rows.
_BAND = 128
_FLOAT64 = np.dtype(np.float64)
_CORE_RANKS = {"x": 1, "mean": 1, "cov": 2}


def _row_shapes(mean: Array, cov: Array) -> dict[str, Shape]:
    """The shapes that must broadcast to the shape of the vectors."""
    rows, matrices = shape_of(mean), shape_of(cov)
    if not rows or matrices[-2:] != rows[-1:] * 2:
        raise ValueError(
            "mean must be a vector of some length k and cov a k x k matrix, or batches of them, "
            f"got the shapes {rows} and {matrices}"
        )
    return {"mean": rows, "cov's rows": matrices[:-1]} if len(matrices) > 2 else {"mean": rows}


def _standard_normals(
    key: Key, placement: Placement, part: Part, precision: str, options: Options
) -> Array:
    if placement.library.allocates and options.get("region") is None:  # It has a native replay.
        place = {"xp": placement.xp, "device": None if placement is HOST else placement.device}
        return draw(NORMAL, key, part.shape, {"dtype": precision, **place}, 0.0, 1.0)
    chunks = chunks_of(options, part), True
    task = Task(NORMAL, precision, part=part, validated=True, chunks=chunks)
    return run(task, placement, {"key": key_input(key, placement), "loc": 0.0, "scale": 1.0})[0]


def _correlated(placement: Placement, normals: Array, factor: Array, mean: Array) -> Array:
    xp, shape = placement.xp, normals.shape
    if (
        math.prod(shape) <= _DRAW_PIECE
        or not placement.library.is_mutable
        or is_transformed(placement, {"normals": normals, "factor": factor, "mean": mean})
    ):
        return times_rows(placement, factor, normals) + mean
    # In place, a piece at a time. The axes before the parameters' own become the first.
    rank = max(mean.ndim, factor.ndim - 1)
    rows = normals if rank == len(shape) else xp.reshape(normals, (-1, *shape[-rank:]))
    step = max(_DRAW_PIECE // math.prod(rows.shape[1:]), 256 if rank == 1 else 16)
    for start in range(0, rows.shape[0], step):
        piece = slice(start, min(start + step, rows.shape[0])), ...
        own_factor, own_mean = (
            x[piece] if x.ndim - core == rows.ndim and x.shape[0] > 1 else x
            for x, core in ((factor, 1), (mean, 0))
        )
        rows[piece] = times_rows(placement, own_factor, rows[piece]) + own_mean
    return xp.reshape(rows, shape)


def _draws(
    key: Key,
    mean: Array,
    cov: Array,
    size: Size,
    options: Options,
    factorize: Callable[[Array, bool], Array],
    is_judged: bool,
) -> Array:
    """``factorize(cov, validate)`` gives the factor. A lazy cov is computed if it ``is_judged``."""
    inputs = {"mean": read("mean", mean), "cov": read("cov", cov)}
    shapes = _row_shapes(*inputs.values())
    if (like := options.get("like")) is not None:
        options["like"] = read_like(like)
    settings = settle(key, options, inputs, NORMAL.options)
    placement, out = settings.placement or HOST, options.get("out")
    guard(key, placement)
    dtype = result_dtype("float", settings, options, inputs)
    if out is not None:
        require_writable("out", out)
    part = find_part(size, options, shapes, shapes["mean"][-1:])
    mean, cov, precision = bare(inputs["mean"]), bare(inputs["cov"]), dtypes.precision_of(dtype)
    if placement.library.is_chunked:
        mean = placement.library.read_lazily(mean, partial(read, "mean"))
        cov = placement.library.read_lazily(cov, partial(read, "cov"))
        if settings.validate and is_judged:
            cov = np.asarray(cov)
    with placement.selected(), reserved(key) as key:
        if settings.validate and (placement is not HOST or np.count_nonzero(mean != mean)):
            check({"mean": mean}, Rules({"mean": NOT_NAN}))
        factor = factorize(cov, settings.validate)
        if not (placement is HOST and factor.dtype == mean.dtype == precision):
            factor, mean = placement.convert(factor, precision), placement.convert(mean, precision)
        normals = _standard_normals(key, placement, part, precision, options)
        result = _correlated(placement, normals, factor, mean)
        if out is None:
            return result if dtype == precision else placement.convert(result, dtype)
        with np.errstate(over="ignore"):
            out[...] = result
    return out


@public
def multivariate_normal(
    key: Key,
    mean: Array,
    cov: Array,
    size: Size = None,
    check_valid: str = "warn",
    tol: float = 1e-8,
    *,
    method: str = "svd",
    **options: Unpack[Options],
) -> Array:
    """Draw vectors from the multivariate normal distribution.

    For a regular ``cov`` the density is ``exp(-d @ inv(cov) @ d / 2) / sqrt(det(2 pi cov))``, with
    ``d = x - mean``. A draw has gradients in ``mean``, and in a ``cov`` that is regular.

    Args:
        mean: Vectors of length k, in the last axis.
        cov: Symmetric positive semi-definite k x k matrices, in the last two axes. Its other axes
            broadcast against those of ``mean``, and ``size`` includes them.
        check_valid: "warn", "raise" or "ignore", for a ``cov`` that is not such a matrix.
        tol: How far the correlations may be from those of one.
        method: "svd", "eigh" or "cholesky", as in NumPy. It never changes the draws.

    Returns:
        Floats of the shape ``(*size, k)``.

    Raises:
        ValueError: The shapes do not fit, ``mean`` has a NaN or ``cov`` is not finite; or for
            an impossible ``cov``, if ``check_valid`` is "raise" or ``method`` is "cholesky".

    Example:
        >>> covs = np.stack([np.eye(2), [[4.0, 2.0], [2.0, 2.0]]])
        >>> ar.multivariate_normal(ar.key(1), [0.0, 10.0], covs).round(2)
        array([[-0.59,  8.95],
               [ 0.96, 11.7 ]])
    """
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', got {method!r}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"check_valid must be 'warn', 'raise' or 'ignore', got {check_valid!r}")
    if is_labelled(mean) and is_labelled(cov):
        require_aligned({"mean": labels_of(mean), "cov": labels_of(cov)}, _CORE_RANKS)
    factorize = partial(factor_of, check_valid=check_valid, tol=tol, method=method)
    is_judged = check_valid != "ignore" or method == "cholesky"
    return _draws(key, mean, cov, size, options, factorize, is_judged)


# The methods below run in the caller's library and under its transforms, since a matrix has two
# core axes. The library differentiates them, so each branch is finite where it is not taken.

# An operation's gradient is 0 for a cotangent of 0, even beside a NaN factor.
_PRODUCT = Special("product", ["value", "factor"], lambda xp, value, factor: value * factor)
_LOG1PMX = Special("log1pmx of a pivot", ["x"], lambda xp, x: log_minus_excess(xp, 1 + x, x))
_CHECK_MEAN = Function("check of a mean", {"mean": FINITE}, lambda *_: [])


def _apply(function: Special, placement: Placement, *arrays: Array) -> Array:
    operation = function.formula().operation
    inputs = dict(zip(operation.inputs, arrays, strict=True))
    return run(operation.task(placement.widest()[0], inputs), placement, inputs)[0]


def _nan_where(xp: Namespace, mask: Array, values: Array) -> Array:
    """A product makes the gradients NaN too."""
    return values * xp.where(mask, math.nan, xp.ones_like(mask, dtype=values.dtype))


class _Gaussian:
    """A mean and a factored covariance, in the widest float of the placement of one call."""

    def __init__(self, placement: Placement, mean: Array, cov: Array, cache: Any) -> None:
        self.placement, self.xp, self.dtype = placement, placement.xp, placement.widest()[0]
        self.mean = placement.convert(bare(mean), self.dtype)
        self.cov: Covariance = (cache or CovarianceCache()).get(bare(cov))
        self._solve: Any = placement.library.divide_by_upper

    def widened(self, array: Array) -> Array:
        is_wide = type(array) is type(self.mean) and array.dtype == self.mean.dtype
        if is_wide and not self.placement.library.is_chunked:
            return array
        return self.placement.convert(array, self.dtype)

    def is_plain(self, values: Array) -> bool:
        """Whether cov is good and the values can be seen to be finite, so that no edge is met."""
        if self.cov.is_bad is not None or is_lazy(values):
            return False
        return math.isfinite(self.xp.sum(self.placement.library.detach(values)))

    def whiten(self, rows: Array) -> Array:
        """The inverse of the factor times each vector in the last axis."""
        if self._solve is None:
            return times_rows(self.placement, self.widened(self.cov.inverse), rows)
        return times_rows(self.placement, self.widened(self.cov.lower), rows, self._solve_rows)

    def _solve_rows(self, rows: Array, upper: Array) -> Array:
        if upper.ndim == 2 != rows.ndim:
            matrix = self.xp.reshape(rows, (-1, rows.shape[-1]))
            return self.xp.reshape(self._solve_rows(matrix, upper), rows.shape)
        return self._solve(rows, upper)

    def whiten_columns(self, matrices: Array) -> Array:
        if self._solve is None:
            return self.placement.library.matmul(self.widened(self.cov.inverse), matrices)
        return self._solve(matrices.mT, self.widened(self.cov.lower).mT).mT

    def is_bad(self) -> Array:
        """Where a parameter breaks its rules."""
        is_bad = ~self.xp.all(self.xp.isfinite(self.mean), axis=-1)
        if self.cov.is_bad is None:
            return is_bad
        return is_bad | self.placement.convert(self.cov.is_bad, "bool")

    def standardised(self, x: Array) -> tuple[Array, Array, Array | None]:
        """The points as independent normals, their log-densities, and where those are undefined.

        The first two hold no NaN, and a point that overflows becomes 0. The third is None if every
        log-density is finite.
        """
        xp, normaliser = self.xp, self.widened(self.cov.log_normaliser)
        if not is_lazy(offsets := x - self.mean):
            z = self.whiten(offsets)
            logarithm = -0.5 * xp.sum(z * z, axis=-1) - normaliser
            if self.is_plain(logarithm):
                return z, logarithm, None
        is_missing = xp.isnan(x)
        offsets = xp.where(is_missing, 0.0, x) - xp.where(xp.isfinite(self.mean), self.mean, 0.0)
        is_far = xp.any(xp.isinf(offsets), axis=-1)
        z = self.whiten(xp.where(is_far[..., None], 0.0, offsets))
        is_far = is_far | ~xp.all(xp.isfinite(z), axis=-1)
        z = xp.where(is_far[..., None], 0.0, z)
        near = -xp.sum(0.5 * z * z, axis=-1) - normaliser
        undefined = xp.any(is_missing, axis=-1) | self.is_bad()
        return z, xp.where(is_far & ~undefined, -math.inf, near), undefined

    def density(self, x: Array, is_log: bool) -> Array:
        xp, (_, logarithm, undefined) = self.xp, self.standardised(x)
        found = logarithm if is_log else xp.exp(logarithm)
        if undefined is None or not may_hold(xp, undefined):
            return found
        return _apply(_PRODUCT, self.placement, found, _nan_where(xp, undefined, self.widened(1.0)))

    def gradients(
        self, is_log: bool, names: Sequence[str], x: Array, weights: Array
    ) -> dict[str, Array]:
        """The gradients by name, and the sum of the "weights" that ``cov_gradient`` needs."""
        xp, (z, logarithm, undefined) = self.xp, self.standardised(x)
        inverse, is_counted = self.widened(self.cov.inverse), weights != 0
        weights = xp.where(logarithm == -math.inf, 0.0, weights)
        weights = weights if is_log else weights * xp.exp(logarithm)
        if undefined is not None:
            weights = _nan_where(xp, undefined & is_counted, weights)
        scores = times_rows(self.placement, xp.matrix_transpose(inverse), z)
        scores = xp.where((weights == 0)[..., None] & ~xp.isfinite(scores), 0.0, scores)
        weighted = weights[..., None] * scores
        found = {
            "x": lambda: -sum_to(xp, weighted, x.shape),
            "mean": lambda: sum_to(xp, weighted, self.mean.shape),
            "cov": lambda: outer_sum(self.placement, weighted, scores, inverse.shape),
            "weights": lambda: sum_to(xp, weights, inverse.shape[:-2]),
        }
        return {name: found[name]() for name in (*names, "weights")}

    def cov_gradient(self, outer_products: Array, weights: Array) -> Array:
        transposed, inverse = self.xp.matrix_transpose, self.widened(self.cov.inverse)
        precision = self.placement.library.matmul(transposed(inverse), inverse)
        twice = outer_products - weights[..., None, None] * precision
        return (twice + transposed(twice)) / 4

    def kl(self, other: "_Gaussian", epsilon: float) -> Array:
        """The divergence, for a result of this precision."""
        xp, placement, length = self.xp, self.placement, self.mean.shape[-1]
        # This law's factor, in the coordinates where the other is standard.
        factor = other.whiten_columns(self.widened(self.cov.lower))
        shift = other.whiten(self.mean - other.mean)
        squared_shift = xp.sum(shift * shift, axis=-1)
        if self.cov.is_bad is other.cov.is_bad is None and not (is_lazy(shift) or is_lazy(factor)):
            logs = xp.sum(xp.log(diagonal(placement, factor)), axis=-1)
            found = 0.5 * (xp.sum(factor * factor, axis=(-2, -1)) + squared_shift - length) - logs
            # This sum loses the rounding of its terms, which are about 1 each.
            least = length * dtypes.EPSILON[self.dtype] / max(epsilon, 2.0**-46)
            if xp.all((found > least) & (found < math.inf)):
                return found
        terms = xp.sum(self._kl_terms(other, factor), axis=-1)
        return _nan_where(xp, self.is_bad() | other.is_bad(), (terms + squared_shift) / 2)

    def _kl_terms(self, other: "_Gaussian", factor: Array) -> Array:
        """Twice the covariances' part of the divergence, as terms of which none is negative.

        Near the identity the factor is made from the matrices' difference, to keep its digits.
        """
        xp, placement, length = self.xp, self.placement, self.mean.shape[-1]
        whiten, transposed = other.whiten_columns, xp.matrix_transpose
        difference = self.widened(self.cov.matrices) - self.widened(other.cov.matrices)
        change = whiten(transposed(whiten(difference)))
        is_near = xp.all(xp.abs(change) < 0.25 / length, axis=(-2, -1))[..., None]
        change = xp.where(is_near[..., None], (change + transposed(change)) / 2, 0.0)
        near = cholesky_or_nan(self.widened(np.eye(length)) + change)
        factor = xp.where(is_near[..., None], near, factor)
        below = xp.sum((factor * self.widened(np.tri(length, k=-1))) ** 2, axis=-1)
        excess = xp.where(is_near, diagonal(placement, change) - below, 0.0)
        own, others = (diagonal(placement, self.widened(law.cov.lower)) for law in (self, other))
        ratio = own / others
        fits = (ratio > 1e-30) & (ratio < 1e30)
        log_ratio = xp.log(xp.where(fits, ratio, own)) - xp.log(xp.where(fits, 1.0, others))
        far = (ratio - 1) * (ratio + 1) - 2 * log_ratio
        return below + xp.where(is_near, -_apply(_LOG1PMX, placement, excess), far)

    def summary(self, method: str) -> Array:
        """The entropy, or a moment or an end of the support for each component."""
        xp, mean, batch = self.xp, self.mean, self.cov.matrices.shape[:-2]
        if method == "entropy":
            found = self.widened(self.cov.log_normaliser) + mean.shape[-1] / 2
            if not self.is_plain(mean):
                return _nan_where(xp, self.is_bad(), found)
            return found if mean.shape[:-1] in ((), batch) else found + xp.zeros_like(mean[..., 0])
        if method in ("var", "std"):
            found = diagonal(self.placement, self.widened(self.cov.matrices))
        else:
            ends = {"least": -math.inf, "greatest": math.inf}
            found = xp.full_like(mean, ends[method]) if method in ends else mean
        is_bad = xp.broadcast_to(self.is_bad(), broadcast({"mean": mean.shape[:-1], "cov": batch}))
        return _nan_where(xp, is_bad[..., None], xp.sqrt(found) if method == "std" else found)


def _placed(**given: Any) -> tuple[dict[str, Array], Placement, str]:
    """The inputs of a method as they are read, and the placement and dtype of its result."""
    for x in given.values():
        if type(x) is not np.ndarray or x.dtype is not _FLOAT64:
            break
    else:
        return given, HOST, "float64"
    inputs = {name: read(name, x) for name, x in given.items()}
    placement = locate(None, inputs) or HOST
    deciding = (x for name, x in inputs.items() if name != "cotangent")
    return inputs, placement, float_result(placement, deciding)


def _result(placement: Placement, values: Array, dtype: str) -> Array:
    result = placement.convert(values, dtype)
    return result[()] if placement is HOST else result


def _points_shape(x: Array, mean: Array, cov: Array) -> Shape:
    if shape_of(x)[-1:] != shape_of(mean)[-1:]:
        raise ValueError(
            f"shape mismatch: x of shape {shape_of(x)} and mean of shape {shape_of(mean)} "
            "differ in their last axis"
        )
    if (mean.ndim, cov.ndim) == (1, 2):
        return shape_of(x)
    return broadcast({"x": shape_of(x), **_row_shapes(mean, cov)})


def _piece_length(placement: Placement, mean: Array, cov: Array) -> int:
    """How many points to take at once if they are NumPy's and share one law, and otherwise 0."""
    is_one_law = placement is HOST and mean.ndim == 1 and cov.ndim == 2
    return max(_DENSITY_PIECE // len(mean), 256) if is_one_law else 0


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


@compiled_as("never")
def _cache_of(law: "MultivariateNormal") -> CovarianceCache:
    """A compiled function gets False in place of this, and so factors the matrices itself."""
    if not hasattr(law, "_cache"):
        law._cache = CovarianceCache()
    return law._cache


@compiled_as("reading")
def _read_mean_and_cov(cache: Any, validate: bool, mean: Any, cov: Any) -> tuple[Array, Array]:
    given, placement, _ = _placed(mean=mean, cov=cov)
    mean, cov = given.values()
    if broadcast(_row_shapes(mean, cov))[-1] == 0:
        raise ValueError("mean must have at least one component")
    options = {"outputs": (), "validate": "float64" if validate else None}
    evaluate(_CHECK_MEAN, None, None, options, mean)
    if validate and not is_lazy(cov):
        with placement.selected():
            if (cache or CovarianceCache()).get(bare(cov)).is_bad is not None:
                check({"cov": bare(cov)}, Rules({"cov": FINITE}))
                raise ValueError("cov must be symmetric and positive definite")
    return mean, cov


@compiled_as("call")
def _normal_vectors(
    key: Key, size: Size, mean: Any, cov: Any, cache: Any, **options: Unpack[Options]
) -> Array:
    def factorize(matrices: Array, validate: bool) -> Array:
        if cache and not is_lazy(matrices) and (kept := cache.get(matrices)).is_bad is None:
            return kept.root
        return factor_of(matrices, validate, "ignore", 0.0, "svd")

    return _draws(key, mean, cov, size, options, factorize, is_judged=False)


@compiled_as("call")
@np.errstate(all="ignore")
def _normal_density(is_log: bool, x: Any, mean: Any, cov: Any, cache: Any) -> Array:
    given, placement, dtype = _placed(x=x, mean=mean, cov=cov)
    x, mean, cov = given.values()
    shape, cache = _points_shape(x, mean, cov), cache or CovarianceCache()
    if not (step := _piece_length(placement, mean, cov)):
        with placement.selected():
            law = _Gaussian(placement, mean, cov, cache)
            return _result(placement, law.density(law.widened(bare(x)), is_log), dtype)
    rows, kept = np.asarray(x).reshape(-1, shape[-1]), cache.get(cov)
    result, mean = np.empty(len(rows), dtypes.numpy_dtype(dtype)), np.asarray(mean, np.float64)
    for start in range(0, len(rows), step):
        found = _squared_distances(piece := rows[start : start + step], mean, kept.inverse)
        if kept.is_bad is None and found[found.argmax()] < math.inf:
            found = -0.5 * found - kept.log_normaliser
        else:
            found = _Gaussian(HOST, mean, cov, cache).density(piece, is_log=True)
        result[start : start + step] = found if is_log else np.exp(found)
    return result.reshape(shape[:-1])[()]


@compiled_as("call")
def _normal_gradients(
    is_log: bool, names: Sequence[str], x: Any, cotangent: Any, mean: Any, cov: Any, cache: Any
) -> list[Array]:
    given, placement, dtype = _placed(x=x, mean=mean, cov=cov, cotangent=cotangent)
    x, mean, cov, weights = map(bare, given.values())
    shape = _points_shape(x, mean, cov)
    require_broadcast_to({"cotangent": shape_of(weights)}, shape[:-1], "the density's shape")
    with np.errstate(all="ignore"), placement.selected():
        law = _Gaussian(placement, mean, cov, cache)
        if step := _piece_length(placement, mean, cov) * (0 not in shape):
            rows, weights = x.reshape(-1, shape[-1]), np.broadcast_to(weights, shape[:-1]).ravel()
            found: dict[str, Array] = {"mean": 0.0, "cov": 0.0, "weights": 0.0}
            found["x"] = np.empty(shape if "x" in names else 0, dtypes.numpy_dtype(dtype))
            for start in range(0, len(rows), step):
                piece = slice(start, start + step)
                own = law.widened(rows[piece]), law.widened(weights[piece])
                for name, part in law.gradients(is_log, names, *own).items():
                    if name == "x":
                        found["x"].reshape(rows.shape)[piece] = part
                    else:
                        found[name] = found[name] + part
        else:
            found = law.gradients(is_log, names, law.widened(x), law.widened(weights))
        if "cov" in names:
            found["cov"] = law.cov_gradient(found["cov"], found["weights"])
        return [placement.convert(found[name], dtype) for name in names]


@compiled_as("call")
def _normal_summary(method: str, mean: Any, cov: Any, cache: Any) -> Array:
    given, placement, dtype = _placed(mean=mean, cov=cov)
    with np.errstate(all="ignore"), placement.selected():
        law = _Gaussian(placement, given["mean"], given["cov"], cache)
        return _result(placement, law.summary(method), dtype)


@compiled_as("call")
def _normal_kl(
    mean: Any, cov: Any, cache: Any, other_mean: Any, other_cov: Any, other_cache: Any
) -> Array:
    others = {"other mean": other_mean, "other cov": other_cov}
    given, placement, dtype = _placed(mean=mean, cov=cov, **others)
    mean, cov, other_mean, other_cov = given.values()
    if (lengths := (mean.shape[-1], other_mean.shape[-1]))[0] != lengths[1]:
        raise ValueError(f"shape mismatch: vectors of {lengths[0]} and of {lengths[1]} entries")
    others = {f"other {name}": x for name, x in _row_shapes(other_mean, other_cov).items()}
    broadcast(_row_shapes(mean, cov) | others)
    with np.errstate(all="ignore"), placement.selected():
        law = _Gaussian(placement, mean, cov, cache)
        other = _Gaussian(placement, other_mean, other_cov, other_cache)
        return _result(placement, law.kl(other, dtypes.EPSILON[dtype]), dtype)


class MultivariateNormal(Distribution):
    """The normal distribution of vectors, which lie in the last axis of x.

    The density is ``exp(-d @ inv(cov) @ d / 2) / sqrt(det(2 pi cov))``, with ``d = x - mean``. Its
    error grows with the condition number of the correlations, and not with the variables' units.
    Gradients in ``cov`` are symmetric. The object keeps the Cholesky factor of ``cov``, and makes
    it again if ``cov`` has been changed in place, or if a derivative in ``cov`` is wanted.

    Args:
        mean: Vectors of length k, in the last axis.
        cov: Symmetric k x k matrices in the last two axes, whose other axes broadcast against those
            of ``mean``. The eigenvalues of their correlations must be above 1e-11.

    Raises:
        ValueError: The shapes do not fit, a parameter is not finite, or ``cov`` is not symmetric
            and positive definite.

    Example:
        >>> d = ar.stats.MultivariateNormal([0.0, 1.0], [[4.0, 1.0], [1.0, 1.0]])
        >>> print(d.logpdf([[0.0, 1.0], [2.0, 1.0]]).round(3), d.std())
        [-2.387 -3.054] [2. 1.]
    """

    # A slot is left out of pickles and pytrees.
    __slots__ = ("_cache",)
    _cache: CovarianceCache
    _name = "multivariate_normal"
    domains = {"mean": FINITE, "cov": FINITE}
    _cores = ("x", "mean", "cov")

    def __init__(self, mean: Array, cov: Array, *, validate: bool = True) -> None:
        super().__init__(mean, cov, validate=validate)

    def _store(self, law: Any, validate: bool, *given: Any) -> None:
        self._law, self._unchecked = law, None
        self._parameters = _read_mean_and_cov(_cache_of(self), validate, *given)

    def _with_cache(self) -> tuple[Array, Array, CovarianceCache]:
        mean, cov = self._parameters
        return mean, cov, _cache_of(self)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return _normal_vectors(rng, size, *self._with_cache(), **options)

    def _core_rank(self, name: str) -> int:
        return _CORE_RANKS.get(name, 0)

    def _value(self, method: str, x: Any) -> Array:
        if self._labels:
            self._require_aligned(x=x)
        return _normal_density(method == "logpdf", x, *self._with_cache())

    def _gradients(self, method: str, x: Any, cotangent: Any, wrt: Names) -> dict[str, Array]:
        self._require_aligned(x=x, cotangent=cotangent)
        names, law = self._wanted(wrt), self._with_cache()
        found = _normal_gradients(method == "logpdf", names, x, cotangent, *law)
        return dict(zip(names, found, strict=True))

    def _summary(self, method: str) -> Array:
        return _normal_summary(method, *self._with_cache())

    def _divergence(self, other: Self) -> Array:
        return _normal_kl(*self._with_cache(), *other._with_cache())
