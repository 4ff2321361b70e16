"""One seed gives NumPy's arrays under array-api-strict."""

import array_api_strict as strict
import numpy as np
import pytest
from support import libraries as cases
from support.distributions import CASES, COMBINATORS, MATRIX_LAWS
from support.identity import REGIONS, IdentityChecks

import aapi_random as ar


def test_every_sampler_and_distribution_has_a_case():
    distributions = {f"stats.{name}" for name in (*CASES, *MATRIX_LAWS, *COMBINATORS)}
    covered = {*cases.SAMPLERS, *cases.REORDERINGS, *distributions, "logsumexp", "logsumexp_vjp"}
    assert set(ar.operations()) <= {*covered, "shuffled_index", "sobol"}  # These have own files.


@pytest.mark.parametrize(("device", "bits"), [("CPU_DEVICE", 64), ("device1", 64), ("no_x64", 32)])
@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_equals_numpy(name, device, bits):
    device, dtype = strict.Device(device), cases.dtype_of(name, bits)

    def convert(x):
        narrowed = x.astype(np.float32) if bits == 32 and x.dtype == np.float64 else x
        return strict.asarray(narrowed, device=device)

    rng = ar.Generator(7, xp=strict, device=device)
    with ar.record_backends() as served:
        result = getattr(rng, name)(*cases.converted(convert, cases.SAMPLERS[name]), cases.SIZE)
    cases.assert_ran_on(served, "cpu")
    assert result.device == device
    cases.assert_same(np.from_dlpack(result), cases.on_numpy(name, dtype=dtype))


class TestIdentityIn32Bits(IdentityChecks):
    """Keys, ids and indices on the generic path, on a device without 64-bit types."""

    draws, regions, has_int64 = ("gamma", "categorical", "multinomial"), REGIONS[2:3], False

    @pytest.fixture(autouse=True)
    def generic(self):
        with ar.use_backend("generic"):
            yield

    @staticmethod
    def array(values):
        return strict.asarray(values, device=strict.Device("no_x64"))

    to_numpy = staticmethod(np.from_dlpack)
