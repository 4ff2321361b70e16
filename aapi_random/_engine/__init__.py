"""The one route from an operation's arguments to its results."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

_is_compiled = find_spec("._native", __name__) is not None
if not _is_compiled and Path(__file__).with_name("native").is_dir():
    raise ImportError(
        "aapi_random was imported from its sources, which have no compiled code. In a checkout, "
        "start Python with -P, or install with `pip install -e .`, which needs GCC or Clang"
    )

_native = import_module("._native" if _is_compiled else ".uncompiled", __name__)
