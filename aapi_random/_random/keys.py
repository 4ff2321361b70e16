"""Keys: 128 bits that fix every draw, and the ways to derive new ones."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.random import BitGenerator, SeedSequence
from numpy.typing import NDArray

from .._arrays import Array, dtypes
from .._arrays.shapes import MAX_ELEMENTS, as_integer
from .._engine.compiling import compiled_as
from .._engine.key_source import KeySource
from .._engine.operation import Draw, Inputs, Task
from .._engine.plans import draw
from .._libraries import (
    Placement,
    current_rerun,
    is_array,
    is_lazy,
    library_of,
    placement_of,
    watched,
)
from .philox import Purpose, block, words_of
from .words import signed

Seed: TypeAlias = (
    "int | np.integer[Any] | Sequence[int] | NDArray[np.integer[Any]] | SeedSequence | BitGenerator"
    " | np.random.Generator | np.random.RandomState | None"
)


def _derived_keys(task: Task, placement: Placement, inputs: Inputs) -> list[Array]:
    """Keys whose row r is block ``index + r`` of a sub-draw."""
    xp, rows, integer = placement.xp, math.prod(task.part.shape[:-1]), placement.widest()[1]
    index, sub_draw = inputs["index"], inputs["sub_draw"]
    steps = xp.arange(rows, dtype=getattr(xp, integer), device=placement.device)
    if integer == "int64":
        whole = placement.convert(index, integer) + steps
        low, high = (
            xp.astype(whole << 32 >> 32, xp.int32),
            xp.astype(whole >> 32, xp.int32) & 0xFFFF,
        )
    elif isinstance(index, int):
        low, high = steps + signed(index), index >> 32
    else:
        low, high = steps + xp.astype(index, xp.int32), xp.astype(index < 0, xp.int32) * 0xFFFF
    words = xp.stack(list(block(words_of(inputs["key"]), low, high, sub_draw)), axis=-1)
    return [xp.reshape(xp.astype(words, xp.uint32), task.part.shape)]


_DERIVED_KEYS = Draw(
    "derived_keys",
    {"sub_draw": None, "index": None},
    _derived_keys,
    kernel="arrangements/derived_keys",
    values="integer",
    whole_rows=True,
    is_internal=True,
)
_STATEFUL = (np.random.Generator, np.random.RandomState)
_WORDS = {"dtype": "uint32", "validate": False}


def derive(key: Array, purpose: Purpose | Array, index: Any, count: int | None = None) -> Array:
    """Key number ``index`` of those derived for a purpose, or ``count`` keys from that one on.

    Only the low 48 bits of the index count. A lazy purpose is an int32.
    """
    if isinstance(key, KeySource):
        raise TypeError(f"key must be an array from aapi_random.key(seed), got {key!r}")
    size = 4 if count is None else (count, 4)
    sub_draw = int(purpose) if isinstance(purpose, Purpose) else purpose
    return draw(_DERIVED_KEYS, key, size, _WORDS, sub_draw, index)


def is_typed_key(seed: Any) -> bool:
    library = library_of(seed)
    return library is not None and library.is_typed_key(seed)


def _guard_fresh_seed() -> None:
    """Raise if a transform would reuse one fresh seed in many runs, or take two for one run."""
    if rerun := current_rerun():
        raise rerun.refusal("a fresh seed was taken")
    try:
        for library in watched():
            library.guard_generator(is_own_result=False)
    except (TypeError, RuntimeError):
        raise TypeError(
            "fresh entropy or a NumPy generator cannot seed a key or a Generator under jit, vmap "
            "or another such transform, which would freeze one seed for every run or member. "
            "Make the key outside and pass it in, with aapi_random.split for a batch"
        ) from None


@compiled_as("seeding")
def key(seed: Seed = None) -> NDArray[np.uint32]:
    """The key for a seed: ``SeedSequence(seed).generate_state(4)``.

    A sampler gives the same draws whenever it gets the same key, so use each key once.

    Args:
        seed: None for fresh entropy, a non-negative int of any size, a sequence of such ints or a
            ``SeedSequence``. From a NumPy ``BitGenerator``, ``Generator`` or ``RandomState``,
            128 bits are drawn.

    Returns:
        A NumPy array of four uint32 words, which serves for draws in any library.

    Raises:
        TypeError: If the seed is not made of integers or is traced, or if a transform such as
            ``jit`` or ``vmap`` would freeze its fresh bits.
        ValueError: If the seed is negative.

    Example:
        >>> key = ar.key(1)
        >>> print(ar.normal(key) == ar.normal(key))
        True
    """
    if isinstance(seed, BitGenerator):
        seed = np.random.Generator(seed)
    if seed is None or (isinstance(seed, _STATEFUL) and not isinstance(seed, KeySource)):
        _guard_fresh_seed()
    if isinstance(seed, _STATEFUL):
        return np.frombuffer(seed.bytes(16), "<u4").astype(np.uint32)
    if is_typed_key(seed):
        raise TypeError("seed is one of JAX's keys, which samplers and Generator take as it is")
    if is_lazy(seed) and not placement_of(seed).library.is_chunked:
        raise TypeError("a seed cannot be traced. Make its key outside, or use Generator.from_key")
    if not isinstance(seed, SeedSequence):
        try:
            seed = SeedSequence(np.asarray(seed).tolist() if is_array(seed) else seed)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"seed must be made of non-negative integers, got {seed!r}") from None
    return seed.generate_state(4)  # type: ignore[return-value]


def as_count(name: str, value: Any) -> int:
    """``value`` as a number of keys to derive, which is checked."""
    try:
        count = as_integer(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None
    if not 0 <= count <= MAX_ELEMENTS:
        raise ValueError(f"{name} must be between 0 and 2**48, got {count}")
    return count


@compiled_as("derivation")
def split(key: Array, n: int = 2) -> Array:
    """New keys, whose draws are independent of each other's and of this key's.

    Args:
        key: A key from ``key``, ``split`` or ``fold_in``, or a JAX key.
        n: The number of keys. A larger n gives the same first keys.

    Returns:
        A uint32 array of shape (n, 4), in the key's library.

    Raises:
        TypeError: If ``key`` is not an array, or ``n`` not an integer.
        ValueError: If ``key`` is not one key, or ``n`` is outside 0 to ``2**48``.

    Example:
        >>> first, second = ar.split(ar.key(1))
        >>> print(ar.normal(first) == ar.normal(second))
        False
    """
    return derive(key, Purpose.SPLIT, 0, as_count("n", n))


@compiled_as("derivation")
def fold_in(key: Array, i: Any) -> Array:
    """A new key for an integer, such as a step or a worker's rank.

    Args:
        key: A key from ``key``, ``split`` or ``fold_in``, or a JAX key.
        i: A non-negative integer of any size. A traced one cannot be checked: if it is negative,
            it gives a key that no other integer gives.

    Returns:
        A uint32 array of shape (4,), in the key's library. It differs from the keys of ``split``.

    Raises:
        TypeError: If ``key`` is not an array, or ``i`` not one integer.
        ValueError: If ``key`` is not one key, or ``i`` is negative.

    Example:
        >>> steps = [ar.normal(ar.fold_in(ar.key(1), step)) for step in range(3)]
        >>> len(set(steps))
        3
    """
    if type(i) is not int:
        if is_lazy(i):
            if tuple(i.shape) != () or dtypes.name_of(i.dtype) not in dtypes.INTEGERS:
                raise TypeError(f"i must be one integer, got {i!r}")
            return _fold_in_lazily(key, i)
        try:
            i = as_integer(i)
        except TypeError:
            raise TypeError(f"i must be one integer, got {i!r}") from None
    if i < 0:
        raise ValueError(f"i must not be negative, got {i}")
    while i >= MAX_ELEMENTS:
        i, low_bits = i // MAX_ELEMENTS, i % MAX_ELEMENTS  # A symbolic integer has no divmod.
        key = derive(key, Purpose.FOLD_IN_LOW_BITS, low_bits)
    return derive(key, Purpose.FOLD_IN, i)


def _fold_in_lazily(key: Array, i: Array) -> Array:
    """The steps of ``fold_in`` without a branch on the value of ``i``."""
    xp, dtype = placement_of(i).xp, dtypes.name_of(i.dtype)
    if placement_of(i).library.is_stand_in(i) and library_of(key) is library_of(i):
        i = xp.asarray(i, device=key.device)  # What is computed from it would stay on the host.
    purpose = xp.full_like(i, int(Purpose.FOLD_IN), dtype=xp.int32)
    if dtype.startswith("int"):
        purpose = xp.where(i < 0, int(Purpose.FOLD_IN_NEGATIVE), purpose)
    if "64" not in dtype:
        return derive(key, purpose, i)
    # Some libraries can neither shift nor select unsigned integers.
    high_bits = xp.astype(i, xp.int64) >> 48
    is_long = high_bits != 0
    if dtype == "uint64":
        high_bits = high_bits & 0xFFFF
    else:
        is_long = is_long & (high_bits != -1)
    first = derive(key, xp.where(is_long, int(Purpose.FOLD_IN_LOW_BITS), purpose), i)
    second = derive(first, purpose, high_bits)
    chosen = xp.where(is_long, xp.astype(second, xp.int32), xp.astype(first, xp.int32))
    return xp.astype(chosen, xp.uint32)
