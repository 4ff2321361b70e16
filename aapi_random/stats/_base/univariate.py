"""The tails and quantiles, which only distributions of one variable have."""

import math

from ..._arrays import Array, Namespace
from ..._arrays.static_types import Returned
from ..._engine.docstrings import with_shared_help
from .distribution import Distribution, Names, ProbabilityMass
from .edges import inside_support


@with_shared_help
class UnivariateDistribution(Distribution):
    """A distribution of one variable. Each of its tails is accurate by itself."""

    def cdf(self, x: Array) -> Returned:
        """The lower tail.

        Returns:
            ``P(X <= x)``.

        Example:
            >>> ar.stats.Exponential(2.0).cdf([-1, 2]).round(4)
            array([0.    , 0.6321])
        """
        return self._value("cdf", x)

    def sf(self, x: Array) -> Returned:
        """The upper tail.

        Returns:
            ``P(X > x)``.

        Example:
            >>> print(f"{ar.stats.Exponential(2.0).sf(200):.3e}")
            3.720e-44
        """
        return self._value("sf", x)

    def logcdf(self, x: Array) -> Returned:
        """The logarithm of ``cdf``, far past where that underflows.

        Returns:
            ``log P(X <= x)``.

        Example:
            >>> print(ar.stats.Laplace().logcdf(-900).round(4))
            -900.6931
        """
        return self._value("logcdf", x)

    def logsf(self, x: Array) -> Returned:
        """The logarithm of ``sf``, far past where that underflows.

        Returns:
            ``log P(X > x)``.

        Example:
            >>> print(ar.stats.Exponential(2.0).logsf(5000))
            -2500.0
        """
        return self._value("logsf", x)

    def ppf(self, q: Array) -> Returned:
        """The quantile function, the inverse of ``cdf``.

        Returns:
            The least x of the support with ``cdf(x) >= q``, as a float. NaN for q outside [0, 1].
            For a count, a q that equals the tail within its rounding counts as equal.

        Example:
            >>> ar.stats.Geometric(0.5).ppf([0, 0.75, 0.8, 1])
            array([ 1.,  2.,  3., inf])
        """
        return self._value("ppf", q)

    def isf(self, q: Array) -> Returned:
        """The inverse of ``sf``.

        Returns:
            The least x of the support with ``sf(x) <= q``, as a float. NaN for q outside [0, 1].
            For a count, a q that equals the tail within its rounding counts as equal.

        Example:
            >>> print(ar.stats.Exponential(2.0).isf(1e-100).round(3))
            460.517
        """
        return self._value("isf", q)


@with_shared_help
class Continuous(UnivariateDistribution):
    """The base of the distributions of one real variable, and of such a law of your own.

    A subclass states ``domains``, a dict from each parameter's name to its ``Interval``, and the
    static methods ``support_formula`` and ``logpdf_formula``. It may state ``<method>_formula`` for
    any other method, and those that it leaves out are derived. A formula may use the element-wise
    functions of ``xp`` and ``ar.special``, and need only hold inside the support.

    Example:
        >>> class Ramp(ar.stats.Continuous):
        ...     domains = {"top": ar.stats.Interval(0, np.inf)}
        ...     support_formula = staticmethod(lambda xp, top: (0, top))
        ...     logpdf_formula = staticmethod(lambda xp, x, top: xp.log(2 * x / top**2))
        >>> print(Ramp(3).mean().round(6), Ramp(3).ppf(0.25).round(6))
        2.0 1.5
    """

    def _inside_support(self, x: Array, out: Array) -> Array:
        return inside_support(self._law._label, x, out, *self._parameters)

    def logcdf_vjp(
        self, x: Array, cotangent: Array = 1.0, *, wrt: Names = None
    ) -> dict[str, Returned]:
        """The gradients of ``sum(cotangent * logcdf(x))``.

        Example:
            >>> print(ar.stats.Uniform(0, 4).logcdf_vjp(1)["high"].round(4))
            -0.25
        """
        return self._gradients("logcdf", x, cotangent, wrt)

    def logsf_vjp(
        self, x: Array, cotangent: Array = 1.0, *, wrt: Names = None
    ) -> dict[str, Returned]:
        """The gradients of ``sum(cotangent * logsf(x))``.

        Example:
            >>> print(ar.stats.Exponential(2.0).logsf_vjp([2, 6])["scale"])
            2.0
        """
        return self._gradients("logsf", x, cotangent, wrt)


class PositiveContinuous(Continuous):
    """A built-in law whose support is all of x >= 0."""

    @staticmethod
    def support_formula(xp: Namespace, *parameters: Array) -> tuple[Array, Array]:
        return 0.0, math.inf


class Discrete(ProbabilityMass, UnivariateDistribution):
    """The base of the distributions of one whole number. It is subclassed as ``Continuous`` is.

    Example:
        >>> class Die(ar.stats.Discrete):
        ...     domains = {"faces": ar.stats.Interval(0, np.inf, whole=True)}
        ...     support_formula = staticmethod(lambda xp, faces: (1, faces))
        ...     logpdf_formula = staticmethod(lambda xp, k, faces: -xp.log(faces))
        >>> print(Die(6).mean().round(6), Die(6).cdf(3).round(6))
        3.5 0.5
    """
