"""The gamma distribution's formulas, as the Dirichlet distribution calls them."""

from .gamma import Gamma

GammaDensity = Gamma._kind()
