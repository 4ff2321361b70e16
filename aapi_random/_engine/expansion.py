"""A gradient's inputs as the point about which its function is expanded, to second order."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add

from .._arrays import Array
from .._arrays.sums import folded_sum, sum_to
from .._libraries import Placement
from .operation import Function, Inputs, Task
from .runner import run


class Expansion:
    """All is in the device's widest float, and broadcasts to ``shape`` with its core axes kept.

    Only ``times``, ``total`` and sums may touch a tangent, so that JAX can transpose the whole.
    Third derivatives are the library's own of these formulas, so no mask may hide a finite slope.
    """

    def __init__(
        self,
        task: Task,
        placement: Placement,
        inputs: Inputs,
        product: Callable[[Array, Array], Array],
    ) -> None:
        operation, precision = task.operation, task.precision_in(placement)
        self.xp, self.placement, self._product = placement.xp, placement, product
        self._task, self._dtype = task._replace(dtype=placement.widest()[0]), task.dtype
        self.constants = dict(task.constants)
        self.shape = operation.shape(inputs)
        self._axes = operation.core_axes(task, self.shape)
        self._value_shape = operation.value_shape(task, self.shape)
        self._kept_shape = operation.value_shape(task._replace(keepdims=True), self.shape)
        self.inputs = {
            name: self.widened(placement.convert(x, precision)) for name, x in inputs.items()
        }
        self._shapes = {name: tuple(x.shape) for name, x in self.inputs.items()}
        self._cotangent_name: str = operation.cotangent
        self.cotangent = self.with_core_axes(self.inputs.pop(self._cotangent_name))

    def widened(self, x: Array) -> Array:
        return self.placement.convert(x, self._task.dtype)

    def with_core_axes(self, x: Array) -> Array:
        """Of what broadcasts to the function's value."""
        return self.xp.reshape(self.xp.broadcast_to(x, self._value_shape), self._kept_shape)

    def value(self, function: Function) -> Array:
        """That of a function of the same inputs."""
        task = self._task._replace(operation=function, outputs=(0,))
        return self.with_core_axes(run(task, self.placement, self.inputs)[0])

    def slopes(self, names: Iterable[str], gradient: Function | None = None) -> Inputs:
        """Each element's first derivatives, by this gradient or another of the same inputs."""
        operation, wanted = gradient or self._task.operation, set(names)
        numbers = {x.summed_to: i for i, x in enumerate(operation.outputs) if x.summed_to in wanted}
        spread = {name: self.xp.broadcast_to(self.inputs[name], self.shape) for name in numbers}
        task = self._task._replace(operation=operation, outputs=tuple(numbers.values()))
        found = run(task, self.placement, {**self.inputs, **spread, self._cotangent_name: 1.0})
        return dict(zip(numbers, found, strict=True))

    def times(self, slope: Array, tangent: Array) -> Array:
        """Their product, which is 0 if either is."""
        return self._product(*(self.xp.broadcast_to(x, self.shape) for x in (slope, tangent)))

    def total(self, terms: Array) -> Array:
        """The sum over the core axes."""
        return folded_sum(self.xp, terms, self._axes)

    def others(self, terms: Array) -> Array:
        """For each term, the sum of the rest over the core axes."""
        return self.total(terms) - terms

    def gathered(self, name: str, terms: Sequence[Array]) -> Array:
        """The sum of terms of the whole shape, to an input's shape and in the task's dtype."""
        total = reduce(add, terms)
        if name not in self.inputs:
            total = self.xp.reshape(self.total(total), self._value_shape)
        return self.placement.convert(sum_to(self.xp, total, self._shapes[name]), self._dtype)
