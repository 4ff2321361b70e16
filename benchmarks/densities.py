"""Log-densities and their gradients, beside SciPy, torch and jitted JAX.

Each contender builds its distribution inside the timed call, with no check of the parameters
where that can be turned off. Gradients are in x, unless it is a count, and in each real parameter.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import jax
import jax.scipy.stats as jstats
import numpy as np
import scipy.stats
import torch
from rows import LIMIT, OURS, Row, memory_alone
from torch import distributions

import aapi_random as ar

ELEMENTS = 4_000_000
TARGET = 3


class Case(NamedTuple):
    """A distribution in each library. `varied` is the parameter that is also tried as an array."""

    name: str
    ours: type
    parameters: dict
    varied: str
    scipy: Callable
    jax: Callable
    torch: Callable


def _as_successes(logpmf):
    return lambda k, mu, alpha: logpmf(k, 1 / alpha, 1 / (1 + alpha * mu))


CASES = [
    Case(
        "uniform",
        ar.stats.Uniform,
        {"low": -1.0, "high": 3.0},
        "high",
        lambda x, low, high: scipy.stats.uniform.logpdf(x, low, high - low),
        lambda x, low, high: jstats.uniform.logpdf(x, low, high - low),
        distributions.Uniform,
    ),
    Case(
        "normal",
        ar.stats.Normal,
        {"loc": 1.0, "scale": 2.0},
        "scale",
        scipy.stats.norm.logpdf,
        jstats.norm.logpdf,
        distributions.Normal,
    ),
    Case(
        "exponential",
        ar.stats.Exponential,
        {"scale": 2.0},
        "scale",
        lambda x, scale: scipy.stats.expon.logpdf(x, 0, scale),
        lambda x, scale: jstats.expon.logpdf(x, 0, scale),
        lambda scale: distributions.Exponential(1 / scale),
    ),
    Case(
        "gamma",
        ar.stats.Gamma,
        {"shape": 2.5, "scale": 2.0},
        "shape",
        lambda x, shape, scale: scipy.stats.gamma.logpdf(x, shape, 0, scale),
        lambda x, shape, scale: jstats.gamma.logpdf(x, shape, 0, scale),
        lambda shape, scale: distributions.Gamma(shape, 1 / scale),
    ),
    Case(
        "beta",
        ar.stats.Beta,
        {"a": 2.5, "b": 4.0},
        "a",
        scipy.stats.beta.logpdf,
        jstats.beta.logpdf,
        distributions.Beta,
    ),
    Case(
        "dirichlet",
        ar.stats.Dirichlet,
        {"alpha": [1.5, 2.0, 4.0, 2.5]},
        "alpha",
        lambda x, alpha: scipy.stats.dirichlet.logpdf(x.T, alpha),
        lambda x, alpha: jax.vmap(jstats.dirichlet.logpdf, (0, 0 if alpha.ndim > 1 else None))(
            x, alpha
        ),
        distributions.Dirichlet,
    ),
    Case(
        "poisson",
        ar.stats.Poisson,
        {"lam": 4.0},
        "lam",
        scipy.stats.poisson.logpmf,
        jstats.poisson.logpmf,
        distributions.Poisson,
    ),
    Case(
        "binomial",
        ar.stats.Binomial,
        {"n": 100.0, "p": 0.3},
        "p",
        scipy.stats.binom.logpmf,
        jstats.binom.logpmf,
        distributions.Binomial,
    ),
    Case(
        "negative_binomial",
        ar.stats.NegativeBinomial,
        {"n": 5.0, "p": 0.3},
        "n",
        scipy.stats.nbinom.logpmf,
        jstats.nbinom.logpmf,
        lambda n, p: distributions.NegativeBinomial(n, 1 - p),
    ),
    Case(
        "generalized_negative_binomial",
        ar.stats.GeneralizedNegativeBinomial,
        {"mu": 6.0, "alpha": 0.5},
        "mu",
        _as_successes(scipy.stats.nbinom.logpmf),
        _as_successes(jstats.nbinom.logpmf),
        lambda mu, alpha: distributions.NegativeBinomial(1 / alpha, 1 - 1 / (1 + alpha * mu)),
    ),
]


def _inputs(case, dtype, is_array):
    rng = ar.Generator(0)
    parameters = {name: np.asarray(value) for name, value in case.parameters.items()}
    size = ELEMENTS // parameters[case.varied].size
    if is_array:
        typical = parameters[case.varied]
        parameters[case.varied] = typical * rng.uniform(0.5, 1.5, (size, *typical.shape))
    parameters = {name: value.astype(dtype) for name, value in parameters.items()}
    return {"x": getattr(rng, case.name)(**parameters, size=size, dtype=dtype), **parameters}


def _rows(case, dtype, is_array):
    inputs = _inputs(case, dtype, is_array)
    x, *parameters = inputs.values()
    whole = {"x"} if hasattr(case.ours, "pmf") else set()
    whole |= {"n"} if case.name == "binomial" else set()
    wrt = [name for name in inputs if name not in whole]
    positions = tuple(i for i, name in enumerate(inputs) if name in wrt)
    in_jax = [jax.numpy.asarray(value) for value in inputs.values()]

    def ours():
        return case.ours(*parameters, validate=False)

    def jitted(function):
        compiled = jax.jit(function)
        return lambda: jax.block_until_ready(compiled(*in_jax))

    def with_torch(gradients):
        tensors = [torch.from_numpy(value) for value in inputs.values()]
        leaves = [tensors[i].requires_grad_() for i in positions if gradients]
        value = case.torch(*tensors[1:]).log_prob(tensors[0])
        return torch.autograd.grad(value.sum(), leaves, allow_unused=True) if gradients else value

    label = f"{case.name} {{}}, {dtype}, {f'array of {case.varied}' if is_array else 'scalars'}"
    large = {name: value for name, value in inputs.items() if value.size == ELEMENTS}
    # A Dirichlet's values are too few to count.
    written = int(case.name != "dirichlet"), len(large.keys() & wrt)
    limits = [memory_alone(large.values(), count, x.shape, dtype) for count in written]
    values = {
        OURS: lambda: ours().logpdf(x),
        LIMIT: limits[0],
        "JAX": jitted(case.jax),
        "torch": partial(with_torch, False),
    }
    # SciPy's Dirichlet takes one alpha, and refuses the sums of float32 shares.
    if case.name != "dirichlet" or (dtype == "float64" and not is_array):
        values["SciPy"] = partial(case.scipy, *inputs.values())
    yield Row(label.format("logpdf"), ELEMENTS, values)
    gradients = {
        OURS: lambda: ours().logpdf_vjp(x, wrt=wrt),
        LIMIT: limits[1],
        "JAX": jitted(jax.grad(lambda *given: case.jax(*given).sum(), positions)),
        "torch": partial(with_torch, True),
    }
    yield Row(label.format("gradient"), ELEMENTS, gradients)


def rows():
    jax.config.update("jax_enable_x64", True)
    distributions.Distribution.set_default_validate_args(False)
    for case, dtype, is_array in product(CASES, ("float64", "float32"), (False, True)):
        yield from _rows(case, dtype, is_array)
