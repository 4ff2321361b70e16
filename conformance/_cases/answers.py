"""The calls that have known answers, and the file that holds the answers."""

import hashlib
from ast import literal_eval
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._data import read_lines
from .._formats import Values
from .._probe import arguments
from .samplers import SamplerCase

FILE = "known_answers.txt"
SEED = 2718281828
# How many draws are written out. A digest covers these and the rest, and so the retries too.
SHOWN = 6
_DRAWN = 500
# These draws straddle a carry into the position's high word.
_FAR = 2**40 + 2**32 - 3


class Question(NamedTuple):
    """An expression in ``key``, ``dtype`` and ``where``."""

    expression: str
    dtype: str
    is_wide: bool = False

    @property
    def text(self) -> str:
        """How the file names it."""
        return (
            f"{self.expression.replace(', **where', '').replace(', dtype=dtype', '')} {self.dtype}"
        )

    def source(self, dtype: str) -> str:
        keyed = self.expression.replace("(key", f"(ar.key({SEED})")
        return "ar." + keyed.replace("dtype=dtype", f"dtype={dtype!r}")


class Answer(NamedTuple):
    values: list[Any]
    digest: str


def questions(case: Any, dtype: str) -> list[Question]:
    """A case's calls in float64, float32 or int64."""
    if not isinstance(case, SamplerCase):
        calls = *case.known_calls, *case.wide_calls
        return [Question(call, dtype, call in case.wide_calls) for call in calls]

    def ask(point: tuple[Any, ...], **options: Any) -> Question:
        expression = f"{case.name}(key, {arguments(*point, **options)}, dtype=dtype, **where)"
        return Question(expression, dtype, point in case.wide_points)

    far = ask(case.points[0], size=2**41, region=slice(_FAR, _FAR + _DRAWN))
    return [*(ask(point, size=_DRAWN) for point in case.points_for(dtype)), far]


def digest(values: Values) -> str:
    """The start of the SHA-256 of the values, as little-endian float64 or int64."""
    wide = np.ascontiguousarray(values, "<f8" if values.dtype.kind == "f" else "<i8")
    return hashlib.sha256(wide.tobytes()).hexdigest()[:16]


@cache
def stored_answers() -> dict[str, Answer]:
    rows = (line.split(" | ") for line in read_lines(FILE))
    return {
        text: Answer([literal_eval(value) for value in values.split()], hashed)
        for text, values, hashed in rows
    }
