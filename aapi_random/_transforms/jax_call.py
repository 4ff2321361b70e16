"""A task as the parameter of a JAX primitive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import Array
from .._engine.operation import Inputs, Task
from .._libraries import Placement
from .._libraries.jax import library, require_recent_jax

require_recent_jax()

# Where tracers are.
ANYWHERE = Placement(library, None)


@dataclass(frozen=True, eq=False)
class Call:
    """All of a call but the primitive's operands.

    Attributes:
        known: Each input's number or NumPy array, which JAX could narrow, or None for an operand.
        backend: The one that was asked for when the call was traced.
        sharding: What a draw's result was asked to have, if anything.
        is_shard: Whether the task's part is one shard, whose index along each axis is the last
            operand. The known inputs are whole.
    """

    task: Task
    known: Inputs
    backend: str | None
    sharding: Any = None
    is_shard: bool = False

    def __repr__(self) -> str:
        return repr(self.task.operation)

    @property
    def operand_names(self) -> list[str]:
        return [name for name, x in self.known.items() if x is None]

    def inputs(self, operands: Sequence[Array]) -> dict[str, Array]:
        rest = iter(operands)
        return {name: next(rest) if x is None else x for name, x in self.known.items()}


def split_inputs(inputs: Inputs) -> tuple[Inputs, list[Array]]:
    """The known inputs, copied since they could change before lowering, and the operands."""
    known = {
        name: x
        if isinstance(x, int | float)
        else np.array(x)
        if isinstance(x, np.ndarray)
        else None
        for name, x in inputs.items()
    }
    return known, [inputs[name] for name, x in known.items() if x is None]
