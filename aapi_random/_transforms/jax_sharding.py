"""Draws over several devices, each of which draws its own shard."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AbstractMesh, AxisType, NamedSharding, PartitionSpec

from .._arrays import Array
from .._arrays.shapes import Part, Shape
from .jax_call import Call


def _mesh_axes(entry: Any) -> tuple[str, ...]:
    return () if entry is None else entry if isinstance(entry, tuple) else (entry,)


def fitted(sharding: Any, shape: Shape, whole_axes: int = 0) -> Any:
    """A sharding on those of its axes that a result has, and that it divides evenly."""
    spec = [*sharding.spec, *[None] * len(shape)][: len(shape) - whole_axes]
    parts = [math.prod(sharding.mesh.shape[name] for name in _mesh_axes(entry)) for entry in spec]
    kept = [
        None if length % n else entry for entry, n, length in zip(spec, parts, shape, strict=False)
    ]
    return NamedSharding(sharding.mesh, PartitionSpec(*kept, *[None] * whole_axes))


def is_explicit(sharding: Any) -> bool:
    """Whether a sharding is part of an array's type."""
    return sharding is not None and AxisType.Explicit in sharding.mesh.axis_types


def _result_axes(call: Call, name: str, shape: Shape) -> list[int | None]:
    """For each axis of a draw's operand, the result's axis that it runs along, if any."""
    task, core = call.task, call.task.has_core(name)
    end = len(task.part.shape) - task.operation.whole_rows
    axes = zip(range(end - len(shape) + core, end), shape, strict=False)
    return [axis if length > 1 else None for axis, length in axes] + [None] * core


def partitioned(bind: Callable[..., Sequence[Array]], call: Call, *operands: Array) -> list[Array]:
    """``bind(*operands, call=...)`` on each device, for the shard that XLA gives it."""
    task, (shape, first, strides) = call.task, call.task.part
    if not operands:  # A sharding rule needs one.
        operands = (jnp.asarray(call.known["key"]),)
        call = replace(call, known={**call.known, "key": None})
    pairs = zip(call.operand_names, operands, strict=True)
    along = [_result_axes(call, name, x.shape) for name, x in pairs]

    def whole(*operands: Array) -> Array:
        return bind(*operands, call=call)[0]

    def partition(mesh: Any, _: Any, result: Any) -> Any:
        sharding = fitted(result.sharding, shape, task.operation.whole_rows)
        part = Part(sharding.shard_shape(shape), first, strides)
        own = replace(call, task=task._replace(part=part), sharding=None, is_shard=True)

        def shard(*operands: Array) -> Array:
            # JAX traces this under the ambient mesh, whose shardings do not apply inside a shard.
            with jax.sharding.use_abstract_mesh(AbstractMesh((), ())):
                index = [jax.lax.axis_index(entry) if entry else 0 for entry in sharding.spec]
                return bind(*operands, jnp.array(index, jnp.int32), call=own)[0]

        specs = (
            [(axis is not None and sharding.spec[axis]) or None for axis in axes] for axes in along
        )
        return mesh, shard, sharding, tuple(NamedSharding(mesh, PartitionSpec(*s)) for s in specs)

    given = [
        " ".join(f"own{i}_{j}" if axis is None else f"axis{axis}" for j, axis in enumerate(axes))
        for i, axes in enumerate(along)
    ]
    rule = f"{', '.join(given)} -> {' '.join(f'axis{axis}' for axis in range(len(shape)))}"
    draw = custom_partitioning(whole)
    draw.def_partition(partition=partition, sharding_rule=rule)
    return [draw(*operands)]
