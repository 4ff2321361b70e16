"""The NumPy BitGenerator that a subclass of ``numpy.random.Generator`` must have.

None of our methods draws from it. It serves code that needs the raw bits, such as SciPy's QMC
engines and Numba, and the idiom of saving and restoring ``rng.bit_generator.state``.
"""

from operator import attrgetter, index
from typing import Any, Self

import numpy as np
from numpy.random import PCG64, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import DTypeLike, NDArray

from .stream import STATE_FORMAT, Stream, pcg_state, set_pcg_state


class StreamSeeds(ISpawnableSeedSequence):
    """A seed sequence whose children count among the stream's spawns, and so are in its state."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator

    @property
    def stream(self) -> Stream:
        return self.generator._known_stream()  # type: ignore[no-any-return]

    def generate_state(self, n_words: int, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        seeds = self.stream.host_seeds(self.stream.save()["calls"])
        return seeds.generate_state(n_words, dtype)  # type: ignore[arg-type]

    def spawn(self, n_children: int) -> list[Any]:
        return [SeedSequence(words) for words in self.stream.spawn(n_children)]

    def __reduce__(self) -> tuple[Any, ...]:
        return attrgetter("bit_generator.seed_seq"), (self.generator,)


class HostBits(PCG64):
    """PCG64, whose ``state`` also holds the state of the stream that seeded it, if one did."""

    # Dask finds the library that draws from a bit generator by the module of its type.
    __module__ = PCG64.__module__

    def __new__(cls, seed: Any = None) -> Any:
        # Children are plain, so that they pickle and hash as NumPy's do.
        return PCG64(seed) if isinstance(seed, SeedSequence) else super().__new__(cls)

    @property
    def state(self) -> Any:
        own = pcg_state(self)
        if isinstance(self.seed_seq, StreamSeeds):
            own[STATE_FORMAT] = self.seed_seq.stream.save()
        return own

    @state.setter
    def state(self, state: Any) -> None:
        if isinstance(self.seed_seq, StreamSeeds):
            if not isinstance(state, dict) or STATE_FORMAT not in state:
                raise ValueError("state is not from the bit_generator of an aapi_random Generator")
            PCG64.state.__set__(HostBits(), state)  # type: ignore[attr-defined]  # A dry run.
            self.seed_seq.stream.restore(state[STATE_FORMAT])
        PCG64.state.__set__(self, state)  # type: ignore[attr-defined]

    def advance(self, delta: int) -> Self:
        """Advance the PCG64, and move the generator's own stream on by as many calls."""
        stream = self.seed_seq.stream if isinstance(self.seed_seq, StreamSeeds) else None
        super().advance(delta)
        if stream is not None:
            stream.advance(index(delta))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self.seed_seq, StreamSeeds):
            return attrgetter("bit_generator"), (self.seed_seq.generator,)
        plain = PCG64(self.seed_seq)  # type: ignore[arg-type]
        set_pcg_state(plain, pcg_state(self))
        return plain.__reduce__()
