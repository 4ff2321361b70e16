"""The inference examples, and the checks that each library's tests make of them."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import aapi_random as ar

sys.path.append(str(Path(__file__).parents[2] / "examples"))
runners, particle_filter, probit_gibbs, variational = map(
    import_module, ["runners", "particle_filter", "probit_gibbs", "variational_inference"]
)


class ByHand(runners.NumPy):
    """NumPy with the ELBO's gradient by the chain rule, so that torch and JAX need not meet."""

    def value_and_gradient(self, function, logs):
        (key, counts, exposures), (shape, mean) = function.args, np.exp(logs)
        guess = ar.stats.Gamma(shape, mean / shape)
        prior = ar.stats.Gamma(variational.PRIOR_SHAPE, variational.PRIOR_SCALE)
        rates = guess.sample(key, (variational.DRAWS, variational.RATES))
        own = guess.logpdf_vjp(rates)
        in_rates = own["x"] - prior.logpdf_vjp(rates)["x"] - (counts / rates - exposures)
        # A draw moves with a parameter as -(d cdf) / pdf.
        moved = guess.logcdf_vjp(rates, -in_rates * guess.cdf(rates) / guess.pdf(rates))
        in_shape, in_scale = (own[name] + moved[name] for name in ("shape", "scale"))
        in_log_mean = in_scale * mean / shape
        return function(logs), np.stack([in_shape * shape - in_log_mean, in_log_mean]) / len(rates)


every_example = pytest.mark.parametrize(
    "example", [particle_filter, probit_gibbs, variational], ids=lambda example: example.__name__
)


def check_agreement(example, runner):
    """From one seed, after hundreds of steps."""
    assert_allclose(example.run(runner), example.run(ByHand()), rtol=1e-11, atol=1e-12)
