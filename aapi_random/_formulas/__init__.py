"""Formulas are traced into graphs, differentiated there, and lowered to programs.

The names here are what a law or a special function writes its formulas with.
"""

from .control import as_array, constant, is_negligible, iterate, look_up, patched
from .differentiation import push_forward, weighted
from .exact import binomial_residual, product_less, two_sum
from .formula import Formula, Partials, Special

__all__ = ["Formula", "Partials", "Special", "as_array", "constant", "patched"]
__all__ += ["is_negligible", "iterate", "look_up", "push_forward", "weighted"]
__all__ += ["binomial_residual", "product_less", "two_sum"]
