"""The NumPy BitGenerator that a subclass of ``numpy.random.Generator`` must have.

None of our methods draws from it. It serves code that reaches past them, such as SciPy's QMC
engines and Numba, and the idiom of saving and restoring ``rng.bit_generator.state``.
"""

from typing import Any

import numpy as np
from numpy.random import PCG64, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import DTypeLike, NDArray

from ._key import Purpose, derive
from ._stream import STATE_FORMAT, Stream


class StreamSeeds(ISpawnableSeedSequence):
    """A seed sequence whose children count among the stream's spawns, and so are in its state."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream

    def generate_state(self, n_words: int, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        state = self.stream.save()
        words = derive(tuple(state["key"]), Purpose.HOST_BITS, 0)
        return SeedSequence([*words, state["calls"]]).generate_state(n_words, dtype)  # type: ignore[arg-type]

    def spawn(self, n_children: int) -> list[Any]:
        return [SeedSequence(words) for words in self.stream.spawn(n_children)]


class HostBits(PCG64):
    """PCG64, whose ``state`` also holds the state of the stream that seeded it, if one did."""

    @property
    def state(self) -> Any:
        own: dict[str, Any] = dict(PCG64.state.__get__(self))
        if isinstance(self.seed_seq, StreamSeeds):
            own[STATE_FORMAT] = self.seed_seq.stream.save()
        return own

    @state.setter
    def state(self, state: Any) -> None:
        if isinstance(self.seed_seq, StreamSeeds):
            if not isinstance(state, dict) or STATE_FORMAT not in state:
                raise ValueError("state is not from the bit_generator of an aapi_random Generator")
            PCG64.state.__set__(HostBits(0), state)  # type: ignore[attr-defined]  # A dry run.
            self.seed_seq.stream.restore(state[STATE_FORMAT])
        PCG64.state.__set__(self, state)  # type: ignore[attr-defined]
