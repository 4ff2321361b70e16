"""The core samplers beside NumPy, mkl_random, randompack, torch and jitted JAX."""

import jax
import mkl_random
import numpy as np
import torch
from one_thread import in_randompack
from rows import LIMIT, OURS, Row, memory_alone

import aapi_random as ar

SIZE = 4_000_000
TARGET = 1.5


def _jitted(function, *parameters):
    compiled, key = jax.jit(function), jax.random.key(0)
    parameters = [jax.numpy.asarray(value) for value in parameters]
    return lambda: compiled(key, *parameters).block_until_ready()


def _torch(name, parameters, dtype):
    """torch's own call for a sampler, if it has one."""
    kind = getattr(torch, dtype)
    if name == "integers":
        return (
            (lambda: torch.randint(*parameters, (SIZE,))) if np.ndim(parameters[1]) == 0 else None
        )
    if name == "dirichlet":
        alpha = torch.tensor(parameters[0], dtype=kind).expand(SIZE // 4, 4)
        return lambda: torch._sample_dirichlet(alpha)
    in_place = {"random": "uniform_", "uniform": "uniform_", "normal": "normal_"}
    if name in in_place and not any(map(np.ndim, parameters)):
        return lambda: getattr(torch.empty(SIZE, dtype=kind), in_place[name])(*parameters)
    if name == "exponential":
        return lambda: torch.empty(SIZE, dtype=kind).exponential_()
    functions = {
        "normal": torch.normal,
        "gamma": torch._standard_gamma,
        "poisson": torch.poisson,
        "binomial": torch.binomial,
    }
    kind = torch.float64 if dtype == "int64" else kind
    tensors = [torch.as_tensor(value, dtype=kind).expand(SIZE) for value in parameters]
    return (lambda: functions[name](*tensors)) if name in functions else None


def _jax(name, parameters, dtype):
    """JAX's rejection samplers take hundreds of nanoseconds a draw, so only the others run."""
    functions = {
        "random": lambda key: jax.random.uniform(key, (SIZE,), dtype),
        "uniform": lambda key, low, high: jax.random.uniform(key, (SIZE,), dtype, low, high),
        "normal": lambda key, loc, scale: loc + scale * jax.random.normal(key, (SIZE,), dtype),
        "exponential": lambda key: jax.random.exponential(key, (SIZE,), dtype),
        "integers": lambda key, low, high: jax.random.randint(key, (SIZE,), low, high),
    }
    return _jitted(functions[name], *parameters) if name in functions else None


def _row(name, label, parameters, dtype, note=""):
    ours, numpy, mkl = (
        ar.Generator(0),
        np.random.default_rng(0),
        mkl_random.RandomState(0, "SFMT19937"),
    )
    size = SIZE // 4 if name == "dirichlet" else SIZE
    if dtype == "float32":
        parameters = [x.astype(dtype) if isinstance(x, np.ndarray) else x for x in parameters]
    # Where NumPy has no float32 form it draws float64, as mkl_random always does.
    numpy_name, numpy_parameters, numpy_options = name, parameters, {}
    if name == "random" or name in ("exponential", "gamma") or label == "normal(0, 1)":
        numpy_name, numpy_options = (
            "random" if name == "random" else f"standard_{name}",
            {"dtype": dtype},
        )
        numpy_parameters = parameters if name == "gamma" else []
    mkl_name = {"random": "random_sample", "integers": "randint"}.get(name, name)
    contenders = {
        OURS: lambda: getattr(ours, name)(*parameters, size=size, dtype=dtype),
        LIMIT: memory_alone([x for x in parameters if isinstance(x, np.ndarray)], 1, SIZE, dtype),
        "NumPy": lambda: getattr(numpy, numpy_name)(*numpy_parameters, size=size, **numpy_options),
        "mkl_random": lambda: getattr(mkl, mkl_name)(*parameters, size=size),
        "randompack": in_randompack(name, parameters, SIZE, dtype),
        "torch": _torch(name, parameters, dtype),
        "JAX": _jax(name, parameters, dtype),
    }
    if name == "poisson":
        # Its default method is a normal approximation.
        contenders["mkl_random"] = lambda: mkl.poisson(*parameters, size=size, method="PTPE")
    # mkl_random 1.5 corrupts memory and crashes the process when a parameter is an array.
    if any(isinstance(value, np.ndarray) for value in parameters):
        del contenders["mkl_random"]
    label += "" if dtype == "int64" else f", {dtype}"
    return Row(label, SIZE, {peer: call for peer, call in contenders.items() if call}, note)


def rows():
    jax.config.update("jax_enable_x64", True)
    spread = np.random.default_rng(1).random(SIZE)
    floats = [
        ("random", "random", []),
        ("uniform", "uniform(-1, 3)", [-1.0, 3.0]),
        ("normal", "normal(0, 1)", [0.0, 1.0]),
        ("normal", "normal(array, 2)", [spread, 2.0]),
        ("exponential", "exponential", []),
        ("gamma", "gamma(2.5)", [2.5]),
        ("gamma", "gamma(0.3)", [0.3]),
        ("gamma", "gamma(array of 0.5 to 10)", [0.5 + 9.5 * spread]),
        ("beta", "beta(2, 3)", [2.0, 3.0]),
        ("dirichlet", "dirichlet([1, 2, 3, 4])", [[1.0, 2.0, 3.0, 4.0]]),
    ]
    counts = [
        ("integers", "integers(0, 1000)", [0, 1000]),
        ("integers", "integers(0, array)", [0, (1 + 1000 * spread).astype(int)]),
        ("poisson", "poisson(4)", [4.0]),
        ("poisson", "poisson(100)", [100.0]),
        ("poisson", "poisson(array of 0.5 to 100)", [0.5 + 99.5 * spread]),
        ("binomial", "binomial(100, 0.3)", [100, 0.3]),
        ("binomial", "binomial(1000, 0.3)", [1000, 0.3]),
        ("binomial", "binomial(100, array)", [100, spread]),
        ("negative_binomial", "negative_binomial(5, 0.3)", [5.0, 0.3]),
    ]
    for dtype, cases in (("float64", floats), ("float32", floats), ("int64", counts)):
        for name, label, parameters in cases:
            yield _row(name, label, parameters, dtype)
