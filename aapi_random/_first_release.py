"""The private names in the pickles of release 0.1.0, as modules that only pickle imports."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any

from . import stats
from ._random import host_bits
from ._random.generator import Generator
from ._random.stream import Stream


class StreamSeeds(host_bits.StreamSeeds):
    def __setstate__(self, stored: Mapping[str, Any]) -> None:
        self.generator = Generator._on(stored["stream"])


class HostBits(host_bits.HostBits):
    def __setstate__(self, stored: Any) -> None:
        if isinstance(seeds := stored[1], StreamSeeds) and seeds.stream.bits is None:
            seeds.stream.attach(self)
        super().__setstate__(stored)  # type: ignore[misc]


def _alias(modules: str, **members: type | Callable[[str], Any]) -> None:
    for name in modules.split():
        module = sys.modules[f"{__package__}.{name}"] = ModuleType(f"{__package__}.{name}")
        vars(module).update(members)


def _public(package: ModuleType, name: str) -> Any:
    if name in package.__all__:
        return getattr(package, name)
    # A distribution finds its density by its parameters' names, so any class can stand for it.
    if name.endswith("Density"):
        return object
    raise AttributeError(name)


_alias("_stream", Stream=Stream)
_alias("_host_bits", HostBits=HostBits, StreamSeeds=StreamSeeds)
_alias(
    "_dispatch _generator _info _key _logsumexp _sampling _sampling._bytes _threads",
    __getattr__=partial(_public, sys.modules[__package__]),
)
_FILES = "beta binomial dirichlet exponential gamma negative_binomial normal poisson uniform"
_alias(" ".join(f"stats._{file}" for file in _FILES.split()), __getattr__=partial(_public, stats))
