"""The request for a logsumexp, which a backend with a ``kernel`` method gets."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._operand import Operand


@dataclass(frozen=True, kw_only=True, slots=True)
class LogsumexpRequest:
    """Asks for ``log|sum(b * exp(a))|`` or its gradients, with the limits in docs/logsumexp.md.

    Attributes:
        operation: "logsumexp" or "logsumexp_vjp".
        inputs: "a", and "b" if there are weights. They may have any real dtype.
        shape: What the inputs broadcast to. Never empty of elements.
        axes: The axes of ``shape`` to sum over, ascending and not negative. There may be none.
        keepdims: Whether the result's shape has those axes, with length 1.
        cotangent: For "logsumexp_vjp". It broadcasts to the result's shape.
        outputs: For "logsumexp", "value" and perhaps "sign", in the result's shape. Without "sign"
            a negative sum gives NaN. For "logsumexp_vjp", the gradient of each input named, in
            that input's shape. All have one dtype.
        precision: "float32" or "float64": what to round the inputs to and to compute in.

    Example:
        A kernel without weights, for terms too small to overflow:

        >>> from aapi_random.plugin import LogsumexpRequest, Operand
        >>> value = np.empty(2)
        >>> request = LogsumexpRequest(
        ...     operation="logsumexp",
        ...     inputs={"a": Operand(np.log([[1.0, 2.0], [3.0, 4.0]]), "float64")},
        ...     shape=(2, 2),
        ...     axes=(1,),
        ...     keepdims=False,
        ...     cotangent=None,
        ...     outputs={"value": Operand(value, "float64")},
        ...     precision="float64",
        ... )
        >>> sums = np.exp(request.inputs["a"].data).sum(request.axes, keepdims=request.keepdims)
        >>> request.outputs["value"].data[...] = np.log(sums)
        >>> np.exp(value).round(12)
        array([3., 7.])
    """

    operation: str
    inputs: Mapping[str, Operand]
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    keepdims: bool
    cotangent: Operand | None
    outputs: Mapping[str, Operand]
    precision: str
