"""The namespace ``xp`` that a formula is traced in: the Array API's element-wise functions.

Most are written in a few primitive operations, so that each backend has only those to provide.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .graph import ONE, ZERO, Node, apply, as_mask, as_real, lift, node, refuse


def _primitive(op: str) -> Any:
    return staticmethod(lambda *operands: apply(op, *operands))


def _operator(function: Callable[..., Node]) -> Any:
    return staticmethod(lambda x, *others: function(lift(x), *others))


@dataclass(frozen=True)
class Tracer:
    """A formula is traced once for each of these.

    Attributes:
        dtype: The name of the dtype that the formula computes in.
        has_spare_digits: Whether that is float64, while the inputs and the result are float32.
    """

    dtype: str
    has_spare_digits: bool = False

    e, inf, nan, pi = math.e, math.inf, math.nan, math.pi
    float32, float64 = "float32", "float64"

    add, subtract = _primitive("add"), _primitive("subtract")
    multiply, divide, pow = _primitive("multiply"), _primitive("divide"), _primitive("pow")
    negative, abs, copysign = _primitive("negative"), _primitive("abs"), _primitive("copysign")
    sqrt, floor, round = _primitive("sqrt"), _primitive("floor"), _primitive("round")
    log, log1p = _primitive("log"), _primitive("log1p")
    exp, expm1 = _primitive("exp"), _primitive("expm1")
    sin, cos, tan = _primitive("sin"), _primitive("cos"), _primitive("tan")
    atan2, where = _primitive("atan2"), _primitive("where")
    minimum, maximum = _primitive("minimum"), _primitive("maximum")
    less, less_equal, equal = _primitive("less"), _primitive("less_equal"), _primitive("equal")
    logical_and, logical_or = _primitive("logical_and"), _primitive("logical_or")
    logical_not = _primitive("logical_not")
    greater, greater_equal = _operator(operator.gt), _operator(operator.ge)
    not_equal = _operator(operator.ne)
    logical_xor = _operator(lambda x, y: as_mask(x) != as_mask(y))
    floor_divide, remainder = _operator(operator.floordiv), _operator(operator.mod)
    asarray = positive = _operator(operator.pos)

    # These are no part of the standard. ``fma(a, b, c)`` is ``a * b + c``, rounded once.
    fma, stop_gradient = _primitive("fma"), _primitive("stop_gradient")
    row_sum, row_max = _primitive("row_sum"), _primitive("row_max")
    row_sum_error = _primitive("row_sum_error")
    row_index, row_length = node("row_index"), node("row_length")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(
            f"a formula has no xp.{name}",
            "It may use the element-wise functions of the Array API, and aapi_random.special",
        )

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Node:
        """Horner's rule, with the constant term first."""
        return polynomial(as_real(x), tuple(map(float, coefficients)))

    def widened(self, value: Node, is_hard: Node) -> Node:
        """The value. A formula that holds in float32 computes its hard points in float64."""
        return apply("widened", value, is_hard) if self.dtype == "float32" else value

    def row_any(self, condition: Node) -> Node:
        return apply("row_max", condition) > 0

    def row_all(self, condition: Node) -> Node:
        return ~self.row_any(~condition)

    def finfo(self, dtype: Any) -> Any:
        return np.finfo(dtype if dtype == "float32" else self.dtype)

    def astype(self, x: Any, dtype: Any, copy: bool = True) -> Node:
        return apply("to_float32", x) if dtype == "float32" else as_real(x)

    def full_like(self, x: Any, value: Any) -> Node:
        return as_real(value)

    def zeros_like(self, x: Any) -> Node:
        return lift(False) if lift(x).is_mask else ZERO

    def ones_like(self, x: Any) -> Node:
        return lift(True) if lift(x).is_mask else ONE

    def broadcast_arrays(self, *values: Any) -> list[Node]:
        return list(map(lift, values))

    def isnan(self, x: Any) -> Node:
        return ~apply("equal", x, x)

    def isinf(self, x: Any) -> Node:
        return abs(lift(x)) == math.inf

    def isfinite(self, x: Any) -> Node:
        return abs(lift(x)) < math.inf

    def signbit(self, x: Any) -> Node:
        return apply("copysign", 1.0, x) < 0

    def sign(self, x: Any) -> Node:
        return apply("stop_gradient", apply("patched", abs(lift(x)) > 0, self.copysign(1.0, x), x))

    def ceil(self, x: Any) -> Node:
        return -apply("floor", -lift(x))

    def trunc(self, x: Any) -> Node:
        return apply("copysign", apply("floor", abs(lift(x))), x)

    def clip(self, x: Any, min: Any = None, max: Any = None) -> Node:
        raised = lift(x) if min is None else apply("maximum", x, min)
        return raised if max is None else apply("minimum", raised, max)

    def square(self, x: Any) -> Node:
        return apply("multiply", x, x)

    def reciprocal(self, x: Any) -> Node:
        return 1 / lift(x)

    def log2(self, x: Any) -> Node:
        return apply("log", x) / math.log(2)

    def log10(self, x: Any) -> Node:
        return apply("log", x) / math.log(10)

    def logaddexp(self, x: Any, y: Any) -> Node:
        is_first = lift(x) >= y
        top, other = self.where(is_first, x, y), self.where(is_first, y, x)
        total = top + self.log1p(self.exp(other - top))
        return apply("patched", self.isinf(top) & ~self.isnan(other), top, total)

    def hypot(self, x: Any, y: Any) -> Node:
        """Where the squares would leave the floats, a power of two scales them exactly."""
        top = self.maximum(self.abs(x), self.abs(y))
        limit, scale = (2.0 ** int(part * self.finfo(None).maxexp) for part in (0.4, 0.7))
        unit = self.where(top > limit, 1 / scale, self.where(top < 1 / limit, scale, 1.0))
        root = self.sqrt((x * unit) ** 2 + (y * unit) ** 2) / unit
        return apply("patched", self.isinf(x) | self.isinf(y), math.inf, root)

    def atan(self, x: Any) -> Node:
        return apply("atan2", x, 1.0)

    def asin(self, x: Any) -> Node:
        return apply("atan2", x, self.sqrt((1 - x) * (1 + x)))

    def acos(self, x: Any) -> Node:
        return apply("atan2", self.sqrt((1 - x) * (1 + x)), x)

    def _odd(self, x: Any, of_size: Callable[[Node], Node]) -> Node:
        """An odd function, in a form whose derivatives are right at 0."""
        sign = apply("copysign", 1.0, x)
        return sign * of_size(sign * x)

    def _half_exp(self, size: Node) -> Node:
        root = apply("exp", size / 2)
        return root / 2 * root

    def sinh(self, x: Any) -> Node:
        def of_size(size: Node) -> Node:
            excess = self.expm1(size)
            near = (excess + excess / (excess + 1)) / 2
            return apply("patched", size > 40, self._half_exp(size), near)

        return self._odd(x, of_size)

    def cosh(self, x: Any) -> Node:
        near = 1 + 2 * self.sinh(x / 2) ** 2
        return apply("patched", self.abs(x) > 40, self._half_exp(self.abs(x)), near)

    def tanh(self, x: Any) -> Node:
        return self._odd(x, lambda size: -self.expm1(-2 * size) / (1 + self.exp(-2 * size)))

    def asinh(self, x: Any) -> Node:
        def of_size(size: Node) -> Node:
            near = self.log1p(size + size * size / (1 + self.sqrt(1 + size * size)))
            return apply("patched", size > 2.0**28, self.log(size) + math.log(2), near)

        return self._odd(x, of_size)

    def acosh(self, x: Any) -> Node:
        near = self.log1p((x - 1) + self.sqrt(x - 1) * self.sqrt(x + 1))
        return apply("patched", x > 2.0**28, self.log(x) + math.log(2), near)

    def atanh(self, x: Any) -> Node:
        return self._odd(x, lambda size: self.log1p(2 * size / (1 - size)) / 2)


def polynomial(x: Node, coefficients: tuple[float, ...]) -> Node:
    if len(coefficients) < 2:
        return lift(sum(coefficients))
    return apply("polynomial", x, value=coefficients)
