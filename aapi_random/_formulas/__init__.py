"""Formulas: traced into graphs, differentiated there, and lowered to programs."""
