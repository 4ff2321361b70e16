"""aapi_random.h in a RawKernel, on a GPU."""

import cupy
from support import scalar_header

import aapi_random as ar


def test_every_sampler_has_pythons_bits():
    text = scalar_header.source("__global__", "int i = threadIdx.x;")
    kernel = cupy.RawKernel(text, "draw", options=(f"-I{ar.get_include()}",))

    def draw(form, *arrays):
        results = cupy.empty(len(arrays[-1]))
        kernel((1,), (len(results),), (form, *map(cupy.asarray, arrays), results))
        return results.get()

    scalar_header.check(draw)
