"""A task's derivatives, for the libraries that differentiate."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from .._arrays import Array, Namespace
from .._libraries import Library, Placement
from .expansion import Expansion
from .operation import Draw, Function, Inputs, Task
from .runner import run

Run: TypeAlias = Callable[[Task, Placement, Inputs], Sequence[Array]]


def refuse_gradient(draw: Draw, wanted: Iterable[str], library: Library) -> None:
    """Raise for those of these parameters that move a draw in jumps."""
    known = {*draw.slopes, *draw.velocity}
    if listed := " or ".join(name for name in wanted if name not in known):
        raise NotImplementedError(
            f"{draw.name} cannot pass a gradient on to {listed}. To draw without one, use "
            f"{library.how_to_detach}"
        )


def has_derivative(task: Task) -> bool:
    """Whether ``vjp`` and ``jvp`` know an operation. They may still refuse some of its inputs."""
    operation = task.operation
    return operation.kind == "draw" or (operation.derivative or operation.hessian) is not None


def moving_outputs(task: Task) -> int:
    """How many outputs, from the first on, have derivatives."""
    return len(task.outputs) if getattr(task.operation, "cotangent", None) else 1


def gradient_of(
    function: Function, wrt: Sequence[str]
) -> tuple[Function, tuple[int, ...], list[str]]:
    """The operation of a function's gradients, its wanted outputs, and their inputs' names."""
    assert function.derivative is not None
    sources = enumerate(result.summed_to or "" for result in function.derivative.outputs)
    wanted = {number: name for number, name in sources if name in wrt}
    return function.derivative, tuple(wanted), list(wanted.values())


def vjp(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    cotangents: Sequence[Array],
    wrt: Sequence[str],
    drawn: Array = None,
    run: Run = run,
    product: Callable[[Array, Array], Array] | None = None,
) -> Inputs:
    """The gradients in the named inputs, given a cotangent or None for each moving output.

    A draw's are not summed, and keep the shape of what was ``drawn``.
    """
    if getattr(task.operation, "hessian", None):
        return _vjp_of_gradients(task, placement, inputs, cotangents, wrt)
    operation, (cotangent,) = task.operation, cotangents
    if operation.kind == "draw":
        if operation.whole_rows:
            cotangent = cotangent - placement.xp.sum(cotangent * drawn, axis=-1, keepdims=True)
        slopes = _draw_slopes(task, placement, inputs, wrt, drawn, run)
        product = product or partial(absorbing_product, placement.xp)
        return {name: product(slope, cotangent) for name, slope in slopes.items()}
    derivative, numbers, names = gradient_of(operation, wrt)
    given = {**inputs, str(derivative.cotangent): cotangent}
    found = run(task._replace(operation=derivative, outputs=numbers), placement, given)
    return dict(zip(names, found, strict=True))


def _draw_slopes(
    task: Task, placement: Placement, inputs: Inputs, wrt: Sequence[str], drawn: Array, run: Run
) -> Inputs:
    xp, draw, found = placement.xp, task.operation, {}
    refuse_gradient(draw, wrt, placement.library)
    if affine := [name for name in wrt if name in draw.slopes]:
        standard = {name: slope.standard for name, slope in draw.slopes.items()}
        (z,) = run(task, placement, {**inputs, **standard})
        for name in affine:
            _, at, is_relative = draw.slopes[name]
            unit = xp.where(xp.isinf(drawn), 0.0, drawn) if is_relative else xp.ones_like(z)
            found[name] = unit * at(z)
    points = {"x": drawn, **{name: inputs[name] for name in draw.inputs}}
    for name in wrt:
        if name not in found:
            velocity = draw.velocity[name].task(task.dtype, points)
            # The steps of a row's velocity run in the library, which can differentiate them again.
            compute = velocity.operation.compute if draw.whole_rows else run
            (found[name],) = compute(velocity, placement, points)
    return found


def jvp(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    tangents: Inputs,
    results: Sequence[Array],
    product: Callable[[Array, Array], Array],
) -> list[Array]:
    """The tangent of each moving output. ``product(slope, tangent)`` takes arrays of one shape."""
    if getattr(task.operation, "hessian", None):
        return _jvp_of_gradients(task, Expansion(task, placement, inputs, product), tangents)
    xp, operation, value = placement.xp, task.operation, results[0]
    shape, axes = tuple(value.shape), ()
    if operation.kind != "draw":
        shape = operation.shape(inputs)
        axes = operation.core_axes(task, shape)
        # Once broadcast, each element of an input moves one of the output's.
        spread = {**inputs, **{name: xp.broadcast_to(inputs[name], shape) for name in tangents}}
        slopes = vjp(task, placement, spread, [xp.ones_like(value)], list(tangents))
    else:
        slopes = _draw_slopes(task, placement, inputs, list(tangents), value, run)
    terms = [
        product(slopes[name], xp.broadcast_to(placement.convert(tangent, task.dtype), shape))
        for name, tangent in tangents.items()
    ]
    total = sum(terms[1:], terms[0])
    if operation.kind == "draw" and operation.whole_rows:
        total = total - value * xp.sum(total, axis=-1, keepdims=True)
    return [xp.reshape(xp.sum(total, axis=axes) if axes else total, value.shape)]


def _sources(task: Task) -> list[str]:
    return [task.operation.outputs[number].summed_to for number in task.outputs]


def _vjp_of_gradients(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    cotangents: Sequence[Array],
    wrt: Sequence[str],
) -> Inputs:
    """A Hessian is symmetric, so each gradient's cotangent serves as its input's tangent."""
    at = Expansion(task, placement, inputs, partial(absorbing_product, placement.xp))
    pairs = zip(_sources(task), cotangents, strict=True)
    tangents = {name: at.widened(x) for name, x in pairs if x is not None}
    wanted = [name for name in wrt if name in at.inputs]
    found = task.operation.hessian(at, tangents, wanted) if wanted else {}
    terms = {name: [found[name]] for name in wanted}
    if task.operation.cotangent in wrt:
        # A NaN that a cotangent of 0 hides stays hidden, since a nansum may mask by a product.
        xp, is_masked = at.xp, at.cotangent == 0
        slopes = {
            n: xp.where(is_masked & xp.isnan(x), 0.0, x) for n, x in at.slopes(tangents).items()
        }
        terms[task.operation.cotangent] = [at.times(slopes[n], t) for n, t in tangents.items()]
    return {name: at.gathered(name, terms[name]) for name in wrt}


def _jvp_of_gradients(task: Task, at: Expansion, tangents: Inputs) -> list[Array]:
    wanted, parts = _sources(task), []
    moved = {name: at.widened(tangent) for name, tangent in tangents.items()}
    if (weight := moved.pop(task.operation.cotangent, None)) is not None:
        weight = at.with_core_axes(weight)
        parts.append({name: at.times(slope, weight) for name, slope in at.slopes(wanted).items()})
    if moved:
        parts.append(task.operation.hessian(at, moved, wanted))
    return [at.gathered(name, [part[name] for part in parts]) for name in wanted]


def absorbing_product(xp: Namespace, slope: Array, tangent: Array) -> Array:
    """Zero times anything is zero, so a point that is masked out cannot spread a NaN.

    A finite factor is never masked: the product has a derivative in one that is 0.
    """
    is_absorbed = ((slope == 0) | (tangent == 0)) & xp.isnan(slope * tangent)
    return xp.where(is_absorbed, 0.0, slope) * xp.where(is_absorbed, 0.0, tangent)
