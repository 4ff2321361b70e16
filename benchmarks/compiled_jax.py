"""Under jax.jit, beside jax.random and jax.scipy. A label ends in the two compile times."""

import time

import jax
import jax.numpy as jnp
from jax.scipy import special, stats
from rows import OURS, Row

import aapi_random as ar

MILLION = 10**6


def compiled(label, elements, target, ours, theirs):
    """Each side is a function and its arguments."""
    contenders, times = {}, []
    for name, (function, *arguments) in {OURS: ours, "JAX": theirs}.items():
        start = time.perf_counter()
        program = jax.jit(function).lower(*arguments).compile()
        times.append(f"{1e3 * (time.perf_counter() - start):.0f}")
        contenders[name] = lambda run=program, given=arguments: jax.block_until_ready(run(*given))
    label += f" (compiles in {' and '.join(times)} ms)"
    return Row(label, elements, contenders, target=target, is_compiled=True)


def scanned(fold_in, normal):
    def walk(key):
        def step(x, i):
            return x + normal(fold_in(key, i)), None

        return jax.lax.scan(step, jnp.zeros(8), jnp.arange(1000))[0]

    return walk


def rows():
    ours, theirs = jnp.asarray(ar.key(0)), jax.random.key(0)
    our_keys, their_keys = ar.split(ours, 4000), jax.random.split(theirs, 4000)
    # Neither side pays for the imports.
    jax.jit(lambda: (ar.random(ours + 0), jax.random.uniform(theirs)))()
    yield compiled(
        "vmap over 4,000 keys of 8 normals",
        32_000,
        1,
        (jax.vmap(lambda key: ar.normal(key, size=8)), our_keys),
        (jax.vmap(lambda key: jax.random.normal(key, (8,))), their_keys),
    )
    yield compiled(
        "vmap over 4,000 keys of 8 gammas",
        32_000,
        5,
        (jax.vmap(lambda key: ar.gamma(key, 2.5, size=8)), our_keys),
        (jax.vmap(lambda key: jax.random.gamma(key, 2.5, (8,))), their_keys),
    )
    yield compiled(
        "scan of 1,000 steps of 8 normals",
        8000,
        1,
        (scanned(ar.fold_in, lambda key: ar.normal(key, size=8)), ours),
        (scanned(jax.random.fold_in, lambda key: jax.random.normal(key, (8,))), theirs),
    )
    yield compiled(
        "10⁶ normals",
        MILLION,
        4,
        (lambda key: ar.normal(key, size=MILLION), ours),
        (lambda key: jax.random.normal(key, (MILLION,)), theirs),
    )

    x, many = ar.gamma(ours, 2.5, size=MILLION), ar.uniform(ours, 0.5, 10, MILLION)
    densities = (
        lambda x, shape: ar.stats.Gamma(shape, 2.0).logpdf(x),
        lambda x, shape: stats.gamma.logpdf(x, shape, scale=2.0),
    )
    gradients = [jax.grad(lambda *given, f=f: f(*given).sum(), (0, 1)) for f in densities]
    for shapes, shape in ("one shape", jnp.float32(2.5)), ("as many shapes", many):
        for label, functions in [
            (f"gamma logpdf of 10⁶, {shapes}", densities),
            ("its gradient in x and shape", gradients),
        ]:
            yield compiled(label, MILLION, 1.5, *((f, x, shape) for f in functions))
    table = x.reshape(1000, 1000)
    sums = [(lambda a, f=f: f(a, 1), table) for f in (ar.logsumexp, special.logsumexp)]
    yield compiled("logsumexp of 1,000 rows of 1,000", MILLION, 1.5, *sums)
