"""Inside CuPy's memory pool, compute-sanitizer cannot tell where one array ends."""

import os

import cupy

if os.environ.get("AAPI_RANDOM_TEST_UNPOOLED"):
    cupy.cuda.set_allocator(None)
