"""Numba's types for our keys and generators."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import box, models, register_model


class Key(types.UniTuple):
    """A key, held as a tuple so that nothing is allocated. Python gets an array."""

    def __init__(self, dtype: Any, count: int) -> None:
        super().__init__(dtype, count)
        self.name = "aapi_random.key"

    def unify(self, context: Any, other: Any) -> Any:
        """A variable may hold an array at first, as in a loop of ``key = fold_in(key, i)``."""
        return self if is_key(other) else None


KEY, KEYS = Key(types.uint32, 4), types.uint32[:, ::1]
register_model(Key)(models.UniTupleModel)


def is_key(kind: Any) -> bool:
    is_row = isinstance(kind, types.Array) and kind.ndim == 1
    is_tuple = isinstance(kind, types.UniTuple) and kind.count == 4
    return (is_row or is_tuple) and kind.dtype in (types.uint32, types.int32)


@box(Key)
def _box(kind: Any, value: Any, c: Any) -> Any:
    words = c.box(types.UniTuple(kind.dtype, kind.count), value)
    maker = c.pyapi.unserialize(c.pyapi.serialize_object(_as_array))
    array = c.pyapi.call_function_objargs(maker, [words])
    c.pyapi.decref(maker)
    c.pyapi.decref(words)
    return array


def _as_array(words: Any) -> Any:
    return np.array(words, np.uint32)


class Stream(types.Type):
    """A generator from ``Generator.from_key``, with its settings."""

    def __init__(self, float_dtype: str | None, validate: bool) -> None:
        self.float_dtype, self.validate = float_dtype, validate
        super().__init__(f"aapi_random.Generator({float_dtype}, validate={validate})")


@register_model(Stream)
class _StreamModel(models.StructModel):
    """The count of calls is on the heap, since all the names of one generator must share it."""

    def __init__(self, manager: Any, kind: Any) -> None:
        owner, calls = types.MemInfoPointer(types.uint64), types.CPointer(types.uint64)
        super().__init__(manager, kind, [("key", KEY), ("owner", owner), ("calls", calls)])


# The type of the class ``Generator`` itself.
GENERATOR_CLASS = types.Dummy("aapi_random.Generator")
