"""A random order that can be read at any place. kernels/samplers/shuffled_index.h explains it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import is_number
from .._engine.key_source import Key, KeySource
from .._engine.operation import Inputs, Task
from .._engine.options import PlaceOptions, public
from .._engine.plans import draw
from .._engine.rules import COUNT, Interval, Rules, ordered
from .._libraries import HOST, placement_of
from .._random.draws import Draws, Positions
from .._random.sampler import Sampler
from .._random.words import is_below, multiply_wide, shift_right, signed

_WANTED_BITS, _MOST_BITS_OF_PAIR = 40, 10
_WORD = 2**32 - 1
_BELOW_N = ordered("index", "n", is_strict=True, exact=True)


def _shuffled_index(draws: Draws, index: Array, n: Array, _: Array) -> Array:
    xp, loop, last = draws.xp, draws.placement.library.while_loop, n - 1
    is_wide = draws.integer == xp.int64

    # In int64, only the low 32 bits of a word count.
    def product(word: Array, factor: Array) -> tuple[Array, Array]:
        if not is_wide:
            return multiply_wide(word, signed(factor) if is_number(factor) else factor)
        whole = (word & _WORD) * factor
        return shift_right(whole, 32, 64), whole

    def hashed(x: Array, keys: Sequence[Array]) -> Array:
        high, low = product(x ^ keys[0], 0xD2511F53)
        high, low = product(high ^ low ^ keys[1], 0xCD9E8D57)
        return high ^ low

    def advanced(keys: Sequence[Array]) -> tuple[Array, Array]:
        first = keys[0] + step[0]
        carry = (first & _WORD) < (step[0] & _WORD) if is_wide else is_below(first, step[0])
        return first, keys[1] + step[1] + draws.to_count(carry)

    def two_rounds(state: tuple[Array, ...]) -> tuple[Array, ...]:
        gained, row, column, *keys = state
        goes_on, second_keys = gained < _WANTED_BITS, advanced(keys)
        total = row + product(hashed(column, keys), rows)[0]
        row = xp.where(goes_on, xp.where(total >= rows, total - rows, total), row)
        column = xp.where(goes_on, column + hashed(row, second_keys) & last_column, column)
        return gained + gain, row, column, *advanced(second_keys)

    def walk(state: tuple[Array, Array]) -> tuple[Array, Array]:
        cell, goes_on = state
        start = xp.zeros_like(gain), cell >> bits, cell & last_column, *first_keys
        _, row, column, *_ = loop(lambda own: xp.any(own[0] < _WANTED_BITS), two_rounds, start)
        cell = xp.where(goes_on, row << bits | column, cell)
        return cell, goes_on & (cell > last)

    bits = xp.zeros_like(last)
    for more in (16, 8, 4, 2, 1)[not is_wide :]:
        bits = xp.where(last >> 2 * (bits + more) != 0, bits + more, bits)
    bits = xp.clip(bits, 2, None)
    gain, rows = xp.clip(bits, None, _MOST_BITS_OF_PAIR), xp.clip(last >> bits, 3, None) + 1
    last_column = (xp.ones_like(bits) << bits) - 1
    halves = (last << 32 >> 32, last >> 32 & 0xFFFF) if is_wide else (last, xp.zeros_like(last))
    at_last = replace(draws, positions=Positions(*(xp.astype(x, xp.int32) for x in halves)))
    words = [draws.to_count(word) for (word,) in at_last.block(0, 0, wide=False)]
    first_keys, step = words[:2], words[2:]
    index = xp.broadcast_to(index, (draws.count,))
    return loop(lambda own: xp.any(own[1]), walk, (index, (index <= last) & draws.active))[0]


def _most(dtype: str, n: Array) -> int:
    """The largest n. To a kernel, -2**63 and any float that is not whole look like 2**63."""
    is_integer_on_host = placement_of(n) is HOST and np.asarray(n).dtype.kind != "f"
    return int(dtypes.limits(dtype)[1]) + is_integer_on_host


def _marked(x: Array, most: int) -> Array:
    """A value on the host, with a bad one in place of each that a narrower dtype might wrap."""
    if is_number(x):
        return x if 0 <= x <= most else -1
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "iu":
        return x
    return np.where((x >= 0) & (x <= most), x, ~x.dtype.type(0))


class _OrderSampler(Sampler):
    """A sampler of places up to the end of the result's dtype, even without float64."""

    def rules(self, dtype: str, precision: str) -> Rules:
        return self.rules_for({"n": 1}, dtype, precision)

    def rules_for(self, inputs: Inputs, dtype: str, precision: str) -> Rules:
        most = _most(dtype, inputs["n"])
        text = f"a whole number from 1 to {most}, since the result is {dtype}"
        n = Interval(1, most, includes="both", whole=True, text=text)
        index = replace(n, low=0, high=most - 1, text="a whole number from 0 to n - 1")
        return Rules({"n": n, "index": index}, [_BELOW_N])

    def for_kernel(self, task: Task, inputs: Inputs) -> Inputs:
        most = int(dict(task.constants)["most"])
        marked = {name: _marked(inputs[name], most) for name in self.inputs if not task.validated}
        return {**inputs, **marked, "most": most}

    def valid(self, draws: Draws, parameters: Sequence[Array]) -> Array:
        (index, n, most), width = parameters, draws.xp.iinfo(draws.integer).bits
        return is_below(index, n, width) & ~is_below(most, n, width)


SHUFFLED_INDEX = _OrderSampler(
    "shuffled_index",
    {"index": COUNT, "n": COUNT},
    _shuffled_index,
    values="index",
    constants=lambda dtype, inputs: {"most": _most(dtype, inputs["n"])},
    options=PlaceOptions.__annotations__.keys(),
    has_request=False,
)


@public
def shuffled_index(key: Key, index: Any, n: Array, **options: Unpack[PlaceOptions]) -> Array:
    """Find where ``index`` goes in one random order of ``range(n)``, without making that order.

    The key and ``n`` fix the order, so any number of calls can read parts of it. It is not the
    order of ``permutation(key, n)``.

    Args:
        key: A key from ``key``, ``split`` or ``fold_in``, or one of JAX's.
        index: A number, list, range or array of places from 0 to ``n - 1``.
        n: The number of items, up to ``2**63``, or ``2**31`` where the result is int32. An array
            broadcasts against ``index``.
        validate: If False, a bad ``index`` or ``n`` gives -1 rather than an error, as a lazy one
            always does, and nothing waits for a device.

    Returns:
        The new places, in the library's default integer dtype.

    Raises:
        TypeError: ``key`` is a ``Generator``, which would give each call another order.
        ValueError: ``index`` or ``n`` is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.shuffled_index(ar.key(0), range(5), 5)
        array([4, 0, 2, 3, 1])
        >>> ar.shuffled_index(ar.key(0), 1, 5)
        0
    """
    if isinstance(key, KeySource):
        raise TypeError(
            "shuffled_index takes a key, since a Generator would give each call another order. "
            "Make one for each order, as in key = aapi_random.key(rng)"
        )
    return draw(SHUFFLED_INDEX, key, None, options, index, n)
