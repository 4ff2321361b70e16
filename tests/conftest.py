from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from support.device_sampling import EVERY_DTYPE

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

# By folder, the slow tests that run one case in so many, from a first one.
_THINNED = {
    # The driver takes seconds for a kernel. The emulator runs all cases on the same source, and
    # test_gpu_compilers.py compiles each kernel.
    "on_sycl": {
        "test_each_branch_has_the_bits_of_the_cpu": (2, 0),
        "test_arrays_that_mix_the_branches_have_the_bits_of_the_cpu": (2, 1),
        "test_a_batch_is_the_draws_of_its_keys": (6, 0),
        "test_nested_batches_and_regions": (3, 0),
        "test_each_method_stays_on_the_device_and_agrees_with_the_cpu": (8, 0),
        "test_a_map_has_the_bits_of_the_cpu": (3, 0),
    },
    # Both libraries run the same traced formulas, so they share the laws between them.
    **{
        folder: dict.fromkeys(
            ["test_second_derivatives", "test_the_gradient_and_the_hessian"], (2, first)
        )
        for first, folder in enumerate(["on_torch", "on_jax"])
    },
}


def pytest_collection_modifyitems(config, items):
    """Only in a run of one whole folder, so that any case can still be asked for."""
    if EVERY_DTYPE or config.option.keyword or len(config.args) != 1:
        return
    thinned, seen, kept = _THINNED.get(Path(config.args[0]).name, {}), Counter(), []
    for item in items:
        step, first = thinned.get(item.originalname, (1, 0))
        if seen[item.originalname] % step == first:
            kept.append(item)
        seen[item.originalname] += 1
    items[:] = kept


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
