"""The key and the settings of one call, whether of a stateless function or of a generator."""

import sys
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.control import is_lazy
from .._arrays.inputs import is_number
from .._arrays.placement import HOST, Placement, is_array, locate
from .._key import KeyWords, words_of
from .._stream import KeySource, Settings
from ._sampler import Key

# The names of a key's words where they travel among a call's inputs.
KEY_WORDS = ("key 0", "key 1", "key 2", "key 3")


_ON_HOST = frozenset({int, float, list, np.ndarray, type(None)})


@cache
def _jax() -> Any:
    from .._libraries import _jax  # An import statement costs as much as a small draw.

    return _jax


def refuse_frozen_draw(placement: Placement) -> None:
    """Raise if JAX would reuse one draw of a generator, for every run or throughout a batch."""
    if sys.modules.get("jax") is None or not _jax().is_transforming():
        return
    if placement.library == "jax" or _jax().is_compiling():
        raise TypeError(
            "a Generator cannot draw under jax.jit or another JAX transform, which would freeze "
            "one draw. Draw outside it, or pass in a key from aapi_random.key(seed) and call the "
            "stateless function, as in aapi_random.normal(key, size=3)"
        )


class Call(NamedTuple):
    """Nothing has been drawn until ``take_key`` is called, so errors before it change no state."""

    take_key: Callable[[], KeyWords]
    placement: Placement
    validate: bool
    float_dtype: str | None
    # Whether the key or an input is lazy or traced.
    is_lazy: bool

    @classmethod
    def of(
        cls,
        key: Key,
        options: Mapping[str, Any],
        inputs: Mapping[str, Array],
        accepted: Collection[str],
    ) -> "Call":
        """Settle where the result lives. ``inputs`` are the arguments that may be arrays."""
        is_plain = not options and getattr(key, "_is_plain", False)
        if is_plain and _ON_HOST.issuperset(map(type, inputs.values())):
            refuse_frozen_draw(HOST)
            return cls(key._stream.take, HOST, key._settings.validate, None, False)
        for name in options:
            if name not in accepted:
                raise TypeError(f"got an unexpected keyword argument {name!r}")
        if isinstance(key, KeySource):
            settings, take_key = key._settings, key._stream.take
        else:
            words = words_of(key)
            settings, take_key = Settings(), lambda: words
        asked = Placement.named(options.get("device"), options.get("xp")) or settings.placement
        arrays = {"out": options.get("out"), "like": options.get("like"), **inputs}
        if traced_key := is_lazy(key):
            arrays["key"] = key
        placement = locate(asked, arrays) or (Placement.of(key) if is_array(key) else HOST)
        if isinstance(key, KeySource):
            refuse_frozen_draw(placement)
        if placement.library == "dask":
            from .._libraries import _dask

            _dask.require_known_shapes(arrays)
        elif options.get("chunks") is not None:
            raise TypeError(f"chunks is only for Dask, but the result is in {placement}")
        return cls(
            take_key,
            placement,
            bool(options.get("validate", settings.validate)),
            settings.float_dtype,
            traced_key or any(map(is_lazy, inputs.values())),
        )

    def key_inputs(self) -> dict[str, Array]:
        """Take the key, and name its words."""
        return dict(zip(KEY_WORDS, self.take_key(), strict=True))

    def result_dtype(
        self, kind: str, options: Mapping[str, Any], inputs: Mapping[str, Array]
    ) -> str:
        """The result's dtype, for a sampler of the kind "float", "count" or "integer"."""
        own_kind = dtypes.FLOATS if kind == "float" else dtypes.INTEGERS
        allowed = {"float": (), "count": dtypes.FLOATS, "integer": ("bool",)}[kind] + own_kind
        asked, out, like = options.get("dtype"), options.get("out"), options.get("like")
        if asked is not None or out is not None:
            name = dtypes.name_of(out.dtype if asked is None else asked)  # type: ignore[union-attr]
            if name not in allowed:
                subject = "the dtype of out" if asked is None else "dtype"
                raise TypeError(f"{subject} must be one of {', '.join(allowed)}, got {name}")
            if out is not None and dtypes.name_of(out.dtype) != name:
                raise TypeError(f"out has dtype {dtypes.name_of(out.dtype)}, but dtype is {name}")
        elif like is not None and dtypes.name_of(like.dtype) in own_kind:
            name = dtypes.name_of(like.dtype)
        elif kind != "float":
            name = dtypes.default(self.placement, "integral")
        else:
            name = self.float_dtype or self._default_float(inputs)
        dtypes.in_namespace(self.placement, name)
        return name

    def _default_float(self, inputs: Mapping[str, Array]) -> str:
        # NumPy arrays have no say, as in NumPy, and not where they are uploaded either.
        names = [
            dtypes.name_of(value.dtype)
            for value in inputs.values()
            if not is_number(value) and Placement.of(value) is not HOST
        ]
        return dtypes.promote_floats(names) or dtypes.default(self.placement, "real floating")
