"""logsumexp and its gradient beside SciPy, torch and jitted JAX."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
import scipy.special
import torch
from rows import LIMIT, OURS, Row, memory_alone

import aapi_random as ar

TARGET = 2
LAYOUTS = [
    ("rows", (2000, 2000), 1),
    ("columns", (2000, 2000), 0),
    ("everything", (2000, 2000), None),
    ("rows of 4", (1_000_000, 4), 1),
    ("columns of 4", (4, 1_000_000), 0),
    ("4 columns", (1_000_000, 4), 0),
    ("outer axes of 3", (100, 200, 200), (0, 2)),
]


def _jitted(function, *arrays):
    compiled, arrays = jax.jit(function), [jax.numpy.asarray(x) for x in arrays]
    return lambda: jax.block_until_ready(compiled(*arrays))


def _pair(label, a, axis) -> Iterator[Row]:
    tensor, dims = torch.from_numpy(a), tuple(range(a.ndim)) if axis is None else axis
    in_jax = partial(jax.scipy.special.logsumexp, axis=axis)
    values = {
        OURS: lambda: ar.logsumexp(a, axis),
        LIMIT: memory_alone([a], 0, a.shape, a.dtype),
        "SciPy": lambda: scipy.special.logsumexp(a, axis),
        "torch": lambda: torch.logsumexp(tensor, dims),
        "JAX": _jitted(in_jax, a),
    }
    yield Row(f"logsumexp, {label}", a.size, values)

    def by_autograd():
        leaf = tensor.detach().requires_grad_()
        return torch.autograd.grad(torch.logsumexp(leaf, dims).sum(), leaf)

    def by_softmax():
        return torch.softmax(tensor.view(-1), 0) if axis is None else torch.softmax(tensor, axis)

    gradients = {
        OURS: lambda: ar.logsumexp_vjp(a, axis=axis),
        LIMIT: memory_alone([a], 1, a.shape, a.dtype),
        "SciPy": lambda: scipy.special.softmax(a, axis),
        "torch": by_autograd if isinstance(axis, tuple) else by_softmax,
        "JAX": _jitted(jax.grad(lambda x: in_jax(x).sum()), a),
    }
    note = "SciPy, and torch where it can, use softmax, which takes no cotangent."
    yield Row(f"logsumexp gradient, {label}", a.size, gradients, note)


def _weighted(label, a, b) -> Iterator[Row]:
    in_jax = lambda x, w: jax.scipy.special.logsumexp(x, 0, w)  # noqa: E731
    values = {
        OURS: lambda: ar.logsumexp(a, 0, b),
        "SciPy": lambda: scipy.special.logsumexp(a, 0, b),
        "JAX": _jitted(in_jax, a, b),
    }
    yield Row(f"logsumexp, {label}", a.size, values)
    gradients = {
        OURS: lambda: ar.logsumexp_vjp(a, axis=0, b=b),
        "JAX": _jitted(jax.grad(lambda x, w: in_jax(x, w).sum(), (0, 1)), a, b),
    }
    yield Row(f"logsumexp gradient, {label}", a.size, gradients)


def rows() -> Iterator[Row]:
    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(0)
    for dtype in "float64", "float32":
        for name, shape, axis in LAYOUTS:
            yield from _pair(f"{name}, {dtype}", rng.standard_normal(shape, dtype), axis)
        a, b = rng.standard_normal((4, 1_000_000), dtype), rng.random((4, 1), dtype)
        yield from _weighted(f"mixture of 4, {dtype}", a, b)
