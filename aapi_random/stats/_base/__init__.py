"""The base classes of the laws, and the methods that follow from a law's formulas."""
