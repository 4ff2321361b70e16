"""A function with its gradient, handed to the library of its inputs."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array, Namespace, compat
from .._arrays.control import is_traced
from .._arrays.inputs import is_number, shape_of, to_namespace
from .._arrays.placement import Placement

# Values from `as_input`, by name.
Inputs: TypeAlias = Mapping[str, Array]


class Function(NamedTuple):
    """An element-wise function or a reduction of inputs that broadcast together.

    Both callables work from the inputs that they are given, which may be tracers, NumPy blocks of
    Dask arrays or broadcast views in place of the caller's own.

    Attributes:
        value: ``value(inputs)``: an array, or a tuple of which only the first has a gradient.
        vjp: ``vjp(inputs, cotangent, wrt)``: the named gradients, each in its input's shape.
            ``evaluate`` also takes them unsummed, in the broadcast shape.
        dtype: The dtype of the value and of the gradients.
        axes: The axes of the broadcast inputs that one element of the value takes in.
    """

    name: str
    value: Callable[[Inputs], Any]
    vjp: Callable[[Inputs, Array, Sequence[str]], Inputs]
    dtype: str
    axes: tuple[int, ...] = ()

    def jvp(
        self, inputs: Inputs, tangents: Inputs, value: Array, product: Callable[..., Array]
    ) -> Array:
        """The value's tangent. Once broadcast, each element of an input moves one of its own."""
        placement = Placement.of(value)
        xp = placement.xp
        shape = np.broadcast_shapes(*map(shape_of, inputs.values())) if self.axes else value.shape
        spread = {name: xp.broadcast_to(inputs[name], shape) for name in tangents}
        slopes = self.vjp({**inputs, **spread}, xp.ones_like(value), list(tangents))
        terms = [
            product(slopes[name], xp.broadcast_to(to_namespace(t, placement, self.dtype), shape))
            for name, t in tangents.items()
        ]
        total = sum(terms[1:], terms[0])
        return xp.reshape(xp.sum(total, axis=self.axes) if self.axes else total, value.shape)


def absorbing_product(xp: Namespace, slope: Array, tangent: Array) -> Array:
    """Zero times anything is zero, so a point that is masked out cannot spread a NaN."""
    return xp.where((slope == 0) | (tangent == 0), xp.zeros_like(slope), slope * tangent)


def is_chunked(*values: object) -> bool:
    """Whether any of the values is a Dask array."""
    return "dask.array" in sys.modules and any(map(compat.is_dask_array, values))


def has_torch_gradient(value: object) -> bool:
    """Whether torch is recording a derivative with respect to a value, in either mode."""
    torch = sys.modules.get("torch")
    if torch is None or is_number(value) or not isinstance(value, torch.Tensor):
        return False
    if value.requires_grad and torch.is_grad_enabled():
        return True
    return torch.autograd.forward_ad.unpack_dual(value).tangent is not None


def evaluate(function: Function, inputs: Inputs) -> Any:
    """``function.value(inputs)``: in torch's autograd, under JAX's transforms or block by block."""
    values = inputs.values()
    if any(map(has_torch_gradient, values)):
        from . import _torch

        return _torch.evaluate(function, inputs)
    if any(map(is_traced, values)):
        from . import _jax

        return _jax.evaluate(function, inputs)
    if is_chunked(*values):
        from . import _dask

        return _dask.evaluate(function, inputs)
    return function.value(inputs)


def gradients(function: Function, inputs: Inputs, cotangent: Array, wrt: Sequence[str]) -> Inputs:
    """``function.vjp(inputs, cotangent, wrt)``, block by block for Dask arrays."""
    if is_chunked(cotangent, *inputs.values()):
        from . import _dask

        return _dask.gradients(function, inputs, cotangent, wrt)
    return function.vjp(inputs, cotangent, wrt)
