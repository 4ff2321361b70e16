"""The multivariate normal's formulas, on a Cholesky factor and its inverse.

A matrix has two core axes, so they run in the caller's library, as composed.py describes. A bad
parameter makes its factor NaN, and so all that follows from it.
"""

import math
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Shape, broadcast, require_broadcast_to, shape_of
from ..._arrays.sums import sum_to
from ..._engine.checks import check, readable
from ..._engine.compiling import compiled_as
from ..._engine.operation import Inputs
from ..._engine.rules import FINITE, Rules
from ..._formulas.control import constant, current, formulas_in
from ..._formulas.formula import Partials, Special
from ..._libraries import HOST, Placement, is_lazy, locate, placement_of
from ..._libraries.inputs import bare, float_result, read
from ...special._series import LOG_ROOT_TWO_PI, log_minus_excess
from .._base.composed import composed
from .._base.density import Density
from .._shared.covariance import cholesky_or_nan, inverse_of_factor, outer_sum, times_rows

# So many of NumPy's numbers stay in cache through the steps of a density.
_PIECE = 2**15


class MultivariateNormalDensity(Density):
    """Only names the parameters."""

    intervals = MappingProxyType({"mean": FINITE, "cov": FINITE})
    cores = ("x", "mean", "cov")


def row_shapes(mean: Array, cov: Array) -> dict[str, Shape]:
    """What must broadcast to the shape of the vectors."""
    rows, matrices = shape_of(mean), shape_of(cov)
    if not rows or matrices[-2:] != rows[-1:] * 2:
        raise ValueError(
            "mean must be a vector of some length k and cov a k x k matrix, or batches of them, "
            f"got the shapes {rows} and {matrices}"
        )
    return {"mean": rows, "cov's rows": matrices[:-1]} if len(matrices) > 2 else {"mean": rows}


@compiled_as("reading")
def read_parameters(_: str, validate: bool, mean: Any, cov: Any) -> tuple[Array, Array]:
    given = {"mean": read("mean", mean), "cov": read("cov", cov)}
    placement = locate(None, given) or HOST
    if broadcast(row_shapes(*given.values()))[-1] == 0:
        raise ValueError("mean must have at least one component")
    if validate:
        with placement.selected():
            check(
                {name: bare(x) for name, x in given.items()},
                Rules(MultivariateNormalDensity.intervals),
            )
            if not is_lazy(given["cov"]):
                xp, matrices = readable(bare(given["cov"]))
                own = placement_of(matrices)
                if xp.any(xp.isnan(cholesky_or_nan(own.convert(matrices, own.widest()[0])))):
                    raise ValueError("cov must be symmetric and positive definite")
    return given["mean"], given["cov"]


def _diagonal(xp: Namespace, matrices: Array) -> Array:
    is_diagonal = constant(xp, np.eye(matrices.shape[-1])) == 1
    return xp.sum(xp.where(is_diagonal, matrices, 0.0), axis=-1)


def _nan_unless(xp: Namespace, mask: Array, values: Array) -> Array:
    """By a product, so that gradients are NaN too."""
    return values * xp.where(mask, constant(xp, 1.0), math.nan)


# As an operation, whose gradient is 0 for a cotangent of 0, even beside a NaN factor.
_PRODUCT = Special("product", ["value", "factor"], lambda xp, value, factor: value * factor)


def _may_hold(xp: Namespace, mask: Array) -> bool:
    return is_lazy(mask) or bool(xp.any(mask))


def _log_normaliser(xp: Namespace, mean: Array, lower: Array) -> Array:
    """Minus the log-density at the mean."""
    total = xp.sum(xp.log(_diagonal(xp, lower)) + LOG_ROOT_TWO_PI, axis=-1)
    return _nan_unless(xp, xp.all(xp.isfinite(mean), axis=-1), total)


def _shape(x: Array, mean: Array, cov: Array) -> Shape:
    if shape_of(x)[-1:] != shape_of(mean)[-1:]:
        raise ValueError(
            f"shape mismatch: x of shape {shape_of(x)} and mean of shape {shape_of(mean)} "
            "differ in their last axis"
        )
    return broadcast({"x": shape_of(x), **row_shapes(mean, cov)})


class _Factored:
    """The law, in the current scope."""

    def __init__(self, xp: Namespace, mean: Array, cov: Array) -> None:
        self.xp, self.placement, lower = xp, current.get().placement, cholesky_or_nan(cov)
        # A bad law is replaced by a harmless one, so that a cotangent of 0 finds no NaN in it.
        is_factored, is_finite = ~xp.isnan(lower[..., :1, :1]), xp.isfinite(mean)
        self.is_bad = ~(is_factored[..., 0, 0] & xp.all(is_finite, axis=-1))
        if _may_hold(xp, self.is_bad):
            lower = xp.where(is_factored, lower, constant(xp, np.eye(mean.shape[-1])))
            mean = xp.where(is_finite, mean, 0.0)
        self.mean, self.inverse = mean, inverse_of_factor(lower)
        self.normaliser = _log_normaliser(xp, mean, lower)

    def standardised(self, x: Array) -> tuple[Array, Array, Array]:
        """Points as independent normals, with 0 for any that overflow, and their log-densities.

        The third result says which are undefined. The first two hold no NaN for those.
        """
        xp, is_missing = self.xp, self.xp.isnan(x)
        has_missing = xp.any(is_missing, axis=-1)
        offsets = (xp.where(is_missing, 0.0, x) if _may_hold(xp, has_missing) else x) - self.mean
        is_far = xp.any(xp.isinf(offsets), axis=-1)
        z = times_rows(self.placement, self.inverse, xp.where(is_far[..., None], 0.0, offsets))
        is_far = is_far | ~xp.all(xp.isfinite(z), axis=-1)
        z = xp.where(is_far[..., None], 0.0, z)
        near = -xp.sum(0.5 * z * z, axis=-1) - self.normaliser
        undefined = has_missing | self.is_bad
        return z, xp.where(is_far & ~undefined, -math.inf, near), undefined

    def density(self, x: Array, is_log: bool) -> Array:
        xp, (_, logarithm, undefined) = self.xp, self.standardised(x)
        found = logarithm if is_log else xp.exp(logarithm)
        if not _may_hold(xp, undefined):
            return found
        return _PRODUCT(found, xp.where(undefined, math.nan, constant(xp, 1.0)))

    def log_density_of_rows(self, rows: Array) -> Array:
        """For one law in NumPy, which is quick only along a long last axis."""
        z = self.inverse @ np.subtract(rows.T, self.mean[:, None], order="C")
        logarithm = np.full(len(z), -0.5) @ np.square(z, out=z)
        logarithm -= self.normaliser
        is_plain = not (self.is_bad or np.isnan(logarithm.max()))
        return logarithm if is_plain else self.density(rows, is_log=True)

    def gradients(
        self, is_log: bool, names: Sequence[str], x: Array, weights: Array
    ) -> dict[str, Array]:
        """That in cov is yet to be ``completed`` with the sum of the "weights"."""
        xp, (z, logarithm, undefined), matrices = self.xp, self.standardised(x), self.inverse.shape
        is_defined = ~undefined | (weights == 0)
        weights = xp.where(logarithm == -math.inf, 0.0, weights)
        weights = _nan_unless(xp, is_defined, weights if is_log else weights * xp.exp(logarithm))
        scores = times_rows(self.placement, xp.matrix_transpose(self.inverse), z)
        scores = xp.where((weights == 0)[..., None] & ~xp.isfinite(scores), 0.0, scores)
        weighted = weights[..., None] * scores
        found = {
            "x": lambda: -sum_to(xp, weighted, x.shape),
            "mean": lambda: sum_to(xp, weighted, self.mean.shape),
            "cov": lambda: outer_sum(self.placement, weighted, scores, matrices),
            "weights": lambda: sum_to(xp, weights, matrices[:-2]),
        }
        return {name: found[name]() for name in (*names, "weights")}

    def completed(self, outer_products: Array, weights: Array) -> Array:
        transposed = self.xp.matrix_transpose
        precision = self.placement.library.matmul(transposed(self.inverse), self.inverse)
        twice = outer_products - weights[..., None, None] * precision
        return (twice + transposed(twice)) / 4


def _widened(placement: Placement, *values: Array) -> list[Array]:
    return [placement.convert(bare(x), placement.widest()[0]) for x in values]


def _pieces(placement: Placement, x: Array, mean: Array, cov: Array) -> list[slice]:
    """Of the rows of x, if they are NumPy's and share one law."""
    if placement is not HOST or (mean.ndim, cov.ndim) != (1, 2) or x.ndim == 1:
        return []
    step = max(_PIECE // x.shape[-1], 256)
    return [slice(start, start + step) for start in range(0, math.prod(x.shape[:-1]), step)]


@compiled_as("call")
def value(is_log: bool, x: Any, mean: Any, cov: Any) -> Array:
    given = {"x": read("x", x), "mean": read("mean", mean), "cov": read("cov", cov)}
    shape, placement = _shape(*given.values()), locate(None, given) or HOST
    (x, mean, cov), xp = map(bare, given.values()), placement.xp
    dtype = float_result(placement, given.values())
    with formulas_in(placement):
        law = _Factored(xp, *_widened(placement, mean, cov))
        if not (pieces := _pieces(placement, x, mean, cov)):
            result = placement.convert(law.density(_widened(placement, x)[0], is_log), dtype)
            return result[()] if placement is HOST else result
        rows, result = x.reshape(-1, shape[-1]), np.empty(shape[:-1], dtypes.numpy_dtype(dtype))
        for piece in pieces:
            logarithm = law.log_density_of_rows(rows[piece])
            result.reshape(-1)[piece] = logarithm if is_log else np.exp(logarithm)
    return result


@compiled_as("call")
def gradients(
    is_log: bool, names: Sequence[str], x: Any, mean: Any, cov: Any, cotangent: Any
) -> list[Array]:
    given = {"x": read("x", x), "mean": read("mean", mean), "cov": read("cov", cov)}
    shape, weights = _shape(*given.values()), read("cotangent", cotangent)
    require_broadcast_to({"cotangent": shape_of(weights)}, shape[:-1], "the density's shape")
    placement = locate(None, {**given, "cotangent": weights}) or HOST
    (x, mean, cov), dtype = map(bare, given.values()), float_result(placement, given.values())
    with formulas_in(placement):
        law = _Factored(placement.xp, *_widened(placement, mean, cov))
        if pieces := _pieces(placement, x, mean, cov):
            rows, weights = x.reshape(-1, shape[-1]), np.broadcast_to(weights, shape[:-1]).ravel()
            found: dict[str, Array] = {"mean": 0.0, "cov": 0.0, "weights": 0.0}
            found["x"] = np.empty(shape if "x" in names else 0, dtypes.numpy_dtype(dtype))
            for piece in pieces:
                own = _widened(HOST, rows[piece], weights[piece])
                for name, part in law.gradients(is_log, names, *own).items():
                    if name == "x":
                        found["x"].reshape(rows.shape)[piece] = part
                    else:
                        found[name] = found[name] + part
        else:
            found = law.gradients(is_log, names, *_widened(placement, x, weights))
        if "cov" in names:
            found["cov"] = law.completed(found["cov"], found["weights"])
        return [placement.convert(found[name], dtype) for name in names]


@compiled_as("call")
def summary(method: str, mean: Any, cov: Any) -> Array:
    def formula(xp: Namespace, inputs: Inputs) -> Array:
        mean, cov = inputs.values()
        normaliser = _log_normaliser(xp, mean, cholesky_or_nan(cov))
        if method == "entropy":
            return normaliser + mean.shape[-1] / 2
        found: Partials = {
            "mean": lambda: mean,
            "var": lambda: _diagonal(xp, cov),
            "std": lambda: xp.sqrt(_diagonal(xp, cov)),
            "least": lambda: xp.full_like(mean, -math.inf),
            "greatest": lambda: xp.full_like(mean, math.inf),
        }
        return _nan_unless(xp, ~xp.isnan(normaliser)[..., None], found[method]())

    return composed(formula, {"mean": mean, "cov": cov})


def _divergence(xp: Namespace, inputs: Inputs) -> Array:
    """The first law's factor, in the coordinates where the second is standard, says it all.

    Near the identity it comes from the matrices' difference, and so keeps its digits.
    """
    (mean, cov, other_mean, other_cov), placement = inputs.values(), current.get().placement
    length, matmul = mean.shape[-1], placement.library.matmul
    lower, other_lower = cholesky_or_nan(cov), cholesky_or_nan(other_cov)
    inverse = inverse_of_factor(other_lower)
    change = matmul(matmul(inverse, cov - other_cov), xp.matrix_transpose(inverse))
    is_near = xp.all(xp.abs(change) < 0.25 / length, axis=(-2, -1))[..., None]
    change = xp.where(is_near[..., None], (change + xp.matrix_transpose(change)) / 2, 0.0)
    near = cholesky_or_nan(constant(xp, np.eye(length)) + change)
    factor = xp.where(is_near[..., None], near, matmul(inverse, lower))
    below = xp.sum((factor * constant(xp, np.tri(length, k=-1))) ** 2, axis=-1)
    excess = xp.where(is_near, _diagonal(xp, change) - below, 0.0)
    own, others = _diagonal(xp, lower), _diagonal(xp, other_lower)
    ratio = own / others
    fits = (ratio > 1e-30) & (ratio < 1e30)
    log_ratio = xp.log(xp.where(fits, ratio, own)) - xp.log(xp.where(fits, 1.0, others))
    far = (ratio - 1) * (ratio + 1) - 2 * log_ratio
    pivots = xp.where(is_near, -log_minus_excess(xp, 1 + excess, excess), far)
    shift = times_rows(placement, inverse, mean - other_mean)
    is_good = xp.all(xp.isfinite(mean) & xp.isfinite(other_mean + 0 * own), axis=-1)
    return _nan_unless(xp, is_good, xp.sum(below + pivots + shift * shift, axis=-1) / 2)


@compiled_as("call")
def divergence(mean: Any, cov: Any, other_mean: Any, other_cov: Any) -> Array:
    if (lengths := (mean.shape[-1], other_mean.shape[-1]))[0] != lengths[1]:
        raise ValueError(f"shape mismatch: vectors of {lengths[0]} and of {lengths[1]} entries")
    others = {f"other {name}": x for name, x in row_shapes(other_mean, other_cov).items()}
    broadcast(row_shapes(mean, cov) | others)
    given = {"mean": mean, "cov": cov, "other mean": other_mean, "other cov": other_cov}
    return composed(_divergence, given)
