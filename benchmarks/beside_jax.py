"""Jitted methods with their gradients, in float32, beside jax.scipy.stats and NumPyro."""

from functools import partial

import jax
import jax.numpy as jnp
import jax.scipy.stats
import laws
import numpy as np
from numpyro import distributions
from rows import OURS, Job, Row

import aapi_random as ar

CHAINS, STEPS, OBSERVATIONS, FEATURES = 16, 50, 500, 8


def _jitted(function, *arguments):
    compiled = jax.jit(function).lower(*arguments).compile()
    return lambda: jax.block_until_ready(compiled(*arguments))


# NumPyro is the peer of these laws, which jax.scipy.stats lacks.
IN_NUMPYRO = {
    "DiscreteUniform": lambda low, high: distributions.DiscreteUniform(low, high - 1),
    "HalfCauchy": distributions.HalfCauchy,
    "HalfNormal": distributions.HalfNormal,
    "InverseGamma": distributions.InverseGamma,
    "LKJCholesky": distributions.LKJCholesky,
    "MultivariateNormal[precision]": lambda mean, p: distributions.MultivariateNormal(
        mean, None, p
    ),
    "MultivariateNormal[scale_tril]": lambda mean, s: distributions.MultivariateNormal(
        mean, scale_tril=s
    ),
    "MultivariateT": lambda df, loc, scale: distributions.MultivariateStudentT(
        df, loc, jnp.linalg.cholesky(scale)
    ),
    "Wishart": distributions.Wishart,
}


def _peer(case, method):
    """The function of x and our parameters, or None if there is no peer."""
    if make := IN_NUMPYRO.get(case.law_name):
        name = method.replace("logpdf", "log_prob")
        is_missing = method == "cdf" and laws.is_of_rows(case)
        return not is_missing and (
            lambda x, given: getattr(make(*map(given.get, case.parameters)), name)(x)
        )
    name, convert = laws.in_scipy(case)
    module = getattr(jax.scipy.stats, name, None)
    function = getattr(module, method.replace("pdf", "pmf") if case.is_count else method, None)

    def peer(x, given):
        if name == "vonmises":  # It has no location.
            return function(x - given["mu"], given["kappa"])
        if name == "multinomial":  # It takes only integers.
            return function(x.astype(int), given["n"].astype(int), given["pvals"])
        return function(x, *convert(jnp, *(given[label] for label in case.parameters)))

    return function and (jax.vmap(peer) if laws.is_of_rows(case) else peer)


def _row(case, method, size, label):
    if case.class_name == "Wishart":  # More matrices can deadlock jaxlib, as docs/jax.md says.
        size = min(size, 1024)
    given = laws.parameters(case, size)
    inputs = {name: jnp.asarray(x, "float32") for name, x in given.items() if name != "dim"}
    static = {name: x for name, x in given.items() if name not in inputs}
    inputs["x"] = jnp.asarray(laws.points(case, given), "float32")
    peer = _peer(case, method)

    def total(function, free, fixed):
        values = free | fixed | static
        return function(values.pop("x"), values).sum()

    def split(names):
        free = {name: inputs[name] for name in names}
        return free, {name: x for name, x in inputs.items() if name not in free}

    def is_differentiable(name):
        try:
            jax.eval_shape(jax.grad(partial(total, peer)), *split([name]))
        except (TypeError, ValueError):
            return False
        return True

    real = [name for name in inputs if name not in (*case.whole, *["x"] * case.is_count)]
    names = list(filter(is_differentiable, real))
    ours, theirs = (
        _jitted(jax.value_and_grad(partial(total, function)), *split(names))
        for function in (lambda x, given: getattr(laws.build(case, given), method)(x), peer)
    )
    note = "The gradient leaves out the parameters in which JAX has none." * (names != real)
    for pair in zip(*(jax.tree.leaves(call()) for call in (ours, theirs)), strict=True):
        if pair[0].ndim == 3:
            # A gradient in a matrix matters only along the changes that keep its form.
            is_factor = case.form == "scale_tril" or static
            pair = [np.tril(x, -bool(static)) if is_factor else x + x.mT for x in pair]
        laws.check_agreement(label, *pair, 1e-2)
    return Row(label, size, {OURS: ours, "JAX": theirs}, note)


def methods(size):
    for case in laws.CASES:
        for method in ("logpdf", "cdf"):
            if _peer(case, method):
                yield Job(f"{case.law_name}.{method}", partial(_row, case, method, size))


def _our_terms(name, linear, spread, y):
    law = {
        "Normal": lambda: ar.stats.Normal(linear, spread),
        "LogNormal": lambda: ar.stats.LogNormal(linear, spread),
        "Weibull": lambda: ar.stats.Weibull(spread, jnp.exp(linear)),
    }[name]()
    return law.logpdf(y), law.logsf(y)


def _numpyro_terms(name, linear, spread, y):
    if name == "Weibull":
        scale = jnp.exp(linear)
        return distributions.Weibull(scale, spread).log_prob(y), -((y / scale) ** spread)
    mirrored = -jnp.log(y) if name == "LogNormal" else -y
    density = getattr(distributions, name)(linear, spread).log_prob(y)
    return density, distributions.Normal(-linear, spread).log_cdf(mirrored)


def _regression_row(name, label):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(OBSERVATIONS, FEATURES))
    times = features @ rng.normal(0, 0.2, FEATURES) + rng.normal(size=OBSERVATIONS)
    times = times if name == "Normal" else np.exp(times)
    limit = np.quantile(times, 0.7)
    starts = rng.normal(0, 0.1, (CHAINS, FEATURES + 1))
    data = list(map(jnp.asarray, (starts, features, np.minimum(times, limit), times > limit)))

    def chains(terms, starts, features, y, is_censored):
        def likelihood(theta):
            density, survival = terms(name, features @ theta[1:], jnp.exp(theta[0]), y)
            return jnp.where(is_censored, survival, density).mean()

        def step(theta, _):
            return theta + 0.05 * jax.grad(likelihood)(theta), None

        return jax.vmap(lambda start: jax.lax.scan(step, start, length=STEPS)[0])(starts)

    both = {OURS: _our_terms, "NumPyro": _numpyro_terms}
    calls = {side: _jitted(partial(chains, terms), *data) for side, terms in both.items()}
    laws.check_agreement(label, *(call() for call in calls.values()), 1e-3)
    return Row(label, CHAINS * STEPS * OBSERVATIONS, calls)


def regressions():
    """Gradient ascent on a right-censored likelihood, in a scan that is vmapped over chains."""
    for name in ("Normal", "LogNormal", "Weibull"):
        yield Job(f"{name} regression", partial(_regression_row, name))
