"""A law whose formulas are the static methods of its public class."""

from functools import partial
from typing import Any

from ..._arrays import Array
from ..._formulas.dual import differentiate
from .law import Law


class Stated(Law):
    stated: Any

    def _call(self, hook: str, *points: Array, **flags: Any) -> Any:
        return getattr(self.stated, f"{hook}_formula")(self.xp, *points, *self.parameters, **flags)

    def _has(self, hook: str) -> bool:
        return getattr(self.stated, f"{hook}_formula", None) is not None

    def _or(self, hook: str, default: Any, *points: Array, **flags: Any) -> Any:
        return self._call(hook, *points, **flags) if self._has(hook) else default()

    @property
    def _given(self) -> dict[str, Array]:
        return {name: x for name, x in self.inputs.items() if name == "tolerance"}

    def valid(self) -> Array:
        return self._call("_valid")

    def support(self) -> Any:
        return self._call("support")

    def supported(self) -> Array:
        return self._or("_in_support", super().supported, self.x, **self._given)

    def log_density(self) -> Array:
        return self._call("logpdf", self.x, **self._given)

    def scores(self) -> Any:
        def derived(name: str) -> Array:
            return differentiate(
                self.xp, lambda xp, at: type(self)(xp, at).log_density(), self.inputs, name
            )

        names = [name for name in self.intervals if name not in self.whole]
        names = names if self.is_discrete else ["x", *names]
        stated = self._or("_score", dict, self.x, **self._given)
        return {name: partial(derived, name) for name in names} | dict(stated)

    def curvatures(self) -> Any:
        stated = self._or("_hessian", dict, self.x)
        derived = {} if self.cores else super().curvatures()
        return {k: f for k, f in derived.items() if k[::-1] not in stated} | dict(stated)

    def couplings(self) -> Any:
        return self._or("_coupling", dict, self.x)

    def steep_scores(self) -> Any:
        return self._or("_score_fraction", dict, self.x)

    def boundary_derivative(self) -> Array:
        return self._or("_edge_gradient", dict, self.x).get("x", lambda: 0.0)()

    def edge_slopes(self) -> Any:
        return {n: f for n, f in self._or("_edge_gradient", dict, self.x).items() if n != "x"}

    def edge_step(self, steps: int) -> Any:
        return self._call("_edge_ratio", steps=steps)

    def edge_curvatures(self) -> Any:
        return self._or("_edge_hessian", dict, self.x)

    def tail(self, upper: bool, log: bool) -> Array:
        method = "log" * log + ("sf" if upper else "cdf")
        if self._has(method):
            return self._call(method, self.x)
        return self._call("_tail", self.x, upper=upper, log=log)

    def hazard(self, upper: bool) -> Array:
        return self._or("_hazard", partial(super().hazard, upper), self.x, upper=upper)

    def velocities(self) -> Any:
        return self._or("_velocity", dict, self.x)

    def log_tail_slopes(self, upper: bool) -> Any:
        return self._or("_log_tail_gradient", dict, self.x, upper=upper)

    def quantile(self, q: Array, upper: bool) -> Array:
        if self._has(method := "isf" if upper else "ppf"):
            return self._call(method, q)
        return self._or("_quantile", partial(super().quantile, q, upper), q, upper=upper)

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        return self._or("_quantile_guess", lambda: self.support()[0], q, upper=upper)

    def mean(self) -> Array:
        return self._or("mean", super().mean)

    def variance(self) -> Array:
        return self._or("var", lambda: self._call("std") ** 2)

    def standard_deviation(self) -> Array:
        return self._or("std", super().standard_deviation)

    def entropy(self) -> Array:
        return self._or("entropy", super().entropy)

    def kl(self, other: Any) -> Array:
        both = *self.parameters, *other.parameters
        if self._has("_mixed_kl"):
            return self.stated._mixed_kl_formula(self.xp, other.stated, *both)
        return self.stated.kl_formula(self.xp, *both)
