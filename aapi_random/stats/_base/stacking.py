"""Keeps a distribution's parameters aligned when a transform stacks them along new axes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..._arrays import Array
from ..._arrays.shapes import Shape
from ..._libraries import is_array, placement_of


@dataclass(frozen=True)
class Unstacked:
    """The shapes that the parameters had. All of these are equal, so a tree's structure ignores it.

    ``vmap`` and ``scan`` put their axis before each parameter's own. That aligns it with different
    axes in parameters of different ranks, such as a vector of locations and one scale.
    """

    shapes: Sequence[Shape] = field(compare=False)

    def aligned(self, parameters: Sequence[Array], core_ranks: Iterable[int]) -> tuple[Array, ...]:
        """The parameters, with axes of length 1 after the new ones of those that have too few."""
        ranks = [len(shape) - core for shape, core in zip(self.shapes, core_ranks, strict=True)]
        if min(ranks) == max(ranks) or not all(map(_ends_in, parameters, self.shapes)):
            return tuple(parameters)
        return tuple(
            _padded(x, shape, max(ranks) - rank)
            for x, shape, rank in zip(parameters, self.shapes, ranks, strict=True)
        )


def _ends_in(x: Array, shape: Shape) -> bool:
    return not shape or (is_array(x) and tuple(x.shape[-len(shape) :]) == shape)


def _padded(x: Array, shape: Shape, missing: int) -> Array:
    if not (missing and is_array(x) and x.ndim > len(shape)):
        return x
    stacked = x.shape[: x.ndim - len(shape)]
    return placement_of(x).xp.reshape(x, (*stacked, *[1] * missing, *shape))
