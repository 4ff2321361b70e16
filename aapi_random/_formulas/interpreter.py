"""Runs a program on arrays, in the Array API alone. This is the generic path of every formula."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import Array, Namespace
from .._libraries import Placement
from .exact import sum_and_error
from .program import Program
from .scheduling import ACCUMULATORS, CLOSERS, OPENERS, Step


def _polynomial(xp: Namespace, coefficients: Sequence[float], x: Array) -> Array:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


class Interpreter:
    """One run. Beside rows, each value has a last axis, of length 1 if it is one for a whole row.

    NumPy skips a branch that no point takes. Other libraries take both, since they may be lazy.
    """

    def __init__(
        self, program: Program, placement: Placement, call: Callable[[Any, list[Array]], Array]
    ) -> None:
        self.program, self.placement, self.xp, self.call = program, placement, placement.xp, call
        self.outputs: dict[int, Array] = {}

    def run(self, inputs: Sequence[Array]) -> dict[int, Array]:
        """The outputs by number, which broadcast to the inputs' shape."""
        cores = self.program.core_inputs
        if cores:
            inputs = [x if cores >> i & 1 else x[..., None] for i, x in enumerate(inputs)]
            self.length = max(x.shape[-1] for x in inputs)
        held = [self._given(kind, value, inputs) for kind, _, value in self.program.registers]
        self._run_block(0, held)
        return self.outputs

    def _constant(self, value: Any) -> Array:
        dtype = "bool" if isinstance(value, bool) else self.program.dtype
        return self.placement.convert(np.asarray(value), dtype)

    def _given(self, kind: str, value: Any, inputs: Sequence[Array]) -> Array:
        if kind.endswith("input"):
            return inputs[value]
        if kind.startswith("row"):
            return self._constant(np.arange(self.length) if kind == "row_index" else self.length)
        return self._constant(value) if kind == "constant" else None

    def _end_of(self, place: int) -> int:
        depth, steps = 1, self.program.steps
        while depth:
            place += 1
            depth += (steps[place].op in OPENERS) - (steps[place].op in CLOSERS)
        return place

    def _run_block(self, place: int, held: list[Array]) -> int:
        """Run the steps from a place to the end of its block, and give the place of that end."""
        steps = self.program.steps
        while place < len(steps) and (step := steps[place]).op not in CLOSERS:
            operands = [held[i] for i in step.operands]
            if step.op == "loop":
                place = self._loop(place, held)
            elif step.op in ("when", "unless") and _uniform(operands[0]) is (step.op == "unless"):
                place = self._end_of(place)
            elif step.op in OPENERS:
                place = self._run_block(place + 1, held)
            elif step.op == "emit":
                self.outputs[step.value] = operands[0]
            elif step.op in ACCUMULATORS:
                held[step.operands[0]], held[step.operands[1]] = self._reduced(step, operands[2])
            else:
                held[step.results[0]] = self._value(step, operands)
            place += 1
        return place

    def _reduced(self, step: Step, terms: Array) -> tuple[Array, Array]:
        xp = self.xp
        terms = xp.broadcast_to(terms, (*terms.shape[:-1], self.length))
        if step.op == "exact_sum":
            return sum_and_error(xp, terms)
        return (xp.max if step.op == "largest" else xp.sum)(terms, axis=-1, keepdims=True), None

    def _value(self, step: Step, operands: list[Array]) -> Array:
        xp, op = self.xp, step.op
        if op == "select":
            taken = _uniform(operands[0])
            return xp.where(*operands) if taken is None else operands[1 if taken else 2]
        if op == "assign":
            return operands[0]
        if op == "call":
            return self.call(step.value, operands)
        if op == "weighted":
            return xp.where(operands[1] == 0, 0.0, operands[0] * operands[1])
        if op == "polynomial":
            return _polynomial(xp, step.value, *operands)
        if op == "to_float32":
            return xp.astype(xp.astype(operands[0], xp.float32), operands[0].dtype)
        if op == "look_up":
            k = xp.where(operands[0] > 0, xp.clip(operands[0], max=len(step.value) - 1.0), 0.0)
            index = xp.reshape(xp.astype(k, xp.int32), (math.prod(k.shape),))
            return xp.reshape(xp.take(self._constant(step.value), index), k.shape)
        return getattr(xp, op)(*operands)

    def _loop(self, start: int, held: list[Array]) -> int:
        xp, end = self.xp, self._end_of(start)
        count, *state = self.program.steps[end].operands
        most = self.program.steps[start].value
        # A compiler wants the state to keep its shape, so that starts as large as it can become.
        outer = {i for step in self.program.steps[start:end] for i in step.operands}
        read = [held[i] for i in outer - set(state) if held[i] is not None]
        is_compiled = self.placement.library.has_static_shapes
        first = xp.broadcast_arrays(*(held[i] for i in state), *read * is_compiled)[: len(state)]

        def advance(carried: Any) -> Any:
            own = list(held)
            for i, x in zip([count, *state], carried, strict=True):
                own[i] = x
            self._run_block(start + 1, own)
            return [own[count] + 1, *(own[i] for i in state)]

        last = self.placement.library.while_loop(
            lambda own: (own[0] < most) & xp.any(own[1]), advance, [self._constant(0.0), *first]
        )
        for i, x in zip(state, last[1:], strict=True):
            held[i] = x
        return end


def _uniform(mask: Array) -> bool | None:
    """True or False if a mask of NumPy's is so everywhere, and else None."""
    if not isinstance(mask, np.ndarray | np.bool_):
        return None
    taken = np.count_nonzero(mask)
    return False if taken == 0 else True if taken == mask.size else None
