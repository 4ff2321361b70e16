"""Broadcasting, strides, dtypes, threads and memory."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from numpy.testing import assert_allclose, assert_array_equal
from support.density_checks import Target, check_layout, check_long_sums, every_family
from support.density_reference import FAMILIES

import aapi_random as ar
from aapi_random import stats

# Of x, two parameters and the cotangent. Between them they take each way through the CPU's driver.
SHAPES = [
    [(70001,), (), (), ()],
    [(1500,), (1500,), (), (1500,)],
    [(1500,), (), (1500,), ()],
    [(5, 14001), (5, 1), (5, 1), (14001,)],
    [(14001, 5), (5,), (), (14001, 1)],
    [(130, 600), (600,), (600,), (130, 600)],
    [(600, 7), (600, 1), (7,), ()],
    [(700,), (3, 1), (3, 1), (3, 700)],
    [(3, 150, 5, 9), (150, 1, 9), (3, 1, 5, 1), (5, 9)],
    [(), (4, 1), (130,), ()],
]
VIEWS = {
    "plain": lambda a: a,
    "reversed": lambda a: np.flip(np.flip(a).copy()) if a.ndim else a,
    "fortran": lambda a: np.array(a, order="F"),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
@pytest.mark.parametrize(("view", "dtype"), [*zip(VIEWS, ["float64", "float32"] * 2, strict=True)])
def test_layouts(cpu, shapes, view, dtype):
    check_layout(cpu, "gamma", shapes, dtype, rearrange=VIEWS[view])


@every_family
@pytest.mark.parametrize("method", ["logpdf", "pdf"])
def test_parameters_that_change_at_different_paces(cpu, name, method):
    row = (3,) if name == "dirichlet" else ()
    for first, second in [((4, 1), (600,)), ((600,), (4, 1)), ((600,), (600,)), ((), (4, 600))]:
        shapes = [(4, 600), first, second][: 1 + len(FAMILIES[name].names)]
        check_layout(cpu, name, [*(shape + row for shape in shapes), (600,)], "float64", method)


@pytest.mark.parametrize("length", [3, 32, 33, 1100, 4200])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_dirichlet_layouts(cpu, length, dtype):
    rows = max(40000 // length // 4, 3)
    for x, alpha in [((4, rows), ()), ((4, rows), (rows,)), ((rows,), (4, 1)), ((), (rows,))]:
        shapes = [(*x, length), (*alpha, length), (rows,)]
        check_layout(cpu, "dirichlet", shapes, dtype, rearrange=VIEWS["reversed"])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    shapes=mutually_broadcastable_shapes(num_shapes=3, min_dims=1, max_dims=5, max_side=7),
    backend=st.sampled_from(["cpu", "generic"]),
)
def test_any_broadcast(shapes, backend):
    check_layout(Target(backend), "beta", [*shapes.input_shapes, shapes.result_shape], "float64")


@every_family
@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_halves_are_rounded_once(name, backend, half):
    x, *parameters = FAMILIES[name].typical
    parameters = [np.array([value], half) for value in parameters]
    x, target = np.array([x] * 3000, half), Target(backend)
    wide = [array.astype(np.float32) for array in (x, *parameters)]
    found = target.run(name, "logpdf_vjp", x, *parameters)
    found["value"] = target.run(name, "logpdf", x, *parameters)
    expected = target.run(name, "logpdf_vjp", *wide) | {"value": target.run(name, "logpdf", *wide)}
    for key, value in expected.items():
        assert found[key].dtype == half
        assert_allclose(found[key].astype(np.float32), value, float(ml_dtypes.finfo(half).eps) / 2)


def test_float32_sums_of_millions_keep_their_accuracy(cpu):
    check_long_sums(cpu, 3_000_000)
    check_long_sums(Target("generic"), 1_000_000)
    x = np.full((40000, 100), 0.1, np.float32)
    found = stats.Normal(np.zeros(100, np.float32)).logpdf_vjp(x, wrt="loc")["loc"]
    assert_allclose(found, 40000 * float(x[0, 0]), rtol=3e-7)


@pytest.mark.parametrize(("shape", "own"), [((900, 400), ()), ((900, 400), (400,)), ((9**6, 2), 2)])
def test_results_do_not_depend_on_the_threads(shape, own):
    x = np.random.default_rng(0).gamma(2, size=shape).astype(np.float32)
    gamma, before, results = stats.Gamma(np.full(own, 2.5, np.float32)), ar.get_num_threads(), []
    try:
        for threads in (1, 2, 7):
            ar.set_num_threads(threads)
            results.append([gamma.logpdf(x), *gamma.logpdf_vjp(x).values()])
    finally:
        ar.set_num_threads(before)
    for first, *others in zip(*results, strict=True):
        for other in others:
            assert_array_equal(first, other)


@every_family
def test_a_scalar_parameter_and_a_filled_array_give_the_same_values(name):
    x, *parameters = FAMILIES[name].typical
    filled = FAMILIES[name](*(np.array([value] * 100) for value in parameters))
    assert_array_equal(filled.logpdf(x), FAMILIES[name](*parameters).logpdf(x))


@pytest.mark.parametrize("backend", ["cpu", "generic"])
def test_empty_inputs(backend):
    x, shape = np.empty((0, 3)), np.ones(3)
    assert Target(backend).run("gamma", "logpdf", x, shape, 1.0).shape == (0, 3)
    found = Target(backend).run("gamma", "logpdf_vjp", x, shape, 1.0)
    assert (found["x"].shape, found["shape"].tolist(), found["scale"]) == ((0, 3), [0, 0, 0], 0)
    assert Target(backend).run("dirichlet", "pdf", x, shape).shape == (0,)


MEMORY = """
import resource, numpy as np, aapi_random as ar
def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
ar.set_num_threads(4)
x, counts = np.full((2000, 4000), 1 / 4000), np.ones((2000, 4000), np.int32)
ar.stats.Gamma(2.0).logpdf_vjp(x[:50])
before = peak()
ar.stats.Gamma(np.full(4000, 2.0), np.ones((2000, 1))).logpdf_vjp(x, x, wrt=["shape", "scale"])
ar.stats.Gamma(2.0).pdf_vjp(x.T, wrt="shape")
ar.stats.Poisson(2.0).logpdf_vjp(counts, wrt="lam")
ar.stats.Dirichlet(np.ones(4000)).logpdf_vjp(x, wrt="alpha")
ar.stats.Dirichlet(np.ones(4)).logpdf_vjp(x.reshape(-1, 4), wrt="alpha")
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in KiB only on Linux")
def test_summed_gradients_make_no_array_of_the_size_of_x():
    done = subprocess.run([sys.executable, "-P", "-c", MEMORY], capture_output=True, check=True)
    assert float(done.stdout) < 16
