"""Second and higher derivatives of the densities and logsumexp, through JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import jacfwd, jacrev
from jax.scipy import special, stats
from numpy.testing import assert_allclose
from scipy.special import polygamma
from support.density_reference import FAMILIES
from support.hessians import exact_derivatives

import aapi_random as ar

ORDERS = {
    "forward-reverse": jax.hessian,
    "reverse-reverse": lambda f: jacrev(jacrev(f)),
    "reverse-forward": lambda f: jacrev(jacfwd(f)),
    "forward-forward": lambda f: jacfwd(jacfwd(f)),
}
each_order = pytest.mark.parametrize("second", ORDERS.values(), ids=ORDERS)


@pytest.mark.parametrize("name", ["beta", "dirichlet", "generalized_negative_binomial", "normal"])
def test_densities_against_mpmath_in_float32(name):
    family = FAMILIES[name]
    point, first = np.array(family.typical), int(family.is_count)

    def logpdf(moved):
        x, *parameters = *point[:first], *moved
        return family(*parameters).logpdf(x)

    expected = exact_derivatives(family.formula, point.ravel(), range(first, point.size))[2]
    found = jax.jit(jax.hessian(logpdf))(jnp.asarray(point[first:]))
    assert found.dtype == "float32"
    assert_allclose(found.reshape(expected.shape), expected.astype(float), rtol=1e-4)


@pytest.mark.usefixtures("x64")
@each_order
def test_standard_errors_of_a_gamma_fit(second):
    x = jnp.asarray(ar.gamma(ar.key(7), 2.5, 2.0, 1000))

    def loss(parameters):
        return -ar.stats.Gamma(*parameters).logpdf(x).sum()

    derivatives = jax.jit(lambda fit: (second(loss)(fit), jax.grad(loss)(fit)))
    fit = np.array([x.mean() ** 2 / x.var(), x.var() / x.mean()])
    for _ in range(6):
        fit = fit - np.linalg.solve(*derivatives(fit))
    shape, scale = fit
    information = 1000 * np.array([[polygamma(1, shape), 1 / scale], [1 / scale, shape / scale**2]])
    found, expected = (
        np.linalg.inv(m).diagonal() ** 0.5 for m in (derivatives(fit)[0], information)
    )
    assert_allclose(found, expected, rtol=1e-11)


@each_order
def test_masked_and_impossible_points_add_nothing(second):
    x = jnp.array([0.0, -1.0, 2.0])

    def total(parameters):
        return jnp.where(x > 0, ar.stats.Gamma(*parameters).logpdf(x), 0).sum()

    found = jax.jit(second(total))(jnp.array([1.0, 2.0]))
    assert_allclose(found, [[-(np.pi**2) / 6, -0.5], [-0.5, -0.25]], rtol=1e-6)


@pytest.mark.usefixtures("x64")
@each_order
def test_weighted_logsumexp_against_jax(second):
    def batch_of_hessians(logsumexp):
        def total(both):
            return (logsumexp(both[:2], 1, both[2], keepdims=True) ** 2).sum()

        return jax.jit(jax.vmap(second(total)))(ar.uniform(ar.key(7), size=(2, 3, 4)))

    assert_allclose(
        batch_of_hessians(ar.logsumexp), batch_of_hessians(special.logsumexp), atol=1e-13
    )


def test_without_jit_and_where_a_score_is_zero():
    assert jax.grad(jax.grad(lambda loc: ar.stats.Normal(loc, 2.0).logpdf(1.0)))(1.0) == -0.25


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("outer", [jacfwd, jacrev])
def test_third_derivatives_where_a_second_is_zero(outer):
    def third(pdf):
        return jax.jit(outer(jacrev(jacrev(lambda p: pdf(*p)))))(jnp.array([1.0, 1.0, 2.0]))

    def textbook(x, shape, rate):
        return (x * rate) ** shape / x * jnp.exp(-x * rate - special.gammaln(shape))

    found = third(lambda x, shape, rate: ar.stats.Gamma(shape, rate=rate).pdf(x))
    assert_allclose(found, third(textbook), atol=1e-12)


@pytest.mark.usefixtures("x64")
def test_fourth_derivatives():
    def fourth(function):
        return jax.jit(jax.grad(jax.grad(jax.grad(jax.grad(function)))))(1.5)

    found = fourth(lambda scale: ar.stats.Normal(0.0, scale).logpdf(1.0))
    assert_allclose(found, fourth(lambda scale: stats.norm.logpdf(1.0, 0.0, scale)), rtol=1e-12)
