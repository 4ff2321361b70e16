"""The choice of backend and of threads, and what an import loads."""

import array_api_strict as strict
import pytest
from support.processes import run_python
from support.samplers import KEY

import aapi_random as ar


def test_import_loads_no_backend_and_no_optional_library():
    loaded = run_python("import sys, aapi_random; print(*sys.modules)").split()
    optional = {"cupy", "dask", "dpctl", "dpnp", "jax", "ml_dtypes", "pytest", "scipy", "torch"}
    assert not optional.intersection(loaded)
    assert "numpy.polynomial" not in loaded
    assert not [name for name in loaded if name.startswith("aapi_random.backends")]


def test_the_cpu_backend_serves_any_host_array():
    like = strict.zeros(3, device=strict.Device("device1"))
    with ar.record_backends() as served:
        ar.gamma(KEY, 2.0, like=like)
        with ar.use_backend("generic"):
            ar.Generator(0).random()
    assert served == [("gamma", "float64", "cpu"), ("random", "float64", "generic")]
    info = ar.backend_info(like)
    assert info.serving[-2:] == ("cpu", "generic")
    assert {"cpu", "cuda", "sycl"} <= info.loaded.keys() | info.failed.keys()


def test_an_unknown_backend_lists_the_others():
    with pytest.raises(ValueError, match=r"'tpu' is unknown.*cpu.*generic"), ar.use_backend("tpu"):
        pass


def test_settings_from_the_environment():
    code = "import aapi_random as ar; print(ar.backend_info().serving, ar.get_num_threads())"
    found = run_python(code, AAPI_RANDOM_BACKEND="generic", AAPI_RANDOM_NUM_THREADS="5")
    assert found == "('generic',) 5\n"


@pytest.mark.parametrize("variable", ["BACKEND", "NUM_THREADS", "CPU_TARGET"])
def test_a_bad_setting_is_named_and_costs_no_draw(variable):
    code = """
import aapi_random as ar
rng = ar.Generator(0)
for options in ({}, {"dtype": "float32"}):
    try:
        rng.normal(**options)
    except ValueError as error:
        print("bogus" in str(error), rng.state["calls"])
"""
    assert run_python(code, **{f"AAPI_RANDOM_{variable}": "bogus"}) == "True 0\n" * 2


def test_bad_thread_count():
    with pytest.raises(ValueError, match="at least 1"):
        ar.set_num_threads(0)
