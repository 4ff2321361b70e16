"""The stream itself: stored draws from each branch of each algorithm."""

import numpy as np
import pytest

from .._cases.answers import SHOWN, Question, digest, questions, stored_answers
from .._cases.arrangements import ARRANGEMENTS
from .._cases.samplers import SAMPLERS
from .._cases.sequences import SOBOL
from .._probe import Probe, require
from .registry import Case, check, computed


def _questions(case: Case, dtype: str) -> list[Question]:
    return questions(case, dtype if dtype.startswith("float") else "int64")


@check([*SAMPLERS, *ARRANGEMENTS, SOBOL], computed, _questions)
def stored(probe: Probe, case: Case, question: Question) -> None:
    if (answer := stored_answers().get(question.text)) is None:
        raise AssertionError(f"there is no known answer for {question.text}")
    if question.is_wide:
        probe.needs("float64", "int64")
    drawn = probe.host(probe.let(question.source(probe.dtype)))
    is_count = case in SAMPLERS and not case.is_float and case.name != "integers"
    # Kernels on the host have float64 even if the library does not.
    is_on_host = "cpu" in probe.target.backends.serving and "generic" not in probe.served
    if is_count and not is_on_host and "float64" not in probe.target.dtypes:
        pytest.skip("counts on a device without float64 are outside the promise")
    shown = drawn.ravel()[:SHOWN]
    probe.require_same(shown, np.array(answer.values, shown.dtype), "the first draws")
    # On the generic path, a count may flip at a rounding edge.
    if probe.is_exact and not (is_count and "generic" in probe.served):
        require(digest(drawn) == answer.digest, "the first draws are right, but a later one is not")
