"""Arrays of keys, ids and indices on a SYCL device. The emulated GPU runs more of this source."""

import dpnp
from support.identity import REGIONS, IdentityChecks


class TestSycl(IdentityChecks):
    array, to_numpy = staticmethod(dpnp.asarray), staticmethod(dpnp.asnumpy)
    draws, regions = ("normal",), REGIONS[2:3]
