"""The state behind a generator: a key, a count of calls and a count of spawns."""

import os
import threading
from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any, NamedTuple

from ._arrays.placement import Placement
from ._arrays.shapes import MAX_ELEMENTS
from ._key import KeyWords, Purpose, Seed, as_count, derive_range, halves_of, key

STATE_FORMAT = "aapi_random"
STATE_VERSION = 1

_WORD = 2**32 - 1
_DOUBLE_WORD = 2**64 - 1
# A multiple of 2**64 calls that no program reaches.
_ENDLESS = 2**65

# One lock serves all streams, since it is held for a few bytecodes and a fork must replace it.
_lock = threading.RLock()
_forks = 0


def _after_fork() -> None:
    global _lock, _forks
    _lock = threading.RLock()
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Stream:
    """Hands out a fresh key for each call. Views of one generator share a Stream."""

    __slots__ = ("_entropy_fork", "_keys", "_spawns", "_stream_words", "_words")

    def __init__(self, words: KeyWords, calls: int = 0, spawns: int = 0) -> None:
        self._start(words, calls, spawns)

    @classmethod
    def seeded(cls, seed: Seed) -> "Stream":
        """A stream from a seed. One from fresh entropy takes more after a fork."""
        stream = cls(tuple(key(seed).tolist()))
        if seed is None:
            stream._entropy_fork = _forks
        return stream

    def _start(self, words: KeyWords, calls: int, spawns: int) -> None:
        philox_key, first = halves_of(words)
        self._words, self._spawns = words, spawns
        # A step of these iterators is atomic, and takes a third of the time of a lock.
        self._stream_words: Any = iter(range(first + calls, first + _ENDLESS))
        self._keys = zip(repeat(philox_key), self._stream_words)
        self._entropy_fork: int | None = None

    def _follow_fork(self) -> None:
        if self._entropy_fork not in (None, _forks):
            self._start(tuple(key(None).tolist()), 0, 0)
            self._entropy_fork = _forks

    def take_halves(self) -> tuple[int, int]:
        """The next call's key, as Philox's 64-bit key and the stream word modulo 2**64."""
        if self._entropy_fork is not None and self._entropy_fork != _forks:
            with _lock:
                self._follow_fork()
        return next(self._keys)

    def take(self) -> KeyWords:
        """The next call's key."""
        philox_key, stream_word = self.take_halves()
        return philox_key & _WORD, philox_key >> 32, stream_word & _WORD, stream_word >> 32 & _WORD

    def spawn(self, n: int) -> list[KeyWords]:
        """The keys of the next ``n`` children."""
        n = as_count("n_children", n)
        with _lock:
            state = self.save()
            children = range(self._spawns, self._spawns + n)
            if children.stop > MAX_ELEMENTS:
                raise ValueError("a generator can spawn at most 2**48 children")
            keys = derive_range(tuple(state["key"]), Purpose.SPAWN, children)
            self._spawns = children.stop
        return [tuple(words) for words in keys.tolist()]

    def save(self) -> dict[str, Any]:
        """The state, as plain JSON values."""
        with _lock:
            self._follow_fork()
            return {
                "format": STATE_FORMAT,
                "version": STATE_VERSION,
                "key": list(self._words),
                "calls": -self._stream_words.__length_hint__() & _DOUBLE_WORD,
                "spawns": self._spawns,
            }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Continue from a saved state. A damaged one raises and changes nothing."""
        parsed = _parse(state)
        with _lock:
            self._start(*parsed)

    # Stored pickles name this class, so it may never move.
    __getstate__ = save
    __setstate__ = restore


def _parse(state: Mapping[str, Any]) -> tuple[KeyWords, int, int]:
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be a dict from Generator.state, got {type(state).__name__}")
    if state.get("format") != STATE_FORMAT:
        raise ValueError(f"state is not from aapi_random: its format is {state.get('format')!r}")
    version = _field("version", state.get("version"), 1, _WORD)
    if version > STATE_VERSION:
        raise ValueError(
            f"state has version {version}, newer than the {STATE_VERSION} that this release "
            "reads. Upgrade aapi_random"
        )
    words = state.get("key")
    if not hasattr(words, "__len__") or len(words) != 4:  # type: ignore[arg-type]
        raise ValueError(f"state is damaged: key must be 4 integers, got {words!r}")
    return (
        tuple(_field("each word of key", word, 0, _WORD) for word in state["key"]),
        _field("calls", state.get("calls"), 0, _DOUBLE_WORD),
        _field("spawns", state.get("spawns"), 0, MAX_ELEMENTS),
    )


def _field(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value <= most:
        raise ValueError(
            f"state is damaged: {name} must be an integer from {least} to {most}, got {value!r}"
        )
    return int(value)


class Settings(NamedTuple):
    """A generator's defaults for each of its calls."""

    placement: Placement | None = None
    float_dtype: str | None = None
    validate: bool = True


class KeySource:
    """What a sampler takes in place of a key, to draw as a method of a generator."""

    _stream: Stream
    _settings: Settings
    # The stream's take_halves, if a call without options gives NumPy arrays.
    _take_on_host: Callable[[], tuple[int, int]] | None
    # Whether a call without options gives NumPy arrays of the default dtypes.
    _is_plain: bool
