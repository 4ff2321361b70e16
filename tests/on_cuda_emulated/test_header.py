"""aapi_random.h through NVRTC, with CuPy's options. The manual's example runs on the stand-in."""

import re

from support import ptx, scalar_header

import aapi_random as ar


def test_no_instruction_is_flushed_approximated_or_left_to_fuse(gpu):
    text = scalar_header.source("__global__", "int i = threadIdx.x;")
    options = f"-I{ar.get_include()}", "--Ofast-compile=max", "--use_fast_math"
    with gpu.as_cupy_compiles():
        compiled = gpu.nvrtc_compile(text, "sm_90", *options)
    assert compiled.cubin.startswith(b"\x7fELF")
    used = set(re.findall(r"\b[a-z][\w.]*\.f(?:32|64)\b", compiled.ptx.decode()))
    assert {"fma.rn.f32", "mul.rn.f64", "set.lt.u32.f32"} <= used
    assert ptx.loose_instructions(used) == []
