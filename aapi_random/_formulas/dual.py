"""Dual numbers: forward differentiation of a formula, in any library and to any order.

A tangent follows only the branch that ``where`` takes, so the other one may hold anything. That is
not so in the reverse mode of torch or JAX, which would turn it into NaN.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._arrays import Array, Namespace


class Dual:
    """An array of floats and its tangent, which broadcasts to it or is None for a constant.

    Both are arrays of ``xp``, and so are dual numbers themselves for a higher derivative.
    """

    __slots__ = ("tangent", "value", "xp")
    __array_ufunc__ = None  # NumPy's operators then defer to these.

    def __init__(self, xp: Namespace, value: Array, tangent: Array = None) -> None:
        self.xp, self.value, self.tangent = xp, value, tangent

    shape = property(lambda self: self.value.shape)
    ndim = property(lambda self: self.value.ndim)
    dtype = property(lambda self: self.value.dtype)

    def dense_tangent(self) -> Array:
        if self.tangent is None:
            return self.xp.zeros_like(self.value)
        return self.xp.broadcast_to(self.tangent, self.shape)

    def mapped(self, linear: Callable[[Array], Array]) -> "Dual":
        tangent = None if self.tangent is None else linear(self.dense_tangent())
        return Dual(self.xp, linear(self.value), tangent)

    def __getitem__(self, index: Any) -> "Dual":
        return self.mapped(lambda x: x[index])

    def __neg__(self) -> "Dual":
        return self.mapped(operator.neg)

    def __abs__(self) -> Array:
        return Duals(self.xp).abs(self)

    def __add__(self, other: Any) -> "Dual":
        return Dual(self.xp, self.value + value_of(other), _sum(self.tangent, tangent_of(other)))

    def __sub__(self, other: Any) -> "Dual":
        return self + -other  # type: ignore[no-any-return]

    def __rsub__(self, other: Any) -> "Dual":
        return -self + other  # type: ignore[no-any-return]

    def __mul__(self, other: Any) -> "Dual":
        factor = value_of(other)
        tangent = _sum(_product(self.tangent, factor), _product(tangent_of(other), self.value))
        return Dual(self.xp, self.value * factor, tangent)

    def __truediv__(self, other: Any) -> "Dual":
        return _quotient(self.xp, self, other)

    def __rtruediv__(self, other: Any) -> "Dual":
        return _quotient(self.xp, other, self)

    def __pow__(self, other: Any) -> "Dual":
        return _power(self.xp, self, other)

    def __rpow__(self, other: Any) -> "Dual":
        return _power(self.xp, Dual(self.xp, self.xp.full_like(self.value, other)), self)

    __radd__, __rmul__ = __add__, __mul__

    def __lt__(self, other: Any) -> Array:
        return self.value < value_of(other)

    def __le__(self, other: Any) -> Array:
        return self.value <= value_of(other)

    def __gt__(self, other: Any) -> Array:
        return self.value > value_of(other)

    def __ge__(self, other: Any) -> Array:
        return self.value >= value_of(other)

    def __eq__(self, other: Any) -> Array:
        return self.value == value_of(other)

    def __ne__(self, other: Any) -> Array:
        return self.value != value_of(other)

    __hash__ = None  # type: ignore[assignment]


def value_of(x: Any) -> Array:
    return x.value if isinstance(x, Dual) else x


def tangent_of(x: Any) -> Array:
    return x.tangent if isinstance(x, Dual) else None


def _sum(first: Array, second: Array) -> Array:
    return second if first is None else first if second is None else first + second


def _product(tangent: Array, factor: Array) -> Array:
    return None if tangent is None else tangent * factor


def _quotient(xp: Namespace, top: Any, bottom: Any) -> Dual:
    value, moved = value_of(top) / value_of(bottom), tangent_of(bottom)
    tangent = _sum(tangent_of(top), None if moved is None else -(moved * value))
    return Dual(xp, value, None if tangent is None else tangent / value_of(bottom))


def chained(xp: Namespace, value: Array, *terms: tuple[Any, Callable[[], Array]]) -> Dual:
    """A function's value, given each argument with its slope. A tangent of 0 absorbs any slope."""
    total = None
    for argument, slope in terms:
        if (tangent := tangent_of(argument)) is not None:
            term = slope() * tangent
            total = _sum(total, xp.where((tangent == 0) & xp.isnan(term), 0.0, term))
    if total is not None and total.shape != value.shape:
        value, total = xp.broadcast_arrays(value, total)  # A branch may have left out some axes.
    return Dual(xp, value, total)


def _power(xp: Namespace, base: Any, exponent: Any) -> Dual:
    b, e = value_of(base), value_of(exponent)
    value = b**e
    return chained(
        xp,
        value,
        (base, lambda: e * b ** (e - 1)),
        (exponent, lambda: xp.where(value == 0, 0.0, value * xp.log(b))),
    )


# Of the argument x and the value y.
_SLOPES: dict[str, Callable[[Namespace, Array, Array], Array]] = {
    "abs": lambda xp, x, y: xp.where(x < 0, -1.0, xp.ones_like(x)),
    "acos": lambda xp, x, y: -1 / xp.sqrt((1 - x) * (1 + x)),
    "asin": lambda xp, x, y: 1 / xp.sqrt((1 - x) * (1 + x)),
    "asinh": lambda xp, x, y: 1 / xp.cosh(y),
    "atan": lambda xp, x, y: 1 / (1 + x * x),
    "atanh": lambda xp, x, y: 1 / ((1 - x) * (1 + x)),
    "cos": lambda xp, x, y: -xp.sin(x),
    "cosh": lambda xp, x, y: xp.sinh(x),
    "exp": lambda xp, x, y: y,
    "expm1": lambda xp, x, y: xp.exp(x),
    "log": lambda xp, x, y: 1 / x,
    "log1p": lambda xp, x, y: 1 / (1 + x),
    "log2": lambda xp, x, y: 1 / math.log(2) / x,
    "sin": lambda xp, x, y: xp.cos(x),
    "sinh": lambda xp, x, y: xp.cosh(x),
    "sqrt": lambda xp, x, y: 0.5 / y,
    "square": lambda xp, x, y: 2 * x,
    "tan": lambda xp, x, y: 1 + y * y,
    "tanh": lambda xp, x, y: 1 / xp.cosh(x) ** 2,
}
_LINEAR = {"broadcast_to", "cumulative_sum", "expand_dims", "flip", "reshape", "sum", "take"}
_STEPS = {"ceil", "floor", "full_like", "ones_like", "round", "sign", "trunc", "zeros_like"}
_TESTS = {"isfinite", "isinf", "isnan", "signbit"}


class Duals:
    """The namespace of the dual numbers over ``xp``."""

    def __init__(self, xp: Namespace) -> None:
        self.xp = xp

    def __getattr__(self, name: str) -> Any:
        if name in _SLOPES or name in _LINEAR or name in _STEPS or name in _TESTS:
            return partial(self._apply, name)
        return getattr(self.xp, name)

    def _apply(self, name: str, x: Any, *arguments: Any, **keywords: Any) -> Array:
        xp, function = self.xp, getattr(self.xp, name)
        if name in _LINEAR and isinstance(x, Dual):
            return x.mapped(lambda own: function(own, *arguments, **keywords))
        y = function(value_of(x), *arguments, **keywords)
        if name in _SLOPES:
            return chained(xp, y, (x, lambda: _SLOPES[name](xp, x.value, y)))
        return self._lifted(y)

    def asarray(self, x: Array) -> Array:
        return x if isinstance(x, Dual) else self._lifted(self.xp.asarray(x))

    def _lifted(self, x: Array) -> Array:
        return Dual(self.xp, x) if self.xp.isdtype(x.dtype, "real floating") else x

    def astype(self, x: Array, dtype: Any, copy: bool = True) -> Array:
        if isinstance(x, Dual) and self.xp.isdtype(dtype, "real floating"):
            return x.mapped(lambda own: self.xp.astype(own, dtype, copy=copy))
        return self._lifted(self.xp.astype(value_of(x), dtype, copy=copy))

    def where(self, condition: Array, first: Any, second: Any) -> Array:
        value = self.xp.where(condition, value_of(first), value_of(second))
        tangents = [tangent_of(x) for x in (first, second)]
        if all(x is None for x in tangents):
            return self._lifted(value)
        tangent = self.xp.where(condition, *(0.0 if x is None else x for x in tangents))
        return Dual(self.xp, value, tangent)

    def maximum(self, first: Any, second: Any) -> Array:
        return self.where((first >= second) | (first != first), first, second)

    def minimum(self, first: Any, second: Any) -> Array:
        return self.where((first <= second) | (first != first), first, second)

    def clip(self, x: Any, low: Any, high: Any) -> Array:
        return self.minimum(self.maximum(x, low), high)

    def pow(self, base: Any, exponent: Any) -> Array:
        return base**exponent

    def copysign(self, x: Any, sign: Any) -> Array:
        return self.where(self.signbit(sign), -abs(x), abs(x))

    def hypot(self, first: Any, second: Any) -> Dual:
        a, b = value_of(first), value_of(second)
        r = self.xp.hypot(a, b)
        return chained(self.xp, r, (first, lambda: a / r), (second, lambda: b / r))

    def atan2(self, first: Any, second: Any) -> Dual:
        y, x = value_of(first), value_of(second)
        r, angle = self.xp.hypot(y, x), self.xp.atan2(y, x)
        return chained(self.xp, angle, (first, lambda: x / r / r), (second, lambda: -y / r / r))

    def logaddexp(self, first: Any, second: Any) -> Dual:
        xp, a, b = self.xp, value_of(first), value_of(second)
        terms = (first, lambda: 1 / (1 + xp.exp(b - a))), (second, lambda: 1 / (1 + xp.exp(a - b)))
        return chained(xp, xp.logaddexp(a, b), *terms)

    def broadcast_arrays(self, *arrays: Any) -> list[Array]:
        values = self.xp.broadcast_arrays(*map(value_of, arrays))
        pairs = zip(arrays, values, strict=True)
        return [Dual(self.xp, y, x.tangent) if isinstance(x, Dual) else y for x, y in pairs]

    def stack(self, arrays: Sequence[Dual], axis: int = 0) -> Dual:
        return self._joined(partial(self.xp.stack, axis=axis), arrays)

    def concat(self, arrays: Sequence[Dual], axis: int = 0) -> Dual:
        return self._joined(partial(self.xp.concat, axis=axis), arrays)

    def _joined(self, join: Callable[[list[Array]], Array], arrays: Sequence[Dual]) -> Dual:
        tangents = [x.dense_tangent() for x in arrays]
        return Dual(self.xp, join([x.value for x in arrays]), join(tangents))


def differentiate(xp: Namespace, formula: Callable[..., Array], inputs: Any, name: str) -> Array:
    """The slope of ``formula(xp, inputs)`` in one of its inputs, element by element."""
    duals = {own: Dual(xp, x) for own, x in inputs.items()}
    duals[name].tangent = xp.ones_like(inputs[name])
    tangent = tangent_of(formula(Duals(xp), duals))
    return xp.zeros_like(inputs[name]) if tangent is None else tangent
