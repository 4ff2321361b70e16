"""Categorical, Bernoulli and truncated draws: logits, tiny probabilities, and continuity."""

import numpy as np

from .._cases.samplers import SAMPLERS, SamplerCase
from .._probe import Code, Probe, require, require_close
from .._statistics import require_shares
from .registry import check, computed, widest

_CASES = {case.name: [case] for case in SAMPLERS}


def _require_nearly_equal(probe: Probe, actual: Code, expected: Code, what: str) -> None:
    """Parameters that differ by a rounding move a draw in 10**7 in float32, or one in 10**15."""
    flips = np.count_nonzero(probe.result(actual) != probe.result(expected))
    require(flips <= 3 * (probe.target.widest_float == "float32"), f"{flips} draws {what}")


@check(_CASES["bernoulli"] + _CASES["categorical"], computed)
def by_logits(probe: Probe, case: SamplerCase) -> None:
    """Logits give the draws of their probabilities, with 0 and 1 among those."""
    p = np.array([point[0] for point in case.points[:3]] + [0, 1] * (case.name == "bernoulli"))
    with np.errstate(divide="ignore"):
        logits = np.log(p) - (np.log1p(-p) if case.name == "bernoulli" else 3)
    shares, log_odds = (probe.array(x.tolist(), probe.target.widest_float) for x in (p, logits))
    found = probe.call(logits=log_odds, size=(2000, len(p)), dtype=probe.dtype)
    expected = probe.call(shares, size=(2000, len(p)), dtype=probe.dtype)
    _require_nearly_equal(probe, found, expected, "differ from those by p")


@check(_CASES["categorical"], computed)
def last_bit(probe: Probe, case: SamplerCase) -> None:
    real, drawn = probe.target.widest_float, []
    values = probe.let(f"np.sin(np.arange(100.0)).astype({real!r})", "values")
    for source in values, Code(f"np.nextafter({values}, 2)"):
        drawn.append(probe.call(logits=probe.array(source, real), size=10**4, dtype=probe.dtype))
    _require_nearly_equal(probe, drawn[0], drawn[1], "changed with the last bit of the logits")


@check(_CASES["categorical"], computed)
def long_row(probe: Probe, case: SamplerCase) -> None:
    """Weights that a running float32 sum would lose, after a large one. Every third is masked."""
    count, small = 3 * 2**16, 2.0**-25
    weights = probe.array(
        Code(f"np.r_[1, np.tile([{small}, 0, {small}], {count // 3})]"), "float32"
    )
    drawn = probe.draw(weights, size=2**16)
    share = (count // 3 * small) / (1 + 2 * count // 3 * small)
    counts = {f"{r} modulo 3": np.count_nonzero(drawn[drawn > 0] % 3 == r) for r in range(3)}
    require_shares(counts, drawn.size, [share, share, 0], probe.alarm_rate())


@check(_CASES["categorical"], widest)
def axis(probe: Probe, case: SamplerCase) -> None:
    rows = np.array([point[0] for point in case.points[:3]])
    along, across = (probe.array(x.tolist(), "float32") for x in (rows, rows.T))
    found = probe.draw(across, size=(40, 3), axis=0)
    probe.require_same(found, probe.draw(along, size=(40, 3)), "the draws along axis 0")


@check(_CASES["truncated_normal"], computed)
def continuity(probe: Probe, case: SamplerCase) -> None:
    """Draws move smoothly across the bounds at which the method changes."""
    step = 2.0**-40 if probe.dtype == "float64" else 2.0**-18
    near = 2.0**-6 if probe.dtype == "float64" else 2.0**-4
    for low, high in (0, np.inf), (4, np.inf), (-1, 1), (0, 1.5 * near), (-np.inf, -4):
        before, after = (
            probe.draw(0.0, 1.0, low - change, high + 2 * change, size=1000)
            for change in (-step, step)
        )
        require_close(after, before, 16 * step, f"draws on [{low}, {high}] and just beside it")
