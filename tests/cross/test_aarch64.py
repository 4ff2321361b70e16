"""The NEON build of the draws, under qemu-user, gives the bits of this machine's kernels.

It needs Debian's g++-aarch64-linux-gnu and qemu-user.
"""

import subprocess
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.draw_launches import (
    ARRANGEMENTS,
    KEYS,
    ON_CPU,
    SAMPLERS,
    Launcher,
    assert_batch_is_each_key,
    c_strides,
    example,
    wide_dtype,
)
from support.samplers import BRANCHES

from aapi_random.plugin import DTYPES

PACKAGE = Path(__file__).parents[2] / "aapi_random"
NATIVE = PACKAGE / "backends" / "cpu" / "native"
DRIVER = "blocks derived_keys launches sampling_job stream strided threads tile workspace"
COMPILER = ["aarch64-linux-gnu-g++", "-static", "-DAR_REGISTER_BYTES=16"]
EMULATOR = ["qemu-aarch64"]


def integers(*values):
    return np.array(values, "<i8").tobytes()


def launch(program, signature, call):
    (out,) = call.outputs
    fields = [
        signature.kernel.encode(),
        integers(len(call.inputs), signature.precision == "float64", call.first_position),
        integers(*(call.position_strides or c_strides(out.data.shape))),
    ]
    roles = signature.inputs + signature.outputs
    for (data, dtype), role in zip([*call.inputs, out], roles, strict=True):
        array = np.array(data, dtype, order="C")
        about = DTYPES.index(dtype), role.has_core, array.ndim, *array.shape, *array.strides
        fields += [integers(*about), array.tobytes()]
    program.stdin.write(b"".join(integers(len(field)) + field for field in fields))
    program.stdin.flush()
    out.data.flat = np.frombuffer(program.stdout.read(out.data.nbytes), out.dtype)


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    lines = ['#include "permutation.cpp"', '#include "splits.cpp"']
    for name in SAMPLERS:
        lines.append(f'#include "kernels/samplers/{name}.h"')
        lines.append(f'bool has_{name} = ar::register_sampler<ar::samplers::{name}>("{name}");')
    (folder / "samplers.cpp").write_text("\n".join(lines))
    sources = [Path(__file__).with_name("draw_from_pipe.cpp"), folder / "samplers.cpp"]
    sources += [NATIVE / f"{name}.cpp" for name in DRIVER.split()]
    flags = (
        "-std=c++17 -O2 -pthread -ffp-contract=off -fno-math-errno -fno-trapping-math -Wno-psabi"
    )
    subprocess.run(
        [*COMPILER, *flags.split(), f"-I{PACKAGE}", f"-I{NATIVE}", *sources, "-o", folder / "draw"],
        check=True,
    )
    command = [*EMULATOR, folder / "draw"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        yield Launcher(
            SimpleNamespace(prepare=lambda signature: partial(launch, program, signature))
        )


@pytest.mark.parametrize("name", SAMPLERS + ARRANGEMENTS)
def test_every_kernel_has_the_same_bits(emulated, name):
    key, (mixed, row) = tuple(KEYS[0].tolist()), example(name, (6001,))
    shared = [[*point, *mixed[len(point) :]] for point in BRANCHES.get(name, []) if not row]
    for dtype in ("float32", "float64") if wide_dtype(name) == "float64" else (None,):
        for parameters in mixed, *shared:
            call = name, key, parameters, (6001, *row), dtype
            assert emulated.draw(*call).tobytes() == ON_CPU.draw(*call).tobytes()
        assert_batch_is_each_key(emulated, name, (90,), (7,), dtype)
        assert_batch_is_each_key(emulated, name, (2,), (8, 19), dtype, 44, (41, 2))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_long_row_has_the_same_bits(emulated, dtype):
    call = "dirichlet", KEYS[0], [np.resize([0.5, 2], 3000)], 3000, dtype
    assert emulated.draw(*call).tobytes() == ON_CPU.draw(*call).tobytes()
