"""What the counts whose tails are incomplete beta functions share."""

from typing import ClassVar

from ..._arrays import Array
from ..._formulas.control import branch
from ...special._beta import beta_hazard, beta_tail
from ...special._gamma import GAMMA_QUANTILE
from ...special._incomplete_beta.point import Form
from .._base.density import Density


class BetaCountDensity(Density):
    """A count whose cdf is a tail of a beta distribution: the upper one, if ``is_mirrored``."""

    is_discrete = True
    form: ClassVar[Form]
    is_mirrored: ClassVar[bool] = True

    def as_beta(self) -> tuple[Array, Array, Array]:
        """The shapes and the point."""
        raise NotImplementedError

    def logit_density_ratio(self) -> Array:
        """The density of that distribution's logit, over this count's probability."""
        raise NotImplementedError

    def dispersion(self) -> Array:
        """The variance over the mean."""
        raise NotImplementedError

    def tail(self, upper: bool, log: bool) -> Array:
        return beta_tail(*self.as_beta(), self.form, upper != self.is_mirrored, log)

    def hazard(self, upper: bool) -> Array:
        xp, log_tail = self.xp, self.evaluate("logsf" if upper else "logcdf", self.x)

        def far() -> Array:
            hazard = beta_hazard(*self.as_beta(), self.form, upper != self.is_mirrored)
            return hazard / self.logit_density_ratio()

        def near() -> Array:
            return xp.exp(self.evaluate("logpdf", self.x) - log_tail)

        return branch(xp, (log_tail < -30) & self.has_beta_hazard(), far, near)

    def has_beta_hazard(self) -> Array | bool:
        """Where that and its derivatives keep their digits."""
        return True

    def variance(self) -> Array:
        return self.mean() * self.dispersion()

    def standard_deviation(self) -> Array:
        return self.xp.sqrt(self.mean()) * self.xp.sqrt(self.dispersion())

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        """A shifted gamma law with the same three cumulants, for a dispersion of 1 or more."""
        mean, scale = self.mean(), self.dispersion() - 0.5
        shape = mean / scale * (1 + 0.5 / scale)
        return GAMMA_QUANTILE(q, shape, scale, 1.0, upper=upper) - (mean / scale + 1) / 2
