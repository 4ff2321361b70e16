"""A version 1 backend's kernel, which takes requests, as a launch."""

from functools import partial
from typing import Any

from .._arrays.shapes import broadcast, shape_of
from ..plugin import (
    Call,
    DensityRequest,
    Kernel,
    Launch,
    LogsumexpRequest,
    Operand,
    SampleRequest,
    Signature,
)


def as_launch(kernel: Kernel, signature: Signature) -> Launch:
    """It takes one key at a time."""
    return partial(_launch, kernel, signature)


def _launch(kernel: Kernel, signature: Signature, call: Call) -> None:
    inputs = {own.name: x for own, x in zip(signature.inputs, call.inputs, strict=True)}
    outputs = {own.name: x for own, x in zip(signature.outputs, call.outputs, strict=True)}
    common: dict[str, Any] = {"operation": signature.operation, "precision": signature.precision}
    if signature.kind == "draw":
        return kernel(
            SampleRequest(
                key=inputs.pop("key").data,
                parameters=inputs,
                out=call.outputs[0],
                first_position=call.first_position,
                position_strides=call.position_strides,
                whole_rows=signature.outputs[0].has_core,
                validated=signature.validated,
                **common,
            )
        )
    common |= {"cotangent": inputs.pop("cotangent", None), "outputs": outputs}
    common["shape"] = broadcast({name: shape_of(x.data) for name, x in inputs.items()})
    if signature.kind == "reduce":
        return kernel(
            LogsumexpRequest(inputs=inputs, axes=call.axes, keepdims=call.keepdims, **common)
        )
    x, tolerance = inputs.pop("x"), inputs.pop("tolerance", Operand(None, "")).data
    return kernel(DensityRequest(x=x, parameters=inputs, simplex_tolerance=tolerance, **common))
