"""Weights that are rounded, bad or absent. Pinned values are those of release 0.1.0."""

import ml_dtypes
import numpy as np
import pytest

import aapi_random as ar

KEY = ar.key(1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("length", [3, 7, 10, 25, 49, 100])
def test_rounding_is_not_given_to_the_last_category(dtype, length, backend):
    counts = ar.multinomial(KEY, 10**18, np.array([1 / length] * length + [0], dtype), 3)
    assert not counts[:, -1].any()
    assert (counts.sum(1) == 10**18).all()


@pytest.mark.parametrize(
    ("dtype", "rounding"),
    [
        ("float64", 2.0**-50),
        ("float32", 2.0**-21),
        ("float16", 2.0**-10),
        (ml_dtypes.bfloat16, 2.0**-7),
    ],
)
def test_the_kernel_and_the_generic_path_agree_on_what_is_rounding(dtype, rounding):
    steps = rounding * np.array([-1, 0, 0.5, 1, 2, 4])
    pvals = np.array([[0.5, 0.5 - left, max(last, 0)] for left in steps for last in steps], dtype)
    counts = ar.multinomial(KEY, 10**18, pvals)
    with ar.use_backend("generic"):
        np.testing.assert_allclose(ar.multinomial(KEY, 10**18, pvals), counts, rtol=1e-6)
    assert (counts[::6, -1] > 0).tolist() == [False, False, False, False, True, True]


@pytest.mark.parametrize(
    ("pvals", "last_three"),
    [
        ([0.3, 0.2, 0], [300000587095, 199999637175, 499999775730]),
        (np.float32([0.04] * 25), [40000715294, 39999732846, 40000310329]),
        (np.float32([0.3, 0.3, 0.4]), [299999396104, 300000407999, 400000195897]),
        ([0.1] * 10, [100000546546, 99999729400, 100000450016]),
        ([0.5, 0.5 - 1e-9, 0], [500000653168, 499999345818, 1014]),
    ],
)
def test_a_real_remainder_still_goes_to_the_last(pvals, last_three):
    assert ar.multinomial(KEY, 10**12, pvals).tolist()[-3:] == last_three


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize(
    "p", [[np.nan, 0.5, 0.5], [-1, 1, 1], [0, 0, 0], [np.inf, 0, 0], [1, 2, 3]]
)
def test_unchecked_bad_weights_mark_every_pick(p, replace, backend):
    def picks(a):
        return ar.choice(KEY, a, 2, replace, p, validate=False)

    assert picks(3).tolist() == picks(np.int8([5, 6, 7])).tolist() == [-1, -1]
    assert picks(np.uint8([5, 6, 7])).tolist() == [255, 255]
    assert np.isnan(picks(np.eye(3))).all()
    with pytest.raises(ValueError, match="have no NaN"):
        picks(list("abc"))
    with pytest.raises(ValueError, match=r"p must be|do not sum"):
        ar.choice(KEY, 3, 2, replace, p)


def test_unchecked_weights_that_allow_too_few_picks():
    assert ar.choice(KEY, 3, 2, False, [0, 1, 0], validate=False).tolist() == [-1, -1]


def test_unchecked_good_weights_keep_their_draws():
    assert ar.choice(KEY, 3, 5, p=[0.2, 0.3, 0.5], validate=False).tolist() == [0, 0, 1, 2, 1]
    assert ar.choice(KEY, [5, 6, 7], 2, False, [0.2, 0.3, 0.5], validate=False).tolist() == [6, 7]


def test_no_trials_and_no_colours(backend):
    assert ar.multinomial(KEY, [], [0.5, 0.5]).shape == (0, 2)
    assert ar.multivariate_hypergeometric(KEY, [], 0).shape == (0,)
    assert ar.multivariate_hypergeometric(KEY, [], 0, 3).shape == (3, 0)
    with pytest.raises(ValueError, match="nsample must not be above"):
        ar.multivariate_hypergeometric(KEY, [], 1)


def test_a_bad_row_is_found_far_down():
    colors = np.full((200_000, 2), 5)
    colors[-1] = 1
    with pytest.raises(ValueError, match="got 3 and 2"):
        ar.multivariate_hypergeometric(KEY, colors, np.full(200_000, 3))
    with pytest.raises(ValueError, match=r"not be above 1, got 2\.0"):
        ar.multinomial(KEY, 1, np.c_[1 / colors, np.zeros(200_000)])


def test_like_gives_picks_their_shape_and_a_range_its_dtype():
    like = np.zeros((2, 3), "int8")
    assert_same = np.testing.assert_array_equal
    assert_same(ar.choice(KEY, 9, like=like), ar.choice(KEY, 9, (2, 3)).astype("int8"), strict=True)
    assert_same(ar.choice(KEY, [0.5, 2], like=like), ar.choice(KEY, [0.5, 2], (2, 3)), strict=True)
    assert_same(
        ar.permutation(KEY, 9, like=like), ar.permutation(KEY, 9).astype("int8"), strict=True
    )
    rng = ar.Generator(1)
    for call in rng.choice, rng.permutation:
        with pytest.raises(ValueError, match="does not fit int8"):
            call(129, like=like)
    assert rng.state["calls"] == 0
