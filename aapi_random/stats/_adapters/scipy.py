"""A law as one of SciPy's random variables.

SciPy's solvers drop the elements that have converged from each parameter. So the variable has one
parameter, ``member``, which numbers the laws of the batch.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np
from scipy import stats

from ..._arrays import Array
from .._base.registry import LAWS
from .._base.traced_law import states
from .shared import mapped

# SciPy's names, with ours.
_OF_POINTS = {name: name for name in ("cdf", "logcdf", "ilogcdf")}
_OF_POINTS |= {
    "ccdf": "sf",
    "logccdf": "logsf",
    "icdf": "ppf",
    "iccdf": "isf",
    "ilogccdf": "ilogsf",
}
_SUMMARIES = ("entropy", "median", "mode")
_MOMENTS = {
    "raw": {1: "mean"},
    "central": {2: "var"},
    "standardized": {3: "skewness", 4: "kurtosis"},
}


def _of_members(values: Array, member: Array) -> Array:
    """SciPy makes a member NaN where a transformation's parameter is bad."""
    found = np.ravel(values).astype(float)[np.nan_to_num(member).astype(int)]
    return np.where(np.isnan(member), np.nan, found)


def _at_points(name: str) -> Callable[..., Array]:
    def formula(self: Any, x: Array, *, member: Array, **_: Array) -> Array:
        x, member = np.broadcast_arrays(x, member)
        shape, index = self.law.batch_shape, np.nan_to_num(member).astype(int).ravel()
        # Each member's points go in its own column of a table, which the law takes in one call.
        order, counts = np.argsort(index, kind="stable"), np.bincount(index, minlength=1)
        rows = np.empty_like(index)
        rows[order] = np.arange(index.size) - np.repeat(np.cumsum(counts) - counts, counts)
        table = np.full((counts.max(), math.prod(shape)), np.nan)
        table[rows, index] = np.where(np.isnan(member), np.nan, x).ravel()
        found = getattr(self.law, name)(table.reshape(len(table), *shape))
        return found.reshape(table.shape)[rows, index].reshape(x.shape)

    return formula


def _summary(name: str) -> Callable[..., Array]:
    return lambda self, *, member, **_: _of_members(getattr(self.law, name)(), member)


def _moment(names: dict[int, str]) -> Callable[..., Array]:
    def formula(self: Any, order: int, *, member: Array, **_: Array) -> Array:
        if order not in names:
            return None  # SciPy then integrates.
        return _summary(names[order])(self, member=member) + (3 if order == 4 else 0)

    return formula


class _ScipyLaw:
    law: Any

    def __repr__(self) -> str:
        return f"{self.law!r}.to_scipy()"

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        return adapt, (self.law,)

    def _support(self, *, member: Array, **_: Array) -> tuple[Array, ...]:
        return tuple(_of_members(end, member)[()] for end in self.law.support())

    def _sample_formula(
        self, full_shape: tuple[int, ...], *, rng: Any, member: Array, **_: Array
    ) -> Array:
        return np.where(np.isnan(member), np.nan, self.law.sample(rng, full_shape))


@cache
def _variable_class(is_discrete: bool, *has_ends: bool) -> type:
    class Outline:
        __make_distribution_version__ = "1.16.0"
        parameters: ClassVar = {"member": {"endpoints": (0, np.inf), "inclusive": (True, False)}}
        support: ClassVar = {"endpoints": (-np.inf, np.inf), "inclusive": has_ends}

    made = stats.make_distribution(Outline())
    density = (
        {"pmf": "pmf", "logpmf": "logpmf"} if is_discrete else {"pdf": "pdf", "logpdf": "logpdf"}
    )
    formulas = {own: _at_points(name) for own, name in (_OF_POINTS | density).items()}
    formulas |= {name: _summary(name) for name in _SUMMARIES}
    formulas |= {f"moment_{kind}": _moment(names) for kind, names in _MOMENTS.items()}
    members = {f"_{name}_formula": x for name, x in formulas.items()}
    members |= {"_parameterizations": made._parameterizations, "_variable": made._variable}
    # SciPy has no public name for the base of its discrete variables.
    base = (stats.Binomial if is_discrete else made).__base__
    return type("ScipyLaw", (_ScipyLaw, base), members | {"__module__": __name__})


def adapt(law: Any) -> Any:
    if not law._is_discrete and states(LAWS[law._unrolled()[0]], "_atoms"):
        raise NotImplementedError(
            f"SciPy has no variable for {law!r}, which has both a density and single points "
            "with a probability"
        )
    law = mapped(law, np.asanyarray)
    has_ends = (bool(np.isfinite(end).any()) for end in law.support())
    members = np.arange(math.prod(law.batch_shape)).reshape(law.batch_shape)
    variable = _variable_class(law._is_discrete, *has_ends)(member=members)
    variable.law = law
    return variable
