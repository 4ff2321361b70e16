"""Maximum likelihood: reads and checks the arguments of ``fit``, and arranges them as rows."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from ..._arrays import Array, Namespace, shapes
from ..._engine.checks import check
from ..._engine.compiling import compiled_as
from ..._engine.rules import NON_NEGATIVE, Interval, Rules
from ..._formulas.control import formulas_in
from ..._libraries import HOST, Library, Placement, is_lazy, locate, placement_of
from ..._libraries.inputs import bare, float_result, on_host, read
from ..._libraries.wrappers import labels_of, require_aligned
from ...typing import Result
from .._base.combination import Combination
from .._base.distribution import Distribution
from .._base.traced_law import ZERO_OF_UNDEFINED_SLOPE
from .._base.univariate import UnivariateDistribution
from .ascent import Ascent
from .likelihood import Data, Likelihood, Point
from .start import starting_values

Law = TypeVar("Law", bound=UnivariateDistribution)
_DATA_RULES = {
    "weights": NON_NEGATIVE,
    "censored": Interval(-1, 1, includes="both", whole=True, text="-1, 0 or 1"),
}


class FitResult(NamedTuple, Generic[Law]):
    """What ``fit`` has found. Each array has one element for each row of the data.

    In a row that has not converged, the fitted parameters, their errors and ``loglik`` are NaN.

    Attributes:
        distribution: The fitted law. Its ``parameters`` has the estimates and the fixed values.
        stderr: The standard error of each fitted parameter, by name. It is NaN for an estimate on
            an edge, such as an end of ``Uniform``, whose error is not normal.
        loglik: The log-likelihood at the estimates.
        converged: Whether the estimates are a local maximum of the likelihood.

    Example:
        >>> found = ar.stats.fit(ar.stats.Poisson, [[2, 4, 6, 4], [0, 0, 0, 0]])
        >>> found.distribution.mean().round(6), found.stderr["lam"].round(6), found.converged
        (array([4., 0.]), array([ 1., nan]), array([ True,  True]))
    """

    distribution: Law
    stderr: dict[str, Result]
    loglik: Result
    converged: Result


@compiled_as("outside")
def fit(
    law: type[Law],
    x: Array,
    *,
    axis: int = -1,
    weights: Array = None,
    censored: Array = None,
    fixed: Mapping[str, Array] | None = None,
    initial: Mapping[str, Array] | None = None,
) -> FitResult[Law]:
    """Fit a law of one variable to each row of the data, by maximum likelihood.

    The standard errors come from the observed information. The results have no gradients.

    Args:
        law: A class, built in or your own.
        x: The data.
        axis: The axis of x that lists the points of one fit.
        weights: How many times each point counts. They broadcast against x. A weight of 0 hides
            its point, even a NaN.
        censored: 1 or True where the value is known only to lie above x, -1 where it lies below
            x, and 0 where it is x. It broadcasts against x.
        fixed: Values by name for the parameters that are not to be fitted, which must include
            the whole ones. Each is one number, or one for each row.
        initial: Likewise, starting values. Those that are left out are chosen from the data. A
            name such as ``rate`` or ``logits``, here or in ``fixed``, selects that form of the law.

    Returns:
        The fitted distribution, the standard errors, the log-likelihood, and where the fit has
        converged. They are in the data's library and on its device.

    Raises:
        TypeError: ``law`` is not the class of a law of one variable.
        NotImplementedError: torch is asked for a gradient of the fit, or to ``vmap`` it.
        ValueError: A name is unknown, a value is out of its range, a whole parameter is not fixed,
            or a point lies outside the support.

    Example:
        >>> found = ar.stats.fit(ar.stats.Exponential, [1, 2, 3, 6], censored=[0, 0, 0, 1])
        >>> print(found.distribution.mean().round(4), found.stderr["scale"].round(4))
        4.0 2.3094
    """
    fixed, initial = _by_name("fixed", fixed), _by_name("initial", initial)
    form = _form_of(law, fixed, initial)
    free = [name for name in form.domains if name not in fixed]
    optional = {"weights": weights, "censored": censored}
    given = {"x": x} | {name: own for name, own in optional.items() if own is not None}
    points = {name: read(name, own) for name, own in given.items()}
    values = {n: read(n, own, form.domains[n].whole) for n, own in (fixed | initial).items()}
    shape = shapes.broadcast({name: shapes.shape_of(own) for name, own in points.items()})
    if not hasattr(axis, "__index__"):
        raise TypeError(f"axis must be one integer, got {axis!r}")
    (axis,) = shapes.as_axes(axis, len(shape)) if shape else (0,)
    if not shape or not shape[axis]:
        raise ValueError(f"x has no points along axis {axis}: its shape is {shape}")
    _require_aligned(given, fixed | initial, axis - len(shape))
    # The space keeps x apart from a user's parameter of that name.
    placement = (
        locate(None, values | {n + " " * (n in values): x for n, x in points.items()}) or HOST
    )
    dtype = float_result(placement, [points["x"]])
    with formulas_in(placement):
        check({name: bare(own) for name, own in values.items()}, _rules_of(form, values))
        rows = partial(_fit_rows, form, [[*points], [*fixed], [*initial]])
        columns = _as_columns(placement, points, values, shape, axis)
        found = _applied(placement, rows, columns, 2 * len(free) + 2)
        *results, converged = (found[..., i] for i in range(found.shape[-1]))
        results = [placement.convert(own, dtype) for own in results]
        *results, loglik = (own[()] if placement is HOST else own for own in results)
        values |= dict(zip(free, results, strict=False))
        # A user's class may have other arguments than its parameters, so its __init__ is passed by.
        fitted = law.__new__(law)
        fitted._law = form
        Distribution.__init__(fitted, *map(values.get, form.domains), validate=False)
        errors = dict(zip(free, results[len(free) :], strict=True))
        return FitResult(fitted, errors, loglik, converged > 0)


def _by_name(argument: str, given: Any) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{argument} must be a dict of values by name, got {given!r}")
    return dict(given or {})


def _form_of(law: Any, fixed: Mapping[str, Any], initial: Mapping[str, Any]) -> Any:
    """The class, or its variant for other parameters, that has all of these names."""
    if issubclass(kind := law if isinstance(law, type) else type(law), Combination):
        raise TypeError(
            f"fit cannot fit a {kind.__name__}, which is made of other laws. Write its density in "
            "a subclass of ar.stats.Continuous or ar.stats.Discrete, and fit that"
        )
    if not (law is kind and issubclass(law, UnivariateDistribution) and law._law):
        raise TypeError(
            "fit takes the class of a law of one variable whose parameters are numbers, such as "
            f"ar.stats.Gamma, got {law!r}"
        )
    if law._cores:
        raise TypeError(
            f"fit cannot fit {law.__name__}, whose parameter is a row. Its estimate is the "
            "frequency of each category"
        )
    forms = [own for own in law._variants if {*fixed, *initial} <= {*own.domains}]
    if not forms:
        known = " or ".join(f"({', '.join(own.domains)})" for own in law._variants)
        named = ", ".join(map(repr, {**fixed, **initial}))
        raise ValueError(f"{law.__name__} has the parameters {known}, but got {named}")
    if both := ", ".join(name for name in fixed if name in initial):
        raise ValueError(f"{both} cannot be both in fixed and in initial")
    if whole := [n for n, rule in forms[0].domains.items() if rule.whole and n not in fixed]:
        raise ValueError(f"fit cannot estimate whole numbers: give {', '.join(whole)} in fixed")
    if len(fixed) == len(forms[0].domains):
        raise ValueError(f"every parameter of {law.__name__} is fixed, so there is none to fit")
    if law._name == "triangular" and "mode" not in {*fixed, *initial}:
        raise ValueError(
            "the likelihood of Triangular has a local maximum in mode at many of the points. Give "
            "mode in fixed, or in initial to climb from there"
        )
    return forms[0]


def _require_aligned(points: Mapping[str, Any], values: Mapping[str, Any], axis: int) -> None:
    """Raise if pandas' or xarray's labels conflict. ``axis`` counts from the end."""
    labelled = {name: labels_of(own) for name, own in points.items()}
    require_aligned(labelled, {})
    rows = {n: own[:axis] + own[axis:][-axis <= len(own) :] for n, own in labelled.items()}
    require_aligned(rows | {name: labels_of(own) for name, own in values.items()}, {})


def _rules_of(form: Any, values: Mapping[str, Array]) -> Rules:
    relations = [rule for rule in form._relations if {*rule.hardest} <= {*values}]
    return Rules({name: form.domains[name] for name in values}, relations)


def _as_columns(
    placement: Placement,
    points: Mapping[str, Array],
    values: Mapping[str, Array],
    shape: shapes.Shape,
    axis: int,
) -> list[Array]:
    """All inputs with the same leading axes, and a last one of the points or of one value."""
    xp, dtype, batch = placement.xp, placement.widest()[0], shape[:axis] + shape[axis + 1 :]
    own_shapes = {name: shapes.shape_of(own) for name, own in values.items()}
    shapes.require_broadcast_to(own_shapes, batch, "the shape of x without its axis of points,")

    def broadcast(own: Array, shape: shapes.Shape) -> Array:
        return xp.broadcast_to(placement.convert(bare(own), dtype), shape)

    data = [shapes.moved_axis(xp, broadcast(x, shape), axis, len(batch)) for x in points.values()]
    return [*data, *(broadcast(own, batch)[..., None] for own in values.values())]


def _applied(
    placement: Placement, rows: Callable[..., Array], columns: list[Array], width: int
) -> Array:
    """A function of whole rows, which gives ``width`` numbers for each."""
    library = placement.library
    if library.is_chunked:
        lengths = columns[0].chunksize[:-1]
        blocks = [own.rechunk((*lengths, own.shape[-1])) for own in columns]
        chunks = (*blocks[0].chunks[:-1], (width,))
        return placement.xp.map_blocks(rows, *blocks, dtype=blocks[0].dtype, chunks=chunks)
    if any(map(library.has_gradient, columns)):
        raise NotImplementedError(f"fit passes no gradient on. Use {library.how_to_detach} first")
    # JAX would take seconds to compile the steps for each new shape, and NumPy shares its memory.
    if library.has_static_shapes and all(on_host(own) is not None for own in columns):
        found = rows(*(HOST.convert(on_host(own), "float64") for own in columns))
        return placement.convert(found, placement.widest()[0])
    return rows(*columns)


def _fit_rows(form: Any, names: list[list[str]], *columns: Array) -> Array:
    """The estimates, their errors, the log-likelihood and whether it converged, on a last axis.

    ``names`` lists those of the columns: the data, the fixed parameters and the initial ones.
    """
    placement, batch = placement_of(columns[0]), tuple(columns[0].shape[:-1])
    xp, library, is_traced = placement.xp, placement.library, any(map(is_lazy, columns))
    if is_traced and type(library).while_loop is Library.while_loop:
        raise NotImplementedError(
            f"fit loops until it converges, which a transform of {library.name} cannot record. "
            "Call it outside the transform: it fits each row of a batch"
        )
    with formulas_in(placement):
        flat = (xp.reshape(library.detach(x), (math.prod(batch), x.shape[-1])) for x in columns)
        points = {name: next(flat) for name in names[0]}
        fixed, initial = ({name: next(flat)[:, 0] for name in own} for own in names[1:])
        data, unit = _checked_data(xp, points, is_traced)
        likelihood = Likelihood(form, placement, data, fixed)
        # Outside a trace, JAX would compile its own loop anew at each call.
        loop = library.while_loop if is_traced else partial(Library.while_loop, library)

        def start_at(is_wanted: Array, shunned: Array) -> Point:
            start = likelihood.at(
                starting_values(likelihood, initial, is_wanted, shunned), is_wanted
            )
            is_first = not is_traced and xp.all(xp.isnan(shunned))
            if is_first and xp.any(is_wanted & (start.value == -math.inf)):
                raise ValueError(
                    f"x has a point outside the support of {form._variants[0].__name__}, or one "
                    "whose likelihood is 0, at every starting value that was tried. Hide it with a "
                    "weight of 0, or give parameters that allow it in initial"
                )
            return start

        estimates, errors, value = Ascent(likelihood, loop).run(start_at, unit > 0)
        estimates = list(xp.unstack(estimates))
        if form._name == "vonmises" and "mu" not in fixed:  # Its likelihood is periodic.
            estimates[0] = estimates[0] - math.tau * xp.round(estimates[0] / math.tau)
        last = xp.stack([value * unit, xp.astype(~xp.isnan(value), value.dtype)])
        found = [xp.stack(estimates), errors / xp.sqrt(unit), last]
        packed = xp.reshape(xp.concat(found).T, (*batch, 2 * len(likelihood.free) + 2))
        if is_traced:  # A gradient of 0 would pass for the truth.
            packed = packed + ZERO_OF_UNDEFINED_SLOPE(sum(xp.sum(x) for x in columns))
        return packed


def _checked_data(
    xp: Namespace, points: Mapping[str, Array], is_traced: bool
) -> tuple[Data, Array]:
    """The data with rescaled weights, and what they were divided by. That is NaN for a bad row.

    The lightest point then counts once, as a rare event in a table of frequencies does, unless the
    weights would sum to more points than the ascent can resolve.
    """
    check(points, Rules({name: _DATA_RULES[name] for name in points if name != "x"}))
    x, side = points["x"], points.get("censored")
    weight = points["weights"] if "weights" in points else xp.ones_like(x)
    is_bad = ~xp.isfinite(x) & (weight != 0)
    if not is_traced and xp.any(is_bad):
        raise ValueError("x must be finite, but has a NaN or an infinity. A weight of 0 hides one")
    is_bad = is_bad | (weight < 0)
    is_bad = is_bad if side is None else is_bad | (xp.sign(side) != side)
    lightest = xp.min(xp.where(weight > 0, weight, math.inf), axis=-1)
    resolution = min(float(xp.finfo(x.dtype).eps) ** (2 / 3), 1 / x.shape[-1])
    unit = xp.maximum(lightest, xp.sum(weight * resolution, axis=-1))
    unit = xp.where(xp.any(is_bad, axis=-1) | xp.isinf(unit), math.nan, unit)
    return Data(x, weight / unit[:, None], side), unit
