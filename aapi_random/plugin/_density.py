"""The request that a density kernel takes."""


class DensityRequest:
    """Asks for a density or its gradients."""
