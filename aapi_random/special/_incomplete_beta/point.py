"""A point of a beta distribution, in the variable that its caller knows exactly.

Rounding x would cost the digits of 1 - x, and with large shapes those of the tail itself.
"""

from enum import IntEnum
from typing import NamedTuple

from ..._arrays import Array, Namespace
from ..._formulas import binomial_residual
from .._logarithms import log1pexp
from .._saddle_point import is_regular
from .._series import log1pmx


class Form(IntEnum):
    """The variables. From RATIO on they measure ``f = (x / a) / ((1 - x) / b)``, Fisher's F."""

    PROBABILITY = 0
    LOGIT = 1
    RATIO = 2
    ROOT = 3
    A_TIMES_RATIO = 4
    LOG_RATIO = 5


class Point(NamedTuple):
    """y is 1 - x, bx is b x, ay is a y, and the residual is ay - bx."""

    xp: Namespace
    a: Array
    b: Array
    x: Array
    y: Array
    bx: Array
    ay: Array
    residual: Array
    logit: Array

    def mirrored(self, mask: Array = None) -> "Point":
        """The same point of the distribution of 1 - x, everywhere or where the mask is set."""
        xp, a, b, x, y, bx, ay, residual, logit = self
        other = b, a, y, x, ay, bx, -residual, -logit
        if mask is None:
            return Point(xp, *other)
        return Point(xp, *(xp.where(mask, *pair) for pair in zip(other, self[1:], strict=True)))

    def is_high(self) -> Array:
        """Beyond here the expansions converge faster for the upper tail."""
        return self.residual + 2 * (self.y - self.x) < 0

    def log_of_x(self, top: Array, bottom: Array) -> Array:
        """``log(x * top / bottom)``."""
        xp, product = self.xp, self.x * (top / bottom)
        log_x = xp.where(is_regular(xp, self.x), xp.log(self.x), self.logit)
        by_factors = log_x + (xp.log(top) - xp.log(bottom))
        fits = is_regular(xp, self.x) & is_regular(xp, product)
        return xp.where(fits, xp.log(product), by_factors)

    def log_power(self, is_centred: bool) -> Array:
        """``a log(x / peak)``, and if centred the residual too, which cancels its linear part."""
        xp, a, b, x = self[:4]
        ratio, excess = x * (1 + b / a), -self.residual / a
        if is_centred:
            plain = log1pmx(xp, excess, ratio)
        else:
            plain = xp.where(xp.abs(excess) < 0.3, xp.log1p(excess), xp.log(ratio))
        far = a * self.log_of_x(a + b, a) + (self.residual if is_centred else 0.0)
        return xp.where(is_regular(xp, x) & is_regular(xp, ratio), a * plain, far)

    def deviance(self) -> Array:
        """How far the logit's log-density is below its peak."""
        return -(self.log_power(True) + self.mirrored().log_power(True))


def _odds(xp: Namespace, a: Array, given: Array, form: Form) -> tuple[Array, Array, Array, Array]:
    """Where f is at most 1, the lesser of f and 1 / f, what that lacks of 1, and log f."""
    if form in (Form.LOGIT, Form.LOG_RATIO):
        exponent = xp.where(given <= 0, given, -given)
        return given <= 0, xp.exp(exponent), -xp.expm1(exponent), given
    top, bottom = xp.abs(given), a if form == Form.A_TIMES_RATIO else xp.ones_like(given)
    is_low, logarithm = top <= bottom, xp.log(top) - xp.log(bottom)
    least, most = xp.where(is_low, top, bottom), xp.where(is_low, bottom, top)
    lesser = least / most
    gap = xp.where(lesser < 0.5, 1 - lesser, (most - least) / most)
    if form == Form.ROOT:
        return is_low, lesser * lesser, gap * (1 + lesser), 2 * logarithm
    return is_low, lesser, gap, logarithm


def locate(xp: Namespace, a: Array, b: Array, given: Array, form: Form) -> Point:
    if form == Form.PROBABILITY:
        x, y, residual = given, 1 - given, binomial_residual(xp, a, b, given)
        return Point(xp, a, b, x, y, b * x, a * y, residual, xp.log(x) - xp.log(y))
    is_low, lesser, gap, logarithm = _odds(xp, a, given, form)
    u, v = xp.where(is_low, lesser, 1.0), xp.where(is_low, 1.0, lesser)
    if form == Form.LOGIT:
        x, y = u / (u + v), v / (u + v)
        from_even = (a - b) * x + a * gap * xp.where(is_low, y, -x)
        residual = xp.where(gap < 0.25, from_even, a * y - b * x)
        return Point(xp, a, b, x, y, b * x, a * y, residual, given)
    u, v = a * u, b * v
    x, y = u / (u + v), v / (u + v)
    bx, ay = xp.where(is_low, u * y, b * x), xp.where(is_low, a * y, v * x)
    residual = xp.where(is_low, ay, -bx) * gap
    at = Point(xp, a, b, x, y, bx, ay, residual, logarithm + (xp.log(a) - xp.log(b)))
    fits = is_regular(xp, xp.minimum(xp.minimum(u, v), lesser)) | xp.isinf(logarithm)
    pairs = zip(at[1:], _from_logit(at)[1:], strict=True)
    return Point(xp, *(xp.where(fits, *pair) for pair in pairs))


def _from_logit(at: Point) -> Point:
    """The point from its logit alone, for where a factor of x or y has underflowed."""
    xp = at.xp
    log_x, log_y = -log1pexp(xp, -at.logit), -log1pexp(xp, at.logit)
    bx, ay = xp.exp(log_x + xp.log(at.b)), xp.exp(log_y + xp.log(at.a))
    return at._replace(x=xp.exp(log_x), y=xp.exp(log_y), bx=bx, ay=ay, residual=ay - bx)
