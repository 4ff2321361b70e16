"""Imports the package's modules at first use, so that ``import aapi_random`` is quick.

This module names no other. The package's ``__init__`` says where everything is defined.
"""

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from threading import RLock
from types import ModuleType
from typing import Any

# Threads that enter a package by different modules can deadlock, so they load one at a time.
# A fork waits too, since its child would wait for ever for an import that was under way.
LOCK = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )

# The module that runs tasks under each library's transforms, by the library's name.
TRANSFORMS: dict[str, str] = {}
# Each public name's package, the name, and the module that defines it.
_exports: list[tuple[str, str, str]] = []
# A compiler that watches the running code puts an importer here that it does not watch.
importer: Callable[[str], ModuleType] = import_module


def load(module: str) -> ModuleType:
    with LOCK:
        loaded = importer(module)
        for package, name, home in _exports:
            if home in sys.modules and callable(found := vars(sys.modules[home]).get(name)):
                found.__module__ = package  # Pickles and help() name the public path.
        return loaded


def load_all() -> None:
    """Define every public function and law, for a caller that knows one only by its label."""
    for _, _, module in _exports:
        load(module)


@cache
def transforms_of(library: str) -> Any:
    # The lock is not taken: these import their libraries, whose own locks a fork takes first.
    return importer(TRANSFORMS[library])


def export_lazily(package: str, homes: Mapping[str, str]) -> None:
    """Give a package the names that ``homes`` maps to their modules, each loaded at first use."""
    namespace = vars(sys.modules[package])

    def find(name: str) -> Any:
        if name not in homes:
            message = f"module {package!r} has no attribute {name!r}"
            raise AttributeError(message, name=name, obj=sys.modules[package])
        module = load(homes[name])
        found = module if homes[name] == f"{package}.{name}" else getattr(module, name)
        namespace[name] = found
        return found

    _exports.extend((package, name, home) for name, home in homes.items())
    namespace.update(
        __all__=sorted(homes), __getattr__=find, __dir__=lambda: sorted({*namespace, *homes})
    )
