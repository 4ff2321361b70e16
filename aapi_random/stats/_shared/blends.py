"""The formulas of a mixture, for components that are listed one by one or along a row."""

import math
from collections.abc import Callable, Sequence
from functools import partial, partialmethod, reduce
from operator import add, and_
from typing import Any, NamedTuple

from ..._arrays import Array, Namespace
from ..._formulas import lift, patched
from .._base.composite import Composite, Pieces, Window, log_between, pieces
from .._base.derived_mode import landmark
from .._base.tail_formulas import LOG_QUANTILES, QUANTILES, TAILS
from .._base.traced_law import TracedLaw, states
from .mixture_quantile import MixtureQuantile

# The moments of the components that each moment of a mixture needs.
MOMENTS = {"mean": 1, "var": 2, "skewness": 3, "kurtosis": 4}


class Blend(NamedTuple):
    """The weights ``factor * exp(logit)``, which need not sum to 1.

    Each list has an item for each component, or else a single one that is a row. A weight of 0 is a
    factor of 0 wherever it can be, since only that has a finite derivative.
    """

    xp: Namespace
    factors: Sequence[Array]
    logits: Sequence[Array]
    is_row: bool = False

    @classmethod
    def of(
        cls, xp: Namespace, name: str, weights: Sequence[Array], is_row: bool = False
    ) -> "Blend":
        """From weights, if their name is "p", or else from their logarithms."""
        if name == "p":
            return cls(xp, weights, [lift(0.0)] * len(weights), is_row)
        blend = cls(xp, [lift(1.0)] * len(weights), weights, is_row)
        return blend._replace(logits=[x - xp.stop_gradient(blend._top(weights)) for x in weights])

    def _sum(self, terms: Any) -> Array:
        return self.xp.row_sum(*terms) if self.is_row else reduce(add, terms)

    def _top(self, terms: Any) -> Array:
        return self.xp.row_max(*terms) if self.is_row else reduce(self.xp.maximum, terms)

    def _each(self, term: Callable[..., Array], *columns: Sequence[Array]) -> list[Array]:
        return list(map(term, self.factors, self.logits, *columns))

    @property
    def total(self) -> Array:
        return self._sum(self._each(lambda w, s: w * self.xp.exp(s)))

    def is_valid(self) -> Array:
        are_good = reduce(and_, self._each(lambda w, s: (w >= 0) & (s <= 0)))
        are_good = self.xp.row_all(are_good) if self.is_row else are_good
        return are_good & (self.total > 0) & (self.total < math.inf)

    def log_shares(self) -> list[Array]:
        return self._each(lambda w, s: self.xp.log(w / self.total) + s)

    def mean(self, values: Sequence[Array]) -> Array:
        """A component without weight adds nothing, even if its value is infinite or NaN."""
        xp = self.xp

        def term(w: Array, s: Array, x: Array) -> Array:
            is_absent = ((w == 0) | (s == -math.inf)) & ~xp.isfinite(x)
            return patched(xp, w * xp.exp(s) * x, is_absent, 0.0)

        return self._sum(self._each(term, values)) / self.total

    def greatest(self, values: Sequence[Array]) -> Array:
        """Among the components that have a weight."""
        where = self.xp.where
        return self._top(
            self._each(lambda w, s, x: where((w > 0) & (s > -math.inf), x, -math.inf), values)
        )

    def log_mean(self, logs: Sequence[Array], are_probabilities: bool) -> Array:
        """``log(mean(exp(logs)))``. A term of -inf passes no gradient to its component."""
        xp = self.xp
        terms = self._each(lambda w, s, x: patched(xp, x + s, x + s == -math.inf, -math.inf), logs)
        top = xp.stop_gradient(self.greatest(terms))
        shift = patched(xp, top, ~xp.isfinite(top), 0.0)
        # Only a component without weight can pass this limit, which keeps its gradient finite.
        most = 69.0 if xp.has_spare_digits or xp.dtype == "float32" else 690.0
        scaled = self._each(lambda w, s, x: w * xp.exp(xp.minimum(x - shift, most)), terms)
        found = shift + xp.log(self._sum(scaled) / self.total)
        if are_probabilities and not xp.has_spare_digits:
            near_one = xp.log1p(self.mean([xp.expm1(x) for x in logs]))
            found = xp.where(found > -0.05, near_one, found)
        return patched(xp, found, xp.isinf(top) & ~xp.isnan(self._sum(scaled)), top)

    def moment(self, method: str, *columns: Sequence[Array]) -> Array:
        """One of ``MOMENTS``, from those of the components."""
        xp, mean = self.xp, self.mean(columns[0])
        if method == "mean":
            return mean
        gaps, variances = [x - mean for x in columns[0]], columns[1]
        var = self.mean(
            [v + patched(xp, d * d, xp.isinf(v), 0.0) for v, d in zip(variances, gaps, strict=True)]
        )
        if method == "var":
            return var

        def power(gap: Array, v: Array, skewness: Array, kurtosis: Array = None) -> Array:
            gap, v = gap / xp.sqrt(var), v / var
            third = xp.where(v == 0, 0.0, skewness * v * xp.sqrt(v))
            if kurtosis is None:
                return third + gap * (3 * v + gap * gap)
            fourth = xp.where(v == 0, 0.0, (kurtosis + 3) * v * v)
            return (
                fourth
                - 3
                + patched(xp, gap * (4 * third + gap * (6 * v + gap * gap)), xp.isinf(fourth), 0.0)
            )

        return self.mean(list(map(power, gaps, *columns[1:])))


class Blended(Composite):
    """A mixture's formulas. ``_blend(xp, *own)`` gives the weights of its parts."""

    _blend: Any

    @classmethod
    def _complete(cls) -> None:
        super()._complete()
        cls._float32 = ("logpdf",) * all("logpdf" in part._float32 for part in cls._made_of)
        if not (cls._is_discrete or states(cls, "_atoms")):
            for method in *QUANTILES, *LOG_QUANTILES:
                setattr(cls, f"{method}_formula", partial(cls._inverse, method))

    @classmethod
    def _inverse(cls, method: str, xp: Namespace, q: Array, *parameters: Array) -> Array:
        blend, parts = cls._weighted(xp, parameters)
        return MixtureQuantile(parts, blend, method, q).value()

    @classmethod
    def _weighted(cls, xp: Namespace, parameters: Sequence[Array]) -> tuple[Blend, list[TracedLaw]]:
        found, count = cls._split(xp, parameters), len(cls._made_of)
        return cls._blend(xp, *found[count:]), found[:count]

    @classmethod
    def _valid_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        blend, parts = cls._weighted(xp, parameters)
        return reduce(and_, (part.valid() for part in parts), blend.is_valid())

    @classmethod
    def support_formula(cls, xp: Namespace, *parameters: Array) -> tuple[Array, Array]:
        blend, parts = cls._weighted(xp, parameters)
        ends = [part.support() for part in parts]
        least = 0.0 - blend.greatest([-lift(end) for end, _ in ends])
        return least, blend.greatest([lift(end) for _, end in ends])

    @classmethod
    def logpdf_formula(cls, xp: Namespace, x: Array, *parameters: Array) -> Array:
        """Beside the probability of an atom, a density counts for nothing."""
        blend, parts = cls._weighted(xp, parameters)
        is_atom = TracedLaw.of(cls, xp, parameters).is_atom(x)
        logs = [
            xp.where(is_atom & ~own.is_atom(x), -math.inf, log_between(own, x)) for own in parts
        ]
        return blend.log_mean(logs, cls._is_discrete)

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, x: Array, *parameters: Array, upper: bool, log: bool
    ) -> Array:
        blend, parts = cls._weighted(xp, parameters)
        tails = [part.evaluate(TAILS[upper, log], x) for part in parts]
        return blend.log_mean(tails, True) if log else blend.mean(tails)

    @classmethod
    def _moment(cls, method: str, xp: Namespace, *parameters: Array) -> Array:
        blend, parts = cls._weighted(xp, parameters)
        needed = list(MOMENTS)[: MOMENTS[method]]
        return blend.moment(method, *([part.evaluate(own) for part in parts] for own in needed))

    mean_formula, var_formula = partialmethod(_moment, "mean"), partialmethod(_moment, "var")
    skewness_formula = partialmethod(_moment, "skewness")
    kurtosis_formula = partialmethod(_moment, "kurtosis")

    @classmethod
    def std_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        return xp.sqrt(cls._moment("var", xp, *parameters))

    @classmethod
    def _atoms_formula(cls, xp: Namespace, *parameters: Array) -> list[Array]:
        return [x for part in cls._weighted(xp, parameters)[1] for x in part.atoms()]

    @classmethod
    def _landmark_formula(cls, xp: Namespace, k: Array, *parameters: Array) -> Array:
        """Those of each component in turn, so that no narrow one is passed over."""
        found, first = lift(math.nan), 0
        for part in cls._weighted(xp, parameters)[1]:
            found = xp.where(k >= first, landmark(part, k - first), found)
            first += part.kind._landmarks
        return found

    @classmethod
    def _pieces_formula(cls, xp: Namespace, window: Window, *parameters: Array) -> Pieces:
        blend, parts = cls._weighted(xp, parameters)
        pairs = zip(blend.log_shares(), parts, strict=True)
        return [
            (share + log, piece) for share, part in pairs for log, piece in pieces(part, window)
        ]
