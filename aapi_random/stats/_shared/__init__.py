"""Samplers and formulas that several laws share."""
