"""Many small fits at once, beside a loop over SciPy's."""

from collections.abc import Iterator

import numpy as np
import scipy.stats
from rows import OURS, Row

import aapi_random as ar

UNIT = "ns a fit"
FITS, POINTS = 2000, 200


def rows() -> Iterator[Row]:
    x = ar.stats.Weibull(1.5, 10.0).sample(ar.key(0), (FITS, POINTS))

    def ours():
        return np.transpose([*ar.stats.fit(ar.stats.Weibull, x).distribution.parameters.values()])

    def in_scipy(x=x):
        return np.array([scipy.stats.weibull_min.fit(row, floc=0)[::2] for row in x])

    np.testing.assert_allclose(ours()[::100], in_scipy(x[::100]), rtol=1e-4)
    label = f"{FITS:,} Weibull fits of {POINTS} points"
    yield Row(label, FITS, {OURS: ours, "SciPy": in_scipy}, target=50)
