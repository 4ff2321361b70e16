"""A law with added zeros: a mixture of the point 0 and that law."""

from typing import Any

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Shape
from ..._engine.rules import NOT_NAN, PROBABILITY
from ..._formulas import lift
from ..._libraries import Placement
from .._base.combination import UnivariateCombination, key_of_parts, portable
from .._base.distribution import Distribution
from .._shared.blends import Blend, Blended
from .._shared.by_logits import p_or_logits
from .._shared.sampling import Key
from .bernoulli import bernoulli


class _ByProbability(Blended):
    _head, domains, _class_name = "zero_inflated", {"p": PROBABILITY}, "ZeroInflated"

    @staticmethod
    def _blend(xp: Namespace, p: Array) -> Blend:
        return Blend.of(xp, "p", [p, 1 - p])


class _ByLogits(_ByProbability):
    _head, domains = "zero_inflated_by_logits", {"logits": NOT_NAN}

    @staticmethod
    def _blend(xp: Namespace, logits: Array) -> Blend:
        both = [xp.where(logits >= 0, 0.0, logits), xp.where(logits >= 0, -logits, 0.0)]
        return Blend(xp, [lift(1.0)] * 2, both)


class ZeroInflated(UnivariateCombination):
    """The value 0 with the probability ``p``, and otherwise a draw of another law.

    If that law is continuous, ``logpdf(0)`` is ``log(p)``: the logarithm of a probability.

    Args:
        base: Any law of one variable.
        p: The probability of an added 0.
        logits: In place of ``p``, the log-odds ``log(p / (1 - p))``.

    Raises:
        TypeError: ``base`` is not a law of one variable, or not exactly one of ``p`` and ``logits``
            is given.
        ValueError: ``p`` is outside [0, 1], or a parameter is NaN.

    Example:
        >>> print(ar.stats.ZeroInflated(ar.stats.Poisson(3.0), 0.25).pmf([0, 1]).round(4))
        [0.2873 0.112 ]
    """

    _name, domains = "zero_inflated", _ByProbability.domains
    _leading_numbers = (0,)

    def __init__(
        self, base: Distribution, p: Array = None, *, logits: Array = None, validate: bool = True
    ) -> None:
        if logits is not None:
            self._law = _ZeroInflatedByLogits
        self._combine(base, validate, p_or_logits(p, logits))

    def _label_over(self, base: str) -> str:
        return super()._label_over(f"{'count' if self._is_discrete else 'atom'}, {base}")

    def _from_parts(self, placement: Placement, key: Key, size: Shape, options: Any) -> Array:
        xp, x = placement.xp, self.base.sample(key_of_parts(key, placement), size, **options)
        chance = {name: portable(own) for name, own in self._named().items()}
        is_zero = bernoulli(key, size=size, **chance, **options | {"dtype": "int8"})
        return self._marked(placement, xp.where(is_zero == 1, xp.zeros_like(x), x), is_zero)


class _ZeroInflatedByLogits(ZeroInflated):
    _label, domains = "zero_inflated_by_logits", _ByLogits.domains
