"""The private names in the pickles of release 0.1.0, as modules that only pickle imports."""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ._loading import load
from ._registry import CLASSES, TOP_LEVEL


def _alias(modules: str, homes: Mapping[str, str]) -> None:
    def find(name: str) -> Any:
        if name in homes:
            return getattr(load(homes[name]), name)
        # A distribution finds its formulas by its parameters' names, so any class can stand in.
        if name.endswith("Density"):
            return object
        raise AttributeError(name)

    for name in modules.split():
        module = sys.modules[f"{__package__}.{name}"] = ModuleType(f"{__package__}.{name}")
        vars(module)["__getattr__"] = find


_alias("_stream", {"Stream": "aapi_random._random.stream"})
_alias("_host_bits", dict.fromkeys(["HostBits", "StreamSeeds"], "aapi_random._random.version_1"))
_alias(
    "_dispatch _generator _info _key _logsumexp _sampling _sampling._bytes _threads",
    TOP_LEVEL,
)
_FILES = "beta binomial dirichlet exponential gamma negative_binomial normal poisson uniform"
_alias(" ".join(f"stats._{file}" for file in _FILES.split()), CLASSES)
