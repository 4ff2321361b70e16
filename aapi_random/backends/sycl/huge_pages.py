"""Asks Linux for huge pages under a large result of a CPU device, as NumPy does for its arrays.

Faults on small pages take longer than most samplers do.
"""

import ctypes
import mmap
from typing import Any

_LARGE = 2**22
_ADVICE = getattr(mmap, "MADV_HUGEPAGE", None)


def are_worth_it(array: Any) -> bool:
    return _ADVICE is not None and array.nbytes >= _LARGE and array.sycl_device.is_cpu


def advise(memory: Any) -> None:
    """For a block of USM. A refusal costs only time."""
    start = memory.__sycl_usm_array_interface__["data"][0]
    skipped = -start % mmap.PAGESIZE
    length = ctypes.c_size_t((memory.nbytes - skipped) // mmap.PAGESIZE * mmap.PAGESIZE)
    ctypes.CDLL(None).madvise(ctypes.c_void_p(start + skipped), length, _ADVICE)
