"""Launches a categorical draw: each row's running sums, and then a search for each uniform."""

import math
from functools import partial

from ..._arrays.shapes import c_strides
from ...plugin import Call, Launch, Operand, Signature
from .._layout import Steps, collapse
from . import sampling
from .runtime import Argument, Runtime, element_strides
from .source import C_TYPES

_HEADERS = ("backends/_device/categorical.h",)
# A row up to this length is one segment.
_SHORT = 64


def _walk(runtime: Runtime, name: str, shape: Steps, steps: Steps) -> dict[str, Argument]:
    """The arguments of ``offset_in``."""
    shape, (steps,) = collapse(shape, [steps])
    table = tuple(item for pair in zip(shape[::-1], steps[::-1], strict=True) for item in pair)
    return {name: runtime.integers(table), f"{name}_rank": len(shape)}


def _running_sums(runtime: Runtime, weights: Operand, are_logits: bool) -> Operand:
    """Of each row that differs from the others: an axis along which none does has the length 1."""
    *steps, step = element_strides(weights, weights.data.shape)
    *lengths, length = weights.data.shape
    shape = tuple(n if own else 1 for n, own in zip(lengths, steps, strict=True))
    # A thread walks its own segment, and all the row's segments' results.
    width = max(math.isqrt(length) + 1, _SHORT)
    segments = math.prod(shape) * -(-length // width)
    is_cut = length > width
    arguments: dict[str, Argument] = {
        "weights": weights,
        "sums": (sums := runtime.empty((*shape, length), "float64")),
        "peaks": runtime.empty((segments if is_cut else 1,), "float64"),
        "totals": runtime.empty((segments if is_cut else 1, 2), "float64"),
        **_walk(runtime, "rows", shape, tuple(steps)),
        "step": step,
        "length": length,
        "width": width,
        "are_logits": int(are_logits),
    }
    body = f"""
        auto own = Segment<{C_TYPES[weights.dtype]}>::of(
            thread, are_logits != 0, weights, rows, rows_rank, step, length, width);
        if (stage == 0) peaks[thread] = own.peak();
        else if (stage == 1) own.add_up(peaks, totals);
        else own.accumulate(peaks, totals, sums);
    """
    for stage in range(0 if is_cut else 2, 3):
        runtime.launch(_HEADERS, body, segments, {**arguments, "stage": stage})
    return sums


def _launch(runtime: Runtime, are_logits: bool, draw_uniforms: Launch, call: Call) -> None:
    (*stream, weights), (out,) = call.inputs, call.outputs
    shape, sums = tuple(out.data.shape), _running_sums(runtime, weights, are_logits)
    uniforms = runtime.empty(shape, "float64")
    draw_uniforms(
        Call(stream, [uniforms], call.first_position, call.position_strides or c_strides(shape))
    )
    length = sums.data.shape[-1]
    arguments: dict[str, Argument] = {
        "out": out,
        "sums": sums,
        "uniforms": uniforms,
        "length": length,
        **_walk(runtime, "places", shape, element_strides(out, shape)),
        **_walk(runtime, "rows", shape, element_strides(sums, (*shape, length))[:-1]),
    }
    body = f"""
        auto row = sums + offset_in(rows, rows_rank, thread);
        u64 index = pick_category(row, length, uniforms[thread]);
        out[offset_in(places, places_rank, thread)] =
            to_stored<{C_TYPES[out.dtype]}>(index, Narrowing::count);
    """
    runtime.launch(_HEADERS, body, math.prod(shape), arguments)


def prepare(signature: Signature, runtime: Runtime) -> Launch | None:
    """The sums need float64. Without it, the generic path's tree serves."""
    if signature.precision != "float64":
        return None
    uniforms = signature._replace(
        kernel="samplers/random", dtype="float64", inputs=signature.inputs[:-1]
    )
    draw_uniforms = sampling.prepare(uniforms, runtime)
    assert draw_uniforms is not None
    return partial(_launch, runtime, signature.kernel.endswith(".logits"), draw_uniforms)
