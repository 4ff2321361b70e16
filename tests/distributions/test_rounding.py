"""Narrow floats: inputs that they cannot hold, and draws that they round onto an edge."""

import mpmath as mp
import numpy as np
import pytest

import aapi_random as ar

KEY, S, NEAR_ONE = ar.key(0), ar.stats, 1 - 1e-8
single = np.float32


def log_poisson(k, lam):
    return k * mp.log(lam) - lam - mp.loggamma(k + 1)


# Each call's one float32 input decides the dtype, and the numbers beside it must not be rounded.
UNROUNDED = {
    "binomial": (
        lambda: S.Binomial(100, NEAR_ONE).logpmf(single(99)),
        lambda: mp.log(100 * mp.mpf(NEAR_ONE) ** 99 * (1 - mp.mpf(NEAR_ONE))),
    ),
    "its gradient": (
        lambda: S.Binomial(100, NEAR_ONE).logpdf_vjp(single(99))["p"],
        lambda: 99 / mp.mpf(NEAR_ONE) - 1 / (1 - mp.mpf(NEAR_ONE)),
    ),
    "bernoulli": (lambda: S.Bernoulli(NEAR_ONE).cdf(single(0)), lambda: 1 - mp.mpf(NEAR_ONE)),
    "geometric": (
        lambda: S.Geometric(NEAR_ONE).logsf(single(3)),
        lambda: 3 * mp.log(1 - mp.mpf(NEAR_ONE)),
    ),
    "count": (
        lambda: S.Poisson(single(2**40)).logpmf(2**40 + 3_000_001),
        lambda: log_poisson(2**40 + 3_000_001, 2**40),
    ),
    "location": (
        lambda: S.Normal(1e8 + 1, 1).logpdf(single(1e8)),
        lambda: -(1 + mp.log(2 * mp.pi)) / 2,
    ),
    "tiny level": (lambda: S.Exponential(single(1)).isf(1e-50), lambda: -mp.log(1e-50)),
    "level": (lambda: S.Exponential(single(1)).ppf(NEAR_ONE), lambda: -mp.log1p(-NEAR_ONE)),
}


@pytest.mark.parametrize(("call", "reference"), UNROUNDED.values(), ids=UNROUNDED)
@pytest.mark.parametrize("backend_name", ["cpu", "generic"])
def test_only_the_result_is_rounded(backend_name, call, reference):
    with mp.workdps(40):
        expected = float(reference())
    for _ in range(2):  # The second call finds a plan.
        with ar.use_backend(backend_name):
            assert (found := call()).dtype == single
        assert found == pytest.approx(expected, rel=1e-5, abs=0)


def test_a_plan_for_plain_numbers_does_not_serve_those_that_rounding_would_harm():
    assert S.Binomial(100, 0.5).logpmf(single(99)) < -60
    assert S.Binomial(100, NEAR_ONE).logpmf(single(99)) == pytest.approx(-13.8155, abs=1e-4)


AT_EDGES = [
    S.Gamma(0.001),
    S.Gamma(0.002, rate=[3.0]),
    S.ChiSquare(0.002),
    S.Beta(2, 0.02),
    S.Beta(0.001, 0.001),
    S.F(0.002, 0.002),
    S.Power(0.001),
    S.Weibull(0.002),
    S.Pareto(0.001),
    S.LogNormal(0, 500),
    S.StudentT(0.002),
    S.NoncentralChiSquare(0.002, 1),
]
DTYPES = ["float16", "float32", "float64"]


@pytest.mark.parametrize("law", AT_EDGES, ids=repr)
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_law_scores_its_own_draws_finitely(law, dtype):
    raw, x = law._draw(KEY, 2000, {"dtype": dtype}), law.sample(KEY, 2000, dtype=dtype)
    limits, is_moved = np.finfo(dtype), x != raw
    assert x.dtype == dtype
    assert is_moved.any()
    assert np.isfinite(law.logpdf(x.astype(float))).all()
    is_scored = np.isfinite(law.logpdf(raw.astype(float))) & (abs(raw) >= limits.tiny)
    assert not (is_moved & is_scored).any()
    assert set(abs(x[is_moved])) <= {limits.tiny, 1 - limits.epsneg, limits.max}


@pytest.mark.parametrize("dtype", DTYPES)
def test_no_share_of_a_dirichlet_draw_stays_at_zero(dtype):
    law, tiny = S.Dirichlet(alpha := np.full(20, 0.002, dtype)), np.finfo(dtype).tiny
    raw, x = ar.dirichlet(KEY, alpha, 500, dtype=dtype), law.sample(KEY, 500, dtype=dtype)
    assert (raw == 0).any()
    np.testing.assert_array_equal(x, np.maximum(raw, tiny), strict=True)
    assert np.isfinite(law.logpdf(x)).all()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_draws_stay_between_bounds_that_their_dtype_cannot_hold(dtype):
    low = np.array([1000.1, 0.3])
    high = low * (1 + 8 * float(np.finfo(dtype).eps))
    for law in (S.Uniform(low, high), S.Triangular(low, (low + high) / 2, high)):
        assert np.isfinite(law.logpdf(law.sample(KEY, (2000, 2), dtype=dtype))).all()


def test_an_edge_with_a_finite_density_keeps_its_draws():
    x = S.Gamma(1, 1e-7).sample(KEY, 1000, dtype="float16")
    assert (x == 0).any()
    np.testing.assert_array_equal(x, ar.gamma(KEY, 1, 1e-7, 1000, dtype="float16"))


def test_moved_draws_go_into_out_or_come_as_a_number():
    law, out = S.Gamma(1e-6), np.empty(5, "float32")
    assert law.sample(KEY, out=out) is out
    assert (out == np.finfo(single).tiny).all()
    assert type(x := law.sample(KEY)) is float
    assert x == np.finfo(float).tiny


def test_sample_takes_numpy_s_generator_and_says_what_comes_first():
    law, rng = S.Normal(), np.random.default_rng(3)
    expected = ar.default_rng(np.random.default_rng(3)).normal(size=4)
    np.testing.assert_array_equal(law.sample(rng, 4), expected)
    assert (law.sample(rng, 4) != expected).all()
    for size in (1000, (10, 3)):
        with pytest.raises(TypeError, match="a generator or a key first"):
            law.sample(size)
