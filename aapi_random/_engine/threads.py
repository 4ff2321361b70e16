"""How many threads the CPU kernels may use."""

import operator
import os
from contextlib import AbstractContextManager
from contextvars import ContextVar

from .dispatch import within

_count: int | None = None
_is_task: ContextVar[bool] = ContextVar("aapi_random_task", default=False)


def single_threaded() -> AbstractContextManager[None]:
    """Use one thread within the block, for a task whose scheduler already fills the cores."""
    return within(_is_task, True)


def set_num_threads(n: int) -> None:
    """Set how many threads a call on the CPU may use. Results never depend on it.

    Args:
        n: The number of threads, at least 1. A number above 1024 counts as 1024.

    Raises:
        TypeError: ``n`` is not an integer.
        ValueError: ``n`` is less than 1.

    Example:
        >>> ar.set_num_threads(1)
        >>> ar.get_num_threads()
        1
    """
    global _count
    n = operator.index(n)
    if n < 1:
        raise ValueError(f"the number of threads must be at least 1, got {n}")
    _count = min(n, 1024)


def get_num_threads() -> int:
    """How many threads a call on the CPU may use.

    Returns:
        The number from ``set_num_threads``, or else from ``AAPI_RANDOM_NUM_THREADS``, or else the
        number of CPUs that this process may use.

    Raises:
        ValueError: ``AAPI_RANDOM_NUM_THREADS`` is not a positive integer.

    Example:
        >>> ar.get_num_threads() >= 1
        True
    """
    if _count is not None:
        return 1 if _is_task.get() else _count
    setting = os.environ.get("AAPI_RANDOM_NUM_THREADS", "").strip()
    if not setting:
        allowed = getattr(os, "sched_getaffinity", None)
        set_num_threads(len(allowed(0)) if allowed else os.cpu_count() or 1)
    elif setting.isdecimal() and int(setting) > 0:
        set_num_threads(int(setting))
    else:
        raise ValueError(f"AAPI_RANDOM_NUM_THREADS must be a positive integer, got {setting!r}")
    return get_num_threads()
