"""array-api-compat, imported on first use: it would be a seventh of this package's import time."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    globals()[name] = found = getattr(import_module("array_api_compat"), name)
    return found
