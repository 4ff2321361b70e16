"""What the counts whose tails are incomplete beta functions share."""

from collections.abc import Callable
from typing import ClassVar

from ..._arrays import Array, Namespace
from ..._formulas import patched
from ...special._beta import beta_hazard, beta_tail
from ...special._gamma import GAMMA_QUANTILE
from ...special._incomplete_beta.point import Form
from .._base.univariate import Discrete


class BetaCount(Discrete):
    """A count whose cdf is a tail of a beta distribution: the upper one, if ``_is_mirrored``."""

    _form: ClassVar[Form]
    _is_mirrored: ClassVar[bool] = True
    # Of k and the parameters: the shapes and the point of that beta distribution.
    _as_beta: ClassVar[Callable[..., tuple[Array, Array, Array]]]
    # Likewise the density of that distribution's logit, over the probability of k.
    _logit_density_ratio: ClassVar[Callable[..., Array]]
    # Of the parameters: the variance over the mean.
    _dispersion: ClassVar[Callable[..., Array]]

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, k: Array, *parameters: Array, upper: bool, log: bool
    ) -> Array:
        as_beta = cls._as_beta(xp, k, *parameters)
        return beta_tail(*as_beta, cls._form, upper != cls._is_mirrored, log)

    @classmethod
    def _hazard_formula(cls, xp: Namespace, k: Array, *parameters: Array, upper: bool) -> Array:
        log_tail = cls._formula("logsf" if upper else "logcdf")(k, *parameters)
        near = xp.exp(cls._formula("logpdf")(k, *parameters) - log_tail)
        far = beta_hazard(*cls._as_beta(xp, k, *parameters), cls._form, upper != cls._is_mirrored)
        is_far = (log_tail < -30) & cls._has_beta_hazard(k, *parameters)
        return patched(xp, near, is_far, far / cls._logit_density_ratio(xp, k, *parameters))

    @staticmethod
    def _has_beta_hazard(k: Array, *parameters: Array) -> Array | bool:
        """Where the beta distribution's hazard and its derivatives keep their digits."""
        return True

    @classmethod
    def var_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        return cls.mean_formula(xp, *parameters) * cls._dispersion(xp, *parameters)

    @classmethod
    def std_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        mean, dispersion = cls.mean_formula(xp, *parameters), cls._dispersion(xp, *parameters)
        return xp.sqrt(mean) * xp.sqrt(dispersion)

    @classmethod
    def _quantile_guess_formula(
        cls, xp: Namespace, q: Array, *parameters: Array, upper: bool
    ) -> Array:
        """A shifted gamma law has the same three cumulants, for a dispersion of 1 or more."""
        mean, scale = cls.mean_formula(xp, *parameters), cls._dispersion(xp, *parameters) - 0.5
        shape = mean / scale * (1 + 0.5 / scale)
        return GAMMA_QUANTILE(q, shape, scale, 1.0, upper=upper) - (mean / scale + 1) / 2
