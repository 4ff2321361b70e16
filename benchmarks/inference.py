"""Categorical and truncated draws, and draws with gradients, beside the peers that have them."""

import jax
import jax.numpy as jnp
import numpy as np
import torch
from rows import OURS, Row
from scipy import special, stats

import aapi_random as ar

DRAWS = 10**6
TARGET = 2


def _jitted(function, *parameters):
    compiled, key = jax.jit(function), jax.random.key(0)
    parameters = list(map(jnp.asarray, parameters))
    return lambda: jax.block_until_ready(compiled(key, *parameters))


def _one_row(length, rng, numpy):
    p = special.softmax(rng.normal(size=length))
    tensor = torch.from_numpy(p)
    contenders = {
        OURS: lambda: rng.categorical(p, DRAWS),
        "NumPy": lambda: numpy.choice(length, DRAWS, p=p),
        "torch": lambda: torch.multinomial(tensor, DRAWS, replacement=True),
        # jax.random.categorical would draw a Gumbel for every category and draw.
        "JAX": _jitted(lambda key, p: jax.random.choice(key, length, (DRAWS,), p=p), p),
    }
    return Row(f"categorical, one row of {length:,}", DRAWS, contenders)


def _many_rows(dtype, rng, numpy):
    logits = rng.normal(size=(DRAWS, 10), dtype=dtype)
    tensor = torch.from_numpy(logits)

    def by_inversion():
        sums = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        return (sums < numpy.random((DRAWS, 1), dtype) * sums[:, -1:]).sum(axis=1)

    contenders = {
        OURS: lambda: rng.categorical(logits=logits),
        "NumPy": by_inversion,
        "torch": lambda: torch.multinomial(tensor.softmax(1), 1),
        "JAX": _jitted(jax.random.categorical, logits),
    }
    return Row(f"categorical, 10⁶ rows of 10 logits, {dtype}", DRAWS, contenders)


def _truncated(label, low, high, dtype, rng, numpy):
    contenders = {
        OURS: lambda: rng.truncated_normal(0.0, 1.0, low, high, DRAWS, dtype=dtype),
        "JAX": _jitted(
            lambda key, a, b: jax.random.truncated_normal(key, a, b, (DRAWS,), dtype), low, high
        ),
    }
    if dtype == "float64":
        contenders["SciPy"] = lambda: stats.truncnorm.rvs(low, high, size=DRAWS, random_state=numpy)
    if np.ndim(low) == 0:
        empty = lambda: torch.empty(DRAWS, dtype=getattr(torch, dtype))  # noqa: E731
        contenders["torch"] = lambda: torch.nn.init.trunc_normal_(empty(), a=low, b=high)
    return Row(f"truncated_normal {label}, {dtype}", DRAWS, contenders)


def _with_gradient(name, dtype, rng):
    """JAX's takes seconds for these, so only torch's runs."""
    shapes = [
        torch.from_numpy(rng.uniform(0.5, 10, DRAWS, dtype=dtype)).requires_grad_() for _ in "ab"
    ]
    shapes = shapes if name == "beta" else shapes[:1]
    theirs = {
        "gamma": torch._standard_gamma,
        "beta": lambda *ab: torch.distributions.Beta(*ab, False).rsample(),
    }
    contenders = {
        peer: lambda draw=draw: torch.autograd.grad(draw(*shapes).sum(), shapes)
        for peer, draw in {OURS: getattr(rng, name), "torch": theirs[name]}.items()
    }
    return Row(f"{name}(arrays of 0.5 to 10) and its gradient, {dtype}", DRAWS, contenders)


def rows():
    jax.config.update("jax_enable_x64", True)
    rng, numpy = ar.Generator(0), np.random.default_rng(0)
    yield from (_one_row(length, rng, numpy) for length in (10, 1000, 100_000))
    for dtype in "float64", "float32":
        yield _many_rows(dtype, rng, numpy)
        yield _truncated("on [-1, 2]", -1.0, 2.0, dtype, rng, numpy)
        yield _truncated(
            "above an array of -3 to 3",
            rng.uniform(-3, 3, DRAWS, dtype=dtype),
            np.inf,
            dtype,
            rng,
            numpy,
        )
        yield from (_with_gradient(name, dtype, rng) for name in ("gamma", "beta"))
