"""A draw's first argument: a key, or a source of keys such as a generator."""

from array import array
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape
from .._libraries import HOST, Library, Placement, is_lazy, library_of, placement_of
from .._libraries.inputs import on_host
from ..plugin import CUDA, ONEAPI

# A key from `aapi_random.key`, an array of keys, or a Generator.
Key: TypeAlias = Any

WORD, DOUBLE_WORD = 2**32 - 1, 2**64 - 1

GRAPH_CURE = (
    "Each replay would repeat that draw. Call the stateless function with a key on the GPU, and "
    "advance it in the graph, as in key[...] = aapi_random.fold_in(key, 1)"
)


class Settings(NamedTuple):
    """A generator's defaults for each of its calls."""

    placement: Placement | None = None
    float_dtype: str | None = None
    validate: bool = True


class Origin(NamedTuple):
    """Where a generator came from, if it was made from a key under a transform.

    Attributes:
        trace: The library's ``current_trace`` at that time. The generator may draw only in it.
        key: The key, if it is lazy. The counter's stream word is then the count of calls.
    """

    library: Library
    trace: object
    key: Array | None


class KeySource:
    """What a sampler takes in place of a key, to draw as a method of a generator.

    Its counter holds Philox's key, the next call's stream word, the step between calls, and the
    first call's word. The GIL makes each update atomic, both in the native replay and in this
    file, where no line that writes to the counter calls a function.
    """

    _counter: "array[int]"
    _settings: Settings
    # The settings, in a form that is quick to hash.
    _form: tuple[Any, ...]
    # The input by which a compiled program finds the counter. An observer of `announce` sets it.
    _handle: Array
    # One call's key, if a compiled program will take it from the counter as it runs.
    _traced_key: Array = None
    _origin: Origin | None = None
    # The counter's owner. A source that holds one call's key has none.
    _stream: Any = None

    def _configure(
        self, counter: "array[int]", settings: Settings, origin: Origin | None = None
    ) -> None:
        placement, float_dtype, validate = settings
        self._counter, self._settings, self._origin = counter, settings, origin
        self._form = placement and placement.identity, float_dtype, validate, origin is None


class reserved:
    """A ``with`` block in which any number of draws use one call's key.

    An error rewinds the generator, unless it is Ctrl-C or another thread has drawn since.
    """

    def __init__(self, key: Key) -> None:
        self._key = key

    def __enter__(self) -> Key:
        if not isinstance(source := self._key, KeySource):
            return source
        if source._stream is not None:
            source._stream.prepare_to_draw()
        counter = source._counter
        counter[1] = (word := counter[1]) + counter[2] & DOUBLE_WORD
        held = KeySource()
        held._counter = array("Q", (counter[0], word, 0, counter[3]))
        held._settings, held._form, self._word = source._settings, source._form, word
        held._traced_key = source._traced_key
        held._origin = source._origin
        return held

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind and issubclass(kind, Exception) and isinstance(self._key, KeySource):
            give_back(self._key, self._word)


def next_word(key: Key) -> int:
    """The stream word of a source's next call, for ``give_back``. ``reserved`` is slower."""
    return key._counter[1] if isinstance(key, KeySource) else 0


def give_back(key: Key, word: int) -> None:
    """Undo a call that has drawn since ``next_word``, unless another call has drawn too."""
    if isinstance(key, KeySource):
        counter = key._counter
        counter[1] = word if counter[1] == word + 1 & DOUBLE_WORD else counter[1]


def batch_of(key: Key) -> Shape:
    """The shape of an array of keys, without their words. It is () for one key or a source."""
    if type(key) is np.ndarray:
        return key.shape[:-1]  # type: ignore[no-any-return]
    if isinstance(key, list | tuple):
        return tuple(np.shape(key)[:-1])
    if isinstance(key, KeySource) or (library := library_of(key)) is None:
        return ()
    return tuple(key.shape if library.is_typed_key(key) else key.shape[:-1])


def is_one_known_key(key: Key) -> bool:
    """Whether a key is neither lazy nor an array of keys."""
    if isinstance(key, KeySource):
        return key._traced_key is None and not (key._origin and key._origin.key is not None)
    return key.ndim == 1 if type(key) is np.ndarray else not (batch_of(key) or is_lazy(key))


def require_one_key(key: Key, user: str) -> None:
    if batch := batch_of(key):
        raise ValueError(f"{user} takes one key, got an array of keys of shape {batch}")


def read_key(key: Key, destination: Placement = HOST) -> Array:
    """Keys or a reserved source as uint32 words in NumPy, four along the last axis.

    Keys stay as they are if they are lazy, or have 32-bit words at the draw's destination. A lone
    one stays only on a GPU.
    """
    if isinstance(key, KeySource):
        if key._traced_key is not None:
            return key._traced_key
        philox_key, word = key._counter[:2]
        if key._origin and key._origin.key is not None:
            return _advanced(key._origin.key, word)
        return np.array((philox_key & WORD, philox_key >> 32, word & WORD, word >> 32), np.uint32)
    if isinstance(key, list | tuple):
        key = np.asarray(key)
    if (library := library_of(key)) is None:
        raise TypeError(f"key must be an array from aapi_random.key(seed), got {key!r}")
    key = library.key_words(key)
    dtype, shape = dtypes.name_of(key.dtype), tuple(key.shape)
    if shape[-1:] != (4,) or dtype not in ("uint32", "int32", "uint64", "int64"):
        raise ValueError(f"key must be 4 uint32 words, got shape {shape} of {dtype}")
    if is_lazy(key) or ("32" in dtype and _stays_at(destination, key)):
        return key
    if (words := on_host(key)) is None:
        flat = placement_of(key).xp.reshape(key, (-1,))
        listed = flat.tolist() if hasattr(flat, "tolist") else list(map(int, flat))
        words = np.array(listed, dtype).reshape(shape)
    if "64" in dtype and (outside := words[(words < 0) | (words > WORD)]).size:
        raise ValueError(f"key must be 4 uint32 words, got the word {outside[0]}")
    return np.array(words, np.uint32, copy=None if words.ndim > 1 else True)


def _stays_at(destination: Placement, key: Array) -> bool:
    library, device = home = placement_of(key)
    if destination is HOST or not destination.admits(home):
        return False
    found = library.dlpack_device(device)
    return key.ndim > 1 or (found is not None and found.type in (CUDA, ONEAPI))


def _advanced(key: Array, calls: int) -> Array:
    """A lazy key with a count below 2**31 added to its stream word, in arithmetic that wraps."""
    xp = placement_of(key).xp
    first, second, low, high = (xp.astype(key, xp.int32)[i] for i in range(4))
    carry = (low < 0) & (low + calls >= 0)
    return xp.stack([first, second, low + calls, high + xp.astype(carry, xp.int32)])


def validates(key: Key, options: Mapping[str, Any]) -> bool:
    """Whether a call checks the parameters that it can read."""
    return bool(options.get("validate", not isinstance(key, KeySource) or key._settings.validate))
