"""The categorical distribution: an index for each row of weights or logits, by inversion."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import as_integer, broadcast, moved_axis, require_broadcast_to, shape_of
from ..._arrays.sums import sum_to
from ..._engine.compiling import compiled_as
from ..._engine.draw_plan import most_categories
from ..._engine.operation import Draw, Function, Inputs, Task
from ..._engine.plans import evaluate
from ..._engine.rules import LOGITS, WEIGHTS, Interval
from ..._engine.runner import is_transformed, run
from ..._formulas import Formula, Partials, Special, patched, weighted
from ..._formulas.blocks import evaluate_in_blocks
from ..._formulas.control import current, formulas_in
from ..._libraries import HOST, Placement, is_lazy, locate, placement_of
from ..._libraries.inputs import bare, float_result, read
from ..._random.categories import pick_categories
from .._base.combination import unrolled
from .._base.distribution import Names, Sources
from .._base.hooks import Fractions
from .._base.traced_law import TracedLaw, formula_of
from .._base.univariate import Discrete
from .._shared.by_logits import p_or_logits, require_one_form
from .._shared.probabilities import Probabilities, sum_less
from .._shared.sampling import Key, Options, Size, draw, public
from .._shared.summaries import ShapeMoments, from_moments
from .._shared.tables import Table

# A formula reads a whole row for each point. Beyond both of these, a table is quicker.
_SHORT_ROW, _FEW_POINTS = 32, 8
_QUANTILES = ("ppf", "isf", "ilogcdf", "ilogsf")
_AT_POINTS = ("logpdf", "pdf", "cdf", "sf", "logcdf", "logsf", *_QUANTILES)


def _sampler(name: str, rule: Interval) -> Draw:
    return Draw(
        "categorical",
        {name: rule},
        pick_categories,
        kernel=f"rows/categorical.{name}",
        label=f"categorical by {name}",
        cores=[name],
        values="count",
    )


CATEGORICAL, CATEGORICAL_BY_LOGITS = _sampler("p", WEIGHTS), _sampler("logits", LOGITS)


def _with_axis_last(name: str, rows: Array, axis: int) -> Array:
    try:
        axis = as_integer(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, got {axis!r}") from None
    rank = len(shape_of(rows := read(name, rows)))
    if not -rank <= axis < rank:
        raise np.exceptions.AxisError(axis, rank)
    return moved_axis(placement_of(rows).xp, rows, axis % rank, rank - 1)


@public
def categorical(
    key: Key,
    p: Array = None,
    size: Size = None,
    *,
    logits: Array = None,
    axis: int = -1,
    **options: Unpack[Options],
) -> Array:
    """Draw an index for each row of weights, or of their logarithms.

    Index k has the probability ``p[k] / sum(p)``, or ``softmax(logits)[k]``, to within 2**-52 for
    up to 2**26 categories of any dtype. Unlike with ``choice``, a last-bit change of the weights
    changes a draw only at a rounding edge, so libraries that round differently still agree.

    Args:
        p: Weights, which need not sum to 1. Their shape without ``axis`` broadcasts to ``size``.
        logits: In place of ``p``, its logarithm up to a constant. ``-inf`` masks a category.
        axis: The axis of the categories.

    Returns:
        Indices, as integers unless ``dtype`` says otherwise.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If a weight is negative, NaN or infinite, a row has no positive weight, or
            ``dtype`` cannot hold the indices.

    Example:
        >>> ar.categorical(ar.key(1), [[0, 3, 0], [5, 0, 0]], size=(3, 2)).tolist()
        [[1, 0], [1, 0], [1, 0]]
    """
    require_one_form(p, logits)
    sampler, rows = (CATEGORICAL, p) if logits is None else (CATEGORICAL_BY_LOGITS, logits)
    if type(axis) is not int or axis != -1:
        rows = _with_axis_last("p" if logits is None else "logits", rows, axis)
    return draw(sampler, key, size, options, rows)


# A maximum picks an entry sooner than a sum does, but only the sum has its derivatives.
_PICKED = Special(
    "picked entry",
    ["maximum", "sum"],
    lambda xp, maximum, _: maximum,
    partials=lambda *_: {"maximum": lambda: 0.0, "sum": lambda: 1.0},
)


def _needs_table(x: Array, row: Array) -> bool:
    """Whether many points share a long row. Under ``vmap``, a lazy x may hide any number."""
    if row.shape[-1] <= _SHORT_ROW:
        return False
    count = math.prod(broadcast({"x": shape_of(x), "its rows": row.shape[:-1]}))
    return is_lazy(x) or count > _FEW_POINTS * math.prod(row.shape[:-1])


def _read_point(law: Any, name: str, x: Any, row: Any) -> dict[str, Array]:
    (parameter,) = law.domains
    inputs = {name: read(name, x), parameter: read(parameter, row)}
    if (length := inputs[parameter].shape[-1]) > most_categories("bfloat16"):
        # An index is read in the working precision, and a quantile is given in the result's dtype.
        dtype = float_result(locate(None, inputs) or HOST, inputs.values())
        dtype = dtype if name == "q" else dtypes.precision_of(dtype)
        if length > most_categories(dtype):
            raise ValueError(f"{dtype} cannot tell apart {length} categories: widen {parameter}")
    return inputs


def _from_table(law: Any, method: str, dtype: str, x: Array, row: Array) -> Array:
    """A method at its points, by a look-up in its values at all the categories."""
    placement = current.get().placement
    if method.endswith("pdf"):
        table = Table(placement, law._formula(f"{method} table")(row))
        return table.at_category(x, -math.inf if method == "logpdf" else 0.0)
    weights, upper = Table(placement, law._formula("weights table")(row)), method.endswith("sf")
    log, log_probabilities = "log" in method, partial(law._formula("logpdf table"), row)
    table = weights.log_tails(upper, log_probabilities) if log else weights.tails(upper)
    if method in _QUANTILES:
        ends = (law._formula(end)(row) for end in ("least", "greatest"))
        return table.quantile(x, upper, log, dtype, *ends)
    return table.at_floor(x, *((-math.inf, 0.0) if log else (0.0, 1.0))[:: -1 if upper else 1])


def _in_blocks(law: Any, method: str, task: Task, placement: Placement, inputs: Inputs) -> Array:
    _, rows = inputs.values()
    # Each block makes its own table, so one that shares the rows must be as large as they are.
    is_shared = math.prod(task.operation.shape(inputs)) > math.prod(rows.shape)
    least = max(math.prod(rows.shape), 2**15) if is_shared else 1

    def terms(_: Namespace, arrays: Inputs) -> list[Array]:
        return [_from_table(law, method, task.dtype, *arrays.values())]

    return evaluate_in_blocks(terms, task, placement, inputs, least)


@compiled_as("call")
def _categorical_values(is_logits: bool, method: str, unchecked: Any, x: Any, row: Any) -> Array:
    law = _CategoricalByLogits if is_logits else Categorical
    inputs = _read_point(law, "q" if method in _QUANTILES else "x", x, row)
    options = {"outputs": (0,), "validate": unchecked}
    if method.endswith("pdf") and not _needs_table(*inputs.values()):
        return evaluate(law._operation(method), None, None, options, *inputs.values())[0]
    placement, operation = locate(None, inputs) or HOST, _BY_TABLE[law, method]
    if placement.library.is_chunked or not is_transformed(placement, inputs):
        return evaluate(operation, None, None, options, *inputs.values())[0]
    # The library differentiates the look-up, at a cost of points plus categories.
    operation.shape(inputs)
    dtype = float_result(placement, inputs.values())
    with formulas_in(placement) as scope:
        x, row = (placement.convert(bare(own), scope.dtype) for own in inputs.values())
        return placement.convert(_from_table(law, method, dtype, x, row), dtype)


@compiled_as("call")
def _categorical_gradients(
    is_logits: bool, method: str, outputs: tuple[int, ...], x: Any, row: Any, cotangent: Any
) -> Any:
    law = _CategoricalByLogits if is_logits else Categorical
    inputs = _read_point(law, "x", x, row) | {"cotangent": read("cotangent", cotangent)}
    (x, row, cotangent), operation = inputs.values(), law._operation(f"{method}_vjp")
    # The standard has no scatter, so only NumPy can sum the cotangents into a table.
    is_tallied = method.endswith("pdf") and (locate(None, inputs) or HOST) is HOST
    if not (is_tallied and _needs_table(x, row)):
        return evaluate(operation, None, None, {"outputs": outputs}, x, row, cotangent)
    shape, (name,) = operation.shape(inputs)[:-1], law.domains
    require_broadcast_to({"cotangent": shape_of(cotangent)}, shape, "the density's shape")
    dtype, table = float_result(HOST, [x, row]), law._formula(f"{method} table")
    with formulas_in(HOST):
        x, row, cotangent = (HOST.convert(bare(own), "float64") for own in inputs.values())
        given = {name: row, "cotangent": Table(HOST, row).tally(x, cotangent)}
        found = {1: run(table.operation.derivative.task("float64", given), HOST, given)[0]}
        if 0 in outputs:
            is_undefined = np.isnan(x) | np.isnan(law._formula("least")(row))
            found[0] = sum_to(np, np.where(is_undefined & (cotangent != 0), math.nan, 0.0), x.shape)
        return [HOST.convert(found[number], dtype)[()] for number in outputs]


def _result_form(parameters: Sequence[Array]) -> tuple[Placement, str]:
    placement = locate(None, {f"parameter {i}": x for i, x in enumerate(parameters)}) or HOST
    return placement, float_result(placement, parameters)


@compiled_as("call")
def _categories(rank: int, row: Array, *parameters: Array) -> Array:
    """The categories, along a first axis that comes before ``rank`` others."""
    placement, dtype = _result_form(parameters)
    k = np.arange(shape_of(row)[-1]).reshape(-1, *[1] * rank)
    return placement.convert(k, dtypes.precision_of(dtype))


@compiled_as("call")
def _divergence_of_tables(*given: Array) -> Array:
    """Two laws' log-masses below, on and above the categories come first, and then parameters."""
    placement, dtype = _result_form(given[6:])
    tables = (placement.xp.concat(own) for own in (given[:3], given[3:6]))
    rows = (moved_axis(placement.xp, own, 0, own.ndim - 1) for own in tables)
    first, second = (Categorical(logits=own, validate=False) for own in rows)
    found = placement.convert(first.kl(second), dtype)
    return found[()] if placement is HOST else found


class Categorical(Discrete):
    """The distribution of an index k into a row, with the probability ``p[k] / sum(p)``.

    The last axis holds the categories, and the others broadcast against x. The support runs from
    the first category with a positive weight to the last. A masked category has the probability 0,
    and its logit the gradient 0. ``kl`` has an absolute error of about 1e-15 times its square root.

    Args:
        p: Weights, which need not sum to 1. The gradient treats each as free.
        logits: In place of ``p``, its logarithm up to a constant. ``-inf`` masks a category.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If a weight is negative, NaN or infinite, or a row has no positive weight. A
            method raises it if its dtype cannot tell the categories apart, as float32 past 2**24.

    Example:
        >>> ar.stats.Categorical([1, 0, 3]).cdf([0, 1, 2]).round(4).tolist()
        [0.25, 0.25, 1.0]
        >>> ar.stats.Categorical(logits=[0, -np.inf, 800]).logpmf([0, 1]).tolist()
        [-800.0, -inf]
    """

    _name = "categorical"
    domains = {"p": WEIGHTS}
    _cores = ("p",)
    _kernels = {"logpdf": "special/categorical_logpdf"}
    _sampler = CATEGORICAL
    _probabilities = Probabilities.of_weights

    def __init__(self, p: Array = None, *, logits: Array = None, validate: bool = True) -> None:
        if logits is not None:
            self._law = _CategoricalByLogits
        super().__init__(p_or_logits(p, logits), validate=validate)

    def _value(self, method: str, x: Array) -> Array:
        if self._labels:
            self._require_aligned(x=x)
        is_logits = self._law is _CategoricalByLogits
        return _categorical_values(is_logits, method, self._unchecked, x, *self._parameters)

    def _gradients(self, method: str, x: Array, cotangent: Array, wrt: Names) -> dict[str, Array]:
        self._require_aligned(x=x, cotangent=cotangent)
        names, is_logits = self._wanted(wrt), self._law is _CategoricalByLogits
        outputs = tuple(int(name != "x") for name in names)
        (row,) = self._parameters
        found = _categorical_gradients(is_logits, method, outputs, x, row, cotangent)
        return dict(zip(names, found, strict=False))

    def _unrolled(self) -> tuple[str, Sources]:
        """As a part of another law, it is a mixture of its categories."""
        ((name, row),) = self._named().items()
        places = [(k,) for k in range(row.shape[-1])]
        label = f"mixture_by_{name}({', '.join(['count'] * len(places))})"
        return label, [(own, place) for own in ("", name) for place in places]

    def _as_formulas(self) -> Any:
        return unrolled(self)

    def _divergence_by_categories(self, *pair: Any) -> Array:
        """``kl`` of this law and one of another class, in either order."""
        given = *pair[0]._leaves().values(), *pair[1]._leaves().values()
        rank = max(len(law.batch_shape) for law in pair)
        k, logs = _categories(rank, *self._parameters, *given), []
        for law in pair:
            x = k if law._is_discrete else k + math.inf  # No category has any of its mass.
            logs += [law.logcdf(x[:1, ...] - 1), law.logpdf(x), law.logsf(x[-1:, ...])]
        return _divergence_of_tables(*logs, *given)

    @classmethod
    def _make_formula(cls, method: str) -> Formula:
        """The tables are "logpdf" and "pdf" at each category, and "weights" whose largest is 1."""
        kind, _, suffix = method.partition(" ")
        if method in ("logcdf", "logsf"):
            return cls._log_tail(method)
        if suffix != "table":
            return super()._make_formula(method)
        (name,) = cls.domains

        def value(law: TracedLaw) -> Array:
            of = cls._probabilities(law.xp, *law.parameters)
            return {"logpdf": of.log, "pdf": of.p, "weights": of.weight + 0 * of.total}[kind]

        def gradient(xp: Namespace, row: Array, cotangent: Array) -> Array:
            """The graph's own would cancel at a probability near 1."""
            of = cls._probabilities(xp, row)
            if kind == "logpdf":
                terms = xp.where(of.is_possible | xp.isnan(cotangent), cotangent, 0.0)
                own = xp.where(of.is_possible, weighted(cls._own_score(of, row), terms), 0.0)
            else:
                terms, own = cotangent * of.p, cotangent * of.jacobian * of.complement
            found = own - of.jacobian * sum_less(xp, terms, terms)
            is_masked = xp.row_all(cotangent == 0)
            return patched(xp, found, xp.isnan(of.total), xp.where(is_masked, 0.0, math.nan))

        def gradients(xp: Namespace, inputs: Inputs, cotangent: Array) -> Partials:
            return (
                {} if kind == "weights" else {name: partial(gradient, xp, inputs[name], cotangent)}
            )

        return formula_of(
            cls,
            method,
            "",
            value,
            weighted=gradients,
            cores=cls._cores,
            is_row_valued=True,
            is_internal=True,
        )

    @classmethod
    def _log_tail(cls, method: str) -> Formula:
        """It serves the explicit gradients. The tail's own categories make a row of their own."""
        ((name, rule),) = cls.domains.items()

        def parts(law: TracedLaw) -> tuple[Array, Array]:
            """The value, and its derivative in each entry of the row."""
            xp, row = law.xp, law.inputs[name]
            is_in = xp.row_index > law.x if method == "logsf" else xp.row_index <= law.x
            of, own = (cls._probabilities(xp, x) for x in (row, xp.where(is_in, row, rule.low)))
            rest, largest = (
                xp.row_sum(xp.where(is_in, 0.0, of.p)),
                xp.where(is_in, of.log, -math.inf),
            )
            value = xp.where(rest < 0.5, xp.log1p(-rest), xp.row_max(largest) + own.log_total)
            slope, has_mass = xp.where(is_in, own.jacobian * rest, -of.jacobian), own.total > 0
            is_inside = has_mass & ~xp.isnan(law.x)
            return law.masked(value, is_inside, -math.inf), law.masked(slope, is_inside, 0.0)

        def partials(law: TracedLaw) -> Partials:
            return {
                "x": lambda: law.masked(0.0, ~law.xp.isnan(law.x), 0.0),
                name: lambda: parts(law)[1],
            }

        return formula_of(cls, method, "x", lambda law: parts(law)[0], partials, cores=cls._cores)

    @staticmethod
    def _own_score(of: Probabilities, row: Array) -> Array:
        """The derivative of a category's log-probability in its own parameter."""
        return of.complement / row

    @classmethod
    def _chosen(cls, xp: Namespace, x: Array, row: Array) -> Probabilities:
        """The entry is picked first, so that a point takes only one logarithm."""
        is_chosen = xp.row_index == x
        entry = xp.row_max(xp.where(is_chosen, row, -math.inf))
        return cls._probabilities(
            xp, row, _PICKED(entry, xp.row_sum(xp.where(is_chosen, row, 0.0)))
        )

    @classmethod
    def _in_support_formula(cls, xp: Namespace, x: Array, row: Array) -> Array:
        return cls._chosen(xp, x, row).is_possible

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, row: Array) -> Array:
        return cls._chosen(xp, x, row).log

    @classmethod
    def pdf_formula(cls, xp: Namespace, x: Array, row: Array) -> Array:
        return cls._chosen(xp, x, row).p

    @classmethod
    def _score_formula(cls, xp: Namespace, x: Array, row: Array) -> Partials:
        of, is_chosen = cls._probabilities(xp, row), xp.row_index == x
        score = xp.where(is_chosen, cls._own_score(of, row), -of.jacobian)
        return dict.fromkeys(cls.domains, lambda: score)

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, p: Array) -> Fractions:
        of, is_chosen = Probabilities.of_weights(xp, p), xp.row_index == x
        top = xp.where(is_chosen, of.complement, 1 / of.total)
        return {"p": lambda: (top, xp.where(is_chosen, p, xp.row_max(p)))}

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, p: Array) -> Partials:
        of, is_chosen = Probabilities.of_weights(xp, p), xp.row_index == x
        chosen = xp.row_sum(xp.where(is_chosen, of.p, 0.0))
        return {"p": lambda: of.jacobian * xp.where(is_chosen, of.complement, -chosen)}

    @classmethod
    def _valid_formula(cls, xp: Namespace, row: Array) -> Array:
        return ~xp.isnan(cls._probabilities(xp, row).total)

    @classmethod
    def support_formula(cls, xp: Namespace, row: Array) -> tuple[Array, Array]:
        is_possible, k = cls._probabilities(xp, row).is_possible, xp.row_index
        least = xp.abs(xp.row_max(xp.where(is_possible, -k, -math.inf)))
        return least, xp.row_max(xp.where(is_possible, k, 0.0))

    @classmethod
    def mean_formula(cls, xp: Namespace, row: Array) -> Array:
        of = cls._probabilities(xp, row)
        return xp.row_sum(of.weight * xp.row_index) / of.total

    @classmethod
    def var_formula(cls, xp: Namespace, row: Array) -> Array:
        """Steps from the nearest whole number keep the digits of a mean that is almost one."""
        p, steps = cls._probabilities(xp, row).p, xp.row_index - xp.round(cls.mean_formula(xp, row))
        return xp.row_sum(p * (steps - xp.row_sum(p * steps)) ** 2)

    @staticmethod
    def mode_formula(xp: Namespace, row: Array) -> Array:
        return xp.abs(xp.row_max(xp.where(row == xp.row_max(row), -xp.row_index, -math.inf)))

    @classmethod
    def skewness_formula(cls, xp: Namespace, row: Array) -> Array:
        return cls._shape_moments(xp, row)[0]

    @classmethod
    def kurtosis_formula(cls, xp: Namespace, row: Array) -> Array:
        return cls._shape_moments(xp, row)[1]

    @classmethod
    def _shape_moments(cls, xp: Namespace, row: Array) -> ShapeMoments:
        p, steps = cls._probabilities(xp, row).p, xp.row_index - xp.round(cls.mean_formula(xp, row))
        return from_moments(xp, [xp.row_sum(p * steps**power) for power in range(1, 5)])

    @classmethod
    def entropy_formula(cls, xp: Namespace, row: Array) -> Array:
        of = cls._probabilities(xp, row)
        terms = xp.where(of.is_possible, of.weight * of.log_weight, 0.0)
        return of.log_total - xp.row_sum(terms) / of.total

    @classmethod
    def _entropy_gradient_formula(cls, xp: Namespace, row: Array) -> tuple[Array]:
        """``p log p`` counts as constant where p is 0."""
        of = cls._probabilities(xp, row)
        return (
            of.jacobian * (xp.where(of.is_possible, -of.log, 1.0) - cls.entropy_formula(xp, row)),
        )

    @classmethod
    def _mixed_kl_formula(cls, xp: Namespace, other: Any, row: Array, other_row: Array) -> Array:
        return cls._probabilities(xp, row).kl(xp, other._probabilities(xp, other_row))

    @classmethod
    def _kl_gradient_formula(
        cls, xp: Namespace, other: Any, row: Array, other_row: Array
    ) -> tuple[Array, Array]:
        return cls._probabilities(xp, row).kl_slopes(xp, other._probabilities(xp, other_row))


class _CategoricalByLogits(Categorical):
    _label = "categorical_by_logits"
    domains = {"logits": LOGITS}
    _cores = ("logits",)
    _compiled = ("logpdf", "logpdf_vjp", "kl", "kl_vjp")
    _sampler = CATEGORICAL_BY_LOGITS
    _probabilities = Probabilities.of_logits
    _score_fraction_formula = _edge_gradient_formula = None  # type: ignore[assignment]

    @staticmethod
    def _own_score(of: Probabilities, row: Array) -> Array:
        return of.complement


_BY_TABLE = {
    (law, method): Function(
        f"categorical.{method}",
        {"q" if method in _QUANTILES else "x": None, **law.domains},
        partial(_in_blocks, law, method),
        label=f"{law._label}.{method} by table",
        cores=law._cores,
    )
    for law in (Categorical, _CategoricalByLogits)
    for method in _AT_POINTS
}
