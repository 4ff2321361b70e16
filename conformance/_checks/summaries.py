"""Shapes, modes, medians, intervals, higher moments, and the quantiles of logarithms."""

from itertools import permutations
from math import inf, log, nan
from typing import Any

import mpmath
import numpy as np

from .._cases.distributions import DISTRIBUTIONS, OF_ONE_VARIABLE, DistributionCase, in_each_form
from .._cases.scores import DENSITY_TOLERANCES, TAIL_GRADIENT_TOLERANCES, stored_values
from .._data.shape_moments import shape_moments
from .._formats import FORMATS, Values
from .._probe import Code, Probe, require
from .registry import check, computed, routine, widest
from .scoring import Records, call, column, made, padded, require_near, stacked, upload

_CASES, _OF_ONE_VARIABLE = in_each_form(DISTRIBUTIONS), in_each_form(OF_ONE_VARIABLE)
_LOG_QUANTILES = "ilogcdf", "ilogsf"
_exact = np.frompyfunc(mpmath.mpf, 1, 1)


def _derived(probe: Probe) -> float:
    """How much larger the error of an integral or a search may be than that of a closed form."""
    return TAIL_GRADIENT_TOLERANCES[probe.dtype] / DENSITY_TOLERANCES[probe.dtype]


def _ordinary(probe: Probe, case: DistributionCase, suffix: str = "") -> tuple[Records, Code]:
    """The first three records, and a batch of laws that repeats theirs."""
    records = stored_values(case.stored_name + suffix, probe.dtype)[:3]
    given = {name: x for name, x in stacked(padded(records), "inputs").items() if name != "x"}
    return records, probe.let(made(probe, upload(probe, given)), "law")


@check(_CASES, widest)
def shapes(probe: Probe, case: DistributionCase) -> None:
    """One law, a batch, and a batch that only the last parameter has."""
    records, batch = _ordinary(probe, case)
    one, last = records[0]["inputs"], list(case.parameters)[-1]
    partly = one | upload(probe, {last: [[one[last]] * 2] * 5})
    for law, shape in (made(probe, one), ()), (batch, (48,)), (made(probe, partly), (5, 2)):
        found = probe.value(f"({law}.batch_shape, {law}.event_shape)")
        require(found == (shape, np.shape(one["x"])), f"the two shapes are {found}")


def _descents(case: DistributionCase, mode: Any, points: Any, step: float) -> list[tuple[Any, Any]]:
    """Pairs of points, from the first of which to the second the density must not rise."""
    if np.ndim(mode) == 0:
        # A pole has no value, so the mode of a continuous law is only approached.
        near, far = (0, 1) if case.is_count else (step, 2 * step)
        pairs = [(mode + sign * near, mode + sign * far) for sign in (-1, 1)]
        return pairs + [(mode + mpmath.sign(x - mode) * near, x) for x in points]
    if case.is_count:
        moves = [a - b for a, b in permutations(np.eye(len(mode), dtype=int), 2)]
        return [(mode, mode + move) for move in moves]
    return [(mode, mode + (x - mode) * share) for x in points for share in (2**-6, 1)]


@check(_CASES, routine(computed))
@mpmath.workdps(50)  # type: ignore[untyped-decorator]
def mode(probe: Probe, case: DistributionCase) -> None:
    """The textbook's density falls on each side of the mode, and is no higher at other points."""
    records, law = _ordinary(probe, case)
    modes = probe.result(probe.let(f"{law}.mode()", "result")).astype(np.float64)
    points = [_exact(record["inputs"]["x"]) for record in records]
    for record, own, found in zip(records, points, modes, strict=False):
        parameters = [_exact(record["inputs"][name]) for name in case.parameters]
        ends = [np.array(end, float) for end in case.formulas.support(*parameters)]
        low, high = map(FORMATS[probe.dtype].round, ends)
        require(np.shape(found) == np.shape(own), f"a mode has the shape {np.shape(found)}")
        require(np.all((low <= found) & (found <= high)), f"the mode {found} is not in the support")
        if case.is_count and np.ndim(own):
            require(sum(found) == sum(own), f"the counts of the mode {found} have another sum")
        step = TAIL_GRADIENT_TOLERANCES[probe.dtype] * float(np.max(np.abs(found) + np.abs(own)))
        for pair in _descents(case, _exact(found), points if np.ndim(own) else [own], step):
            if np.all((ends[0] <= pair[1]) & (pair[1] <= ends[1])):
                near, far = (case.formulas.log_density(*parameters, x) for x in pair)
                require(not far > near + 1e-40, f"the density rises away from the mode {found}")


@check(_OF_ONE_VARIABLE, routine(widest))
def median_and_interval(probe: Probe, case: DistributionCase) -> None:
    """They are quantiles, which the checks of the tails hold to the references."""
    _, law = _ordinary(probe, case)
    confidence = np.array(padded([0.5, 0.875, 1 - 2.0**-20, 0, 1]))
    given = upload(probe, {"confidence": confidence, "q": (1 - confidence) / 2})
    ends = probe.let(f"{law}.interval({given['confidence']})")
    quantiles = [f"ppf({given['q']})", f"isf({given['q']})", "ppf(0.5)"]
    for result, name in zip(
        [f"{ends}[0]", f"{ends}[1]", f"{law}.median()"], quantiles, strict=True
    ):
        expected = probe.result(probe.let(f"{law}.{name}"))
        require_near(probe, result, expected, np.abs(expected), f"the result beside {name}")
    probe.refuses(f"{law}.interval(1.5)", ValueError, "confidence")


def _shape_of(case: DistributionCase, *parameters: Any) -> Any:
    if case.class_name == "Categorical":
        masses = [case.formulas.log_density(_exact(*parameters), k) for k in range(3)]
        p = np.exp(np.array(masses, float))
        steps = np.arange(3) - p @ np.arange(3)
        return p @ steps**3 / (p @ steps**2) ** 1.5, p @ steps**4 / (p @ steps**2) ** 2 - 3
    if case.class_name == "VonMises":  # Its moments are those of the angle from the mode.
        parameters = 0.0, parameters[1]
    return shape_moments(case.formulas, case.is_count, *parameters)


@check(_OF_ONE_VARIABLE, routine(computed))
def skewness_and_kurtosis(probe: Probe, case: DistributionCase) -> None:
    """Each case's second law is left out, since it may have a pole or a very heavy tail."""
    records = padded(stored_values(f"{case.stored_name}.moments", probe.dtype)[:3:2])
    law = probe.let(made(probe, upload(probe, stacked(records, "inputs"))), "law")
    both = np.transpose([_shape_of(case, *record["inputs"].values()) for record in records])
    for name, expected in zip(("skewness", "kurtosis"), both, strict=True):
        size = _derived(probe) * np.maximum(np.abs(expected), 1)
        require_near(probe, probe.let(f"{law}.{name}()", "result"), expected, size, name)


def _levels(probe: Probe, case: DistributionCase, records: Records, upper: bool) -> list[Values]:
    """The log-levels whose quantiles are the stored points, or NaN, and the sizes of those."""
    logs, x = column(records, "tails")[:, int(upper)], stacked(records, "inputs")["x"]
    if case.is_count:
        # The level lies within the count's step, if the dtype can tell that from the next.
        half = column(records, "value") - log(2)
        levels = np.logaddexp(logs, half) if upper else logs + np.log1p(-np.exp(half - logs))
        is_usable = np.abs(levels - logs) > 100 * DENSITY_TOLERANCES[probe.dtype] * -levels
        levels, size = np.where(is_usable, levels, nan), np.zeros_like(x)
    else:
        hazard = np.abs(stacked(records, "tail_gradients")["x"])
        levels, size = logs, _derived(probe) * (np.abs(x) + np.maximum(-logs, 1) / hazard)
    levels = FORMATS[probe.dtype].round(levels)
    return [np.where((levels > -inf) & (levels < -FORMATS[probe.dtype].tiny), levels, nan), size]


@check(_OF_ONE_VARIABLE, routine(computed))
def log_quantiles(probe: Probe, case: DistributionCase) -> None:
    """Each stored point is the quantile of its log-tail, also far past underflow and near 0."""
    records = padded(stored_values(case.stored_name, probe.dtype))
    given = stacked(records, "inputs")
    inputs = upload(probe, {name: x for name, x in given.items() if name != "x"})
    for upper, name in enumerate(_LOG_QUANTILES):
        levels, size = _levels(probe, case, records, bool(upper))
        result = call(probe, name, inputs | upload(probe, {"x": levels}))
        require_near(probe, result, np.where(np.isnan(levels), nan, given["x"]), size, name)


@check(_OF_ONE_VARIABLE, routine(widest))
def log_quantiles_at_the_ends(probe: Probe, case: DistributionCase) -> None:
    records, law = _ordinary(probe, case, ".moments")
    (low, high), logs = column(padded(records), "support").T, np.array(padded([-inf, 0, 0.5, nan]))
    levels = upload(probe, {"x": logs})["x"]
    for name, ends in zip(_LOG_QUANTILES, ([low, high], [high, low]), strict=True):
        expected = np.select([logs == -inf, logs == 0], ends, nan)
        require_near(probe, probe.let(f"{law}.{name}({levels})"), expected, np.abs(expected), name)
