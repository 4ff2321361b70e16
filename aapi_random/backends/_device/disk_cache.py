"""Keeps compiled kernels between processes."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size


def _folder() -> Path:
    if chosen := os.environ.get("AAPI_RANDOM_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "aapi_random")


def _store(path: Path, content: bytes) -> None:
    """Readers see the whole entry or none, however many processes write it at once."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as private:
        draft = Path(private, path.name)
        draft.write_bytes(content)
        draft.replace(path)


def cached(ingredients: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """What ``build`` makes from the ingredients. A damaged entry is rebuilt.

    A folder that cannot be written only costs the time to build again.
    """
    name = hashlib.sha256("\0".join(ingredients).encode()).hexdigest()
    path = _folder() / name

    def seal(binary: bytes) -> bytes:
        return hashlib.sha256(name.encode() + binary).digest()

    with suppress(OSError):
        entry = path.read_bytes()
        if entry[:_DIGEST_BYTES] == seal(binary := entry[_DIGEST_BYTES:]):
            return binary
    binary = build()
    with suppress(OSError):
        _store(path, seal(binary) + binary)
    return binary
