"""A law as one of ``numpyro.distributions``."""

from typing import Any

import jax.numpy as jnp
from numpyro import distributions
from numpyro.distributions import constraints, transforms

from ..._arrays import Array
from ..._libraries import watched
from .shared import Bijection, counts_of, is_reparameterised, support_of

watched()  # JAX learns here that laws are trees of their parameters.


class _MovingInterval(constraints.interval):  # type: ignore[misc]
    """An interval whose ends are arrays, which may be infinite."""

    def feasible_like(self, prototype: Array) -> Array:
        return _OntoInterval(self)(jnp.zeros_like(prototype))


@transforms.biject_to.register(_MovingInterval)
class _OntoInterval(Bijection, transforms.Transform):  # type: ignore[misc]
    xp, codomain, __call__ = jnp, None, Bijection._call

    def __init__(self, codomain: _MovingInterval) -> None:
        self.codomain = codomain

    def tree_flatten(self) -> Any:
        return (self.codomain,), (("codomain",), {})


class NumPyroLaw(distributions.Distribution):  # type: ignore[misc]
    """``law`` with NumPyro's interface."""

    pytree_data_fields = ("law",)

    def __init__(self, law: Any) -> None:
        self.law = law
        super().__init__(law.batch_shape, law.event_shape, validate_args=False)

    def __repr__(self) -> str:
        return f"{self.law!r}.to_numpyro()"

    @property
    def support(self) -> Any:
        return support_of(self.law, constraints, _MovingInterval, jnp.asarray)

    def enumerate_support(self, expand: bool = True) -> Array:
        if not (counts := counts_of(self.law)):
            raise NotImplementedError(f"the support of {self.law!r} cannot be enumerated")
        points = jnp.arange(counts.start, counts.stop).reshape(-1, *[1] * len(self.batch_shape))
        return jnp.broadcast_to(points, (len(counts), *self.batch_shape)) if expand else points

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.law.sample(key, (*sample_shape, *self.batch_shape), xp=jnp)

    def log_prob(self, value: Array, intermediates: Any = None) -> Array:
        return self.law.logpdf(jnp.asarray(value))

    def cdf(self, value: Array) -> Array:
        return super().cdf(value) if self.event_shape else self.law.cdf(jnp.asarray(value))

    def icdf(self, q: Array) -> Array:
        return super().icdf(q) if self.event_shape else self.law.ppf(jnp.asarray(q))

    def entropy(self) -> Array:
        return jnp.asarray(self.law.entropy())

    has_rsample = property(lambda self: is_reparameterised(self.law))
    has_enumerate_support = property(lambda self: bool(counts_of(self.law)))
    mean = property(lambda self: jnp.asarray(self.law.mean()))
    mode = property(lambda self: jnp.asarray(self.law.mode()))
    variance = property(lambda self: jnp.asarray(self.law.var()))


@distributions.kl_divergence.register(NumPyroLaw, NumPyroLaw)  # type: ignore[untyped-decorator]
def _divergence(p: NumPyroLaw, q: NumPyroLaw) -> Array:
    return jnp.asarray(p.law.kl(q.law))


adapt = NumPyroLaw
