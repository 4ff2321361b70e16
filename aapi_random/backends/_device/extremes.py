"""Launches the kernel that finds an array's least and largest element, or a NaN in it."""

import math
from functools import partial

from ...plugin import Call, Launch, Signature
from .._layout import collapse
from .runtime import Argument, Runtime, element_strides
from .source import C_TYPES

_HEADERS = ("backends/_device/extremes.h",)
_BODY = "find_extremes<{}, {}>(thread, parts, size, layout, lows, highs, least, largest);"
_MOST_THREADS, _FAN_IN = 2**18, 64


def _launch(runtime: Runtime, call: Call) -> None:
    (values,), (least, largest) = call.inputs, call.outputs
    # Neither the order of the elements nor their repeats matter.
    pairs = zip(values.data.shape, element_strides(values, values.data.shape), strict=True)
    axes = sorted((own for own in pairs if own[1]), key=lambda own: -abs(own[1]))
    shape, (strides,) = collapse(tuple(n for n, _ in axes), [tuple(step for _, step in axes)])
    ends = values, values
    while True:
        size = math.prod(shape)
        parts = min(-(-size // _FAN_IN), _MOST_THREADS)
        found = least, largest
        if parts > 1:
            found = (
                runtime.empty((parts,), least.dtype),
                runtime.empty((parts,), least.dtype),
            )
        arguments: dict[str, Argument] = {"lows": ends[0], "highs": ends[1]}
        arguments |= {"least": found[0], "largest": found[1], "size": size, "parts": parts}
        arguments["layout"] = runtime.integers(shape + strides)
        body = _BODY.format(len(shape), C_TYPES[least.dtype])
        runtime.launch(_HEADERS, body, parts, arguments)
        if parts == 1:
            return
        ends, shape, strides = found, (parts,), (1,)


def prepare(signature: Signature, runtime: Runtime) -> Launch:
    return partial(_launch, runtime)
