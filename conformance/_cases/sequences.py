"""The case of the quasi-random points."""

from .._formats import FLOATS
from .arrangements import ArrangementCase

SOBOL = ArrangementCase(
    "sobol",
    (
        "sobol(key, (100, 5), dtype=dtype, **where)",
        # These need every direction number of their dimensions.
        "sobol(key, (2**32, 21201), region=np.s_[5::123456789, ::-1325], dtype=dtype, **where)",
    ),
    FLOATS,
)
