"""Each density has mass 1, and fits the draws of its own sampler."""

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
from support.density_checks import every_family
from support.density_reference import FAMILIES

import aapi_random as ar

SUPPORTS = {"uniform": (-1, 3), "normal": (-np.inf, np.inf), "beta": (0, 1)}


def mass(name, low=-np.inf, high=np.inf):
    """Between two values of x, or of its first share."""
    family = FAMILIES[name]
    pdf = family(*family.typical[1:]).pdf
    if family.is_count:
        k = np.arange(500)
        return pdf(k)[(k > low) & (k <= high)].sum()
    if name == "dirichlet":
        # The density is a polynomial in the second share, so this rule is exact.
        nodes, weights = np.polynomial.legendre.leggauss(8)

        def marginal(first):
            second = (1 - first) * (nodes + 1) / 2
            x = np.stack([np.full(8, first), second, 1 - first - second], axis=-1)
            return (1 - first) / 2 * weights @ pdf(x)

        return scipy.integrate.quad(marginal, max(low, 0), min(high, 1), epsrel=1e-11)[0]
    start, end = SUPPORTS.get(name, (0, np.inf))
    return scipy.integrate.quad(pdf, max(low, start), min(high, end), epsrel=1e-11)[0]


@every_family
def test_the_mass_is_1(name):
    assert mass(name) == pytest.approx(1, abs=1e-9)


@every_family
def test_the_sampler_follows_the_density(name):
    _, *parameters = FAMILIES[name].typical
    if name.endswith("_by_rate"):
        parameters[-1] = 1 / parameters[-1]
    sample = getattr(ar.Generator(0), name.removesuffix("_by_rate"))
    pilot, draws = (sample(*parameters, size=n).reshape(n, -1)[:, 0] for n in (1000, 200_000))
    edges = np.unique(np.quantile(pilot, np.linspace(0.1, 0.9, 8), method="lower"))
    expected = [mass(name, *ends) for ends in zip([-np.inf, *edges], [*edges, np.inf], strict=True)]
    observed = np.bincount(np.searchsorted(edges, draws))
    expected = len(draws) * np.array(expected)
    statistic = ((observed - expected) ** 2 / expected).sum()
    assert scipy.stats.chi2.sf(statistic, len(edges)) > 1e-6
