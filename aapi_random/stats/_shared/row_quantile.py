"""The quantiles of a mixture of any number of continuous components, which lie along a row."""

import math
import re
from functools import cache

from ..._arrays import Array, Namespace
from ..._engine.operation import BUILDERS, Inputs, Operation
from ..._formulas import Formula, iterate, patched
from .._base.derived_methods import log_complement
from .._base.registry import LAWS, with_own_labels
from .._base.traced_law import TracedLaw
from .blends import Blend

# After the first steps, every other one is a bisection. About 64 of those close any bracket.
_FREE_STEPS, _MOST_STEPS = 14, 160


def _middle(xp: Namespace, low: Array, high: Array) -> Array:
    """The point that about as many floats lie below as above."""
    floats = xp.finfo(None)
    sizes = [xp.clip(abs(x), float(floats.smallest_normal), float(floats.max)) for x in (low, high)]
    geometric = xp.copysign(xp.sqrt(sizes[0]) * xp.sqrt(sizes[1]), low + high)
    is_short = high - low < xp.minimum(*sizes)
    return xp.where(is_short, low / 2 + high / 2, xp.where((low < 0) & (high > 0), 0.0, geometric))


def _quantile(law: TracedLaw, blend: Blend, method: str, q: Array) -> Array:
    """Newton's method on the smaller log-tail, between the components' own quantiles."""
    xp, each, eps = law.xp, law.evaluate(method, q), float(law.xp.finfo(None).eps)
    logs = (q, log_complement(xp, q)) if "log" in method else (xp.log(q), xp.log1p(-q))
    below, above = logs[:: -1 if method.endswith("sf") else 1]
    is_upper = above < below
    target, sign = xp.where(is_upper, above, below), xp.where(is_upper, -1.0, 1.0)

    def miss_and_slope(x: Array) -> tuple[Array, Array]:
        tails = xp.where(is_upper, law.evaluate("logsf", x), law.evaluate("logcdf", x))
        tail, density = (blend.log_mean([own], False) for own in (tails, law.evaluate("logpdf", x)))
        return sign * (tail - target), xp.exp(density - tail)

    def step(k: Array, x: Array, low: Array, high: Array) -> list[Array]:
        miss, slope = miss_and_slope(x)
        low, high = xp.where(miss < 0, x, low), xp.where(miss < 0, high, x)
        newton, middle = x - miss / slope, _middle(xp, low, high)
        is_inside = (low <= newton) & (newton <= high)
        is_close = (
            is_inside & (abs(miss) < -(eps**0.6) * target) & (abs(newton - x) <= eps**0.6 * abs(x))
        )
        is_exact = abs(miss) <= -2 * eps * target
        takes_newton = is_close | (is_inside & ((k < _FREE_STEPS) | (xp.floor(k / 2) == k / 2)))
        goes_on = ~(is_close | is_exact | xp.isnan(miss)) & (low < middle) & (middle < high)
        x = xp.where(is_exact, x, xp.where(takes_newton, newton, middle))
        return [goes_on, xp.where(xp.isnan(miss), math.nan, x), low, high]

    low, high = 0.0 - blend.greatest([-each]), blend.greatest([each])
    is_searched = (target > -math.inf) & (low < high)
    first = xp.stop_gradient(xp.where(is_searched, xp.where(is_upper, high, low), low))
    first = xp.where(xp.isfinite(first) | ~is_searched, first, _middle(xp, low, high))
    x = xp.stop_gradient(iterate(xp, _MOST_STEPS, step, is_searched, first, low, high)[0])
    # These two steps leave x where it is, and give it its first three derivatives.
    left = xp.stop_gradient(miss_and_slope(x)[0])
    for _ in range(2):
        miss, slope = miss_and_slope(x)
        x = xp.where((slope > 0) & xp.isfinite(miss), x - (miss - left) / slope, x)
    x = patched(xp, x, target == -math.inf, xp.where(is_upper, high, low))
    return patched(xp, x, ~(blend.is_valid() & (low <= high)), math.nan)


@cache
def row_quantile(method: str, weights: str, ranks: str, label: str) -> Formula:
    """Of q, the parameters of the law with this label, and the weights. A rank of "1" is a row."""
    kind = LAWS[label]
    names = [f"components.{name}" for name in kind.domains]
    rows = [*(name for name, rank in zip(names, ranks, strict=True) if rank == "1"), weights]

    def value(xp: Namespace, inputs: Inputs) -> Array:
        q, *parameters, own = inputs.values()
        blend = Blend.of(xp, weights, [own], is_row=True)
        return _quantile(TracedLaw.of(kind, xp, parameters), blend, method, q)

    name = f"{method} of a mixture by {weights} with ranks {ranks} of {label}"
    return Formula(name, dict.fromkeys(["q", *names, weights]), value, cores=rows, is_internal=True)


def _operation_labelled(label: str) -> Operation | None:
    found = re.fullmatch(
        r"(\w+) of a mixture by (\w+) with ranks (\d*) of (.*?)(_vjp)?", with_own_labels(label)
    )
    if not found:
        return None
    operation = row_quantile(*found.groups()[:4]).operation
    return operation.derivative if found[5] else operation


BUILDERS.append(_operation_labelled)
