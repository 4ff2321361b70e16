"""A law as one of ``torch.distributions``, and of Pyro's if the program has imported that."""

import copy
import sys
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import distributions
from torch.distributions import constraints

from ..._arrays import Array
from ..._libraries.inputs import bare
from .shared import Bijection, counts_of, inner_names, is_reparameterised, mapped, support_of


class _MovingInterval(constraints.interval):  # type: ignore[misc]
    """An interval whose ends are tensors, which may be infinite."""


@distributions.biject_to.register(_MovingInterval)
@distributions.transform_to.register(_MovingInterval)
class _OntoInterval(Bijection, distributions.Transform):  # type: ignore[misc]
    xp, domain, bijective = torch, constraints.real, True

    def __init__(self, codomain: _MovingInterval) -> None:
        super().__init__()
        self.codomain = codomain


class TorchLaw(distributions.Distribution):  # type: ignore[misc]
    """``law`` with torch's interface. A point outside the support has a ``log_prob`` of -inf."""

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, law: Any) -> None:
        # What was a list has no place or dtype of its own, and stays so.
        self.law = mapped(law, lambda x: torch.tensor(x) if type(x) is np.ndarray else x)
        self.has_rsample = is_reparameterised(law)
        tensors = (x for x in self.law.parameters.values() if isinstance(x, torch.Tensor))
        self._device = next((x.device for x in tensors), None)
        shapes = torch.Size(law.batch_shape), torch.Size(law.event_shape)
        super().__init__(*shapes, validate_args=False)

    def __repr__(self) -> str:
        return f"{self.law!r}.to_torch()"

    def __reduce__(self) -> tuple[Any, ...]:
        return adapt, (self.law,), vars(self)

    def _tensor(self, x: Array) -> Array:
        """A law without a tensor among its parameters computes in NumPy."""
        if isinstance(x, torch.Tensor):
            return x
        return torch.tensor(bare(x), dtype=torch.get_default_dtype(), device=self._device)

    def _expanded(self, x: Array, event_shape: tuple[int, ...] = ()) -> Array:
        x = self._tensor(x)
        return x.expand(torch.broadcast_shapes(x.shape, self.batch_shape + event_shape))

    def expand(self, batch_shape: Any, _instance: Any = None) -> Self:
        expanded = copy.copy(self)
        expanded._batch_shape = (
            torch.empty(self.batch_shape, device="meta").expand(batch_shape).shape
        )
        return expanded

    @property
    def support(self) -> Any:
        return support_of(self.law, constraints, _MovingInterval, self._tensor)

    @property
    def has_enumerate_support(self) -> bool:
        return bool(counts_of(self.law))

    def enumerate_support(self, expand: bool = True) -> Array:
        if not (counts := counts_of(self.law)):
            raise NotImplementedError(f"the support of {self.law!r} cannot be enumerated")
        points = self._typed(torch.arange(counts.start, counts.stop, device=self._device))
        points = points.reshape(-1, *[1] * len(self.batch_shape))
        return points.expand(-1, *self.batch_shape) if expand else points

    def _typed(self, counts: Array) -> Array:
        """torch's counts are floats, and only its categories are integers."""
        if inner_names(self.law) == {"categorical"}:
            return counts
        floats = (x.dtype for x in self.law.parameters.values() if _is_float_tensor(x))
        return counts.to(torch.float64 if torch.float64 in floats else torch.get_default_dtype())

    def _draw(self, sample_shape: Any) -> Array:
        key = torch.randint(2**32, (4,), device=self._device).to(torch.uint32)
        x = self.law.sample(key, (*sample_shape, *self.batch_shape), xp=torch, device=key.device)
        return self._typed(x) if self.law._is_discrete else x

    def sample(self, sample_shape: Any = ()) -> Array:
        with torch.no_grad():
            return self._draw(sample_shape)

    def rsample(self, sample_shape: Any = ()) -> Array:
        if not is_reparameterised(self.law):
            raise NotImplementedError(
                f"the draws of {self.law!r} can jump, so they have no gradient: use sample"
            )
        return self._draw(sample_shape)

    def log_prob(self, value: Array) -> Array:
        return self._expanded(self.law.logpdf(value))

    def cdf(self, value: Array) -> Array:
        return super().cdf(value) if self.event_shape else self._expanded(self.law.cdf(value))

    def icdf(self, value: Array) -> Array:
        return super().icdf(value) if self.event_shape else self._expanded(self.law.ppf(value))

    def entropy(self) -> Array:
        return self._expanded(self.law.entropy())

    mean = property(lambda self: self._expanded(self.law.mean(), self.event_shape))
    mode = property(lambda self: self._expanded(self.law.mode(), self.event_shape))
    variance = property(lambda self: self._expanded(self.law.var(), self.event_shape))


def _is_float_tensor(x: Array) -> bool:
    return isinstance(x, torch.Tensor) and x.is_floating_point()


@distributions.register_kl(TorchLaw, TorchLaw)  # type: ignore[untyped-decorator]
def _divergence(p: TorchLaw, q: TorchLaw) -> Array:
    return p._expanded(q._expanded(p.law.kl(q.law)))


@cache
def _for_pyro() -> Any:
    from pyro.distributions.torch_distribution import TorchDistributionMixin

    return type("PyroLaw", (TorchLaw, TorchDistributionMixin), {"__module__": __name__})


def adapt(law: Any) -> Any:
    # Importing Pyro patches torch, so that is left to the program.
    return _for_pyro()(law) if sys.modules.get("pyro") else TorchLaw(law)
