"""``to_numpyro`` follows NumPyro's conventions, and NUTS finds known posteriors through it."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpyro import distributions
from numpyro.distributions import constraints
from numpyro.infer import MCMC, NUTS, init_to_feasible
from support.adapters import COV, ENUMERABLE, JUMPING, LAWS, check_docstring, every_law

from aapi_random import stats


@every_law
def test_shapes_support_and_keys(name, make):
    law, reference = make(jnp.array).to_numpyro(), make(np.array)
    assert (law.batch_shape, law.event_shape) == (reference.batch_shape, reference.event_shape)
    assert law.support.event_dim == len(law.event_shape)
    assert law.has_rsample == (not law.support.is_discrete and name not in JUMPING)
    if constraint := LAWS[name][1]:
        assert law.support is getattr(constraints, constraint)

    def draws(law, key):
        x = law.expand_by((4,)).sample(key, (50,))
        return x, law.log_prob(x), law.support(x).all()

    x, scores, is_inside = jax.jit(draws)(law, jax.random.key(1))
    assert x.shape == law.shape((50, 4))
    assert is_inside
    np.testing.assert_allclose(law.sample(jax.random.PRNGKey(1), (50, 4)), x, atol=1e-5)
    assert not np.array_equal(law.sample(jax.random.key(2), (50, 4)), x)
    np.testing.assert_allclose(scores, reference.logpdf(np.asarray(x)), atol=1e-4)
    np.testing.assert_allclose([law.mean, law.variance], [reference.mean(), reference.var()], 1e-5)

    assert law.has_enumerate_support == (name in ENUMERABLE)
    if name in ENUMERABLE:
        points = law.enumerate_support()
        assert points.shape == law.shape((ENUMERABLE[name],))
        np.testing.assert_allclose(jnp.exp(law.log_prob(points)).sum(0), 1, rtol=1e-6)


def test_the_methods_agree_with_numpyros_own_class():
    loc, q = jnp.array([0.5, 2.0]), jnp.array([[0.1], [0.8]])
    own, peer = stats.Normal(loc, 3.0).to_numpyro(), distributions.Normal(loc, 3.0)
    for name in "cdf", "icdf", "log_prob":
        np.testing.assert_allclose(getattr(own, name)(q), getattr(peer, name)(q), rtol=1e-5)
    np.testing.assert_allclose(own.entropy(), peer.entropy(), rtol=1e-6)
    np.testing.assert_allclose(
        distributions.kl_divergence(own, stats.Normal().to_numpyro()),
        distributions.kl_divergence(peer, distributions.Normal()),
        rtol=1e-6,
    )


def assert_means(model, expected, **options):
    mcmc = MCMC(NUTS(model, **options), num_warmup=200, num_samples=750, progress_bar=False)
    mcmc.run(jax.random.key(0))
    for name, mean in expected.items():
        x = np.asarray(mcmc.get_samples()[name], float)
        # The chain is worth at least a fifth as many independent draws.
        assert np.all(abs(x.mean(0) - mean) <= 4 * x.std(0) / np.sqrt(150) + 1e-6), name
    return mcmc.get_samples()


def test_nuts_finds_a_conjugate_posterior_and_each_kind_of_prior():
    counts = np.array([3, 1, 4, 1, 5, 9])
    priors = {
        "simplex": stats.Dirichlet([2.0, 3.0, 4.0]),
        "matrix": stats.Wishart(5.0, COV),
        "factor": stats.LKJCholesky(3, 2.0),
        **{name: LAWS[name][0](np.array) for name in ("all ends", "Truncated", "scaled")},
    }

    def model():
        rate = numpyro.sample("rate", stats.Gamma(2.0).to_numpyro())
        with numpyro.plate("data", len(counts)):
            numpyro.sample("counts", stats.Poisson(rate).to_numpyro(), obs=counts)
        for name, law in priors.items():
            numpyro.sample(name, law.to_numpyro().to_event())

    assert_means(model, {"rate": 25 / 7} | {name: law.mean() for name, law in priors.items()})


def test_nuts_follows_an_end_that_is_itself_sampled():
    """The end starts at 0, where it must not be taken for a constant."""

    def model():
        end = numpyro.sample("end", stats.Normal(3.0).to_numpyro())
        numpyro.sample("x", stats.GeneralizedPareto(0.1, end).to_numpyro())

    found = assert_means(model, {"end": 3, "x": 3 + 1 / 0.9}, init_strategy=init_to_feasible)
    assert (found["x"] >= found["end"]).all()


def test_a_law_of_vectors_has_no_cdf():
    with pytest.raises(NotImplementedError):
        stats.Dirichlet([1.0, 2.0]).to_numpyro().cdf(jnp.array([0.5, 0.5]))


def test_the_docstring():
    check_docstring(stats.Distribution.to_numpyro)
