"""An unchecked count is its draw or the mark of a bad element, and never a saturated value."""

import numpy as np
import pytest

import aapi_random as ar

KEY = ar.key(7)
# For the largest value of a dtype, parameters whose draws fall on both sides of it.
STRADDLING = {
    "poisson": lambda top: (top,),
    "binomial": lambda top: (2 * top, 0.5),
    "negative_binomial": lambda top: (top, 0.5),
    "generalized_negative_binomial": lambda top: (top, 0.5),
    "hypergeometric": lambda top: (4 * top, 4 * top, 2 * top),
    "logseries": lambda top: (1 - 1e-12,),
}


@pytest.mark.parametrize("name", STRADDLING)
@pytest.mark.parametrize(
    ("dtype", "top"),
    [("int8", 127), ("uint16", 65535), ("float16", 65504), ("int32", 2**31 - 1)],
)
def test_each_count_past_its_dtype_is_marked(backend, name, dtype, top):
    sample, parameters = getattr(ar, name), STRADDLING[name](top)
    wide = sample(KEY, *parameters, 1500)
    assert wide.min() < top < wide.max()
    found = sample(KEY, *parameters, 1500, dtype=dtype, validate=False)
    np.testing.assert_array_equal(found, np.where(wide > top, -1, wide).astype(dtype), strict=True)


def test_a_constant_count_past_its_dtype_is_marked(backend):
    assert (ar.binomial(KEY, 300, 1.0, 40, dtype="int8", validate=False) == -1).all()


def test_a_drawn_rate_past_int64_is_marked(backend):
    by_chance = ar.negative_binomial(KEY, 1e3, [0.5, 1e-19], validate=False)
    assert by_chance.tolist() == [ar.negative_binomial(KEY, 1e3, 0.5), -1]
    by_mean = ar.generalized_negative_binomial(KEY, 9e18, 1.0, 1000, validate=False)
    # The rate is exponential, and passes 2**63 with a chance of 0.359.
    assert abs(np.mean(by_mean == -1) - 0.359) < 0.06


def test_a_row_whose_total_does_not_fit_is_marked(backend):
    options = {"dtype": "int8", "validate": False}
    for sample in (
        lambda n, **own: ar.multinomial(KEY, n, [0.75, 0.25], **own),
        lambda n, **own: ar.multivariate_hypergeometric(KEY, [900, 300], n, **own),
    ):
        assert sample([127, 1000], **options).tolist() == [sample(127).tolist(), [-1, -1]]
