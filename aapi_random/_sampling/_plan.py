"""Works out, from a sampler's arguments, exactly what to draw."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._arrays import Array, exchange
from .._arrays.inputs import shape_of
from .._arrays.placement import Placement
from .._arrays.shapes import Part, Shape, Size, as_shape, broadcast, require_broadcast_to
from .._libraries import is_chunked
from ._call import Call
from ._sampler import Options, Sampler


class Plan(NamedTuple):
    """With a key, this fixes every value of the result."""

    sampler: Sampler
    parameters: Mapping[str, Array]
    part: Part
    dtype: str
    placement: Placement
    out: Array | None
    # For Dask. They never change a value.
    chunks: Any = None
    # Whether chunks must leave the last axis whole, though the sampler is element-wise.
    keeps_rows: bool = False

    def own_axes(self, name: str) -> int:
        """How many of a parameter's last axes belong to one draw."""
        return int(self.sampler.whole_rows)


def make_plan(
    sampler: Sampler, call: Call, size: Size, options: Options, parameters: Mapping[str, Array]
) -> Plan:
    """Check the shapes and dtypes of a call's arguments. Their values are checked later."""
    out = options.get("out")
    if out is not None:
        exchange.require_writable(out)
    dtype = call.result_dtype(sampler.kind, options, parameters)
    shapes = {name: shape_of(value) for name, value in parameters.items()}
    part = find_part(size, options, shapes, _row_shape(shapes) if sampler.whole_rows else ())
    chunks, like = options.get("chunks"), options.get("like")
    if chunks is None and is_chunked(like) and like.shape == part.shape:  # type: ignore[union-attr]
        chunks = like.chunks  # type: ignore[union-attr]
    return Plan(sampler, parameters, part, dtype, call.placement, out, chunks)


def _row_shape(shapes: Mapping[str, Shape]) -> Shape:
    for name, shape in shapes.items():
        if not shape:
            raise ValueError(f"{name} must have at least one axis, got a scalar")
    return broadcast(shapes)[-1:]


def find_part(size: Size, options: Options, shapes: Mapping[str, Shape], row: Shape = ()) -> Part:
    """The elements to draw. ``row`` is the shape of one draw, which ``size`` leaves out."""
    out, like, region = options.get("out"), options.get("like"), options.get("region")
    if size is not None:
        whole, source = as_shape(size) + row, "size"
    elif like is not None:
        whole, source = tuple(like.shape), "the shape of like"
    elif region is not None:
        raise ValueError("region needs size, the shape of the whole draw")
    elif out is not None:
        whole, source = tuple(out.shape), "the shape of out"
    else:
        whole, source = broadcast(shapes), "the result"
    if row and whole[-1:] != row:
        raise ValueError(f"{source} {whole} must end in the length of a draw, {row[0]}")
    part = Part.of(whole, region, len(row))
    require_broadcast_to(shapes, part.shape, source if region is None else "the region's shape")
    if out is not None and tuple(out.shape) != part.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the draw has shape {part.shape}")
    return part
