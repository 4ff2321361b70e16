"""Launches the map kernels."""

import math
import re
from functools import cache, partial
from typing import NamedTuple

from ..._arrays.shapes import shape_of
from ..._formulas.cpp_text import type_name
from ..._formulas.lowering import program_of
from ...plugin import Call, Launch, Operand, Signature
from .._layout import Steps, broadcast_shape
from .map_passes import Pass, Walk, passes
from .runtime import Argument, Runtime, element_strides, number
from .source import C_TYPES, PACKAGE, has_header

_DRIVER = "backends/_device/map.h"
# How many points share a thread's prepared terms, as long as there are threads to spare.
_POINTS_A_THREAD = 8
_MOST_PARTIAL_SUMS = 2**18
_FAN_IN = 64


class _Kernel(NamedTuple):
    """A kernel's header, and its C++ type in ``Real``. A traced formula has a dtype of its own."""

    header: str
    type: str
    dtype: str = ""


@cache
def _find(kernel: str) -> _Kernel | None:
    if not has_header(kernel):
        return None
    header, name = f"kernels/{kernel}.h", kernel.partition("/")[2]
    is_kernel = re.search(
        rf"(struct|using) {name} ", (PACKAGE / header).read_text(encoding="utf-8")
    )
    return _Kernel(header, f"special::{name}<Real>") if is_kernel else None


def _as_list(items: list[tuple[str, str]]) -> str:
    """An ``Operands`` of map.h, from each one's type and what initialises it."""
    values = "".join(f"{{{value}, " for _, value in items) + "{}" + "}" * len(items)
    return f"Operands<{', '.join(kind for kind, _ in items)}>{values}"


class _Launcher:
    """The launches of one pass. ``length`` is that of the core axis, or 1."""

    def __init__(
        self, runtime: Runtime, signature: Signature, call: Call, one: Pass, length: int
    ) -> None:
        self.runtime, self.signature, self.call, self.one = runtime, signature, call, one
        self.length = length
        has_core = any(operand.has_core for operand in signature.inputs)
        is_wide = has_core and runtime.has_float64
        self.working = "float64" if is_wide else signature.precision
        self.arguments: dict[str, Argument] = {}
        self.layout = [*one.kept, *one.summed, length]

    def run(self, kernel: _Kernel) -> None:
        one, runtime = self.one, self.runtime
        self.working = kernel.dtype or self.working
        kept, summed = math.prod(one.kept), math.prod(one.summed)
        widths = {
            place: self.length if self.signature.outputs[place].has_core else 1
            for place, walk in one.outputs.items()
            if walk.is_summed
        }
        chunk, parts = kept, -(-summed // _POINTS_A_THREAD)
        if widths:
            room = max(_MOST_PARTIAL_SUMS // max(widths.values()), 1)
            chunk = min(kept, room)
            parts = min(parts, room // chunk)
        scratch = {
            place: runtime.empty((parts * chunk * width,), self.working)
            for place, width in widths.items()
        }
        body = self._body(kernel.type, scratch)
        along_kept = sum(abs(walk.kept[-1]) for walk in one.inputs)
        along_summed = sum(abs(walk.summed[-1]) for walk in one.inputs)
        layout = runtime.integers(tuple(self.layout))
        self.arguments.update(layout=layout, summed=summed, parts=parts)
        self.arguments["parts_are_dense"] = int(kept == 1 or along_summed <= along_kept)
        for first in range(0, kept, chunk):
            count = min(chunk, kept - first)
            self.arguments.update(first_kept=first, kept=count)
            runtime.launch((_DRIVER, kernel.header), body, count * parts, self.arguments)
            for place, width in widths.items():
                out = self.call.outputs[place]
                self._add_parts(scratch[place], parts, count * width, out, first * width)

    def _elements(self, name: str, operand: Operand, walk: Walk) -> tuple[str, str]:
        precision = self.signature.precision
        if isinstance(operand.data, int | float):
            self.arguments[name] = number(operand, precision)
            return "Constant<Narrow>", f"{{{name}}}"
        self.arguments[name], offset = operand, len(self.layout)
        self.layout += [*walk.kept, *walk.summed, walk.core]
        return f"Elements<Narrow, {C_TYPES[operand.dtype]}>", f"{{{name}, layout + {offset}}}"

    def _body(self, kernel: str, scratch: dict[int, Operand]) -> str:
        signature, one = self.signature, self.one
        inputs = [
            self._elements(f"input{i}", self.call.inputs[i], walk)
            for i, walk in enumerate(one.inputs)
        ]
        outputs = {}
        for place, walk in one.outputs.items():
            _, own, has_core = signature.outputs[place]
            name = f"output{own}"
            if walk.is_summed:
                self.arguments[name] = scratch[place]
                outputs[own] = f"Partial{'Row' if has_core else 'Sum'}<Real>", f"{{{name}}}"
            else:
                outputs[own] = self._elements(name, self.call.outputs[place], walk)
        by_number = [outputs.get(i, ("Unwanted", "{}")) for i in range(max(outputs) + 1)]
        wanted = sum(1 << own for own in outputs)
        moving = sum(any(walk.summed) << i for i, walk in enumerate(one.inputs))
        cores = sum(operand.has_core << i for i, operand in enumerate(signature.inputs))
        return f"""
            using namespace maps;
            using Real = {C_TYPES[self.working]};
            using Narrow = {C_TYPES[signature.precision]};
            Pass<{len(one.kept)}, {len(one.summed)}> pass = {{
                layout, first_kept, kept, summed, parts, parts_are_dense != 0}};
            run<{kernel}, Real, {wanted}, {moving}, {cores}>(
                thread, pass, {_as_list(inputs)}, {_as_list(by_number)});
        """

    def _add_parts(self, sums: Operand, parts: int, length: int, out: Operand, first: int) -> None:
        """Add up rows of partial sums as a tree, into ``out`` from its element ``first``."""
        groups = -(-parts // _FAN_IN)
        is_last = groups == 1
        to = out if is_last else self.runtime.empty((groups * length,), self.working)
        body = (
            f"maps::add_parts<{C_TYPES[sums.dtype]}, {C_TYPES[to.dtype]}>"
            "(thread, sums, parts, length, groups, to + first);"
        )
        arguments: dict[str, Argument] = {"sums": sums, "to": to, "first": first * is_last}
        arguments.update(parts=parts, length=length, groups=groups)
        self.runtime.launch((_DRIVER,), body, groups * length, arguments)
        if not is_last:
            self._add_parts(to, groups, length, out, first)


def _launch(runtime: Runtime, signature: Signature, kernel: _Kernel, call: Call) -> None:
    have_cores = [x.has_core for x in signature.inputs] + [x.has_core for x in signature.outputs]
    operands = list(zip([*call.inputs, *call.outputs], have_cores, strict=True))
    *points, length = whole = broadcast_shape(
        [shape_of(operand.data) + (() if has_core else (1,)) for operand, has_core in operands]
    )
    shape = tuple(points)
    strides: list[Steps] = [
        element_strides(operand, whole) if has_core else (*element_strides(operand, shape), 0)
        for operand, has_core in operands
    ]
    count = len(call.inputs)
    for one in passes(shape, tuple(strides[:count]), tuple(strides[count:])):
        _Launcher(runtime, signature, call, one, length).run(kernel)


def prepare(signature: Signature, runtime: Runtime) -> Launch | None:
    own = program_of(signature, runtime.has_float64)
    found = _Kernel(own.kernel, type_name(own), own.dtype) if own else _find(signature.kernel)
    return partial(_launch, runtime, signature, found) if found else None
