"""Formulas are traced into graphs, differentiated there, and lowered to programs.

The names here are what a law or a special function writes its formulas with.
"""

from .control import is_negligible, iterate, look_up, patched
from .differentiation import push_forward, weighted
from .exact import binomial_residual, product_less, two_sum
from .formula import Formula, Partials, Special
from .graph import lift

__all__ = ["Formula", "Partials", "Special", "is_negligible", "iterate", "lift", "look_up"]
__all__ += ["binomial_residual", "patched", "product_less", "push_forward", "two_sum", "weighted"]
