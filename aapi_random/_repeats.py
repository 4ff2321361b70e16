"""Launches of the CPU kernels, kept for the next call whose NumPy inputs are laid out alike.

Planning a density or a logsumexp takes longer than computing it for 100,000 elements, and a fit
makes the same call over and over.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _dispatch
from ._arrays import Array
from ._arrays.exchange import HOST_DEVICE
from ._arrays.shapes import Shape
from .plugin import Operand

_DTYPES = {np.dtype(name): name for name in ("float32", "float64", "int32", "int64")}
_MOST_KEPT = 256


class Launch(NamedTuple):
    """``run(inputs, outputs)`` fills the outputs, or declines with False."""

    run: Callable[[Mapping[str, Array], Mapping[str, Array]], bool]
    dtype: str
    wanted: Mapping[str, Shape]

    def results(self, inputs: Mapping[str, Array]) -> dict[str, Array] | None:
        """Each with NumPy's scalar in place of its 0-d array, as SciPy gives."""
        outputs = {name: np.empty(shape, self.dtype) for name, shape in self.wanted.items()}
        if not self.run(inputs, outputs):
            return None
        return {name: out if out.ndim else out[()] for name, out in outputs.items()}


_kept: dict[Hashable, Launch | None] = {}


def find(
    call: tuple[Any, ...], inputs: Iterable[Any], make: Callable[[], Launch | None]
) -> Launch | None:
    """The launch for a call and its inputs' layouts. ``make`` checks and plans the first one."""
    if _dispatch.scope.get() is not None:
        return None
    layouts = list(call)
    for x in inputs:
        if type(x) is np.ndarray and x.ndim and x.size and x.dtype in _DTYPES:
            layouts.append((x.dtype, x.shape, x.strides))
        elif type(x) is float or (type(x) is int and abs(x) < 2**63):
            layouts.append(None)
        else:
            return None
    key = tuple(layouts)
    try:
        return _kept[key]
    except KeyError:
        pass
    launch = make()
    if len(_kept) >= _MOST_KEPT:
        _kept.clear()
    _kept[key] = launch
    return launch


def prepare(
    operation: str,
    dtype: str,
    inputs: Mapping[str, Array],
    wanted: Mapping[str, Shape],
    request: Callable[[dict[str, Operand], dict[str, Operand]], Any],
) -> Launch | None:
    """The launch of ``request(inputs, outputs)``, if the built-in CPU backend serves it."""
    planner = getattr(_dispatch.select(operation, dtype, HOST_DEVICE)[1], "_prepare", None)
    if planner is None or dtype == "bfloat16":
        return None
    operands = {
        name: Operand(x, _DTYPES[x.dtype] if type(x) is np.ndarray else "float64")
        for name, x in inputs.items()
    }
    outputs = {name: Operand(np.empty(shape, dtype), dtype) for name, shape in wanted.items()}
    run = planner(request(operands, outputs))
    return run and Launch(run, dtype, wanted)
