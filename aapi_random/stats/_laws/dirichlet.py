"""The Dirichlet distribution: gamma draws over their sum, scaled before any can underflow."""

import math
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import NON_NEGATIVE, POSITIVE, Relation
from ..._formulas.formula import Partials, Special
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._beta import beta_velocity
from ...special._exact import product_less, row_sum
from ...special._incomplete_beta.point import Form
from ...special._polygamma import DIGAMMA, LOG_MINUS_DIGAMMA, shape_divergence
from ...special._saddle_point import centre
from ...special._series import log_minus_excess
from ...special._trigamma import trigamma, trigamma_drop, trigamma_excess
from .._base.density import (
    Curvatures,
    Density,
    Scores,
    SteepScores,
    log_curvature,
    power_derivative_at_zero,
)
from .._base.distribution import Distribution
from .._base.edges import inside_simplex
from .._base.law import Law
from .._shared.components import Component, log_normaliser
from .._shared.shares import along_row, sum_tolerance
from .gamma import gamma_parts, join
from .gamma_density import GammaDensity


def _dirichlet(draws: Draws, alpha: Array) -> Array:
    xp = draws.xp
    base, boost = (
        xp.reshape(part, (-1, draws.row_length))
        for part in xp.broadcast_arrays(*gamma_parts(draws, 0, alpha))
    )
    peak = xp.maximum(xp.max(boost, axis=1, keepdims=True), draws.constant(-draws.largest))
    weight = join(draws, base, boost - peak)
    total = xp.sum(weight, axis=1, keepdims=True)
    return xp.reshape(xp.where(total > 0, weight / total, total), (-1,))


def _and_others(xp: Namespace, values: Array) -> tuple[Array, Array]:
    """A row's sum, and for each entry that of the others, however small."""
    total, error = row_sum(xp, values)
    return total, (total - values) + error


def _velocity(xp: Namespace, x: Array, alpha: Array) -> Array:
    """A share moves as its beta marginal does, and the others keep their proportions.

    Jankowiak and Obermeyer, "Pathwise derivatives beyond the reparameterization trick" (2018).
    """
    rest, others = ((xp.row_sum(v) - v) + xp.row_sum_error(v) for v in (x, alpha))
    slope = beta_velocity(alpha, others, xp.log(x) - xp.log(rest), Form.LOGIT)
    # A share that has underflowed, or is all of its row, stays where it is.
    return xp.where((x == 0) | (rest == 0), 0.0, x * slope / alpha)


DIRICHLET = Sampler(
    "dirichlet",
    {"alpha": NON_NEGATIVE},
    _dirichlet,
    relations=[
        Relation(
            "alpha must be at most 2**-48 of the largest float, so that a row's sum is finite",
            {"alpha": max},
            lambda xp, alpha: xp.isfinite(alpha * 2.0**48),
        )
    ],
    cores=["alpha"],
    whole_rows=True,
    velocities=lambda xp, at: {"alpha": lambda: _velocity(xp, at["x"], at["alpha"])},
)


@public
def dirichlet(key: Key, alpha: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw rows of non-negative shares that sum to 1.

    The density is ``prod(x**(alpha - 1)) / B(alpha)`` on the simplex. In torch and JAX a draw has a
    gradient in ``alpha``, to which a share that has underflowed adds nothing.

    Args:
        alpha: The concentrations, along the last axis. Its leading axes broadcast to ``size``. One
            of 0 gets the share 0.

    Returns:
        Shares of the shape ``(*size, alpha.shape[-1])``.

    Raises:
        ValueError: If a concentration is negative, NaN or infinite.

    Example:
        >>> ar.dirichlet(ar.key(1), [1.0, 2.0, 3.0], size=2).sum(-1).round(9).tolist()
        [1.0, 1.0]
    """
    return draw(DIRICHLET, key, size, options, alpha)


def _deviance(xp: Namespace, b: Array, excess: Array, log_ratio: Array) -> Array:
    """``b (r - 1 - log r)``, given r - 1 where it is small, and log r."""
    ratio = xp.exp(log_ratio)
    excess = xp.where(xp.abs(log_ratio) < 0.25, excess, ratio - 1)
    far = xp.exp(log_ratio + xp.log(b)) - b * (1 + log_ratio)
    return xp.where(xp.abs(log_ratio) < 0.25, -b * log_minus_excess(xp, ratio, excess), far)


# The step from a to b. It takes its value from the last input, and its derivatives from the others.
_STEP = Special(
    "step between shapes",
    ["a", "b", "step"],
    lambda xp, a, b, step: step,
    partials=lambda *_: {"a": lambda: -1.0, "b": lambda: 1.0, "step": lambda: 0.0},
)


def _shape_slopes(xp: Namespace, a: Array, b: Array, given_step: Array) -> Partials:
    step = _STEP(a, b, given_step)

    def in_b() -> Array:
        nodes = (a + step * (0.5 + side / 12**0.5) for side in (-1, 1))
        by_gauss = step * sum(trigamma_excess(xp, t) for t in nodes) / 2
        return xp.where(
            xp.abs(step) < a / 1000, by_gauss, LOG_MINUS_DIGAMMA(a) - LOG_MINUS_DIGAMMA(b)
        )

    return {"a": lambda: -step * trigamma_excess(xp, a), "b": in_b, "step": lambda: 0.0}


# As operations, since their branches are not finite where they are not taken.
_DEVIANCE = Special("deviance of a share", ["b", "excess", "log_ratio"], _deviance)
_SHAPE_DIVERGENCE = Special(
    "divergence of a shape", ["a", "b", "step"], shape_divergence, partials=_shape_slopes
)


class DirichletDensity(Density):
    """What belongs to a whole row keeps the last axis, with length 1."""

    name = "dirichlet"
    is_fused = True
    intervals = MappingProxyType({"alpha": POSITIVE})
    relations = DIRICHLET.relations
    cores = ("x", "alpha")

    @staticmethod
    def constants(dtype: str, inputs: Mapping[str, Array]) -> Mapping[str, float]:
        return {"tolerance": sum_tolerance(inputs.get("x"), dtype)}

    @cached_property
    def _components(self) -> Component:
        xp, x, (alpha,) = self.xp, self.x, self.parameters
        total, error = row_sum(xp, alpha)
        residual = -product_less(xp, total, x, alpha) - error * x
        return Component(xp, x, alpha, total, (total - alpha) + error, residual)

    @cached_property
    def _off_simplex(self) -> Array:
        total, error = row_sum(self.xp, self.x)
        return (total - 1) + error

    @cached_property
    def _parts(self) -> tuple[Array, Array]:
        """The log-density without the factors ``0**(alpha - 1)``, and the sum of their powers."""
        xp, x, components = self.xp, self.x, self._components
        factors = along_row(xp, components.log_factor(xp.where(x == 0, 0.0, xp.log(x))))
        constant = log_normaliser(xp, components.total, x.shape[-1])
        power = along_row(xp, xp.where(x == 0, components.shape - 1, 0.0))
        return factors + constant + centre(xp, components.total) * self._off_simplex, power

    def support(self) -> tuple[Array, Array]:
        return float(self.parameters[0].shape[-1] == 1), 1.0

    def supported(self) -> Array:
        xp = self.xp
        on_plane = xp.abs(self._off_simplex) <= self.inputs["tolerance"]
        return on_plane & xp.all(self.x >= 0, axis=-1, keepdims=True)

    def log_density(self) -> Array:
        regular, power = self._parts
        return self.xp.where(power == 0, regular, -power * math.inf)

    def scores(self) -> Scores:
        return {"x": self._components.score_in_x, "alpha": self._components.score_in_shape}

    def curvatures(self) -> Curvatures:
        xp, x, (alpha,) = self.xp, self.x, self.parameters
        return {
            ("x", "x"): lambda: log_curvature(xp, alpha - 1, x),
            ("x", "alpha"): lambda: 1 / xp.abs(x),
            ("alpha", "alpha"): lambda: -trigamma_drop(xp, alpha, self._components.others),
        }

    def couplings(self) -> Curvatures:
        return {("alpha", "alpha"): lambda: trigamma(self.xp, self._components.total)}

    def boundary_derivative(self) -> Array:
        xp, (alpha,), (regular, power) = self.xp, self.parameters, self._parts
        at_edge = (self.x == 0) & (alpha > 1) & (power > 0)
        return power_derivative_at_zero(xp, at_edge, power, (alpha - 1) * xp.exp(regular))

    def steep_scores(self) -> SteepScores:
        return {
            "x": lambda: (self.parameters[0] - 1, self.xp.abs(self.x)),
            "alpha": self._components.steep_score_in_shape,
        }

    def mean(self) -> Array:
        (alpha,) = self.parameters
        return alpha / along_row(self.xp, alpha)

    def variance(self) -> Array:
        total, others = _and_others(self.xp, self.parameters[0])
        return self.mean() * (others / total) / (total + 1)

    def entropy(self) -> Array:
        """That of the gamma draws, less that of their sum and the Jacobian's part."""
        xp, (alpha,), of_gamma = self.xp, self.parameters, GammaDensity.formulas["entropy"]
        total = along_row(xp, alpha)
        rest = of_gamma(total, 1.0) + (alpha.shape[-1] - 1) * DIGAMMA(total)
        return along_row(xp, of_gamma(alpha, 1.0)) - rest

    def kl(self, other: Law) -> Array:
        """That of gamma draws whose sums have the mean 1, less that of those sums."""
        xp, (a,), (b,) = self.xp, self.parameters, other.parameters
        first, second, step = along_row(xp, a), along_row(xp, b), b - a
        whole_step = row_sum(xp, step)[0]
        # Each mean over the other's, less 1. For close rows it comes from their exact difference.
        is_close = (xp.abs(step) < a / 2) & (xp.abs(whole_step) < first / 2)
        log_ratio = (xp.log(a) - xp.log(b)) + (xp.log(second) - xp.log(first))
        is_near = xp.abs(log_ratio) < 0.25
        near = xp.where(is_near, b, math.inf)
        excess = xp.where(is_close, a / first * whole_step - step, a / first * second - b) / near
        each = _SHAPE_DIVERGENCE(a, b, step) + _DEVIANCE(b, excess, log_ratio)
        return along_row(xp, each) - _SHAPE_DIVERGENCE(first, second, whole_step)


class Dirichlet(Distribution):
    """The density ``prod(x**(alpha - 1)) / B(alpha)`` on the simplex, for alpha > 0.

    The last axis of x and of ``alpha`` holds the shares of one point, and the density drops it.
    A point's shares must sum to 1: within 1e-9 in float64, 1e-5 in float32, 2e-3 in float16 and
    2e-2 in bfloat16, or the rounding of a long row's sum. The gradient in x treats each share as
    free. Where one concentration is nearly all of both sums, ``kl`` may be off by 1e-15 of that
    entry's own gamma divergence.

    Args:
        alpha: The concentrations.

    Raises:
        ValueError: If a concentration is not positive and finite.

    Example:
        >>> ar.stats.Dirichlet([1.0, 2.0, 5.0]).mean().tolist()
        [0.125, 0.25, 0.625]
    """

    _densities = (DirichletDensity,)

    def __init__(self, alpha: Array, *, validate: bool = True) -> None:
        super().__init__(DirichletDensity, validate, alpha)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return dirichlet(rng, self._parameters[0], size, **options)

    def _inside_support(self, x: Array, out: Array) -> Array:
        return inside_simplex(x, out, *self._parameters)
