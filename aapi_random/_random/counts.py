"""What the samplers of counts share: their methods, and the test that their draws fit a dtype."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._engine.rules import Interval
from .draws import Draws, Word

# A mean below this is drawn by search.
SEARCH_LIMIT = 32

# The largest mean whose draws fit an int64, as in NumPy.
MEAN = Interval(0.0, 9.223372006484771e18, includes="both", text="between 0 and 9.22e18")

# A count fits if the chance that it does not is below 2**-64, which is exp(-NEGLIGIBLE).
NEGLIGIBLE = 44.4


def stays_below(xp: Namespace, mean: Array, dispersion: Array, top: float) -> Array:
    """Whether counts of variance ``mean + dispersion * mean**2`` practically never pass ``top``.

    This is Chernoff's bound for the negative binomial. With no dispersion it is Poisson's, which
    also bounds the binomial.
    """
    # The small addends keep both quotients defined, and can only make the test stricter.
    mean, dispersion = mean + 1e-30, dispersion + 1e-25
    excess = top + 1.0 - mean
    excess = excess * (excess > 0)
    gain = (top + 1.0) * xp.log1p(excess / (mean * (1 + dispersion * (top + 1.0))))
    return gain - xp.log1p(dispersion * excess / (1 + dispersion * mean)) / dispersion >= NEGLIGIBLE


def fit_message(top: float) -> str:
    """The text of a rule that makes counts fit."""
    return f"the counts could pass {top:,.0f}, the most that this dtype and device hold"


def search_uniforms(draws: Draws, sub_draw: int) -> Array:
    """The uniform of a search: 32 bits from this sub-draw, and any others from the next."""
    leading = draws.words(sub_draw, wide=False)
    trailing = draws.words(sub_draw + 1, wide=False) if draws.is_double else ()
    return draws.open_unit(trailing + leading)


def search_from_zero(
    draws: Draws, u: Array, probability: Array, ratio: Callable[[Array], Array]
) -> Array:
    """Inversion by summing probabilities from 0. ``ratio(k)`` is P(k) / P(k - 1)."""
    xp = draws.xp

    def four_steps(state: tuple[Array, ...]) -> tuple[Array, ...]:
        u, total, probability, k, count = state
        for _ in range(4):
            k = k + 1
            count = xp.where(u > total, k, count)
            probability = probability * ratio(k)
            total = total + probability
        # Rounding can leave the whole sum just short of u. Stop once it has ceased to grow.
        u = xp.where(probability > total * (draws.epsilon / 16), u, zero)
        return u, total, probability, k, count

    zero = draws.constant(0.0)
    if draws.active is not True:
        u = xp.where(draws.active, u, zero)
    start = (u, probability, probability, zero, xp.zeros_like(u))
    end = draws.placement.library.while_loop(
        lambda state: xp.any(state[0] > state[1]), four_steps, start
    )
    return draws.to_count(end[-1])


def whole_parts(draws: Draws, sub_draw: int, x: Array) -> Array:
    """The whole parts of positive draws from a smooth density, saturated.

    A float cannot tell huge counts apart, so past their leading 32 bits (16 in float32) they are
    filled from this sub-draw.
    """
    xp = draws.xp
    resolved, end = (2.0**32, 2**63) if draws.is_double else (2.0**16, 2**31)

    def fill(part: Draws, x: Array) -> Array:
        within = xp.where(x < float(end), x, part.constant(resolved))
        spare_bits = part.to_count(xp.floor(xp.log2(within * (2 / resolved))))
        spare = (xp.ones_like(spare_bits) << spare_bits) - 1
        count = part.to_count(within) & ~spare | part.to_count(part.words(sub_draw)[0]) & spare
        return xp.where(x < float(end), count, part.constant(end - 1, part.integer))

    return draws.amend(draws.to_count(x), x >= resolved, fill, x)


class Proposal(NamedTuple):
    """A candidate from the hat function of Hörmann's transformed rejection.

    ``offset`` counts from the mean's whole part, and so is exact where the count is past 2**53.
    ``height`` is a uniform times the hat's density there, up to the hat's area.
    """

    offset: Array
    height: Array


def propose(draws: Draws, block: Sequence[Word], centre: Array, a: Array, b: Array) -> Proposal:
    """A candidate for each element. The kernels' squeeze test only saves time, and is left out."""
    xp = draws.xp
    u = draws.open_unit(block[0]) - 0.5
    margin = 0.5 - xp.abs(u)
    offset = xp.floor((2 * a / margin + b) * u + centre)
    return Proposal(offset, draws.open_unit(block[1]) / (a / (margin * margin) + b))
