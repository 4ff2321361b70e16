"""Moments, supports, entropies and divergences, against stored high-precision values."""

import numpy as np

from .._cases.distributions import DISTRIBUTIONS, DistributionCase, in_each_form
from .._cases.scores import DENSITY_TOLERANCES, DERIVED_TOLERANCES, stored_values
from .._probe import Probe, require
from .registry import check, computed, routine, widest
from .scoring import column, made, padded, require_near, stacked, upload

_CASES = in_each_form(DISTRIBUTIONS)


@check(_CASES, computed)
def values(probe: Probe, case: DistributionCase) -> None:
    records = padded(stored_values(f"{case.stored_name}.moments", probe.dtype))
    law = probe.let(made(probe, upload(probe, stacked(records, "inputs"))), "law")
    ends, support = probe.let(f"{law}.support()"), column(records, "support").swapaxes(0, 1)
    for i, end in enumerate(support):
        require_near(probe, f"{ends}[{i}]", end, 0, "an end of the support")
    mean, variance = column(records, "mean"), column(records, "var")
    # A mean that may have either sign is measured against the spread.
    spread = np.where((support[0] < 0) & np.isfinite(variance), np.sqrt(variance), 0)
    wanted = {"mean": (mean, np.abs(mean) + spread), "var": (variance, variance)}
    if "entropy" not in case.lacks:
        entropy = column(records, "entropy")
        wanted["entropy"] = entropy, np.maximum(np.abs(entropy), 0 if case.is_count else 1)
    for name, (expected, size) in wanted.items():
        result = probe.let(f"{law}.{name}()", "result")
        # One that does not exist is inf or NaN.
        is_infinite = np.isnan(expected) & (probe.host(result) == np.inf)
        require_near(probe, result, np.where(is_infinite, np.inf, expected), size, name)


@check([case for case in _CASES if "kl" not in case.lacks], computed)
def divergences(probe: Probe, case: DistributionCase) -> None:
    """From another law, from one so near that the textbook's terms cancel, and from itself."""
    records = stored_values(f"{case.stored_name}.kl", probe.dtype)
    records = padded([*records, records[0] | {"other": records[0]["inputs"], "value": 0}])
    own, other = (made(probe, upload(probe, stacked(records, key))) for key in ("inputs", "other"))
    expected = column(records, "value")
    # The nearby law is 2**-12 away, and a difference that small costs that factor.
    size = np.sqrt(expected) + expected + 2.0**-12
    require_near(probe, probe.let(f"{own}.kl({other})", "result"), expected, size, "kl")


@check(_CASES, widest)
def others(probe: Probe, case: DistributionCase) -> None:
    """The deviation is the variance's root, and a law of rows refuses what has no closed form."""
    record = stored_values(f"{case.stored_name}.moments", probe.dtype)[0]
    inputs = upload(probe, {name: padded([x]) for name, x in record["inputs"].items()})
    law = probe.let(made(probe, inputs), "law")
    deviation = np.sqrt(padded([record["var"]]))
    require_near(probe, probe.let(f"{law}.std()", "result"), deviation, deviation, "std")
    require(list(probe.value(f"{law}.parameters")) == list(inputs), "the parameters are misnamed")
    for name in () if case.formulas.tails else case.lacks:
        probe.refuses(f"{law}.{name}({law if name == 'kl' else ''})", NotImplementedError, name)


@check([case for case in _CASES if case.lacks and case.formulas.tails], routine(widest))
def derived(probe: Probe, case: DistributionCase) -> None:
    """A law of one variable finds what has no closed form by quadrature, or as a sum."""
    records = padded(stored_values(f"{case.stored_name}.derived", probe.dtype))
    own, other = (made(probe, upload(probe, stacked(records, key))) for key in ("inputs", "other"))
    looser = DERIVED_TOLERANCES[probe.dtype] / DENSITY_TOLERANCES[probe.dtype]
    for name in case.lacks:
        result = probe.let(f"{own}.{name}({other if name == 'kl' else ''})", "result")
        expected = column(records, name)
        size = expected + np.sqrt(expected) if name == "kl" else np.maximum(np.abs(expected), 1)
        require_near(probe, result, expected, looser * size, name)
