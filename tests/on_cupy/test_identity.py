"""Arrays of keys, ids and indices on a GPU."""

import cupy
from support.identity import IdentityChecks


class TestCuda(IdentityChecks):
    array, to_numpy = staticmethod(cupy.asarray), staticmethod(cupy.asnumpy)
