"""Draws follow their distributions: in the bulk, in the tails and at the edges."""

from collections.abc import Sequence

import numpy as np

from .._cases.samplers import SAMPLERS, Point, SamplerCase, law_at
from .._formats import FORMATS, HALVES, Values
from .._probe import Probe, require, require_close
from .._settings import Settings
from .._statistics import require_fit
from .parameters import needs_room
from .registry import check, computed, every, main, only


def require_law(probe: Probe, case: SamplerCase, point: Point, drawn: Values) -> None:
    """Draws fit their law. For rows, each column does, and so do sums of two."""
    if drawn.ndim == 1:
        require_fit(drawn, law_at(case, *point), probe.dtype, case.rounding, probe.alarm_rate())
        return
    length = drawn.shape[1]
    rows = drawn.astype(np.float64) if case.is_float else drawn
    if case.row_total is not None:
        allowed = 2 * FORMATS[probe.dtype].epsilon * length if case.is_float else 0
        totals = np.full(len(rows), case.row_total(*point))
        require_close(rows.sum(axis=1), totals, allowed, "the sums of the rows")
    subsets: list[tuple[int, ...]] = [(i,) for i in range(length)]
    if length > 2 and probe.dtype not in HALVES:
        subsets += [(0, 1), (0, length - 1), (1, length - 1)]
    rate = probe.alarm_rate() / len(subsets)
    for columns in subsets:
        sums, law = rows[:, columns].sum(axis=1), law_at(case, columns, *point)
        if len(columns) > 1:  # Two rounded shares can add up to just over 1.
            sums = np.minimum(sums, law.high)
        try:
            require_fit(sums, law, probe.dtype, case.rounding, rate)
        except AssertionError as error:
            error.args = (f"in the sum of the columns {list(columns)}, {error}",)
            raise


def _fitted(case: SamplerCase, settings: Settings) -> Sequence[str]:
    return every(case, settings) if case.is_float or settings.is_thorough else main(case, settings)


def _points(case: SamplerCase, dtype: str) -> Sequence[Point]:
    is_roomy = case.is_float or dtype in ("int64", "int32")
    if not is_roomy:
        return case.points[:1]
    return case.points if dtype == "int32" else case.points_for(dtype)


@check(SAMPLERS, _fitted, _points)
def fit(probe: Probe, case: SamplerCase, point: Point) -> None:
    needs_room(probe, case, point)
    # A half is a rounded float32, so a smaller sample does for it. Rows are several draws each.
    share = 4 if probe.dtype in HALVES else 2 if case.row_shape(point) else 1
    require_law(probe, case, point, probe.draw(*point, size=probe.settings.draws // share))


_TAILED = ("standard_normal", "standard_exponential", "standard_gamma", "poisson")


@check([case for case in SAMPLERS if case.name in _TAILED], computed)
def far_tails(probe: Probe, case: SamplerCase) -> None:
    """A larger sample from the samplers that most others are built on."""
    point = case.points[0]
    require_law(probe, case, point, probe.draw(*point, size=16 * probe.settings.draws))


@check([case for case in SAMPLERS if case.constants], main)
def degenerate(probe: Probe, case: SamplerCase) -> None:
    for point, value in case.constants.items():
        drawn = probe.draw(*point, size=100)
        require_close(drawn, np.broadcast_to(value, drawn.shape), 0, f"the draws at {point}")


@check([case for case in SAMPLERS if case.is_float], only("float64"))
def resolution(probe: Probe, case: SamplerCase) -> None:
    """Float64 draws are not float32 values, nor made from as few random bits."""
    drawn = probe.draw(*case.points[0], size=2**15).reshape(2**15, -1)[:, 0]
    # By chance, each of the two events has a probability below 1e-12.
    coarse = np.count_nonzero(drawn.astype(np.float32) == drawn)
    require(coarse < 4, f"{coarse} of {drawn.size} float64 draws are float32 values")
    repeats = drawn.size - np.unique(drawn).size
    require(repeats < 3, f"{repeats} of {drawn.size} float64 draws repeat an earlier one")
