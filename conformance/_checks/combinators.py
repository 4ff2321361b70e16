"""The laws that are made of laws, against their textbook formulas in mpmath."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np
import pytest

from .._cases.laws import Law
from .._formats import FLOATS
from .._probe import Code, Probe, arguments, require, require_close
from .._statistics import pairings_within, quartiles, require_fit, require_independent
from .registry import check, computed, widest

_ERRORS = {"float64": 1e-10, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}
_TANH = "lambda xp, x: xp.tanh(x), lambda xp, y: xp.atanh(y)"


class CombinatorCase(NamedTuple):
    """A law of two parameters, whose values are exact in each dtype.

    Attributes:
        source: Its constructor's call, with ``{0}`` and ``{1}`` for the parameters and ``{2}`` for
            the options of each constructor.
        cdf: Of a point and the parameters, in mpmath.
        points: Where the law has a density, or else an atom.
        bad: Values that the two parameters must not have.
    """

    class_name: str
    source: str
    parameters: Mapping[str, float]
    cdf: Callable[..., Any]
    points: Sequence[float]
    bad: tuple[float, float]
    atoms: Sequence[float] = ()
    form: str = ""
    dtypes: Sequence[str] = FLOATS

    @property
    def name(self) -> str:
        return f"stats.{self.class_name}"

    @property
    def is_discrete(self) -> bool:
        return "Poisson" in self.source

    def pdf(self, x: Any, *parameters: Any) -> Any:
        h = mp.mpf(10) ** -40
        rise = self.cdf(x + h, *parameters) - self.cdf(x - h, *parameters)
        return rise if x in self.atoms or self.is_discrete else rise / (2 * h)


def _logistic(x: Any) -> Any:
    return 1 / (1 + mp.exp(-x))


def _truncated(x: Any, loc: Any, low: Any) -> Any:
    start, end, own = (_logistic(y - loc) for y in (low, 3, min(max(x, low), 3)))
    return (own - start) / (end - start)


def _inflated(x: Any, lam: Any, p: Any) -> Any:
    terms = (lam**k / mp.factorial(k) for k in range(int(mp.floor(min(x, 40))) + 1))
    return 0 if x < 0 else p + (1 - p) * mp.exp(-lam) * sum(terms)


CASES = [
    CombinatorCase(
        "Truncated",
        "Truncated(Logistic({0}, {2}), {1}, 3, {2})",
        {"base.loc": 0.5, "low": -1.0},
        _truncated,
        [-0.875, 0.25, 2.875],
        (math.nan, 4.0),
    ),
    CombinatorCase(
        "Censored",
        "Censored(Logistic({0}, {2}), {1}, 3, {2})",
        {"base.loc": 0.5, "low": -1.0},
        lambda x, loc, low: 0 if x < low else 1 if x >= 3 else _logistic(x - loc),
        [0.25, 2.875, 3.0],
        (math.nan, 4.0),
        atoms=[3.0],
    ),
    CombinatorCase(
        "Mixture",
        "Mixture([Logistic({0}, {2}), Logistic(3, 0.5, {2})], "
        "xp.stack([xp.ones_like({1}), {1}], axis=-1), {2})",
        {"components.0.loc": -2.0, "p": 3.0},
        lambda x, loc, p: (_logistic(x - loc) + p * _logistic(2 * x - 6)) / (1 + p),
        [-8.0, 0.25, 7.0],
        (math.nan, -1.0),
    ),
    CombinatorCase(
        "Mixture",
        "Mixture(Logistic(xp.asarray([-2, 3], dtype={0}.dtype, device=device), "
        "{0}[..., None], {2}), logits=xp.stack([xp.zeros_like({1}), {1}], axis=-1), {2})",
        {"components.scale": 0.5, "logits": 1.0},
        lambda x, scale, logit: sum(
            _logistic(sign * logit) * _logistic((x - loc) / scale)
            for sign, loc in [(-1, -2), (1, 3)]
        ),
        [-6.0, 0.25, 7.0],
        (-1.0, math.nan),
        form="logits",
    ),
    CombinatorCase(
        "ZeroInflated",
        "ZeroInflated(Poisson({0}, {2}), {1}, {2})",
        {"base.lam": 3.5, "p": 0.25},
        _inflated,
        [0.0, 1.0, 9.0],
        (-1.0, 1.5),
    ),
    CombinatorCase(
        "ZeroInflated",
        "ZeroInflated(Logistic({0}, {2}), logits={1}, {2})",
        {"base.loc": 0.5, "logits": -1.0},
        lambda x, loc, logit: _logistic(logit) * (x >= 0) + _logistic(-logit) * _logistic(x - loc),
        [-2.0, 0.0, 4.0],
        (math.nan, math.nan),
        atoms=[0.0],
        form="logits",
    ),
    CombinatorCase(
        "Transformed",
        f"Transformed(Logistic({{0}}, {{1}}, {{2}}), {_TANH}, {{2}})",
        {"base.loc": 0.5, "base.scale": 0.25},
        lambda x, loc, scale: x > 0 if abs(x) >= 1 else _logistic((mp.atanh(x) - loc) / scale),
        [-0.75, 0.25, 0.875],
        (math.nan, -1.0),
    ),
    CombinatorCase(
        "Transformed",
        "Exponential({0}, {2}) * {1} + 1",
        {"base.scale": 0.5, "scale": -3.0},
        lambda x, scale, factor: mp.exp(min((1 - x) / (factor * scale), 0)),
        [-8.0, 0.25, 0.875],
        (-1.0, 0.0),
        form="operators",
    ),
]
# Its entries follow the law of the cdf, and its draws are of one entry each.
INDEPENDENT = CombinatorCase(
    "Independent",
    "Independent(Logistic({0}[..., None], {1}[..., None], {2}))",
    {"base.loc": 0.5, "base.scale": 2.0},
    lambda x, loc, scale: _logistic((x - loc) / scale),
    [],
    (math.nan, -1.0),
)
# Each call, with its value in mpmath. An array takes the place of each [number].
_HARD: dict[str, dict[str, float]] = {
    "Truncated": {
        "Truncated(Gamma(2.5), low=[1000]).logsf(1003)": -2.995511220827426,
        "Truncated(Gamma(2.5), low=[1000]).mean()": 1001.00149924888,
        "Truncated(Poisson([1e-12]), low=1).mean()": 1.0000000000005,
        "Truncated(Logistic(), [2], 2 + 2**-40).logpdf(2)": 40 * math.log(2),
        "Truncated(Logistic(), [-900], -800).ppf(0.5)": -800 - math.log(2),
    },
    "Censored": {
        "Censored(Normal(), low=[-40]).logpdf(-40)": -804.60844201375379,
        "Censored(Exponential(), high=[2]).mean()": -math.expm1(-2),
        "Censored(Geometric([0.5]), high=2000).logpmf(2000)": -1999 * math.log(2),
    },
    "Mixture": {
        "Mixture([Normal([0], 1), Normal(3, 2)], (0.5, 0.5)).logsf(60)": -411.08821718258555,
        "Mixture([Normal([0], 1), Normal(3, 2)], (0.5, 0.5)).var()": 4.75,
        "Mixture([Uniform([0], 1), Uniform(0, 2)], (0, 1)).logpdf_vjp(0.5)['p'][..., 0]": 1.0,
        "Mixture([Uniform(0, 1), Uniform(0, [2])]).logpdf_vjp(1.5)['components.1.high']": -0.5,
    },
    "ZeroInflated": {
        "ZeroInflated(Poisson([2000]), logits=-900).logpmf(0)": -900.0,
        "ZeroInflated(Poisson([3]), 0.25).var()": 3.9375,
    },
    "Transformed": {
        f"Transformed(Normal([5], 2), {_TANH}).logpdf(1 - 2**-20)": 10.909024976282795,
        "(3 - Exponential() * [2]).logcdf(-3997)": -2000.0,
        "(3 - Exponential() * [2]).entropy()": 1 + math.log(2),
    },
    "Independent": {
        "Independent(Exponential([2] * ones), 2).logpdf(ones)": -6 * math.log(2) - 3,
        "Independent(Exponential([2] * ones)).entropy()[..., 1]": 3 * math.log(2) + 3,
        "Independent(Normal([2] * ones), 2).kl(Independent(Normal(ones), 2))": 3.0,
        "Independent(Normal([2] * ones), 2).logpdf_vjp(ones, 3.0)['base.loc'][1, 2]": -3.0,
    },
}


def _qualified(source: str) -> str:
    return re.sub(r"\b([A-Z]\w+\()", r"ar.stats.\1", source)


def _made(probe: Probe, case: CombinatorCase, *given: Any, **options: Any) -> Code:
    arrays = [probe.array(x, probe.dtype) for x in given or case.parameters.values()]
    source = _qualified(case.source).format(*arrays, arguments(**options))
    return probe.let(source, "law")


def _require_value(probe: Probe, code: str, expected: Any, least: float = 0.0) -> None:
    """The error is relative to the value, or to ``least``."""
    expected = np.array(expected, float)
    allowed = _ERRORS[probe.dtype] * np.maximum(np.abs(expected), least)
    require_close(probe.result(probe.let(code)), expected, allowed, code)


def _drawn(probe: Probe, case: CombinatorCase, law: Code, call: str) -> Any:
    dtype = probe.target.widest_integer if case.is_discrete else probe.dtype
    return probe.result(probe.let(f"{law}.sample({call}, dtype={dtype!r})"), dtype)


@check(CASES, computed)
@mp.workdps(100)  # type: ignore[untyped-decorator]
def densities_tails_and_quantiles(probe: Probe, case: CombinatorCase) -> None:
    law, x = _made(probe, case), probe.array(case.points, probe.dtype, "x")
    given, points = [*map(mp.mpf, case.parameters.values())], [*map(mp.mpf, case.points)]
    tails = np.array([case.cdf(own, *given) for own in points], object)
    logs = [mp.log(case.pdf(own, *given)) for own in points]
    _require_value(probe, f"{law}.logpdf({x})", logs, least=1.0)
    _require_value(probe, f"{law}.cdf({x})", tails)
    _require_value(probe, f"{law}.logsf({x})", [*map(mp.log, 1 - tails)])
    if probe.dtype == probe.target.widest_float:
        # Any level within the jump of an atom has that atom as its quantile.
        below = np.array([case.cdf(own - mp.mpf(10) ** -40, *given) for own in points], object)
        q = probe.array([*map(float, (tails + below) / 2)], probe.dtype, "q")
        _require_value(probe, f"{law}.ppf({q})", case.points, least=10.0)


@check(CASES, widest)
@mp.workdps(100)  # type: ignore[untyped-decorator]
def gradients(probe: Probe, case: CombinatorCase) -> None:
    law, x = _made(probe, case), probe.array(case.points, probe.dtype, "x")
    found = probe.let(f"{law}.logpdf_vjp({x}, 2.0, wrt={[*case.parameters]})", "gradients")
    given, h = np.array([*map(mp.mpf, case.parameters.values())]), mp.mpf(10) ** -25

    def likelihood(parameters: Any) -> Any:
        return sum(mp.log(case.pdf(mp.mpf(own), *parameters)) for own in case.points)

    for name, step in zip(case.parameters, np.eye(2, dtype=int) * h, strict=True):
        slope = (likelihood(given + step) - likelihood(given - step)) / h
        last = "[..., -1]" * probe.value(found)[name].ndim
        _require_value(probe, f"{found}[{name!r}]{last}", slope, least=1.0)


_PLAIN = [*(case for case in CASES if not case.form), INDEPENDENT]


@check(_PLAIN, widest, lambda case, dtype: _HARD[case.class_name].items())
def hard_values(probe: Probe, case: CombinatorCase, known: tuple[str, float]) -> None:
    probe.needs("float64")
    is_spared = probe.target.is_generic and not probe.settings.is_thorough
    if is_spared and re.match(r"Truncated\((Gamma|Poisson).*mean", known[0]):
        pytest.skip("on the generic path, this quadrature is left to the thorough level")
    probe.array([[1.0] * 3] * 2, probe.dtype, "ones")
    source = re.sub(
        r"\[([-\de]+|0\.5)\]", lambda x: probe.array(float(x[1]), probe.dtype), known[0]
    )
    _require_value(probe, _qualified(source), known[1])


@check([*CASES, INDEPENDENT], widest)
def bad_parameters(probe: Probe, case: CombinatorCase) -> None:
    """They raise by name. Unchecked, they give NaN or -1 in their own place of a batch alone."""
    for i, name in enumerate(case.parameters):
        given = [[x, case.bad[i] if j == i else x] for j, x in enumerate(case.parameters.values())]
        arrays = [probe.array(x, probe.dtype) for x in given]
        if not probe.target.is_lazy:
            source = _qualified(case.source).format(*arrays, "")
            probe.refuses(source, ValueError, name.rpartition(".")[2])
        if name == "scale":  # An operator has no option to leave its operand unchecked.
            continue
        law = _made(probe, case, *given, validate=False)
        good, bad = probe.result(probe.let(f"{law}.logpdf({[*case.points, 0.5][:1]})"))
        require(np.isfinite(good) and np.isnan(bad), f"logpdf gave {good} and {bad}")
        drawn = _drawn(probe, case, law, f"{probe.key}, (99, 2)")
        good, bad = np.moveaxis(drawn == -1 if case.is_discrete else np.isnan(drawn), 1, 0)
        # A draw that does not choose the bad part of a mixture is an ordinary one.
        is_chosen = "." in name and case.class_name in ("Mixture", "ZeroInflated")
        is_marked = bad.any() if is_chosen else bad.all()
        require(is_marked and not good.any(), f"{good.sum()} and {bad.sum()} draws are marked")


@check([*CASES, INDEPENDENT], computed)
def draws_follow_the_law(probe: Probe, case: CombinatorCase) -> None:
    count, given = probe.settings.draws // 4, case.parameters.values()
    drawn = _drawn(probe, case, _made(probe, case), f"{probe.key}, {count}").ravel()
    cdf = np.vectorize(lambda x: float(case.cdf(mp.mpf(x), *given)), otypes=[float])
    reference = Law(cdf, -1000, 1000, case.is_discrete)
    require_fit(drawn, reference, probe.dtype, "nearest", probe.alarm_rate())
    labels = quartiles(drawn, np.zeros(count, int), probe.seed)
    require_independent(pairings_within(labels), probe.alarm_rate())


@check([*CASES, INDEPENDENT], widest)
def draws_depend_on_key_and_position(probe: Probe, case: CombinatorCase) -> None:
    law = _made(probe, case)
    whole = _drawn(probe, case, law, f"{probe.key}, (4, 5)")
    for call, expected in {
        f"{probe.key}, 7": whole.reshape(20, *whole.shape[2:])[:7],
        f"{probe.key}, (4, 5), region=np.s_[1:, ::2]": whole[1:, ::2],
        f"ar.Generator.from_key({probe.key}), (4, 5)": whole,
    }.items():
        probe.require_same(_drawn(probe, case, law, call), expected, call)
