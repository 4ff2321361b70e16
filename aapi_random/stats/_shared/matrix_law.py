"""The base of the laws whose parameters or points are matrices.

A formula has at most one core axis, so these laws compute in the caller's library and under its
transforms. The library differentiates them, so each branch must be finite where it is not taken.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any, ClassVar, Self, TypeAlias, Unpack

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import Shape, broadcast, require_broadcast_to, shape_of
from ..._engine.checks import check
from ..._engine.compiling import compiled_as
from ..._engine.operation import Function, Inputs
from ..._engine.plans import evaluate
from ..._engine.rules import FINITE, Interval, Rules
from ..._formulas import Special
from ..._libraries import HOST, Placement, is_lazy, locate
from ..._libraries.inputs import bare, float_result, read
from .._base.combination import applied
from .._base.composed_draws import Ingredients, composed_draw
from .._base.distribution import Distribution, Names
from .._base.registry import LAWS
from .covariance import may_hold
from .covariance_forms import Covariance, CovarianceCache, Precision, TriangularFactor
from .factor import Factor, placed
from .sampling import Key, Options, Size

_FORMS = {
    "cov": Covariance,
    "scale": Covariance,
    "precision": Precision,
    "scale_tril": TriangularFactor,
}
CORE_RANKS = {"mean": 1, "loc": 1} | dict.fromkeys(_FORMS, 2)

# A law's label; its cache, or False in a compiled function; and its ``dim``, if it has one.
Header: TypeAlias = tuple[str, Any, int]

_CHECK = {"outputs": (), "validate": "float64"}
_FLOAT64 = np.dtype(np.float64)
# An operation's gradient is 0 for a cotangent of 0, even beside a NaN factor.
_PRODUCT = Special("product", ["value", "factor"], lambda xp, value, factor: value * factor)


def nan_where(xp: Namespace, mask: Array | None, values: Array, core_rank: int = 0) -> Array:
    """A product makes the gradients NaN too. The mask lacks the last ``core_rank`` axes."""
    if mask is None:
        return values
    factor = xp.where(mask, math.nan, xp.ones_like(mask, dtype=values.dtype))
    return values * factor[(..., *[None] * core_rank)]


def event_of(given: Inputs) -> Shape:
    """The shape of one point: that of the vector among the parameters, or else of the matrix."""
    *names, matrix = filter(CORE_RANKS.__contains__, given)
    matrices = shape_of(given[matrix])
    if not names:
        if len(matrices) < 2 or matrices[-1] != matrices[-2]:
            raise ValueError(f"{matrix} must be a square matrix or a batch of them, got {matrices}")
        return matrices[-2:]
    if not (rows := shape_of(given[names[0]])) or matrices[-2:] != rows[-1:] * 2:
        raise ValueError(
            f"{names[0]} must be a vector of some length k and {matrix} a k x k matrix, or batches "
            f"of them, got the shapes {rows} and {matrices}"
        )
    return rows[-1:]


def point_shapes(given: Inputs, event: Shape) -> dict[str, Shape]:
    """For each parameter, the shape of one point for each of its batch."""
    shapes = {}
    for name, x in given.items():
        shape, rank = shape_of(x), CORE_RANKS.get(name, 0)
        if rank == len(event):
            shapes[name] = shape
        else:
            shapes[f"the points of {name}"] = shape[: len(shape) - rank] + event
    return shapes


@cache
def _check_of(name: str, interval: Interval) -> Function:
    return Function(f"check that {name} is {interval.text}", {name: interval}, lambda *_: [])


def _is_within(name: str, interval: Interval, x: Array) -> bool:
    """The engine's check takes a fraction of the time of a library's comparisons."""
    try:
        evaluate(_check_of(name, interval), None, None, _CHECK, x)
    except ValueError:
        return False
    return True


class Evaluator(ABC):
    """A law's mathematics, for its parameters as arrays of one call's placement.

    Args:
        dtype: That of the result.
        working: The dtype to compute in, if it is not the widest.
    """

    def __init__(
        self, header: Header, given: Inputs, placement: Placement, dtype: str, working: str = ""
    ) -> None:
        label, self.cache, dim = header
        self.given, self.domains, self.result_dtype = given, LAWS[label].domains, dtype
        self.placement, self.xp = placement, placement.xp
        self.dtype = working or ("float64" if placement is HOST else placement.widest()[0])
        self.event = (dim, dim) if dim else event_of(given)
        # That of one point for each of the batch.
        self.shape = broadcast(point_shapes(given, self.event))
        # A matrix is the last parameter.
        self.matrix_name = "" if dim else [*given][-1]

    def placed(self, value: Array) -> Array:
        return placed(self.placement, bare(value), self.dtype)

    def result(self, values: Array) -> Array:
        if self.placement is HOST:
            return np.asarray(values, dtypes.numpy_dtype(self.result_dtype))[()]
        return self.placement.convert(values, self.result_dtype)

    @cached_property
    def form(self) -> Covariance:
        kept = self.cache or CovarianceCache(_FORMS[self.matrix_name])
        return kept.get(bare(self.given[self.matrix_name]))

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.placement, self.dtype, self.form)

    def rules(self) -> Mapping[str, Interval]:
        """The ranges of the parameters that are not matrices."""
        return {name: rule for name, rule in self.domains.items() if name != self.matrix_name}

    def validate(self, wanted: bool = True) -> None:
        """Raise for a bad parameter, unless it is lazy."""
        options = _CHECK if wanted else _CHECK | {"validate": None}
        for name, rule in self.rules().items():
            evaluate(_check_of(name, rule), None, None, options, self.given[name])
        name = self.matrix_name
        if wanted and name and not is_lazy(self.given[name]) and self.form.is_bad is not None:
            check({name: bare(self.given[name])}, Rules({name: FINITE}))
            raise ValueError(f"{name} must be {self.form.rule}")

    @cached_property
    def _judged(self) -> tuple[dict[str, Array], Array | None]:
        xp, values, masks = self.xp, {}, []
        for name, rule in self.rules().items():
            x = values[name] = self.placed(self.given[name])
            if is_lazy(x) or not _is_within(name, rule, x):
                values[name] = xp.where(is_bad := ~rule.holds(x), max(rule.low + 1.0, 0.0), x)
                masks.append(xp.any(is_bad, axis=-1) if name in CORE_RANKS else is_bad)
        if self.matrix_name and self.form.is_bad is not None:
            masks.append(self.placement.convert(self.form.is_bad, "bool"))
        return values, reduce(or_, masks) if masks else None

    def parameter(self, name: str) -> Array:
        """A parameter, with a good value in place of each bad one."""
        return self._judged[0][name]

    @property
    def loss_allowed(self) -> float:
        """How many times a rounding error may grow before it shows in the result."""
        return float(max(dtypes.EPSILON[self.result_dtype], 2.0**-46) / dtypes.EPSILON[self.dtype])

    @property
    def is_bad(self) -> Array | None:
        """Where a parameter breaks its rules, or None if that is seen to be nowhere."""
        return self._judged[1]

    def or_bad(self, mask: Array) -> Array:
        return mask if self.is_bad is None else mask | self.is_bad

    def marked(self, values: Array, core_rank: int) -> Array:
        """Values for each of the batch, which are NaN where a parameter is bad."""
        shape = self.shape[: None if core_rank else -len(self.event)]
        if shape != shape_of(values):
            values = values + self.xp.zeros_like(self.xp.broadcast_to(values, shape))
        return nan_where(self.xp, self.is_bad, values, core_rank)

    def density(self, x: Array, is_log: bool) -> Array:
        xp, (logarithm, is_undefined, _) = self.xp, self.scored(x)
        found = logarithm if is_log else xp.exp(logarithm)
        if is_undefined is None or not may_hold(xp, is_undefined):
            return found
        return applied(_PRODUCT.formula(), found, nan_where(xp, is_undefined, self.placed(1.0)))

    def gradients(
        self, x: Array, is_log: bool, names: Sequence[str], cotangent: Array
    ) -> dict[str, Array]:
        xp, (logarithm, is_undefined, terms) = self.xp, self.scored(x)
        cotangent = self.placed(cotangent)
        weights = xp.where(logarithm == -math.inf, 0.0, cotangent)
        weights = weights if is_log else weights * xp.exp(logarithm)
        if is_undefined is not None:
            weights = nan_where(xp, is_undefined & (cotangent != 0), weights)
        scores = self.scores(shape_of(x), weights, *terms)
        return {name: scores[name]() for name in names}

    @abstractmethod
    def scored(self, x: Array) -> tuple[Array, Array | None, Sequence[Any]]:
        """The log-densities without a NaN; where they are undefined; and terms for ``scores``."""

    @abstractmethod
    def scores(self, shape: Shape, weights: Array, *terms: Any) -> Mapping[str, Any]:
        """For x of this shape, a function for each gradient of the weighted log-densities."""

    @abstractmethod
    def entropy(self) -> Array: ...

    @abstractmethod
    def summary(self, method: str) -> Array:
        """A moment, the mode or an end of the support, for each entry of a point."""

    @abstractmethod
    def kl(self, other: Self) -> Array: ...

    @abstractmethod
    def draw(self, ingredients: Ingredients) -> Array: ...

    def sample(self, ingredients: Ingredients) -> Array:
        if ingredients.validate and self.is_bad is not None:
            self.validate()
            # Rounding to float32 may be what broke a rule.
            check({n: bare(x) for n, x in self.given.items()}, Rules(self.rules(), (), self.dtype))
        return nan_where(self.xp, self.is_bad, self.draw(ingredients), len(self.event))


def _read(given: dict[str, Any]) -> tuple[dict[str, Array], Placement, str]:
    """The inputs of a method as they are read, and the placement and dtype of its result."""
    for x in given.values():
        if type(x) is not float and (type(x) is not np.ndarray or x.dtype is not _FLOAT64):
            break
    else:
        return given, HOST, "float64"
    inputs = {name: read(name.removeprefix("other "), x) for name, x in given.items()}
    placement = locate(None, inputs) or HOST
    deciding = (x for name, x in inputs.items() if name != "cotangent")
    return inputs, placement, float_result(placement, deciding)


def _evaluator(header: Header, parameters: Sequence[Any], **others: Any) -> tuple[Any, list[Array]]:
    """The law in the placement of a call, and that call's other inputs as they are read."""
    law = LAWS[header[0]]
    given, placement, dtype = _read(dict(zip(law.domains, parameters, strict=True), **others))
    rest = list(map(given.pop, others))
    return law._evaluator(header, given, placement, dtype), rest


def _shape_of_points(law: Evaluator, x: Array) -> Shape:
    if shape_of(x)[-len(law.event) :] != law.event:
        raise ValueError(
            f"shape mismatch: x of shape {shape_of(x)} must end in a point's shape, {law.event}"
        )
    return broadcast({"x": shape_of(x), "the law's points": law.shape})


@compiled_as("never")
def _cache_of(law: "MatrixLaw") -> CovarianceCache | None:
    """A compiled function gets False in place of this, and so factors the matrices itself."""
    if not hasattr(law, "_cache"):
        form = _FORMS.get([*law._law.domains][-1])
        law._cache = CovarianceCache(form) if form else None
    return law._cache


@compiled_as("reading")
def _read_matrix_law(header: Header, validate: bool, *parameters: Any) -> tuple[Array, ...]:
    law, _ = _evaluator(header, parameters)
    if law.shape[-1] == 0:
        name = next(name for name in law.given if name in CORE_RANKS)
        raise ValueError(f"{name} must have at least one component")
    with law.placement.selected():
        law.validate(validate)
    return tuple(law.given.values())


@compiled_as("call")
@np.errstate(all="ignore")
def _matrix_draws(
    header: Header, key: Key, size: Size, *parameters: Any, **options: Unpack[Options]
) -> Array:
    kind, dim = LAWS[header[0]], header[2]
    given = {name: read(name, x) for name, x in zip(kind.domains, parameters, strict=True)}
    event = (dim, dim) if dim else event_of(given)

    def compose(own: Ingredients) -> Array:
        return kind._evaluator(header, given, own.placement, own.dtype, own.precision).sample(own)

    return composed_draw(key, size, options, given, point_shapes(given, event), event, compose)


@compiled_as("call")
@np.errstate(all="ignore")
def _matrix_density(header: Header, is_log: bool, x: Any, *parameters: Any) -> Array:
    law, (x,) = _evaluator(header, parameters, x=x)
    _shape_of_points(law, x)
    with law.placement.selected():
        return law.result(law.density(bare(x), is_log))


@compiled_as("call")
@np.errstate(all="ignore")
def _matrix_gradients(
    header: Header, is_log: bool, names: Sequence[str], x: Any, cotangent: Any, *parameters: Any
) -> list[Array]:
    law, (x, cotangent) = _evaluator(header, parameters, x=x, cotangent=cotangent)
    batch = _shape_of_points(law, x)[: -len(law.event)]
    require_broadcast_to({"cotangent": shape_of(cotangent)}, batch, "the density's shape")
    with law.placement.selected():
        found = law.gradients(bare(x), is_log, names, bare(cotangent))
        return [law.result(found[name]) for name in names]


@compiled_as("call")
@np.errstate(all="ignore")
def _matrix_summary(header: Header, method: str, *parameters: Any) -> Array:
    law, _ = _evaluator(header, parameters)
    with law.placement.selected():
        if method == "entropy":
            return law.result(law.marked(law.entropy(), 0))
        return law.result(law.marked(law.summary(method), len(law.event)))


@compiled_as("call")
@np.errstate(all="ignore")
def _matrix_kl(header: Header, other_header: Header, *parameters: Any) -> Array:
    kind = LAWS[other_header[0]]
    count, names = len(kind.domains), (f"other {name}" for name in kind.domains)
    others = dict(zip(names, parameters[count:], strict=True))
    law, rest = _evaluator(header, parameters[:count], **others)
    given = dict(zip(kind.domains, rest, strict=True))
    other = kind._evaluator(other_header, given, law.placement, law.result_dtype)
    if law.event != other.event:
        raise ValueError(f"shape mismatch: points of the shapes {law.event} and {other.event}")
    broadcast({"the law's points": law.shape, "the other's": other.shape})
    with law.placement.selected():
        return law.result(law.kl(other))


class MatrixLaw(Distribution):
    """Hands each method to the class's ``Evaluator``, and keeps the factor of its matrix."""

    # A slot is left out of pickles and pytrees.
    __slots__ = ("_cache",)
    _cache: CovarianceCache | None
    _evaluator: ClassVar[type[Evaluator]]
    _event_rank: ClassVar[int]
    # The size of the points, if no parameter's shape gives it.
    _dim = 0

    def _header(self) -> Header:
        return self._law._label, _cache_of(self), self._dim

    def _store(self, law: Any, validate: bool, *given: Any) -> None:
        self._law, self._unchecked = law, None
        self._parameters = _read_matrix_law(self._header(), validate, *given)

    def _core_rank(self, name: str) -> int:
        return self._event_rank if name == "x" else CORE_RANKS.get(name, 0)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return _matrix_draws(self._header(), rng, size, *self._parameters, **options)

    def _value(self, method: str, x: Any) -> Array:
        if self._labels:
            self._require_aligned(x=x)
        return _matrix_density(self._header(), method == "logpdf", x, *self._parameters)

    def _gradients(self, method: str, x: Any, cotangent: Any, wrt: Names) -> dict[str, Array]:
        self._require_aligned(x=x, cotangent=cotangent)
        names, is_log = self._wanted(wrt), method == "logpdf"
        found = _matrix_gradients(self._header(), is_log, names, x, cotangent, *self._parameters)
        return dict(zip(names, found, strict=True))

    def _summary(self, method: str) -> Array:
        return _matrix_summary(self._header(), method, *self._parameters)

    def _divergence(self, other: Self) -> Array:
        return _matrix_kl(self._header(), other._header(), *self._parameters, *other._parameters)
