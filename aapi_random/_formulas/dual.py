from .differentiation import differentiate

__all__ = ["differentiate"]
