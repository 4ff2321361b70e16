"""Pyro's inference, on models whose posteriors are known."""

import pickle

import pyro
import pytest
import torch
from pyro import infer
from pyro.infer.autoguide import AutoDelta
from support.adapters import COV
from torch.distributions import constraints

from aapi_random import stats

COUNTS = torch.tensor([3.0, 1.0, 4.0, 1.0, 5.0, 9.0])


@pytest.fixture(autouse=True)
def fresh():
    pyro.clear_param_store()
    pyro.set_rng_seed(0)


def train(model, guide, loss, steps):
    svi = infer.SVI(model, guide, pyro.optim.ClippedAdam({"lr": 0.1, "lrd": 0.99}), loss)
    for _ in range(steps):
        svi.step()


@pytest.mark.parametrize("elbo", [infer.Trace_ELBO, infer.TraceMeanField_ELBO])
def test_svi_finds_a_conjugate_posterior(elbo):
    def model():
        rate = pyro.sample("rate", stats.Gamma(2.0).to_torch())
        with pyro.plate("data", len(COUNTS)):
            pyro.sample("counts", stats.Poisson(rate).to_torch(), obs=COUNTS)

    def guide():
        shape = pyro.param("shape", torch.tensor(5.0), constraints.positive)
        mean = pyro.param("mean", torch.tensor(1.0), constraints.positive)
        pyro.sample("rate", stats.Gamma(shape, mean / shape).to_torch())

    train(model, guide, elbo(num_particles=200, vectorize_particles=True, max_plate_nesting=1), 250)
    assert pyro.param("shape").item() == pytest.approx(25, rel=0.1)
    assert pyro.param("mean").item() == pytest.approx(25 / 7, rel=0.02)


def test_an_automatic_guide_keeps_to_each_support():
    priors = {
        "simplex": stats.Dirichlet([2.0, 3.0, 4.0]),
        "matrix": stats.Wishart(5.0, COV),
        "factor": stats.LKJCholesky(2, 3.0),
        "moving": stats.Triangular(1.0, 2.0, torch.tensor([3.0, 5.0])),
    }

    def model():
        for name, law in priors.items():
            pyro.sample(name, law.to_torch().to_event())

    train(model, guide := AutoDelta(model, infer.autoguide.init_to_sample), infer.Trace_ELBO(), 300)
    for name, found in guide.median().items():
        assert found.numpy() == pytest.approx(
            torch.as_tensor(priors[name].mode()).numpy(), abs=0.05
        )


def test_a_category_is_summed_out():
    def model():
        k = pyro.sample(
            "k", stats.Categorical([1.0, 3.0]).to_torch(), infer={"enumerate": "parallel"}
        )
        pyro.sample("x", stats.Poisson(COUNTS[k]).to_torch(), obs=torch.tensor(0.0))

    loss = infer.TraceEnum_ELBO(max_plate_nesting=0).loss(model, lambda: None)
    assert loss == pytest.approx(
        -(torch.exp(-COUNTS[:2]) @ torch.tensor([0.25, 0.75])).log().item()
    )


def test_a_pickle_is_pyros_again():
    law = pickle.loads(pickle.dumps(stats.Normal().to_torch().expand_by((3,))))
    assert law.mask(False).to_event(1)().shape == (3,)
