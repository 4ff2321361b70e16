"""The cases of the classes in ``stats``.

After a change to a case's textbook or points, make the stored values again, as the first line of
_data/reference_values.txt says.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf, log, nan, pi
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._data.formulas import TEXTBOOK, Textbook
from .._formats import FLOATS

Point = tuple[Any, ...]


class DistributionCase(NamedTuple):
    """How to check one class.

    Attributes:
        parameters: Each parameter's name, with a value that it must refuse.
        edges: ``(*parameters, x, logpdf)`` at the edges of the support.
        outside: ``(*parameters, x)`` outside the support.
        whole: The parameters that are whole numbers, and so have no gradient.
        lacks: The methods that have no closed form. A law of one variable must derive them, and a
            law of rows must refuse them.
        form: The keyword, such as "rate", that this case gives in place of the last parameter.
        textbook: Its formulas for mpmath, unless _data/formulas.py has them.
        points: ``(*parameters, x)`` inside the support, unless _data/points.py has them. The first
            three must be exact in float16 and bfloat16, and differ in their parameters.
    """

    class_name: str
    parameters: Mapping[str, Any]
    edges: Sequence[Point]
    outside: Sequence[Point]
    whole: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = FLOATS
    form: str = ""
    textbook: Textbook | None = None
    points: Sequence[Point] = ()

    @property
    def name(self) -> str:
        return f"stats.{self.class_name}"

    @property
    def law_name(self) -> str:
        """The name of its textbook formulas and of its points."""
        return f"{self.class_name}[{self.form}]" if self.form else self.class_name

    @property
    def formulas(self) -> Textbook:
        return self.textbook or TEXTBOOK[self.law_name]

    @property
    def stored_name(self) -> str:
        """The name of its reference values."""
        return f"stats.{self.law_name}"

    @property
    def is_count(self) -> bool:
        return any(self.name == case.name for case in (*COUNTS, *_ROWS_OF_COUNTS))


def _on_the_line(class_name: str, *shapes: str, **rest: Any) -> DistributionCase:
    parameters = dict.fromkeys(shapes, 0.0) | {"loc": inf, "scale": 0.0}
    point = (*(3 for _ in shapes), 0, 1)
    return DistributionCase(class_name, parameters, [(*point, inf, -inf)], [(*point, -inf)], **rest)


_NO_CLOSED_FORMS = ("entropy", "kl")

CONTINUOUS = [
    DistributionCase(
        "Uniform",
        {"low": 99.0, "high": -99.0},
        [(1, 5, 1, -log(4)), (1, 5, 5, -log(4))],
        [(1, 5, 0.5), (1, 5, 6), (1, 5, inf)],
    ),
    *map(_on_the_line, ["Normal", "Cauchy", "Gumbel", "Laplace"]),
    _on_the_line("Logistic", lacks=("kl",)),
    _on_the_line("StudentT", "df", lacks=("kl",)),
    DistributionCase(
        "TruncatedNormal",
        {"loc": inf, "scale": 0.0, "low": 99.0, "high": -99.0},
        [(0, 1, 0, inf, 0, log(2 / pi) / 2), (1, 2, -inf, 1, 1, -log(2 * pi) / 2)],
        [(0, 1, 1, 2, 0.5), (0, 1, 1, 2, 3), (0, 1, 1, inf, inf)],
    ),
    DistributionCase(
        "LogNormal", {"mean": inf, "sigma": 0.0}, [(0, 1, 0, -inf)], [(0, 1, -1), (0, 1, inf)]
    ),
    DistributionCase(
        "Gamma",
        {"shape": 0.0, "scale": -1.0},
        [(0.5, 4, 0, inf), (1, 4, 0, -log(4)), (3, 4, 0, -inf)],
        [(2, 1, -1), (0.5, 1, -0.25), (2, 1, inf)],
    ),
    DistributionCase("Exponential", {"scale": 0.0}, [(4, 0, -log(4))], [(4, -1), (4, inf)]),
    DistributionCase(
        "ChiSquare", {"df": 0.0}, [(1, 0, inf), (2, 0, -log(2)), (3, 0, -inf)], [(3, -1), (3, inf)]
    ),
    DistributionCase(
        "NoncentralChiSquare",
        {"df": 0.0, "nonc": -1.0},
        [(1, 3, 0, inf), (2, 3, 0, -log(2) - 1.5), (3, 3, 0, -inf), (2, 0, 4, -log(2) - 2)],
        [(3, 2, -1), (3, 2, inf)],
        lacks=_NO_CLOSED_FORMS,
    ),
    DistributionCase(
        "Beta",
        {"a": 0.0, "b": -1.0},
        [(1, 3, 0, log(3)), (0.5, 3, 0, inf), (2, 3, 1, -inf), (2, 1, 1, log(2))],
        [(2, 3, -0.25), (2, 3, 1.5)],
    ),
    DistributionCase(
        "Power",
        {"a": 0.0},
        [(0.5, 0, inf), (1, 0, 0), (3, 0, -inf), (3, 1, log(3))],
        [(3, -0.25), (3, 1.5)],
    ),
    DistributionCase(
        "F",
        {"dfnum": 0.0, "dfden": -1.0},
        [(1, 5, 0, inf), (2, 5, 0, 0), (3, 5, 0, -inf)],
        [(3, 5, -1), (3, 5, inf)],
        lacks=("kl",),
    ),
    DistributionCase(
        "NoncentralF",
        {"dfnum": 0.0, "dfden": -1.0, "nonc": -1.0},
        [(1, 5, 3, 0, inf), (2, 5, 3, 0, -1.5), (3, 5, 3, 0, -inf), (2, 2, 0, 1, -log(4))],
        [(3, 5, 2, -1), (3, 5, 2, inf)],
        lacks=_NO_CLOSED_FORMS,
    ),
    DistributionCase(
        "Weibull",
        {"a": 0.0, "scale": -1.0},
        [(0.5, 4, 0, inf), (1, 4, 0, -log(4)), (3, 4, 0, -inf)],
        [(2, 1, -1), (0.5, 1, -0.25), (2, 1, inf)],
    ),
    DistributionCase("Rayleigh", {"scale": 0.0}, [(4, 0, -inf)], [(4, -1), (4, inf)]),
    DistributionCase(
        "Pareto",
        {"a": 0.0, "scale": -1.0},
        [(2, 8, 0, -log(4))],
        [(2, 1, -0.5), (2, 1, -3), (2, 1, inf)],
        lacks=("kl",),
    ),
    DistributionCase("HalfNormal", {"scale": 0.0}, [(4, 0, -log(8 * pi) / 2)], [(4, -1), (4, inf)]),
    DistributionCase("HalfCauchy", {"scale": 0.0}, [(4, 0, -log(2 * pi))], [(4, -1), (4, inf)]),
    DistributionCase(
        "InverseGamma",
        {"shape": 0.0, "scale": -1.0},
        [(0.5, 4, 0, -inf), (3, 4, 0, -inf)],
        [(2, 1, -1), (2, 1, inf)],
    ),
    DistributionCase(
        "GeneralizedExtremeValue",
        {"shape": inf, "loc": inf, "scale": 0.0},
        [(0.5, 1, 4, -7, -inf), (-0.5, 1, 4, 9, -inf), (-1, 1, 4, 5, -log(4)), (-2, 1, 4, 3, inf)],
        [(0.5, 1, 4, -8), (-2, 1, 4, 4), (0, 0, 1, -inf), (0.5, 0, 1, inf)],
        lacks=("kl",),
    ),
    DistributionCase(
        "GeneralizedPareto",
        {"shape": inf, "loc": inf, "scale": 0.0},
        [(2, 1, 4, 1, -log(4)), (-0.5, 1, 4, 9, -inf), (-1, 1, 4, 5, -log(4)), (-2, 1, 4, 3, inf)],
        [(0.5, 1, 4, 0), (-2, 1, 4, 4), (0, 0, 1, inf)],
        lacks=("kl",),
    ),
    DistributionCase(
        "Triangular",
        {"left": 99.0, "mode": 99.0, "right": -99.0},
        [(0, 1, 4, 0, -inf), (0, 1, 4, 1, -log(2)), (0, 0, 4, 0, -log(2)), (0, 4, 4, 4, -log(2))],
        [(0, 1, 4, -1), (0, 1, 4, 5), (0, 0, 4, -inf)],
        lacks=("kl",),
    ),
    DistributionCase(
        "VonMises",
        {"mu": inf, "kappa": -1.0},
        # The density is periodic, so it goes on past the ends of the support.
        [(1, 0, 3, -log(2 * pi)), (1, 0, -40, -log(2 * pi)), (3, 2, 4, -1.581265996156022)],
        [(0, 1, -inf), (0, 1, inf)],
    ),
    DistributionCase(
        "Wald", {"mean": 0.0, "scale": -1.0}, [(1, 2, 0, -inf)], [(1, 2, -1), (1, 2, inf)]
    ),
]

COUNTS = [
    DistributionCase(
        "Poisson",
        {"lam": -1.0},
        [(0, 0, 0), (0, 1, -inf), (3, 0, -3)],
        [(3, -1), (3, 1.5), (3, inf)],
        lacks=("entropy",),
    ),
    DistributionCase(
        "Binomial",
        {"n": -1.0, "p": 1.5},
        [(5, 0, 0, 0), (5, 1, 5, 0), (5, 1, 4, -inf), (0, 0.5, 0, 0), (2, 0.5, 2, -log(4))],
        [(5, 0.5, 6), (5, 0.5, -1), (5, 0.5, 2.5)],
        whole=("n",),
        lacks=("entropy",),
    ),
    DistributionCase(
        "Bernoulli",
        {"p": 1.5},
        [(0, 0, 0), (1, 1, 0), (1, 0, -inf)],
        [(0.5, 2), (0.5, -1), (0.5, 0.5)],
    ),
    DistributionCase(
        "NegativeBinomial",
        {"n": 0.0, "p": 1.5},
        [(2, 1, 0, 0), (2, 1, 3, -inf), (2, 0.5, 0, -log(4))],
        [(2, 0.5, -1), (2, 0.5, 0.5)],
        lacks=_NO_CLOSED_FORMS,
    ),
    DistributionCase(
        "GeneralizedNegativeBinomial",
        {"mu": -1.0, "alpha": -1.0},
        [(0, 0.5, 0, 0), (0, 0.5, 2, -inf), (3, 0, 1, log(3) - 3)],
        [(3, 0.5, -1), (3, 0, 2.5)],
        lacks=_NO_CLOSED_FORMS,
    ),
    DistributionCase(
        "Geometric",
        {"p": 0.0},
        [(1, 1, 0), (1, 2, -inf), (0.25, 1, -log(4))],
        [(0.5, 0), (0.5, 1.5), (0.5, inf)],
    ),
    DistributionCase(
        "Hypergeometric",
        {"ngood": -1.0, "nbad": 2.5, "nsample": 1000.0},
        [(5, 0, 3, 3, 0), (0, 5, 3, 0, 0), (4, 5, 0, 0, 0), (1, 3, 1, 1, -log(4))],
        [(5, 3, 6, 2), (5, 3, 6, 6), (5, 3, 6, 3.5)],
        whole=("ngood", "nbad", "nsample"),
        lacks=_NO_CLOSED_FORMS,
    ),
    DistributionCase(
        "BetaBinomial",
        {"n": -1.0, "a": 0.0, "b": -1.0},
        [(0, 2, 3, 0, 0), (3, 1, 1, 3, -log(4)), (1, 1, 3, 1, -log(4))],
        [(5, 2, 3, 6), (5, 2, 3, -1), (5, 2, 3, 2.5)],
        whole=("n",),
        lacks=_NO_CLOSED_FORMS,
    ),
    DistributionCase(
        "DiscreteUniform",
        {"low": 99.0, "high": 99.5},
        [(1, 5, 1, -log(4)), (1, 5, 4, -log(4)), (-2, -1, -2, 0)],
        [(1, 5, 5), (1, 5, 0), (1, 5, 2.5)],
        whole=("low", "high"),
    ),
    DistributionCase(
        "LogSeries",
        {"p": 1.0},
        [(0, 1, 0), (0, 2, -inf)],
        [(0.5, 0), (0.5, 1.5), (0.5, inf)],
        lacks=("entropy",),
    ),
    DistributionCase("Zipf", {"a": 1.0}, [(2, 1, log(6 / pi**2))], [(2, 0), (2, 1.5), (2, inf)]),
    DistributionCase(
        "Categorical",
        {"p": [1.0, -1.0, 1.0]},
        [([0, 2, 0], 1, 0), ([1, 0, 3], 1, -inf), ([1, 0, 3], 0, -log(4))],
        [([1, 2, 3], 3), ([1, 2, 3], -1), ([1, 2, 3], 0.5)],
    ),
]

_ROWS_OF_COUNTS = [
    DistributionCase(
        "Multinomial",
        {"n": -1.0, "pvals": [0.5, -0.25, 0.75]},
        [
            (2, [0.5, 0, 0.5], [2, 0, 0], -log(4)),
            (2, [0.5, 0, 0.5], [1, 1, 0], -inf),
            (0, [0.25, 0.25, 0.5], [0, 0, 0], 0),
        ],
        [(2, [0.25, 0.25, 0.5], x) for x in ([1, 1, 1], [3, -1, 0], [0.5, 0.5, 1])],
        whole=("n",),
        lacks=("entropy",),
    ),
    DistributionCase(
        "MultivariateHypergeometric",
        {"colors": [5.0, -1.0, 19.0], "nsample": 1000.0},
        [([3, 0, 4], 7, [3, 0, 4], 0), ([1, 0, 3], 1, [1, 0, 0], -log(4))],
        [([3, 1, 4], 3, x) for x in ([1, 1, 2], [1, 2, 0], [0.5, 0.5, 2])],
        whole=("colors", "nsample"),
        lacks=_NO_CLOSED_FORMS,
    ),
]

ROWS = [
    DistributionCase(
        "Dirichlet",
        {"alpha": [1.0, -1.0, 1.0]},
        [([1, 2, 3], [0, 0.25, 0.75], 2.1326860561986482), ([2, 2, 3], [0, 0.25, 0.75], -inf)],
        [([1, 2, 3], [0.5, 0.25, 0.5]), ([1, 2, 3], [-0.25, 0.5, 0.75])],
    ),
    DistributionCase(
        "MultivariateNormal",
        {"mean": [0.0, inf], "cov": [[1.0, 3.0], [3.0, 1.0]]},
        [([1, 2], [[1, 0], [0, 1]], [1, 2], -log(2 * pi))],
        [([1, 2], [[2, 1], [1, 2]], x) for x in ([inf, 0], [-inf, inf])],
    ),
    *_ROWS_OF_COUNTS,
]

OF_ONE_VARIABLE = [*CONTINUOUS, *COUNTS]
DISTRIBUTIONS = [*OF_ONE_VARIABLE, *ROWS]


def _in_form(
    class_name: str, form: str, bad: Any, convert: Callable[[Any], Any]
) -> DistributionCase:
    """A class's case with its last parameter replaced by ``convert`` of it."""
    (usual,) = (case for case in DISTRIBUTIONS if case.class_name == class_name)
    *kept, _ = usual.parameters.items()
    place = len(kept)

    def converted(points: Sequence[Point]) -> list[Point]:
        with np.errstate(divide="ignore"):
            return [(*p[:place], convert(p[place]).tolist(), *p[place + 1 :]) for p in points]

    return usual._replace(
        parameters=dict(kept) | {form: bad},
        edges=converted(usual.edges),
        outside=converted(usual.outside),
        form=form,
    )


OTHER_FORMS = [
    _in_form("Gamma", "rate", -1.0, partial(np.divide, 1)),
    _in_form("Exponential", "rate", 0.0, partial(np.divide, 1)),
    _in_form("Binomial", "logits", nan, special.logit),
    _in_form("Bernoulli", "logits", nan, special.logit),
    _in_form("Categorical", "logits", [0.0, inf, 0.0], np.log),
    _in_form("Multinomial", "logits", [0.0, inf, 0.0], np.log),
]


def in_each_form(cases: Sequence[DistributionCase]) -> list[DistributionCase]:
    """These cases, and those of the same classes with their parameters in another form."""
    names = {case.name for case in cases}
    return [*cases, *(case for case in OTHER_FORMS if case.name in names)]
