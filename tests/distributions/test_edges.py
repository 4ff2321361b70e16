"""Degenerate parameters, excluded ends, huge sizes and the use of memory."""

import ml_dtypes
import numpy as np
import pytest
from support.processes import run_python
from support.samplers import KEY, draw

import aapi_random as ar

DEGENERATE = [
    ("normal", (3.0, 0.0)),
    ("laplace", (3.0, 0.0)),
    ("lognormal", (0.0, 0.0)),
    ("exponential", (0.0,)),
    ("exponential", (np.inf,)),
    ("rayleigh", (0.0,)),
    ("weibull", (0.0,)),
    ("uniform", (2.0, 2.0)),
    ("uniform", (0.0, 0.0)),
    ("gamma", (0.0, 1.0)),
    ("gamma", (2.0, 0.0)),
    ("poisson", (0.0,)),
    ("binomial", (0, 0.5)),
    ("binomial", (2**62, 0.0)),
    ("binomial", (2**62 + 1, 1.0)),
    ("negative_binomial", (3.0, 1.0)),
    ("geometric", (1.0,)),
    ("geometric", (1e-30,)),
    ("logseries", (0.0,)),
    ("zipf", (5000.0,)),
    ("hypergeometric", (0, 0, 0)),
    ("hypergeometric", (5, 0, 3)),
    ("hypergeometric", (5, 7, 12)),
    ("integers", (4, 5)),
    ("multinomial", (7, [0, 1, 0])),
    ("multinomial", (7, [0.3])),
    ("multivariate_hypergeometric", ([2, 0, 3], 5)),
    ("multivariate_normal", ([1, 2], [[0, 0], [0, 0]])),
]


@pytest.mark.parametrize(("name", "parameters"), DEGENERATE, ids=str)
def test_degenerate_parameters_give_what_numpy_gives(backend, name, parameters):
    for size in (100, 0, (2, 0)):
        expected = getattr(np.random.default_rng(0), name)(*parameters, size=size)
        np.testing.assert_array_equal(draw(name, parameters, size), expected, strict=True)


def test_an_alpha_of_zero_gets_no_share(backend):
    assert ar.dirichlet(KEY, [[0, 2, 0], [0, 0, 0]]).tolist() == [[0, 1, 0], [0, 0, 0]]


def test_no_dispersion_is_poisson(backend):
    mu = np.geomspace(0.1, 1e4, 1000)
    np.testing.assert_array_equal(ar.generalized_negative_binomial(KEY, mu, 0), ar.poisson(KEY, mu))


def test_uniform_never_reaches_high(backend):
    values, counts = np.unique(ar.uniform(KEY, 2.0**50, 2.0**50 + 1, 10**5), return_counts=True)
    assert (values - 2.0**50).tolist() == [0, 0.25, 0.5, 0.75]
    np.testing.assert_allclose(counts / 10**5, 0.25, atol=5 * np.sqrt(0.25 * 0.75 / 10**5))


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_halves_keep_their_ends(backend, half):
    assert ar.random(KEY, 10**5, half).max() < 1
    assert ar.uniform(KEY, -2, -1, 10**5, dtype=half).max() < -1
    assert ar.exponential(KEY, 1e-44, 10**4, dtype=half).min() > 0


def test_float32_exponential_is_never_zero():
    assert ar.standard_exponential(KEY, 2**26, "float32").min() > 0


def test_past_2_to_the_31_elements():
    size = 2**31 + 2**20
    out = np.full(size, 2, np.uint8)
    ar.integers(KEY, 0, 2, out=out.view(bool))
    assert out.max() == 1
    assert abs((out[2**31 :] == out[: 2**20]).mean() - 0.5) < 5 * 0.5 / 2**10
    np.testing.assert_array_equal(out[-99:], ar.integers(KEY, 2, size=size, region=np.s_[-99:]))


@pytest.mark.parametrize(
    "call",
    [
        "gamma(rows, columns, dtype='float32')",
        "binomial(rows * 100, columns / 4, dtype='int16')",
        "uniform(rows - 1, rows + columns[0], (10**4, 10**4), dtype='float16')",
        "dirichlet(columns, 10**4, dtype='float16')",
    ],
)
def test_memory_is_the_output_and_16_mib(call):
    code = f"""
import resource, numpy as np, aapi_random as ar
rng, rows, columns = ar.Generator(0), np.arange(1, 10**4 + 1)[:, None] % 9, np.linspace(1, 3, 10**4)
rng.normal()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
result = rng.{call}
grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
print(result.size, grown * 1024 - result.nbytes)
"""
    size, extra = map(int, run_python(code).split())
    assert size == 10**8
    assert extra <= 16 * 2**20
