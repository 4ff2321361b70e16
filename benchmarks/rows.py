"""What a benchmark module gives the runner: ``rows()`` yields one Row at a time."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

OURS = "aapi_random"


class Row(NamedTuple):
    """One job, done by us and by each peer that can.

    A contender takes no arguments, makes a fresh output and returns once it is complete. The
    runner calls each once before timing it, so compilation is not counted.
    """

    label: str
    elements: int
    contenders: Mapping[str, Callable[[], object]]
    note: str = ""
