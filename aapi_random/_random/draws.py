"""The random stream on the generic path: the kernels' steps, on whole arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from .._arrays import Array, Namespace
from .._libraries import Placement
from .philox import MAX_ATTEMPTS, KeyWords, block
from .words import shift_right, signed

# One int32 array for a 32-bit word, or the low and the high one for a 64-bit word.
Word: TypeAlias = tuple[Array, ...]


@dataclass(frozen=True)
class Positions:
    """48-bit stream positions, as int32 arrays of their low 32 and their high 16 bits."""

    low: Array
    high: Array
    # The first position, if they are consecutive and have one key.
    first: int | None = None

    @classmethod
    def consecutive(cls, placement: Placement, first: int, count: int) -> "Positions":
        xp = placement.xp
        steps = xp.arange(count, dtype=xp.int32, device=placement.device)
        carries = xp.astype(steps > min(2**32 - 1 - first % 2**32, 2**31 - 1), xp.int32)
        return cls(steps + signed(first), carries + (first >> 32), first)

    def shifted(self, bits: int) -> tuple[Array, Array]:
        """The low and the high part of ``position >> bits``."""
        return shift_right(self.low, bits) | (self.high << (32 - bits)), self.high >> bits


@dataclass(frozen=True)
class Draws:
    """A flat run of elements. Its key's words and its parameters are 0-d, or of its length."""

    placement: Placement
    key: KeyWords
    positions: Positions
    # The dtypes that floats and counts are computed in.
    real: object
    integer: object
    # Without compaction, both sides of a branch run: this marks the elements that count.
    active: Array = True
    row_length: int = 1

    @property
    def xp(self) -> Namespace:
        return self.placement.xp

    @property
    def count(self) -> int:
        return int(self.positions.low.shape[0])

    @property
    def compacts(self) -> bool:
        """Whether a branch runs on its own elements alone, found by ``nonzero`` as int64."""
        return self.integer == self.xp.int64 and not self.placement.library.has_static_shapes

    @property
    def is_double(self) -> bool:
        return bool(self.xp.finfo(self.real).bits == 64)

    @property
    def epsilon(self) -> float:
        return float(self.xp.finfo(self.real).eps)

    @property
    def largest(self) -> float:
        return float(self.xp.finfo(self.real).max)

    def to_real(self, x: Array) -> Array:
        return self.xp.astype(x, self.real)

    def to_count(self, x: Array) -> Array:
        return self.xp.astype(x, self.integer)

    def constant(self, value: float, dtype: object = None) -> Array:
        return self.xp.asarray(value, dtype=dtype or self.real, device=self.placement.device)

    def half_open_unit(self, word: Word) -> Array:
        """A uniform on [0, 1), from the word's leading 53 or 24 bits."""
        if len(word) == 1:
            return self.to_real(shift_right(word[0], 8)) * 2.0**-24
        high = self.to_real(shift_right(word[1], 1)) * 2.0**-31
        return high + self.to_real(shift_right(word[0], 11) | (word[1] & 1) << 21) * 2.0**-53

    def open_unit(self, word: Word) -> Array:
        """A uniform on (0, 1): the middle of one of 2^52 cells, or of 2^31 rounded to float32."""
        if len(word) == 1:
            unit = self.to_real(shift_right(word[0], 1)) * 2.0**-31 + 2.0**-32
            return self.xp.minimum(unit, self.constant(1 - 2.0**-24))
        return self.half_open_unit((word[0] | 1 << 11, word[1]))

    def with_random_sign(self, x: Array, word: Word) -> Array:
        """``x`` with the word's last bit as its sign, which ``open_unit`` leaves unused."""
        return self.xp.where(word[0] & 1 == 1, -x, x)

    def words(self, sub_draw: int, wide: bool | None = None) -> Word:
        """Each element's word of a shared block. It has 64 bits if ``wide``, as for float64."""
        wide = self.is_double if wide is None else wide
        return self._unpack(sub_draw, wide, lambda words: words)

    def uniforms(self, sub_draw: int) -> Array:
        """A uniform on (0, 1) for each element, from a block that neighbours share."""
        return self.open_unit(self.words(sub_draw))

    def exponentials(self, sub_draw: int) -> Array:
        """A positive standard exponential for each element, from a block that neighbours share."""
        return -self.xp.log(self.uniforms(sub_draw))

    def paired(self, sub_draw: int, pair: Callable[[Word, Word], tuple[Array, Array]]) -> Array:
        """``pair(word, word)`` gives the values of the elements 2i and 2i + 1."""

        def transform(words: Sequence[Word]) -> list[Word]:
            return [(x,) for i in range(0, len(words), 2) for x in pair(words[i], words[i + 1])]

        return self._unpack(sub_draw, self.is_double, transform)[0]

    def _unpack(
        self, sub_draw: int, wide: bool, transform: Callable[[Sequence[Word]], Sequence[Word]]
    ) -> Word:
        """Apply ``transform`` to each block that elements share, and give each element its word."""
        xp, first = self.xp, self.positions.first
        per_block = 2 if wide else 4
        if first is None:
            index = self.positions.shifted(per_block // 2)
        else:
            skipped = first % per_block
            blocks = -(-(skipped + self.count) // per_block)
            shared = Positions.consecutive(self.placement, first // per_block, blocks)
            index = shared.low, shared.high
        parts = zip(*transform(_as_words(self._blocks(*index, sub_draw), wide)), strict=True)
        if first is not None:
            flat = (xp.reshape(xp.stack(list(part), axis=1), (-1,)) for part in parts)
            return tuple(values[skipped : skipped + self.count] for values in flat)
        odd, upper = self.positions.low & 1 == 1, self.positions.low & 2 == 2
        if not wide:
            parts = ((xp.where(upper, c, a), xp.where(upper, d, b)) for a, b, c, d in parts)  # type: ignore[assignment]
        return tuple(xp.where(odd, second, first) for first, second in parts)

    def _blocks(self, low: Array, high: Array, sub_draw: int, attempt: Array = 0) -> Word:
        wide_in = self.placement if self.integer == self.xp.int64 else None
        return block(self.key, low, high, sub_draw, attempt, wide_in)

    def block(self, sub_draw: int, attempt: Array, wide: bool | None = None) -> Sequence[Word]:
        """Each element's own block, as two 64-bit words or four 32-bit ones."""
        words = self._blocks(self.positions.low, self.positions.high, sub_draw, attempt)
        return _as_words(words, self.is_double if wide is None else wide)

    def reject(
        self,
        sub_draw: int,
        attempt: Callable[..., tuple[Array, Array]],
        *parameters: Array,
        wide: bool | None = None,
    ) -> Array:
        """Repeat ``attempt(draws, block, *parameters) -> (value, accepted)`` until all accept."""
        xp = self.xp

        def run(draws: Draws, number: Array, *parameters: Array) -> tuple[Array, Array]:
            return attempt(draws, draws.block(sub_draw, number, wide), *parameters)

        def from_attempt(number: int, draws: Draws, *parameters: Array) -> Array:
            value, accepted = run(draws, number, *parameters)
            if number + 1 == MAX_ATTEMPTS:
                return value
            return draws.amend(value, ~accepted, partial(from_attempt, number + 1), *parameters)

        if self.compacts:
            return from_attempt(0, self, *parameters)

        def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            number, value, is_open = state
            proposal, accepted = run(self, number, *parameters)
            return number + 1, xp.where(is_open, proposal, value), is_open & ~accepted

        value, accepted = run(self, 0, *parameters)
        return self.placement.library.while_loop(
            lambda state: xp.any(state[2]) & (state[0] < MAX_ATTEMPTS),
            step,
            (self.constant(1, xp.int32), value, ~accepted & self.active),
        )[1]

    def choose(
        self,
        condition: Array,
        passed: Callable[..., Array],
        failed: Callable[..., Array],
        *parameters: Array,
    ) -> Array:
        """``passed(draws, *parameters)`` where the condition holds, and else ``failed``."""
        if not self.compacts:
            others = failed(replace(self, active=~condition & self.active), *parameters)
        elif bool(self.xp.all(condition)):
            return passed(self, *parameters)
        elif bool(self.xp.any(condition)):
            others = self._on(~condition, failed, parameters)
        else:
            return failed(self, *parameters)
        return self.amend(others, condition, passed, *parameters)

    def amend(
        self, value: Array, condition: Array, function: Callable[..., Array], *parameters: Array
    ) -> Array:
        """``function(draws, *parameters)`` where the condition holds, and else ``value``."""
        if not self.compacts:
            changed = function(replace(self, active=condition & self.active), *parameters)
            return self.xp.where(condition, changed, value)
        if not bool(self.xp.any(condition)):
            return value
        if bool(self.xp.all(condition)):
            return function(self, *parameters)
        return self.xp.where(condition, self._on(condition, function, parameters), value)

    def _on(
        self, mask: Array, function: Callable[..., Array], parameters: Sequence[Array]
    ) -> Array:
        """Run a function on the masked elements alone. The others get arbitrary values."""
        xp = self.xp
        (index,) = xp.nonzero(mask)

        def take(x: Array) -> Array:
            return xp.take(x, index) if getattr(x, "ndim", 0) else x

        positions = Positions(take(self.positions.low), take(self.positions.high))
        part = replace(self, key=tuple(map(take, self.key)), positions=positions)
        values = function(part, *map(take, parameters))
        if values.ndim == 0:
            return values
        # The standard has no scatter, so each element fetches its value by its rank in the mask.
        rank = xp.cumulative_sum(xp.astype(mask, index.dtype))
        return xp.take(xp.concat([values[:1], values]), rank)


def _as_words(words: Sequence[Array], wide: bool) -> Sequence[Word]:
    return [tuple(words[:2]), tuple(words[2:])] if wide else [(word,) for word in words]
