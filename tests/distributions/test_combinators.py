"""The laws that are made of laws, against their definitions in mpmath."""

import math
from functools import partial

import mpmath
import numpy as np
import pytest
from mpmath import mpf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats as scipy_stats

import aapi_random as ar
from aapi_random import stats
from aapi_random.stats import (
    Censored,
    Gamma,
    Independent,
    Mixture,
    Normal,
    Poisson,
    Transformed,
    Truncated,
    ZeroInflated,
)

TANH = (lambda xp, x: xp.tanh(x)), (lambda xp, y: xp.atanh(y))
RECIPROCAL = (lambda xp, x: 1 / x), (lambda xp, y: 1 / y)


@pytest.fixture(autouse=True)
def _many_digits():
    with mpmath.workdps(110):
        yield


def assert_close(found, expected, error=1e-10):
    assert_allclose(np.array(found, dtype=float), np.array(expected, dtype=float), error)


def test_values_that_mpmath_gave():
    far = Truncated(Gamma(2.5), low=1000)
    pairs = [
        (far.logsf(1003), -2.995511220827426),
        (far.mean(), 1001.00149924888),
        (Truncated(Poisson(1e-12), low=1).mean(), 1.0000000000005),
        (Censored(Normal(), low=-40).logpdf(-40), -804.60844201375379),
        (Mixture([Normal(0, 1), Normal(3, 2)], [0.5, 0.5]).logsf(60), -411.08821718258555),
        (Transformed(Normal(5, 2), *TANH).logpdf(1 - 2**-20), 10.909024976282795),
    ]
    assert_allclose(*np.transpose(pairs), 1e-13)


@pytest.mark.parametrize(
    ("low", "high"),
    [(-1, 2), (0.3, 0.3 + 1e-12), (-1e-9, 1e-9), (40, 40.001), (1e3, math.inf), (-math.inf, -1e6)],
)
def test_a_truncation_is_as_accurate_however_narrow_or_far(low, high):
    law = Truncated(Normal(), low, high)
    sign = 1 if low > 0 else -1  # The smaller tail keeps the digits.
    mass = lambda a, b: abs(mpmath.ncdf(-sign * mpf(a)) - mpmath.ncdf(-sign * mpf(b)))  # noqa: E731
    whole, x = mass(low, high), law.ppf([0.01, 0.4, 0.9])
    assert_close(law.logpdf(x), [mpmath.log(mpmath.npdf(own) / whole) for own in x])
    assert_close(law.cdf(x), [mass(low, own) / whole for own in x])
    assert_close(law.logsf(x), [mpmath.log(mass(own, high) / whole) for own in x])
    step = 4 * abs(np.spacing(x)) + 1e-10 * np.minimum(abs(x), min(high - low, 1 / abs(x[1])))
    assert np.all(law.cdf(x - step) <= [0.01, 0.4, 0.9])
    assert np.all(law.cdf(x + step) >= [0.01, 0.4, 0.9])

    ends = [(mpf(end), mpmath.npdf(end) / whole) for end in (low, high)]
    mean = ends[0][1] - ends[1][1]
    second = 1 + sum(s * end * own for s, (end, own) in zip((1, -1), ends, strict=True) if own)
    assert_allclose(law.mean(), float(mean), 1e-13, 1e-10 * float(mpmath.sqrt(second - mean**2)))
    assert_close(law.var(), second - mean**2)


@pytest.mark.parametrize(
    ("lam", "low", "high"), [(3, 1, 5), (3, 400, 900), (1e6, 10**6, 10**6 + 2)]
)
def test_a_truncated_law_of_counts(lam, low, high):
    law, counts = Truncated(Poisson(lam), low, high), range(low, high + 1)
    terms = [mpf(lam) ** k / mpmath.factorial(k) for k in counts]
    p = [own / sum(terms) for own in terms]
    assert_close(law.logpmf(counts[:3]), [mpmath.log(own) for own in p[:3]])
    assert_close(law.sf([low, low + 1]), [sum(p[1:]), sum(p[2:])])
    assert_close(law.mean(), mpmath.fdot(p, counts))
    assert_close(law.entropy(), -sum(own * mpmath.log(own) for own in p))
    assert_array_equal(law.ppf([float(p[0]) * 0.999, float(p[0] + p[1] / 2)]), [low, low + 1])
    assert_array_equal(law.pmf([low - 1, low + 0.5, high + 1]), 0)


def test_a_censored_law_scores_its_ends_by_their_tails():
    law, phi = Censored(Normal(0.5, 2), -1, 3), partial(mpmath.ncdf, mu=0.5, sigma=2)
    density = partial(mpmath.npdf, mu=0.5, sigma=2)
    assert_close(law.pdf([-2, -1, 0, 3, 4]), [0, phi(-1), density(0), 1 - phi(3), 0])
    assert_close(law.cdf([-2, -1, 0, 3]), [0, phi(-1), phi(0), 1])
    assert_close(law.ppf([0.01, 0.5, 0.99]), [-1, 0.5, 3])

    def mean_of(f):
        inside = mpmath.quad(lambda x: f(x) * density(x), [-1, 3])
        return inside + f(-1) * phi(-1) + f(3) * (1 - phi(3))

    mean = mean_of(lambda x: x)
    assert_close([law.mean(), law.var()], [mean, mean_of(lambda x: (x - mean) ** 2)])


def test_a_mixture_is_the_same_listed_or_stacked():
    locs, scales, p = [-2.0, 0.0, 30.0], [0.5, 1.0, 1e-3], [0.2, 0.3, 0.5]

    def mixed(f, x):
        return sum(mpf(w) * f(x, *own) for w, *own in zip(p, locs, scales, strict=True))

    points = [-6, -2, -1, 0, 5, 20, 29.98, 30, 30.02]
    with mpmath.workdps(20):
        entropy = mpmath.quad(
            lambda x: -mpmath.log((f := mixed(mpmath.npdf, x)) ** f), [-20, *points]
        )
    listed = Mixture(list(map(Normal, locs, scales)), [2, 3, 5])
    for law in listed, Mixture(Normal(locs, scales), logits=np.log(p) + 700):
        assert_close(law.logpdf(points), [mpmath.log(mixed(mpmath.npdf, x)) for x in points])
        assert_close(law.logcdf(points), [mpmath.log(mixed(mpmath.ncdf, x)) for x in points])
        x = law.ppf(q := [1e-200, 0.1, 0.4, 0.7])
        assert_close([mixed(mpmath.ncdf, own) for own in x], q)
        assert_close([law.mean(), law.mode(), law.entropy()], [14.6, 30, entropy])
        assert_close(law.var(), np.dot(p, np.square(locs) + np.square(scales)) - 14.6**2)


def test_a_mixture_of_many_components():
    rng = np.random.default_rng(0)
    locs, scales, p = rng.normal(size=(2, 70)), rng.uniform(0.1, 1, 70), rng.dirichlet([1] * 70)
    law, q = Mixture(Normal(locs, scales), p), np.array([[1e-100], [0.3], [0.5]])
    tail = lambda own, x: np.sum(p * own(x[..., None], locs, scales), axis=-1)  # noqa: E731
    assert_allclose(tail(scipy_stats.norm.cdf, law.ppf(q)), np.broadcast_to(q, (3, 2)), 1e-10)
    assert_allclose(tail(scipy_stats.norm.sf, law.isf(q)), np.broadcast_to(q, (3, 2)), 1e-10)
    assert_allclose(law.logsf(law.ilogsf(-1e4)), -1e4, 1e-10)
    assert_array_equal(law.ppf([[0], [1]]), [[-math.inf] * 2, [math.inf] * 2])
    with pytest.raises(NotImplementedError, match="up to 56 parameters"):
        law.entropy()


@pytest.mark.parametrize("form", [list, np.array])
def test_a_quantile_between_distant_components(form):
    assert_close(Mixture(Normal(form([0, 100]), form([1, 3]))).median(), 25)
    x = Mixture(Normal(form([0, 12])), [1, 3]).isf(0.75 + 2**-40)
    assert_close(mpmath.ncdf(-x) - 3 * mpmath.ncdf(x - 12), 2**-38)
    apart = Mixture(stats.Uniform(form([0, 2]), form([1, 3])))
    assert_close(apart.ppf([0.25, 0.5, 0.75]), [0.5, 1, 2.5])


@pytest.mark.parametrize("make", [partial(ZeroInflated, p=0.3), partial(Censored, low=2)])
def test_the_entropy_of_counts_with_a_long_tail(make):
    law, counts = make(stats.Geometric(0.01)), np.arange(6000)
    assert_close(law.entropy(), scipy_stats.entropy(law.pmf(counts)))
    assert_close(law.kl(law), 0)


def test_a_mixtures_gradient_is_finite_without_weight_or_support():
    law = Mixture([Gamma(2.0), Normal(), stats.Uniform()], [0.5, 0.5, 0.0])
    found = law.logpdf_vjp([-1.0, 0.5])
    densities = np.array([own.pdf([-1.0, 0.5]) for own in law.components])
    assert_allclose(found["p"], np.sum(densities / (densities[:2].mean(0)) - 1, axis=1), 1e-13)
    assert all(np.isfinite(own).all() for own in found.values())


def test_added_zeros():
    counts, zero = ZeroInflated(Poisson(3), logits=-40.0), mpmath.exp(-3)
    p = 1 / (1 + mpmath.exp(40))
    assert_close(counts.pmf([0, 1]), [p + (1 - p) * zero, (1 - p) * 3 * zero])
    assert_close(ZeroInflated(Poisson(1e-20), 0.5).logpmf(0), -5e-21)
    rain = ZeroInflated(Gamma(0.5), 0.25)
    assert_close(rain.pdf([0, 1]), [0.25, 0.75 * mpmath.exp(-1) / mpmath.sqrt(mpmath.pi)])
    assert_close(rain.ppf([0.2, 0.625]), [0, mpmath.erfinv(0.5) ** 2])
    assert_close([rain.mean(), rain.var()], [0.375, 0.75 * 0.75 - 0.375**2])


@pytest.mark.parametrize(
    ("law", "peer"),
    [
        (Transformed(Gamma(7.0), *RECIPROCAL), scipy_stats.invgamma(7)),
        (3 - 2 * stats.Gumbel(), scipy_stats.gumbel_l(3, 2)),
        (Truncated(stats.Cauchy(), low=0) * 2, scipy_stats.halfcauchy(scale=2)),
    ],
)
def test_a_map_gives_a_known_law(law, peer):
    q = np.array([1e-3, 0.3, 0.9])
    for method in "ppf", "isf":
        assert_allclose(getattr(law, method)(q), getattr(peer, method)(q), 1e-11)
    for method in "logpdf", "cdf", "logsf":
        assert_allclose(*(getattr(own, method)(peer.ppf(q)) for own in (law, peer)), 1e-11)
    assert_allclose(law.support(), peer.support())
    assert_allclose(law.entropy(), peer.entropy(), 1e-10)
    if np.isfinite(peer.mean()):
        assert_allclose([law.mean(), law.var(), law.skewness()], peer.stats("mvs"), 1e-10)


def test_independent_entries_are_summed():
    base, x = Normal(np.arange(6.0).reshape(2, 3), 2), np.ones((4, 2, 3))
    for ndim, axes in (1, -1), (2, (-2, -1)):
        law, other = Independent(base, ndim), Independent(Normal(np.zeros((2, 3))), ndim)
        assert law.batch_shape + law.event_shape == (2, 3)
        assert len(law.event_shape) == ndim
        assert_allclose(law.logpdf(x), base.logpdf(x).sum(axes))
        assert_allclose(law.kl(other), base.kl(other.base).sum(axes))
        assert_array_equal(law.sample(ar.key(1)), base.sample(ar.key(1)))


def _logistic(x):
    return 1 / (1 + mpmath.exp(-x))


def _nested_cdf(x, loc, scale, p, low, high):
    def mixed(y):
        return p * _logistic(y - loc) + (1 - p) * mpmath.ncdf(y, 0, scale)

    return (mixed(x) - mixed(low)) / (mixed(high) - mixed(low))


@pytest.mark.parametrize("window", [(-1, 2), (30, 31), (0.5, 0.5 + 2**-30)])
def test_the_gradients_of_a_nested_law(window):
    at = {"loc": 0.3, "scale": 2.0, "p": 0.25, "low": window[0], "high": window[1]}
    parts = [stats.Logistic(at["loc"]), Normal(0, at["scale"])]
    law, x = Truncated(Mixture(parts, [0.25, 0.75]), *window), 0.75 * window[0] + 0.25 * window[1]
    found = law.logcdf_vjp(x)
    names = {"loc": "base.components.0.loc", "scale": "base.components.1.scale"}
    found["p"] = found["base.p"][0] - found["base.p"][1]
    for name, value in at.items():
        slope = mpmath.diff(
            lambda own, name=name: mpmath.log(_nested_cdf(mpf(x), **at | {name: own})), value
        )
        # Those in the base's parameters are differences of scores, which are near 1 in size.
        assert_allclose(found[names.get(name, name)], float(slope), 1e-10, 1e-13, err_msg=name)


@pytest.mark.parametrize(
    "law",
    [
        Truncated(Gamma(2.5), low=1000),
        Truncated(Poisson(0.5), low=1),
        Censored(Normal(), -1, 0.5),
        Mixture(Gamma([1.0, 20.0, 5.0]), [0.2, 0.8, 0]),
        ZeroInflated(Poisson(2), 0.3),
        1 - Transformed(Mixture([Normal(), stats.Laplace(1)]), *TANH),
    ],
    ids=lambda law: type(law).__name__,
)
def test_draws_follow_the_law(law):
    x = law.sample(ar.key(5), 20_000)
    points = np.unique(np.quantile(x, np.linspace(0.02, 0.98, 25), method="lower"))
    # The Dvoretzky-Kiefer-Wolfowitz bound, which is passed with a probability of 1e-6.
    bound = math.sqrt(math.log(2e6) / (2 * x.size))
    assert_allclose(np.mean(x[:, None] <= points, axis=0), law.cdf(points), atol=bound)
    assert np.isfinite(law.logpdf(x)).all()
    assert_array_equal(law.sample(ar.key(5), 20_000, region=slice(70, 90)), x[70:90])


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: Truncated(Normal(), 2, 1), ValueError, "low"),
        (lambda: Truncated(Normal(), math.nan), ValueError, "low"),
        (lambda: Truncated(Gamma(2), -2, -1), ValueError, "no probability between low and high"),
        (lambda: Truncated(Poisson(), 0.2, 0.8), ValueError, "no probability between"),
        (lambda: Truncated(stats.Dirichlet([1, 2])), TypeError, "base must be a law of one"),
        (lambda: Censored(Poisson(), 0.5), ValueError, "low must be whole"),
        (lambda: Censored(3.0), TypeError, "base must be a distribution"),
        (lambda: Mixture([]), ValueError, "components"),
        (lambda: Mixture(Normal()), ValueError, "components"),
        (lambda: Mixture([Normal(), Poisson()]), TypeError, "components must all be"),
        (lambda: Mixture(Normal([0, 1]), [1, 2, 3]), ValueError, "p must have a weight for each"),
        (lambda: Mixture(Normal([0, 1]), [1, -1]), ValueError, "p must"),
        (lambda: ZeroInflated(Poisson(), 1.5), ValueError, "p must"),
        (lambda: ZeroInflated(Poisson()), TypeError, "logits"),
        (lambda: Transformed(Poisson(), *TANH), TypeError, "continuous"),
        (lambda: Transformed(Normal(), TANH[0], RECIPROCAL[1]), ValueError, "inverse must undo"),
        (lambda: Transformed(Normal(), *RECIPROCAL), ValueError, "forward must be monotone"),
        (lambda: 0 * Normal(), ValueError, "scale must not be 0"),
        (lambda: Normal() + Normal(), TypeError, "use Mixture"),
        (lambda: Independent(Normal([0, 1]), 2), ValueError, "ndim"),
    ],
)
def test_bad_parameters_name_themselves(make, error, text):
    with pytest.raises(error, match=text):
        make()


def test_a_formula_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("aapi_random._formulas.scheduling._MOST_NODES", 100)
    with pytest.raises(NotImplementedError, match="the limit is 100"):
        Truncated(stats.Rayleigh(), 1).kurtosis()
