"""The incomplete beta function and its relatives, as kernels/special/beta has them."""
