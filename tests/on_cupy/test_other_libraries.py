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
