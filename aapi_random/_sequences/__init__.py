"""Sequences of points that fill a cube more evenly than random ones do."""
