"""Chooses among the extension modules, one for each instruction set."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def available() -> list[str]:
    """The instruction sets that were built and that this processor runs, best first."""
    supported = import_module("._baseline", __package__).supported_targets()
    return [target for target in supported if find_spec(f"._{target}", __package__)]


@cache
def chosen() -> str:
    """The best instruction set, or the one that AAPI_RANDOM_CPU_TARGET forces."""
    forced = os.environ.get("AAPI_RANDOM_CPU_TARGET", "").strip()
    if forced and forced not in available():
        raise ValueError(
            f"AAPI_RANDOM_CPU_TARGET is {forced!r}, but this machine has {', '.join(available())}"
        )
    return forced or available()[0]


@cache
def native() -> ModuleType:
    """The extension module for the chosen instruction set."""
    return import_module(f"._{chosen()}", __package__)
