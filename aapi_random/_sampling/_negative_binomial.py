"""Negative binomial distributions: Poisson, with a rate drawn from a gamma distribution."""

from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NON_NEGATIVE, POSITIVE, POSITIVE_PROBABILITY, Relation
from ._counts import MEAN, bounded_mean, fit_message, stays_below
from ._draw import draw
from ._draws import Draws
from ._gamma import gammas
from ._poisson import POISSON_SUB_DRAWS, poissons
from ._sampler import Key, Options, Sampler, public


def _negative_binomial(draws: Draws, n: Array, p: Array) -> Array:
    odds = draws.xp.minimum((1 - p) / p, draws.constant(draws.largest))
    return poissons(draws, 0, bounded_mean(draws, gammas(draws, POISSON_SUB_DRAWS, n, odds)))


def _generalized(draws: Draws, mu: Array, alpha: Array) -> Array:
    def mixed(part: Draws, mu: Array, alpha: Array) -> Array:
        factor = gammas(part, POISSON_SUB_DRAWS, 1 / alpha, alpha)
        return part.xp.minimum(factor, part.constant(part.largest)) * mu

    # Below epsilon squared the gamma factor rounds to 1.
    rate = draws.amend(mu, alpha >= draws.epsilon**2, mixed, mu, alpha)
    return poissons(draws, 0, bounded_mean(draws, rate))


NEGATIVE_BINOMIAL = Sampler(
    "negative_binomial",
    {"n": POSITIVE, "p": POSITIVE_PROBABILITY},
    _negative_binomial,
    kind="count",
    fits=lambda top: Relation(
        fit_message(top),
        {"n": max, "p": min},
        # Raising a tiny n keeps 1 / n finite, and can only make the test stricter.
        lambda xp, n, p: stays_below(xp, (n + 1e-9) * ((1 - p) / p), 1 / (n + 1e-9), top),
    ),
)
GENERALIZED_NEGATIVE_BINOMIAL = Sampler(
    "generalized_negative_binomial",
    {"mu": MEAN, "alpha": NON_NEGATIVE},
    _generalized,
    kind="count",
    fits=lambda top: Relation(
        fit_message(top),
        {"mu": max, "alpha": max},
        lambda xp, mu, alpha: (mu == 0) | stays_below(xp, mu, alpha, top),
    ),
)


@public
def negative_binomial(
    key: Key, n: Array, p: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw the number of failures before ``n`` successes, each of probability ``p``.

    The probability of k = 0, 1, ... is ``Gamma(k + n) / (k! Gamma(n)) p**n (1 - p)**k``. ``n``
    need not be whole.
    """
    return draw(NEGATIVE_BINOMIAL, key, size, options, n, p)


@public
def generalized_negative_binomial(
    key: Key, mu: Array, alpha: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw counts k = 0, 1, ... with mean ``mu`` and variance ``mu + alpha * mu**2``.

    This is the negative binomial with ``n = 1 / alpha`` and ``p = 1 / (1 + alpha * mu)``. With
    ``alpha = 0`` it gives the very draws of ``poisson(mu)``.
    """
    return draw(GENERALIZED_NEGATIVE_BINOMIAL, key, size, options, mu, alpha)
