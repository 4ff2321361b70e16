"""aapi_random.h through NVRTC, with CuPy's options. The manual's example runs on the stand-in."""

import re

import pytest
from support import ptx, scalar_header

import aapi_random as ar

FEW = """#include <aapi_random.h>
template <class Real> __global__ void draw(aapi_random::Key key, Real* x) {
    *x = aapi_random::vonmises<Real>(key, x[0], x[1]);
}
template __global__ void draw(aapi_random::Key, float*);
template __global__ void draw(aapi_random::Key, double*);"""


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (scalar_header.source("__global__", "int i = threadIdx.x;"), ["compute_90", "-Ofc=max"]),
        # The optimiser and ptxas take long.
        (FEW, ["sm_90"]),
    ],
    ids=["all", "optimised"],
)
def test_no_instruction_is_flushed_approximated_or_left_to_fuse(gpu, text, options):
    with gpu.as_cupy_compiles():
        compiled = gpu.nvrtc_compile(text, *options, f"-I{ar.get_include()}", "--use_fast_math")
    used = set(re.findall(r"\b[a-z][\w.]*\.f(?:32|64)\b", compiled.ptx.decode()))
    assert {"fma.rn.f32", "mul.rn.f64", "set.lt.u32.f32"} <= used
    assert ptx.loose_instructions(used) == []
