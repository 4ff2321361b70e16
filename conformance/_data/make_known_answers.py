"""Prints known_answers.txt, from the built-in CPU kernels.

The stream is fixed, so a release may add lines to that file but never change one.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import aapi_random as ar

from .._cases.answers import SEED, SHOWN, digest, questions
from .._cases.arrangements import ARRANGEMENTS
from .._cases.samplers import SAMPLERS
from .._cases.sequences import SOBOL
from .._formats import FLOATS
from .._target import Target
from . import print_lines

_COMMENT = f"""
Made by: python -m aapi_random.conformance._data.make_known_answers
Each line: a call with key = aapi_random.key({SEED}), and its dtype | its first {SHOWN} values |
the first 16 hex digits of the SHA-256 of all its values, as little-endian float64 or int64.
"""


def lines() -> Iterator[str]:
    target = Target(None, None, "cpu")
    cases: list[Any] = [*SAMPLERS, *ARRANGEMENTS, SOBOL]
    for case in cases:
        if case.name not in ar.operations():
            continue
        for dtype in ("float64", "float32") if case.dtypes == FLOATS else ("int64",):
            for question in questions(case, dtype):
                with target.scope():
                    drawn = target.to_host(eval(question.source(dtype), target.names))
                shown = " ".join(map(repr, np.ravel(drawn)[:SHOWN].tolist()))
                yield f"{question.text} | {shown} | {digest(drawn)}"


if __name__ == "__main__":
    print_lines(_COMMENT, lines())
