"""Launches the densities kernels."""

import math
from functools import cache, partial

import numpy as np

from ..._arrays.inputs import is_number
from ...plugin import DensityRequest, Kernel, Operand
from .._density_passes import METHODS, VALUE_SLOT, Pass, header_of, is_log, passes, wanted_bits
from .runtime import Argument, Runtime, element_strides
from .source import C_TYPES, PACKAGE

_DRIVER = "backends/_device/densities.h"
# How many points share a thread's prepared terms, as long as there are threads to spare.
_POINTS_A_THREAD = 8
_MOST_PARTIAL_SUMS = 2**18
_FAN_IN = 64


@cache
def _densities() -> frozenset[str]:
    return frozenset(header.stem for header in (PACKAGE / "kernels/densities").glob("*.h"))


class _Launcher:
    """The launches of one pass."""

    def __init__(self, runtime: Runtime, request: DensityRequest, one: Pass) -> None:
        self.runtime, self.request, self.one = runtime, request, one
        self.beside = next(iter(request.outputs.values()))
        self.whole_rows = request.simplex_tolerance is not None
        # The errors of a row's shares add up, so rows use the widest float there is.
        is_wide = self.whole_rows and runtime.has_float64(self.beside)
        self.working = "float64" if is_wide else request.precision
        # The first array picks the device.
        self.arguments: dict[str, Argument] = {"anchor": self.beside}
        self.layout = [*one.kept, *one.summed, one.shares]

    def run(self) -> None:
        one, runtime = self.one, self.runtime
        kept, summed = math.prod(one.kept), math.prod(one.summed)
        sums = {slot: walk.operand for slot, walk in one.outputs.items() if walk.is_summed}
        chunk, parts = kept, -(-summed // _POINTS_A_THREAD)
        if sums:
            room = max(_MOST_PARTIAL_SUMS // one.shares, 1)
            chunk = min(kept, room)
            parts = min(parts, room // chunk)
        scratch = {
            slot: runtime.empty(self.beside, (parts * chunk * one.shares,), self.working)
            for slot in sums
        }
        body = self._body(scratch)
        headers = _DRIVER, f"kernels/densities/{header_of(self.request)}.h"
        along_kept = sum(abs(walk.kept[-1]) for walk in one.inputs)
        along_summed = sum(abs(walk.summed[-1]) for walk in one.inputs)
        layout = runtime.integers(self.beside, tuple(self.layout))
        self.arguments.update(layout=layout, summed=summed, parts=parts)
        self.arguments["parts_are_dense"] = int(kept == 1 or along_summed <= along_kept)
        for first in range(0, kept, chunk):
            count = min(chunk, kept - first)
            self.arguments.update(first_kept=first, kept=count)
            runtime.launch(headers, body, count * parts, self.arguments)
            for slot, out in sums.items():
                self._add_parts(scratch[slot], parts, count * one.shares, out, first * one.shares)

    def _body(self, scratch: dict[int, Operand]) -> str:
        request, one = self.request, self.one
        narrow, real = C_TYPES[request.precision], C_TYPES[self.working]

        def elements(name: str, operand: Operand, *strides: int) -> tuple[str, str]:
            """A C++ type, and what initialises it."""
            if is_number(operand.data):
                with np.errstate(all="ignore"):
                    self.arguments[name] = getattr(np, request.precision)(operand.data)
                return f"Constant<{narrow}>", f"{{{name}}}"
            self.arguments[name], offset = operand, len(self.layout)
            self.layout += strides
            return f"Elements<{narrow}, {C_TYPES[operand.dtype]}>", f"{{{name}, layout + {offset}}}"

        inputs = [
            "".join(elements(f"input{i}", walk.operand, *walk.kept, *walk.summed, walk.share))
            for i, walk in enumerate(one.inputs)
        ]
        outputs = [("Unwanted", "{}")] * (VALUE_SLOT + 1)
        for slot, walk in one.outputs.items():
            name = f"output{slot}"
            if walk.is_summed:
                self.arguments[name] = scratch[slot]
                kind = "PartialRow" if self.whole_rows else "PartialSum"
                outputs[slot] = f"{kind}<{real}>", f"{{{name}}}"
            else:
                outputs[slot] = elements(name, walk.operand, *walk.kept, *walk.summed, walk.share)
        if self.whole_rows:
            self.arguments["tolerance"] = getattr(np, self.working)(request.simplex_tolerance)
            inputs += ["tolerance", f"{real}(Format<{narrow}>::largest)"]
        moving = sum(any(walk.summed) << i for i, walk in enumerate(one.inputs[2:]))
        asked = wanted_bits(request, one), moving, is_log(request), VALUE_SLOT in one.outputs
        types, values = map(", ".join, zip(*outputs, strict=True))
        return f"""
            using namespace densities;
            densities::Pass<{len(one.kept)}, {len(one.summed)}> job = {{
                layout, first_kept, kept, summed, parts, parts_are_dense != 0}};
            Outputs<{types}> out = {{{values}}};
            run_{"rows" if self.whole_rows else "elements"}<
                densities::{header_of(request)}, {real}, Asked<{", ".join(f"{x:d}" for x in asked)}>
            >(thread, job, out, {", ".join(inputs)});
        """

    def _add_parts(self, sums: Operand, parts: int, length: int, out: Operand, first: int) -> None:
        """Add up rows of partial sums as a tree, into ``out`` from its element ``first``."""
        groups = -(-parts // _FAN_IN)
        is_last = groups == 1
        to = out if is_last else self.runtime.empty(self.beside, (groups * length,), self.working)
        body = (
            f"densities::add_parts<{C_TYPES[sums.dtype]}, {C_TYPES[to.dtype]}>"
            "(thread, sums, parts, length, groups, to + first);"
        )
        arguments: dict[str, Argument] = {"sums": sums, "to": to, "first": first * is_last}
        arguments.update(parts=parts, length=length, groups=groups)
        self.runtime.launch((_DRIVER,), body, groups * length, arguments)
        if not is_last:
            self._add_parts(to, groups, length, out, first)


def _launch(runtime: Runtime, request: DensityRequest) -> None:
    for one in passes(request, element_strides):
        _Launcher(runtime, request, one).run()


def kernel(operation: str, dtype: str, runtime: Runtime) -> Kernel | None:
    name, _, method = operation.partition(".")
    return partial(_launch, runtime) if method in METHODS and name in _densities() else None
