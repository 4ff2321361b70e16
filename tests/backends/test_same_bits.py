"""One seed gives the same numbers however the work is cut up, and wherever it runs."""

import json

import numpy as np
import pytest
from support.fingerprints import fingerprints
from support.processes import run_python
from support.samplers import BRANCHES, CASE_IDS, CASES, KEY, draw, mixed_parameters

import aapi_random as ar
from aapi_random.backends.cpu import targets

every_case = pytest.mark.parametrize(("name", "parameters", "dtype"), CASES, ids=CASE_IDS)


def test_every_element_wise_sampler_has_cases():
    others = {"bytes", "choice", "permutation", "permuted", "shuffle", "dirichlet", "multinomial"}
    others |= {"multivariate_hypergeometric", "multivariate_normal", "categorical", "sobol"}
    assert set(BRANCHES) | others == {
        name for name in ar.operations() if hasattr(ar.Generator, name)
    }


@pytest.mark.parametrize("target", targets.available())
def test_instruction_sets(target):
    code = (
        "import json, aapi_random as ar; from support.fingerprints import fingerprints;"
        "print(json.dumps([ar.backend_info().loaded['cpu'], fingerprints()]))"
    )
    description, found = json.loads(run_python(code, AAPI_RANDOM_CPU_TARGET=target))
    assert description.startswith(target)
    assert found == fingerprints()


@every_case
def test_threads_prefixes_and_filled_arrays(set_threads, name, parameters, dtype):
    set_threads(1)
    whole = draw(name, parameters, 140_001, dtype=dtype)
    set_threads(3)
    np.testing.assert_array_equal(draw(name, parameters, 140_001, dtype=dtype), whole)
    np.testing.assert_array_equal(draw(name, parameters, 7, dtype=dtype), whole[:7])
    filled = [np.full(20_000, value) for value in parameters]
    np.testing.assert_array_equal(draw(name, filled, 20_000, dtype=dtype), whole[:20_000])


@pytest.mark.parametrize("mixed_share", [1, 0.05])
@pytest.mark.parametrize("name", BRANCHES)
def test_an_element_ignores_its_neighbours_parameters(name, mixed_share):
    turns, parameters = mixed_parameters(name, 5000, mixed_share)
    alone = np.stack([draw(name, branch, 5000) for branch in BRANCHES[name]])
    np.testing.assert_array_equal(draw(name, parameters, 5000), alone[turns, np.arange(5000)])


@every_case
def test_regions(name, parameters, dtype):
    whole = draw(name, parameters, (4, 3, 701), dtype=dtype)
    for region in (np.s_[1:3], np.s_[:, 1:, 3:], np.s_[::2, :, 5:9], np.s_[::-1, :1, ::-3]):
        part = draw(name, parameters, whole.shape, dtype=dtype, region=region)
        np.testing.assert_array_equal(part, whole[region])


@pytest.mark.parametrize("name", ["random", "normal", "integers", "poisson"])
@pytest.mark.parametrize("position", [2**32, 2**33, 2**34])
def test_a_run_that_carries_into_the_counters_upper_word(name, position):
    def part(step):
        region = slice(position - 301, position + 299, step)
        return draw(name, BRANCHES[name][:2][-1], 2**35, region=region)

    np.testing.assert_array_equal(part(1)[::5], part(5))


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 1000, 3000])
def test_dirichlet_rows(backend, set_threads, length):
    alpha = np.linspace(0.1, 3, length)
    whole = ar.dirichlet(KEY, alpha, (9, 4))
    np.testing.assert_allclose(whole.sum(axis=-1), 1, rtol=1e-14)
    set_threads(1)
    part = ar.dirichlet(KEY, np.tile(alpha, (7, 2, 1)), (9, 4), region=np.s_[2:, 1:3])
    np.testing.assert_array_equal(part, whole[2:, 1:3])


@every_case
def test_generic_path_agrees(name, parameters, dtype):
    """Within the tolerance and the rate of flips that docs/accuracy.md states."""
    on_kernels = draw(name, parameters, 30_000, dtype=dtype)
    with ar.use_backend("generic"):
        generic = draw(name, parameters, 30_000, dtype=dtype)
    assert generic.dtype == on_kernels.dtype
    if dtype == "int64" or name in ("random", "uniform"):
        differs = generic != on_kernels
    else:
        tolerance = 64 * np.finfo(dtype).eps
        differs = ~np.isclose(generic, on_kernels, rtol=tolerance, atol=tolerance)
    may_flip = name not in ("random", "uniform", "integers")
    rate = 1e-4
    if name == "negative_binomial":
        # Its Poisson rate is a float, whose last bit moves a huge count.
        rate += np.finfo(float).eps * on_kernels.mean()
    assert differs.mean() <= (rate if may_flip else 0)


def test_a_generator_has_one_answer_with_and_without_options():
    for name, branches in BRANCHES.items():
        for parameters in branches:
            plain, spelled = (getattr(ar.Generator(1), name) for _ in range(2))
            np.testing.assert_array_equal(
                plain(*parameters, size=(2, 3)),
                spelled(*parameters, size=(2, 3), xp=np),
                strict=True,
            )
            first, second = plain(*parameters), spelled(*parameters, xp=np)
            assert (first, type(first)) == (second, type(second))
            if name != "integers" and max(parameters, default=0) < 2**24:
                assert plain(*parameters, dtype="f4") == spelled(*parameters, dtype="f4", xp=np)


def test_another_librarys_rounding_mode_changes_nothing():
    code = """
import ctypes, ctypes.util, platform, numpy as np, aapi_random as ar
key = ar.key(0)
before = ar.gamma(key, 0.01, size=200_000)
upward = 0x800 if platform.machine() == "x86_64" else 0x400000
libm = ctypes.CDLL(ctypes.util.find_library("m"))
assert libm.fesetround(upward) == 0
print(np.array_equal(ar.gamma(key, 0.01, size=200_000), before), libm.fegetround() == upward)
"""
    assert run_python(code).split() == ["True", "True"]
