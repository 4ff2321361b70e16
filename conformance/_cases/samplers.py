"""The samplers' cases. Their points lie on both sides of each threshold of each algorithm."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import inf, nan
from typing import Any, TypeAlias

from .._formats import FLOATS, INTEGERS
from . import laws
from .laws import Law, from_scipy

Point: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class SamplerCase:
    """How to check one sampler.

    Attributes:
        parameters: Each parameter's name, with a value that it must refuse.
        law: ``law(*point)``. For a sampler of rows, ``law(columns, *point)`` is that of their sum.
        points: Parameters to draw with. The first one's draws fit every dtype. The first three,
            which are mixed within one array, take different branches. An int stays an integer.
        wide_points: Further points, which need float64 and int64.
        constants: Degenerate points, with the one value that they give.
        rounding: How a float32 becomes a half: "nearest", "down" or "nonzero".
        row_total: What a row must sum to, given the point.
        broadcasts: Whether the parameters may differ from draw to draw.
        picks: Whether a draw is one index into the row that it is given.
    """

    name: str
    parameters: Mapping[str, Any]
    law: Callable[..., Law]
    points: Sequence[Point] = ((),)
    wide_points: Sequence[Point] = ()
    constants: Mapping[Point, Any] = field(default_factory=dict)
    dtypes: tuple[str, ...] = FLOATS
    rounding: str = "nearest"
    row_total: Callable[..., float] | None = None
    broadcasts: bool = True
    picks: bool = False

    @property
    def is_float(self) -> bool:
        return self.dtypes == FLOATS

    def row_shape(self, point: Point) -> tuple[int, ...]:
        """The shape of one draw."""
        rows = (value for value in point if isinstance(value, tuple) and not self.picks)
        return next(((len(row),) for row in rows), ())

    def points_for(self, dtype: str) -> Sequence[Point]:
        """The points that a dtype of full width is tried at."""
        has_wide = dtype == "float64" or not self.is_float
        return [*self.points, *(self.wide_points if has_wide else ())]


@cache
def law_at(case: SamplerCase, *arguments: Any) -> Law:
    """A case's law, kept so that its quantiles are found once for all dtypes."""
    return case.law(*arguments)


def _uniform(low: float = 0.0, high: float = 1.0) -> Law:
    return Law(lambda x: (x - low) / (high - low), low, high)


def _location_scale(name: str, family: str) -> SamplerCase:
    return SamplerCase(
        name,
        {"loc": nan, "scale": -1.0},
        lambda loc, scale: from_scipy(family, loc=loc, scale=scale),
        [(0.0, 1.0), (-3.0, 0.25), (100.0, 40.0)],
        constants={(1.5, 0.0): 1.5},
    )


def _each(*values: Any) -> list[Point]:
    return [(value,) for value in values]


_COUNTS = (*INTEGERS, *FLOATS)

_CONTINUOUS = [
    SamplerCase("random", {}, _uniform, rounding="down"),
    SamplerCase(
        "uniform",
        {"low": nan, "high": inf},
        _uniform,
        [(-1.0, 3.0), (1024.0, 1040.0), (-0.5, -0.25)],
        [(-1e90, 1e90)],
        {(2.0, 2.0): 2.0},
        rounding="down",
    ),
    SamplerCase("standard_normal", {}, laws.normal),
    _location_scale("normal", "norm"),
    SamplerCase("standard_exponential", {}, lambda: laws.gamma(1.0), rounding="nonzero"),
    SamplerCase(
        "exponential",
        {"scale": -1.0},
        lambda scale: laws.gamma(1.0, scale),
        _each(2.5, 0.001, 300.0),
        constants={(0.0,): 0.0},
        rounding="nonzero",
    ),
    # A shape below 1 is boosted.
    SamplerCase(
        "standard_gamma",
        {"shape": -1.0},
        laws.gamma,
        _each(2.5, 0.3, 1.0, 0.999, 2.0**-7, 5000.0),
        _each(1e15),
        {(0.0,): 0.0},
    ),
    SamplerCase(
        "gamma",
        {"shape": -1.0, "scale": -1.0},
        laws.gamma,
        [(2.5, 2.0), (0.3, 0.25), (1.0, 3.0), (0.999, 3.0)],
        constants={(0.0, 2.0): 0.0, (2.0, 0.0): 0.0},
    ),
    SamplerCase(
        "beta",
        {"a": 0.0, "b": -1.0},
        laws.beta,
        [(2.0, 5.0), (0.5, 0.25), (0.999, 1.0), (30.0, 0.6), (0.002, 0.002), (4000.0, 9000.0)],
    ),
    SamplerCase(
        "chisquare", {"df": 0.0}, lambda df: laws.gamma(df / 2, 2.0), _each(5.0, 1.99, 2.0)
    ),
    SamplerCase(
        "f",
        {"dfnum": 0.0, "dfden": -1.0},
        lambda dfnum, dfden: laws.noncentral_f(dfnum, dfden, 0.0),
        [(5.0, 12.0), (1.0, 2.0), (2.0, 1.5), (800.0, 300.0)],
    ),
    SamplerCase(
        "noncentral_chisquare",
        {"df": 0.0, "nonc": -1.0},
        laws.noncentral_chisquare,
        [(3.0, 2.0), (0.5, 4.0), (1.0, 70.0), (2.5, 0.0)],
    ),
    SamplerCase(
        "noncentral_f",
        {"dfnum": 0.0, "dfden": 0.0, "nonc": -1.0},
        laws.noncentral_f,
        [(3.0, 20.0, 2.0), (0.5, 1.5, 4.0), (1.0, 7.0, 70.0), (4.0, 6.0, 0.0)],
    ),
    SamplerCase(
        "standard_t", {"df": 0.0}, lambda df: from_scipy("t", df), _each(5.0, 1.99, 2.0, 0.75, 1e6)
    ),
    SamplerCase("standard_cauchy", {}, lambda: from_scipy("cauchy")),
    _location_scale("gumbel", "gumbel_r"),
    _location_scale("laplace", "laplace"),
    _location_scale("logistic", "logistic"),
    SamplerCase(
        "lognormal",
        {"mean": nan, "sigma": -1.0},
        lambda mean, sigma: from_scipy("lognorm", sigma, scale=math.exp(mean)),
        [(0.5, 0.75), (-2.0, 3.0), (4.0, 0.01)],
        constants={(0.0, 0.0): 1.0},
    ),
    SamplerCase("pareto", {"a": 0.0}, lambda a: from_scipy("lomax", a), _each(3.0, 0.5, 1e4)),
    SamplerCase("power", {"a": 0.0}, lambda a: laws.beta(a, 1.0), _each(3.0, 0.1, 200.0)),
    SamplerCase(
        "rayleigh",
        {"scale": -1.0},
        lambda scale: from_scipy("rayleigh", scale=scale),
        _each(2.0, 0.01),
        constants={(0.0,): 0.0},
    ),
    SamplerCase(
        "triangular",
        {"left": 9.0, "mode": 9.0, "right": -9.0},
        lambda left, mode, right: from_scipy(
            "triang", (mode - left) / (right - left), loc=left, scale=right - left
        ),
        [(-1.0, 0.5, 4.0), (0.0, 0.0, 1.0), (2.0, 5.0, 5.0)],
    ),
    # The method changes for a bound 4 deviations out, and for a narrow interval.
    SamplerCase(
        "truncated_normal",
        {"loc": inf, "scale": -1.0, "low": 99.0, "high": -99.0},
        laws.truncated_normal,
        [
            (0.5, 2.0, -1.0, 6.0),
            (48.0, 1.0, -64.0, 0.0),
            (3.0, 2.0, 0.0, 2.0**-8),
            (0.0, 1.0, -inf, inf),
            (3.75, 1.0, -inf, 0.0),
            (-4.25, 1.0, 0.0, 0.25),
        ],
        [(-1e9, 1.0, 0.0, inf), (5.0, 1e30, 0.0, 1e-60)],
        {(0.0, 1.0, 2.0, 2.0): 2.0, (0.0, 0.0, 1.0, 3.0): 1.0, (2.0, 0.0, 1.0, 3.0): 2.0},
    ),
    # The hat changes its form at kappa = 1.5625.
    SamplerCase(
        "vonmises",
        {"mu": nan, "kappa": -1.0},
        laws.vonmises,
        [(0.5, 1.6), (-3.0, 0.0), (10.0, 1.5), (1.0, 1e-7), (0.0, 1e7)],
    ),
    SamplerCase(
        "wald",
        {"mean": 0.0, "scale": -1.0},
        laws.wald,
        [(1.5, 2.0), (100.0, 0.01), (0.5, 5000.0)],
    ),
    SamplerCase(
        "weibull",
        {"a": -1.0},
        lambda a: from_scipy("weibull_min", a),
        _each(1.5, 0.2, 50.0),
        constants={(0.0,): 0.0},
    ),
]

_DISCRETE = [
    # A range past 2**32 takes a 64-bit word. Of 3 * 2**k values, a quarter of the tries fail.
    SamplerCase(
        "integers",
        {"low": 1000, "high": -1000},
        laws.integers,
        [(0, 2), (-500, 1000), (-(2**31), 2**30)],
        [(0, 2**32), (0, 2**32 + 1), (-(2**63), 2**62), (-(2**63), 2**63)],
        {(1, 2): 1},
        (*INTEGERS, "bool"),
    ),
    SamplerCase(
        "bernoulli",
        {"p": 1.5},
        lambda p: laws.categorical((1 - p, p)),
        _each(0.25, 0.5, 0.999, 0.001),
        constants={(0.0,): 0, (1.0,): 1},
        dtypes=_COUNTS,
    ),
    SamplerCase(
        "categorical",
        {"p": (1.0, -1.0, 1.0, 1.0)},
        laws.categorical,
        _each(
            (0.25, 0.125, 0.5, 0.125),
            (0.0, 3.0, 0.0, 900.0),
            (1e30, 1e29, 3e30, 0.0),
            tuple(float(k % 5) for k in range(1, 14)),
        ),
        constants={((0.0, 2.0, 0.0),): 1, ((7.0,),): 0},
        dtypes=_COUNTS,
        picks=True,
    ),
    # A mean below 32 is drawn by search, and any other by rejection.
    SamplerCase(
        "poisson",
        {"lam": -1.0},
        laws.poisson,
        _each(4.0, 32.0, 31.9, 0.001, 150.5, 1e5),
        _each(1e9, 3e16),
        {(0.0,): 0},
        _COUNTS,
    ),
    # The same holds for the mean of the rarer outcome.
    SamplerCase(
        "binomial",
        {"n": -1, "p": 1.5},
        laws.binomial,
        [(20, 0.3), (64, 0.5), (127, 0.75), (128, 0.75), (63, 0.5), (1, 0.5), (10**6, 0.001)],
        [(5 * 10**16, 4e-17), (10**15, 3.3e-14), (2**62, 0.25)],
        {(0, 0.5): 0, (9, 0.0): 0, (9, 1.0): 9},
        _COUNTS,
    ),
    SamplerCase(
        "negative_binomial",
        {"n": 0.0, "p": 1.5},
        laws.negative_binomial,
        [(3.0, 0.625), (0.4, 0.01), (32.0, 0.5), (1.0, 0.25), (5000.0, 0.125)],
        [(2.5, 1e-12)],
        {(3.0, 1.0): 0},
        _COUNTS,
    ),
    # An alpha below the square of the working epsilon is taken for 0.
    SamplerCase(
        "generalized_negative_binomial",
        {"mu": -1.0, "alpha": -1.0},
        laws.generalized_negative_binomial,
        [(3.0, 0.25), (40.0, 0.0), (30.0, 2.5), (6.0, 1.0), (6.0, 2.0**-40)],
        [(6.0, 2.0**-103), (6.0, 2.0**-105)],
        {(0.0, 0.5): 0},
        _COUNTS,
    ),
    SamplerCase(
        "geometric",
        {"p": 0.0},
        lambda p: from_scipy("geom", p),
        _each(0.5, 0.001, 0.99),
        _each(1e-15),
        {(1.0,): 1},
        _COUNTS,
    ),
    # The rarer colour in the smaller part is drawn by search up to a mean of 16.
    SamplerCase(
        "hypergeometric",
        {"ngood": -1, "nbad": -1, "nsample": 1000},
        laws.hypergeometric,
        [(12, 20, 9), (600, 400, 41), (700, 300, 947), (400, 600, 40), (10**6, 10**6, 10**5)],
        [(9 * 10**8, 8 * 10**8, 10**9), (5, 10**15, 10**14)],
        {(5, 0, 3): 3, (0, 5, 3): 0, (4, 5, 9): 4, (4, 5, 0): 0},
        _COUNTS,
    ),
    SamplerCase(
        "logseries",
        {"p": 1.0},
        laws.logseries,
        _each(0.5, 0.999, 0.01),
        constants={(0.0,): 1},
        dtypes=_COUNTS,
    ),
    SamplerCase(
        "zipf",
        {"a": 1.0},
        laws.zipf,
        _each(7.0, 2.25, 3.0),
        _each(1.5, 1.05),
        {(5000.0,): 1},
        _COUNTS,
    ),
]

_ROWS = [
    SamplerCase(
        "dirichlet",
        {"alpha": (1.0, -1.0, 1.0)},
        laws.dirichlet,
        _each((2.0, 3.0, 1.5), (0.25, 0.999, 1.0), (0.5, 40.0, 900.0), (0.004, 0.004)),
        constants={((0.0, 2.0),): (0.0, 1.0)},
        row_total=lambda alpha: 1,
    ),
    SamplerCase(
        "multinomial",
        {"n": -1, "pvals": (0.5, -0.25, 0.75)},
        laws.multinomial,
        [
            (20, (0.25, 0.125, 0.625)),
            (1000, (0.5, 0.484375, 0.015625)),
            (1, (0.125, 0.75, 0.125)),
            (300, (0.125, 0.25, 0.0625, 0.5, 0.0625)),
        ],
        [(10**15, (0.25, 0.25, 0.5))],
        {(7, (0.0, 1.0, 0.0)): (0, 7, 0), (0, (0.5, 0.5)): (0, 0)},
        _COUNTS,
        row_total=lambda n, pvals: n,
    ),
    SamplerCase(
        "multivariate_hypergeometric",
        {"colors": (5, -1, 9), "nsample": 1000},
        laws.multivariate_hypergeometric,
        [((5, 10, 15), 12), ((400, 30, 900, 250), 1000)],
        constants={((3, 0, 4), 7): (3, 0, 4)},
        dtypes=_COUNTS,
        row_total=lambda colors, nsample: nsample,
        broadcasts=False,
    ),
    # The second covariance is singular, and so has no Cholesky factor.
    SamplerCase(
        "multivariate_normal",
        {"mean": (0.0, nan, 0.0), "cov": ((1.0, 0.0), (0.0, 1.0))},
        laws.multivariate_normal,
        [
            ((1.0, -2.0, 0.0), ((2.0, 0.75, -0.5), (0.75, 1.0, 0.25), (-0.5, 0.25, 3.0))),
            ((0.0, 5.0, 1.0), ((1.0, 2.0, 0.0), (2.0, 4.0, 0.0), (0.0, 0.0, 9.0))),
        ],
        broadcasts=False,
    ),
]

SAMPLERS = [*_CONTINUOUS, *_DISCRETE, *_ROWS]
