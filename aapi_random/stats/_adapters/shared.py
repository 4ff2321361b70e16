"""What the adapters share, which is mostly the support as one of torch's or NumPyro's constraints.

Those libraries take a bound that is a number to be constant, so an end that an array can move stays
an array, even if it happens to be 0 or infinite.
"""

import math
from collections.abc import Callable
from typing import Any

from ..._arrays import Array, Namespace
from ..._formulas import lift
from ..._formulas.control import tracing_in
from ..._formulas.graph import number
from ..._formulas.lowering import leaf
from ..._formulas.tracer import Tracer
from ..._libraries import is_array
from .._base.registry import LAWS
from .._base.traced_law import TracedLaw

_CONSTRAINT_OF_LAW = {
    "dirichlet": "simplex",
    "lkj_cholesky": "corr_cholesky",
    "multivariate_normal": "real_vector",
    "multivariate_t": "real_vector",
    "wishart": "positive_definite",
}
_CONSTRAINT_OF_ENDS = {
    (False, -math.inf, math.inf): "real",
    (False, 0, math.inf): "nonnegative",
    (False, 0, 1): "unit_interval",
    (True, 0, math.inf): "nonnegative_integer",
    (True, 1, math.inf): "positive_integer",
}


def mapped(law: Any, convert: Callable[[Array], Array]) -> Any:
    """The law with each array among its parameters converted."""
    named, rest = law._flatten()
    return law._unflatten(rest, [convert(x) if is_array(x) else x for x in named.values()])


def _parts_of(law: Any) -> list[Any]:
    return [*law._parts().values()] if hasattr(law, "_parts") else []


def inner_names(law: Any) -> set[str]:
    """The names of the plain laws that a law is made of, or else its own."""
    return set().union(*map(inner_names, _parts_of(law))) or {law._name}


def is_reparameterised(law: Any) -> bool:
    """Whether gradients through draws are unbiased. They miss a jump to an atom or a component."""
    jumps = law._is_discrete or law._name in ("censored", "zero_inflated")
    jumps = jumps or (law._name == "mixture" and law.event_shape)
    return not jumps and all(map(is_reparameterised, _parts_of(law)))


def constant_ends(law: Any) -> list[Any]:
    """Two numbers that enclose each entry of a draw, with None for any that arrays move."""
    leaves = law._leaves()
    if law._name == "independent":
        return constant_ends(law.base)
    if law.event_shape:
        return [None, None]
    if law._name == "categorical":
        return [0, next(iter(leaves.values())).shape[-1] - 1]
    if law._name in ("bernoulli", "binomial"):  # A p of 0 or 1 would narrow their support.
        return [0, None if is_array(n := leaves.get("n", 1)) else n]
    if not any(map(is_array, leaves.values())):
        return [float(end) for end in law.support()]
    label, sources = law._unrolled()
    given = [leaves[name] if name else place[0] for name, place in sources]
    inputs = [leaf(str(i), ()) if is_array(x) else x for i, x in enumerate(given)]
    with tracing_in(xp := Tracer("float64")):
        return [number(lift(end)) for end in TracedLaw.of(LAWS[label], xp, inputs).support()]


def support_of(law: Any, constraints: Any, moving: type, own: Callable[[Array], Array]) -> Any:
    """One of a library's ``constraints``, or ``moving(low, high)``. ``own`` makes its arrays."""
    if law._name == "multinomial":
        return constraints.multinomial(own(law.parameters["n"]))
    inner, *others = inner_names(law)
    if law._name == "bernoulli":
        found = constraints.boolean
    elif not others and (name := _CONSTRAINT_OF_LAW.get(inner)):
        found = getattr(constraints, name)
    else:
        found = _interval_of(law, constraints, moving, own)
    rank = len(law.event_shape) - found.event_dim
    return constraints.independent(found, rank) if rank else found


def _interval_of(law: Any, constraints: Any, moving: type, own: Callable[[Array], Array]) -> Any:
    low, high = constant_ends(law)
    if name := _CONSTRAINT_OF_ENDS.get((law._is_discrete, low, high)):
        return getattr(constraints, name)
    if low is None or high is None:
        ends = [own(x) for x in law.support()]
        return (constraints.integer_interval if law._is_discrete else moving)(*ends)
    if law._is_discrete:
        return constraints.integer_interval(*(x if math.isinf(x) else int(x) for x in (low, high)))
    if math.isinf(high):
        return constraints.greater_than_eq(low)
    return constraints.less_than(high) if math.isinf(low) else constraints.interval(low, high)


def counts_of(law: Any) -> range:
    """The points to enumerate. There are none unless they are finitely many, and known."""
    ends: list[Any] = constant_ends(law) if law._is_discrete and not law.event_shape else [None]
    is_known = all(end is not None and math.isfinite(end) for end in ends)
    return range(int(ends[0]), int(ends[1]) + 1) if is_known else range(0)


class Bijection:
    """From the reals onto intervals whose ends may be infinite, as both libraries map each kind."""

    xp: Namespace
    codomain: Any

    def _ends(self) -> tuple[Array, Array, Array, Array]:
        """Where each end is finite, and its value there. Infinities would spoil the gradients."""
        xp, low, high = self.xp, self.codomain.lower_bound, self.codomain.upper_bound
        has_low, has_high = xp.isfinite(low), xp.isfinite(high)
        low = xp.where(has_low, low, xp.where(has_high, high - 1, 0.0))
        return has_low, has_high, low, xp.where(has_high, high, low + 1)

    def _call(self, x: Array) -> Array:
        xp, (has_low, has_high, low, high) = self.xp, self._ends()
        distance = xp.exp(xp.where(has_low != has_high, x, 0.0))
        between = xp.minimum(low + (high - low) * xp.exp(-self._softplus(-x)), high)
        from_low = xp.where(has_high, between, low + distance)
        return xp.where(has_low, from_low, xp.where(has_high, high - distance, x))

    def _inverse(self, y: Array) -> Array:
        xp, (has_low, has_high, low, high) = self.xp, self._ends()
        above, below = xp.where(has_low, y - low, 1.0), xp.where(has_high, high - y, 1.0)
        logit = xp.log(above) - xp.log(below)
        return xp.where(has_low, logit, xp.where(has_high, -logit, y))

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: Any = None) -> Array:
        xp, (has_low, has_high, low, high) = self.xp, self._ends()
        between = xp.log(high - low) - self._softplus(x) - self._softplus(-x)
        return xp.where(has_low & has_high, between, xp.where(has_low | has_high, x, 0.0))

    def _softplus(self, x: Array) -> Array:
        return self.xp.logaddexp(x, self.xp.zeros_like(x))
