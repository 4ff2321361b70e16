"""Chooses among the extension modules, one for each instruction set."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from ..._engine import _native, uncompiled


def available() -> list[str]:
    """The instruction sets that were built and that this processor runs, best first."""
    return [name for name in _native.supported_targets() if find_spec(f"._{name}", __package__)]


def require() -> None:
    """Raise unless this processor has kernels, with the cause, the cost and the cure."""
    if available():
        return
    if _native is uncompiled:
        cause = f"it was installed without kernels, because {uncompiled.obstacle()}"
        cure = "With GCC or Clang and Python's headers in place, set AAPI_RANDOM_REQUIRE_KERNELS=1"
    else:
        cause = "its kernels were built for another processor's instruction set"
        cure = "Set AAPI_RANDOM_BUILD_TARGETS=all"
    raise ImportError(
        f"{cause}. Calls on the CPU take the generic path, which is tens of times slower, and "
        f"whose floats match the kernels' only to rounding. {cure} and install aapi-random again, "
        "with `pip install --force-reinstall --no-deps --no-cache-dir`"
    )


@cache
def chosen() -> str:
    """The best instruction set, or the one that AAPI_RANDOM_CPU_TARGET forces."""
    forced = os.environ.get("AAPI_RANDOM_CPU_TARGET", "").strip()
    if forced and forced not in available():
        raise ValueError(
            f"AAPI_RANDOM_CPU_TARGET is {forced!r}, but this installation on this processor has "
            f"{', '.join(available())}. An install with AAPI_RANDOM_BUILD_TARGETS=all builds "
            "every instruction set"
        )
    return forced or available()[0]


@cache
def native() -> ModuleType:
    """The extension module for the chosen instruction set."""
    return import_module(f"._{chosen()}", __package__)
