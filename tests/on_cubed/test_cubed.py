"""Cubed's lazy arrays give NumPy's results, under any Spec."""

import cubed
import numpy as np
import pytest

import aapi_random as ar

KEY, S = ar.key(7), ar.stats
VALUES = np.arange(1.0, 16.0).reshape(5, 3) / 4
CALLS = {
    "like": lambda x: ar.random(KEY, like=x),
    "gamma": lambda x: ar.gamma(KEY, x, x[0, :]),
    "generator": lambda x: ar.Generator(7).poisson(x, size=(2, 5, 3)),
    "one draw": lambda x: ar.normal(KEY, x[0, 0]),
    "region": lambda x: ar.normal(KEY, x, size=(50, 3), region=slice(7, 12)),
    "dirichlet": lambda x: ar.dirichlet(KEY, x),
    "multinomial": lambda x: ar.multinomial(KEY, 9, x / 16),
    "categorical": lambda x: ar.categorical(KEY, x, size=(2, 5)),
    "choice": lambda x: ar.choice(KEY, 9, like=x),
    "sample": lambda x: S.Beta(x / 200, 0.01).sample(KEY),
    "logpdf": lambda x: S.Gamma(2.0).logpdf(x),
    "list": lambda x: S.Gamma([1.0, 2.0, 3.0]).logsf(x),
    "quantile": lambda x: S.Poisson(x).ppf(0.3),
    "gradient": lambda x: S.Gamma(x[0, :]).logpdf_vjp(x)["shape"],
    "rows": lambda x: S.Dirichlet(x).logpdf([0.2, 0.3, 0.5]),
    "moment of rows": lambda x: S.Dirichlet(x).mean(),
    "categories": lambda x: S.Categorical(x).logpmf(1),
    "entropy": lambda x: S.Categorical(logits=x).entropy(),
    "beside NumPy": lambda x: S.Gamma(VALUES).logpdf(x),
    "correlated": lambda x: ar.multivariate_normal(KEY, x, covariance(x), (2, 5), "ignore"),
    "correlated logpdf": lambda x: S.MultivariateNormal(x[0, :], covariance(x)).logpdf(x),
    "correlated entropy": lambda x: S.MultivariateNormal(x[0, :], covariance(x)).entropy(),
    "correlated gradient": lambda x: S.MultivariateNormal(x, covariance(x)).logpdf_vjp(2 * x)[
        "cov"
    ],
    "truncated": lambda x: S.Truncated(S.Logistic(), x).sample(KEY),
    "censored": lambda x: S.Censored(S.Poisson(x), high=2).sample(KEY),
    "mixture": lambda x: S.Mixture(S.Normal(x), x).logpdf(1.0),
    "mixture's draw": lambda x: S.Mixture(S.Normal(x), x).sample(KEY, (2, 5)),
    "mixed vectors": lambda x: S.Mixture(S.Dirichlet(x)).sample(KEY, 7),
    "inflated": lambda x: S.ZeroInflated(S.Normal() * x, 0.5).sample(KEY),
    "independent": lambda x: S.Independent(S.Normal(x)).logpdf(2 * x),
    "logsumexp": lambda x: ar.logsumexp(x, axis=0),
    "its gradient": lambda x: ar.logsumexp_vjp(x, 1.0, axis=1)["a"],
}


def covariance(x):
    return 1 / (1 + 9 * (x[:3, :] - x[:3, :].mT) ** 2)


@pytest.fixture
def spec(tmp_path):
    return cubed.Spec(str(tmp_path), allowed_mem="500MB", executor_name="single-threaded")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_is_lazy_and_gives_numpy_s_result(call, spec):
    with cubed.raise_if_computes():
        found = call(cubed.asarray(VALUES, chunks=2, spec=spec))
    assert found.spec == spec
    np.testing.assert_allclose(found.compute(), call(VALUES), rtol=1e-14, strict=True)


def test_a_draw_is_placed_by_xp_chunks_and_a_spec(spec):
    expected = ar.random(KEY, (5, 3))
    np.testing.assert_array_equal(ar.random(KEY, (5, 3), xp=cubed).compute(), expected)
    drawn = ar.random(KEY, (5, 3), xp=cubed, device=spec, chunks=(2, 2))
    assert (drawn.spec, drawn.chunksize) == (spec, (2, 2))
    np.testing.assert_array_equal(drawn.compute(), expected)


def test_two_specs_are_refused(spec):
    with pytest.raises(ValueError, match="Spec"):
        ar.normal(KEY, cubed.ones(3, spec=spec), cubed.ones(3))
