"""multivariate_normal judges and factors a covariance whatever its variables' units."""

import numpy as np
import pytest
from scipy.linalg import block_diag

import aapi_random as ar

KEY = ar.key(1)
INDEFINITE = np.array([[1.0, 3], [3, 1]])


def draw(cov, size=None, **options):
    return ar.multivariate_normal(KEY, np.zeros(len(cov)), cov, size, **options)


def in_units(cov, units):
    return np.outer(units, units) * cov


@pytest.mark.parametrize(
    "units", [[1e6, 1e-2, 1, 1e-9], [1e-150, 1e150, 1, 1], [1e-100] * 4, [1e150] * 4]
)
@pytest.mark.parametrize("rank", [1, 2, 3, 4])
@pytest.mark.parametrize("has_constant", [False, True])
def test_every_variable_keeps_its_covariances(units, rank, has_constant):
    root = np.random.default_rng(rank).normal(size=(4, rank))
    root[2] *= not has_constant
    values = draw(in_units(root @ root.T, units), 20, check_valid="raise")
    factor = np.linalg.lstsq(ar.standard_normal(KEY, (20, 4)), values / units)[0].T
    np.testing.assert_allclose(factor @ factor.T, root @ root.T, atol=1e-6)
    assert values[:, 2].any() != has_constant


def test_a_small_variance_beside_a_large_one_and_none():
    expected = ar.standard_normal(KEY, (9, 3)) * [1e6, 0.01, 0]
    np.testing.assert_allclose(draw(np.diag([1e12, 1e-4, 0]), 9), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("cov", "from_the_release"),
    [
        (
            [[4, 2, 6], [2, 1, 3], [6, 3, 9]],
            [-0.4169397767899053, -0.20846988839495242, -0.6254096651848576],
        ),
        (np.diag([1e6, 1, 0]), [-588.6942599008271, -1.048401873906422, 0.0]),
        (np.diag([1e12, 1e-4, 1]), [-588694.2599008271, -0.01048401873906422, 0.4819224986250543]),
        (block_diag(INDEFINITE, 1), [-1.3120337625808047, -1.9621585050336927, 0.4819224986250543]),
    ],
)
def test_other_matrices_keep_their_draws(cov, from_the_release):
    np.testing.assert_allclose(draw(cov, check_valid="ignore"), from_the_release, rtol=1e-13)


@pytest.mark.parametrize(
    "cov",
    [
        1e-12 * INDEFINITE,
        1e-300 * INDEFINITE,
        np.float32(1e-12 * INDEFINITE),
        in_units(INDEFINITE, [1e6, 1e-2]),
        in_units([[1, 1.01], [1.01, 1]], [1e-9, 1e3]),
        block_diag(1e12, 1e-12 * INDEFINITE),
        1e-12 * np.array([[1, 0.5], [0, 1]]),
        1e-12 * np.diag([1, -1]),
        [[1e-300, 1e10], [1e10, 1e-300]],
    ],
)
def test_an_impossible_matrix_is_found_at_any_scale(cov):
    rng, mean = ar.Generator(1), np.zeros(len(cov))
    with pytest.raises(ValueError, match="not symmetric positive-semidefinite"):
        rng.multivariate_normal(mean, cov, check_valid="raise")
    assert rng.state["calls"] == 0
    with pytest.warns(RuntimeWarning, match="positive-semidefinite") as caught:
        rng.multivariate_normal(mean, cov)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("jitter", [0, 1e-10, 1e-6])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_the_rounding_in_a_conditioned_matrix_is_accepted(jitter, scale):
    """A Gaussian process, on a grid that has the points at which it is known."""
    grid = np.linspace(0, 10, 101)
    prior = np.exp(-((grid[:, None] - grid) ** 2) / 2)
    known = prior[::20]
    cov = prior - known.T @ np.linalg.solve(known[:, ::20] + jitter * np.eye(6), known)
    deviations = draw(scale * cov, 4000, check_valid="raise").std(0) / np.sqrt(scale)
    np.testing.assert_allclose(deviations, np.sqrt(np.abs(np.diag(cov))), rtol=0.06, atol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_many_vectors_are_made_in_pieces(dtype):
    normals = ar.standard_normal(KEY, (300, 300, 2), "float64" if dtype == "float64" else "float32")
    out = np.empty((2, 300, 300), dtype).T
    for values in (
        draw([[4, 2], [2, 10]], (300, 300), dtype=dtype),
        draw([[4, 2], [2, 10]], out=out),
    ):
        assert values.dtype == dtype
        np.testing.assert_allclose(
            values, normals @ [[2, 1], [0, 3]], atol=16 * np.finfo(dtype).eps
        )


def random_covariances(*batch):
    root = np.random.default_rng(0).normal(size=(*batch, 3, 5))
    return root @ root.mT


@pytest.mark.parametrize(
    ("means", "covs", "size"),
    [
        ((4,), (), None),
        ((), (4,), None),
        ((5, 1), (4,), None),
        ((4,), (2, 1), (3, 2, 4)),
        ((0,), (0,), None),
        ((), (0,), (2, 0)),
        # These are made in pieces.
        ((50_000,), (50_000,), None),
        ((300, 1), (1, 200), None),
        ((7,), (7,), (100, 100, 7)),
    ],
)
def test_batches_of_means_and_covariances_broadcast(means, covs, size):
    mean, cov = np.random.default_rng(1).normal(size=(*means, 3)), random_covariances(*covs)
    normals = ar.standard_normal(KEY, (*(size or np.broadcast_shapes(means, covs)), 3))
    values = ar.multivariate_normal(KEY, mean, cov, size)
    expected = mean + (np.linalg.cholesky(cov) @ normals[..., None])[..., 0]
    np.testing.assert_allclose(values, expected, atol=1e-13, strict=True)
    assert values.flags.c_contiguous


def test_each_matrix_of_a_batch_is_factored_as_it_is_alone():
    covs = [np.eye(3), np.ones((3, 3)), np.diag([1e12, 1e-4, 0]), np.zeros((3, 3))]
    covs += [1e-200 * random_covariances(), np.full((3, 3), np.nan), np.diag([1, np.inf, 1])]
    together = ar.multivariate_normal(KEY, np.zeros(3), covs, validate=False)
    for i, cov in enumerate(covs):
        alone = draw(cov, len(covs), validate=False)[i]
        np.testing.assert_allclose(together[i], alone, rtol=1e-13)
    assert np.isnan(together).any(axis=1).tolist() == [False] * 5 + [True] * 2


def test_a_region_takes_its_own_members_of_a_batch():
    mean, cov = np.arange(18.0).reshape(6, 3), random_covariances(6)
    part = ar.multivariate_normal(KEY, mean[2:4], cov[2:4], 6, region=slice(2, 4))
    np.testing.assert_allclose(part, ar.multivariate_normal(KEY, mean, cov)[2:4], rtol=1e-14)


@pytest.mark.parametrize(
    ("mean", "cov", "size", "message"),
    [
        (np.zeros(2), [1e9 * np.eye(2), 1e-9 * INDEFINITE], None, "not symmetric positive-semi"),
        (np.zeros(2), [np.eye(2), [[1, 0.5], [0, 1]]], None, "not symmetric positive-semi"),
        (np.zeros(2), [np.eye(2), np.diag([1, np.inf])], None, "cov must be finite"),
        (np.zeros(2), np.diag([1, np.inf]), None, "cov must be finite"),
        (np.zeros((4, 3)), random_covariances(5), None, "do not broadcast"),
        (np.zeros(3), random_covariances(5), 4, "does not broadcast to size"),
        (np.zeros((4, 1)), random_covariances(4), None, "k x k"),
        (0.0, np.eye(1), None, "k x k"),
    ],
)
def test_a_bad_batch_is_named(mean, cov, size, message):
    with pytest.raises(ValueError, match=message):
        ar.multivariate_normal(KEY, mean, cov, size, check_valid="raise")
