"""logsumexp and its gradient."""

import math
from collections.abc import Sequence
from typing import Any

from .._arrays import Array, Namespace
from .._arrays.shapes import Axis
from .._engine.compiling import compiled_as
from .._engine.operation import Function, Merge, Task
from .._engine.operation import Result as Output
from .._engine.plans import evaluate
from ..typing import Result
from ._logsumexp_generic import compute, hessian


def _from_merged(task: Task, xp: Namespace, value: Array, sign: Array) -> Sequence[Array]:
    if len(task.outputs) == 2:
        return value, sign
    return [xp.where(sign < 0, xp.full_like(value, math.nan), value)]


def _operation(*terms: str) -> Function:
    shared: dict[str, Any] = {"kind": "reduce", "cores": terms, "has_request": True}
    derivative = Function(
        "logsumexp_vjp",
        dict.fromkeys([*terms, "cotangent"]),
        compute,
        kernel="special/logsumexp.vjp",
        label=f"logsumexp_vjp of {' and '.join(terms)}",
        outputs=[Output(name, name) for name in terms],
        cotangent="cotangent",
        hessian=hessian,
        **shared,
    )
    return Function(
        "logsumexp",
        dict.fromkeys(terms),
        compute,
        kernel="special/logsumexp.value",
        label=f"logsumexp of {' and '.join(terms)}",
        outputs=[Output("value"), Output("sign")],
        derivative=derivative,
        # The logsumexp of the blocks' results, weighted by their signs, is that of the whole.
        merge=Merge(lambda: WEIGHTED, _from_merged),
        **shared,
    )


UNWEIGHTED, WEIGHTED = _operation("a"), _operation("a", "b")


@compiled_as("call")
def logsumexp(
    a: Array,
    axis: Axis = None,
    b: Array | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Result:
    """``log(sum(b * exp(a)))``, without overflow or underflow on the way.

    Args:
        a: The exponents: an array of any library, a list or a number.
        axis: The axis or axes to sum over. The default is all of them.
        b: Weights of either sign, which broadcast against ``a``. A zero weight drops its term.
        keepdims: Keep the summed axes, with length 1.
        return_sign: Return the logarithm of the sum's absolute value, and its sign: 1, -1 or 0.
            Otherwise a negative sum gives NaN.

    Returns:
        An array in the library and on the device of the inputs, or a pair with ``return_sign``.

    Raises:
        ValueError: If an axis is out of range or repeated, or the shapes do not broadcast.
        TypeError: If an input is not real, or the two are in different libraries.

    Example:
        >>> ar.logsumexp([[1000.0, 1000.0], [0.0, -np.inf]], axis=1).round(4).tolist()
        [1000.6931, 0.0]
    """
    operation, terms = (UNWEIGHTED, (a,)) if b is None else (WEIGHTED, (a, b))
    options = {"outputs": (0, 1) if return_sign else (0,), "keepdims": bool(keepdims)}
    results = evaluate(operation, None, axis, options, *terms)
    return results if return_sign else results[0]  # type: ignore[no-any-return]


@compiled_as("call")
def logsumexp_vjp(
    a: Array,
    cotangent: Array = 1.0,
    axis: Axis = None,
    b: Array | None = None,
    keepdims: bool = False,
) -> dict[str, Result]:
    """The gradients of ``sum(cotangent * log|sum(b * exp(a))|)``.

    Args:
        a: The exponents.
        cotangent: Broadcasts to the shape of ``logsumexp``'s result.
        axis: The axis or axes to sum over. The default is all of them.
        b: Weights of either sign, which broadcast against ``a``.
        keepdims: Whether ``cotangent`` has the summed axes, with length 1.

    Returns:
        ``{"a": ...}``, with ``"b"`` too if it was given, each summed to that input's own shape.
        Without weights, "a" is the cotangent times the softmax. A sum of 0 has the gradient 0.

    Raises:
        ValueError: If an axis is out of range or repeated, or the shapes do not broadcast.
        TypeError: If an input is not real, or the inputs are in different libraries.

    Example:
        >>> ar.logsumexp_vjp(np.log([1.0, 3.0]))["a"].round(4).tolist()
        [0.25, 0.75]
    """
    operation, terms = (UNWEIGHTED, (a,)) if b is None else (WEIGHTED, (a, b))
    options = {"outputs": (0,) if b is None else (0, 1), "keepdims": bool(keepdims)}
    gradients = evaluate(operation.derivative, None, axis, options, *terms, cotangent)
    return dict(zip(operation.inputs, gradients, strict=True))
