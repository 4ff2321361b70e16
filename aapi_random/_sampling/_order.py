"""Uniformly random orders, by the inside-out shuffle of Fisher and Yates.

Step i draws a partner j from 0 to i, copies place j to place i, and writes i at place j. The CPU
has a kernel that takes the steps in turn. Elsewhere the same order comes from sorting the partners.
"""

import math

import numpy as np

from .. import _dispatch
from .._arrays import Array, Namespace
from .._arrays.exchange import HOST_DEVICE
from .._arrays.placement import HOST
from .._arrays.shapes import Part, Shape
from .._key import KeyWords, halves_of
from ..plugin import Operand, SampleRequest
from ._call import Call
from ._composed import composed, draw_stage, unchecked_shortcut, widest
from ._integers import INTEGERS


def random_order(call: Call, key: KeyWords, shape: Shape) -> Array:
    """For each row along the last axis, its indices in a random order."""
    xp, device, integer = call.placement.xp, call.placement.device, widest(call.placement)[1]
    if math.prod(shape) == 0:
        return xp.zeros(shape, dtype=getattr(xp, integer), device=device)
    part = Part.of(shape)
    if call.placement is HOST and (order := _on_kernel(key, part)) is not None:
        return order
    steps = xp.arange(math.prod(shape), dtype=getattr(xp, integer), device=device)
    within_row = steps % shape[-1]
    partners = draw_stage(INTEGERS, call, key, Part.of(steps.shape), integer, 0, within_row, 1)
    row_starts = steps - within_row
    return xp.reshape(_after_swaps(xp, steps, row_starts + partners, shape[-1]) - row_starts, shape)


ORDER = composed(
    "permutation",
    {},
    lambda plan, call: random_order(call, call.take_key(), plan.part.shape),
    kind="integer",
)


def _on_kernel(key: KeyWords, part: Part) -> Array | None:
    if shortcut := unchecked_shortcut(ORDER, "int64", part):
        return shortcut.fill(halves_of(key), np.empty(part.shape, np.int64), ())
    backend, kernel = _dispatch.select("permutation", "int64", HOST_DEVICE)
    if kernel is None:
        return None
    order = np.empty(part.shape, np.int64)
    kernel(
        SampleRequest(
            operation="permutation",
            key=key,
            parameters={},
            out=Operand(order, "int64"),
            precision="float64",
            first_position=0,
            position_strides=part.strides,
            whole_rows=True,
            validated=True,
        )
    )
    _dispatch.record("permutation", "int64", backend)
    return order


def _after_swaps(xp: Namespace, steps: Array, partners: Array, length: int) -> Array:
    """What each place holds in the end: the last step that wrote there, or else what it copied."""
    by_partner = xp.argsort(partners, stable=True)
    places = xp.take(partners, by_partner)
    # A step copies what the step before it with the same partner wrote. The first such step copies
    # what its partner once copied, which is marked by a negative pointer to that partner.
    follows = xp.concat([places[:1] < 0, places[1:] == places[:-1]])
    copied = xp.take(xp.where(follows, xp.roll(by_partner, 1), ~places), xp.argsort(by_partner))
    # Each round doubles the pointers' reach. A chain is about log(length) long, and passes 256
    # with a chance far below 2**-64.
    for _ in range(min(length.bit_length(), 8)):
        copied = xp.where(copied < 0, xp.take(copied, xp.where(copied < 0, ~copied, steps)), copied)
    last = xp.searchsorted(places, steps, side="right") - 1
    return xp.where(xp.take(places, last) == steps, xp.take(by_partner, last), copied)
