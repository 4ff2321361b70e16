"""The discrete uniform distribution."""

from collections.abc import Sequence

from ..._arrays import Array, Namespace, dtypes
from ..._engine.operation import Inputs, Task
from ..._engine.rules import Interval, ordered
from ..._engine.runner import run
from ..._libraries import Placement
from .._base.distribution import draw_by_label
from .._base.inversion import _CountDraw
from .._base.univariate import Discrete
from .._shared.sampling import Key, Options, Size
from .integers import INTEGERS, integers
from .uniform import Uniform

# The formulas compute in floats, which hold these numbers exactly.
_END = Interval(
    -(2**53), 2**53, includes="both", whole=True, text="a whole number from -2**53 to 2**53"
)
_DOMAINS, _ORDER = {"low": _END, "high": _END}, (ordered("low", "high", is_strict=True),)


def _as_floats(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    fields = {name: getattr(task, name) for name in ("part", "batch_rank", "index_count")}
    whole = INTEGERS.task(placement.widest()[1], inputs, **fields)
    return [placement.convert(run(whole, placement, {**inputs, "endpoint": 0})[0], task.dtype)]


_AS_FLOATS = _CountDraw(
    "discrete_uniform",
    _DOMAINS,
    _as_floats,
    values="count",
    relations=_ORDER,
    is_composed=True,
    is_internal=True,
)


class DiscreteUniform(Discrete):
    """Each whole number from ``low`` to ``high - 1`` with the same probability.

    The draws are those of ``integers(low, high)``.

    Args:
        low: The least value, a whole number from -2**53 on.
        high: One more than the greatest value, at most 2**53.

    Example:
        >>> die = ar.stats.DiscreteUniform(1, 7)
        >>> print(die.mean(), die.cdf(3))
        3.5 0.5
    """

    _name = "discrete_uniform"
    domains, _relations = _DOMAINS, _ORDER
    _float32 = ("logpdf", "pdf", "entropy")

    def __init__(self, low: Array, high: Array, *, validate: bool = True) -> None:
        super().__init__(low, high, validate=validate)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        asked = getattr(options.get("out"), "dtype", options.get("dtype"))
        if asked is not None and dtypes.name_of(asked) in dtypes.FLOATS:
            return draw_by_label(_AS_FLOATS.label, rng, size, *self._parameters, **options)
        low, high = self._parameters
        return integers(rng, low, high, size, **options)

    @staticmethod
    def support_formula(xp: Namespace, low: Array, high: Array) -> tuple[Array, Array]:
        return low, high - 1

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, low: Array, high: Array) -> Array:
        return -xp.log(high - low)

    @staticmethod
    def pdf_formula(xp: Namespace, k: Array, low: Array, high: Array) -> Array:
        return 1 / (high - low)

    @staticmethod
    def _tail_formula(
        xp: Namespace, k: Array, low: Array, high: Array, upper: bool, log: bool
    ) -> Array:
        shares = (k + 1 - low) / (high - low), (high - 1 - k) / (high - low)
        own, rest = shares[upper], shares[not upper]
        return xp.where(rest < 0.5, xp.log1p(-rest), xp.log(own)) if log else own

    @staticmethod
    def _quantile_guess_formula(
        xp: Namespace, q: Array, low: Array, high: Array, upper: bool
    ) -> Array:
        count = q * (high - low)
        return high - 1 - xp.floor(count) if upper else low + (xp.ceil(count) - 1)

    @staticmethod
    def _is_exact_guess_formula(
        xp: Namespace, q: Array, low: Array, high: Array, upper: bool
    ) -> Array:
        """The guess is right if no count's tail is within float32's rounding of q."""
        count = q * (high - low)
        return xp.abs(count - xp.round(count)) > 1e-6 * count

    @staticmethod
    def mode_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return low

    @staticmethod
    def mean_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return (low + (high - 1)) / 2

    @staticmethod
    def var_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return (high - low - 1) * (high - low + 1) / 12

    @classmethod
    def skewness_formula(cls, xp: Namespace, low: Array, high: Array) -> Array:
        return xp.where(high - low > 1, 0.0, xp.nan)

    @classmethod
    def kurtosis_formula(cls, xp: Namespace, low: Array, high: Array) -> Array:
        variance = cls.var_formula(xp, low, high)
        return xp.where(variance > 0, -1.2 - 0.2 / variance, xp.nan)

    @staticmethod
    def entropy_formula(xp: Namespace, low: Array, high: Array) -> Array:
        return xp.log(high - low)

    @staticmethod
    def kl_formula(
        xp: Namespace, low: Array, high: Array, other_low: Array, other_high: Array
    ) -> Array:
        return Uniform.kl_formula(xp, low, high, other_low, other_high)
