"""What holds for every class in ``stats``: shapes, bad input, copies, extremes and memory."""

import copy
import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.distributions import (
    CASES,
    COMBINATORS,
    MATRIX_LAWS,
    MOMENTS,
    QUANTILES,
    SAMPLERS,
    apply,
    classes,
    every_class,
    gradient_methods,
    inputs,
    made,
    methods,
)

import aapi_random as ar
from aapi_random._random.philox import derive
from aapi_random._registry import CLASSES
from aapi_random.conformance._cases.distributions import OF_ONE_VARIABLE, ROWS

KEY = ar.key(7)


def _tuned(cases):
    """Any other law has no sampler of its own, and may refuse to derive a method far out."""
    return [case for case in cases if not getattr(ar.stats, case.class_name)._derives]


def first(name):
    return {label: x[0].tolist() for label, x in inputs(name).items()}


def pointwise(name):
    return [method for method in methods(name) if method not in (*MOMENTS, "kl")]


def test_the_cases_are_the_registry():
    assert {*CASES, *MATRIX_LAWS, *COMBINATORS} == set(CLASSES)


@every_class
def test_numbers_batches_and_empty_arrays(name):
    given, one = inputs(name), first(name)
    # The points get an axis of their own.
    crossed = given | {k: np.stack([given[k]] * 3) for k in ("x", "q")}
    empty = {label: x[:0] for label, x in given.items()}
    narrow = {label: x.astype("float32") for label, x in given.items()}
    for method in methods(name):
        batch = apply(name, method, given)
        assert_allclose(apply(name, method, one), batch[0], 1e-14, strict=True, err_msg=method)
        assert_array_equal(apply(name, method, empty), batch[:0], strict=True, err_msg=method)
        found = apply(name, method, narrow)
        assert_allclose(found, batch.astype("float32"), 1e-5, strict=True, err_msg=method)
        if method in pointwise(name):
            found = apply(name, method, crossed)
            assert_allclose(found, np.stack([batch] * 3), 1e-14, strict=True, err_msg=method)


@every_class
def test_an_unchecked_bad_parameter_gives_nan_for_its_element_alone(name):
    good = inputs(name)
    for (label, bad), is_nan in itertools.product(CASES[name].parameters.items(), (False, True)):
        given = good | {label: np.array([np.add(bad, np.nan if is_nan else 0), good[label][1]])}
        with pytest.raises(ValueError, match=label):
            made(name, given)
        law = made(name, given, validate=False)
        for method in methods(name):
            found, what = apply(name, method, given, law), f"{method} with a bad {label}"
            assert np.isnan(found[0]).all(), what
            assert_allclose(found[1], apply(name, method, good)[1], 1e-14, err_msg=what)
        for method in gradient_methods(name):
            for k, gradient in apply(name, method, given, law).items():
                assert np.isnan(gradient[0]).all(), (method, k, label)


@every_class
def test_nan_gives_nan(name):
    given = inputs(name)
    given["x"][0], given["q"][0] = np.nan, np.nan
    for method in pointwise(name):
        assert np.isnan(apply(name, method, given)).tolist() == [True, False], method
    for method in gradient_methods(name):
        for label, gradient in apply(name, method, given).items():
            assert np.isnan(gradient[0]).all(), (method, label)
            assert np.isfinite(gradient[1]).all(), (method, label)


@every_class
def test_bad_arguments_are_named(name):
    given = inputs(name)
    law = made(name, given)
    for method in pointwise(name):
        label = "q" if method in QUANTILES else "x"
        for bad in "1", None, given[label] + 1j:
            with pytest.raises(TypeError, match=f"{label} must be real numbers"):
                getattr(law, method)(bad)
        with pytest.raises(ValueError, match="shape"):
            getattr(law, method)(given[label][[0, 1, 1]])
    with pytest.raises(TypeError, match="other must be a distribution, got float"):
        law.kl(1.0)
    with pytest.raises(NotImplementedError, match=name):
        law.kl(ar.stats.Normal() if CASES[name] in ROWS else ar.stats.Dirichlet([1, 2]))
    with pytest.raises(TypeError, match=r"key|rng"):
        law.sample(7)


@classes(ROWS)
def test_a_row_has_no_tails(name):
    assert not hasattr(made(name, inputs(name)), "cdf")


@every_class
def test_copies_keep_the_parameters(name):
    for given in inputs(name), first(name):
        law = made(name, given)
        rebuilt = eval(repr(law), {name: type(law), "array": np.array})
        for twin in pickle.loads(pickle.dumps(law)), copy.deepcopy(law), rebuilt:
            assert type(twin) is type(law)
            assert_array_equal(twin.logpdf(given["x"]), law.logpdf(given["x"]), strict=True)
            assert_array_equal(twin.sample(KEY), law.sample(KEY), strict=True)
        assert list(law.parameters) == list(CASES[name].parameters)
        for label, value in law.parameters.items():
            assert_array_equal(value, given[label])
    assert b"_distributions" not in pickle.dumps(law)


@classes(OF_ONE_VARIABLE)
def test_a_point_outside_the_support_adds_nothing_whatever_its_cotangent(name):
    *parameters, x = CASES[name].outside[0]
    gradients = getattr(ar.stats, name)(*parameters).logpdf_vjp([x, x], [np.inf, np.nan])
    assert not any(map(np.any, gradients.values()))


def _beta_binomial_draw(n, a, b, dtype="int64", **options):
    logits = np.log(ar.f(KEY, 2 * a, 2 * b, options["size"])) + np.log(a / b)
    return ar.stats.Binomial(n, logits=logits).sample(derive(KEY, 250, 0), dtype=dtype, **options)


def _tail_shaped(y, shape, loc, scale):
    return loc + scale * np.expm1(shape * y) / shape


# The draws that docs/stream.md defines by other samplers: parameters, definition, pinned values.
COMPOSED = {
    "HalfNormal": (
        [2],
        lambda s, **o: s * abs(ar.normal(KEY, **o)),
        [0.7429124857432009, 1.1328204606282501],
    ),
    "HalfCauchy": (
        [2],
        lambda s, **o: s * abs(ar.standard_cauchy(KEY, **o)),
        [0.6672143422942769, 0.5055469453168869],
    ),
    "InverseGamma": (
        [2.5, 3],
        lambda a, s, **o: s / ar.gamma(KEY, a, **o),
        [1.0866737020984434, 2.0901535062489187],
    ),
    "GeneralizedExtremeValue": (
        [-0.25, 9, 2],
        lambda *given, **o: _tail_shaped(ar.gumbel(KEY, **o), *given),
        [11.463460421461901, 11.85162151255074],
    ),
    "GeneralizedPareto": (
        [0.5, 1, 2],
        lambda *given, **o: _tail_shaped(ar.exponential(KEY, **o), *given),
        [1.48614802862197, 1.3581853796046963],
    ),
    "BetaBinomial": ([1000, 0.5, 3], _beta_binomial_draw, [9, 23]),
    "DiscreteUniform": ([-50, 50], lambda *ends, **o: ar.integers(KEY, *ends, **o), [-34, 29]),
}


@pytest.mark.parametrize("name", COMPOSED)
def test_a_composed_sample_follows_the_stream(name, backend):
    parameters, definition, pinned = COMPOSED[name]
    law = getattr(ar.stats, name)(*parameters)
    assert_allclose(law.sample(KEY, 2), pinned, 1e-14)
    for dtype, error in (("int16", 0),) if CASES[name].is_count else (("f8", 1e-14), ("f4", 1e-6)):
        whole = law.sample(KEY, (50, 2), dtype=dtype)
        assert_allclose(
            whole, definition(*parameters, size=(50, 2), dtype=dtype), error, strict=True
        )
        assert_array_equal(law.sample(KEY, (50, 2), dtype=dtype, region=slice(1, 3)), whole[1:3])


@classes(case for case in _tuned(CASES.values()) if case.class_name not in COMPOSED)
def test_a_sample_is_its_samplers(name):
    (own,) = [n for n in ar.operations() if n.replace("_", "") == name.lower()] or [None]
    sampler, count = SAMPLERS.get(name, (own, None))
    parameters = list(made(name, inputs(name)).parameters.values())[:count]
    law, sampler = getattr(ar.stats, name)(*parameters), getattr(ar, sampler)
    for options in {"size": (5, 2)}, {"size": (5, 2), "dtype": "float32", "region": slice(1, 3)}:
        expected = sampler(KEY, *parameters, **options)
        assert_array_equal(law.sample(KEY, **options), expected, strict=True)
        assert_array_equal(law.sample(ar.Generator.from_key(KEY), **options), expected)


SIZES = (5e-324, 1e-300, 1e-8, 0.5, 1, 40, 1e15, 1e300)


@classes(_tuned(OF_ONE_VARIABLE))
def test_extreme_inputs_give_probabilities_in_order(name):
    """And they end in good time, with no warning."""
    labels = list(CASES[name].parameters)
    valid = []
    for point in itertools.product(*[SIZES[:: max(len(labels) - 1, 1)]] * len(labels)):
        try:
            made(name, dict(zip(labels, point, strict=True)))
        except ValueError:
            continue
        valid.append(point)
    if name == "Categorical":
        valid = [[row] for row in itertools.product(SIZES[::3], repeat=2)]
    law = made(
        name,
        {k: np.array(x)[:, None] for k, x in zip(labels, zip(*valid, strict=True), strict=True)},
    )
    x = np.array([-1e300, -1, 0, *SIZES, 1.7e308])
    lower, upper = law.cdf(x), law.sf(x)
    assert not np.isnan(law.logpdf(x)).any()
    assert_allclose(lower + upper, 1, 1e-11)
    assert_allclose(np.exp([law.logcdf(x), law.logsf(x)]), [lower, upper], 1e-10, 1e-300)
    assert (lower[:, 1:] >= lower[:, :-1] * (1 - 1e-11)).all()
    q, (low, high) = np.array([5e-324, 1e-30, 0.25, 0.75, 1 - 2**-53]), law.support()
    for quantiles in law.ppf(q), law.isf(q)[:, ::-1]:
        assert (quantiles[:, 1:] >= quantiles[:, :-1]).all()
        assert ((low <= quantiles) & (quantiles <= high)).all()


@every_class
def test_memory_is_within_three_times_the_output(name):
    n, one = 300_000, first(name)
    law = made(name, one)
    given = {"x": law.sample(KEY, n).astype(float), "q": ar.random(KEY, n)}
    chosen = [m for m in ("logpdf", "logsf", "ppf") if m in methods(name)]
    gradient = gradient_methods(name)[-1]
    tracemalloc.start()
    try:
        for method in *chosen, gradient:
            tracemalloc.reset_peak()
            result = apply(name, method, given, law)
            output = sum(x.nbytes for x in (result.values() if method == gradient else [result]))
            assert output <= tracemalloc.get_traced_memory()[1] <= 3 * output, method
            del result
    finally:
        tracemalloc.stop()
