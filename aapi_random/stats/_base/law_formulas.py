from collections.abc import Callable

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from .law import Law

SUMMARIES: dict[str, Callable[[Law], Array]] = {
    "mean": lambda law: law.mean(),
    "var": lambda law: law.variance(),
    "std": lambda law: law.standard_deviation(),
    "entropy": lambda law: law.entropy(),
    "least": lambda law: law.support()[0],
    "greatest": lambda law: law.support()[1],
}


def other_law(kind: type[Law], xp: Namespace, inputs: Inputs) -> Law:
    return kind(xp, {name: inputs[f"other {name}"] for name in kind.intervals})
