"""No draw says anything of another: within an array, between calls, or between children."""

import numpy as np

from .._cases.samplers import SAMPLERS, SamplerCase
from .._formats import Values
from .._probe import Code, Probe, arguments
from .._statistics import Pairing, pairings_within, quartiles, require_independent
from .parameters import BROADCASTING, gathered, mixable
from .registry import check, computed, routine, widest


def _labels(probe: Probe, case: SamplerCase, source: str, n: int, salt: int) -> Values:
    """The quartiles of n draws from a generator, whose parameters are mixed at random."""
    points = mixable(probe, case)
    if case in BROADCASTING:
        picks = f"np.random.default_rng({probe.seed + salt}).integers({len(points)}, size={n})"
        index = probe.let(picks, "index")
        parameters, groups = tuple(gathered(probe, points, index)), probe.value(index)
    else:
        parameters, groups = points[0], np.zeros(n, int)
    given = arguments(*parameters, size=n, dtype=probe.dtype)
    drawn = probe.result(probe.let(f"{source}.{case.name}({given})"))
    return quartiles(drawn.reshape(n, -1)[:, 0], groups, probe.seed + salt + 100)


@check(SAMPLERS, computed)
def within_an_array(probe: Probe, case: SamplerCase) -> None:
    rng = probe.let(f"ar.Generator({probe.seed}, **where)", "rng")
    labels = _labels(probe, case, rng, probe.settings.draws // 2, 0)
    require_independent(pairings_within(labels), probe.alarm_rate())


@check(SAMPLERS, routine(widest))
def between_streams(probe: Probe, case: SamplerCase) -> None:
    rng = probe.let(f"ar.Generator({probe.seed}, **where)", "rng")
    children = probe.let(f"{rng}.spawn(2)", "children")
    first, second, child, sibling = (
        _labels(probe, case, source, probe.settings.draws // 8, salt)
        for salt, source in enumerate([rng, rng, f"{children}[0]", f"{children}[1]"])
    )
    pairings = [
        Pairing("the draws of consecutive calls", first, second),
        Pairing("the draws of a parent and its child", first, child),
        Pairing("the draws of two children", child, sibling),
    ]
    require_independent(pairings, probe.alarm_rate())


@check(SAMPLERS, routine(computed))
def far_apart(probe: Probe, case: SamplerCase) -> None:
    """Positions that differ only in their high bits."""
    n, point = probe.settings.draws // 16, mixable(probe, case)[:2][-1]
    region = Code(f"(slice(0, 2), slice(0, 2), slice(0, {n}))")
    drawn = probe.draw(*point, size=(2, 2**9, 2**32), region=region).reshape(4, n, -1)[..., 0]
    start, *later = quartiles(drawn.ravel(), np.zeros(4 * n, int), probe.seed).reshape(4, n)
    gaps = "2**32", "2**41", "2**41 + 2**32"
    pairings = [
        Pairing(f"draws i and i + {gap}", start, run) for gap, run in zip(gaps, later, strict=True)
    ]
    require_independent(pairings, probe.alarm_rate())
