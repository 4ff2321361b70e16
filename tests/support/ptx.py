"""Compiles the CUDA backend's kernels with the real NVRTC, and reads the PTX for loose arithmetic.

It needs the stand-in CuPy of cuda_emulator/, and no GPU.
"""

import re
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

from cupy._host_compiler import nvrtc_compile

from aapi_random.backends.cuda import compiler
from aapi_random.backends.cuda.runtime import runtime

ARCHITECTURES = ("sm_75", "sm_90", f"sm_{max(compiler._call('nvrtcGetSupportedArchs'))}")

_INSTRUCTION = re.compile(r"^\s+(?:@\S+\s+)?([a-z][\w.]*)[\s;]", re.MULTILINE)
# ptxas may fuse a sum or a product that names no rounding.
_FUSIBLE = re.compile(r"(add|sub|mul|mad)\.f(32|64)")


class Usage(NamedTuple):
    """What ptxas reports, with the PTX's instructions."""

    registers: int
    stack_bytes: int
    spill_bytes: int
    instructions: list[str]


@contextmanager
def captured_sources():
    """Give a list that gains the source of each kernel in the block. None is built or run."""
    sources = []
    with (
        mock.patch.object(runtime, "_kernels", {}),
        mock.patch.object(runtime, "_build", lambda text, array: sources.append(text)),
        mock.patch.object(runtime, "_submit"),
    ):
        yield sources


def loose_instructions(instructions):
    """Those that flush, approximate or may be contracted."""
    return sorted(
        name
        for name in set(instructions)
        if {"ftz", "approx", "full"} & set(name.split(".")) or _FUSIBLE.fullmatch(name)
    )


def build(source, architecture, *options):
    """Compile as the backend does."""
    compiled = nvrtc_compile(source, architecture, "--ptxas-options=-v", *options)
    assert compiled.cubin.startswith(b"\x7fELF")

    def reported(pattern):
        return max(map(int, re.findall(pattern, compiled.log)))

    return Usage(
        reported(r"Used (\d+) registers"),
        reported(r"(\d+) bytes stack frame"),
        reported(r"(\d+) bytes spill stores"),
        _INSTRUCTION.findall(compiled.ptx.decode()),
    )


def check_exact(source, architecture):
    """Assert that a kernel compiles, with nothing contracted, flushed or approximated."""
    usage = build(source, architecture)
    assert any(name.startswith("st.") for name in usage.instructions)
    assert loose_instructions(usage.instructions) == []
    return usage
