"""The laws with matrices in NumPy. The conformance suite compares them with mpmath."""

import pickle

import numpy as np
import pytest
import scipy.stats
from support.matrix_laws import CENTRE, DF, FORMS, KEY, MATRIX, SIZE, each_form

import aapi_random as ar
from aapi_random.stats import LKJCholesky, MultivariateNormal, MultivariateT, Wishart

COV = [[2.0, 0.5], [0.5, 1.0]]


@each_form
def test_draws_are_as_the_manual_defines_them(form, backend):
    expected = form.draws(**form.parameters)
    np.testing.assert_allclose(form.law().sample(KEY, SIZE), expected, 1e-11, 1e-12, strict=True)


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (
            MultivariateNormal([0, 1], scale_tril=[[2, 0], [3, 4]]),
            [0.9638449972501086, 7.306761109294324],
        ),
        (MultivariateNormal([0, 1], precision=COV), [0.36429916644821736, 2.0330988201306814]),
        (MultivariateT(3, [0, 1], COV), [1.1543079339175262, 3.2138776743230353]),
        (
            Wishart(2.5, COV),
            [[7.54774072488265, -2.2575155833827334], [-2.2575155833827334, 2.3974381488201364]],
        ),
        (LKJCholesky(2, 0.5), [[1.0, 0.0], [-0.8319441401628577, 0.5548593944853809]]),
    ],
)
def test_seeded_draws_stay_fixed(law, expected):
    np.testing.assert_allclose(law.sample(ar.key(1), 2)[1], expected, 1e-12)


@pytest.mark.parametrize("name", ["t", "wishart"])
def test_each_of_a_batch_is_scipy_s(name):
    law, x = FORMS[name].law(), FORMS[name].points
    for i, j in np.ndindex(law.batch_shape):
        if name == "t":
            peer = scipy.stats.multivariate_t(CENTRE[j], MATRIX[i, 0], DF[j])
        else:
            peer = scipy.stats.wishart(DF[j], MATRIX[i, 0])
            for method in ("mean", "var", "mode"):
                np.testing.assert_allclose(getattr(law, method)()[i, j], getattr(peer, method)())
        np.testing.assert_allclose(law.entropy()[i, j], peer.entropy(), 1e-12)
        np.testing.assert_allclose(law.logpdf(x)[:, i, j], [*map(peer.logpdf, x[:, i, j])], 1e-12)


@each_form
def test_shapes_and_pickles(form):
    law, x = form.law(), form.points
    assert (law.batch_shape, law.event_shape) == (SIZE[1:], x.shape[len(SIZE) :])
    assert law.sample(KEY).shape == law.mean().shape == law.support()[0].shape == x.shape[1:]
    assert law.logpdf(law.sample(KEY, (0, 2, 3))).shape == (0, 2, 3)
    for copy in (pickle.loads(pickle.dumps(law)), type(law)(**law.parameters)):
        assert repr(copy) == repr(law)
        np.testing.assert_array_equal(copy.logpdf(x), law.logpdf(x))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: MultivariateNormal([0, 0]), TypeError, "one of cov, scale_tril and precision"),
        (lambda: MultivariateNormal([0, 0], COV, precision=COV), TypeError, "got 2"),
        (lambda: MultivariateNormal([0, 0], scale_tril=COV), ValueError, "scale_tril .* lower"),
        (lambda: MultivariateNormal([0], precision=COV), ValueError, "precision a k x k"),
        (lambda: MultivariateT([1, 2, 3], np.zeros((2, 2)), COV), ValueError, "df.*loc|loc.*df"),
        (lambda: Wishart(1, COV), ValueError, "df must be finite and above 1"),
        (lambda: Wishart(1 + 1e-9, COV).sample(KEY, dtype="float32"), ValueError, "df .* float32"),
        (lambda: LKJCholesky(2, 1e99).sample(KEY, dtype="float32"), ValueError, "concentration"),
        (lambda: Wishart(3, [1.0, 2.0]), ValueError, "scale must be a square matrix"),
        (lambda: Wishart(3, COV).logpdf(np.eye(3)), ValueError, "x of shape"),
        (lambda: LKJCholesky(2.0), TypeError, "dim must be an integer"),
        (lambda: LKJCholesky(0), ValueError, "dim must be at least 1"),
        (lambda: LKJCholesky(2).kl(LKJCholesky(3)), ValueError, "shape mismatch"),
    ],
)
def test_a_bad_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
