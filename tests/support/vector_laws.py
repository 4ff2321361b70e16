"""The derivatives of the laws of rows, for a library that gives ``jacobian(function, values)``.

That is a NumPy array, from float64 values.
"""

import numpy as np
from scipy.special import betainc, polygamma, softmax
from scipy.stats import beta

import aapi_random as ar
from aapi_random.stats import Categorical, Dirichlet, Multinomial

KEY, ALPHA = ar.key(1), np.array([0.3, 2.0, 5.0])


def check_dirichlet_draw(jacobian):
    """A share moves as its marginal's quantile does, and the others in proportion."""
    x, step, others = ar.dirichlet(KEY, ALPHA), 1e-6, ALPHA.sum() - ALPHA
    rise = betainc(ALPHA + step, others, x) - betainc(ALPHA - step, others, x)
    velocity = -rise / (2 * step) / beta.pdf(x, ALPHA, others) / (1 - x)
    got = jacobian(lambda alpha: ar.dirichlet(KEY, alpha), ALPHA)
    np.testing.assert_allclose(got, (np.eye(3) - x[:, None]) * velocity, rtol=1e-7)


def check_dirichlet_moments(jacobian):
    """The mean gradient of ``x0 x1`` over 20,000 draws, beside that of its expectation."""
    (a, b, _), total = ALPHA, ALPHA.sum()
    moment = a * b / total / (total + 1)
    expected = moment * (np.array([1 / a, 1 / b, 0]) - 1 / total - 1 / (total + 1))

    def product(alpha):
        x = Dirichlet(alpha).sample(KEY)
        return (x[:, 0] * x[:, 1]).sum()

    each = jacobian(product, np.tile(ALPHA, (20_000, 1)))
    assert np.all(abs(each.mean(0) - expected) < 5 * each.std(0) / len(each) ** 0.5)


def check_underflowed_shares(jacobian, to_float32):
    alpha = np.array([[1e-30, 2, 5], [1e-30, 1e-30, 1e-30], [0, 0, 3]])
    got = jacobian(lambda alpha: ar.dirichlet(KEY, to_float32(alpha)), alpha)
    assert np.isfinite(got).all()
    assert got[0, 1, 0, 1] > 0 > got[0, 2, 0, 1]


def check_dirichlet_summaries(jacobian):
    other, total = np.array([1.0, 2.0, 0.4]), ALPHA.sum()

    def slope(b):
        return (ALPHA - b) * polygamma(1, ALPHA) - (ALPHA - b).sum() * polygamma(1, total)

    got = jacobian(lambda alpha: Dirichlet(alpha).kl(Dirichlet(other.tolist())), ALPHA)
    np.testing.assert_allclose(got, slope(other), rtol=1e-11)
    got = jacobian(lambda alpha: Dirichlet(alpha).entropy(), ALPHA)
    np.testing.assert_allclose(got, -slope(1), rtol=1e-11)


def check_multinomial_by_logits(jacobian):
    """With a mask, a tie for the largest, and a batch of n."""
    logits, counts = np.array([1.0, -np.inf, 1.0, -2.0]), [[3, 0, 1, 1], [0, 0, 2, 0]]
    p = softmax(logits)
    covariance = np.diag(p) - np.outer(p, p)

    def gradient(logits):
        return Multinomial([5, 2], logits=logits).logpdf_vjp(counts)["logits"]

    np.testing.assert_allclose(jacobian(gradient, logits), -7 * covariance, rtol=1e-13)
    got = jacobian(lambda logits: Multinomial(7, logits=logits).var(), logits)
    np.testing.assert_allclose(got, 7 * (1 - 2 * p)[:, None] * covariance, rtol=1e-12)
    other = Multinomial(1, logits=[0, -np.inf, 0])
    got = jacobian(lambda logits: Multinomial(1, logits=logits).kl(other), [1, -np.inf, 3])
    np.testing.assert_allclose(got, np.array([-1, 0, 1]) * 0.20998717080701303, rtol=1e-13)


def check_long_shared_row(jacobian):
    """Many points are looked up in a table of the row, whose derivatives are written apart."""
    logits, points = np.cos(np.arange(40.0)), np.arange(-2, 398) % 43
    logits[5] = -np.inf
    p, counts = softmax(logits), np.bincount(points)[:40] * (logits > -np.inf)
    points = points.tolist()
    got = jacobian(lambda logits: Categorical(logits=logits).logpmf(points), logits)
    np.testing.assert_allclose(got.sum(0), counts - counts.sum() * p, rtol=1e-12)
    # The probability of k, and that of at most k, move with a weight even where it is 0.
    for method, compare in ("pmf", np.equal), ("cdf", np.greater_equal):
        is_counted = compare.outer(points, np.arange(40))
        got = jacobian(lambda p, m=method: getattr(Categorical(p), m)(points), 2 * p)
        np.testing.assert_allclose(got, (is_counted - is_counted @ p[:, None]) / 2, atol=1e-15)
