"""Compiles to SPIR-V with Clang and llvm-spirv, for GPUs, whose drivers take no C++."""

import shutil
import subprocess
from functools import cache

from .._device import disk_cache

_OPTIONS = (
    *("-target", "spir64", "-cl-std=CLC++2021", "-O2", "-ffp-contract=off", "-w"),
    # The device's driver optimises. LLVM's passes would leave what llvm-spirv cannot translate.
    *("-Xclang", "-disable-llvm-passes"),
)
_WITHOUT_FLOAT64 = ("-Xclang", "-cl-ext=-cl_khr_fp64,-__opencl_c_fp64")


@cache
def _tools() -> tuple[str, str, int]:
    """The translator reads only the bitcode of its own LLVM."""
    for release in range(30, 14, -1):
        clang, translator = shutil.which(f"clang-{release}"), shutil.which(f"llvm-spirv-{release}")
        if clang and translator:
            return clang, translator, release
    raise RuntimeError(
        "a SYCL GPU needs clang-N and llvm-spirv-N on the PATH, for one N from 15 on. "
        "On Debian 12: apt install clang-15 llvm-spirv-15"
    )


def _run(command: list[str], given: bytes) -> bytes:
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def translate(text: str, has_float64: bool) -> bytes:
    """The SPIR-V of a source, from the disk if it is there."""
    clang, translator, release = _tools()
    command = [clang, *_OPTIONS, *(() if has_float64 else _WITHOUT_FLOAT64)]
    if release == 15:
        command += ["-Xclang", "-no-opaque-pointers"]
    command += ["-c", "-emit-llvm", "-x", "clcpp", "-", "-o", "-"]

    def build() -> bytes:
        return _run([translator, "-", "-o", "-"], _run(command, text.encode()))

    return disk_cache.cached([*command, text], build)
