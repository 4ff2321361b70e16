"""The NEON build of the samplers, under qemu-user, gives the bits of this machine's kernels.

It needs Debian's g++-aarch64-linux-gnu and qemu-user.
"""

import math
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.fingerprints import fingerprints

from aapi_random._arrays.shapes import Part
from aapi_random.backends.cpu.sampling import SamplingKernel
from aapi_random.plugin import DTYPES

PACKAGE = Path(__file__).parents[2] / "aapi_random"
NATIVE = PACKAGE / "backends" / "cpu" / "native"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    lines = ['#include "sampling.h"']
    for header in sorted(PACKAGE.glob("kernels/samplers/*.h")):
        name = header.stem
        lines.append(f'#include "{header}"')
        lines.append(f'bool has_{name} = ar::register_sampler<ar::samplers::{name}>("{name}");')
    (folder / "samplers.cpp").write_text("\n".join(lines))
    sources = [Path(__file__).with_name("draw_from_pipe.cpp"), folder / "samplers.cpp"]
    sources += [NATIVE / f"{name}.cpp" for name in ("blocks", "strided", "tile")]
    flags = "-std=c++17 -O2 -static -ffp-contract=off -fno-math-errno -fno-trapping-math -Wno-psabi"
    compiler = ["aarch64-linux-gnu-g++", *flags.split(), "-DAR_REGISTER_BYTES=16"]
    subprocess.run(
        [*compiler, f"-I{PACKAGE}", f"-I{NATIVE}", *sources, "-o", folder / "draw"], check=True
    )
    command = ["qemu-aarch64", folder / "draw"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


def draw_run(program, request, first, parameters, out):
    """Draws elements that follow one another in the stream."""
    unit = out.shape[-1] if request.whole_rows else 1
    sizes = int(request.precision[-2:]), out.size, unit, first, len(parameters)
    program.stdin.write(struct.pack("<40s4I5q", request.operation.encode(), *request.key, *sizes))
    program.stdin.write(struct.pack("<2q", DTYPES.index(request.out.dtype), out.itemsize))
    for values, dtype in parameters:
        program.stdin.write(
            struct.pack("<2q", DTYPES.index(dtype), values.itemsize) + values.tobytes()
        )
    program.stdin.flush()
    out[...] = np.frombuffer(program.stdout.read(out.nbytes), out.dtype).reshape(out.shape)


@pytest.fixture
def emulate(program, monkeypatch):
    """Sends the CPU backend's sampling requests to the emulated program, and lists them."""

    def kernel(_, request):
        out, strides = request.out.data, request.position_strides
        parameters = [
            (np.broadcast_to(x, out.shape), dtype) for x, dtype in request.parameters.values()
        ]
        is_run = Part(out.shape, 0, strides).is_consecutive
        for index in np.ndindex(() if is_run else out.shape[: out.ndim - request.whole_rows]):
            first = request.first_position + sum(map(math.prod, zip(index, strides, strict=False)))
            pieces = [(x[*index, ...], dtype) for x, dtype in parameters]
            draw_run(program, request, first, pieces, out[*index, ...])
        served.append(request.operation)

    def start():
        monkeypatch.setattr(SamplingKernel, "__call__", kernel)
        return served

    served = []
    return start


def test_every_sampler_has_the_same_bits(emulate):
    expected = fingerprints()
    served = emulate()
    assert fingerprints() == expected
    assert set(served) == {header.stem for header in PACKAGE.glob("kernels/samplers/*.h")}
