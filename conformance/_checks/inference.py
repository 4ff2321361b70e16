"""Categorical, Bernoulli and truncated draws: logits, tiny probabilities, and continuity."""

from math import inf
from typing import Any

import numpy as np
from scipy import special

from .._cases.distributions import OTHER_FORMS, DistributionCase
from .._cases.samplers import SAMPLERS, SamplerCase
from .._cases.scores import stored_values
from .._formats import FORMATS
from .._probe import Code, Probe, require, require_close
from .._statistics import require_shares
from .registry import check, computed, main, widest
from .scoring import made, stacked, upload

_CASES = {case.name: [case] for case in SAMPLERS}
_LOGITS = [case for case in OTHER_FORMS if case.form == "logits"]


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
    # The exponentials of these logits overflow or vanish, and the draws are certain.
    rows = [[800, 0, -800], [-1000, -900, -inf], [700, 800, 900]]
    extreme, certain = (rows, [0, 1, 2]) if case.picks else ([-800, 800, 100], [0, 1, 1])
    drawn = probe.draw(logits=probe.array(extreme, probe.target.widest_float), size=(200, 3))
    require_close(drawn, [certain] * 200, 0, "the draws of extreme logits")


@check(_LOGITS, main)
def extreme_logits(probe: Probe, case: DistributionCase) -> None:
    """Logits whose exponentials overflow give certain draws, and a row of them may be shifted."""
    trials = {"n": 9} if "n" in case.parameters else {}

    def drawn(logits: Any) -> Code:
        law = made(probe, trials | {"logits": probe.array(logits, probe.dtype, "logits")})
        return probe.let(f"{law}.sample({probe.key}, (200, {len(logits)}))", "draws")

    most = trials.get("n", 1)
    if case.class_name in ("Bernoulli", "Binomial"):
        logits: Any = [-800, 800, -100, 100, -inf, inf, -60000, 60000]
        expected: Any = [0, most] * 4
    else:
        row = np.array([0.5, -inf, 2, -1, 0])
        usual = probe.host(drawn([row.tolist()] * 4))
        if FORMATS[probe.dtype].holds(shifted := row + np.c_[[100, -120, 800, -1000]]):
            require_close(probe.host(drawn(shifted.tolist())), usual, 0, "with shifted logits")
        logits = [[0, 800, -800], [-60000, -inf, -800], [60000, 800, 0]]
        expected = most * np.eye(3)[[1, 2, 0]] if trials else [1, 2, 0]
    require_close(probe.host(drawn(logits)), [expected] * 200, 0, "the certain draws")


@check(_LOGITS, computed)
def samples_by_logits(probe: Probe, case: DistributionCase) -> None:
    """A class's sample by logits is that by their probabilities."""
    records = stored_values(f"{case.stored_name}.moments", probe.dtype)[:3]
    given = stacked(records, "inputs")
    logits = given.pop("logits")
    p = special.softmax(logits, axis=-1) if logits.ndim > 1 else special.expit(logits)
    samples = []
    for last in {"logits": logits}, {"pvals" if case.class_name == "Multinomial" else "p": p}:
        law = made(probe, upload(probe, given | last))
        samples.append(probe.host(probe.let(f"{law}.sample({probe.key}, (500, 3))", "draws")))
    flips = np.count_nonzero(samples[0] != samples[1])
    require(flips <= 6 * (probe.dtype != "float64"), f"{flips} counts differ from those by p")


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
