"""The methods that all distributions share, and the checks of their arguments."""

import sys
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import _repeats, _rules
from .._arrays import Array, dtypes, shapes
from .._arrays.control import is_lazy
from .._arrays.inputs import as_input, is_number, shape_of
from .._arrays.placement import HOST, locate
from .._arrays.promotion import float_result
from .._libraries import Function, evaluate, gradients
from . import _run
from ._density import Density

Names = str | Iterable[str] | None

# How far the sum of a point on the simplex may be from 1, by the dtype that it was rounded to.
_SIMPLEX_TOLERANCE = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-5, "float64": 1e-9}


def _read(name: str, value: Any) -> Array:
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(value, masked.MaskedArray) and masked.is_masked(value):
        raise TypeError(f"{name} has masked elements: fill them or leave them out first")
    return as_input(name, value)


def _function(job: _run.Job) -> Function:
    value, vjp = partial(_run.value, job), partial(_run.vjp, job)
    axes = (-1,) if job.density.whole_rows else ()
    return Function(f"{job.density.name}_{job.method}", value, vjp, job.dtype, axes)


def _typed(given: Any, value: Array) -> Any:
    """The input with its dtype, which ``as_input`` takes from NumPy's scalars."""
    return given if is_number(value) else value


class Distribution:
    """A distribution with fixed parameters, which broadcast against each other and against x."""

    def __init__(self, density: type[Density], validate: bool, *given: Any) -> None:
        self._density = density
        self._given = dict(zip(density.intervals, given, strict=True))
        self._parameters = {name: _read(name, value) for name, value in self._given.items()}
        locate(None, self._given)
        self._broadcast(self._parameters)
        self._unchecked = {"float32", "float64"} if validate else set()
        self._check("float64")

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._parameters.items())
        return f"{type(self).__name__}({listed})"

    def logpdf(self, x: Array) -> Array:
        """The logarithm of the density at x: -inf outside the support, and NaN for NaN."""
        return self._value("logpdf", x)

    def pdf(self, x: Array) -> Array:
        """The density at x: 0 outside the support, and NaN for NaN."""
        return self._value("pdf", x)

    def logpdf_vjp(
        self, x: Array, cotangent: Array = 1.0, *, wrt: Names = None
    ) -> dict[str, Array]:
        """The gradients of ``sum(cotangent * logpdf(x))``.

        Args:
            x: The points. Those outside the support add nothing to any gradient.
            cotangent: Broadcasts to the shape of ``logpdf(x)``.
            wrt: The names wanted. The default is "x" and each real parameter.

        Returns:
            The gradients by name, each summed to its own input's shape.
        """
        return self._gradients("logpdf", x, cotangent, wrt)

    def pdf_vjp(self, x: Array, cotangent: Array = 1.0, *, wrt: Names = None) -> dict[str, Array]:
        """The gradients of ``sum(cotangent * pdf(x))``, with the arguments of ``logpdf_vjp``."""
        return self._gradients("pdf", x, cotangent, wrt)

    def _value(self, method: str, x: Any) -> Array:
        if found := self._repeated(method, None, x=x):
            return found["value"]
        job, inputs, _ = self._bind(method, x)
        return _unwrapped(evaluate(_function(job), inputs))

    def _gradients(self, method: str, x: Any, cotangent: Any, wrt: Names) -> dict[str, Array]:
        names = self._wanted(wrt)
        if names and (found := self._repeated(method, names, x=x, cotangent=cotangent)):
            return found
        job, inputs, weights = self._bind(method, x, cotangent)
        results = gradients(_function(job), inputs, weights, names) if names else {}
        return {name: _unwrapped(results[name]) for name in names}

    def _repeated(
        self, method: str, wrt: tuple[str, ...] | None, **points: Any
    ) -> dict[str, Array] | None:
        """The results of a call in NumPy, if a kept launch gives them."""
        inputs = {**points, **self._parameters}
        # A NumPy scalar has become a number, but its dtype counts.
        given = [getattr(x, "dtype", None) for x in self._given.values()]
        launch = _repeats.find(
            (self._density, method, wrt, *given),
            inputs.values(),
            lambda: _run.prepare(self._bind(method, **points)[0], inputs, wrt),
        )
        if launch is None:
            return None
        self._check(dtypes.precision_of(launch.dtype))
        return launch.results(inputs)

    def _bind(self, method: str, x: Any, cotangent: Any = 1.0) -> tuple[_run.Job, Any, Array]:
        """Check a call's arguments, and give its job, its inputs and its cotangent."""
        density, given = self._density, {"x": x, **self._given}
        inputs = {"x": _read("x", x), **self._parameters}
        placement = locate(None, {**given, "cotangent": cotangent}) or HOST
        cotangent = _read("cotangent", cotangent)
        shape = self._broadcast(inputs)
        shapes.require_broadcast_to(
            {"cotangent": shape_of(cotangent)},
            shape[:-1] if density.whole_rows else shape,
            "the density's shape",
        )
        dtype = float_result(placement, map(_typed, given.values(), inputs.values()))
        tolerance = None
        if density.whole_rows:
            rounded_to = dtypes.name_of(inputs["x"].dtype)
            tolerance = max(_SIMPLEX_TOLERANCE.get(rounded_to, 0.0), _SIMPLEX_TOLERANCE[dtype])
        job = _run.Job(density, method, dtype, tolerance)
        self._check(job.precision)
        return job, inputs, cotangent

    def _broadcast(self, inputs: Mapping[str, Array]) -> shapes.Shape:
        own = {name: shape_of(value) for name, value in inputs.items()}
        if self._density.whole_rows:
            for name, shape in own.items():
                if not shape or shape[-1] == 0:
                    raise ValueError(f"{name} must have a last axis of shares, got shape {shape}")
            if len({shape[-1] for shape in own.values()}) > 1:
                listed = " and ".join(f"{name} of shape {shape}" for name, shape in own.items())
                raise ValueError(f"shape mismatch: {listed} differ in their last axis")
        return shapes.broadcast(own)

    def _check(self, precision: str) -> None:
        """Raise if a parameter is bad once rounded to this precision."""
        if precision not in self._unchecked:
            return
        density, values = self._density, self._parameters
        # Rounding that changes no value can only break a relation.
        if precision == "float64" or density.relations or any(map(_is_wide, values.values())):
            _rules.check(values, density.intervals, density.relations, precision)
        for name in density.whole:
            if precision == "float64" and not is_lazy(values[name]):
                _rules.require_whole(name, values[name])
        self._unchecked = self._unchecked - {precision}

    def _wanted(self, wrt: Names) -> tuple[str, ...]:
        known = ["x", *(name for name in self._parameters if name not in self._density.whole)]
        if wrt is None:
            return tuple(known)
        if not isinstance(wrt, Iterable):
            raise TypeError(f"wrt must be a name or several names, got {wrt!r}")
        asked = [wrt] if isinstance(wrt, str) else list(wrt)
        for name in asked:
            if name not in known:
                raise ValueError(
                    f"wrt has the unknown name {name!r}. This {type(self).__name__} has "
                    f"gradients in: {', '.join(known)}"
                )
        return tuple(name for name in known if name in asked)


class CountDistribution(Distribution):
    """A distribution on 0, 1, 2, ..., whose density is a probability and has no slope in x."""

    def logpmf(self, x: Array) -> Array:
        """The logarithm of the probability of x. The same as ``logpdf``."""
        return self.logpdf(x)

    def pmf(self, x: Array) -> Array:
        """The probability of x. The same as ``pdf``."""
        return self.pdf(x)


def by_scale_or_rate(
    scale: Any, rate: Any, by_scale: type[Density], by_rate: type[Density]
) -> tuple[type[Density], Any]:
    """The density that takes the one of the two that was given, and its value."""
    if rate is None:
        return by_scale, 1.0 if scale is None else scale
    if scale is not None:
        raise TypeError("got both scale and rate, which is 1 / scale: give one of them")
    return by_rate, rate


def _is_wide(value: Array) -> bool:
    return is_number(value) or dtypes.name_of(value.dtype) == "float64"


def _unwrapped(result: Array) -> Array:
    """NumPy's scalar in place of its 0-d array, as SciPy gives."""
    return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result
