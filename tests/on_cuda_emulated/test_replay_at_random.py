"""The native replay against the plan, on random calls with arrays on a GPU."""

import cupy
from support import replay

# Each further operation, dtype and rank costs the builds of several kernels.
CUPY = replay.Library(
    put=cupy.asarray,
    get=cupy.asnumpy,
    where={"device": "cuda"},
    floats=("float32",),
    integers=("int32",),
    operations=("exponential", "exponential", "stats.Rayleigh", "logsumexp"),
    methods=("logpdf",),
    most_axes=2,
)


def test_random_calls():
    replay.assert_random_calls_agree(CUPY, range(200))


@replay.FAILING_STEPS
@replay.ORDINARY_ERRORS
def test_a_failing_callback_costs_no_key(step, error):
    replay.assert_key_comes_back(step, error, device="cuda")
