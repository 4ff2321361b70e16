"""Calls for about 100 values, each with a target of its own: the peer's time over ours."""

from itertools import count, cycle

import numpy as np
from rows import OURS, Row, looped

import aapi_random as ar

UNIT = "ns a call"
REPEATS = 1000

WITH_NUMBERS = [
    *("random({})", "normal(size={})", "uniform(-1.0, 3.0, {})", "exponential(2.0, {})"),
    *("gamma(2.5, size={})", "beta(2.0, 3.0, {})", "integers(0, 1000, {})", "poisson(4.0, {})"),
    "binomial(100, 0.3, {})",
]
WITH_ARRAYS = ["normal(x{0}, x{0})", "gamma(x{0})", "poisson(x{0})", "binomial(100, p{0})"]
OTHERS = {
    **dict.fromkeys(["random()", "normal()", "gamma(2.5)", "integers(10)", "poisson(4.0)"], 0.8),
    **dict.fromkeys(["choice(x10, 5, replace=False)", "choice(1000, 5, replace=False)"], 1),
    **dict.fromkeys(["shuffle(out)", "multinomial(20, p10)"], 1),
    **dict.fromkeys(["choice(10)", "choice(x10, 5, p=p10)", "permutation(10)", "dirichlet(x10)"]),
}


def _arrays():
    points = {n: np.linspace(0.5, 10, n) for n in (4, 10, 100)}
    return {
        **{f"x{n}": x for n, x in points.items()},
        **{f"p{n}": x / x.sum() for n, x in points.items()},
        "out": np.zeros(100),
        "cov4": np.eye(4) + 1,
    }


def _row(label, target, names, ours, peer, theirs):
    contenders = {OURS: ours, peer: theirs}
    loops = {name: looped(call, names, REPEATS) for name, call in contenders.items()}
    return Row(label, REPEATS, loops, target=target)


def _numpy_rows(names):
    def same(call, target, label=None):
        return _row(label or call, target, names, f"rng.{call}", "NumPy", f"numpy.{call}")

    for size, target in (100, 1), (10, 0.8):
        yield from (same(call.format(size), target) for call in WITH_NUMBERS + WITH_ARRAYS)
    yield same("normal(size=next(sizes))", 1, "normal, with a new size of 1 to 199 each time")
    yield same("gamma(next(shapes))", 1, "gamma, with a new array of 1 to 199 each time")
    yield same("standard_normal(100, dtype='float32')", 1)
    yield same("standard_normal(out=out)", 1)
    yield same("multivariate_normal(x4, cov4)", 1)
    yield same("multivariate_normal(x4, cov4, 25)", 1)
    for label, target, ours, theirs in [
        ("normal(like=x100)", 1, "rng.normal(like=x100)", "numpy.normal(size=x100.shape)"),
        (
            "standard_normal(100), with float_dtype='float32'",
            1,
            "narrow.standard_normal(100)",
            "numpy.standard_normal(100, 'float32')",
        ),
        (
            "normal(fold_in(key, i), size=100)",
            0.7,
            "ar.normal(ar.fold_in(key, next(steps)), size=100)",
            "numpy.normal(size=100)",
        ),
        (
            "default_rng(seed)",
            0.7,
            "ar.default_rng(next(steps))",
            "np.random.default_rng(next(steps))",
        ),
    ]:
        yield _row(label, target, names, ours, "NumPy", theirs)
    yield from (same(call, target) for call, target in OTHERS.items())


def _scipy_rows(names):
    from scipy.stats import gamma

    names = names | {"gamma": gamma}
    for given, label in ("2.5, 2.0", "numbers"), ("x100, p100", "arrays"):
        ours = f"ar.stats.Gamma({given}).logpdf(x100)"
        theirs = f"gamma.logpdf(x100, {given.replace(', ', ', scale=')})"
        yield _row(f"Gamma(a, s).logpdf(x), of {label}", 5, names, ours, "SciPy", theirs)


def _torch_rows(names):
    import torch

    x = torch.linspace(0.5, 10, 100)
    names = names | {"torch": torch, "rng": ar.Generator(0, xp=torch), "x": x, "rate": 1 / x}
    for label, target, ours, theirs in [
        ("normal(size=100)", 0.7, "rng.normal(size=100)", "torch.randn(100)"),
        ("normal(like=x)", 0.7, "rng.normal(like=x)", "torch.randn_like(x)"),
        ("poisson(x)", 1, "rng.poisson(x)", "torch.poisson(x)"),
        ("logsumexp(x)", 1, "ar.logsumexp(x, 0)", "torch.logsumexp(x, 0)"),
        (
            "Gamma(a, s).logpdf(x)",
            2,
            "ar.stats.Gamma(x, x).logpdf(x)",
            "torch.distributions.Gamma(x, rate).log_prob(x)",
        ),
    ]:
        yield _row(f"torch: {label}", target, names, ours, "torch", theirs)


def _jax_rows():
    import jax

    names = {"jax": jax, "rng": ar.Generator(0, xp=jax.numpy), "key": jax.random.key(0)}
    ours = "rng.normal(size=100).block_until_ready()"
    theirs = "jax.random.normal(key, (100,)).block_until_ready()"
    yield _row("JAX: normal(size=100)", 0.7, names, ours, "JAX", theirs)


def rows():
    # Neighbouring sizes differ widely, and any stretch of them has a mean near 100.
    sizes = [1 + 123 * i % 199 for i in range(199)]
    names = {
        **_arrays(),
        "ar": ar,
        "np": np,
        "key": ar.key(0),
        "numpy": np.random.default_rng(0),
        "rng": ar.Generator(0),
        "narrow": ar.Generator(0, float_dtype="float32"),
        "steps": count(),
        "sizes": cycle(sizes),
        "shapes": cycle([np.linspace(0.5, 10, size) for size in sizes]),
    }
    # Each row is timed before the next is made, so these run before torch and JAX are imported.
    yield from _numpy_rows(names)
    yield from _scipy_rows(names)
    yield from _torch_rows(names)
    yield from _jax_rows()
    label = "normal(size=100), once torch and JAX are imported"
    yield _row(label, 1, names, "rng.normal(size=100)", "NumPy", "numpy.normal(size=100)")
