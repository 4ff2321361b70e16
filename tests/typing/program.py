"""A user's program, which ``mypy --strict`` reads. An ignore that is not needed fails it."""

from typing import Unpack, assert_type

import numpy as np
from numpy.typing import NDArray

import aapi_random as ar
from aapi_random.typing import Options, Result, SamplerFunction


class Tensor:
    """Stands for the array of another library."""


def draw(rng: ar.Generator) -> NDArray[np.float64]:
    return rng.normal(size=3)


def draw_from_key(key: NDArray[np.uint32]) -> NDArray[np.int64]:
    return ar.poisson(key=key, lam=3.0, size=3)


def number(rng: ar.Generator) -> float:
    return rng.random()


def derived(rng: ar.Generator) -> NDArray[np.float64]:
    x = rng.gamma(2.0, size=(3, 2))
    x = np.exp(x) + np.zeros(2)
    return (1.5 + 2 * rng.normal(size=(3, 2)))[x > 0].mean(axis=0)


def in_another_library(like: Tensor) -> Tensor:
    return 2 * ar.default_rng(1).normal(like=like) - 0.5


def density(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return ar.stats.Gamma(2.0).logpdf(x)


def gradient(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return ar.stats.Weibull(2.0).logsf_vjp(x)["a"]


def total(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return ar.logsumexp(x, axis=0)


def public_names(rng: ar.Generator, **options: Unpack[Options]) -> SamplerFunction[...]:
    assert_type(rng.normal(**options), Result)
    assert_type(ar.normal(rng), Result)
    assert_type(ar.stats.Gamma(2.0).sample(rng, **options), Result)
    assert_type(ar.stats.Gamma(2.0).logpdf_vjp(1.0), dict[str, Result])
    assert_type(ar.special.ndtr(1.0), Result)
    return ar.normal


def mistakes(rng: ar.Generator) -> None:
    ar.normal(size=3)  # type: ignore[call-arg]
    ar.normal(0.0, 1.0, size=3)  # type: ignore[arg-type]
    rng.normal(shape=3)  # type: ignore[call-arg]
    ar.normal(np.random.default_rng())  # type: ignore[arg-type]
