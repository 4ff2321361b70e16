"""Takes part in torch's autograd."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from .._arrays import Array
from ._function import Function, Inputs, absorbing_product


def _restored(ctx: Any) -> Inputs:
    tensors = iter(ctx.saved_tensors)
    return {name: next(tensors) if x is None else x for name, x in ctx.constants.items()}


def _detached(names: Sequence[str], values: Sequence[Array]) -> Inputs:
    pairs = zip(names, values, strict=True)
    return {name: x.detach() if torch.is_tensor(x) else x for name, x in pairs}


class _Value(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(function: Function, names: Sequence[str], *values: Array) -> Any:
        return function.value(_detached(names, values))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], output: Any) -> None:
        ctx.function, names, *values = arguments
        pairs = zip(names, values, strict=True)
        ctx.constants = {name: None if torch.is_tensor(x) else x for name, x in pairs}
        value, *others = output if isinstance(output, tuple) else (output,)
        ctx.others = len(others)
        ctx.mark_non_differentiable(*others)
        ctx.set_materialize_grads(False)
        tensors = list(filter(torch.is_tensor, values))
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors, value)

    @staticmethod
    def backward(ctx: Any, cotangent: Array, *_: Array) -> tuple[Array, ...]:
        inputs = _restored(ctx)
        wrt = [
            name for name, needed in zip(inputs, ctx.needs_input_grad[2:], strict=True) if needed
        ]
        found = {} if cotangent is None else _gradients(ctx.function, inputs, cotangent, wrt)
        return None, None, *map(found.get, inputs)

    @staticmethod
    def jvp(ctx: Any, *tangents: Array) -> Any:
        inputs = _restored(ctx)
        moved = {name: t for name, t in zip(inputs, tangents[2:], strict=True) if t is not None}
        function = ctx.function._replace(vjp=lambda *given: _gradients(ctx.function, *given))
        tangent = function.jvp(
            inputs, moved, ctx.saved_tensors[-1], partial(absorbing_product, torch)
        )
        return (tangent, *[None] * ctx.others) if ctx.others else tangent


class _Gradients(torch.autograd.Function):  # type: ignore[misc]
    """A node of its own, so that a second derivative raises rather than counts as zero."""

    @staticmethod
    def forward(
        function: Function,
        wrt: Sequence[str],
        names: Sequence[str],
        cotangent: Array,
        *values: Array,
    ) -> tuple[Array, ...]:
        found = function.vjp(_detached(names, values), cotangent.detach(), wrt)
        return tuple(found[name] for name in wrt)

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], output: Any) -> None:
        ctx.operation = arguments[0].name

    @staticmethod
    def backward(ctx: Any, *_: Array) -> Any:
        raise NotImplementedError(f"{ctx.operation} has no second derivative under torch")

    jvp = backward


def _gradients(function: Function, inputs: Inputs, cotangent: Array, wrt: Sequence[str]) -> Inputs:
    found = _Gradients.apply(function, wrt, list(inputs), cotangent, *inputs.values())
    return dict(zip(wrt, found, strict=True))


def evaluate(function: Function, inputs: Inputs) -> Any:
    """The function's value, as a node of the graph."""
    return _Value.apply(function, list(inputs), *inputs.values())
