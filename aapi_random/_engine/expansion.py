"""The point at which a stated Hessian is evaluated: the inputs of a function's gradient."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add

from .._arrays import Array
from .._arrays.sums import folded_sum, sum_to
from .._libraries import Placement
from .operation import Function, Inputs, Task
from .runner import run


class Expansion:
    """Arrays are in the device's widest float, and broadcast to ``shape``, core axes included.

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
        """An array of the shape of the function's value, with the core axes kept at length 1."""
        return self.xp.reshape(self.xp.broadcast_to(x, self._value_shape), self._kept_shape)

    def value(self, function: Function) -> Array:
        """The value of another function of the same inputs."""
        task = self._task._replace(operation=function, outputs=(0,))
        return self.with_core_axes(run(task, self.placement, self.inputs)[0])

    def slopes(self, names: Iterable[str]) -> Inputs:
        """Each element's first derivatives in these inputs."""
        operation, wanted = self._task.operation, set(names)
        numbers = {x.summed_to: i for i, x in enumerate(operation.outputs) if x.summed_to in wanted}
        whole = {name: self.xp.broadcast_to(self.inputs[name], self.shape) for name in numbers}
        task = self._task._replace(outputs=tuple(numbers.values()))
        found = run(task, self.placement, {**self.inputs, **whole, self._cotangent_name: 1.0})
        return dict(zip(numbers, found, strict=True))

    def times(self, slope: Array, tangent: Array) -> Array:
        """The product of a slope and a tangent, which is 0 if either is."""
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
