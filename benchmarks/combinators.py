"""Laws made of laws, beside those of torch.distributions, NumPyro and SciPy."""

from functools import partial

import jax
import laws
import numpy as np
import torch
from numpyro import distributions as nd
from rows import OURS, Job, Row
from scipy import stats
from torch import distributions as td

import aapi_random as ar


def _tanh(xp, x):
    return xp.tanh(x)


def _atanh(xp, y):
    return xp.atanh(y)


def _exp(xp, x):
    return xp.exp(x)


def _log(xp, y):
    return xp.log(y)


def _torch_mixture(loc, scale, logits):
    return td.MixtureSameFamily(td.Categorical(logits=logits), td.Normal(loc, scale))


# Each law of three parameters, in our classes and in torch's, with the methods that torch has.
IN_TORCH = {
    "Mixture": (
        lambda loc, scale, logits: ar.stats.Mixture(ar.stats.Normal(loc, scale), logits=logits),
        _torch_mixture,
        ("logpdf", "sample"),
    ),
    "Transformed": (
        lambda loc, scale, _: ar.stats.Transformed(ar.stats.Normal(loc, scale), _tanh, _atanh),
        lambda loc, scale, _: td.TransformedDistribution(td.Normal(loc, scale), td.TanhTransform()),
        ("logpdf", "sample", "kl"),
    ),
    "Affine": (
        lambda loc, scale, a: scale * ar.stats.Laplace(a) + loc,
        lambda loc, scale, a: td.TransformedDistribution(
            td.Laplace(a, 1.0), td.AffineTransform(loc, scale)
        ),
        ("logpdf", "sample"),
    ),
    "Independent": (
        lambda loc, scale, _: ar.stats.Independent(ar.stats.Normal(loc, scale)),
        lambda loc, scale, _: td.Independent(td.Normal(loc, scale), 1),
        ("logpdf", "sample", "entropy", "kl"),
    ),
}


def _parameters(shape, seed=0):
    rng = np.random.default_rng(seed)
    arrays = rng.normal(0, 0.5, shape), rng.uniform(0.5, 1, shape), rng.normal(size=shape)
    return [torch.tensor(x, dtype=torch.float32, requires_grad=True) for x in arrays]


def _with_gradients(function, leaves):
    values = function()
    found = torch.autograd.grad(values.sum(), leaves, allow_unused=True, materialize_grads=True)
    return values.detach(), *found


def _compared(label, size, calls, leaves):
    calls = {name: partial(_with_gradients, call, leaves) for name, call in calls.items()}
    for pair in zip(*(call() for call in calls.values()), strict=True):
        laws.check_agreement(label, *pair, 5e-3)
    return Row(label, size, calls)


def _five_normals(size, label):
    given, x = _parameters(5), torch.randn(size)
    ours, theirs, _ = IN_TORCH["Mixture"]
    calls = {OURS: lambda: ours(*given).logpdf(x), "torch": lambda: theirs(*given).log_prob(x)}
    return _compared(label, size, calls, given)


def five_normals():
    """One mixture at many points, with the gradients in its 15 parameters."""
    torch.set_num_threads(ar.get_num_threads())
    for size in 256, 65_536:
        yield Job(f"Mixture of five normals, {size:,} points", partial(_five_normals, size))


def _shape(name, size):
    return {"Mixture": (size, 5), "Independent": (size // 8, 8)}.get(name, size)


def _torch_row(name, method, size, label):
    shape = _shape(name, size)
    given, other, rng = _parameters(shape), _parameters(shape, 1), ar.Generator(0)
    ours, theirs, _ = IN_TORCH[name]
    x = ours(*given).sample(rng).detach()
    if (name, method) == ("Mixture", "sample"):  # torch's draws have no gradient.
        given = [own.detach() for own in given]
        calls = {OURS: lambda: ours(*given).sample(rng), "torch": lambda: theirs(*given).sample()}
        return Row(label, size, calls)
    pair = {
        "logpdf": (lambda: ours(*given).logpdf(x), lambda: theirs(*given).log_prob(x)),
        "sample": (lambda: ours(*given).sample(rng), lambda: theirs(*given).rsample()),
        "entropy": (lambda: ours(*given).entropy(), lambda: theirs(*given).entropy()),
        "kl": (
            lambda: ours(*given).kl(ours(*other)),
            lambda: td.kl_divergence(theirs(*given), theirs(*other)),
        ),
    }[method]
    calls = dict(zip((OURS, "torch"), pair, strict=True))
    if method != "sample":
        return _compared(label, size, calls, given)
    laws.check_same_law(label, ours(*(own.detach() for own in given)), x, pair[1]().detach())
    return Row(label, size, {own: partial(_with_gradients, calls[own], given) for own in calls})


def beside_torch(size):
    torch.set_num_threads(ar.get_num_threads())
    for name, (*_, methods) in IN_TORCH.items():
        for method in methods:
            yield Job(f"{name}.{method}", partial(_torch_row, name, method, size))


# Each law of three parameters, in our classes and in NumPyro's.
IN_NUMPYRO = {
    "Mixture": (
        IN_TORCH["Mixture"][0],
        lambda loc, scale, a: nd.MixtureSameFamily(nd.Categorical(logits=a), nd.Normal(loc, scale)),
    ),
    "Truncated": (
        lambda loc, scale, a: ar.stats.Truncated(ar.stats.Logistic(loc, scale), a, a + 2),
        lambda loc, scale, a: nd.TruncatedDistribution(nd.Logistic(loc, scale), a, a + 2),
    ),
    "Censored": (
        lambda loc, scale, _: ar.stats.Censored(ar.stats.Normal(loc, scale), 0),
        lambda loc, scale, _: lambda x: nd.LeftCensoredDistribution(nd.Normal(loc, scale), x == 0),
    ),
    "ZeroInflated": (
        lambda _, lam, a: ar.stats.ZeroInflated(ar.stats.Poisson(lam), logits=a),
        lambda _, lam, a: nd.ZeroInflatedDistribution(nd.Poisson(lam), gate_logits=a),
    ),
    "Transformed": (
        lambda loc, scale, _: ar.stats.Transformed(ar.stats.Normal(loc, scale), _exp, _log),
        lambda loc, scale, _: nd.TransformedDistribution(
            nd.Normal(loc, scale), nd.transforms.ExpTransform()
        ),
    ),
    "Independent": (
        IN_TORCH["Independent"][0],
        lambda loc, scale, _: nd.Normal(loc, scale).to_event(1),
    ),
}


def _numpyro_row(name, size, label):
    given = [jax.numpy.asarray(x.detach()) for x in _parameters(_shape(name, size))]
    ours, theirs = IN_NUMPYRO[name]
    x = ours(*given).sample(ar.key(0))

    def log_prob(given, x):
        law = theirs(*given)
        return (law(x) if name == "Censored" else law).log_prob(x).sum()

    functions = {OURS: lambda given, x: ours(*given).logpdf(x).sum(), "NumPyro": log_prob}
    calls = {own: jax.jit(jax.value_and_grad(function)) for own, function in functions.items()}
    for pair in zip(*(jax.tree.leaves(call(given, x)) for call in calls.values()), strict=True):
        laws.check_agreement(label, *pair, 1e-2)
    timed = {own: lambda f=f: jax.block_until_ready(f(given, x)) for own, f in calls.items()}
    return Row(label, size, timed)


def beside_numpyro(size):
    for name in IN_NUMPYRO:
        yield Job(f"{name}.logpdf", partial(_numpyro_row, name, size))


def _in_scipy(size):
    """Each law, in our classes and in SciPy's new ones, which alone can be combined."""
    rng, own, gamma = np.random.default_rng(0), ar.stats, stats.make_distribution(stats.gamma)
    a, b = rng.uniform(1, 3, (2, size))
    normals = [(-2.0, 0.5), (0.0, 1.0), (3.0, 2.0)]
    return {
        "Truncated": (own.Truncated(own.Gamma(a), b, b + 2), stats.truncate(gamma(a=a), b, b + 2)),
        "Mixture": (
            own.Mixture([own.Normal(*pair) for pair in normals], [0.2, 0.3, 0.5]),
            stats.Mixture(
                [stats.Normal(mu=mu, sigma=sigma) for mu, sigma in normals], weights=[0.2, 0.3, 0.5]
            ),
        ),
        "Transformed": (
            own.Transformed(own.Gamma(a), _log, _exp),
            stats.log(gamma(a=a)),
        ),
        "Affine": (b * own.Gamma(a) + a, gamma(a=a) * b + a),
    }


INTEGRATED_IN_SCIPY = [
    (name, own) for name in ("Truncated", "Transformed") for own in ("mean", "var")
]
SCIPY_NAMES = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}


def _scipy_row(name, method, size, label):
    # SciPy integrates for these, so a part of the points is enough for it.
    is_slow = (name, method) in INTEGRATED_IN_SCIPY
    count = min(size, 1000) if is_slow else size
    (law, _), (few, peer) = _in_scipy(size)[name], _in_scipy(count)[name]

    def call(law, method, own):
        q = np.linspace(0.001, 0.999, size if own is not few else count)
        at = [] if method in ("mean", "var") else [q if method in ("ppf", "isf") else own.ppf(q)]
        return partial(
            getattr(law, SCIPY_NAMES.get(method, method) if law is peer else method), *at
        )

    def uncached():
        for part in getattr(peer, "components", [peer]):
            part.reset_cache()
        return theirs()

    theirs = call(peer, method, few)
    laws.check_agreement(label, call(few, method, few)(), theirs(), 1e-6)
    calls = {OURS: call(law, method, law), "SciPy": uncached}
    note = "SciPy was timed on a part of the points." * (count < size)
    return Row(
        label, size, calls, note=note, peer_fraction=count / size, is_judged=method != "logpdf"
    )


def beside_scipy(size):
    for name in _in_scipy(1):
        for method in "logpdf", "cdf", "logsf", "ppf", "mean", "var":
            yield Job(f"{name}.{method}", partial(_scipy_row, name, method, size))
