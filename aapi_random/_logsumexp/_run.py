"""Runs a planned call on a kernel, or else on the generic path."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _dispatch, _repeats
from .._arrays import Array, exchange
from .._arrays.control import is_lazy
from .._arrays.inputs import shape_of
from .._arrays.shapes import Shape
from ..plugin import LogsumexpRequest, Operand
from . import _generic
from ._plan import Plan, read_arguments

_PLAIN_AXES = frozenset({int, type(None)})


def value(plan: Plan, inputs: Mapping[str, Array], *, return_sign: bool) -> Any:
    """The result, or the pair of it and the sign."""
    wanted = dict.fromkeys(["value", "sign"] if return_sign else ["value"], plan.result_shape)
    results = _compute("logsumexp", plan, inputs, wanted)
    return (results["value"], results["sign"]) if return_sign else results["value"]


def vjp(
    plan: Plan, inputs: Mapping[str, Array], cotangent: Array, wrt: Sequence[str]
) -> dict[str, Array]:
    """The gradients of the inputs named in ``wrt``."""
    wanted = {name: shape_of(inputs[name]) for name in wrt}
    return _compute("logsumexp_vjp", plan, {**inputs, "cotangent": cotangent}, wanted)


def _compute(
    operation: str, plan: Plan, inputs: Mapping[str, Array], wanted: Mapping[str, Shape]
) -> dict[str, Array]:
    is_reachable = 0 not in plan.shape and not any(map(is_lazy, inputs.values()))
    device = exchange.dlpack_device(plan.placement) if is_reachable else None
    backend, kernel = _dispatch.select(operation, plan.dtype, device)
    operands = _borrow(plan, inputs) if kernel else None
    if kernel is None or operands is None:
        with plan.placement.selected():
            backend, results = _dispatch.GENERIC, _generic.compute(plan, inputs, wanted)
    else:
        made = {
            name: exchange.allocate(plan.placement, shape, plan.dtype)
            for name, shape in wanted.items()
        }
        kernel(_request(operation, plan, operands, {name: out for name, (out, _) in made.items()}))
        results = {name: finish() for name, (_, finish) in made.items()}
    _dispatch.record(operation, plan.dtype, backend)
    return results


def _request(
    operation: str, plan: Plan, inputs: dict[str, Operand], outputs: dict[str, Operand]
) -> LogsumexpRequest:
    cotangent = inputs.pop("cotangent", None)
    return LogsumexpRequest(
        operation=operation,
        inputs=inputs,
        shape=plan.shape,
        axes=plan.axes,
        keepdims=plan.keepdims,
        cotangent=cotangent,
        outputs=outputs,
        precision=plan.precision,
    )


def repeated(
    wanted: tuple[str, ...], a: Any, b: Any, axis: Any, keepdims: bool, cotangent: Any = None
) -> dict[str, Array] | None:
    """The named results of a call on NumPy arrays, if a kept launch gives them."""
    axes = axis if type(axis) is tuple else (axis,)
    if type(a) is not np.ndarray or not _PLAIN_AXES.issuperset(map(type, axes)):
        return None
    given = {"a": a, "b": b, "cotangent": cotangent}
    inputs = {name: x for name, x in given.items() if x is not None}

    def make() -> _repeats.Launch | None:
        plan, _, _ = read_arguments(a, b, axis, keepdims, inputs.get("cotangent", 1.0))
        operation = "logsumexp" if cotangent is None else "logsumexp_vjp"
        shapes = dict.fromkeys(wanted, plan.result_shape if cotangent is None else a.shape)
        return _repeats.prepare(
            operation, plan.dtype, inputs, shapes, partial(_request, operation, plan)
        )

    launch = _repeats.find((wanted, axis, bool(keepdims), b is None), inputs.values(), make)
    return launch and launch.results(inputs)


def _borrow(plan: Plan, inputs: Mapping[str, Array]) -> dict[str, Operand] | None:
    """None if DLPack cannot carry one of the arrays."""
    operands = {}
    for name, array in inputs.items():
        if (operand := exchange.borrow(array, plan.placement)) is None:
            return None
        operands[name] = operand
    return operands
