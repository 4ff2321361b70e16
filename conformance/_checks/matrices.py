"""The laws whose parameters or points are matrices, against their textbook formulas in mpmath."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

from .._cases.laws import Law, from_scipy
from .._formats import FLOATS, Values
from .._probe import Code, Probe, arguments, require, require_close
from .._statistics import Pairing, quartiles, require_fit, require_independent
from .registry import check, computed, main, widest

# The parameters are exact in float32, so one reference serves both dtypes.
_CENTRE = np.array([1.0, -2.0, 0.5])
_LOWER = np.array([[1.5, 0, 0], [0.75, 0.5, 0], [-0.5, 0.25, 2]])
_OTHER_LOWER = np.array([[1, 0, 0], [-0.25, 1.25, 0], [0.5, 0.5, 0.75]])
_MATRIX, _OTHER_MATRIX = _LOWER @ _LOWER.T, _OTHER_LOWER @ _OTHER_LOWER.T
_VECTOR = np.array([0.25, 1.0, -3.0])
_INDEFINITE = np.array([[1.0, 3, 0], [3, 1, 0], [0, 0, 1]])
_CORRELATION_FACTOR = np.array([[1, 0, 0], [0.6, 0.8, 0], [-2 / 7, 3 / 7, 6 / 7]])
_ERRORS = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}


def _log_gamma_3(a: Any) -> Any:
    """The multivariate log-gamma function for 3 x 3 matrices."""
    return 1.5 * mp.log(mp.pi) + sum(mp.loggamma(a - i / 2) for i in range(3))


def _digamma_3(a: Any) -> Any:
    return sum(mp.digamma(a - i / 2) for i in range(3))


def _trace(matrix: Any) -> Any:
    return sum(matrix[i, i] for i in range(3))


def _mahalanobis(offset: Any, cov: Any) -> Any:
    return (offset.T * cov**-1 * offset)[0]


class Normal:
    """Each class here has a law's formulas, for parameters in mpmath, and its draws' laws."""

    def __init__(self, mean: Any, scale_tril: Any = None, precision: Any = None) -> None:
        self.centre = mean
        self.cov = precision**-1 if scale_tril is None else scale_tril * scale_tril.T

    def logpdf(self, x: Any) -> Any:
        distance = _mahalanobis(x - self.centre, self.cov)
        return -(distance + mp.log(mp.det(2 * mp.pi * self.cov))) / 2

    def entropy(self) -> Any:
        return mp.log(mp.det(2 * mp.pi * mp.e * self.cov)) / 2

    def kl(self, other: Any) -> Any:
        ratio, distance = (
            other.cov**-1 * self.cov,
            _mahalanobis(self.centre - other.centre, other.cov),
        )
        return (_trace(ratio) - 3 - mp.log(mp.det(ratio)) + distance) / 2

    def mean(self) -> Any:
        return self.centre

    def mode(self) -> Any:
        return self.centre

    def var(self) -> Any:
        return mp.matrix([self.cov[i, i] for i in range(3)])

    def _whitened(self, x: Values) -> Values:
        lower = np.linalg.cholesky(_rounded(self.cov))
        return np.linalg.solve(lower, (x - _rounded(self.centre)).T)

    def independent_parts(self, x: Values) -> Sequence[tuple[Values, Law]]:
        return [(z, from_scipy("norm")) for z in self._whitened(x)]


class StudentT(Normal):
    def __init__(self, df: Any, loc: Any, scale: Any) -> None:
        self.df, self.centre, self.cov = df, loc, scale

    def logpdf(self, x: Any) -> Any:
        df, distance = self.df, _mahalanobis(x - self.centre, self.cov)
        gammas = mp.loggamma((df + 3) / 2) - mp.loggamma(df / 2)
        power = (df + 3) / 2 * mp.log1p(distance / df)
        return gammas - mp.log(mp.det(df * mp.pi * self.cov)) / 2 - power

    def entropy(self) -> Any:
        a, b = (self.df + 3) / 2, self.df / 2
        return a * (mp.digamma(a) - mp.digamma(b)) - self.logpdf(self.centre)

    def mean(self) -> Any:
        return self.centre if self.df > 1 else mp.matrix([mp.inf] * 3)

    def var(self) -> Any:
        return super().var() * self.df / (self.df - 2) if self.df > 2 else mp.matrix([mp.nan] * 3)

    def independent_parts(self, x: Values) -> Sequence[tuple[Values, Law]]:
        z = self._whitened(x)
        squares = (z * z).sum(axis=0)
        return [
            (squares / 3, from_scipy("f", 3, float(self.df))),
            (z[0] / np.sqrt(squares), from_scipy("uniform", loc=-1, scale=2)),
            (np.arctan2(z[1], z[2]), from_scipy("uniform", loc=-math.pi, scale=2 * math.pi)),
        ]


class Wishart:
    def __init__(self, df: Any, scale: Any) -> None:
        self.df, self.scale = df, scale
        self.log_normaliser = df / 2 * mp.log(mp.det(2 * scale)) + _log_gamma_3(df / 2)

    def _expected_logpdf(self, mean: Any, mean_log_det: Any) -> Any:
        kernel = (self.df - 4) * mean_log_det - _trace(self.scale**-1 * mean)
        return kernel / 2 - self.log_normaliser

    def logpdf(self, x: Any) -> Any:
        return self._expected_logpdf(x, mp.log(mp.det(x)))

    def cross_entropy(self, other: Any) -> Any:
        mean_log_det = _digamma_3(self.df / 2) + mp.log(mp.det(2 * self.scale))
        return -other._expected_logpdf(self.mean(), mean_log_det)

    def entropy(self) -> Any:
        return self.cross_entropy(self)

    def kl(self, other: Any) -> Any:
        return self.cross_entropy(other) - self.entropy()

    def mean(self) -> Any:
        return self.df * self.scale

    def mode(self) -> Any:
        return (self.df - 4 if self.df >= 4 else mp.nan) * self.scale

    def var(self) -> Any:
        s = self.scale
        return self.df * _matrix_of(lambda i, j: s[i, j] ** 2 + s[i, i] * s[j, j])

    def independent_parts(self, x: Values) -> Sequence[tuple[Values, Law]]:
        """A quadratic form is a chi-square, and so is the Schur complement of any entry."""
        df, inverse = float(self.df), np.linalg.inv(np.linalg.cholesky(_rounded(self.scale)))
        # The law of a whitened draw does not change under a rotation.
        turn = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) / 3 @ inverse
        w = turn @ x @ turn.T
        return [
            (w[:, 0, 0], from_scipy("chi2", df)),
            (w[:, 1, 1] - w[:, 0, 1] ** 2 / w[:, 0, 0], from_scipy("chi2", df - 1)),
            (w[:, 2, 0] / np.sqrt(w[:, 0, 0]), from_scipy("norm")),
            (np.linalg.det(w) / np.linalg.det(w[:, :2, :2]), from_scipy("chi2", df - 2)),
        ]


class LKJ:
    """For 3 x 3 matrices, with the constant of Lewandowski, Kurowicka and Joe's equation 16."""

    def __init__(self, dim: int, concentration: Any) -> None:
        eta = self.eta = concentration
        first, second = mp.beta(eta + 0.5, eta + 0.5), mp.beta(eta, eta)
        self.log_normaliser = (6 * eta - 1) * mp.log(2) + 2 * mp.log(first) + mp.log(second)
        # The laws of the squares of the second and third pivots.
        self.betas = (eta + 0.5, 0.5), (eta, 1)

    def _at(self, second: Any, third: Any) -> Any:
        """The log-density, from the logarithms of two pivots. The first is also the Jacobian."""
        return (2 * self.eta - 2) * (second + third) + second - self.log_normaliser

    def logpdf(self, x: Any) -> Any:
        return self._at(mp.log(x[1, 1]), mp.log(x[2, 2]))

    def _cross_entropy(self, other: Any) -> Any:
        return -other._at(*((mp.digamma(a) - mp.digamma(a + b)) / 2 for a, b in self.betas))

    def entropy(self) -> Any:
        return self._cross_entropy(self)

    def kl(self, other: Any) -> Any:
        return self._cross_entropy(other) - self.entropy()

    def mean(self) -> Any:
        return mp.diag([1, *(mp.beta(a + 0.5, b) / mp.beta(a, b) for a, b in self.betas)])

    def mode(self) -> Any:
        return mp.eye(3) if self.eta >= 1 else mp.nan * mp.ones(3)

    def var(self) -> Any:
        squares, mean = [1, *(a / (a + b) for a, b in self.betas)], self.mean()
        pivots = mp.diag([square - mean[i, i] ** 2 for i, square in enumerate(squares)])
        return pivots + _matrix_of(lambda i, j: (1 - squares[i]) / i if j < i else 0)

    def independent_parts(self, x: Values) -> Sequence[tuple[Values, Law]]:
        """The correlations with the last variable, and the partial correlation of the others."""
        r, eta = x @ x.mT, float(self.eta)
        first, second = r[:, 0, 2], r[:, 1, 2]
        partial = (r[:, 0, 1] - first * second) / np.sqrt((1 - first**2) * (1 - second**2))
        shapes = (first, eta + 0.5), (second, eta + 0.5), (partial, eta)
        return [(own, from_scipy("beta", a, a, loc=-1, scale=2)) for own, a in shapes]


def _matrix_of(entry: Callable[[int, int], Any]) -> Any:
    return mp.matrix([[entry(i, j) for j in range(3)] for i in range(3)])


def _precise(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: mp.matrix(x.tolist()) if np.ndim(x) else mp.mpf(x) for name, x in given.items()}


def _rounded(precise: Any) -> Values:
    return np.array(precise.tolist() if hasattr(precise, "rows") else precise, float).squeeze()


class MatrixCase(NamedTuple):
    """A class, or one form of it.

    Attributes:
        points: Parameters, with a point as "x". The first are ordinary.
        other: Ordinary parameters of another law.
        bad: Pairs of a name and a value that it must not have.
        outside: Points without density.
    """

    class_name: str
    reference: Any
    points: Sequence[Mapping[str, Any]]
    other: Mapping[str, Any]
    bad: Sequence[tuple[str, Any]]
    outside: Sequence[Values]
    form: str = ""
    dtypes: Sequence[str] = FLOATS

    @property
    def name(self) -> str:
        return f"stats.{self.class_name}"

    @property
    def usual(self) -> dict[str, Any]:
        return _parameters(self.points[0])


def _parameters(point: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in point.items() if name != "x"}


def _normal_case(form: str, matrices: Sequence[Values], *bad: Values) -> MatrixCase:
    points = [{"mean": _CENTRE, form: matrix, "x": _VECTOR} for matrix in matrices[1:]]
    faults = [("mean", np.array([0, math.inf, 0])), *((form, matrix) for matrix in bad)]
    other, outside = {"mean": _VECTOR, form: matrices[0]}, [np.array([0, math.inf, 0])]
    return MatrixCase("MultivariateNormal", Normal, points, other, faults, outside, form)


CASES = [
    _normal_case(
        "scale_tril",
        # The square of the last factor is singular in float64.
        [_OTHER_LOWER, _LOWER, np.array([[1, 0, 0], [1, 2.0**-30, 0], [0.5, 0.5, 1]])],
        _LOWER.T,
        _LOWER * [1, -1, 1],
        _LOWER * [math.nan, 1, 1],
    ),
    _normal_case("precision", [_OTHER_MATRIX, _MATRIX], _INDEFINITE, _LOWER),
    MatrixCase(
        "MultivariateT",
        StudentT,
        [
            {"df": df, "loc": _CENTRE, "scale": _MATRIX, "x": _VECTOR * size}
            for df, size in [(4.5, 1), (2.0**-20, 1), (2.0**40, 1), (3.0, 2.0**100)]
        ],
        {"df": 0.75, "loc": _VECTOR, "scale": _OTHER_MATRIX},
        [("df", 0.0), ("df", math.inf), ("loc", _CENTRE * math.nan), ("scale", _INDEFINITE)],
        [np.array([0, -math.inf, 0])],
    ),
    MatrixCase(
        "Wishart",
        Wishart,
        [
            {"df": df, "scale": _MATRIX, "x": x}
            for df, x in [
                (5.5, _OTHER_MATRIX),
                (2 + 2.0**-20, _OTHER_MATRIX),
                (2.0**18, 2.0**18 * _MATRIX + 2.0**9 * _OTHER_MATRIX),
            ]
        ],
        {"df": 3.25, "scale": _OTHER_MATRIX},
        [("df", 2.0), ("df", math.nan), ("scale", _INDEFINITE), ("scale", _LOWER)],
        [_INDEFINITE, _LOWER, np.ones((3, 3)), np.diag([1, math.inf, 1])],
    ),
    MatrixCase(
        "LKJCholesky",
        LKJ,
        [
            {"dim": 3, "concentration": concentration, "x": x}
            for concentration, x in [
                (2.5, _CORRELATION_FACTOR),
                (2.0**-20, _CORRELATION_FACTOR),
                (2.0**40, np.eye(3)),
            ]
        ],
        {"dim": 3, "concentration": 0.75},
        [("concentration", 0.0), ("concentration", math.inf)],
        [_CORRELATION_FACTOR * [1, 1, -1], 1.25 * np.eye(3), _CORRELATION_FACTOR[[0, 2, 1]]],
    ),
]


def _made(probe: Probe, case: MatrixCase, given: Mapping[str, Any], **options: Any) -> Code:
    arrays = {
        name: x if name == "dim" else probe.array(np.asarray(x).tolist(), probe.dtype, name)
        for name, x in given.items()
    }
    return probe.let(f"ar.{case.name}({arguments(**arrays, **options)})", "law")


def _typed(probe: Probe) -> str:
    """NumPy's parameters do not decide the dtype of a draw."""
    return arguments(dtype=probe.dtype)


def _points(probe: Probe, case: MatrixCase) -> Sequence[Mapping[str, Any]]:
    """Without float64, only the ordinary parameters are promised the full accuracy."""
    has_float64 = "float64" in probe.target.dtypes
    return case.points if has_float64 and probe.dtype in ("float64", "float32") else case.points[:1]


def _require_value(probe: Probe, code: str, expected: Any, least: float = 1.0) -> None:
    """The error is relative to the largest entry of the result, or to ``least``."""
    expected = np.asarray(expected, float)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=least)
    require_close(probe.result(probe.let(code)), expected, _ERRORS[probe.dtype] * size, code)


def _directions(name: str, value: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
    """For each entry of a gradient, the change of the input that it is the slope along."""
    is_triangular = np.ndim(value) == 2 and (name == "scale_tril" or value[1, 0] != value[0, 1])
    for index in np.ndindex(np.shape(value)):
        step = np.zeros(np.shape(value))
        step[index] = 1
        yield index, np.tril(step) if is_triangular else (step + step.T) / 2


@cache
@mp.workdps(100)  # type: ignore[untyped-decorator]
def _scores(case_number: int, point_number: int) -> tuple[float, dict[str, Values]]:
    """The log-density and its gradients, by a difference of the textbook formula."""
    case, h = CASES[case_number], mp.mpf(10) ** -45
    point = case.points[point_number]
    precise = _precise(point)

    def logpdf(**changed: Any) -> Any:
        return case.reference(**_parameters(precise | changed)).logpdf((precise | changed)["x"])

    found, value = {name: np.zeros(np.shape(x)) for name, x in point.items()}, logpdf()
    found.pop("dim", None)
    for name, gradient in found.items():
        for index, step in _directions(name, point[name]):
            moved = precise[name] + h * _precise({name: step if index else 1})[name]
            gradient[index] = (logpdf(**{name: moved}) - value) / h
    return float(value), found


@check(CASES, main)
def densities_and_gradients(probe: Probe, case: MatrixCase) -> None:
    number = next(i for i, own in enumerate(CASES) if own is case)
    for i, point in enumerate(_points(probe, case)):
        law, (value, scores) = _made(probe, case, _parameters(point)), _scores(number, i)
        x = probe.array(point["x"].tolist(), probe.dtype, "x")
        _require_value(probe, f"{law}.logpdf({x})", value)
        gradients = probe.let(f"{law}.logpdf_vjp({x}, 2.0)", "gradients")
        require(probe.value(gradients).keys() == scores.keys(), "the gradients' names differ")
        for name, score in scores.items():
            # A large df leaves Wishart's gradients to differences of terms of that size.
            least = 2.0**-6 if case.reference is Wishart else 0.0
            _require_value(probe, f"{gradients}[{name!r}]", 2 * score, least)
        if i == 0:
            _require_value(probe, f"{law}.pdf({x})", math.exp(value))
            name, score = [*scores.items()][-2]
            _require_value(probe, f"{law}.pdf_vjp({x})[{name!r}]", math.exp(value) * score)


@check(CASES, computed)
@mp.workdps(100)  # type: ignore[untyped-decorator]
def summaries(probe: Probe, case: MatrixCase) -> None:
    other, other_reference = _made(probe, case, case.other), case.reference(**_precise(case.other))
    for given in map(_parameters, _points(probe, case)[:3]):
        law, reference = _made(probe, case, given), case.reference(**_precise(given))
        _require_value(probe, f"{law}.entropy()", reference.entropy())
        for method in ("mean", "mode"):
            _require_value(probe, f"{law}.{method}()", _rounded(getattr(reference, method)()))
        variance = _rounded(reference.var())
        for method, expected in ("var", variance), ("std", np.sqrt(variance)):
            found = probe.result(probe.let(f"{law}.{method}()"))
            require_close(found, expected, _ERRORS[probe.dtype] * expected, method)
        if case.reference is StudentT:
            probe.refuses(f"{law}.kl({other})", NotImplementedError, "closed form")
            continue
        _require_value(probe, f"{law}.kl({other})", reference.kl(other_reference))
        _require_value(probe, f"{other}.kl({law})", other_reference.kl(reference))
        _require_value(probe, f"{law}.kl({law})", 0.0, least=_ERRORS[probe.dtype])


@check(CASES, widest)
def edges(probe: Probe, case: MatrixCase) -> None:
    """Points outside the support have no density or gradient, and a cotangent of 0 hides a NaN."""
    law, usual = _made(probe, case, case.usual), case.points[0]["x"]
    points = np.array([usual, usual * math.nan, *case.outside]).tolist()
    x, count = probe.array(points, probe.dtype, "x"), len(case.outside)
    value, scores = _scores(next(i for i, own in enumerate(CASES) if own is case), 0)
    _require_value(probe, f"{law}.logpdf({x})", [value, math.nan, *[-math.inf] * count])
    weights = probe.array([1.0, 0.0, *[1.0] * count], probe.dtype, "weights")
    gradients = probe.let(f"{law}.logpdf_vjp({x}, {weights})", "gradients")
    for name, score in (scores | {"x": [scores["x"], *[0 * usual] * (count + 1)]}).items():
        _require_value(probe, f"{gradients}[{name!r}]", score)


@check(CASES, widest)
def bad_parameters(probe: Probe, case: MatrixCase) -> None:
    """They raise by name. Unchecked, they give NaN and leave the rest of their batch alone."""
    x = probe.array(case.points[0]["x"].tolist(), probe.dtype, "x")
    for name, value in case.bad:
        given = case.usual | {name: np.array([case.usual[name], value])}
        law = _made(probe, case, given, validate=False)
        if not probe.target.is_lazy:
            probe.refuses(f"ar.{case.name}(**{law}.parameters)", ValueError, name)
        for call in (f"logpdf({x})", "entropy()", "var()", f"sample({probe.key}, {_typed(probe)})"):
            good, bad = probe.result(probe.let(f"{law}.{call}"))
            require(np.isfinite(good).all() and np.isnan(bad).all(), f"{call} gave {good}, {bad}")


@check(CASES, computed)
def draws_follow_the_law(probe: Probe, case: MatrixCase) -> None:
    """Both laws draw as one batch. Their independent parts have the right laws."""
    both, count = (case.usual, case.other), probe.settings.draws // 4
    stacked = {name: [own[name] for own in both] for name in case.usual if name != "dim"}
    law = _made(probe, case, case.usual | stacked)
    drawn = probe.result(probe.let(f"{law}.sample({probe.key}, ({count}, 2), {_typed(probe)})"))
    drawn = drawn.astype(float)
    low, high = (probe.result(probe.let(f"{law}.support()[{i}]")) for i in range(2))
    blur = _ERRORS[probe.dtype]
    require(np.all((drawn >= low - blur) & (drawn <= high + blur)), "a draw is outside the support")
    labels = []
    for i, given in enumerate(both):
        for part, reference in case.reference(**_precise(given)).independent_parts(drawn[:, i]):
            # Rounding may carry a part past an end of its range.
            part = np.clip(part, reference.low, reference.high)
            require_fit(part, reference, probe.dtype, "nearest", probe.alarm_rate())
            labels.append(quartiles(part, np.zeros(count, int), probe.seed))
    pairs = combinations(enumerate(labels), 2)
    pairings = [Pairing(f"parts {i} and {j}", first, second) for (i, first), (j, second) in pairs]
    require_independent(pairings, probe.alarm_rate())


@check(CASES, widest)
def draws_depend_on_key_and_position(probe: Probe, case: MatrixCase) -> None:
    law = _made(probe, case, case.usual)
    drawn = probe.let(f"{law}.sample({probe.key}, (4, 5), {_typed(probe)})", "drawn")
    whole = probe.result(drawn)
    require(np.isfinite(probe.result(probe.let(f"{law}.logpdf({drawn})"))).all(), "no density")
    for call, expected in {
        f"{probe.key}, 7": whole.reshape(20, *whole.shape[2:])[:7],
        f"{probe.key}, (4, 5), region=np.s_[1:, ::2]": whole[1:, ::2],
        f"{probe.key}, like={drawn}": whole,
        f"ar.Generator.from_key({probe.key}), (4, 5)": whole,
    }.items():
        _require_value(probe, f"{law}.sample({call}, {_typed(probe)})", expected)
