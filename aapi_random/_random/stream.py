"""The state behind a generator: a key, the counts of calls and spawns, and a bit generator."""

import os
import sys
import threading
import traceback
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import PCG64, SeedSequence

from .._arrays.shapes import MAX_ELEMENTS
from .._engine.compiling import announced
from .._engine.key_source import DOUBLE_WORD, WORD, KeySource
from .._libraries import current_rerun, watched
from .keys import Seed, as_count, derive, key
from .philox import Purpose

STATE_FORMAT = "aapi_random"
STATE_VERSION = 1

# One lock serves all streams, since it is seldom held and a fork must replace it.
_lock = threading.RLock()
# The modules that pickle an object in order to send it to another process.
_SENDERS = ("multiprocessing.reduction", "loky.backend.reduction")


def _streams() -> set["Stream"]:
    return {held._stream for held in announced() if isinstance(held, KeySource)}


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    for stream in _streams():
        if stream._is_from_entropy:
            stream._start(key(SeedSequence()).tolist(), 0, 0, {"seeded_at": 0})


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def follow_worker() -> None:
    """Once this process is a data loader's worker, give each inherited stream a key of its own.

    Nothing announces a worker's start, so each use of a stream, and each new one, asks first.
    """
    for library in watched():
        if (worker_seed := library.new_worker_seed()) is not None:
            for stream in _streams():
                stream._branch(worker_seed)


def _is_being_sent() -> bool:
    """Whether a pickle is on its way to another process, and not to storage."""
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_globals.get("__name__", "").endswith(_SENDERS) for frame, _ in frames)


def pcg_state(bits: PCG64) -> dict[str, Any]:
    """PCG64's own state, without what a subclass adds to it."""
    return dict(PCG64.state.__get__(bits))


def set_pcg_state(bits: PCG64, state: Mapping[str, Any]) -> None:
    PCG64.state.__set__(bits, {**state, "bit_generator": type(bits).__name__})  # type: ignore[attr-defined]


class Stream:
    """The position of a generator, which all of its views share.

    Attributes:
        counter: The words from which each call's key is made. ``KeySource`` describes them.
        bits: The generator's ``bit_generator``, once it has been asked for.
    """

    def __init__(self, words: Sequence[int] = (0, 0, 0, 0)) -> None:
        follow_worker()
        self.counter = array("Q", (0, 0, 1, 0))
        self.bits: PCG64 | None = None
        self._is_from_entropy, self._started_in = False, current_rerun()
        self._start(words, 0, 0, {"seeded_at": 0})

    @classmethod
    def seeded(cls, seed: Seed) -> "Stream":
        """A stream from a seed. An unseeded one takes fresh entropy in each other process."""
        stream = cls(key(seed).tolist())
        stream._is_from_entropy = seed is None
        return stream

    def _start(
        self, words: Sequence[int], calls: int, spawns: int, bits_start: Mapping[str, int]
    ) -> None:
        self._words, self._spawns, self._bits_start = words, spawns, bits_start
        self.counter[0] = words[0] | words[1] << 32
        self.counter[3] = words[2] | words[3] << 32
        self.counter[1] = self.counter[3] + calls & DOUBLE_WORD
        if self.bits is not None:
            self.attach(self.bits)

    def _branch(self, worker_seed: int) -> None:
        state = self.save()
        words = SeedSequence([*self._words, worker_seed]).generate_state(4).tolist()
        self._start(words, state["calls"], self._spawns, {"seeded_at": state["calls"]})

    def advance(self, delta: int) -> None:
        """Add to the key as a number of 128 bits, whose lower half is the stream word."""
        with _lock:
            words, calls = [*self._words[2:], *self._words[:2]], self.save()["calls"]
            whole = sum(word << 32 * i for i, word in enumerate(words)) + delta
            moved = [whole >> shift & WORD for shift in (64, 96, 0, 32)]
            self._start(moved, calls, self._spawns, _flat_state(self.bits))  # type: ignore[arg-type]

    def prepare_to_draw(self) -> None:
        """Take a key of its own in a new worker, and raise if a rerun would draw new numbers."""
        follow_worker()
        if (rerun := current_rerun()) and rerun != self._started_in:
            raise rerun.refusal("a Generator from outside drew")

    def locked(self) -> Any:
        return _lock

    def host_seeds(self, calls: int) -> SeedSequence:
        """The seed of ``bit_generator``, for a stream that was started after that many calls."""
        return SeedSequence(
            [*derive(np.array(self._words, np.uint32), Purpose.HOST_BITS, 0).tolist(), calls]
        )

    def attach(self, bits: PCG64) -> None:
        """Make ``bits`` the stream's bit generator, and move it to its saved position."""
        start = self._bits_start
        if "seeded_at" in start:
            set_pcg_state(bits, PCG64(self.host_seeds(start["seeded_at"])).state)
        else:
            inner = {"state": start["state"], "inc": start["inc"]}
            set_pcg_state(bits, {**start, "state": inner})
        self.bits, self._unmoved = bits, _flat_state(bits)

    def spawn(self, n: int) -> list[list[int]]:
        """The keys of the next ``n`` children."""
        n = as_count("n_children", n)
        self.prepare_to_draw()
        with _lock:
            if self._spawns + n > MAX_ELEMENTS:
                raise ValueError("a generator can spawn at most 2**48 children")
            keys = derive(np.array(self._words, np.uint32), Purpose.SPAWN, self._spawns, n).tolist()
            self._spawns += n
        return keys  # type: ignore[no-any-return]

    def save(self) -> dict[str, Any]:
        """The state, as plain JSON values."""
        with _lock:
            calls = self.counter[1] - self.counter[3] & DOUBLE_WORD
            state = {
                "format": STATE_FORMAT,
                "version": STATE_VERSION,
                "key": list(self._words),
                "calls": calls,
                "spawns": self._spawns,
            }
            bits = self._bits_start
            if self.bits is not None and (now := _flat_state(self.bits)) != self._unmoved:
                bits = now
        return state if bits == {"seeded_at": calls} else {**state, "bit_generator": dict(bits)}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Continue from a saved state. A damaged one raises and changes nothing."""
        parsed = _parse(state)
        with _lock:
            self._is_from_entropy, self._started_in = False, current_rerun()
            self._start(*parsed)

    def __reduce__(self) -> tuple[Any, ...]:
        # Views that are pickled together get one and the same dict.
        takes_entropy = self._is_from_entropy and _is_being_sent()
        return dict, ({"takes_entropy": True} if takes_entropy else self.save(),)

    @classmethod
    def opened(cls, stored: "Stream | dict[str, Any]") -> "Stream":
        """The stream that a pickle stored. Views that were pickled together get the same one."""
        if isinstance(stored, Stream):
            return stored
        if stored.pop("takes_entropy", False):
            stored["stream"] = cls.seeded(None)
        elif "stream" not in stored:
            (stream := cls()).restore(stored)
            stored["stream"] = stream
        return stored["stream"]  # type: ignore[no-any-return]

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        """Release 0.1.0 pickled the stream itself."""
        Stream.__init__(self)
        self.restore(state)


def _flat_state(bits: PCG64) -> dict[str, int]:
    state = pcg_state(bits)
    return {**state["state"], "has_uint32": state["has_uint32"], "uinteger": state["uinteger"]}


# The largest value of each field of the bits' position, in each of its two forms.
_BITS_FIELDS = (
    {"seeded_at": DOUBLE_WORD},
    {"state": 2**128 - 1, "inc": 2**128 - 1, "has_uint32": 1, "uinteger": WORD},
)


def _parse(state: Mapping[str, Any]) -> tuple[list[int], int, int, dict[str, int]]:
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be a dict from Generator.state, got {type(state).__name__}")
    if state.get("format") != STATE_FORMAT:
        raise ValueError(f"state is not from aapi_random: its format is {state.get('format')!r}")
    version = _field("version", state.get("version"), 1, WORD)
    if version > STATE_VERSION:
        raise ValueError(
            f"state has version {version}, newer than the {STATE_VERSION} that this release "
            "reads. Upgrade aapi_random"
        )
    words = state.get("key")
    if not hasattr(words, "__len__") or len(words) != 4:  # type: ignore[arg-type]
        raise ValueError(f"state is damaged: key must be 4 integers, got {words!r}")
    calls = _field("calls", state.get("calls"), 0, DOUBLE_WORD)
    bits = state.get("bit_generator", {"seeded_at": calls})
    fields = [
        own for own in _BITS_FIELDS if isinstance(bits, Mapping) and own.keys() == bits.keys()
    ]
    if not fields:
        raise ValueError(f"state is damaged: bit_generator is {bits!r}")
    return (
        [_field("each word of key", word, 0, WORD) for word in state["key"]],
        calls,
        _field("spawns", state.get("spawns"), 0, MAX_ELEMENTS),
        {name: _field(name, bits[name], 0, most) for name, most in fields[0].items()},
    )


def _field(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value <= most:
        raise ValueError(
            f"state is damaged: {name} must be an integer from {least} to {most}, got {value!r}"
        )
    return int(value)
