"""What a distribution's class states about itself, and the operations that follow from that."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from types import MappingProxyType
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.operation import Draw, Function, Inputs
from ..._engine.rules import Interval, Relation
from ..._formulas.control import constant, formulas_in
from ..._formulas.formula import Formula, Partials
from ..._formulas.velocity import Velocities
from ..._libraries import HOST
from ..._loading import LOCK
from .density import is_count, log_curvature, power_derivative_at_zero
from .density_operations import check_operation, density_operations
from .edges import inside_formula
from .inversion import quantile_of_uniform, sampler_by_inversion
from .law import Law
from .law_formulas import divergence, law_formula
from .stated import Stated

__all__ = ["is_count", "log_curvature", "power_derivative_at_zero"]

# Second derivatives, by one order of each pair of names.
Hessian: TypeAlias = Mapping[tuple[str, str], Callable[[], Array]]
# Scores up to their signs, each as a numerator and a denominator.
Fractions: TypeAlias = Mapping[str, Callable[[], tuple[Array, Array]]]
Hook: TypeAlias = Callable[..., Any]


class _Lazy(dict):
    def __init__(self, make):
        self.make = make

    def __missing__(self, key):
        self[key] = self.make(key)
        return self[key]


def _once(build: Hook) -> Any:
    """A cache under which no two threads build one thing. It stays out of the class's pickle."""
    built = cache(build)

    @cache
    @wraps(build)
    def find(*arguments: Any) -> Any:
        with LOCK:
            return built(*arguments)

    return find


class Hooks:
    """The formulas and settings of a law. See ``Distribution`` for the public ones."""

    domains: ClassVar[Mapping[str, Interval]]
    _name: ClassVar[str]
    _label: ClassVar[str]
    _sampler: ClassVar[Draw | None] = None
    _relations: ClassVar[Sequence[Relation]] = ()
    _check_rows: ClassVar[Callable[..., None] | None] = None
    _cores: ClassVar[tuple[str, ...]] = ()
    _is_discrete: ClassVar[bool] = False
    _kernels: ClassVar[Mapping[str, str]] = MappingProxyType({})
    _derives: ClassVar[bool] = False
    _has_request: ClassVar[bool] = False
    _compiled: ClassVar[tuple[str, ...]] = ()
    _float32: ClassVar[tuple[str, ...]] = ()

    @staticmethod
    def _constants(dtype: str, inputs: Inputs) -> Mapping[str, float]:
        return {}

    @classmethod
    def _hazard_formula(cls, xp: Namespace, x: Array, *parameters: Array, upper: bool) -> Array:
        log_tail = cls._formula("logsf" if upper else "logcdf")(x, *parameters)
        return xp.exp(cls._formula("logpdf")(x, *parameters) - log_tail)

    @classmethod
    def _valid_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        return Law.valid(cls._kind()(xp, dict(zip(cls.domains, parameters, strict=True))))

    @classmethod
    @_once
    def _kind(cls) -> Any:
        own = vars(cls)
        kernels = dict(own.get("_kernels", {}))
        if header := kernels.pop("density", ""):
            kernels |= {m: f"{header}.{m}" for m in ("logpdf", "pdf", "logpdf_vjp", "pdf_vjp")}
        fields = {
            "stated": cls,
            "name": cls._name,
            "header": cls._label,
            "intervals": cls.domains,
            "relations": cls._relations,
            "check_rows": cls._check_rows,
            "whole": tuple(name for name, rule in cls.domains.items() if rule.whole),
            "cores": cls._cores,
            "is_discrete": cls._is_discrete,
            "kernels": kernels,
            "has_request": own.get("_has_request", False),
            "constants": staticmethod(cls._constants),
            "formulas": _Lazy(cls._formula),
            "operations": _Lazy(cls._operation),
        }
        if not getattr(cls, "_edge_ratio_formula", None):
            fields["edge_step"] = Law.edge_step
        return type(cls.__name__, (Stated,), fields)

    @classmethod
    def _make_formula(cls, method: str) -> Formula:
        if method == "inversion":
            return quantile_of_uniform(cls)
        if method == "inside":
            return inside_formula(cls)
        return law_formula(cls._kind(), method)

    @classmethod
    def _bound(cls, xp: Namespace, inputs: Inputs) -> Law:
        return cls._kind()(xp, inputs)

    @classmethod
    @_once
    def _constant_support(cls) -> tuple[float | None, float | None]:
        """The ends of the support, with None for one that depends on the parameters."""
        with formulas_in(HOST):
            ends = cls.support_formula(np, *[np.float64(math.nan)] * len(cls.domains))
        least, greatest = (x if type(x) in (int, float) else None for x in ends)
        return least, greatest

    @classmethod
    def _make_divergence(cls, other: Any) -> Formula:
        return divergence(cls._kind(), other._kind())

    @classmethod
    @_once
    def _formula(cls, method: str) -> Formula:
        return cls._make_formula(method)

    @classmethod
    @_once
    def _divergence_from(cls, other: Any) -> Formula:
        return cls._make_divergence(other)

    @classmethod
    def _has_own_formulas(cls) -> bool:
        return cls._make_formula.__func__ is not Hooks._make_formula.__func__

    @classmethod
    @_once
    def _density_operations(cls) -> Any:
        return density_operations(cls._kind())

    @classmethod
    @_once
    def _operation(cls, method: str) -> Function:
        plain = method.removesuffix("_vjp")
        if method == "sample":
            return sampler_by_inversion(cls)
        if method == "check":
            return check_operation(cls._kind())
        if plain in ("logpdf", "pdf") and not cls._has_own_formulas():
            return cls._density_operations()[method]
        operation = cls._formula(plain).operation
        return operation if plain == method else operation.derivative


def velocities_of(law: Callable[[], Any], **fixed: float) -> Velocities:
    """A sampler's ``velocities``: those of a law, at fixed values of the parameters it lacks."""

    def velocities(xp: Namespace, inputs: Inputs) -> Partials:
        named = {**inputs, **{name: constant(xp, x) for name, x in fixed.items()}}
        return law()._velocity_formula(xp, inputs["x"], *map(named.get, law().domains))

    return velocities
