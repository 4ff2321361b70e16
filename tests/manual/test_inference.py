"""The inference examples find the exact answers. Those of torch and JAX are held to these."""

import numpy as np
import scipy.stats
from numpy.testing import assert_allclose, assert_array_less
from support.inference import ByHand, particle_filter, probit_gibbs, runners, variational


def test_the_particle_filter_follows_kalmans():
    model, mean, variance, exact = particle_filter, 0.0, 0.0, []
    for observation in model.simulate()[0]:
        mean, variance = model.DECAY * mean, model.DECAY**2 * variance + model.SHOCK**2
        spread = variance + model.NOISE**2
        exact.append(scipy.stats.norm.logpdf(observation, mean, np.sqrt(spread)))
        mean, variance = (
            mean + variance / spread * (observation - mean),
            variance * model.NOISE**2 / spread,
        )
    errors = model.run(runners.NumPy()) - exact
    # The Monte Carlo error of a step is about 1 / sqrt(particles).
    assert errors.std() < 2 / np.sqrt(model.PARTICLES)
    assert abs(errors.sum()) < 5 * np.sqrt(model.STEPS / model.PARTICLES)


def test_the_variational_fit_is_the_conjugate_posterior():
    counts, exposures = variational.simulate()
    shape, rate = variational.PRIOR_SHAPE + counts, 1 / variational.PRIOR_SCALE + exposures
    shapes, means = variational.run(ByHand())
    assert_array_less(abs(means - shape / rate), 0.2 * np.sqrt(shape) / rate)
    assert_allclose(shapes, shape, rtol=0.25)


def test_the_gibbs_sampler_has_the_posteriors_moments():
    """The reference is importance sampling from a wider law."""
    features, outcomes = probit_gibbs.simulate()
    chain = probit_gibbs.run(runners.NumPy())[50:]
    proposal = scipy.stats.multivariate_normal(chain.mean(axis=0), 2 * np.cov(chain.T))
    points = proposal.rvs(3000, random_state=0)
    likelihood = scipy.stats.norm.logcdf(points @ features.T * (2 * outcomes - 1)).sum(axis=1)
    logs = likelihood - (points**2).sum(axis=1) / 2 - proposal.logpdf(points)
    weights = np.exp(logs - logs.max())
    deviations = np.sqrt(np.diag(np.cov(points.T, aweights=weights)))
    # The chain is worth about 100 independent draws.
    assert_array_less(abs(chain.mean(axis=0) - np.average(points, 0, weights)), deviations / 2)
    assert_allclose(chain.std(axis=0), deviations, rtol=0.35)
