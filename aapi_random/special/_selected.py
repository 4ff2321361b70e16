"""Functions of one variable that share a kernel, whose second input says which is wanted."""

from collections.abc import Callable

from .._arrays import Array, Namespace
from .._formulas.formula import Formula

OfOne = Callable[[Namespace, Array], Array]


def selected(
    kernel: str, which: int, name: str, generic: OfOne, derivative: OfOne | None = None
) -> Formula:
    """Without a ``derivative``, dual numbers go through ``generic``."""
    return Formula(
        name,
        {"x": None},
        lambda xp, given: generic(xp, given["x"]),
        lambda xp, given: {"x": lambda: derivative(xp, given["x"])} if derivative else {},
        kernel=kernel,
        constants=lambda *_: {"which": float(which)},
    )
