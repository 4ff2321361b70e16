"""A task's derivatives, for the libraries that differentiate."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from operator import add
from typing import Any, TypeAlias

import numpy as np

from .._arrays import Array, Namespace, dtypes
from .._arrays.shapes import is_number
from .._libraries import Library, Placement
from .operation import Draw, Function, Inputs, Task
from .runner import run, runner_for

Run: TypeAlias = Callable[[Task, Placement, Inputs], Sequence[Array]]


def refuse_gradient(draw: Draw, wanted: Iterable[str], library: Library) -> None:
    """Raise for those of these parameters that move a draw in jumps."""
    known = [result.name for result in draw.derivative.outputs] if draw.derivative else []
    if listed := " or ".join(name for name in wanted if name not in known):
        raise NotImplementedError(
            f"{draw.name} cannot pass a gradient on to {listed}. To draw without one, use "
            f"{library.how_to_detach}"
        )


def has_derivative(task: Task) -> bool:
    """Whether ``vjp`` and ``jvp`` know an operation. They may still refuse some of its inputs."""
    operation = task.operation
    if operation.kind == "draw" or hasattr(operation, "adjoint"):
        return True
    return (operation.derivative or operation.hessian) is not None


def moving_outputs(task: Task) -> int:
    """How many outputs, from the first on, have derivatives."""
    return 1 if task.operation.derivative else len(task.outputs)


def wanted_outputs(gradient: Function, wrt: Collection[str]) -> dict[int, str]:
    """The numbers of a gradient's outputs for these inputs, each with its input's name."""
    sources = enumerate(result.summed_to or "" for result in gradient.outputs)
    return {number: name for number, name in sources if name in wrt}


def in_one_pass(task: Task, placement: Placement, wrt: Collection[str]) -> Task | None:
    """The task that gives a formula's value and then these inputs' slopes, where that may serve.

    A half is too narrow to store a slope, and a plugin's own kernels must not be passed over. Two
    compiled passes are quicker than one in the evaluator.
    """
    operation = task.operation
    if not getattr(operation, "with_slopes", None) or task.dtype in dtypes.HALVES:
        return None
    numbers = tuple(wanted_outputs(operation.derivative, wrt))
    passes = task, task._replace(operation=operation.derivative, outputs=numbers)
    if any(runner_for(own, placement).choice.backend != "cpu" for own in passes):
        return None
    both = task._replace(operation=operation.with_slopes(), outputs=(0, *(i + 1 for i in numbers)))
    launches = (runner_for(own, placement).choice.launch for own in (both, *passes))
    one, *two = (getattr(launch, "is_compiled", False) for launch in launches)
    return both if one or not all(two) else None


def standard_parameters(draw: Draw, wrt: Iterable[str]) -> Inputs:
    """The parameters that give the standard draw, if a wanted gradient needs it, and else none."""
    slopes = (draw.slopes[name].at(np.ones(1)) for name in wrt if name in draw.slopes)
    if all(map(is_number, slopes)):
        return {}
    return {name: slope.standard for name, slope in draw.slopes.items()}


def draws_for_gradient(drawn: Array, standard: Array, cotangent: Array) -> tuple[Array, Array]:
    """The first two inputs of a draw's gradient, of which one must have the draw's shape."""
    if standard is None:
        standard = cotangent if drawn is None else 0.0
    return 0.0 if drawn is None else drawn, standard


def _gradient_call(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    cotangents: Sequence[Array],
    wrt: Collection[str],
    drawn: Array,
    run: Run,
) -> tuple[Task, Inputs]:
    """The task that gives the wanted gradients, and its inputs."""
    operation, gradient = task.operation, task.operation.derivative
    values = [inputs[name] for name in operation.inputs]
    if operation.kind == "draw":
        refuse_gradient(operation, wrt, placement.library)
        task, standard = task._replace(dtype=dtypes.precision_of(task.dtype)), None
        if fixed := standard_parameters(operation, wrt):
            (standard,) = run(task, placement, {**inputs, **fixed})
        drawn = drawn if operation.has_gradient_from_draw else None
        values[:0] = draws_for_gradient(drawn, standard, cotangents[0])
        task = Task(gradient, task.dtype)
    task = task._replace(operation=gradient, outputs=tuple(wanted_outputs(gradient, wrt)))
    return task, dict(zip(gradient.inputs, [*values, *cotangents], strict=True))


def _linear_map(
    make: Callable[..., Function],
    task: Task,
    placement: Placement,
    inputs: Inputs,
    directions: Mapping[Any, Array],
    run: Run,
) -> Sequence[Array]:
    """Run a traced map's tangent or adjoint, in parts if a kernel cannot take all directions."""
    operation, pairs = make(tuple(directions)), list(directions.items())
    if len(pairs) > 1 and not operation.kernel_name:
        parts = (_linear_map(make, task, placement, inputs, dict(pairs[i::2]), run) for i in (0, 1))
        return list(map(add, *parts))
    given = [*map(inputs.get, task.operation.inputs), *directions.values()]
    named = dict(zip(operation.inputs, given, strict=True))
    return run(task._replace(operation=operation), placement, named)


def vjp(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    cotangents: Sequence[Array],
    wrt: Sequence[str],
    drawn: Array = None,
    run: Run = run,
) -> Inputs:
    """The gradients in the named inputs, given a cotangent or None for each moving output.

    A draw also needs its result, ``drawn``. Its gradients are float32 where it is a half.
    """
    if hessian := getattr(operation := task.operation, "hessian", None):
        # A Hessian is symmetric, so each gradient's cotangent serves as its input's tangent.
        pairs = zip(_sources(task), cotangents, strict=True)
        tangents = {name: x for name, x in pairs if x is not None}
        found = hessian(
            task, placement, inputs, tangents, wrt, partial(absorbing_product, placement.xp)
        )
        return dict(zip(wrt, found, strict=True))
    if operation.kind != "draw" and operation.derivative is None:
        weights = {n: x for n, x in zip(task.outputs, cotangents, strict=True) if x is not None}
        wanted = {number: name for number, name in enumerate(operation.inputs) if name in wrt}
        adjoint = task._replace(outputs=tuple(wanted))
        found = _linear_map(operation.adjoint, adjoint, placement, inputs, weights, run)
        return dict(zip(wanted.values(), found, strict=True))
    gradient, given = _gradient_call(task, placement, inputs, cotangents, wrt, drawn, run)
    return dict(zip(_sources(gradient), run(gradient, placement, given), strict=True))


def jvp(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    tangents: Inputs,
    results: Sequence[Array],
    product: Callable[[Array, Array], Array],
) -> Sequence[Array]:
    """The tangent of each moving output. ``product(slope, tangent)`` takes arrays of one shape."""
    xp, operation, value = placement.xp, task.operation, results[0]
    if getattr(operation, "hessian", None):
        return operation.hessian(task, placement, inputs, tangents, _sources(task), product)  # type: ignore[no-any-return]
    if operation.kind != "draw" and operation.derivative is None:
        return _linear_map(operation.tangent, task, placement, inputs, tangents, run)
    ones, is_draw = [xp.ones_like(value)], operation.kind == "draw"
    if operation.whole_rows if is_draw else operation.is_row_valued:
        # The gradients are linear in the cotangent, and the tangent is their transpose.
        gradient, given = _gradient_call(task, placement, inputs, ones, tangents, value, run)
        moves = [tangents[name] for name in _sources(gradient)]
        found = vjp(gradient, placement, given, moves, ["cotangent"])["cotangent"]
        return [placement.convert(found, task.dtype)]
    whole = tuple(value.shape) if is_draw else operation.shape(inputs)
    axes = () if is_draw else operation.core_axes(task, whole)
    shapes = {name: whole if task.has_core(name) else value.shape for name in tangents}
    # Once broadcast, each element of an input moves one of the output's.
    broadcast = {name: xp.broadcast_to(inputs[name], shape) for name, shape in shapes.items()}
    slopes, terms = vjp(task, placement, {**inputs, **broadcast}, ones, list(tangents), value), []
    for name, slope in slopes.items():
        tangent = placement.convert(tangents[name], dtypes.name_of(slope.dtype))
        term = product(slope, xp.broadcast_to(tangent, shapes[name]))
        term = xp.sum(term, axis=axes) if axes and task.has_core(name) else term
        terms.append(xp.reshape(term, value.shape))
    return [placement.convert(sum(terms[1:], terms[0]), task.dtype)]


def _sources(task: Task) -> list[str]:
    return [task.operation.outputs[number].summed_to for number in task.outputs]


def absorbing_product(xp: Namespace, slope: Array, tangent: Array) -> Array:
    """Zero times anything is zero, so a point that is masked out cannot spread a NaN.

    A finite factor is never masked: the product has a derivative in one that is 0.
    """
    is_absorbed = ((slope == 0) | (tangent == 0)) & xp.isnan(slope * tangent)
    return xp.where(is_absorbed, 0.0, slope) * xp.where(is_absorbed, 0.0, tangent)
