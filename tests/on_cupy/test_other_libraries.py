"""torch's and JAX's arrays on a real GPU. It needs the CUDA builds of both."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support.device_sampling import assert_same_bits, served_by
from support.samplers import KEY

import aapi_random as ar


def test_draws_stay_in_order_on_a_stream_of_torch():
    size = 1_000_000
    rng, reference = ar.Generator(2, validate=False), ar.Generator(2)
    with torch.cuda.stream(torch.cuda.Stream()), served_by("cuda"):
        x = torch.zeros(size, device="cuda")
        for _ in range(300):
            x = rng.normal(x * 0.5, 1.0) + 1
        got = x.cpu().numpy()
    expected = np.zeros(size, np.float32)
    for _ in range(300):
        expected = reference.normal(expected * 0.5, 1.0, dtype="float32") + 1
    assert_same_bits(got, expected)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_torch_out(dtype):
    out = torch.zeros(4, 6, dtype=getattr(torch, dtype), device="cuda").T
    with served_by("cuda"):
        assert ar.normal(KEY, [1.0, 2.0, 3.0, 4.0], out=out, xp=torch, device="cuda") is out
    expected = ar.normal(KEY, [1.0, 2.0, 3.0, 4.0], size=(6, 4), dtype=dtype)
    assert_same_bits(out.float().cpu().numpy(), expected.astype(np.float32))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_jax(dtype):
    shape = jnp.linspace(0.1, 9, 1000).astype(dtype)
    with served_by("cuda"):
        got = ar.gamma(KEY, shape)
    assert got.device == jax.devices("gpu")[0]
    assert_same_bits(np.asarray(got), ar.gamma(KEY, np.asarray(shape), dtype=dtype))


def test_torch_s_graph_draws_anew_from_its_key_and_refuses_a_generator():
    key, expected = torch.tensor(KEY.view(np.int32), device="cuda"), KEY
    rng, graph = ar.Generator(1, xp=torch, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = ar.normal(key, size=9)
        key[...] = ar.fold_in(key, 1)
        with pytest.raises(RuntimeError, match="Generator cannot draw while a CUDA graph"):
            rng.normal(size=9)
    for _ in range(3):
        graph.replay()
        assert_same_bits(out.cpu().numpy(), ar.normal(expected, size=9, dtype="float32"))
        expected = ar.fold_in(expected, 1)


# Inductor captures an empty graph on purpose, to keep its memory pool alive.
@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty", "ignore::DeprecationWarning:torch")
def test_a_generator_draws_anew_under_inductor_s_graphs():
    rng, reference = ar.Generator(1, xp=torch, device="cuda"), ar.Generator(1)
    step = torch.compile(lambda x: 2 * rng.normal(2 * x), mode="reduce-overhead", fullgraph=True)
    for _ in range(6):
        got = step(torch.ones(9, device="cuda")).cpu().numpy()
        assert_same_bits(got, 2 * reference.normal(2.0, size=9, dtype="float32"))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_tensor_on_a_device_that_is_not_current():
    got = ar.exponential(KEY, torch.ones(9, device="cuda:1"))
    assert (got.device.index, torch.cuda.current_device()) == (1, 0)
    assert_same_bits(got.cpu().numpy(), ar.exponential(KEY, 1.0, 9, dtype="float32"))


def test_xla_owns_its_results_and_counts_have_the_cpu_s_bits():
    def draw(key):
        return ar.poisson(key, 100.0, 10**6, xp=jnp)

    keys, double = ar.split(KEY, 20), jax.jit(lambda x: 2 * x, donate_argnums=0)
    for made in draw, jax.jit(draw):
        results = [double(made(key)) for key in keys]
        for got, key in zip(results, keys, strict=True):
            assert_same_bits(np.asarray(got), 2 * ar.poisson(key, 100.0, 10**6, dtype="int32"))
