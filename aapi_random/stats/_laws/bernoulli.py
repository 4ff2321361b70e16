"""The Bernoulli distribution, from a probability or from its log-odds."""

from functools import cached_property
from types import MappingProxyType
from typing import ClassVar, Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import NOT_NAN, PROBABILITY
from ..._formulas.control import constant
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ..._random.words import shift_right
from ...special._logarithms import sigmoid, times_log
from .._base.density import Density, Scores
from .._base.distribution import draw_by_label
from .._base.law import Law
from .._base.univariate import CountDistribution
from .._shared.by_logits import ByLogits, require_one_form
from .binomial import BinomialByLogitsDensity, BinomialDensity


def _trials(draws: Draws, chance: Array) -> Array:
    """``chance`` is the probability of a 1, or else minus that of a 0."""
    xp = draws.xp

    def facing(word: Array, chance: Array) -> Array:
        return xp.where(chance < 0, ~word, word)

    def settle(part: Draws, margin: Array, chance: Array) -> Array:
        return part.open_unit(tuple(facing(word, chance) for word in part.words(1))) < margin

    leading = shift_right(facing(draws.words(0, wide=False)[0], chance), 8)
    margin = xp.abs(chance) * 2.0**24 - draws.to_real(leading)
    happens = draws.amend(margin >= 1, (margin > 0) & (margin < 1), settle, margin, chance)
    return draws.to_count(happens != (chance < 0))


def _trials_by_logits(draws: Draws, logits: Array) -> Array:
    xp = draws.xp
    odds = xp.exp(-xp.minimum(xp.abs(logits), draws.constant(64.0)))
    return _trials(draws, xp.where(logits > 0, -odds, odds) / (1 + odds))


BERNOULLI = Sampler("bernoulli", {"p": PROBABILITY}, _trials, values="count")
BERNOULLI_BY_LOGITS = ByLogits(
    "bernoulli",
    {"logits": NOT_NAN},
    _trials_by_logits,
    label="bernoulli by logits",
    values="count",
    has_request=False,
)


@public
def bernoulli(
    key: Key,
    p: Array = None,
    size: Size = None,
    *,
    logits: Array = None,
    **options: Unpack[Options],
) -> Array:
    """Draw 1 with the probability ``p``, and else 0.

    A draw is 1 if a uniform of 76 bits is below ``p = 1 / (1 + exp(-logits))``, so either form of
    one probability gives the same draws.

    Args:
        p: The probability of a 1.
        logits: In place of ``p``, the log-odds ``log(p / (1 - p))``. They keep a probability near
            1 precise, and may be infinite.

    Returns:
        Zeros and ones, as integers unless ``dtype`` says otherwise.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If ``p`` is outside [0, 1], or a parameter is NaN.

    Example:
        >>> ar.bernoulli(ar.key(1), logits=[-np.inf, -50.0, 50.0]).tolist()
        [0, 0, 1]
    """
    require_one_form(p, logits)
    if logits is None:
        return draw(BERNOULLI, key, size, options, p)
    return draw(BERNOULLI_BY_LOGITS, key, size, options, logits)


class _Trial(Density):
    """A binomial of one trial, whose tails and moments need no special function."""

    name = "bernoulli"
    is_discrete = True
    binomial: ClassVar[type[BinomialDensity | BinomialByLogitsDensity]]

    @cached_property
    def as_binomial(self) -> BinomialDensity | BinomialByLogitsDensity:
        return self.binomial(self.xp, {**self.inputs, "n": constant(self.xp, 1.0)})

    def support(self) -> tuple[Array, Array]:
        return self.as_binomial.support()

    def log_density(self) -> Array:
        success, failure = self.as_binomial.chances
        return self.xp.where(self.x == 1, success.log, failure.log)

    def tail(self, upper: bool, log: bool) -> Array:
        chance = self.as_binomial.chances[not upper]
        return chance.log if log else chance.value

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        tail = self.tail(upper, log=False)
        return self.xp.astype(tail > q if upper else tail < q, q.dtype)

    def mean(self) -> Array:
        return self.as_binomial.chances[0].value

    def variance(self) -> Array:
        success, failure = self.as_binomial.chances
        return success.value * failure.value

    def entropy(self) -> Array:
        return sum(-times_log(self.xp, *chance) for chance in self.as_binomial.chances)

    def kl(self, other: Law) -> Array:
        assert isinstance(other, _Trial)
        return self.as_binomial.kl(other.as_binomial)


class BernoulliDensity(_Trial):
    binomial = BinomialDensity
    intervals = MappingProxyType({"p": PROBABILITY})
    kernels = MappingProxyType({"logpdf": "special/bernoulli_logpdf"})

    def scores(self) -> Scores:
        (p,) = self.parameters
        return {"p": lambda: 1 / self.xp.where(self.x == 1, p, p - 1)}

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        return self.as_binomial.edge_step(steps)

    def velocities(self) -> Partials:
        return {"p": lambda: 1 / (1 - self.parameters[0])}


class BernoulliByLogitsDensity(_Trial):
    header = "bernoulli_by_logits"
    binomial = BinomialByLogitsDensity
    intervals = MappingProxyType({"logits": NOT_NAN})
    kernels = MappingProxyType({"logpdf": "special/bernoulli_by_logits_logpdf"})

    def scores(self) -> Scores:
        sign = 2 * self.x - 1
        return {"logits": lambda: sign * sigmoid(self.xp, -sign * self.parameters[0])}

    def standard_deviation(self) -> Array:
        success, failure = self.as_binomial.chances
        return self.xp.exp((success.log + failure.log) / 2)

    def velocities(self) -> Partials:
        return {"logits": self.mean}

    def log_tail_slopes(self, upper: bool) -> Partials:
        success, failure = self.as_binomial.chances
        return {"logits": lambda: failure.value if upper else -success.value}


class Bernoulli(CountDistribution):
    """The distribution that is 1 with the probability ``p``, and else 0.

    Args:
        p: Between 0 and 1.
        logits: In place of ``p``, the log-odds ``log(p / (1 - p))``. They keep a probability near
            1 precise, and may be infinite.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If ``p`` is outside [0, 1], or a parameter is NaN.

    Example:
        >>> ar.stats.Bernoulli(logits=800.0).logpmf([0, 2]).tolist()
        [-800.0, -inf]
    """

    _densities = (BernoulliDensity, BernoulliByLogitsDensity)

    def __init__(self, p: Array = None, *, logits: Array = None, validate: bool = True) -> None:
        require_one_form(p, logits)
        super().__init__(
            self._densities[1 if p is None else 0], validate, logits if p is None else p
        )

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        sampler = BERNOULLI if self._density is BernoulliDensity else BERNOULLI_BY_LOGITS
        return draw_by_label(sampler.label, rng, size, *self._parameters, **options)
