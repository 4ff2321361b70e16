"""For the laws whose probabilities may be given as logits."""

from dataclasses import dataclass

from ..._arrays import Array
from ..._random.sampler import Sampler


def require_one_form(p: Array, logits: Array, name: str = "p") -> None:
    if (p is None) == (logits is None):
        raise TypeError(f"give either {name} or logits, got {'neither' if p is None else 'both'}")


def p_or_logits(p: Array, logits: Array, name: str = "p") -> Array:
    """The one of the two that was given."""
    require_one_form(p, logits, name)
    return logits if p is None else p


@dataclass(frozen=True, eq=False, kw_only=True)
class ByLogits(Sampler):
    """Its kernel's name ends in "_by_logits"."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "kernel", f"{self.kernel}_by_logits")
