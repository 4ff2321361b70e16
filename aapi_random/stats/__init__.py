"""Densities with gradients."""

__all__: list[str] = []
