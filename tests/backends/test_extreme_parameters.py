"""A draw is inf or 0 only if its true value is, and never NaN, whatever overflows on the way."""

import itertools

import mpmath
import numpy as np
import pytest
from support.draw_launches import ON_CPU, SAMPLERS, wide_dtype
from support.samplers import BRANCHES

import aapi_random as ar

KEY = (1, 2, 3, 4)
FLOATS = [name for name in SAMPLERS if wide_dtype(name) == "float64" and name != "dirichlet"]


def draw(name, parameters, size, dtype):
    return ON_CPU.draw(name, KEY, [float(x) for x in parameters], size, dtype)


def draw_generically(name, parameters, size, dtype):
    with ar.use_backend("generic"):
        key = np.array(KEY, np.uint32)
        return getattr(ar, name)(key, *map(float, parameters), size=size, dtype=dtype)


def grid(name, dtype):
    info = np.finfo(dtype)
    ends = [info.smallest_subnormal, info.tiny, info.tiny**0.8, info.max**0.8, info.max]
    values = sorted(np.array([*ends, 1 / np.log(info.max), 0.7, 5], dtype))
    count = len(BRANCHES[name][0])
    if name in ("uniform", "triangular"):
        return itertools.combinations(values, count)
    if name == "truncated_normal":
        few = values[::2]
        points = itertools.product(
            [-few[-1], *few[:3]], few, itertools.combinations(values[1::2], 2)
        )
        return ((loc, scale, *bounds) for loc, scale, bounds in points)
    if name == "vonmises":
        return itertools.product([0.0], values)
    return itertools.product(values, repeat=count)


def assert_share(found, expected, label):
    """Within five standard deviations, and a few draws."""
    deviation = np.sqrt(expected * (1 - expected) / found.size)
    assert abs(found.mean() - expected) <= 5 * deviation + 3 / found.size, label


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("draw", [draw, draw_generically])
def test_no_draw_is_nan(draw, name):
    for dtype in "float32", "float64":
        for parameters in grid(name, dtype):
            assert not np.isnan(draw(name, parameters, 500, dtype)).any(), parameters


@pytest.mark.parametrize("name", FLOATS)
def test_float32_reaches_as_far_as_float64_does(name):
    """At these parameters nothing leaves the range of float64 on the way."""
    for parameters in grid(name, "float32"):
        if name in ("f", "noncentral_f") and min(parameters[:2]) < 1e-44:
            continue  # Half of such a df is no float32.
        narrow, wide = (np.abs(draw(name, parameters, 4000, d)) for d in ("float32", "float64"))
        for level in 2.0**-140, 2.0**-110, 2.0**-40, 2.0**40, 2.0**110, 1.9 * 2.0**127:
            both = np.mean([narrow > level, wide > level])
            assert_share(narrow > level, both, (parameters, level))


def gamma_above(x, shape, scale):
    if x / scale > 1e4:
        return 0
    return 1 - mpmath.gammainc(shape, 0, x / scale, regularized=True)


def f_above(x, dfnum, dfden):
    """A chi-square with 1e30 degrees of freedom is its mean."""
    if dfden > 1e30:
        return gamma_above(x, dfnum / 2, 2 / dfnum)
    if dfnum > 1e30:
        return 1 - gamma_above(1 / x, dfden / 2, 2 / dfden)
    if dfnum * x < dfden:
        return 1 - f_above(1 / x, dfden, dfnum)
    return mpmath.betainc(dfden / 2, dfnum / 2, 0, dfden / (dfden + dfnum * x), regularized=True)


CHANCE_ABOVE = {
    "gamma": gamma_above,
    "f": f_above,
    "noncentral_f": lambda x, dfnum, dfden, nonc: f_above(x, dfnum, dfden),
    "standard_t": lambda x, df: f_above(x * x, mpmath.mpf(1), df),
}


@pytest.mark.parametrize(
    ("name", "parameters", "dtype"),
    [
        ("standard_t", [0.02], "float32"),
        ("standard_t", [0.002], "float64"),
        ("gamma", [0.01, 1e30], "float32"),
        ("gamma", [0.001, 1e300], "float64"),
        ("f", [0.01, 0.03], "float32"),
        ("f", [0.5, 3e38], "float32"),
        ("f", [0.5, 1.79e308], "float64"),
        ("f", [0.002, 1e308], "float64"),
        ("f", [1.79e308, 0.002], "float64"),
        ("f", [1.79e308, 1e-30], "float64"),
        ("noncentral_f", [0.002, 1e308, 0], "float64"),
    ],
)
@pytest.mark.parametrize("draw", [draw, draw_generically])
def test_the_whole_range_follows_the_law(draw, name, parameters, dtype):
    sizes, info = np.abs(draw(name, parameters, 10**6, dtype)), np.finfo(dtype)
    exact = [mpmath.mpf(float(x)) for x in np.array(parameters, dtype)]
    for level in 200 * info.smallest_subnormal, info.tiny**0.5, 0.3, info.max**0.5, info.max:
        chance = float(CHANCE_ABOVE[name](mpmath.mpf(float(level)), *exact))
        assert_share(sizes > level, chance, level)


@pytest.mark.parametrize("draw", [draw, draw_generically])
def test_an_infinite_scale_meets_a_tiny_gamma(draw):
    assert np.all(draw("gamma", [0.001, np.inf], 1000, "float64") == np.inf)
    assert not draw("gamma", [0, 1e300], 1000, "float64").any()


@pytest.mark.parametrize(
    ("name", "parameters", "dtype", "index", "released"),
    [
        ("standard_t", [0.02], "float32", 79, [4698401.5, np.inf, 6.4388913e16]),
        (
            "standard_t",
            [0.002],
            "float64",
            394,
            [6.4572706075896575e146, np.inf, -4.594058018597411e46],
        ),
        ("gamma", [0.01, 1e30], "float32", 28, [6.291982e23, 0, 1869238.6]),
        ("gamma", [0.001, 1e300], "float64", 4, [8.539902047950323e298, 0, 5.170651581381578e162]),
        ("f", [0.03, 0.03], "float32", 2327, [2.2726527e21, np.inf, 0.006029452]),
        (
            "f",
            [0.004, 0.004],
            "float64",
            4141,
            [1.2147091353791559e-32, np.inf, 9.909739857647323e117],
        ),
        ("noncentral_f", [0.03, 0.03, 0.5], "float32", 215, [4.184122e-12, np.inf, 771.83936]),
    ],
)
def test_the_neighbours_of_a_corrected_draw_are_as_released(
    name, parameters, dtype, index, released
):
    before, corrected, after = draw(name, parameters, index + 2, dtype)[-3:]
    assert [before, after] == list(np.array(released, dtype)[::2])
    assert 0 < abs(corrected) < np.inf


@pytest.mark.parametrize(("dtype", "shape"), [("float32", 2.0**-6), ("float64", 2.0**-9)])
def test_a_corrected_gamma_is_the_product_of_its_parts(dtype, shape):
    """Its base is the draw for its shape plus 1, and halving the shape squares its boost."""
    scale = np.finfo(dtype).max / 64
    base, boosted = (draw("gamma", [a, 1], 4000, dtype) for a in (shape / 2 + 1, shape))
    boost = boosted / draw("gamma", [shape + 1, 1], 4000, dtype)
    expected = base * scale * boost * boost
    is_known = (boosted > np.finfo(dtype).tiny * 2**10) & (expected > np.finfo(dtype).tiny)
    assert np.sum(is_known & (boost * boost == 0)) > 100
    got = draw("gamma", [shape / 2, scale], 4000, dtype)
    np.testing.assert_allclose(got[is_known], expected[is_known], rtol=4400 * np.finfo(dtype).eps)
