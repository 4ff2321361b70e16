"""The multivariate normal distribution: standard normals times one canonical factor."""

import warnings
from typing import Unpack

import numpy as np

from .. import _rules
from .._arrays import Array, dtypes, exchange
from .._arrays.control import is_lazy
from .._arrays.inputs import as_input, shape_of, to_namespace
from .._arrays.placement import HOST, Placement
from .._arrays.shapes import Size
from .._libraries import has_torch_gradient
from ._call import Call
from ._composed import widest
from ._draw import run
from ._normal import NORMAL
from ._plan import Plan, find_part
from ._sampler import Key, Options, public


def _is_regular(placement: Placement, cov: Array) -> Array:
    """Judged on correlations, and far above rounding, so that all libraries agree."""
    xp = placement.xp
    variance = xp.linalg.diagonal(cov)
    spread = xp.sqrt(xp.where(variance > 0, variance, xp.ones_like(variance)))
    least = xp.min(xp.linalg.eigvalsh(cov / spread[:, None] / spread[None, :]))
    return least > float(xp.finfo(cov.dtype).eps) ** 0.7


def _symmetric_root(placement: Placement, cov: Array) -> Array:
    xp = placement.xp
    values, vectors = xp.linalg.eigh(cov)
    # As in NumPy, a negative eigenvalue counts by its size. Those that are only rounding become 0.
    values = xp.abs(values)
    noise = xp.max(values) * (4 * cov.shape[0] * float(xp.finfo(cov.dtype).eps))
    return (vectors * xp.sqrt(xp.where(values > noise, values, xp.zeros_like(values)))) @ vectors.mT


def _factor(placement: Placement, cov: Array) -> Array:
    """Cholesky's, or a singular matrix's symmetric root. Libraries' SVDs differ by rotations."""
    xp = placement.xp
    if cov.shape[0] == 0:
        return cov
    is_regular = _is_regular(placement, cov)
    if not is_lazy(is_regular):
        return xp.linalg.cholesky(cov) if is_regular else _symmetric_root(placement, cov)
    # The side that is not taken gets a harmless matrix, so that its gradient is finite.
    harmless = xp.eye(cov.shape[0], dtype=cov.dtype) * xp.arange(
        1, cov.shape[0] + 1, dtype=cov.dtype
    )
    return xp.where(
        is_regular,
        xp.linalg.cholesky(xp.where(is_regular, cov, harmless)),
        _symmetric_root(placement, xp.where(is_regular, harmless, cov)),
    )


def _reproduces(
    placement: Placement, factor: Array, cov: Array, tol: float, epsilon: float
) -> bool:
    xp = placement.xp
    if cov.shape[0] == 0:
        return True
    rounding = 8 * cov.shape[0] * epsilon * xp.max(xp.abs(cov))
    return bool(xp.all(xp.abs(factor @ factor.mT - cov) <= tol * (1 + xp.abs(cov)) + rounding))


def _checked_factor(call: Call, cov: Array, check_valid: str, tol: float, method: str) -> Array:
    if not isinstance(cov, np.ndarray) and call.placement.library == "dask":
        cov = np.asarray(cov)  # Every block needs all of it, and Dask has no eigh.
    elif not is_lazy(cov) and not has_torch_gradient(cov):
        cov = _rules.readable(cov)[1]
    placement = Placement.of(cov)
    real = widest(placement)[0]
    is_precise = real == "float64" and dtypes.name_of(cov.dtype) not in dtypes.FLOATS[:3]
    cov = to_namespace(cov, placement, real)
    is_checked = (call.validate or placement is HOST) and not is_lazy(cov)
    if is_checked:
        try:
            _rules.check({"cov": cov}, {"cov": _rules.FINITE})
        except ValueError:
            if call.validate:
                raise
            return np.full_like(cov, np.nan)
    factor = _factor(placement, cov)
    if not (call.validate and is_checked) or (check_valid == "ignore" and method != "cholesky"):
        return factor
    if not _reproduces(placement, factor, cov, tol, 2.0**-52 if is_precise else 2.0**-23):
        message = "covariance is not symmetric positive-semidefinite."
        if method == "cholesky":
            raise np.linalg.LinAlgError(message)
        if check_valid == "raise":
            raise ValueError(message)
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return factor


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
    """Draw vectors from the normal distribution with a mean of length k and a k x k covariance.

    For a regular ``cov`` the density is ``exp(-d @ inv(cov) @ d / 2) / sqrt(det(2 pi cov))``, with
    ``d = x - mean``. The result has the shape ``(*size, k)``. ``check_valid`` is "warn", "raise" or
    "ignore", for a ``cov`` that is not symmetric positive semi-definite within ``tol``. ``method``
    is accepted as in NumPy, and never changes the draws.
    """
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', got {method!r}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"check_valid must be 'warn', 'raise' or 'ignore', got {check_valid!r}")
    inputs = {"mean": as_input("mean", mean), "cov": as_input("cov", cov)}
    row = shape_of(inputs["mean"])
    if len(row) != 1 or shape_of(inputs["cov"]) != row * 2:
        raise ValueError(
            "mean must be a vector of some length k and cov a k x k matrix, "
            f"got the shapes {row} and {shape_of(inputs['cov'])}"
        )
    call = Call.of(key, options, {"mean": mean, "cov": cov}, Options.__annotations__)
    placement, out = call.placement, options.get("out")
    if out is not None:
        exchange.require_writable(out)
    dtype = call.result_dtype("float", options, inputs)
    part = find_part(size, options, {"mean": row}, row)
    if call.validate:
        _rules.check(inputs, {"mean": _rules.NOT_NAN})
    precision = dtypes.precision_of(dtype)
    standard = Plan(NORMAL, {"loc": 0.0, "scale": 1.0}, part, precision, placement, None)
    with placement.selected():
        factor = _checked_factor(call, inputs["cov"], check_valid, tol, method)
        factor = to_namespace(factor, placement, precision)
        normals = run(standard._replace(chunks=options.get("chunks"), keeps_rows=True), call)
        result = normals @ placement.xp.matrix_transpose(factor)
        result += to_namespace(inputs["mean"], placement, precision)
        result = to_namespace(result, placement, dtype)
    if out is None:
        return result
    out[...] = result
    return out
