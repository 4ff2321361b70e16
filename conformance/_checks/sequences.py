"""Sobol's points: their strata, and that a value depends only on its key, point and dimension."""

import numpy as np

from .._cases.arrangements import ArrangementCase
from .._cases.sequences import SOBOL
from .._formats import FORMATS
from .._probe import Probe, require
from .registry import check, computed, every, only, widest


@check([SOBOL], every)
def strata(probe: Probe, case: ArrangementCase) -> None:
    """The first two dimensions have one of 256 points in each box of that many equal ones."""
    points = probe.draw(size=(256, 2)).astype(np.float64)
    require(np.all((points > 0) & (points < 1)), "a value is outside (0, 1)")
    for across in 2 ** np.arange(9):
        boxes = np.unique(np.floor(points * [across, 256 // across]), axis=0)
        require(len(boxes) == 256, f"a box of {across} by {256 // across} has no point")


@check([SOBOL], only("float16", "bfloat16"))
def conversion(probe: Probe, case: ArrangementCase) -> None:
    with probe.aside():
        wide = probe.draw(size=(256, 2), dtype="float32")
    expected = FORMATS[probe.dtype].round(wide, "down")
    probe.require_same(probe.draw(size=(256, 2)), expected, "float32 points rounded down")


@check([SOBOL], computed)
def prefix_and_region(probe: Probe, case: ArrangementCase) -> None:
    whole, region = probe.draw(size=(70, 37)), np.s_[1:68:3, 2:33]
    probe.require_same(probe.draw(size=(9, 3)), whole[:9, :3], "fewer points and dimensions")
    probe.require_same(probe.draw(size=(70, 37), region=region), whole[region], "a region")


@check([SOBOL], widest)
def errors(probe: Probe, case: ArrangementCase) -> None:
    for size in 8, (2, 8, 2), (1, 21202), (2**32 + 1, 1):
        probe.refuses(f"ar.sobol({probe.key}, {size}, **where)", ValueError, "size")
