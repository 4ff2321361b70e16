"""A Generator as the ``rng`` or ``random_state`` of SciPy and pandas."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from scipy.stats import qmc

import aapi_random as ar

DATA = np.linspace(0, 1, 30) ** 2
FRAME = pd.DataFrame({"x": DATA, "group": np.arange(30) % 3})


def mean_difference(x, y, axis):
    return x.mean(axis) - y.mean(axis)


# These call the generator's methods.
CALLERS = {
    "bootstrap": lambda rng: (
        stats.bootstrap([DATA], np.mean, n_resamples=200, rng=rng).standard_error
    ),
    "permutation_test": lambda rng: (
        stats.permutation_test(
            [DATA, DATA + 0.1], mean_difference, n_resamples=50, rng=rng
        ).null_distribution
    ),
    "differential_evolution": lambda rng: (
        optimize.differential_evolution(
            optimize.rosen, [(0, 2)] * 2, maxiter=3, polish=False, rng=rng
        ).population
    ),
    "multivariate_normal": lambda rng: stats.multivariate_normal([0, 1]).rvs(5, random_state=rng),
    "ortho_group": lambda rng: stats.ortho_group.rvs(3, random_state=rng),
    "Normal.sample": lambda rng: stats.Normal().sample(5, rng=rng),
    "random_array": lambda rng: sparse.random_array((9, 9), density=0.2, rng=rng).toarray(),
    "DataFrame.sample": lambda rng: FRAME.sample(10, random_state=rng).index,
    "weighted sample": lambda rng: FRAME.sample(10, weights="x", random_state=rng).index,
    "sample with replacement": lambda rng: FRAME.x.sample(40, replace=True, random_state=rng).index,
    "groupby.sample": lambda rng: FRAME.groupby("group").sample(4, random_state=rng).index,
}
# These spawn a NumPy generator from its bit_generator.
SPAWNERS = {
    "Sobol": lambda rng: qmc.Sobol(2, rng=rng).random(8),
    "Halton": lambda rng: qmc.Halton(2, rng=rng).random(8),
    "LatinHypercube": lambda rng: qmc.LatinHypercube(2, rng=rng).random(8),
}
USES = CALLERS | SPAWNERS


@pytest.mark.parametrize("name", USES)
def test_results_follow_the_seed_and_the_state(name):
    use, rng = USES[name], ar.Generator(7)
    first, saved = use(rng), rng.state
    second = use(rng)
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, use(ar.Generator(8)))
    np.testing.assert_array_equal(use(ar.Generator(7)), first)
    rng.state = saved
    np.testing.assert_array_equal(use(rng), second)


@pytest.mark.parametrize("name", CALLERS)
def test_the_draws_are_ours_and_not_the_bit_generators(name):
    rng = ar.Generator(7)
    CALLERS[name](rng)
    assert rng.state["calls"] > 0
    assert rng.bit_generator.random_raw() == ar.Generator(7).bit_generator.random_raw()


@pytest.mark.parametrize(
    ("distribution", "name", "parameters"),
    [
        (stats.norm(), "standard_normal", ()),
        (stats.gamma(2.5), "standard_gamma", (2.5,)),
        (stats.beta(2, 3), "beta", (2, 3)),
        (stats.t(4), "standard_t", (4,)),
        (stats.poisson(40), "poisson", (40,)),
        (stats.binom(9, 0.3), "binomial", (9, 0.3)),
        (stats.hypergeom(20, 7, 12), "hypergeometric", (7, 13, 12)),
        (stats.dirichlet([1, 2, 3]), "dirichlet", ([1, 2, 3],)),
    ],
)
def test_rvs_gives_our_draws(distribution, name, parameters):
    expected = getattr(ar.Generator(7), name)(*parameters, size=20)
    np.testing.assert_array_equal(distribution.rvs(20, random_state=ar.Generator(7)), expected)


def test_bootstrap_finds_the_standard_error():
    result = stats.bootstrap([DATA], np.mean, n_resamples=5000, rng=ar.Generator(7))
    # Five standard deviations of an estimate from 5,000 resamples.
    assert result.standard_error == pytest.approx(DATA.std() / 30**0.5, rel=5 / 100)


def test_numpy_passes_it_through():
    rng = ar.Generator(7)
    assert np.random.default_rng(rng) is rng


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_scipy_objects_that_hold_one_can_be_copied(clone):
    frozen = stats.gamma(2.5)
    frozen.random_state = ar.Generator(7)
    np.testing.assert_array_equal(clone(frozen).rvs(5), frozen.rvs(5))
    engine = qmc.LatinHypercube(2, rng=ar.Generator(7))
    np.testing.assert_array_equal(clone(engine).random(4), engine.random(4))


def test_the_state_of_bit_generator_restores_both_streams():
    rng = ar.Generator(7)

    def use():
        return rng.random(), rng.bit_generator.random_raw(), rng.spawn(1)[0].random()

    use()
    saved, expected = rng.bit_generator.state, use()
    rng.bit_generator.state = saved
    assert use() == expected


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_bit_generator_can_be_copied(clone):
    bits = ar.Generator(7).bit_generator
    bits.random_raw()
    assert clone(bits).random_raw() == bits.random_raw()


def test_a_state_of_numpy_is_refused_and_changes_nothing():
    rng = ar.Generator(7)
    before = rng.bit_generator.state
    with pytest.raises(ValueError, match="not from the bit_generator"):
        rng.bit_generator.state = np.random.PCG64(0).state
    assert rng.bit_generator.state == before


def test_pandas_objects_as_parameters():
    expected = ar.Generator(7).normal(FRAME.to_numpy(), DATA[:, None])
    np.testing.assert_array_equal(ar.Generator(7).normal(FRAME, FRAME[["x"]]), expected)
    np.testing.assert_array_equal(ar.Generator(7).poisson(FRAME.x), ar.Generator(7).poisson(DATA))
