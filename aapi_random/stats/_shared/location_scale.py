"""What families with a location and a scale share: their formulas, and moving a standard draw."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from ..._arrays import Array, Namespace
from ..._engine.operation import Draw, Function, Inputs, Slope, Task
from ..._engine.rules import FINITE, NOT_NAN, POSITIVE, SCALE, Interval
from ..._formulas import Partials, Special, patched
from ..._formulas.velocity import Velocities
from ..._libraries import Placement
from ..._random.sampler import Sampler, staged_draw
from ...special._logarithms import log_ratio
from ...special._saddle_point import is_regular
from .._base.univariate import Continuous

_LOCATION_AND_SCALE = {"loc": NOT_NAN, "scale": SCALE}
SCALE_SLOPE = {"scale": Slope(1.0, lambda z: z)}
_LOCATION_AND_SCALE_SLOPES = {"loc": Slope(0.0, lambda z: 1), **SCALE_SLOPE}


def _is_huge(xp: Namespace, loc: Array, scale: Array) -> Array:
    """Where loc may make up for an offset that overflows, and both can be halved exactly."""
    floats = xp.finfo(loc.dtype)
    return (xp.abs(loc) > float(floats.max * floats.eps)) & (scale > float(floats.smallest_normal))


def moved(xp: Namespace, loc: Array, scale: Array, z: Array) -> Array:
    """``loc + scale * z`` for draws. As in the kernels' fused form, only the sum can overflow."""
    unit = xp.where(_is_huge(xp, loc, scale), 0.5, xp.ones_like(scale))
    scale = xp.where(xp.isinf(loc) & (scale > 1) & xp.isfinite(scale), 1.0, scale)
    return (loc * unit + scale * unit * z) / unit


def moved_sampler(name: str, generic: Callable[..., Array]) -> Sampler:
    """The sampler whose draws are ``loc + scale * z``."""
    return Sampler(name, _LOCATION_AND_SCALE, generic, slopes=_LOCATION_AND_SCALE_SLOPES)


def _affine(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    loc, scale, z = (placement.convert(x, task.dtype) for x in inputs.values())
    return [placement.xp.asarray(moved(placement.xp, loc, scale, z))]


_AFFINE = Function(
    "affine",
    dict.fromkeys(["loc", "scale", "z"]),
    _affine,
    label="moved_draw",  # "affine" is the label of a law.
    kernel="special/affine",
    is_internal=True,
)


def with_location_and_scale(standard: Draw, velocities: Velocities | None = None) -> Draw:
    """``loc + scale * z`` for a sampler's draw z. Its inputs are the sampler's, loc and scale."""
    return staged_draw(
        standard.name,
        {**standard.inputs, **_LOCATION_AND_SCALE},
        (standard, _AFFINE),
        velocities,
        label=f"{standard.name} with loc and scale",
        slopes=_LOCATION_AND_SCALE_SLOPES,
    )


def _standardized(xp: Namespace, x: Array, loc: Array, scale: Array) -> Array:
    floats = xp.finfo(loc.dtype)
    may_overflow = xp.abs(loc) > float(floats.max * floats.eps) / 8
    halved = xp.where(xp.isinf(x - loc), (x / 2 - loc / 2) / scale * 2, (x - loc) / scale)
    return patched(xp, (x - loc) / scale, may_overflow & (not xp.has_spare_digits), halved)


_STANDARDIZED: Special = Special(
    "standardized",
    ("x", "loc", "scale"),
    _standardized,
    partials=lambda xp, x, loc, scale: {
        "x": lambda: 1 / scale,
        "loc": lambda: -(1 / scale),
        "scale": lambda: -(_STANDARDIZED(x, loc, scale) / scale),
    },
)


def standardized(xp: Namespace, x: Array, loc: Array, scale: Array) -> Array:
    """``(x - loc) / scale``, even where the difference overflows."""
    return _STANDARDIZED(x, loc, scale)


def placed(xp: Namespace, loc: Array, scale: Array, offset: Callable[[Array], Array]) -> Array:
    """``loc + offset(scale)``, for an offset that is proportional to the scale."""
    halved = 2 * (loc / 2 + offset(scale / 2))
    return patched(xp, loc + offset(scale), _is_huge(xp, loc, scale), halved)


def log_distance(xp: Namespace, x: Array, loc: Array, scale: Array) -> Array:
    """``log|(x - loc) / scale|``, even where the difference or the quotient overflows."""
    halved = log_ratio(xp, xp.abs(x / 2 - loc / 2), scale) + math.log(2)
    return patched(xp, log_ratio(xp, xp.abs(x - loc), scale), xp.isinf(x - loc), halved)


class LocationScale(Continuous):
    """A law on the real line, which a subclass states for ``z = (x - loc) / scale``.

    Its parameters are any shapes, and then loc and scale. The standard formulas take the shapes.
    """

    domains: ClassVar[Mapping[str, Interval]] = {"loc": FINITE, "scale": POSITIVE}
    _standard_logpdf_formula: ClassVar[Callable[..., Array]]
    _standard_score_formula: ClassVar[Callable[..., Array]]
    _standard_quantile_formula: ClassVar[Callable[..., Array]]

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(loc, scale, validate=validate)

    @staticmethod
    def support_formula(xp: Namespace, *parameters: Array) -> tuple[Array, Array]:
        return -math.inf, math.inf

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Array:
        *shapes, loc, scale = parameters
        z = standardized(xp, x, loc, scale)
        return cls._standard_logpdf_formula(xp, z, *shapes) - xp.log(scale)

    @classmethod
    def _score_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Partials:
        if not hasattr(cls, "_standard_score_formula"):
            return {}
        *shapes, loc, scale = parameters
        z = standardized(xp, x, loc, scale)
        score = cls._standard_score_formula(xp, z, *shapes)
        # A large scale may bring back a product that overflows.
        in_scale = patched(xp, -(1 + z * score) / scale, xp.isinf(z * score), -z / scale * score)
        return {
            "x": lambda: score / scale,
            "loc": lambda: -score / scale,
            "scale": lambda: in_scale,
        }

    @classmethod
    def _quantile_formula(cls, xp: Namespace, q: Array, *parameters: Array, upper: bool) -> Array:
        *shapes, loc, scale = parameters
        z = cls._standard_quantile_formula(xp, q, *shapes, upper=upper)
        return placed(xp, loc, scale, lambda scale: scale * z)

    @classmethod
    def _velocity_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Partials:
        return {"loc": lambda: 1.0, "scale": lambda: standardized(xp, x, *parameters[-2:])}


class HeavyTailed(LocationScale):
    """A law whose log-tails, and their derivatives, stay finite where z overflows."""

    @classmethod
    def _log_tail_gradient_formula(
        cls, xp: Namespace, x: Array, *parameters: Array, upper: bool
    ) -> Partials:
        loc, scale = parameters[-2:]

        def in_scale() -> Array:
            log_tail = cls._formula("logsf" if upper else "logcdf")(x, *parameters)
            log_hazard = cls._formula("logpdf")(x, *parameters) - log_tail
            hazard = cls._hazard_formula(xp, x, *parameters, upper=upper)
            size = xp.exp(log_hazard + log_distance(xp, x, loc, scale))
            by_logarithms = xp.where(log_tail > -math.inf, size, 0.0) * xp.sign(x - loc)
            z = standardized(xp, x, loc, scale)
            fits = is_regular(xp, hazard) & xp.isfinite(z)
            slope = patched(xp, hazard * z, ~fits, by_logarithms)
            return slope if upper else -slope

        return {"scale": in_scale}
