"""What wrappers of arrays add to their numbers: units, masks and labels.

Kernels see only the numbers. So an input is refused wherever the rest would change their meaning.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array


class AxisLabels(NamedTuple):
    """An axis's name in xarray and its pandas ``Index``, each None if it has none."""

    name: Any
    entries: Any
    length: int


Labels: TypeAlias = tuple[AxisLabels, ...]


@cache
def _is_xarray(kind: type) -> bool:
    return hasattr(kind, "dims") and hasattr(kind, "chunksizes")


@cache
def _is_pandas(kind: type) -> bool:
    return hasattr(kind, "axes") and hasattr(kind, "dtypes")


def is_labelled(value: Any) -> bool:
    return _is_xarray(value.__class__) or _is_pandas(value.__class__)


def unwrapped(value: Any) -> Array:
    """The array inside one of xarray's, which may be lazy or on a device. Else the value itself."""
    return value.data if _is_xarray(value.__class__) else value


def require_bare_numbers(name: str, value: Any) -> None:
    """Raise if a value, or any array in a nested list, has a unit or hides elements by a mask."""
    if isinstance(value, list | tuple):
        if not {float, int}.issuperset(map(type, value)):
            for item in value:
                require_bare_numbers(name, unwrapped(item))
        return
    if type(value) is np.ndarray or isinstance(value, int | float | np.generic):
        return
    # pandas keeps a unit in each column's dtype, and answers to the name of any row or column.
    for holder in np.ravel(value.dtypes) if _is_pandas(value.__class__) else [value]:
        unit = getattr(holder, "unit", None)
        unit = getattr(holder, "units", None) if unit is None else unit
        # A string only describes the numbers, as in a netCDF file.
        if not isinstance(unit, str | None) and str(unit) not in ("", "dimensionless"):
            raise TypeError(
                f"{name} has the unit {unit}, which would be lost. Convert all arguments to "
                "matching units, and pass their bare numbers"
            )
    mask = getattr(value, "mask", None)
    if isinstance(mask, np.ndarray | np.bool_) and mask.dtype == bool and mask.any():
        raise TypeError(f"{name} has masked elements: fill them or leave them out first")


def labels_of(value: Any) -> Labels:
    """The labels of each axis of one of xarray's or pandas' arrays, and none for anything else."""
    if _is_xarray(value.__class__):
        indexes = getattr(value, "indexes", {})
        return tuple(AxisLabels(name, indexes.get(name), n) for name, n in value.sizes.items())
    if _is_pandas(value.__class__):
        return tuple(AxisLabels(None, index, len(index)) for index in value.axes)
    return ()


def require_aligned(labelled: Mapping[str, Labels], core_ranks: Mapping[str, int]) -> None:
    """Raise unless broadcasting by position pairs the elements that their labels pair.

    The last axes of an input that has a core rank are compared only with other such axes.
    """
    # xarray's own names mean nothing where one of them stands for axes of different lengths.
    axes = {(x.name, x.length) for labels in labelled.values() for x in labels}
    automatic = [name for name, _ in axes if str(name).startswith("dim_")]
    have_names = len(set(automatic)) == len(automatic)
    places = [
        (name, *placed)
        for name, labels in labelled.items()
        for placed in _by_place(labels, core_ranks.get(name, 0))
    ]
    for i, (name, place, axis) in enumerate(places):
        for other_name, other_place, other in places[:i]:
            if other_name == name:
                continue
            are_named = have_names and axis.name is not None and other.name is not None
            if are_named and (axis.name == other.name) != (place == other_place):
                raise ValueError(
                    f"{other_name} has the dimension {other.name!r} and {name} has {axis.name!r}, "
                    "but arrays are paired by position here, and not by name. Pass them through "
                    "xarray.broadcast, or use xarray.apply_ufunc"
                )
            if place == other_place and _differ(axis.entries, other.entries):
                raise ValueError(
                    f"{other_name} and {name} have different labels along an axis, but arrays are "
                    "paired by position here. Align them first, or pass to_numpy() of one"
                )


def _by_place(labels: Labels, core_rank: int) -> Iterator[tuple[int, AxisLabels]]:
    """Each axis with its place from the last batch axis. A core axis has the place -1."""
    for place, axis in enumerate(reversed(labels), -core_rank):
        # The two axes of a covariance list the same variables under two names.
        yield max(place, -1), axis._replace(name=None) if place < 0 and core_rank > 1 else axis


def _differ(first: Any, second: Any) -> bool:
    if first is None or second is None or len(first) != len(second):
        return False
    return not first.equals(second)
