"""What describes a distribution to the code that draws from it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from .. import _rules
from .._arrays import Array
from .._arrays.dtypes import limits
from .._rules import Interval, Relation
from ._draws import Draws

# A key array from `aapi_random.key`, or a Generator.
Key: TypeAlias = Any

Function = TypeVar("Function", bound=Callable[..., Any])


class PlaceOptions(TypedDict, total=False):
    """Where a result goes, and whether its parameters are checked."""

    xp: Any
    device: Any
    validate: bool


class PartOptions(PlaceOptions, total=False):
    """The keywords of every sampler but ``dtype`` and ``out``, which some take by position."""

    like: Array
    region: slice | tuple[slice, ...] | None
    chunks: Any


class OutOptions(PartOptions, total=False):
    """The keywords of a sampler that takes only ``dtype`` by position."""

    out: Array


class Options(OutOptions, total=False):
    """The keywords of every sampler."""

    dtype: Any


_OPTION_ORDER = ("dtype", "out", "like", "xp", "device", "validate", "region", "chunks")


def public(function: Function) -> Function:
    """Show a sampler's ``**options`` one by one in ``help`` and ``inspect.signature``."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    accepted = options.annotation.__args__[0].__annotations__
    spelled_out = [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=True if name == "validate" else None)
        for name in _OPTION_ORDER
        if name in accepted
    ]
    bare = [parameter.replace(annotation=parameter.empty) for parameter in named]
    function.__signature__ = inspect.Signature(bare + spelled_out)  # type: ignore[attr-defined]
    function.__module__ = "aapi_random"
    return function


def with_positional(options: PartOptions, dtype: Any, out: Array = None) -> Options:
    """The options, with a ``dtype`` and an ``out`` that a sampler takes by position."""
    merged: Options = options  # type: ignore[assignment]
    if dtype is not None:
        merged["dtype"] = dtype
    if out is not None:
        merged["out"] = out
    return merged


@dataclass(frozen=True, eq=False)
class Sampler:
    """One sampling operation. Its kernel is the header of the same name in kernels/samplers.

    Attributes:
        parameters: Each parameter's name and range, in the kernel's order.
        generic: ``generic(draws, *parameters)``, the algorithm in the Array API standard.
        relations: Rules over several parameters.
        fits: For counts: the rule under which no draw exceeds a given largest value.
        narrowing: How a float enters a half: "down" to keep an upper end excluded, "nonzero" to
            keep a positive value positive.
        whole_rows: Whether the last axis of the parameters and of the result is one draw.
        is_composed: If so there is no kernel, and ``generic(plan, call)`` checks the parameters
            and makes the result from other samplers.
    """

    name: str
    parameters: Mapping[str, Interval]
    generic: Callable[..., Array]
    kind: Literal["float", "count", "integer"] = "float"
    relations: Sequence[Relation] = ()
    fits: Callable[[float], Relation | None] | None = None
    narrowing: Literal["nearest", "down", "nonzero"] = "nearest"
    whole_rows: bool = False
    is_composed: bool = False

    def check(self, values: Mapping[str, Array], dtype: str, precision: str) -> None:
        """Raise if the parameters are bad, or their draws may not fit the dtype."""
        _rules.check(values, self.parameters, self.relations_for(dtype, precision), precision)

    def relations_for(self, dtype: str, precision: str) -> Sequence[Relation]:
        """The rules over several parameters, with the one that makes counts fit the dtype."""
        reach = _rules.FLOAT32_COUNT_LIMIT if precision == "float32" else 2**63 - 1
        fit = self.fits(min(limits(dtype)[1], reach)) if self.fits else None
        return (*self.relations, fit) if fit else self.relations

    def plain_rules(self, dtype: str) -> tuple[Mapping[str, Interval], Sequence[Relation]]:
        """Rules that suffice for the CPU kernels to take the parameters as they are."""
        return self.parameters, self.relations_for(dtype, "float64")

    def kernel_parameters(self, values: Mapping[str, Array], dtype: str) -> Mapping[str, Array]:
        """The parameters as a kernel takes them."""
        return values

    def kernel_intervals(self) -> Sequence[Interval]:
        """The range of each of the ``kernel_parameters``."""
        return list(self.parameters.values())

    def valid(self, draws: Draws, parameters: Sequence[Array]) -> Array:
        """Which elements have good parameters, on the generic path without validation."""
        reach = 2**63 - 1 if draws.is_double else _rules.FLOAT32_COUNT_LIMIT
        rules = (
            replace(rule, high=min(rule.high, reach)) if rule.whole else rule
            for rule in self.kernel_intervals()
        )
        masks = [rule.holds(x) for rule, x in zip(rules, parameters, strict=True)]
        named = dict(zip(self.parameters, parameters, strict=True))
        masks += [rule.holds(draws.xp, *map(named.get, rule.hardest)) for rule in self.relations]
        return reduce(and_, masks)
