"""Draws that are put together from others: those of matrix laws, and of laws made of laws."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..._arrays import Array, dtypes
from ..._arrays.shapes import Shape, Size
from ..._engine.draw_plan import (
    chunks_of,
    find_region,
    guard,
    key_input,
    require_writable,
    result_dtype,
    settle,
)
from ..._engine.key_source import Key, reserved
from ..._engine.operation import Inputs, Task
from ..._engine.options import Options
from ..._engine.plans import draw
from ..._engine.regions import Region, in_rows, read_region
from ..._engine.runner import run
from ..._libraries import HOST, Placement, placement_of
from ..._libraries.inputs import read_like
from ..._random.keys import derive
from ..._random.philox import Purpose
from ..._random.sampler import Sampler

# The index of the first derived key. It is far beyond the stages of any other draw.
_FIRST_STAGE = 2**30


def stage_key(key: Key, placement: Placement, stage: int) -> Key:
    """A key whose draws are independent of those of the call's own key."""
    key = key_input(key, placement)
    derived, library = derive(key, Purpose.STAGE, stage), placement_of(key).library
    return library.as_stand_in(derived) if library.is_stand_in(key) else derived


class Ingredients(NamedTuple):
    """The independent draws of one call, as a row of numbers for each point of the result.

    Attributes:
        key: A key, or a generator's reserved one.
        region: The result's elements. Its unit axes are one point.
    """

    key: Key
    placement: Placement
    dtype: str
    validate: bool
    region: Region
    options: Options

    @property
    def shape(self) -> Shape:
        return self.region.part.shape

    @property
    def precision(self) -> str:
        return dtypes.precision_of(self.dtype) if self.dtype in dtypes.FLOATS else self.dtype

    def _rows(self, sampler: Sampler, key: Key, length: int, *parameters: Array) -> Array:
        placement, region = self.placement, self.region
        shape, rank = self.shape, region.unit_axes
        if placement.library.allocates and self.options.get("region") is None:  # It is replayed.
            place = {"xp": placement.xp, "device": None if placement is HOST else placement.device}
            options = {"dtype": self.precision, "validate": False, **place}
            return draw(sampler, key, (*shape[:-rank], length), options, *parameters)
        chunks = chunks_of(self.options, region.part)
        if isinstance(chunks, tuple | list) and len(chunks) == len(shape):
            chunks = chunks[:-rank]
        stream = region.stream(key_input(key, placement), len(shape) - rank)
        task, stream = in_rows(region.placed(Task(sampler, "")), stream, rank, length)
        task = task._replace(
            operation=sampler, dtype=self.precision, validated=True, chunks=(chunks, True)
        )
        return run(task, placement, stream | dict(zip(sampler.inputs, parameters, strict=True)))[0]

    def entries(self, sampler: Sampler, *parameters: float) -> Array:
        """A draw for each entry of the result, from the call's own key."""
        shape, rank = self.shape, self.region.unit_axes
        rows = self._rows(sampler, self.key, math.prod(shape[-rank:]), *parameters)
        return rows if rank == 1 else self.placement.xp.reshape(rows, shape)

    def rows(self, stage: int, sampler: Sampler, length: int, *parameters: Array) -> Array:
        """A row of draws for each point, from the stage's own key. The parameters must be good."""
        key = stage_key(self.key, self.placement, _FIRST_STAGE + stage)
        return self._rows(sampler, key, length, *parameters)


def composed_draw(
    key: Key,
    size: Size,
    options: Options,
    inputs: Inputs,
    shapes: Mapping[str, Shape],
    event: Shape,
    compose: Callable[[Ingredients], Array],
    values: str = "float",
) -> Array:
    """Applies the samplers' options around ``compose``, which takes one key of a generator.

    Args:
        inputs: The parameters, as they were read.
        shapes: Those that must broadcast to the result's.
        event: The shape of one point.
        values: "float" or "count".
    """
    if (like := options.get("like")) is not None:
        options["like"] = read_like(like)
    if options.get("region") is not None:
        options["region"] = read_region(options["region"])
    settings = settle(key, options, inputs, Options.__annotations__)
    placement, out = settings.placement or HOST, options.get("out")
    guard(key, placement)
    dtype = result_dtype(values, settings, options, inputs)
    if out is not None:
        require_writable("out", out)
    region = find_region(key, size, options, shapes, event)
    unchecked = region.check(settings.validate)
    with placement.selected(), reserved(key) as key:
        ingredients = Ingredients(key, placement, dtype, settings.validate, region, options)
        result = compose(ingredients)
        if unchecked:
            result = region.marked(placement, result, values == "float", unchecked)
        if out is None:
            return result if dtype == ingredients.precision else placement.convert(result, dtype)
        with np.errstate(over="ignore"):
            out[...] = result
    return out
