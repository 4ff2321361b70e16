"""Calls under torch.compile with inductor, beside torch's own compiled code.

A row's label has the seconds that each side's first call took, with inductor's caches off.
"""

import time

import torch
from rows import OURS, Row, looped

import aapi_random as ar

TARGET = 1
SIZE = 10**5
REPEATS = 20


def _row(label, ours, theirs, *inputs, finish=""):
    contenders, seconds = {}, []
    for name, function in (OURS, ours), ("torch", theirs):
        names = {"program": torch.compile(function, fullgraph=True), "inputs": inputs}
        start = time.perf_counter()
        looped(f"program(*inputs){finish}", names, 1)()
        seconds.append(f"{time.perf_counter() - start:.1f}")
        contenders[name] = looped(f"program(*inputs){finish}", names, REPEATS)
    return Row(f"{label} (compiles in {' and '.join(seconds)} s)", SIZE * REPEATS, contenders)


def rows():
    torch.compiler.config.force_disable_caches = True
    rng, key = ar.Generator(0, xp=torch), torch.tensor(ar.key(0))
    x, shape = rng.gamma(2.5, size=SIZE), rng.uniform(0.5, 10, SIZE)
    torch.compile(lambda x: x.sin())(x)  # The compiler's own start is neither side's.

    def their_logpdf(shape):
        return torch.distributions.Gamma(shape, 0.5, validate_args=False).log_prob(x).sum()

    yield _row("normal", lambda: rng.normal(size=SIZE), lambda: torch.randn(SIZE))
    yield _row("normal, from a key", lambda: ar.normal(key, size=SIZE), lambda: torch.randn(SIZE))
    yield _row("gamma", lambda a: rng.gamma(a), lambda a: torch._standard_gamma(a), shape)
    yield _row(
        "gamma logpdf and its gradient",
        lambda shape: ar.stats.Gamma(shape, 2.0).logpdf(x).sum(),
        their_logpdf,
        shape.clone().requires_grad_(),
        finish=".backward()",
    )
    yield _row("logsumexp", lambda x: ar.logsumexp(x, 0), lambda x: torch.logsumexp(x, 0), x)
