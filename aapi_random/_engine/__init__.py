"""The one route from an operation's arguments to its results."""

import os
from importlib import import_module
from importlib.util import find_spec

_is_compiled = find_spec("._native", __name__) is not None
if not _is_compiled and os.path.isdir(os.path.join(__path__[0], "native")):
    raise ImportError(
        "aapi_random was imported from its sources, which have no compiled code. In a checkout, "
        "start Python with -P, or install with `pip install -e .`, which needs GCC or Clang"
    )

_native = import_module("._native" if _is_compiled else ".uncompiled", __name__)
