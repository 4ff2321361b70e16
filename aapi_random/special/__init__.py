"""Special functions, each an operation."""

from ._logsumexp import logsumexp, logsumexp_vjp

__all__ = ["logsumexp", "logsumexp_vjp"]
