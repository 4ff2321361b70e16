"""Opens the bit generators in the pickles of release 0.1.0, which _first_release.py sends here."""

from collections.abc import Mapping
from typing import Any

from . import host_bits
from .generator import Generator


class StreamSeeds(host_bits.StreamSeeds):
    def __setstate__(self, stored: Mapping[str, Any]) -> None:
        self.generator = Generator._on(stored["stream"])


class HostBits(host_bits.HostBits):
    def __setstate__(self, stored: Any) -> None:
        if isinstance(seeds := stored[1], StreamSeeds) and seeds.stream.bits is None:
            seeds.stream.attach(self)
        super().__setstate__(stored)  # type: ignore[misc]
