"""The standard normal's upper tail Q, its inverse and its hazard.

The plain functions compute what kernels/math/gaussian.h does. Formulas call them by the names in
capitals, whose derivatives are products of one another, so that none cancels far out in a tail.
"""

import math
from collections.abc import Callable, Sequence

from .._arrays import Array, Namespace
from .._formulas import Formula, product_less
from ._series import polynomial

_OfOne = Callable[[Namespace, Array], Array]

INVERSE_ROOT_TWO_PI = 1 / math.sqrt(2 * math.pi)

# Numerators and denominators, from scripts/fit_normal.py.
_REMAINDER = (
    (
        1.2533141373155003, 1.5842465320146746, 1.0237719733239654,
        0.4354367581033173, 0.13343864626401677, 0.030596850504135,
        0.0053035564074371665, 0.0006868166372116438, 6.387918777121308e-05,
        3.88961900385283e-06, 1.2003830623862075e-07,
    ),
    (
        1.0, 1.606500832690229, 1.296209741923956,
        0.68359138623919, 0.25970282433938857, 0.07429786381536523,
        0.016305312511736704, 0.00274687675529407, 0.00034924274711361353,
        3.2119651344955844e-05, 1.944809501926429e-06, 6.001915311931038e-08,
    ),
)  # fmt: skip
_CENTRAL_QUANTILE = (
    (
        1.2533141373155003, 0.516119858938866, 0.14064197052276636,
        0.027863235513733896, 0.004090800358803955, 0.00045540443974982436,
        3.758288513507475e-05, 2.105603085439408e-06, 6.24164728356598e-08,
    ),
    (
        1.0, 0.15000467917193436, 0.05991288675694454,
        0.007226501881571758, 0.0011310314404454362, 0.00010002158385234724,
        6.589942938101811e-06, 3.250504086682213e-07, 2.5897003304613115e-09,
    ),
)  # fmt: skip
_FAR_QUANTILE = (
    (
        2.0898499829942585, 5.32073690726793, 5.569459336305685,
        3.1893692085835332, 1.0986598872068976, 0.23208956198673572,
        0.029286959751217537, 0.002076748080222451, 7.499513227785228e-05,
        1.1709377616097347e-06, 5.548876953055325e-09,
    ),
    (
        1.0, 1.765725848780809, 1.3232491742271961,
        0.5437430875623055, 0.13058531594174708, 0.018095872451901324,
        0.0013680757145775897, 5.140394110943265e-05, 8.201357926509556e-07,
        3.923643272824873e-09,
    ),
)  # fmt: skip
_CENTRAL_DEPTH = 6
# log 2 in two parts, of which float32 holds the first exactly.
LOG2_HIGH, LOG2_LOW = 0.693145751953125, 1.4286068203094173e-06


def _rational(x: Array, fit: Sequence[Sequence[float]]) -> Array:
    return polynomial(x, fit[0]) / polynomial(x, fit[1])


def mills_remainder(xp: Namespace, z: Array) -> Array:
    """``2 / (z + 3 / (z + ...))``, for z >= 0."""
    is_far = z > (2**30 if xp.finfo(z.dtype).bits == 64 else 2**12)
    fitted = _rational(xp.where(is_far, 0.0, z), _REMAINDER)
    return xp.where(is_far, 2 / xp.where(is_far, z, 1.0), fitted)


def mills_ratio(xp: Namespace, z: Array) -> Array:
    """``Q(z) / density(z)``, for z >= 0."""
    return 1 / (z + 1 / (z + mills_remainder(xp, z)))


def gaussian(xp: Namespace, z: Array) -> Array:
    """``exp(-z**2 / 2)``, without the rounding of the square."""
    z = xp.where(xp.abs(z) > 40, 40.0, z)
    square = z * z
    return xp.exp(-0.5 * square) * (1 - 0.5 * product_less(xp, z, z, square))


def normal_sf(xp: Namespace, z: Array) -> Array:
    """``Q(z)``. The lower tail is ``Q(-z)``."""
    tail = mills_ratio(xp, xp.abs(z)) * INVERSE_ROOT_TWO_PI * gaussian(xp, z)
    return xp.where(z == 0, 0.5, xp.where(z < 0, 1 - tail, tail))


def normal_log_sf(xp: Namespace, z: Array) -> Array:
    """``log Q(z)``."""
    scaled = mills_ratio(xp, xp.abs(z)) * INVERSE_ROOT_TWO_PI
    return xp.where(z < 0, xp.log1p(-scaled * gaussian(xp, z)), xp.log(scaled) - 0.5 * z * z)


def normal_isf(xp: Namespace, p: Array) -> Array:
    """The z with ``Q(z) = p``, and NaN outside [0, 1]. The lower quantile is -z."""
    lead, log_p, log_rest = 1 - 2 * p, xp.log(p), xp.log1p(-p)
    depth, root = -(log_p + log_rest + math.log(4)), xp.sqrt(-xp.minimum(log_p, log_rest))
    far = xp.sign(lead) * xp.where(root == math.inf, root, _rational(root - 2, _FAR_QUANTILE))
    return xp.where(depth <= _CENTRAL_DEPTH, lead * _rational(depth, _CENTRAL_QUANTILE), far)


def _function(which: int, name: str, generic: _OfOne, slope: _OfOne | None = None) -> Formula:
    """``which`` is the function's number in its kernel."""
    return Formula(
        name,
        {"x": None},
        lambda xp, given: generic(xp, given["x"]),
        lambda xp, given: {"x": lambda: slope(xp, given["x"])} if slope else {},
        kernel="special/normal_function",
        constants=lambda *_: {"which": float(which)},
    )


def normal_density(xp: Namespace, z: Array) -> Array:
    return INVERSE_ROOT_TWO_PI * gaussian(xp, z)


def _beyond(xp: Namespace, z: Array) -> tuple[Array, Array, Array]:
    """The hazard at z, and the mean and the variance of ``Z - z`` given ``Z > z``."""
    size, density = xp.abs(z), normal_density(xp, z)
    rest = mills_remainder(xp, size)
    excess = 1 / (size + rest)
    left = density / (1 - density / (size + excess))
    return (
        xp.where(z < 0, left, size + excess),
        xp.where(z < 0, left + size, excess),
        xp.where(
            z < 0, xp.where(left == 0, 1.0, 1 - left * (left + size)), excess * (rest - excess)
        ),
    )


NORMAL_SF = _function(0, "normal_sf", normal_sf, lambda xp, z: -normal_density(xp, z))
NORMAL_LOG_SF = _function(1, "normal_log_sf", normal_log_sf, lambda xp, z: -NORMAL_HAZARD(z))
NORMAL_ISF: Formula = _function(
    2, "normal_isf", normal_isf, lambda xp, p: -1 / normal_density(xp, NORMAL_ISF(p))
)
MILLS_RATIO: Formula = _function(
    3,
    "mills_ratio",
    lambda xp, z: 1 / _beyond(xp, z)[0],
    lambda xp, z: -NORMAL_EXCESS(z) * MILLS_RATIO(z),
)
NORMAL_HAZARD: Formula = _function(
    4,
    "normal_hazard",
    lambda xp, z: _beyond(xp, z)[0],
    lambda xp, z: NORMAL_HAZARD(z) * NORMAL_EXCESS(z),
)
NORMAL_EXCESS: Formula = _function(
    5, "normal_excess", lambda xp, z: _beyond(xp, z)[1], lambda xp, z: -NORMAL_TAIL_VARIANCE(z)
)
NORMAL_TAIL_VARIANCE: Formula = _function(
    6, "normal_tail_variance", lambda xp, z: _beyond(xp, z)[2]
)


def normal_tail(z: Array, upper: bool, log: bool) -> Array:
    return (NORMAL_LOG_SF if log else NORMAL_SF)(z if upper else -z)
