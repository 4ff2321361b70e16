"""Prints each sampling kernel's registers and spills from ptxas. It needs NVRTC, but no GPU.

PYTHONPATH=tests:tests/support/cuda_emulator python scripts/cuda_registers.py
"""

from support import ptx
from support.device_sampling import SAMPLERS, branches
from support.samplers import COUNT_BRANCHES, KEY

import aapi_random as ar


def usage(name, dtype):
    if (dtype == "int64") != (name in COUNT_BRANCHES):
        return ""
    with ptx.captured_sources() as sources:
        getattr(ar, name)(KEY, *branches(name)[0], size=8, dtype=dtype, device="cuda")
    built = ptx.build(sources[0], "sm_90")
    return f"{built.registers} ({built.spill_bytes})"


DTYPES = ["float32", "float64", "int64"]
print(f"| sampler | {' | '.join(DTYPES)} |\n| --- | ---: | ---: | ---: |")
for name in SAMPLERS:
    if name not in ("standard_exponential", "standard_gamma", "standard_normal"):
        print(f"| `{name}` | {' | '.join(usage(name, dtype) for dtype in DTYPES)} |")
