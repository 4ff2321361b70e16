"""The built-in backends' ``kernel``, which serves a version 1 request through ``prepare``."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..plugin import (
    CPU,
    Call,
    DensityRequest,
    Device,
    Input,
    Kernel,
    Launch,
    LogsumexpRequest,
    Operand,
    Output,
    SampleRequest,
    Signature,
)

# A signature's kernel, inputs and outputs, and the call.
Translated = tuple[str, list[Input], list[Output], Call]


def _sample(request: SampleRequest) -> Translated:
    rows = request.whole_rows
    inputs = [Input("key", True), *(Input(name, rows) for name in request.parameters)]
    operands = [Operand(tuple(request.key), "uint32"), *request.parameters.values()]
    call = Call(operands, [request.out], request.first_position, request.position_strides)
    return _kernel_of(request.operation)[1], inputs, [Output("out", 0, rows)], call


def _density(request: DensityRequest) -> Translated:
    rows, points = request.simplex_tolerance is not None, {"x": request.x, **request.parameters}
    others = {"cotangent": request.cotangent} if request.cotangent else {}
    if rows:
        others["tolerance"] = Operand(request.simplex_tolerance, "float64")
    inputs = [*(Input(name, rows) for name in points), *map(Input, others)]
    outputs = [
        Output(name, list(points).index(name), rows) if request.cotangent else Output(name, 0)
        for name in request.outputs
    ]
    kernel = _kernel_of(request.operation)[1]
    if "rate" in points:
        kernel = kernel.replace(".", "_by_rate.")
    call = Call([*points.values(), *others.values()], list(request.outputs.values()))
    return kernel, inputs, outputs, call


def _logsumexp(request: LogsumexpRequest) -> Translated:
    others = {"cotangent": request.cotangent} if request.cotangent else {}
    inputs = [*(Input(name, True) for name in request.inputs), *map(Input, others)]
    outputs = [Output(name, int(name in ("sign", "b")), bool(others)) for name in request.outputs]
    operands = [*request.inputs.values(), *others.values()], list(request.outputs.values())
    call = Call(*operands, axes=request.axes, keepdims=request.keepdims)
    return _kernel_of(request.operation)[1], inputs, outputs, call


def _kernel_of(operation: str) -> tuple[Any, str]:
    if operation in ("logsumexp", "logsumexp_vjp"):
        return "reduce", f"special/logsumexp.{'value' if operation == 'logsumexp' else 'vjp'}"
    if "." in operation:
        return "map", f"densities/{operation}"
    return "draw", f"{'arrangements' if operation == 'permutation' else 'samplers'}/{operation}"


def as_kernel(
    prepare: Callable[[Signature], Launch | None], operation: str, device: Device
) -> Kernel | None:
    """The kernel that runs the launches of ``prepare``, if the operation has a header."""
    kind, name = _kernel_of(operation)
    header = Path(__file__).parents[1] / "kernels" / f"{name.partition('.')[0]}.h"
    if not header.is_file() and (operation != "permutation" or device.type != CPU):
        return None

    def kernel(request: Any) -> None:
        name, inputs, outputs, call = _TRANSLATORS[kind](request)
        setting = request.operation, kind, name, device, call.outputs[0].dtype, request.precision
        launch = prepare(Signature(*setting, tuple(inputs), tuple(outputs), False))
        if launch is None:
            raise NotImplementedError(f"there is no kernel {name}")
        launch(call)

    return kernel


_TRANSLATORS: dict[str, Callable[[Any], Translated]] = {
    "draw": _sample,
    "map": _density,
    "reduce": _logsumexp,
}
