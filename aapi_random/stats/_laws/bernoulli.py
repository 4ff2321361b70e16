"""The Bernoulli distribution, from a probability or from its log-odds."""

import math
from typing import ClassVar, Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import NOT_NAN, PROBABILITY
from ..._formulas import Partials, lift, patched, weighted
from ..._random.words import shift_right
from ...special._logarithms import times_log
from .._base.univariate import Discrete
from .._shared.by_logits import ByLogits, p_or_logits, require_one_form
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .binomial import Binomial, BinomialByLogits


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


class Bernoulli(Discrete):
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

    _name = "bernoulli"
    domains = {"p": PROBABILITY}
    _compiled = ("logpdf", "logpdf_vjp", "cdf_slopes")
    _float32: ClassVar[tuple[str, ...]] = ("logpdf", "entropy", "cdf", "sf")
    _sampler = BERNOULLI
    # This is the binomial of one trial, whose tails and moments need no special function.
    _binomial: ClassVar[type[Binomial]] = Binomial
    _velocity_formula = None  # type: ignore[assignment]

    def __init__(self, p: Array = None, *, logits: Array = None, validate: bool = True) -> None:
        if logits is not None:
            self._law = _BernoulliByLogits
        super().__init__(p_or_logits(p, logits), validate=validate)

    # A formula that takes ``given``, which is p or the logits, serves both.

    @classmethod
    def support_formula(cls, xp: Namespace, given: Array) -> tuple[Array, Array]:
        return cls._binomial.support_formula(xp, lift(1.0), given)

    @classmethod
    def _in_support_formula(cls, xp: Namespace, k: Array, given: Array) -> Array:
        least, greatest = cls.support_formula(xp, given)
        return (k == least) | (k == greatest)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, p: Array) -> Array:
        """Unlike the sides of a choice, both logarithms are taken once for each p."""
        return weighted(xp.log(p), k) + weighted(xp.log1p(-p), 1 - k)

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, p: Array) -> Partials:
        return {"p": lambda: 1 / xp.where(k == 1, p, p - 1)}

    @staticmethod
    def _edge_ratio_formula(xp: Namespace, p: Array, steps: int) -> tuple[Array | float, Array]:
        return Binomial._edge_ratio_formula(xp, 1.0, p, steps)

    @classmethod
    def _tail_formula(cls, xp: Namespace, k: Array, given: Array, upper: bool, log: bool) -> Array:
        probability = cls._binomial._probabilities(xp, given)[not upper]
        return probability.log if log else probability.value

    @classmethod
    def _quantile_guess_formula(cls, xp: Namespace, q: Array, given: Array, upper: bool) -> Array:
        tail = cls._tail_formula(xp, 0.0, given, upper, log=False)
        return xp.astype(tail > q if upper else tail < q, q.dtype)

    @classmethod
    def mean_formula(cls, xp: Namespace, given: Array) -> Array:
        return cls._binomial.mean_formula(xp, 1.0, given)

    @classmethod
    def var_formula(cls, xp: Namespace, given: Array) -> Array:
        return cls._binomial.var_formula(xp, 1.0, given)

    @classmethod
    def mode_formula(cls, xp: Namespace, given: Array) -> Array:
        return cls._binomial.mode_formula(xp, lift(1.0), given)

    @classmethod
    def skewness_formula(cls, xp: Namespace, given: Array) -> Array:
        return cls._binomial.skewness_formula(xp, lift(1.0), given)

    @classmethod
    def kurtosis_formula(cls, xp: Namespace, given: Array) -> Array:
        return cls._binomial.kurtosis_formula(xp, lift(1.0), given)

    @classmethod
    def entropy_formula(cls, xp: Namespace, given: Array) -> Array:
        return sum(-times_log(xp, *own) for own in cls._binomial._probabilities(xp, given))

    @classmethod
    def _mixed_kl_formula(
        cls, xp: Namespace, other: type["Bernoulli"], given: Array, others: Array
    ) -> Array:
        return cls._binomial._trial_kl(xp, other._binomial, given, others)


class _BernoulliByLogits(Bernoulli):
    _label = "bernoulli_by_logits"
    domains = {"logits": NOT_NAN}
    _sampler = BERNOULLI_BY_LOGITS
    _binomial = BinomialByLogits
    # The quantiles invert tails that are rounded from float64, so these must be the same.
    _float32 = ("logpdf", "entropy")
    _edge_ratio_formula = None  # type: ignore[assignment]

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, logits: Array) -> Array:
        likelier = -xp.log1p(xp.exp(-xp.abs(logits)))
        return likelier - xp.where(k == xp.astype(logits < 0, k.dtype), xp.abs(logits), 0.0)

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, logits: Array) -> Partials:
        success, failure = BinomialByLogits._probabilities(xp, logits)
        return {"logits": lambda: k * failure.value - (1 - k) * success.value}

    @staticmethod
    def entropy_formula(xp: Namespace, logits: Array) -> Array:
        size = xp.abs(logits)
        odds = xp.exp(-size)
        return patched(xp, xp.log1p(odds) + size * (odds / (1 + odds)), size == math.inf, 0.0)

    @staticmethod
    def std_formula(xp: Namespace, logits: Array) -> Array:
        success, failure = BinomialByLogits._probabilities(xp, logits)
        return xp.exp((success.log + failure.log) / 2)
