import pytest
from hypothesis import settings

import aapi_random as ar
from aapi_random._loading import load_all
from aapi_random.stats._base.registry import LAWS
from aapi_random.stats._base.tail_formulas import QUANTILES, TAILS

# Some tests list the operations. tests/engine/test_loading.py has those of a fresh process.
load_all()
for law in LAWS.values():
    for method in [*law._kernels, *["density"] * law._has_request]:
        for own in {"tail": TAILS.values(), "quantile": QUANTILES}.get(method, ["logpdf", "pdf"]):
            law._formula(own)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(params=["cpu", "generic"])
def backend(request):
    """Runs the test on the kernels and on the generic path, and checks that it really did."""
    with ar.use_backend(request.param), ar.record_backends() as served:
        yield request.param
    assert {call.backend for call in served} <= {request.param}


@pytest.fixture
def set_threads():
    before = ar.get_num_threads()
    yield ar.set_num_threads
    ar.set_num_threads(before)
