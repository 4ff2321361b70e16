"""The law of a monotone function of a draw, and of ``scale * law + loc``."""

import dis
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partialmethod, reduce
from hashlib import sha256
from itertools import pairwise
from operator import and_
from types import CodeType, FunctionType
from typing import Any, ClassVar

from ..._arrays import Array, Namespace
from ..._engine.checks import first_failure, require
from ..._engine.compiling import compiled_as
from ..._engine.operation import OWNERS
from ..._engine.plans import evaluate
from ..._engine.rules import FINITE, Relation
from ..._formulas import Formula, lift, patched
from ..._formulas.control import tracing_in
from ..._formulas.graph import Node, as_real, node, postorder, substitute
from ..._formulas.tracer import Tracer
from ..._loading import LOCK
from ...special._saddle_point import is_regular
from .._base import derived_moments
from .._base.combination import MappedCombination, applied, portable, readable
from .._base.composite import Composite, Pieces, Window, composed, cut, has_pieces, pieces
from .._base.derived_density import Density, Point, derivative, halfway
from .._base.derived_mode import landmark
from .._base.distribution import Distribution
from .._base.edges import ALL_POSITIVE, CONFIRM
from .._base.registry import TEMPLATES
from .._base.tail_formulas import TAILS
from .._base.traced_law import TracedLaw, states
from .._base.univariate import UnivariateDistribution
from .._shared.location_scale import standardized

Map = Callable[[Any, Any], Any]
Ends = tuple[float, float]
_ENDS = dict.fromkeys(["least", "greatest"])


@dataclass(frozen=True)
class _Through:
    """A weight at the image of a point. The map's parameters follow the weight's own extras."""

    kind: Any
    weight: Any

    @property
    def least_weight(self) -> float:
        return getattr(self.weight, "least_weight", 0.0)

    def __call__(self, point: Point, density: Density, *extras: Array) -> Array:
        xp, split = density.xp, len(extras) - len(self.kind._template.domains)
        y = self.kind._forward(xp, point.x, *extras[split:])
        if point.is_atom:
            y = self.kind._as_drawn(xp, y)
        error = xp.stop_gradient(self.kind._slope(xp, point.x, *extras[split:]) * point.error)
        image = Point(y, error, point.log_weight, lambda own: own.log(y), point.is_atom)
        return self.weight(image, density, *extras[:split])


@dataclass(frozen=True)
class _LogSlope:
    kind: Any
    least_weight = 0.1

    def __call__(self, point: Point, density: Density, *own: Array) -> Array:
        xp, slope = density.xp, abs(self.kind._slope(density.xp, point.x, *own))
        # A node may fall on a flat point, such as the cube's at 0, whose logarithm is integrable.
        return xp.where(((slope == 0) & (abs(point.x) < 1e-9)) | point.is_atom, 0.0, xp.log(slope))


class _Transformed(Composite):
    """``_forward(xp, x, *own)`` and ``_inverse`` take the template's own parameters."""

    _forward: ClassVar[Callable[..., Array]]
    _inverse: ClassVar[Callable[..., Array]]

    @classmethod
    def _complete(cls) -> None:
        super()._complete()
        if states(cls, "_atoms") and len(cls.domains) > 1:
            # An ordered pair has all parameters rounded as the draws are, so these meet the atoms.
            pair = dict(zip(cls.domains, (min, max), strict=False))
            cls._relations = [*cls._relations, Relation("", pair, lambda xp, x, y: x == x)]
        elif ends := cls._fixed_ends(_fixed_support(cls._made_of[0])):
            cls.support_formula = staticmethod(lambda xp, *_: ends)  # type: ignore[method-assign]

    @classmethod
    def _fixed_ends(cls, ends: Ends | None) -> Ends | None:
        """The ends of the support, if they are the same for all parameters."""
        if ends is None:
            return None
        least, greatest = (float(applied(cls._template._end(i), *ends)) for i in (0, 1))
        return least, greatest

    @classmethod
    def _slope(cls, xp: Namespace, x: Array, *own: Array) -> Array:
        return derivative(lambda x: cls._forward(xp, x, *own), 0)(x)

    @classmethod
    def _rises(cls, xp: Namespace, ends: Sequence[Array], *own: Array) -> Array:
        least, greatest = map(lift, ends)
        middle = halfway(xp, least, greatest)
        points = halfway(xp, least, middle), halfway(xp, middle, greatest)
        return cls._forward(xp, points[0], *own) <= cls._forward(xp, points[1], *own)

    @classmethod
    def _as_drawn(cls, xp: Namespace, y: Array) -> Array:
        """A point with a probability of its own, as a draw of the result's dtype would hold it."""
        is_rounded = xp.has_spare_digits and cls._made_of and states(cls, "_atoms")
        return xp.astype(y, xp.float32) if is_rounded else y

    @classmethod
    def _image(cls, xp: Namespace, end: Array, sign: float, *own: Array) -> Array:
        """The limit at an end, where the formula may be ``inf / inf``, or 1 / 0 of either sign."""
        y = cls._forward(xp, xp.where(end == 0, -sign * 0.0, end), *own)
        for far in 1e30, 80.0:
            y = patched(xp, y, xp.isnan(y) & xp.isinf(end), cls._forward(xp, sign * far, *own))
        return xp.where(xp.isinf(y), xp.stop_gradient(y), cls._as_drawn(xp, y))

    @classmethod
    def _images(cls, xp: Namespace, ends: Sequence[Array], *own: Array) -> tuple[Array, Array]:
        pairs = zip(ends, (-1.0, 1.0), strict=True)
        first, second = (cls._image(xp, lift(end), sign, *own) for end, sign in pairs)
        rises = cls._rises(xp, ends, *own)
        return xp.where(rises, first, second), xp.where(rises, second, first)

    @classmethod
    @cache
    def _end(cls, upper: int) -> Formula:
        def value(xp: Namespace, at: Any) -> Array:
            return cls._images(xp, list(at.values()))[upper]

        return Formula(f"end {upper} of {cls._head}", _ENDS, value, is_internal=True)

    @classmethod
    def support_formula(cls, xp: Namespace, *parameters: Array) -> tuple[Array, Array]:
        base, *own = cls._split(xp, parameters)
        return cls._images(xp, base.support(), *own)

    @classmethod
    def _valid_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        return cls._split(xp, parameters)[0].valid()

    @classmethod
    def _atoms_formula(cls, xp: Namespace, *parameters: Array) -> list[Array]:
        base, *own = cls._split(xp, parameters)
        return [cls._as_drawn(xp, cls._forward(xp, x, *own)) for x in base.atoms()]

    @classmethod
    def _source(cls, y: Array, base: TracedLaw, *own: Array) -> Array:
        """The base's point. Rounding may neither take it out of the support, nor off an atom."""
        xp = base.xp
        x = xp.clip(cls._inverse(xp, y, *own), *base.support())
        for atom in base.atoms():
            x = xp.where(y == cls._as_drawn(xp, cls._forward(xp, atom, *own)), atom, x)
        return x

    @classmethod
    def logpdf_formula(cls, xp: Namespace, y: Array, *parameters: Array) -> Array:
        base, *own = cls._split(xp, parameters)
        x, slope = cls._source(y, base, *own), derivative(lambda y: cls._inverse(xp, y, *own), 0)(y)
        other_way = -xp.log(abs(cls._slope(xp, x, *own)))
        stretch = patched(xp, xp.log(abs(slope)), ~is_regular(xp, abs(slope)), other_way)
        found = base.evaluate("logpdf", x) + xp.where(base.is_atom(x), 0.0, stretch)
        return patched(xp, found, xp.isinf(x), -math.inf)

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, y: Array, *parameters: Array, upper: bool, log: bool
    ) -> Array:
        base, *own = cls._split(xp, parameters)
        x = cls._source(y, base, *own)
        reflected = base.evaluate(TAILS[not upper, log], base.before(x))
        return xp.where(
            cls._rises(xp, base.support(), *own), base.evaluate(TAILS[upper, log], x), reflected
        )

    @classmethod
    def _of_quantile(cls, names: str, xp: Namespace, q: Array, *parameters: Array) -> Array:
        base, *own = cls._split(xp, parameters)
        x = xp.where(
            cls._rises(xp, base.support(), *own),
            *(base.evaluate(name, q) for name in names.split()),
        )
        return cls._as_drawn(xp, cls._forward(xp, x, *own))

    ppf_formula = partialmethod(_of_quantile, "ppf isf")
    isf_formula = partialmethod(_of_quantile, "isf ppf")
    ilogcdf_formula = partialmethod(_of_quantile, "ilogcdf ilogsf")
    ilogsf_formula = partialmethod(_of_quantile, "ilogsf ilogcdf")

    @classmethod
    def _landmark_formula(cls, xp: Namespace, k: Array, *parameters: Array) -> Array:
        base, *own = cls._split(xp, parameters)
        x = landmark(
            base, xp.where(cls._rises(xp, base.support(), *own), k, cls._landmarks - 1 - k)
        )
        return cls._forward(xp, x, *own)

    @classmethod
    def _expectation_formula(
        cls, xp: Namespace, weight: Any, extras: Sequence[Array], *parameters: Array
    ) -> Array:
        base, *own = cls._split(xp, parameters)
        return derived_moments.expectation(base, _Through(cls, weight), [*extras, *own])

    @classmethod
    def entropy_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        base, *own = cls._split(xp, parameters)
        return base.evaluate("entropy") + derived_moments.expectation(base, _LogSlope(cls), own)

    @classmethod
    def _may_miss(cls, method: str) -> bool:
        return method == "entropy" or super()._may_miss(method)

    @classmethod
    def _pieces_formula(cls, xp: Namespace, window: Window, *parameters: Array) -> Pieces:
        law, (base, *own) = TracedLaw.of(cls, xp, parameters), cls._split(xp, parameters)
        if window is None:
            return [(lift(0.0), law)]
        if not has_pieces(cls):
            return cut(law, window)
        (least, greatest), rises = law.support(), cls._rises(xp, base.support(), *own)
        first, second = (cls._source(xp.clip(y, least, greatest), base, *own) for y in window)
        inner = xp.where(rises, first, second), xp.where(rises, second, first)
        shift = xp.where((window[0] > greatest) | (window[1] < least), -math.inf, 0.0)
        return [(log + shift, composed(cls._head, x, *own)) for log, x in pieces(base, inner)]

    @classmethod
    @cache
    def _of_draws(cls) -> Formula:
        def value(xp: Namespace, at: Any) -> Array:
            return cls._forward(xp, *at.values())

        inputs = dict.fromkeys(["x", *cls.domains])
        return Formula(f"{cls._head}.draw", inputs, value, is_internal=True)


class _Affine(_Transformed):
    _head, domains = "affine", {"scale": FINITE, "loc": FINITE}

    @classmethod
    def _complete(cls) -> None:
        super()._complete()
        if states(cls, "_atoms"):  # The scale stretches a density, but no atom.
            cls.mode_formula = None  # type: ignore[assignment]

    @staticmethod
    def _forward(xp: Namespace, x: Array, scale: Array, loc: Array) -> Array:
        return xp.fma(scale, x, loc)

    @staticmethod
    def _inverse(xp: Namespace, y: Array, scale: Array, loc: Array) -> Array:
        return standardized(xp, y, loc, scale)

    @classmethod
    def _rises(cls, xp: Namespace, ends: Sequence[Array], *own: Array) -> Array:
        return own[0] > 0

    @classmethod
    def _fixed_ends(cls, ends: Ends | None) -> Ends | None:
        return ends if ends == (-math.inf, math.inf) else None

    @classmethod
    def _valid_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        base, scale, loc = cls._split(xp, parameters)
        return base.valid() & (scale != 0) & xp.isfinite(scale) & xp.isfinite(loc)

    @classmethod
    def _moment(cls, method: str, xp: Namespace, *parameters: Array) -> Array:
        base, scale, loc = cls._split(xp, parameters)
        factor = {"var": scale * scale, "std": abs(scale), "skewness": xp.sign(scale)}
        found = base.evaluate(method)
        if method in ("mean", "mode"):
            return cls._forward(xp, found, scale, loc)
        return factor.get(method, 1.0) * found

    mean_formula, var_formula = partialmethod(_moment, "mean"), partialmethod(_moment, "var")
    std_formula, mode_formula = partialmethod(_moment, "std"), partialmethod(_moment, "mode")
    skewness_formula = partialmethod(_moment, "skewness")
    kurtosis_formula = partialmethod(_moment, "kurtosis")

    @classmethod
    def entropy_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        base, scale, _ = cls._split(xp, parameters)
        if base.atoms():
            return super().entropy_formula(xp, *parameters)
        return base.evaluate("entropy") + xp.log(abs(scale))


@dataclass(frozen=True)
class _Functions:
    """Travels with a map's operations, so that another process makes its template again."""

    forward: Map
    inverse: Map

    def __reduce__(self) -> tuple[Any, ...]:
        return _head_of_map, (self.forward, self.inverse)


_POINT = node("input", (), "the point of a map")
# By the identities of the two graphs, and by the code of functions that are closed.
_heads: dict[tuple[Any, ...], str] = {}


@compiled_as("constant")
def _head_of_map(forward: Map, inverse: Map) -> str:
    codes = tuple(x.__code__ for x in (forward, inverse) if _is_closed(x))
    if len(codes) < 2:
        return _traced_head(forward, inverse)
    return _heads.get(codes) or _heads.setdefault(codes, _traced_head(forward, inverse))


def _is_closed(function: Map) -> bool:
    """Whether a function reads nothing but its two arguments, so that its code says all."""
    is_plain = isinstance(function, FunctionType) and not function.__closure__
    return is_plain and _reads_only_arguments(function.__code__)


@cache
def _reads_only_arguments(code: CodeType) -> bool:
    steps = {step.opname for step in dis.get_instructions(code)}
    is_open = steps & {"LOAD_GLOBAL", "IMPORT_NAME", "MAKE_FUNCTION"}
    return code.co_argcount + code.co_kwonlyargcount == 2 and not is_open


def _traced_head(forward: Map, inverse: Map) -> str:
    """The functions are traced at once, and those that compute alike share one template."""
    with tracing_in(xp := Tracer("float64")):
        graphs = [as_real(function(xp, _POINT)) for function in (forward, inverse)]
    if head := _heads.get(tuple(map(id, graphs))):
        return head
    order = {x: i for i, x in enumerate(postorder(graphs))}
    steps = [(x.op, getattr(x.value, "operation", x.value), *map(order.get, x.args)) for x in order]
    head = f"map_{sha256(repr([steps, *map(order.get, graphs)]).encode()).hexdigest()[:16]}"

    def function_of(graph: Node) -> Any:
        return staticmethod(lambda xp, x: substitute([graph], {_POINT: lift(x)})[0])

    with LOCK:
        if head not in TEMPLATES:
            functions = dict(zip(("_forward", "_inverse"), map(function_of, graphs), strict=True))
            type("_Transformed", (_Transformed,), {"_head": head, **functions})
            OWNERS[head], _heads[tuple(map(id, graphs))] = _Functions(forward, inverse), head
    return head


@cache
def _fault_of(head: str) -> Formula:
    """Of the ends of a support: 1 if the map is not monotone there, 2 if its inverse is wrong."""
    template = TEMPLATES[head]

    def value(xp: Namespace, at: Any) -> Array:
        points = list(at.values())
        for _ in range(4):
            points = [x for pair in pairwise(points) for x in (pair[0], halfway(xp, *pair))]
            points.append(at["greatest"])
        images = [template._forward(xp, x) for x in points[1:-1]]
        rises = reduce(and_, (a <= b for a, b in pairwise(images))) & (images[0] < images[-1])
        falls = reduce(and_, (a >= b for a, b in pairwise(images))) & (images[0] > images[-1])
        is_wrong = lift(False)
        for x, y in zip(points[1:-1], images, strict=True):
            allowed = 1e-5 * (abs(x) + abs(y / template._slope(xp, x))) + 1e-30
            is_testable = is_regular(xp, abs(y)) & (allowed < 1 + abs(x))  # It may have saturated.
            is_wrong |= is_testable & ~(abs(template._inverse(xp, y) - x) <= allowed)
        fault = xp.where(rises | falls, xp.where(is_wrong, 2.0, 0.0), 1.0)
        return xp.where(at["least"] < at["greatest"], fault, 0.0)

    return Formula(f"fault of {head}", _ENDS, value, is_internal=True)


class Transformed(MappedCombination):
    """The law of ``forward(xp, x)``, for a draw x of a continuous law.

    Both functions are traced as a law's formulas are, so they may use the element-wise functions of
    ``xp`` and ``ar.special``, and any number that they use is a constant. The Jacobian is derived.

    Args:
        base: A continuous law of one variable.
        forward: ``forward(xp, x)``, which rises or falls over the whole support of ``base``.
        inverse: ``inverse(xp, y)``, which undoes it.

    Raises:
        TypeError: ``base`` is not a continuous law of one variable, or a function cannot be traced.
        ValueError: ``forward`` is not monotone at the test points, or ``inverse`` is wrong.

    Example:
        >>> exp, log = (lambda xp, x: xp.exp(x)), (lambda xp, y: xp.log(y))
        >>> print(ar.stats.Transformed(ar.stats.Normal(), exp, log).mean().round(4))
        1.6487
    """

    _name, _map = "transformed", "affine"

    def __init__(
        self, base: Distribution, forward: Map, inverse: Map, *, validate: bool = True
    ) -> None:
        if not (callable(forward) and callable(inverse)):
            raise TypeError(
                "forward and inverse must be functions, such as lambda xp, x: xp.exp(x)"
            )
        self.forward, self.inverse, self._map = forward, inverse, _head_of_map(forward, inverse)
        self._combine(base, validate)

    def __setstate__(self, stored: Any) -> None:
        super().__setstate__(stored)
        if not self._parameters:
            self._map = _head_of_map(self.forward, self.inverse)

    def __repr__(self) -> str:
        if self._parameters:
            scale, loc = (self.parameters[name] for name in self._law.domains)
            return f"({scale!r} * {self.base!r} + {loc!r})"
        return f"Transformed({self.base!r}, {self.forward!r}, {self.inverse!r})"

    def _label_over(self, base: str) -> str:
        return f"{self._map}({base})"

    def _check_parts(self, validate: bool) -> None:
        if self._is_discrete:
            raise TypeError(f"only a continuous law can be transformed, got {self.base!r}")
        super()._check_parts(validate)
        if validate and self._parameters:
            if not evaluate(ALL_POSITIVE, None, None, CONFIRM, self._parameters[0]):
                require("scale", "not be 0", lambda xp, x: x != 0, self._parameters[0])
        elif validate and (ends := _fixed_support((base := self.base._as_formulas())._law)):
            _require_fixed_map(self._map, *ends)
        elif validate and (given := readable(base._parameters)):
            _require_map(self._map, *(applied(base._law._formula(end), *given) for end in _ENDS))

    def _map_draw(self, x: Array) -> Array:
        return applied(TEMPLATES[self._map]._of_draws(), x, *map(portable, self._parameters))

    def _combined_divergence(self, other: Any) -> Array:
        if isinstance(other, Transformed) and not self._parameters and other._map == self._map:
            return self.base.kl(other.base)
        return super()._combined_divergence(other)


def _require_map(head: str, *ends: Array) -> None:
    fault = applied(_fault_of(head), *ends)
    if found := first_failure(lambda xp, x, *_: x == 0, [fault, *ends], None):
        rule = "inverse must undo forward" if found[0] == 2 else "forward must be monotone"
        raise ValueError(f"{rule} on the support of base, from {found[1]} to {found[2]}")


_require_fixed_map = cache(_require_map)


@cache
def _fixed_support(kind: Any) -> Ends | None:
    with tracing_in(xp := Tracer("float64")):
        law = TracedLaw.of(kind, xp, [node("input", (), name) for name in kind.domains])
        least, greatest = map(lift, law.support())
    return (least.value, greatest.value) if least.op == greatest.op == "constant" else None


class _AffineLaw(Transformed):
    """The variant of ``Transformed`` that the operators of a law give."""

    _label, domains = "affine", _Affine.domains

    @classmethod
    def _times(cls, law: Any, scale: Array, loc: Array = 0.0) -> Any:
        if isinstance(scale, Distribution) or isinstance(loc, Distribution):
            raise TypeError("two laws cannot be added or multiplied. To mix them, use Mixture")
        made = Transformed.__new__(Transformed)
        made._law = cls
        made._combine(law, True, scale, loc)
        return made

    @classmethod
    def _plus(cls, law: Any, loc: Array) -> Any:
        if law._law is cls and isinstance(law._parameters[1], float) and not law._parameters[1]:
            return cls._times(law.base, law._parameters[0], loc)
        return cls._times(law, 1.0, loc)


UnivariateDistribution._affine = _AffineLaw
