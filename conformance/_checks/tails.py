"""Tails and quantiles against stored high-precision values, and draws against the class's cdf."""

import re
from collections.abc import Sequence
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from .._cases.distributions import CONTINUOUS, OF_ONE_VARIABLE, ROWS, DistributionCase, in_each_form
from .._cases.scores import DENSITY_TOLERANCES, TAIL_GRADIENT_TOLERANCES, stored_values
from .._formats import FORMATS, Values
from .._probe import Code, Probe, arguments, require, require_close
from .._settings import Settings
from .._statistics import require_shares
from .registry import check, computed, main, routine, widest
from .scoring import call, column, made, padded, per_input, require_near, stacked, upload

_CASES, _CONTINUOUS = in_each_form(OF_ONE_VARIABLE), in_each_form(CONTINUOUS)
_TAILS, _QUANTILES = ("cdf", "sf"), ("ppf", "isf")


@check(_CASES, main)
def values(probe: Probe, case: DistributionCase) -> None:
    """Each tail by itself, and its logarithm both near 0 and far past underflow."""
    records = padded(stored_values(case.stored_name, probe.dtype))
    inputs = upload(probe, stacked(records, "inputs"))
    for name, logs in zip(_TAILS, column(records, "tails").T, strict=True):
        require_near(probe, call(probe, name, inputs), np.exp(logs), np.exp(logs), name)
        require_near(probe, call(probe, f"log{name}", inputs), logs, -logs, f"log{name}")


def _of_gradients(case: DistributionCase, settings: Settings) -> Sequence[str]:
    return (routine(computed) if case.is_count else main)(case, settings)


@check(_CASES, _of_gradients)
def gradients(probe: Probe, case: DistributionCase) -> None:
    records = padded(stored_values(case.stored_name, probe.dtype))
    given, tails = stacked(records, "inputs"), column(records, "tails").T
    inputs, slopes = upload(probe, given), stacked(records, "tail_gradients")
    looser = TAIL_GRADIENT_TOLERANCES[probe.dtype] / DENSITY_TOLERANCES[probe.dtype]
    for tail, logs, others in zip(_TAILS, tails, tails[::-1], strict=True):
        result = call(probe, f"log{tail}_vjp", inputs)
        require(set(probe.value(result)) == set(slopes), f"the gradients are not {list(slopes)}")
        # The two tails change by opposite amounts.
        for name, lesser in slopes.items():
            own, other = per_input(logs, lesser), per_input(others, lesser)
            odds = np.exp(other - own + np.log(np.abs(lesser))) * np.sign(lesser)
            slope = np.where(own <= other if tail == "cdf" else own < other, lesser, -odds)
            # Where a gradient crosses 0, its size is that of a change of the input by itself.
            size = np.abs(slope) + np.minimum(-own, 1) / np.maximum(np.abs(given[name]), 1)
            what = f"log{tail}'s gradient in {name}"
            require_near(probe, f"{result}[{name!r}]", slope, looser * size, what)


def _level(probe: Probe, logs: Values) -> tuple[Values, Values]:
    """Probabilities in the dtype, and whether each is far enough from 0 and 1 to be inverted."""
    q = FORMATS[probe.dtype].round(np.exp(logs))
    return q, (q > FORMATS[probe.dtype].tiny) & (q < 0.999)


@check(_CONTINUOUS, computed)
def quantiles(probe: Probe, case: DistributionCase) -> None:
    """Each stored point is the quantile of its tail, to the tolerance in the point or the tail."""
    records = padded(stored_values(case.stored_name, probe.dtype))
    given, densities = stacked(records, "inputs"), column(records, "value")
    inputs = upload(probe, {name: x for name, x in given.items() if name != "x"})
    for name, logs in zip(_QUANTILES, column(records, "tails").T, strict=True):
        q, is_usable = _level(probe, logs)
        result = call(probe, name, inputs | upload(probe, {"x": np.where(is_usable, q, nan)}))
        size = np.abs(given["x"]) + np.exp(logs - densities)
        require_near(probe, result, np.where(is_usable, given["x"], nan), size, name)


@check([case for case in _CASES if case.is_count], computed)
def count_quantiles(probe: Probe, case: DistributionCase) -> None:
    """A count is the quantile of its own tail, and of a level within its step."""
    records = padded(stored_values(case.stored_name, probe.dtype))
    given, masses = stacked(records, "inputs"), np.exp(column(records, "value"))
    inputs, tails = upload(probe, given), column(records, "tails").T
    for name, tail, logs, sign in zip(_QUANTILES, _TAILS, tails, (-1, 1), strict=True):
        inner, is_usable = _level(probe, np.log(np.exp(logs) + sign * masses / 2))
        # A step that is too small for the dtype cannot be told from the next.
        is_usable &= masses > 100 * DENSITY_TOLERANCES[probe.dtype] * inner
        is_usable &= (np.exp(logs) > FORMATS[probe.dtype].tiny) | (logs == -inf)
        own = probe.result(call(probe, tail, inputs))
        is_usable &= (own < 1) | (tails[1] == -inf)
        # One search serves both rows of levels.
        levels, counts = (np.where(is_usable, x, nan) for x in ([inner, own], given["x"]))
        result = call(probe, name, inputs | upload(probe, {"x": levels}))
        for row, what in enumerate([name, f"{name} of {tail}"]):
            require_near(probe, f"{result}[{row}, :]", counts, 0, what)


# By class: parameters, a count, and the cdf there, which a float holds exactly.
_TIES: dict[str, list[tuple[float, ...]]] = {
    "Binomial": [(1, 0.75, 0, 0.25), (2, 0.25, 0, 0.5625), (4, 0.5, 2, 0.6875), (9, 0.5, 4, 0.5)],
    "BetaBinomial": [(7, 1, 1, 2, 0.375), (9, 2.5, 2.5, 4, 0.5), (1, 1, 3, 0, 0.75)],
    "DiscreteUniform": [(1, 7, 3, 0.5), (-5, 19, 3, 0.375)],
    "Geometric": [(0.25, 2, 0.4375), (0.5, 7, 1 - 2**-7)],
    "Hypergeometric": [(5, 5, 5, 2, 0.5), (1, 3, 1, 0, 0.75)],
    "NegativeBinomial": [(3, 0.5, 2, 0.5), (2, 0.75, 1, 0.84375)],
}


@check([case for case in OF_ONE_VARIABLE if case.class_name in _TIES], routine(computed))
def ties(probe: Probe, case: DistributionCase) -> None:
    """A level that equals a tail exactly gives that tail's count, and not the next."""
    *parameters, counts, levels = np.transpose(padded(_TIES[case.class_name]))
    inputs = upload(probe, dict(zip(case.parameters, parameters, strict=True)))
    for name, q in zip(_QUANTILES, (levels, 1 - levels), strict=True):
        require_near(probe, call(probe, name, inputs | upload(probe, {"x": q})), counts, 0, name)


# How many halvings from 1 a level lies, or from 0. Only those that a dtype holds are used.
_HALVINGS = (10, 17, 24, 30, 40, 50, 53, 80, 120, 300, 1000)


@check(_CASES, routine(computed))
def extreme_levels(probe: Probe, case: DistributionCase) -> None:
    """The tails on either side of a quantile enclose its level, also very near 0 and 1."""
    number, tolerance = FORMATS[probe.dtype], DENSITY_TOLERANCES[probe.dtype]
    masses = [(2.0**-n, False) for n in _HALVINGS if 2.0**-n > number.tiny]
    masses += [(2.0**-n, True) for n in _HALVINGS if n <= number.digits]
    laws = stored_values(f"{case.stored_name}.moments", probe.dtype)[:2]
    records, pairs = zip(*padded(list(product(laws, masses))), strict=True)
    inputs, (mass, is_near_1) = upload(probe, stacked(records, "inputs")), np.transpose(pairs)
    level = np.where(is_near_1, 1 - mass, mass)
    # A count is the quantile of its own rounded tail, and that is coarse near 1.
    slack = tolerance * mass + case.is_count * is_near_1 * number.epsilon
    for name, is_upper in zip(_QUANTILES, (is_near_1 == 1, is_near_1 == 0), strict=True):
        x = probe.result(call(probe, name, inputs | upload(probe, {"x": level})))
        x = np.clip(x.astype(np.float64), -number.largest, number.largest)
        reach = tolerance * np.abs(x) + number.tiny
        ends = (x - np.maximum(reach, case.is_count), x + reach)
        sides = [inputs | upload(probe, {"x": number.round(end)}) for end in ends]
        lower, upper = ([probe.result(call(probe, t, side)) for side in sides] for t in _TAILS)
        least, most = np.where(is_upper, upper[::-1], lower).astype(np.float64)
        enclosed = np.clip(mass, least, most)
        require_close(enclosed, mass, slack, f"the lesser tail beside the result of {name}")


def _at(probe: Probe, parameters: dict[str, Any], points: Any) -> dict[str, Any]:
    rows = {name: row for name, row in parameters.items() if isinstance(row, list)}
    return parameters | upload(probe, rows | {"x": padded(points)})


@check(_CASES, widest)
def edges(probe: Probe, case: DistributionCase) -> None:
    """Past the support the tails are 0 and 1 and have no gradient. Its ends are quantiles."""
    record = stored_values(f"{case.stored_name}.moments", probe.dtype)[0]
    (low, high), parameters = record["support"], record["inputs"]
    inputs = _at(probe, parameters, [-inf, low - 0.5, high + 0.5, inf, nan])
    lower = np.array(padded([0, 0, 1, 1, nan]))
    for name, tail in zip(_TAILS, (lower, 1 - lower), strict=True):
        require_near(probe, call(probe, name, inputs), tail, 0, name)
        require_near(probe, call(probe, f"log{name}", inputs), np.log(tail), 0, f"log{name}")
    inputs = _at(probe, parameters, [0, 1, -0.25, 1.5, inf, nan])
    for name, ends in zip(_QUANTILES, ([low, high], [high, low]), strict=True):
        require_near(probe, call(probe, name, inputs), padded([*ends, *[nan] * 4]), 0, name)
    if case.is_count:
        counts = _at(probe, parameters, [low, low + 0.75])
        steps = probe.result(call(probe, "cdf", counts))
        require_close(steps[1], steps[0], 0, "cdf between two counts")
        return
    inputs = _at(probe, parameters, [-inf, low - 0.5, high + 0.5, inf])
    for name in _TAILS:
        result = call(probe, f"log{name}_vjp", inputs)
        for label in probe.value(result):
            slope = probe.host(f"{result}[{label!r}]")
            require_close(slope, np.zeros_like(slope), 0, f"log{name}'s gradient in {label}")


def _sample(probe: Probe, distribution: str, size: int, **options: Any) -> Code:
    given = arguments(probe.key, size, **options)
    return probe.let(f"{distribution}.sample({given}, **where)", "draws")


@check(_CASES, widest)
def draws(probe: Probe, case: DistributionCase) -> None:
    """The share of the draws at or below each of some quantiles is the class's own cdf there."""
    n, levels = probe.settings.draws // 4, np.r_[0.001, np.arange(1, 47) / 47, 0.999]
    real, records = probe.target.widest_float, stored_values(case.stored_name, probe.dtype)[:2]
    laws = {name: x[:, None] for name, x in stacked(records, "inputs").items()}
    cuts = probe.host(call(probe, "ppf", upload(probe, laws | {"x": levels})))
    # A draw is rounded to its nearest float, so it may come from just above a cut.
    points = np.array([cuts, cuts + (0 if case.is_count else FORMATS[real].spacing(cuts))])
    wide = {name: probe.array(x.tolist(), real, name) for name, x in (laws | {"x": points}).items()}
    shares = probe.host(call(probe, "cdf", wide)).astype(np.float64)
    options = {} if case.is_count else {"dtype": real}
    for i, record in enumerate(records):
        drawn = np.sort(probe.host(_sample(probe, made(probe, record["inputs"]), n, **options)))
        require(drawn.shape == (n,), f"the sample has the shape {drawn.shape}")
        ends, firsts = np.unique(cuts[i], return_index=True)
        counts = np.searchsorted(drawn, ends, side="right")
        named = {f"at or below {end}": count for end, count in zip(ends, counts, strict=True)}
        require_shares(named, n, shares[0, i, firsts], probe.alarm_rate(), shares[1, i, firsts])


@check(ROWS, widest)
def draws_of_rows(probe: Probe, case: DistributionCase) -> None:
    """A sample is the sampler's, whose own case fits it, and it lies in the support."""
    parameters = stored_values(f"{case.stored_name}.moments", probe.dtype)[0]["inputs"]
    given = [
        np.array(x, int if name in case.whole else float).tolist() for name, x in parameters.items()
    ]
    sampler = re.sub("(?<=.)(?=[A-Z])", "_", case.class_name).lower()
    drawn = _sample(probe, made(probe, parameters), 48)
    direct = probe.let(f"ar.{sampler}({arguments(probe.key, *given, 48)}, **where)")
    require_close(probe.host(drawn), probe.host(direct), 0, "the sample")
    scores = probe.host(call(probe, "logpdf", parameters | {"x": drawn}))
    require(np.isfinite(scores).all(), "a draw is outside the support")
