from .._formulas.exact import binomial_residual, product_less, two_sum
from .._formulas.exact import sum_and_error as row_sum

__all__ = ["binomial_residual", "product_less", "row_sum", "two_sum"]
