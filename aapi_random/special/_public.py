"""SciPy's special functions, over its whole real domain, for arrays and for a user's formulas."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from .._arrays import Array, Namespace
from .._engine.compiling import compiled_as
from .._engine.plans import evaluate
from .._formulas import Formula, Partials, patched
from .._formulas.control import tracing
from ..typing import Result
from ._beta import beta_quantile, beta_tail, beta_velocity
from ._gamma import GAMMA_QUANTILE, GAMMA_TAIL, GAMMA_VELOCITY
from ._incomplete_beta.log_beta import digamma_rise, log_peak
from ._incomplete_beta.point import Form, locate
from ._logarithms import log1p_ratio, log1pexp, sigmoid
from ._normal import NORMAL_ISF, NORMAL_LOG_SF, NORMAL_SF
from ._polygamma import DIGAMMA, LOG_GAMMA
from ._saddle_point import Ratio, log_factorial_remainder

_FORMULAS: dict[str, Formula] = {}


def _define(name: str, inputs: str, value: Callable[..., Array], partials: Any = None) -> None:
    names = inputs.split()
    _FORMULAS[name] = Formula(
        f"special.{name}",
        dict.fromkeys(names),
        lambda xp, given: value(xp, *map(given.get, names)),
        lambda xp, given: partials(xp, *map(given.get, names)) if partials else {},
    )


@compiled_as("call")
def _special(name: str, *inputs: Array) -> Result:
    formula, options = _FORMULAS[name], {"outputs": (0,), "validate": None}
    if tracing.get() is not None:
        return formula(*inputs)  # type: ignore[no-any-return]
    return evaluate(formula.operation, None, None, options, *inputs)[0]  # type: ignore[no-any-return]


def _with_edges(xp: Namespace, value: Array, *edges: tuple[Array, Array]) -> Array:
    """Each edge is a condition and the value there. The last one that holds wins."""
    for condition, replacement in edges:
        value = patched(xp, value, condition, replacement)
    return value


def _gamma_tail(upper: bool, xp: Namespace, a: Array, x: Array) -> Array:
    is_none, is_all = (x == 0) | (a == math.inf), (a == 0) | (x == math.inf)
    is_undefined = ~((a >= 0) & (x >= 0)) | (is_none & is_all)
    found = GAMMA_TAIL(x, a, 1.0, 1.0, upper=upper)
    return _with_edges(xp, found, (is_none, upper), (is_all, not upper), (is_undefined, math.nan))


def _gamma_inverse(upper: bool, xp: Namespace, a: Array, y: Array) -> Array:
    edges = (y == float(upper), 0.0), (y == float(not upper), math.inf), (~(a >= 0), math.nan)
    return _with_edges(xp, GAMMA_QUANTILE(y, a, 1.0, 1.0, upper=upper), *edges)


def _gamma_motion(xp: Namespace, a: Array, x: Array) -> tuple[Array, Partials]:
    """The gamma density, and the velocity of x at a fixed probability."""
    deviance = Ratio(xp, x / a, (x - a) / a, xp.log(x) - xp.log(a)).deviance(a, a - x)
    density = xp.exp(xp.log(a) - xp.log(x) - deviance - log_factorial_remainder(xp, a))
    density = _with_edges(xp, density, (x == 0, x ** (a - 1)), (x == math.inf, 0.0))
    return density, {"a": partial(GAMMA_VELOCITY, x, a, 1.0, 1.0)}


def _is_beta_point(a: Array, b: Array, x: Array) -> Array:
    return (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1)


def _beta_tail(upper: bool, xp: Namespace, a: Array, b: Array, x: Array) -> Array:
    is_at_zero, is_at_one = (a == 0) | (b == math.inf), (b == 0) | (a == math.inf)
    return _with_edges(
        xp,
        beta_tail(a, b, x, Form.PROBABILITY, upper, log=False),
        (is_at_zero | (x == 1), not upper),
        ((is_at_one & (x < 1)) | (x == 0), upper),
        (~_is_beta_point(a, b, x) | (is_at_zero & is_at_one), math.nan),
    )


def _beta_inverse(xp: Namespace, a: Array, b: Array, y: Array) -> Array:
    is_defined = _is_beta_point(a, b, y) & (a > 0) & (b > 0)
    found = beta_quantile(a, b, y, Form.PROBABILITY, upper=False)
    edges = (a + b == math.inf, math.nan), ((y == 0) | (y == 1), y), (~is_defined, math.nan)
    return _with_edges(xp, found, *edges)


def _beta_motion(xp: Namespace, a: Array, b: Array, x: Array) -> tuple[Array, Partials]:
    """The beta density, and the velocities of x at a fixed probability."""
    of_logit = log_peak(xp, a, b) - locate(xp, a, b, x, Form.PROBABILITY).deviance()
    density = xp.exp(of_logit - xp.log(x) - xp.log1p(-x))
    density = _with_edges(xp, density, (x == 0, b * x ** (a - 1)), (x == 1, a * (1 - x) ** (b - 1)))

    def velocity(shape: Array, in_b: bool) -> Array:
        found = x * (1 - x) * beta_velocity(a, b, x, Form.PROBABILITY, in_b) / shape
        return patched(xp, found, (x == 0) | (x == 1), 0.0)

    return density, {"a": partial(velocity, a, False), "b": partial(velocity, b, True)}


def _tail_partials(motion: Any, sign: float, xp: Namespace, *inputs: Array) -> Partials:
    density, velocities = motion(xp, *inputs)

    def in_shape(velocity: Callable[[], Array]) -> Array:
        return patched(xp, -sign * density * velocity(), velocity() == 0, 0.0)

    return {"x": lambda: sign * density} | {n: partial(in_shape, v) for n, v in velocities.items()}


def _inverse_partials(name: str, motion: Any, sign: float, xp: Namespace, *inputs: Array) -> Any:
    density, velocities = motion(xp, *inputs[:-1], _FORMULAS[name](*inputs))
    return {"y": lambda: sign / density, **velocities}


def _log_sine(xp: Namespace, x: Array) -> Array:
    """``log|sin(pi x) / pi|``."""
    fraction = abs(x - xp.round(x))
    return xp.log(xp.where(fraction < 1e-20, fraction, xp.sin(math.pi * fraction) / math.pi))


def _log_gamma(xp: Namespace, x: Array) -> Array:
    """Below 0 by the reflection formula (DLMF 5.5.3)."""
    reflected = xp.where(x == xp.floor(x), math.inf, -_log_sine(xp, x) - LOG_GAMMA(1 - x))
    return _with_edges(xp, LOG_GAMMA(x), (x < 0, reflected), (x == -math.inf, x))


def _digamma(xp: Namespace, x: Array) -> Array:
    """Below 0 by the reflection formula (DLMF 5.5.4)."""
    reflected = DIGAMMA(1 - x) - math.pi / xp.tan(math.pi * (x - xp.round(x)))
    reflected = xp.where(x == xp.floor(x), math.nan, reflected)
    return _with_edges(xp, DIGAMMA(x), (x < 0, reflected), (x == 0, -1 / x))


def _log_beta(xp: Namespace, a: Array, b: Array) -> Array:
    """A negative argument is reflected, which gives the beta function of positive p and q."""
    low, high = xp.where(a < b, a, b), xp.where(a < b, b, a)
    is_pole = low == xp.floor(low)
    p = patched(xp, a, low <= 0, xp.where(is_pole, 1 - a - b, 1 - low))
    q = patched(xp, b, low <= 0, xp.where(is_pole, high, a + b))
    large = -log_peak(xp, p, q) - (p * log1p_ratio(xp, q, p) + q * log1p_ratio(xp, p, q))
    found = xp.where(p + q < 8, LOG_GAMMA(p) + (LOG_GAMMA(q) - LOG_GAMMA(p + q)), large)
    plain = gammaln(low) + (gammaln(high) - gammaln(a + b))
    reflected = xp.where(a + b > 0, -_log_sine(xp, low) - xp.log(high) - found, plain)
    # A pole of Gamma(a + b) may cancel that of Gamma(low).
    has_limit = (high == xp.floor(high)) & (high > 0) & (a + b < 1) & (low > -math.inf)
    return _with_edges(
        xp,
        found,
        (low <= 0, xp.where(is_pole, xp.where(has_limit, found, math.inf), reflected)),
        (high == math.inf, xp.where(low > 0, -math.inf, math.inf)),
        (xp.isnan(a) | xp.isnan(b), math.nan),
    )


def _log_beta_partials(xp: Namespace, a: Array, b: Array) -> Partials:
    def in_first(a: Array, b: Array) -> Array:
        found = -digamma_rise(xp, a, b) / a - log1p_ratio(xp, b, a)
        return patched(xp, found, (a <= 0) | (b <= 0), digamma(a) - digamma(a + b))

    return {"a": partial(in_first, a, b), "b": partial(in_first, b, a)}


def _times_log(xp: Namespace, x: Array, y: Array, logarithm: Array) -> Array:
    return patched(xp, x * logarithm, (x == 0) & ~(xp.isfinite(logarithm) | xp.isnan(y)), 0.0)


for _c, _sign in ("", 1.0), ("c", -1.0):
    _upper, _inverse = _sign < 0, f"gammainc{_c}inv"
    _partials = partial(_tail_partials, _gamma_motion, _sign)
    _define(f"gammainc{_c}", "a x", partial(_gamma_tail, _upper), _partials)
    _partials = partial(_inverse_partials, _inverse, _gamma_motion, _sign)
    _define(_inverse, "a y", partial(_gamma_inverse, _upper), _partials)
    _partials = partial(_tail_partials, _beta_motion, _sign)
    _define(f"betainc{_c}", "a b x", partial(_beta_tail, _upper), _partials)
_partials = partial(_inverse_partials, "betaincinv", _beta_motion, 1.0)
_define("betaincinv", "a b y", _beta_inverse, _partials)
_define("ndtr", "x", lambda xp, x: NORMAL_SF(-x))
_define("log_ndtr", "x", lambda xp, x: NORMAL_LOG_SF(-x))
_define("ndtri", "p", lambda xp, p: 0.0 - NORMAL_ISF(p))
_define("gammaln", "x", _log_gamma, lambda xp, x: {"x": lambda: digamma(x)})
_define("digamma", "z", _digamma)
_define("betaln", "a b", _log_beta, _log_beta_partials)
_define("xlogy", "x y", lambda xp, x, y: _times_log(xp, x, y, xp.log(y)))
_define("xlog1py", "x y", lambda xp, x, y: _times_log(xp, x, y, xp.log1p(y)))
_define("expit", "x", sigmoid, lambda xp, x: {"x": lambda: expit(x) * expit(-x)})
_define("log_expit", "x", lambda xp, x: -log1pexp(xp, -x), lambda xp, x: {"x": lambda: expit(-x)})


def gammainc(a: Array, x: Array) -> Result:
    """The regularised lower incomplete gamma function P(a, x), for a >= 0 and x >= 0."""
    return _special("gammainc", a, x)


def gammaincc(a: Array, x: Array) -> Result:
    """The regularised upper incomplete gamma function, ``1 - gammainc(a, x)``."""
    return _special("gammaincc", a, x)


def gammaincinv(a: Array, y: Array) -> Result:
    """The x at which ``gammainc(a, x)`` is y."""
    return _special("gammaincinv", a, y)


def gammainccinv(a: Array, y: Array) -> Result:
    """The x at which ``gammaincc(a, x)`` is y."""
    return _special("gammainccinv", a, y)


def betainc(a: Array, b: Array, x: Array) -> Result:
    """The regularised incomplete beta function, for a >= 0, b >= 0 and x from 0 to 1."""
    return _special("betainc", a, b, x)


def betaincc(a: Array, b: Array, x: Array) -> Result:
    """The complement of the regularised incomplete beta function, ``1 - betainc(a, b, x)``."""
    return _special("betaincc", a, b, x)


def betaincinv(a: Array, b: Array, y: Array) -> Result:
    """The x at which ``betainc(a, b, x)`` is y."""
    return _special("betaincinv", a, b, y)


def ndtr(x: Array) -> Result:
    """The standard normal distribution's cdf."""
    return _special("ndtr", x)


def log_ndtr(x: Array) -> Result:
    """The logarithm of ``ndtr(x)``, which stays finite far out in the lower tail."""
    return _special("log_ndtr", x)


def ndtri(p: Array) -> Result:
    """The x at which ``ndtr(x)`` is p."""
    return _special("ndtri", p)


def gammaln(x: Array) -> Result:
    """The logarithm of the gamma function's absolute value."""
    return _special("gammaln", x)


def digamma(z: Array) -> Result:
    """The derivative of ``gammaln``."""
    return _special("digamma", z)


def betaln(a: Array, b: Array) -> Result:
    """The logarithm of the beta function's absolute value."""
    return _special("betaln", a, b)


def xlogy(x: Array, y: Array) -> Result:
    """The product ``x * log(y)``, which is 0 where x is 0 unless y is NaN."""
    return _special("xlogy", x, y)


def xlog1py(x: Array, y: Array) -> Result:
    """The product ``x * log1p(y)``, which is 0 where x is 0 unless y is NaN."""
    return _special("xlog1py", x, y)


def expit(x: Array) -> Result:
    """The logistic sigmoid, ``1 / (1 + exp(-x))``."""
    return _special("expit", x)


def log_expit(x: Array) -> Result:
    """The logarithm of ``expit(x)``, without overflow or cancellation."""
    return _special("log_expit", x)
