"""The continuous laws at the ends of the floats, against mpmath."""

import itertools
import random
from functools import cache

import mpmath as mp
import numpy as np
from mpmath import mpf

import aapi_random as ar
from aapi_random.conformance._data.formulas import TEXTBOOK, reduced

# Log-gammas of 1e311 cancel, and leave the complement of a tail, which may be 1e-324.
DIGITS = 700
# As docs/accuracy.md states them for inputs of any size.
BOUNDS = {"float64": 1e-11, "float32": 1e-4}
TAILS = ("cdf", "sf", "logcdf", "logsf")

loggamma = cache(mp.loggamma)


class TooCloseToTheMeanError(ArithmeticError):
    """Beside the mean of a law with a huge shape, the references' sums do not end."""


def _fraction(terms, tolerance):
    """``1 / (1 + t1 / (1 + t2 / ...))``, by Lentz's method, two terms at a time."""
    value, upper, lower = mpf(1), mp.inf, mpf(1)
    for pair in itertools.islice(terms, 1500):
        changes = []
        for term in pair:
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            changes.append(upper * lower)
        value *= changes[0] * changes[1]
        if max(abs(change - 1) for change in changes) < tolerance:
            return value
    raise TooCloseToTheMeanError


def _with_complement(logarithm):
    """Both tails' logarithms, from the first."""
    if logarithm < -5000:
        return logarithm, mpf(0)
    if logarithm < -1:
        return logarithm, mp.log1p(-mp.exp(logarithm))
    return logarithm, mp.log(-mp.expm1(logarithm))


def _beta(a, b, odds):
    """DLMF 8.17.22."""
    if odds > (a + 1) / (b + 1):
        return _beta(b, a, 1 / odds)[::-1]
    if min(a, b) > 1e6 and abs(odds * b / a - 1) < 1 / mp.sqrt(min(a, b)):
        raise TooCloseToTheMeanError
    x = odds / (1 + odds)
    terms = (
        (
            -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)),
            (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)),
        )
        for m in itertools.count()
    )
    first = a * mp.log(odds) - (a + b) * mp.log1p(odds) - mp.log(a)
    first += loggamma(a + b) - loggamma(a) - loggamma(b)
    return _with_complement(first + mp.log(_fraction(terms, mpf(1e-25) * min(a, 1))))


def _gamma(a, y):
    """DLMF 8.9.1 and 8.9.2."""
    if a > 1e6 and abs(y - a) < mp.sqrt(a):
        raise TooCloseToTheMeanError
    first, counts = a * mp.log(y) - y - loggamma(a), itertools.count()
    if y > a + 1:
        terms = (((m + 1 - a) / y, (m + 1) / y) for m in counts)
        return _with_complement(first + mp.log(_fraction(terms, 1e-25) / y))[::-1]
    terms = (
        (
            -(a + m) * y / ((a + 2 * m) * (a + 2 * m + 1)),
            (m + 1) * y / ((a + 2 * m + 1) * (a + 2 * m + 2)),
        )
        for m in counts
    )
    return _with_complement(first + mp.log(_fraction(terms, mpf(1e-25) * min(a, 1)) / a))


def _exp(t):
    """Beyond these limits no float tells the difference, and mpmath would not end."""
    return mp.exp(min(max(t, -(10**5)), 10**5))


def _exponential(log_t):
    t = _exp(log_t)
    return (log_t, -t) if log_t < -2000 else _with_complement(-t)[::-1]


def _symmetric(z, log_beyond):
    both = _with_complement(log_beyond if z else -mp.log(2))
    return both[::-1] if z > 0 else both


def _mills_ratio(z):
    if z < 60:
        return mp.ncdf(-z) / mp.npdf(z)
    terms = (((2 * m + 1) / z**2, (2 * m + 2) / z**2) for m in itertools.count())
    return _fraction(terms, mp.eps * 1e3) / z


def _log_normal_density(z):
    return -(z * z + mp.log(2 * mp.pi)) / 2


@mp.workdps(40)
def _normal(z):
    return _symmetric(z, _log_normal_density(z) + mp.log(_mills_ratio(abs(z))))


def _log_normal_mass(low, high, mode):
    """Between two standard points, over the density at the mode."""
    if high <= 0:
        return _log_normal_mass(-high, -low, mode)
    if low < 0:
        return mp.log((mp.erf(high / mp.sqrt(2)) - mp.erf(low / mp.sqrt(2))) * mp.sqrt(mp.pi / 2))
    fall = (high - low) * (high + low) / 2
    cut = mp.exp(-fall) * _mills_ratio(high) if fall < 2000 else 0
    return (mode - low) * (mode + low) / 2 + mp.log(_mills_ratio(low) - cut)


def _truncated(loc, scale, *points):
    """Both tails' logarithms, and the log-density."""
    low, high, z = ((point - loc) / scale for point in points)
    mode = min(max(low, 0), high)
    whole, *parts = (_log_normal_mass(*ends, mode) for ends in [(low, high), (low, z), (z, high)])
    return *(part - whole for part in parts), (mode - z) * (mode + z) / 2 - whole - mp.log(scale)


def _student_t(df, z):
    return _symmetric(z, z and _beta(df / 2, mpf(0.5), df / z**2)[0] - mp.log(2))


def _wald(mean, scale, x):
    a, b = (mp.sqrt(scale / x) * (x / mean + sign) for sign in (-1, 1))
    ratios = _mills_ratio(abs(a)) + (-1 if a > 0 else 1) * _mills_ratio(b)
    both = _with_complement(_log_normal_density(a) + mp.log(ratios))
    return both[::-1] if a > 0 else both


def _extreme_value(shape, loc, scale, x):
    y = reduced(shape, (x - loc) / scale)
    return -(1 + shape) * y - _exp(-y) - mp.log(scale)


def _placed(tails):
    return lambda *given: tails(*given[:-3], (given[-1] - given[-3]) / given[-2])


def _from_textbook(name):
    return lambda *given: tuple(map(mp.log, TEXTBOOK[name].tails(*given)))


# Each law's kinds of parameters, and the logarithms of its two tails.
LAWS = {
    "Normal": ("ls", _placed(_normal)),
    "Cauchy": ("ls", _placed(lambda z: _student_t(mpf(1), z))),
    "Gumbel": ("ls", _placed(lambda z: _exponential(-z)[::-1])),
    "Laplace": ("ls", _placed(lambda z: _symmetric(z, -abs(z) - mp.log(2)))),
    "Logistic": ("ls", _placed(lambda z: _symmetric(z, -abs(z) - mp.log1p(_exp(-abs(z)))))),
    "StudentT": ("sls", _placed(_student_t)),
    "LogNormal": ("ls", lambda mean, sigma, x: _normal((mp.log(x) - mean) / sigma)),
    "Exponential": ("s", lambda scale, x: _exponential(mp.log(x / scale))),
    "Rayleigh": ("s", lambda scale, x: _exponential(mp.log((x / scale) ** 2 / 2))),
    "Weibull": ("ss", lambda a, scale, x: _exponential(a * mp.log(x / scale))),
    "Pareto": ("ss", lambda a, scale, x: _exponential(mp.log(a * mp.log1p(x / scale)))),
    "HalfNormal": ("s", lambda scale, x: _gamma(mpf(0.5), (x / scale) ** 2 / 2)),
    "HalfCauchy": ("s", _from_textbook("HalfCauchy")),
    "InverseGamma": ("ss", lambda shape, scale, x: _gamma(shape, scale / x)[::-1]),
    "GeneralizedExtremeValue": ("lls", _placed(lambda c, z: _exponential(-reduced(c, z))[::-1])),
    "GeneralizedPareto": ("lls", _placed(lambda c, z: _exponential(mp.log(reduced(c, z))))),
    "Power": ("s", lambda a, x: _exponential(mp.log(-a * mp.log(x)))[::-1]),
    "Gamma": ("ss", lambda shape, scale, x: _gamma(shape, x / scale)),
    "ChiSquare": ("s", lambda df, x: _gamma(df / 2, x / 2)),
    "Beta": ("ss", lambda a, b, x: _beta(a, b, x / (1 - x))),
    "F": ("ss", lambda m, n, x: _beta(m / 2, n / 2, m * x / n)),
    "Wald": ("ss", _wald),
    "TruncatedNormal": ("lsll", lambda *given: _truncated(*given)[:2]),
    "Uniform": ("ll", _from_textbook("Uniform")),
    "Triangular": ("lll", _from_textbook("Triangular")),
}
# Where the textbook's form takes an exponential that mpmath cannot hold.
_LOG_DENSITIES = {
    "TruncatedNormal": lambda *given: _truncated(*given)[2],
    "Gumbel": lambda loc, s, x: (loc - x) / s - _exp((loc - x) / s) - mp.log(s),
    "GeneralizedExtremeValue": _extreme_value,
    "Weibull": lambda a, s, x: mp.log(a / x) + min(t := a * mp.log(x / s), 10**5) - _exp(t),
}


def _sizes(info):
    least, tiny, most = map(float, (info.smallest_subnormal, info.smallest_normal, info.max))
    small = [least, 3 * least, tiny / 100, 5 * tiny, tiny**0.7, float(info.eps) ** 1.2, 1e-3]
    large = [1e3, float(info.eps) ** -1.2, most**0.7, most / 1e8, most / 3, most]
    return np.array([*small, 0.3, 1, 2, 20, *large], info.dtype).tolist()


def _levels(info):
    small = [info.smallest_subnormal, info.tiny**0.9, 1e-10]
    return np.array([*small, 0.05, 0.4, 0.5, 0.95, 1 - info.epsneg], info.dtype).tolist()


def is_halved_inexactly(*dfs):
    return np.any([df / 2 * 2 != df for df in dfs], axis=0)


def _is_ill_conditioned(name, parameters, x, of_levels, info):
    """The two corners for which docs/accuracy.md gives other bounds."""
    tiny, most = float(info.tiny), float(info.max)
    if name == "TruncatedNormal" and not of_levels:
        loc, scale, low, high = parameters
        is_remote = abs(min(max(loc, low), high) - loc) / scale >= most / 8
        return is_remote and min(abs(x - low), abs(x - high)) < 1e5 * tiny
    is_rounded = name in ("ChiSquare", "F") and is_halved_inexactly(
        *np.array(parameters, info.dtype)
    )
    return is_rounded and (of_levels or (name == "F" and not tiny < x < most / 4))


def points(name, dtype, count, of_levels=False):
    """Seeded rows of good parameters, each with a level or a point inside the support."""
    info, pick, found = np.finfo(dtype), random.Random(name), set()
    sizes = _sizes(info)
    values = {"s": sizes, "l": [0.0] * 9 + sizes[::2] + [-x for x in sizes[1::2]] + sizes[-1:]}
    for _ in range(50 * count):
        parameters = [pick.choice(values[kind]) for kind in LAWS[name][0]]
        x = pick.choice([*values["l"], *sizes, 1 - float(info.epsneg)])
        try:
            least, greatest = getattr(ar.stats, name)(*np.array(parameters, dtype)).support()
        except ValueError:
            continue
        if _is_ill_conditioned(name, parameters, x, of_levels, info):
            continue
        if of_levels or least < x < greatest:
            found.add((*parameters, pick.choice(_levels(info)) if of_levels else x))
        if len(found) == count:
            break
    return sorted(found)


@cache
def log_tails(name, *given):
    *parameters, x = map(mpf, given)
    least, greatest = TEXTBOOK[name].support(*parameters)
    if least < x < greatest:
        return LAWS[name][1](*parameters, x)
    return (-mp.inf, mpf(0)) if x <= least else (mpf(0), -mp.inf)


@cache
def _exact(name, method, row):
    if method == "logpdf":
        return float(_LOG_DENSITIES.get(name, TEXTBOOK[name].log_density)(*map(mpf, row)))
    logarithm = log_tails(name, *row)[method.endswith("sf")]
    return float(logarithm if method.startswith("log") else _exp(logarithm))


@mp.workdps(DIGITS)
def _is_value(name, method, row, found, info):
    most = float(info.max)
    found, exact = np.clip([found, _exact(name, method, row)], -most, most).tolist()
    size = max(abs(exact), 1 if method == "logpdf" else float(info.tiny))
    return abs(found - exact) <= BOUNDS[info.dtype.name] * size


@mp.workdps(DIGITS)
def _is_quantile(name, method, row, found, info):
    """Whether a point within the bound of this one has a tail within the bound of the level."""
    (*parameters, q), bound, most = row, BOUNDS[info.dtype.name], float(info.max)
    if np.isnan(found):
        return False
    x = mpf(min(max(found, -most), most))
    # A sum with loc rounds as loc does.
    loc = parameters[-2] if LAWS[name][0].endswith("ls") and name != "LogNormal" else 0
    slack = bound * max(abs(x), float(info.tiny)) + float(info.eps) * abs(loc)
    lesser, spare = min(q, 1 - q), 0
    if name == "TruncatedNormal":
        centre, scale, low, high = map(mpf, parameters)
        spare = float(info.tiny) * max(1, (low - centre) / scale, (centre - high) / scale)
        slack += 1e5 * float(info.tiny)
    ends = [end if abs(end) < most else end * mp.inf for end in (x - slack, x + slack)]
    is_upper = (method == "isf") == (q <= 0.5)
    tails = sorted(log_tails(name, *parameters, end)[is_upper] for end in ends)
    levels = mp.log(max(lesser - spare, 0)), mp.log(lesser + spare)
    return tails[0] - bound <= levels[1] and levels[0] <= tails[1] + bound


@mp.workdps(DIGITS)
def is_tail_gradient(name, row, upper, place, found):
    """Whether it is a log-tail's derivative in the parameter at that place of a float64 row."""
    step, most = mpf(1e-15), np.finfo(float).max
    before, value, after = (
        LAWS[name][1](*(mpf(x) * (1 + side * step * (i == place)) for i, x in enumerate(row)))[
            upper
        ]
        for side in (-1, 0, 1)
    )
    exact = float((after - before) / (2 * step * row[place]))
    found, exact = np.clip([found, exact], -most, most).tolist()
    size = abs(exact) + min(1, abs(float(value))) / max(1, row[place])
    return abs(found - exact) <= 1e-10 * size + 1e-300


def faults(name, method, dtype, rows):
    """Each row whose result is not right, with that result."""
    *parameters, x = np.array(rows, dtype).T
    results = getattr(getattr(ar.stats, name)(*parameters), method)(x).tolist()
    is_right = _is_quantile if method in ("ppf", "isf") else _is_value
    for row, found in zip(rows, results, strict=True):
        try:
            if not is_right(name, method, row, found, np.finfo(dtype)):
                yield row, found
        except TooCloseToTheMeanError:
            if np.isnan(found):
                yield row, found
