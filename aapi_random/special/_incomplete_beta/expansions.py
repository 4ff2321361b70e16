"""Three ways to the lower tail I of the beta distribution, for a point that is not high.

They give I over ``x**a y**b / B(a, b)``, the density of the logit. That is its Mills ratio. No
formula has b but as b x or beside a small power of x. So as one shape grows, the derivatives at a
fixed ratio f do not cancel.
"""

from ..._arrays import Array
from ..._formulas import iterate, look_up
from .._series import log1pmx
from .point import Point

# Below this a, the lower tail may be so near 1 that only the series keeps the upper one's digits.
SERIES_LIMIT = 0.5

# From scripts/half_hermite_rule.py.
_NODES = (
    0.01975365846007727, 0.10280224523791745, 0.2473976694524551, 0.4466962259616832,
    0.6930737203019995, 0.9794041703307299, 1.299789321277036, 1.6498542403974343,
    2.026808152168867, 2.429450491602143, 2.858266528543266, 3.3157692750386984,
    3.807377116755898, 4.343606345470173, 4.946377204048386, 5.675017934041922,
)  # fmt: skip
_WEIGHTS = (
    0.050544350934583766, 0.11481557321277663, 0.1732044730645175, 0.2241004452514596,
    0.2674550564609941, 0.3042183940223785, 0.335822169733671, 0.363842762762883,
    0.3898637059649594, 0.41549673781931096, 0.4425410195136748, 0.473335712205237,
    0.5115477606751028, 0.5642753442114147, 0.6495242245397288, 0.841478994740362,
)  # fmt: skip


def _bound(at: Point, rest: Array) -> Array:
    """The size of ``(b - n) x``. A whole b ends an expansion, but not its derivatives."""
    return at.xp.maximum(at.xp.abs(rest), at.x / 2)


def series(at: Point, live: Array) -> Array:
    """The sum S of ``(1 - b)_n x**n / (n! (a + n))`` from n = 1.

    I is ``x**a (1 + a S) / (a B(a, b))`` (DLMF 8.17.7).
    """
    xp, epsilon = at.xp, float(at.xp.finfo(at.x.dtype).eps)

    def step(k: Array, total: Array, term: Array, size: Array) -> tuple[Array, ...]:
        n = k + 1
        rest = at.bx - n * at.x
        term, size = term * (rest / -n), size * (_bound(at, rest) / n)
        return (size > epsilon) | (k < 2), total + term / (at.a + n), term, size

    return iterate(xp, 80, step, live, xp.zeros_like(at.residual), 1.0, 1.0)[0]


def _fraction(at: Point, live: Array) -> Array:
    """The even part of DLMF 8.17.22, in which the residual takes the place of a cancelling sum.

    DiDonato and Morris, "Algorithm 708" (1992), equation 40, summed by Steed's method.
    """
    xp, a, epsilon = at.xp, at.a, float(at.xp.finfo(at.x.dtype).eps)
    start, growth = at.residual + 1, at.y + 1

    def terms(n: Array) -> tuple[Array, Array, Array]:
        """The numerator in two factors, and the denominator."""
        before, rest = a + (2 * n - 1), at.bx - n * at.x
        part, weight = rest / before, 1 - (n + 1) / (before + 2)
        return (
            n * (1 - n / before) * (at.x + part),
            rest,
            n * (1 + part) + weight * (start + n * growth),
        )

    def step(k: Array, total: Array, term: Array, inverse: Array, size: Array) -> tuple[Array, ...]:
        factor, rest, denominator = terms(k + 2)
        ratio, bound = factor * (rest * inverse), factor * (_bound(at, rest) * inverse)
        inverse = 1 / (denominator + ratio)
        term, size = -term * (ratio * inverse), size * (bound * inverse)
        return (xp.abs(size) > epsilon * total) | (k < 1), total + term, term, inverse, size

    factor, rest, denominator = terms(1.0)
    term, size = factor * (rest / denominator), factor * (_bound(at, rest) / denominator)
    total = (1 - 1 / (a + 1)) * start + term
    return 1 / iterate(xp, 128, step, live, total, term, 1 / denominator, size)[0]


def _quadrature(at: Point, live: Array) -> Array:
    """The integral of ``(1 - y t)**(a - 1) (1 + x t)**(b - 1)`` from 0, close to a Gaussian's.

    The scale makes it fall by exp(25) where the rule's weight does.
    """
    xp, a, b, x, y = at[:5]
    eighth = at.residual / 8  # In this unit, nothing overflows.
    scale = 10 / 8 / (eighth + xp.sqrt(eighth * eighth + 50 / 64 * (a * y * y + at.bx * x)))
    scale, slope = xp.stop_gradient(scale), (y - x) - at.residual

    def step(k: Array, total: Array) -> tuple[Array, Array]:
        t, weight = look_up(xp, _NODES, k) * scale, look_up(xp, _WEIGHTS, k)
        curved = (a - 1) * log1pmx(xp, -y * t) + (b - 1) * log1pmx(xp, x * t)
        return live, total + weight * xp.exp(slope * t + curved)

    return iterate(xp, len(_NODES), step, live, xp.zeros_like(slope))[0] * scale


def mills_ratio(at: Point, live: Array) -> Array:
    """The continued fraction gives it, but for large shapes within four deviations of the peak."""
    variance = at.a * (at.b / (at.a + at.b))
    is_central = (variance > 1000) & (at.residual * at.residual < 16 * variance)
    return at.xp.where(is_central, _quadrature(at, is_central), _fraction(at, live & ~is_central))
