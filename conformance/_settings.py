"""What the command line asks for."""

from dataclasses import dataclass

from ._target import Target


@dataclass(frozen=True)
class Settings:
    """``draws`` is the sample size of one goodness-of-fit test. The other sizes follow from it."""

    target: Target
    operations: tuple[str, ...]
    dtypes: tuple[str, ...]
    is_thorough: bool
    seed: int
    draws: int
    known_answers: bool

    @property
    def is_brief(self) -> bool:
        """Whether only a few layouts and batches are tried, to spare a slow target."""
        return self.target.is_slow and not self.is_thorough
