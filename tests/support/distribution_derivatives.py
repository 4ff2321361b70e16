"""Checks of every class's derivatives, for a library that differentiates.

The references are differences of NumPy's values, which the conformance suite holds to mpmath's.
"""

import mpmath
import numpy as np
import pytest

import aapi_random as ar
from aapi_random.conformance._cases.distributions import CONTINUOUS, COUNTS, OF_ONE_VARIABLE
from aapi_random.conformance._cases.laws import from_scipy
from aapi_random.conformance._cases.samplers import SAMPLERS

from . import gamma_reference
from .distributions import (
    CASES,
    LOG_QUANTILES,
    SUMMARIES,
    apply,
    classes,
    every_class,
    inputs,
    made,
    methods,
    real_inputs,
)

LOGS = ("logpdf", "logcdf", "logsf")
DRAWN_SMOOTHLY = [*CONTINUOUS, CASES["Dirichlet"], CASES["MultivariateNormal"]]

# These are tested through their classes, whose samples are the samplers' own calls.
_OF_ROWS = ("dirichlet", "multivariate_normal")
SMOOTH_SAMPLERS = [
    case for case in SAMPLERS if case.is_float and case.parameters and case.name not in _OF_ROWS
]
OTHER_SAMPLERS = [
    case
    for case in SAMPLERS
    if not case.is_float
    if any(np.array(x).dtype == float for x in case.points[0])
]


def samplers(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def _truncated_normal(loc, scale, low, high):
    """The suite's own is interpolated, and so too rough for differences."""
    return from_scipy("truncnorm", (low - loc) / scale, (high - loc) / scale, loc=loc, scale=scale)


def velocities(case, point, x):
    """How the quantiles at x move with each parameter, by differences of SciPy's cdf."""
    if case.name == "vonmises" and point[0]:
        centred = (x - point[0] + np.pi) % (2 * np.pi) - np.pi
        return [np.ones_like(x), velocities(case, (0.0, point[1]), centred)[1]]
    law_at = _truncated_normal if case.name == "truncated_normal" else case.law
    law, steps = law_at(*point), 1e-6 * np.eye(len(point))
    h = 1e-5 * np.minimum(np.abs(x) + 1, np.minimum(x - law.low, law.high - x))
    density = (law.cdf(x + h) - law.cdf(x - h)) / (2 * h)
    ends = ([law_at(*point + sign * step).cdf(x) for sign in (-1, 1)] for step in steps)
    return [np.subtract(*pair) / 2e-6 / density for pair in ends]


def direction(name, label, value):
    """A small change of an input that keeps it on its simplex, or symmetric."""
    steps = np.sin(1 + len(label) + np.arange(value.size)).reshape(value.shape) + 1.5
    if label.endswith("cov"):
        steps = steps + steps.swapaxes(-1, -2)
    elif label.endswith("pvals") or (name, label) == ("Dirichlet", "x"):
        steps -= steps.mean(axis=-1, keepdims=True)
    return steps * np.abs(value).reshape(2, -1).min(axis=1).clip(1 / 16, 1).reshape(
        (2,) + (1,) * (value.ndim - 1)
    )


def difference(function, given, along, step):
    """The derivative of a function of the inputs, in a direction."""
    ends = (given | {k: given[k] + t * step * x for k, x in along.items()} for t in (1, -1))
    return np.subtract(*map(function, ends)) / (2 * step)


def by_point(gradient, along):
    return (np.asarray(gradient) * along).reshape(2, -1).sum(axis=1)


def expectations(name, parameters):
    """Functions of a draw, each with its mean."""
    if name == "Cauchy":
        loc, scale = parameters
        return [(lambda x, xp: 1 / (1 + x * x), (1 + scale) / ((1 + scale) ** 2 + loc**2))]
    if name == "HalfCauchy":
        return [(lambda x, xp: 1 / (1 + x * x), 1 / (1 + parameters[0]))]
    if name == "VonMises":
        mu, kappa = parameters
        length = mpmath.besseli(1, kappa) / mpmath.besseli(0, kappa)
        return [
            (lambda x, xp: xp.cos(x), length * mpmath.cos(mu)),
            (lambda x, xp: xp.sin(x), length * mpmath.sin(mu)),
        ]
    mean, variance = CASES[name].formulas.moments(*parameters)
    if np.ndim(mean):
        return [
            (lambda x, xp: x[:, 0], mean[0]),
            (lambda x, xp: x[:, -1] ** 2, variance[-1] + mean[-1] ** 2),
        ]
    return [(lambda x, xp: x, mean), (lambda x, xp: x * x, variance + mean**2)]


class Derivatives:
    """A subclass gives ``xp`` and its library's ``vjp`` and ``jvp``, for dicts of arrays."""

    def converted(self, given):
        return {label: self.xp.asarray(x) for label, x in given.items()}

    def of_some(self, function, given, labels):
        """A function of some of the inputs, and those."""
        arrays = self.converted(given)
        return lambda moved: function(arrays | moved), {label: arrays[label] for label in labels}

    def gradient(self, function, moved):
        value, pull_back = self.vjp(function, moved)
        return pull_back(self.xp.ones_like(value))[0]

    @every_class
    def test_each_method_and_its_gradients(self, name):
        self.check_methods(name, methods(name))

    @pytest.mark.parametrize("name", ["GeneralizedExtremeValue", "NoncentralChiSquare", "Poisson"])
    def test_summaries_and_derived_methods_with_their_gradients(self, name):
        derived = [method for method in CASES[name].lacks if method == "entropy"]
        self.check_methods(name, [*SUMMARIES, *LOG_QUANTILES, *derived])

    def check_methods(self, name, chosen):
        given = inputs(name)
        for method in chosen:
            function = lambda arrays, method=method: apply(name, method, arrays)  # noqa: E731
            along = {k: direction(name, k, given[k]) for k in real_inputs(name, method)}
            expected = function(given)
            if along:
                partial, moved = self.of_some(function, given, along)
                value, pull_back = self.vjp(partial, moved)
                (gradients,) = pull_back(self.xp.ones_like(value))
            else:
                value = function(self.converted(given))
            assert isinstance(value, type(self.xp.ones(1))), method
            value = self.to_numpy(value)
            np.testing.assert_allclose(value, expected, 1e-12, strict=True, err_msg=method)
            # A moment that does not exist has no slope.
            exists = np.isfinite(expected).reshape(2, -1).all(axis=1)
            floor = 1e-8 * abs(value[exists]).max(initial=0)
            for label, steps in along.items():
                with np.errstate(invalid="ignore"):
                    slope = by_point(difference(function, given, {label: steps}, 1e-6), 1)
                found, what = by_point(gradients[label], steps), f"{method} in {label}"
                np.testing.assert_allclose(found[exists], slope[exists], 1e-6, floor, err_msg=what)

    @every_class
    def test_second_derivatives(self, name):
        """Forward mode over reverse mode."""
        given = inputs(name)
        for method in (m for m in LOGS if m in methods(name) and real_inputs(name, m)):
            function = lambda arrays, method=method: apply(name, method, arrays)  # noqa: E731
            along = {k: direction(name, k, given[k]) for k in real_inputs(name, method)}
            partial, moved = self.of_some(function, given, along)
            curved = self.jvp(
                lambda m, f=partial: self.gradient(f, m), moved, self.converted(along)
            )[1]

            def slope(arrays, function=function, along=along):
                return difference(function, arrays, along, 1e-4)

            for label, steps in along.items():
                expected, what = (
                    difference(slope, given, {label: steps}, 1e-4),
                    f"{method} in {label}",
                )
                np.testing.assert_allclose(
                    by_point(curved[label], steps), expected, 1e-4, 1e-6, err_msg=what
                )

    @classes(OF_ONE_VARIABLE)
    def test_a_masked_or_infinite_point_adds_nothing(self, name):
        given = {label: x[0] for label, x in inputs(name).items()}
        low, high = map(float, made(name, given).support())
        given["x"] = np.array([given["x"], low, high, low - 1, np.inf, -np.inf])
        weights = self.xp.asarray(np.array([1.0, 0, 0, 0, 1, 1]))
        for method in LOGS:
            if not (labels := [k for k in real_inputs(name, method) if k != "x"]):
                continue
            function = lambda arrays, method=method: apply(name, method, arrays)  # noqa: E731
            (gradients,) = self.vjp(*self.of_some(function, given, labels))[1](weights)
            for label in labels:
                steps = 1 + np.arange(given[label].size).reshape(given[label].shape)
                alone = difference(function, given | {"x": given["x"][0]}, {label: steps}, 1e-7)
                found = (self.to_numpy(gradients[label]) * steps).sum()
                assert found == pytest.approx(alone, 1e-6, 1e-7), (method, label)

    @classes(DRAWN_SMOOTHLY)
    def test_the_mean_gradient_of_draws_is_that_of_a_moment(self, name):
        """Each draw has its own parameters, so their gradients are independent terms."""
        n, key, labels = 2**14, ar.key(7), list(CASES[name].parameters)
        point = {label: x[0] for label, x in inputs(name).items() if label in labels}
        given = {label: np.repeat(x[None], n, axis=0) for label, x in point.items()}
        sample, moved = self.of_some(lambda x: made(name, x).sample(key), given, labels)
        draws, pull_back = self.vjp(sample, moved)
        exact = 1e-14 if name == "MultivariateNormal" else 0
        np.testing.assert_allclose(self.to_numpy(draws), made(name, given).sample(key), 0, exact)
        along = {k: direction(name, k, np.array([x, x]))[0] for k, x in point.items()}
        tangents = {k: np.repeat(x[None], n, axis=0) for k, x in along.items()}
        forward = self.to_numpy(self.jvp(sample, moved, self.converted(tangents))[1])

        def means(parameters):
            precise = [np.frompyfunc(mpmath.mpf, 1, 1)(parameters[k]) for k in labels]
            return np.array([float(mean) for _, mean in expectations(name, precise)])

        for i, (statistic, _) in enumerate(expectations(name, list(point.values()))):
            cotangent = self.gradient(lambda x, f=statistic: f(x, self.xp), draws)
            (gradients,), total = pull_back(cotangent), 0
            for label, steps in along.items():
                terms = (self.to_numpy(gradients[label]) * steps).reshape(n, -1).sum(axis=1)
                expected, total = difference(means, point, {label: steps}, 1e-6)[i], total + terms
                assert abs(terms.mean() - expected) <= 5 * terms.std() / n**0.5 + 1e-8, label
            pushed = (self.to_numpy(cotangent) * forward).reshape(n, -1).sum(axis=1)
            np.testing.assert_allclose(pushed, total, 1e-9, 1e-11, err_msg="forward mode")

    def test_a_masked_logit_has_no_gradient(self):
        given = {"own": np.array([1, -np.inf, 3]), "other": np.array([0, -np.inf, 0])}

        def gradient(method):
            def value(x):
                return method(*(ar.stats.Categorical(logits=x[name]) for name in given))

            return self.to_numpy(self.gradient(*self.of_some(value, given, given))["own"])

        slope, p = 0.20998717080701303, 1 / (1 + np.exp(2))
        for method, first in [
            (lambda own, other: own.kl(other), -slope),
            (lambda own, _: own.entropy(), slope),
            (lambda own, _: own.logpmf([0, 1]), 1 - p),
            (lambda own, _: own.logsf(1), -p),
        ]:
            np.testing.assert_allclose(gradient(method), [first, 0, -first], 1e-13)

    def test_a_truncated_quantile_far_out_moves_with_each_parameter(self):
        """It is at 40.03125, and has the velocities of a draw there."""
        with mpmath.workdps(60):
            q = float(mpmath.ncdf(-40.03125) / mpmath.ncdf(-40))
            hazards = [float(mpmath.npdf(z) / mpmath.ncdf(-z)) for z in (40, 40.03125)]
        given, in_loc = (
            {"loc": 0.0, "scale": 1.0, "low": 40.0, "high": np.inf},
            7.7966849604699289e-4,
        )
        given = {label: np.array(x) for label, x in given.items()}
        quantile = lambda x: made("TruncatedNormal", x).isf(q)  # noqa: E731
        found = self.gradient(*self.of_some(quantile, given, given))
        expected = [in_loc, 0.03125 + 40 * in_loc, hazards[0] / hazards[1], 0]
        np.testing.assert_allclose([float(found[label]) for label in given], expected, 1e-11)

    @pytest.mark.parametrize("dtype", ["float32", "float64"])
    def test_truncated_draws_follow_a_shift_and_a_stretch(self, dtype):
        """On intervals that are open, far out, narrow or one point."""
        rows = [(1, 2, -np.inf, np.inf), (0, 1, 40, np.inf), (3, 0.5, -np.inf, -1e4)]
        rows += [(0, 1, 2, 2 + 2**-20), (0, 1, 2, 2), (1, 0, 0, 3), (5, 0, 0, 3)]
        columns = np.repeat(np.array(rows, dtype), 20, axis=0).T
        given = dict(zip(CASES["TruncatedNormal"].parameters, columns, strict=True))
        sample, moved = self.of_some(lambda x: ar.truncated_normal(ar.key(7), **x), given, given)
        shift = {k: np.full_like(x, k != "scale") for k, x in given.items()}
        draws, shifted = map(self.to_numpy, self.jvp(sample, moved, self.converted(shift)))
        slopes, tolerance = self.gradient(sample, moved), 50 * np.finfo(dtype).eps
        stretched = sum(
            self.to_numpy(slopes[k]) * np.where(np.isinf(x), 0, x) for k, x in given.items()
        )
        np.testing.assert_allclose(shifted, 1, tolerance)
        np.testing.assert_allclose(stretched, draws, tolerance, tolerance)

    @samplers(SMOOTH_SAMPLERS)
    def test_each_draw_moves_as_its_quantile_does(self, case):
        """The two points take different branches. Some samplers' second is on an edge."""
        has_edge = case.name in ("triangular", "vonmises")
        points, key = [case.points[0], case.points[0 if has_edge else 1]], ar.key(7)
        given = dict(zip(case.parameters, np.repeat(points, 8, axis=0).T.copy(), strict=True))
        sample, moved = self.of_some(lambda x: getattr(ar, case.name)(key, **x), given, given)
        drawn = getattr(ar, case.name)(key, **given)
        halves = zip(points, np.split(drawn, 2), strict=True)
        expected = np.hstack([velocities(case, point, x) for point, x in halves])
        draws, pull_back = self.vjp(sample, moved)
        (gradients,) = pull_back(self.xp.ones_like(draws))
        found = np.array([self.to_numpy(gradients[label]) for label in given])
        np.testing.assert_allclose(found, expected, 1e-5, 1e-7)
        tangents = {label: np.sin(np.arange(16.0) + i) for i, label in enumerate(given)}
        again, forward = self.jvp(sample, moved, self.converted(tangents))
        pushed = (found * list(tangents.values())).sum(axis=0)
        np.testing.assert_allclose(self.to_numpy(forward), pushed, 1e-12, 1e-14)
        assert self.to_numpy(draws).tobytes() == self.to_numpy(again).tobytes() == drawn.tobytes()

    @samplers(OTHER_SAMPLERS)
    def test_counts_refuse_in_both_modes(self, case):
        given = dict(zip(case.parameters, map(np.array, case.points[0]), strict=True))
        sample = lambda x: getattr(ar, case.name)(ar.key(7), **x, dtype="float64")  # noqa: E731
        for label in (label for label, x in given.items() if x.dtype == float):
            function, moved = self.of_some(sample, given, [label])
            with pytest.raises(NotImplementedError, match="gradient"):
                self.gradient(function, moved)
            with pytest.raises(NotImplementedError, match="gradient"):
                self.jvp(function, moved, moved)

    @pytest.mark.parametrize(
        ("sampler", "others", "scale", "shape_per_unit"),
        [("standard_gamma", (), 1, 1), ("gamma", (4.0,), 4, 1), ("chisquare", (), 2, 0.5)],
    )
    def test_the_velocity_of_gamma_draws(self, sampler, others, scale, shape_per_unit):
        shapes, ones = np.array([0.01, 0.7, 2.5, 11.0, 300.0, 1e12]), self.xp.asarray(np.ones(6))
        sample = lambda x: getattr(ar, sampler)(ar.key(7), x["first"], *others)  # noqa: E731
        moved = self.converted({"first": shapes / shape_per_unit})
        draws, forward = map(self.to_numpy, self.jvp(sample, moved, {"first": ones}))
        pairs = zip(shapes, draws / scale, strict=True)
        standard = np.array([gamma_reference.slopes(*pair)["velocity"][""] for pair in pairs])
        for found in forward, self.to_numpy(self.gradient(sample, moved)["first"]):
            np.testing.assert_allclose(found, standard * scale * shape_per_unit, 1e-12)

    def test_a_draw_that_underflows_absorbs_an_infinite_cotangent(self):
        log_sample = lambda x: self.xp.log(ar.gamma(ar.key(7), x["shape"]))  # noqa: E731
        moved = self.converted({"shape": np.array([1e-9, 2.0])})
        lost, kept = self.to_numpy(self.gradient(log_sample, moved)["shape"])
        assert lost == 0 < kept < np.inf

    @classes([*COUNTS, CASES["Multinomial"]])
    def test_draws_of_counts_refuse_a_gradient(self, name):
        if labels := real_inputs(name, "logpdf"):
            sample = lambda x: made(name, x).sample(ar.key(7), dtype="float64")  # noqa: E731
            with pytest.raises(NotImplementedError, match="gradient"):
                self.gradient(*self.of_some(sample, inputs(name), labels))

    @pytest.mark.parametrize("dtype", ["float32", "float64"])
    @pytest.mark.parametrize(
        "name", ["Gamma", "Beta", "Dirichlet", "ChiSquare", "F", "Weibull", "Power"]
    )
    def test_an_underflowed_draw_has_a_finite_gradient(self, name, dtype):
        labels = list(CASES[name].parameters)
        given = {label: x.astype(dtype) for label, x in inputs(name).items() if label in labels}
        given[labels[0]].reshape(2, -1)[:, 0] = [1e-30, 1e-6]
        sample = lambda x: made(name, x).sample(ar.key(7), (16, 2))  # noqa: E731
        draws, pull_back = self.vjp(*self.of_some(sample, given, labels))
        is_zero = self.to_numpy(draws) <= np.finfo(dtype).tiny
        assert is_zero.any()
        for label, gradient in pull_back(self.xp.asarray(is_zero.astype(dtype)))[0].items():
            assert np.isfinite(self.to_numpy(gradient)).all(), label

    @pytest.mark.parametrize(
        "make",
        [
            lambda a: ar.stats.Beta(2.0, 6 * a),
            lambda a: ar.stats.Gamma(a, rate=2.0),
            lambda a: ar.stats.Weibull(a),
            lambda a: ar.stats.Dirichlet(0.4 * a),
        ],
    )
    def test_a_law_scores_its_own_float32_draws_with_a_finite_gradient(self, make):
        given = {"a": np.full(20, 0.05, "float32")}

        def score(x):
            law = make(x["a"])
            return law.logpdf(law.sample(ar.key(0), (500, 20)[: 2 - bool(law._law._cores)]))

        values, pull_back = self.vjp(*self.of_some(score, given, given))
        assert np.isfinite(self.to_numpy(values)).all()
        assert np.isfinite(self.to_numpy(pull_back(self.xp.ones_like(values))[0]["a"])).all()

    def test_a_moved_draw_has_the_gradient_of_its_new_place(self):
        sample = lambda x: ar.stats.Gamma(x["a"]).sample(ar.key(0))  # noqa: E731
        found = self.gradient(*self.of_some(sample, {"a": np.float32([1e-4])}, ["a"]))["a"]
        # Near 0 the cdf is x**a / gamma(a + 1), and the digamma function at 1 is -0.5772.
        tiny = float(np.finfo("float32").tiny)
        expected = -tiny * (np.log(tiny) + 0.5771) / 1e-4
        np.testing.assert_allclose(self.to_numpy(found), [expected], rtol=1e-5)

    def test_a_narrow_lognormal_draw_moves_with_its_own_normal(self):
        key, given = ar.key(7), {"sigma": np.float32([0, 1e-20, 1e-6, 0.5])}
        sample = lambda x: ar.lognormal(key, 1.0, x["sigma"])  # noqa: E731
        found = self.gradient(*self.of_some(sample, given, given))["sigma"]
        z = ar.standard_normal(key, 4, "float32")
        np.testing.assert_allclose(self.to_numpy(found), z * np.exp(1 + given["sigma"] * z), 1e-5)
