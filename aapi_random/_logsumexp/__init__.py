"""logsumexp and its gradient."""

from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array
from .._arrays.placement import HOST
from .._libraries import Function, evaluate, is_chunked
from . import _run
from ._plan import Axis, Plan, read_arguments


def logsumexp(
    a: Array,
    axis: Axis = None,
    b: Array | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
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
    """
    if found := _run.repeated(
        ("value", "sign") if return_sign else ("value",), a, b, axis, keepdims
    ):
        return tuple(found.values()) if return_sign else found["value"]
    plan, inputs, _ = read_arguments(a, b, axis, keepdims)
    if is_chunked(*inputs.values()):
        results = _by_blocks(plan, inputs, return_sign)
    else:
        value = partial(_run.value, plan, return_sign=return_sign)
        function = Function("logsumexp", value, partial(_run.vjp, plan), plan.dtype, plan.axes)
        results = evaluate(function, inputs)
    if return_sign:
        return tuple(_unwrapped(plan, result) for result in results)
    return _unwrapped(plan, results)


def logsumexp_vjp(
    a: Array,
    cotangent: Array = 1.0,
    axis: Axis = None,
    b: Array | None = None,
    keepdims: bool = False,
) -> dict[str, Array]:
    """The gradients of ``sum(cotangent * log|sum(b * exp(a))|)``.

    Args:
        a, axis, b, keepdims: As for ``logsumexp``.
        cotangent: Broadcasts to the shape of ``logsumexp``'s result.

    Returns:
        ``{"a": ...}``, with ``"b"`` too if it was given, each summed to that input's own shape.
        Without weights, "a" is the cotangent times the softmax. A sum of 0 has the gradient 0.
    """
    is_plain = b is None and cotangent is not None
    if is_plain and (found := _run.repeated(("a",), a, None, axis, keepdims, cotangent)):
        return found
    plan, inputs, cotangent = read_arguments(a, b, axis, keepdims, cotangent=cotangent)
    gradients = _run.vjp(plan, inputs, cotangent, list(inputs))
    return {name: _unwrapped(plan, gradient) for name, gradient in gradients.items()}


def _by_blocks(plan: Plan, inputs: dict[str, Array], return_sign: bool) -> Any:
    from .._libraries._dask import logsumexp_by_blocks

    xp = plan.placement.xp
    value, sign = logsumexp_by_blocks(logsumexp, inputs, plan.axes, plan.dtype)
    if not plan.keepdims:
        value, sign = xp.squeeze(value, axis=plan.axes), xp.squeeze(sign, axis=plan.axes)
    if return_sign:
        return value, sign
    return xp.where(sign < 0, np.array(np.nan, value.dtype), value) if "b" in inputs else value


def _unwrapped(plan: Plan, result: Array) -> Array:
    """NumPy's scalar in place of its 0-d array, as SciPy gives."""
    return result[()] if plan.placement == HOST and result.ndim == 0 else result
