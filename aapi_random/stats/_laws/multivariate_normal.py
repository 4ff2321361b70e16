"""The multivariate normal distribution: standard normals times one canonical factor."""

import math
from functools import partial
from typing import Any, Self, Unpack

import numpy as np

from ..._arrays import Array, dtypes
from ..._arrays.shapes import Part, Size
from ..._engine.checks import check
from ..._engine.draw_plan import (
    chunks_of,
    find_part,
    guard,
    key_input,
    require_writable,
    result_dtype,
    settle,
)
from ..._engine.key_source import Key, reserved
from ..._engine.operation import Task
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import NOT_NAN, Rules
from ..._engine.runner import is_transformed, run
from ..._libraries import HOST, Placement
from ..._libraries.inputs import bare, read, read_like
from ..._libraries.wrappers import is_labelled, labels_of, require_aligned
from .._base.density import Density
from .._base.distribution import Distribution, Names
from .._shared.covariance import factor_of, times_rows
from .multivariate_normal_density import (
    MultivariateNormalDensity,
    divergence,
    gradients,
    read_parameters,
    row_shapes,
    summary,
    value,
)
from .normal import NORMAL

_PIECE = 2**17
_CORE_RANKS = {"x": 1, "mean": 1, "cov": 2}


def _standard_normals(
    key: Key, placement: Placement, part: Part, precision: str, options: Options
) -> Array:
    if placement is HOST and options.get("region") is None:  # It has a native replay.
        return draw(NORMAL, key, part.shape, {"dtype": precision, "xp": np}, 0.0, 1.0)
    chunks = chunks_of(options, part), True
    task = Task(NORMAL, precision, part=part, validated=True, chunks=chunks)
    return run(task, placement, {"key": key_input(key, placement), "loc": 0.0, "scale": 1.0})[0]


def _correlated(placement: Placement, normals: Array, factor: Array, mean: Array) -> Array:
    xp, shape = placement.xp, normals.shape
    if (
        math.prod(shape) <= _PIECE
        or not placement.library.is_mutable
        or is_transformed(placement, {"normals": normals, "factor": factor, "mean": mean})
    ):
        return times_rows(placement, factor, normals) + mean
    # In place, a piece at a time. The axes before the parameters' own become the first.
    rank = max(mean.ndim, factor.ndim - 1)
    rows = normals if rank == len(shape) else xp.reshape(normals, (-1, *shape[-rank:]))
    step = max(_PIECE // math.prod(rows.shape[1:]), 256 if rank == 1 else 16)
    for start in range(0, rows.shape[0], step):
        piece = slice(start, min(start + step, rows.shape[0])), ...
        own_factor, own_mean = (
            x[piece] if x.ndim - core == rows.ndim and x.shape[0] > 1 else x
            for x, core in ((factor, 1), (mean, 0))
        )
        rows[piece] = times_rows(placement, own_factor, rows[piece]) + own_mean
    return xp.reshape(rows, shape)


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
    inputs = {"mean": read("mean", mean), "cov": read("cov", cov)}
    shapes = row_shapes(*inputs.values())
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
        if settings.validate and (check_valid != "ignore" or method == "cholesky"):
            cov = np.asarray(cov)
    with placement.selected(), reserved(key) as key:
        if settings.validate and (placement is not HOST or np.count_nonzero(mean != mean)):
            check({"mean": mean}, Rules({"mean": NOT_NAN}))
        factor = factor_of(cov, settings.validate, check_valid, tol, method)
        if not (placement is HOST and factor.dtype == mean.dtype == precision):
            factor, mean = placement.convert(factor, precision), placement.convert(mean, precision)
        normals = _standard_normals(key, placement, part, precision, options)
        result = _correlated(placement, normals, factor, mean)
        if out is None:
            return result if dtype == precision else placement.convert(result, dtype)
        with np.errstate(over="ignore"):
            out[...] = result
    return out


class MultivariateNormal(Distribution):
    """The normal distribution of vectors, which lie in the last axis of x.

    The density is ``exp(-d @ inv(cov) @ d / 2) / sqrt(det(2 pi cov))``, with ``d = x - mean``. Its
    error grows with the condition number of the correlations, and not with the variables' units.
    Gradients in ``cov`` are symmetric.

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

    _densities = (MultivariateNormalDensity,)

    def __init__(self, mean: Array, cov: Array, *, validate: bool = True) -> None:
        super().__init__(MultivariateNormalDensity, validate, mean, cov)

    def _store(self, density: type[Density], validate: bool, *given: Any) -> None:
        self._density, self._unchecked = density, None
        self._parameters = read_parameters("multivariate_normal", validate, *given)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        mean, cov = self._parameters
        return multivariate_normal(rng, mean, cov, size, "ignore", **options)

    def _core_rank(self, name: str) -> int:
        return _CORE_RANKS.get(name, 0)

    def _value(self, method: str, x: Any) -> Array:
        self._require_aligned(x=x)
        return value(method == "logpdf", x, *self._parameters)

    def _gradients(self, method: str, x: Any, cotangent: Any, wrt: Names) -> dict[str, Array]:
        self._require_aligned(x=x, cotangent=cotangent)
        names, (mean, cov) = self._wanted(wrt), self._parameters
        found = gradients(method == "logpdf", names, x, mean, cov, cotangent)
        return dict(zip(names, found, strict=True))

    def _summary(self, method: str) -> Array:
        return summary(method, *self._parameters)

    def _divergence(self, other: Self) -> Array:
        return divergence(*self._parameters, *other._parameters)
